// Vectors run along each row where its elements are neighbours, and otherwise across neighbouring
// rows. Both ways sum in OrderedSum's order.
#include "tenon/kernels/cpu/internal/reduce/reducer.h"

#include "tenon/kernels/cpu/internal/convert/convert_simd.h"
#include "tenon/kernels/cpu/internal/reduce/reduce_simd.h"
#include "tenon/kernels/cpu/internal/reduce/row_blocks.h"
#include "tenon/kernels/cpu/internal/simd/memory.h"
#include "tenon/kernels/functors/summation.h"

namespace tenon::internal {
namespace {

// Joins the results of a row's chunks.
template <typename C>
class ChunkTotal {
 public:
  explicit ChunkTotal(Reducer reducer) : reducer_(reducer), extreme_(IdentityOf<C>(reducer)) {}

  void Add(C part) {
    if (reducer_ == Reducer::kSum) return sum_.Add(part);
    extreme_ = Extreme(reducer_, extreme_, part);
  }
  C Take() { return reducer_ == Reducer::kSum ? static_cast<C>(sum_.Take()) : extreme_; }

 private:
  Reducer reducer_;
  C extreme_;
  OrderedSum<std::conditional_t<std::is_integral_v<C>, uint64_t, C>> sum_;
};

template <typename C>
class ReduceJob {
 public:
  ReduceJob(const CpuContext& ctx, const ReduceRequest& request)
      : ctx_(ctx),
        request_(request),
        walk_(RowWalk::Of(request.x, request.axes, request.out)),
        length_(walk_.elements.count),
        loop_dtype_(ReducedAs(request.x.dtype())),
        loops_(FindReduceLoops(request.reducer, loop_dtype_)),
        join_(FindReduceLoops(request.reducer, kDTypeOf<C>).columns),
        read_(walk_, RowCopier::kX, request.x.dtype(), loop_dtype_),
        is_across_(IsBestAcross()),
        workers_(ctx.WorkersFor(request.x.numel(), kElementsPerWorker)),
        blocks_(walk_.rows, MostRows(), workers_),
        pitch_(RoundUp(blocks_.most_rows(), kLineBytes / sizeof(C))),
        shares_rows_(workers_ > 1 && blocks_.count() < int64_t{4} * workers_ &&
                     blocks_.count() % workers_ != 0 && length_ >= 8 * kSumChunk) {}

  size_t scratch_bytes() const { return (workers_ * WorkerValues() + PartValues()) * sizeof(C); }

  absl::Status Run() const {
    TENON_ASSIGN_OR_RETURN(C * scratch, ctx_.Scratch<C>(scratch_bytes() / sizeof(C)));
    if (shares_rows_) return RunByChunks(scratch);
    ctx_.ParallelFor(workers_, blocks_.count(), [&](int worker, int64_t begin, int64_t end) {
      C* results = scratch + worker * WorkerValues();
      for (int64_t index = begin; index < end; ++index) {
        const RowBlocks::Block block = blocks_[index];
        Reduce(block, 0, length_, results, results + pitch_);
        Store(block, results);
      }
    });
    return absl::OkStatus();
  }

 private:
  static constexpr int64_t kElementsPerWorker = 1 << 15;
  static constexpr int64_t kStagedElements = 4096;
  static constexpr int64_t kLongStagedRows = 16;

  bool IsBestAcross() const {
    const auto inner = walk_.rows.innermost();
    if (request_.x.dtype() != loop_dtype_ || inner.strides[0] != 1) return false;
    return inner.size >= 8 && (!read_.is_needless() || length_ < kSumLanes);
  }

  int64_t MostRows() const {
    if (is_across_) return 4096 / sizeof(C);
    if (read_.is_needless()) return std::clamp<int64_t>(kElementsPerWorker / (length_ + 1), 1, 256);
    return std::max(kStagedElements / (length_ + 1), kLongStagedRows);
  }

