// Everything that a caller of ops needs. Authors of ops and kernels also include
// tenon/core/op_declaration.h and tenon/core/kernel_registration.h.
#pragma once

// IWYU pragma: begin_exports
#include "tenon/core/backend_preference.h"
#include "tenon/core/call.h"
#include "tenon/core/fallback.h"
#include "tenon/core/kernel_factory.h"
#include "tenon/core/prepared_call.h"
#include "tenon/core/tensor.h"
#include "tenon/core/thread_pool.h"
#include "tenon/core/trace.h"
#include "tenon/core/views.h"
#include "tenon/core/vjp.h"
#include "tenon/graph/graph.h"
#include "tenon/ops/adaptive_pooling.h"
#include "tenon/ops/concat.h"
#include "tenon/ops/creation.h"
#include "tenon/ops/dialects/call_as.h"
#include "tenon/ops/elementwise.h"
#include "tenon/ops/histogram.h"
#include "tenon/ops/movement.h"
#include "tenon/ops/normalization.h"
#include "tenon/ops/padding.h"
#include "tenon/ops/pooling.h"
#include "tenon/ops/products.h"
#include "tenon/ops/quantization.h"
#include "tenon/ops/reduction.h"
#include "tenon/ops/take.h"
#include "tenon/ops/unary.h"
#include "tenon/plugin/loader.h"
// IWYU pragma: end_exports
