// Roughly how long a plan takes on one core, from the work that it counts. Only the ratio between
// two plans for one job matters.
#pragma once

#include "tenon/kernels/cpu/internal/pooling/gather_tile.h"
#include "tenon/kernels/cpu/internal/pooling/separable_plan.h"
#include "tenon/kernels/cpu/internal/pooling/small_window_tile.h"
#include "tenon/kernels/cpu/internal/pooling/whole_plane_tile.h"
#include "tenon/kernels/cpu/internal/pooling/window_plan.h"

namespace tenon::internal {

double EstimatedNanoseconds(const SeparablePlan& plan);
double EstimatedNanoseconds(const WindowPlan& plan);

// These read each tap's memory once, in vectors, which no other plan improves on.
inline double EstimatedNanoseconds(const GatherPlan& /*plan*/) { return 0; }
inline double EstimatedNanoseconds(const SmallWindowPlan& /*plan*/) { return 0; }
inline double EstimatedNanoseconds(const WholePlanePlan& /*plan*/) { return 0; }

}  // namespace tenon::internal
