// Hands a tensor's rows, whatever their strides and dtype, to a loop that wants them dense.
#pragma once

#include "absl/functional/function_ref.h"
#include "tenon/core/internal/host_copy.h"
#include "tenon/kernels/functors/walks.h"

namespace tenon::internal {

// Neighbouring rows along a RowWalk's innermost axis, numbered so that threads can share them.
class RowBlocks {
 public:
  struct Block {
    StridedAxes<2>::Offsets offsets;
    int64_t rows;
  };

  // Where there are few blocks, their number is made a multiple of `workers`.
  RowBlocks(const StridedAxes<2>& rows, int64_t most_rows, int workers);

  int64_t count() const { return rows_.count / line_ * per_line_; }
  int64_t most_rows() const { return most_rows_; }
  Block operator[](int64_t index) const;

 private:
  const StridedAxes<2>& rows_;
  int64_t line_;
  int64_t most_rows_;
  int64_t per_line_;
};

// Copies between dense rows of `dense` and those of a walk's x or out, which are `stored`.
class RowCopier {
 public:
  enum Side : uint8_t { kX, kOut };

  RowCopier(const RowWalk& walk, Side side, DType stored, DType dense);

  // Whether the tensor's own rows will do.
  bool is_needless() const { return is_needless_; }

  // Elements [first, first + count) of each row, where `tensor` is the first row's start.
  void operator()(const void* tensor, int64_t rows, int64_t first, int64_t count,
                  void* block) const;

 private:
  const RowWalk& walk_;
  Side side_;
  int stored_size_;
  int dense_size_;
  bool is_needless_;
  BlockCopier copy_;
};

// Distances are in elements. Where `out` has one element for each row, so has its dense form.
struct DenseRows {
  const void* x;
  void* out;
  int64_t rows;
  int64_t length;
  int64_t x_step;
  int64_t out_step;
};

class RowDriver {
 public:
  // The loop reads `reads` and writes `writes`.
  RowDriver(const CpuContext& ctx, const Tensor& x, IntSpan axes, const Tensor& out, DType reads,
            DType writes);

  size_t scratch_bytes() const { return workers_ * (x_bytes_ + out_bytes_); }

  absl::Status Run(absl::FunctionRef<void(const DenseRows&)> loop) const;

 private:
  const CpuContext& ctx_;
  const Tensor& x_;
  const Tensor& out_;
  RowWalk walk_;
  bool reduces_;
  DType reads_;
  DType writes_;
  int workers_;
  RowBlocks blocks_;
  int64_t x_bytes_;
  int64_t out_bytes_;
};

}  // namespace tenon::internal
