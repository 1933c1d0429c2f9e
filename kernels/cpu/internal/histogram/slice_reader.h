// Reads the slices of a tensor, and of its weights, as dense blocks of a chosen dtype.
#pragma once

#include "absl/functional/function_ref.h"
#include "tenon/core/internal/loop_nest.h"
#include "tenon/kernels/functors/bin_rule.h"

namespace tenon::internal {

// Values come in whatever order is quickest, since counting does not care.
class SliceReader {
 public:
  static constexpr int64_t kBlock = 512;
  static constexpr int64_t kBlockBytes = kBlock * sizeof(double);

  // A run of one slice's blocks.
  struct Part {
    int64_t slice;
    int64_t begin;
    int64_t end;
  };

  // `weights` is null for a reader that has none.
  using Visit = absl::FunctionRef<void(const void* values, const double* weights, int64_t count)>;

  // There is one slice for each index into the first `batch_dims` dims. `x` is not empty, and
  // `weight` broadcasts to it. Where x will be read in its own dtype, blocks are longer, and hold
  // whole pixels of up to four channels.
  SliceReader(const Tensor& x, const Tensor* weight, int64_t batch_dims, bool keeps_dtype = false);
  SliceReader(const SliceReader&) = delete;
  SliceReader& operator=(const SliceReader&) = delete;

  DType dtype() const { return x_.dtype(); }
  int64_t blocks() const { return tiling_.count(); }

  // Visits blocks of values, converted to `dtype`.
  void Read(Part part, DType dtype, bool with_weights, Visit visit) const;

  // Unset if no value is finite.
  std::optional<DataRange> FiniteRange(Part part) const;

 private:
  const Tensor& x_;
  const Tensor* weight_;
  int64_t batch_dims_;
  LoopNest<2> nest_;
  Tiling<2> tiling_;
};

// Stretches `range` over `other`.
void Widen(std::optional<DataRange>& range, const std::optional<DataRange>& other);

}  // namespace tenon::internal
