#include "tenon/kernels/cpu/internal/reduce/row_blocks.h"

#include "tenon/kernels/cpu/internal/convert/convert_simd.h"
#include "tenon/kernels/cpu/internal/simd/memory.h"

namespace tenon::internal {
namespace {

constexpr int64_t kRowBlockElements = 2048;
constexpr int64_t kRowElementsPerWorker = 1 << 14;

// Rows that lie across the memory are transposed, and each cache line should be read only once.
int64_t RowsInBlock(const RowWalk& walk) {
  constexpr int64_t kLineOfRows = 16;
  constexpr int64_t kMostTransposed = 1 << 18;
  const int64_t length = std::max<int64_t>(walk.elements.count, 1);
  const bool lie_across = walk.rows.innermost().strides[0] == 1;
  return std::max({int64_t{1}, kRowBlockElements / length,
                   lie_across ? std::min(kLineOfRows, kMostTransposed / length) : 0});
}

}  // namespace

RowBlocks::RowBlocks(const StridedAxes<2>& rows, int64_t most_rows, int workers)
    : rows_(rows), line_(rows.innermost().size) {
  int64_t count = Blocks(line_, most_rows);
  if (rows.count == line_ && line_ >= int64_t{16} * workers) count = RoundUp(count, workers);
  // Whole cache lines, where that many fit.
  const int64_t even = Blocks(line_, count);
  most_rows_ = std::min({RoundUp(even, even > 16 ? 16 : 1), most_rows, line_});
  per_line_ = Blocks(line_, most_rows_);
}

RowBlocks::Block RowBlocks::operator[](int64_t index) const {
  const int64_t first = index % per_line_ * most_rows_;
  return {rows_.At(index / per_line_ * line_ + first), std::min(most_rows_, line_ - first)};
}

RowCopier::RowCopier(const RowWalk& walk, Side side, DType stored, DType dense)
    : walk_(walk),
      side_(side),
      stored_size_(SizeOf(stored)),
      dense_size_(SizeOf(dense)),
      is_needless_(stored == dense && walk.elements.rank <= 1 &&
                   (walk.elements.count == 1 || walk.elements.innermost().strides[side] == 1)),
      copy_(side == kX ? MakeBlockCopier(stored, dense) : MakeBlockCopier(dense, stored)) {}

void RowCopier::operator()(const void* tensor, int64_t rows, int64_t first, int64_t count,
                           void* block) const {
  const auto inner = walk_.elements.innermost();
  const BlockSteps steps{walk_.rows.innermost().strides[side_], inner.strides[side_]};
  for (int64_t done = 0; done < count;) {
    const int64_t run = std::min(count - done, inner.size - (first + done) % inner.size);
    std::byte* own = static_cast<std::byte*>(const_cast<void*>(tensor)) +
                     walk_.elements.At(first + done)[side_] * stored_size_;
    std::byte* dense = static_cast<std::byte*>(block) + done * dense_size_;
    if (side_ == kX) {
      copy_(own, steps, dense, {count, 1}, rows, run);
    } else if (steps.row == 1) {  // The copier is quick where it writes along rows.
      // NOLINTNEXTLINE(readability-suspicious-call-argument): the block is seen transposed.
      copy_(dense, {1, count}, own, {steps.column, 1}, run, rows);
    } else {
      copy_(dense, {count, 1}, own, steps, rows, run);
    }
    done += run;
  }
}

RowDriver::RowDriver(const CpuContext& ctx, const Tensor& x, IntSpan axes, const Tensor& out,
                     DType reads, DType writes)
    : ctx_(ctx),
      x_(x),
      out_(out),
      walk_(RowWalk::Of(x, axes, out)),
      reduces_(out.numel() != x.numel()),
      reads_(reads),
      writes_(writes),
      workers_(static_cast<int>(
          std::min<int64_t>(ctx.WorkersFor(x.numel(), kRowElementsPerWorker), walk_.rows.count))),
      blocks_(walk_.rows, RowsInBlock(walk_), workers_) {
  const int64_t rows = blocks_.most_rows();
  const int64_t length = walk_.elements.count;
  const bool reads_in_place = RowCopier(walk_, RowCopier::kX, x.dtype(), reads).is_needless();
  const bool writes_in_place =
      reduces_ ? out.dtype() == writes
               : RowCopier(walk_, RowCopier::kOut, out.dtype(), writes).is_needless();
  x_bytes_ = reads_in_place ? 0 : WholeLines(rows * length * SizeOf(reads));
  out_bytes_ = writes_in_place ? 0 : WholeLines(rows * (reduces_ ? 1 : length) * SizeOf(writes));
}

absl::Status RowDriver::Run(absl::FunctionRef<void(const DenseRows&)> loop) const {
  TENON_ASSIGN_OR_RETURN(std::byte * scratch, ctx_.Scratch<std::byte>(scratch_bytes()));
  const RowCopier read(walk_, RowCopier::kX, x_.dtype(), reads_);
  const RowCopier write(walk_, RowCopier::kOut, out_.dtype(), writes_);
  const int64_t length = walk_.elements.count;
  const int64_t out_length = reduces_ ? 1 : length;
  const auto steps = walk_.rows.innermost().strides;
  ctx_.ParallelFor(workers_, blocks_.count(), [&](int worker, int64_t begin, int64_t end) {
    std::byte* own = scratch + worker * (x_bytes_ + out_bytes_);
    for (int64_t index = begin; index < end; ++index) {
      const auto [offsets, rows] = blocks_[index];
      const std::byte* x =
          static_cast<const std::byte*>(x_.data()) + offsets[0] * SizeOf(x_.dtype());
      std::byte* out = static_cast<std::byte*>(const_cast<void*>(out_.data())) +
                       offsets[1] * SizeOf(out_.dtype());
      DenseRows dense{x, out, rows, length, steps[0], steps[1]};
      if (x_bytes_ != 0) {
        read(x, rows, 0, length, own);
        std::tie(dense.x, dense.x_step) = std::pair(own, length);
      }
      if (out_bytes_ != 0)
        std::tie(dense.out, dense.out_step) = std::pair(own + x_bytes_, out_length);
      loop(dense);
      if (out_bytes_ == 0) continue;
      if (reduces_) {
        MakeBlockCopier(writes_, out_.dtype())(dense.out, {0, 1}, out, {0, steps[1]}, 1, rows);
      } else {
        write(out, rows, 0, length, dense.out);
      }
    }
  });
  return absl::OkStatus();
}

}  // namespace tenon::internal
