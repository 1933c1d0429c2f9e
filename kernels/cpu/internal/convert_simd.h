#pragma once

#include "tenon/core/internal/host_copy.h"

namespace tenon::internal {

// A copier that brings blocks to the compute type and back, in vectors for the half types.
BlockCopier MakeBlockCopier(DType from, DType to);

// Fills dense rows from a source that is dense down its columns, which lie `column_step` elements
// apart. Returns false, having done nothing, for a block too small for vectors.
bool Transpose(int element_size, const void* from, int64_t column_step, void* to, int64_t rows,
               int64_t columns);

}  // namespace tenon::internal