  // Results, and then the stack that Fold needs, or a staged chunk of each row and its results.
  int64_t WorkerValues() const {
    if (!is_across_) {
      const int64_t staged = blocks_.most_rows() * std::min(length_, kSumChunk);
      return 2 * pitch_ + (read_.is_needless() ? 0 : RoundUp(staged, kLineBytes));
    }
    int64_t levels = 1;
    for (int64_t terms = length_; terms > kSumChunk; terms = Blocks(terms, kSumChunk)) ++levels;
    return (1 + 6 * levels) * pitch_;
  }

  int64_t Chunks() const { return Blocks(length_, kSumChunk); }
  int64_t PartValues() const {
    return shares_rows_ ? blocks_.count() * Chunks() * blocks_.most_rows() : 0;
  }

  // For a few long rows: threads share the chunks, whose results are then joined.
  absl::Status RunByChunks(C* scratch) const {
    C* parts = scratch + workers_ * WorkerValues();
    const int64_t chunks = Chunks();
    const int64_t rows = blocks_.most_rows();
    ctx_.ParallelFor(workers_, blocks_.count() * chunks,
                     [&](int worker, int64_t begin, int64_t end) {
                       for (int64_t i = begin; i < end; ++i) {
                         const int64_t first = i % chunks * kSumChunk;
                         Reduce(blocks_[i / chunks], first, std::min(kSumChunk, length_ - first),
                                parts + i * rows, scratch + worker * WorkerValues());
                       }
                     });
    for (int64_t index = 0; index < blocks_.count(); ++index) {
      const RowBlocks::Block block = blocks_[index];
      for (int64_t row = 0; row < block.rows; ++row) {
        ChunkTotal<C> total(request_.reducer);
        for (int64_t i = 0; i < chunks; ++i) total.Add(parts[(index * chunks + i) * rows + row]);
        scratch[row] = total.Take();
      }
      Store(block, scratch);
    }
    return absl::OkStatus();
  }

  // Elements [first, first + count) of each of the block's rows.
  void Reduce(const RowBlocks::Block& block, int64_t first, int64_t count, C* results,
              C* spare) const {
    if (count == 0) return static_cast<void>(std::fill_n(results, block.rows, 0));
    const int size = SizeOf(request_.x.dtype());
    const auto* x = static_cast<const std::byte*>(request_.x.data()) + block.offsets[0] * size;
    if (is_across_) return ReduceAcross(x, block.rows, first, count, results, spare);
    if (read_.is_needless()) {
      return loops_.rows(x + first * size, walk_.rows.innermost().strides[0], block.rows, count,
                         results);
    }
    if (count > kSumChunk) return ReduceStagedChunks(block, count, results, spare);
    read_(x, block.rows, first, count, spare);
    loops_.rows(spare, count, block.rows, count, results);
  }

  [[gnu::noinline]] void ReduceStagedChunks(const RowBlocks::Block& block, int64_t count,
                                            C* results, C* spare) const {
    constexpr int64_t kRows = kLongStagedRows / (sizeof(C) / 4);  // Which bounds the stack.
    const int64_t step = walk_.rows.innermost().strides[0];
    for (int64_t row = 0; row < block.rows; row += kRows) {
      const RowBlocks::Block some{{block.offsets[0] + row * step},
                                  std::min(kRows, block.rows - row)};
      absl::InlinedVector<ChunkTotal<C>, kRows> totals;
      for (int64_t i = 0; i < some.rows; ++i) totals.emplace_back(request_.reducer);
      for (int64_t first = 0; first < count; first += kSumChunk) {
        Reduce(some, first, std::min(kSumChunk, count - first), results + row, spare);
        for (int64_t i = 0; i < some.rows; ++i) totals[i].Add(results[row + i]);
      }
      for (int64_t i = 0; i < some.rows; ++i) results[row + i] = totals[i].Take();
    }
  }

  // One level of OrderedSum, on `width` rows at once. Its terms are `span` elements each.
  struct Level {
    const std::byte* x;
    int64_t width;
    int64_t first;
    int64_t count;
    int64_t span;
  };

