// Arithmetic on float32 costs less than the interpreter's trip through memory after each step, so
// such programs are rewritten for an accumulator.
#pragma once

#include "tenon/elementwise/internal/program.h"
#include "tenon/kernels/cpu/internal/elementwise/row_loop.h"

namespace tenon::internal {

// Does the first columns of each row, and returns how many: none, if the program does not suit.
int64_t RunInAccumulator(const Program& program, const RowRun& run);

}  // namespace tenon::internal
