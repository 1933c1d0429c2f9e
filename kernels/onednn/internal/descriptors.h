// Says a Problem in oneDNN's terms.
#pragma once

#include "oneapi/dnnl/dnnl.hpp"
#include "tenon/kernels/onednn/internal/problem.h"

namespace tenon::internal::onednn {

// Throws dnnl::error where oneDNN has no code for it.
dnnl::primitive_desc Describe(const dnnl::engine& engine, const Problem& problem);

}  // namespace tenon::internal::onednn