  void ReduceAcross(const std::byte* x, int64_t width, int64_t first, int64_t count, C* results,
                    C* spare) const {
    int64_t span = 1;
    while (Blocks(count, span) > kSumChunk) span *= kSumChunk;
    Fold({x, width, first, count, span}, 0, 1, results, spare);
  }

  // What `lane` holds once the lanes have been folded down to `lanes`.
  void Fold(const Level& level, int lane, int lanes, C* results, C* spare) const {
    const int64_t terms = Blocks(level.count, level.span);
    if (lanes == kSumLanes || lane + lanes >= terms) return Chain(level, lane, results, spare);
    // The sum of two terms is one chain, however they came to meet.
    if (level.span == 1 && lane + 2 * lanes >= terms) {
      const std::array offsets{OffsetOf(level.first + lane), OffsetOf(level.first + lane + lanes)};
      return loops_.columns(level.x, offsets.data(), 2, level.width, results);
    }
    Fold(level, lane, 2 * lanes, results, spare);
    Fold(level, lane + lanes, 2 * lanes, spare, spare + pitch_);
    JoinInto(results, spare, level.width);
  }

  void Chain(const Level& level, int lane, C* results, C* spare) const {
    if (level.span == 1) {
      std::array<int64_t, kSumChunk / kSumLanes> offsets;
      int64_t count = 0;
      for (int64_t i = lane; i < level.count; i += kSumLanes)
        offsets[count++] = OffsetOf(level.first + i);
      return loops_.columns(level.x, offsets.data(), count, level.width, results);
    }
    for (int64_t term = lane; term * level.span < level.count; term += kSumLanes) {
      const int64_t done = term * level.span;
      ReduceAcross(level.x, level.width, level.first + done,
                   std::min(level.span, level.count - done), term == lane ? results : spare,
                   spare + pitch_);
      if (term != lane) JoinInto(results, spare, level.width);
    }
  }

  int64_t OffsetOf(int64_t element) const { return walk_.elements.At(element)[0]; }

  void JoinInto(C* results, const C* other, int64_t width) const {
    const std::array<int64_t, 2> offsets{0, other - results};
    join_(results, offsets.data(), 2, width, results);
  }

  void Store(const RowBlocks::Block& block, C* results) const {
    if constexpr (std::is_floating_point_v<C>) {
      const auto divisor = static_cast<C>(request_.divisor);
      for (int64_t i = 0; divisor != 1 && i < block.rows; ++i) results[i] /= divisor;
    }
    const DType dtype = request_.out.dtype();
    auto* out = static_cast<std::byte*>(const_cast<void*>(request_.out.data()));
    MakeBlockCopier(kDTypeOf<C>, dtype)(results, {0, 1}, out + block.offsets[1] * SizeOf(dtype),
                                        {0, walk_.rows.innermost().strides[1]}, 1, block.rows);
  }

  const CpuContext& ctx_;
  const ReduceRequest& request_;
  RowWalk walk_;
  int64_t length_;
  DType loop_dtype_;
  ReduceLoops loops_;
  decltype(ReduceLoops::columns) join_;
  RowCopier read_;
  bool is_across_;
  int workers_;
  RowBlocks blocks_;
  int64_t pitch_;
  bool shares_rows_;
};

}  // namespace

absl::Status ReduceOnHost(const CpuContext& ctx, const ReduceRequest& request) {
  return VisitDType(request.x.dtype(),
                    [&]<typename T>() { return ReduceJob<WideType<T>>(ctx, request).Run(); });
}

size_t ReduceScratchBytes(const CpuContext& ctx, const ReduceRequest& request) {
  return ScratchFootprint(VisitDType(request.x.dtype(), [&]<typename T>() {
    return ReduceJob<WideType<T>>(ctx, request).scratch_bytes();
  }));
}

}  // namespace tenon::internal
