// Strided, converting copies in host memory.
#pragma once

#include "tenon/core/cpu_context.h"

namespace tenon::internal {

// Converts `count` elements. Steps are in elements.
using RunConverter = void (*)(const void* from, int64_t from_step, void* to, int64_t to_step,
                              int64_t count);

RunConverter FindRunConverter(DType from, DType to);

// Fills dense rows from dense columns, which lie `row_step` and `column_step` elements apart. It
// returns false, having done nothing, for a block that it is no quicker on.
using Transposer = bool (*)(const void* from, int64_t column_step, void* to, int64_t row_step,
                            int64_t rows, int64_t columns);

// The distances, in elements, between a block's rows and between its columns.
struct BlockSteps {
  int64_t row;
  int64_t column;
};

// Copies blocks of rows by columns from one dtype and spacing to another.
class BlockCopier {
 public:
  BlockCopier(RunConverter convert, DType from, DType to, Transposer transpose = nullptr)
      : convert_(convert), transpose_(transpose), from_size_(SizeOf(from)), to_size_(SizeOf(to)) {}

  void operator()(const void* from, BlockSteps from_steps, void* to, BlockSteps to_steps,
                  int64_t rows, int64_t columns) const;

 private:
  RunConverter convert_;
  Transposer transpose_;
  int from_size_;
  int to_size_;
};

// See DeviceRuntime::Copy. Each element of `to` may also lie where its source does.
void CopyOnHost(const CpuContext& ctx, const Tensor& from, Tensor* to, const BlockCopier& copy);

}  // namespace tenon::internal
