#pragma once

#include "tenon/core/internal/host_copy.h"

namespace tenon::internal {

// A copier that brings blocks to the compute type and back, in vectors for the half types.
BlockCopier MakeBlockCopier(DType from, DType to);

}  // namespace tenon::internal
