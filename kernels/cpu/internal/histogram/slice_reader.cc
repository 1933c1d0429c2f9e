#include "tenon/kernels/cpu/internal/histogram/slice_reader.h"

#include "tenon/kernels/cpu/internal/convert/convert_simd.h"
#include "tenon/kernels/cpu/internal/histogram/histogram_simd.h"

namespace tenon::internal {
namespace {

// Where a slice starts in `tensor`, once that is broadcast to `shape`.
int64_t SliceOffset(const Tensor& tensor, IntSpan shape, int64_t batch_dims, int64_t slice) {
  const int64_t missing = std::ssize(shape) - tensor.rank();
  int64_t offset = 0;
  for (int64_t dim = batch_dims - 1; dim >= missing; --dim) {
    const int64_t own = dim - missing;
    if (tensor.shape()[own] != 1) offset += slice % shape[dim] * tensor.strides()[own];
    slice /= shape[dim];
  }
  return offset;
}

// One tensor's tiles: in place where they are dense and of the right dtype, and otherwise copied.
class TileSource {
 public:
  TileSource(const Tensor& tensor, int64_t offset, BlockSteps steps, DType dtype)
      : element_size_(SizeOf(tensor.dtype())),
        first_(static_cast<const std::byte*>(tensor.data()) + offset * element_size_),
        steps_(steps),
        in_place_(dtype == tensor.dtype() && steps.column == 1),
        copy_(MakeBlockCopier(tensor.dtype(), dtype)) {}

  const void* Fetch(int64_t offset, int64_t rows, int64_t columns) {
    const std::byte* tile = first_ + offset * element_size_;
    if (in_place_ && (rows == 1 || steps_.row == columns)) return tile;
    copy_(tile, steps_, block_.data(), {columns, 1}, rows, columns);
    return block_.data();
  }

 private:
  int element_size_;
  const std::byte* first_;
  BlockSteps steps_;
  bool in_place_;
  BlockCopier copy_;
  alignas(kAlignment) std::array<std::byte, SliceReader::kBlockBytes> block_;
};

Tiling<2> BlocksOf(const LoopNest<2>& nest, int element_size, bool keeps_dtype) {
  // A dense row is read in place, so no buffer limits it.
  constexpr int64_t kInPlace = 1 << 14;
  constexpr int64_t kWholePixels = 24;
  const auto whole_pixels = [](int64_t count) { return count / kWholePixels * kWholePixels; };
  const int64_t row = nest[0].size;
  const int64_t block =
      keeps_dtype ? whole_pixels(SliceReader::kBlockBytes / element_size) : SliceReader::kBlock;
  const int64_t run = keeps_dtype && nest[0].strides[0] == 1 ? whole_pixels(kInPlace) : block;
  return {nest, std::max<int64_t>(block / row, 1), std::min(run, row)};
}

}  // namespace

SliceReader::SliceReader(const Tensor& x, const Tensor* weight, int64_t batch_dims,
                         bool keeps_dtype)
    : x_(x),
      weight_(weight),
      batch_dims_(batch_dims),
      nest_(x.shape(), {&x, weight}, batch_dims),
      tiling_(BlocksOf(nest_, SizeOf(x.dtype()), keeps_dtype)) {}

void SliceReader::Read(Part part, DType dtype, bool with_weights, Visit visit) const {
  const auto steps = [this](int i) { return BlockSteps{nest_[1].strides[i], nest_[0].strides[i]}; };
  TileSource values(x_, SliceOffset(x_, x_.shape(), batch_dims_, part.slice), steps(0), dtype);
  std::optional<TileSource> weights;
  if (with_weights && weight_ != nullptr) {
    weights.emplace(*weight_, SliceOffset(*weight_, x_.shape(), batch_dims_, part.slice), steps(1),
                    DType::kFloat64);
  }
  tiling_.ForEach(part.begin, part.end, [&](const Tile<2>& tile) {
    const void* block =
        weights ? weights->Fetch(tile.offsets[1], tile.rows, tile.columns) : nullptr;
    visit(values.Fetch(tile.offsets[0], tile.rows, tile.columns), static_cast<const double*>(block),
          tile.rows * tile.columns);
  });
}

std::optional<DataRange> SliceReader::FiniteRange(Part part) const {
  return VisitDType(dtype(), [&]<typename Stored>() -> std::optional<DataRange> {
    using T = std::conditional_t<std::is_same_v<Stored, bool>, uint8_t, ComputeType<Stored>>;
    const RangeLoop widen = FindRangeLoop(kDTypeOf<T>);
    std::array range{std::numeric_limits<T>::max(), std::numeric_limits<T>::lowest()};
    Read(part, kDTypeOf<T>, /*with_weights=*/false,
         [&](const void* values, const double*, int64_t count) {
           widen(values, count, range.data());
         });
    if (range[0] > range[1]) return std::nullopt;
    return DataRange{range[0], range[1]};
  });
}

void Widen(std::optional<DataRange>& range, const std::optional<DataRange>& other) {
  if (!other) return;
  range =
      range ? DataRange{std::min(range->min, other->min), std::max(range->max, other->max)} : other;
}

}  // namespace tenon::internal
