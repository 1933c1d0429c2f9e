#include "tenon/kernels/cpu/internal/elementwise/elementwise_driver.h"

#include <numeric>

#include "tenon/kernels/cpu/internal/convert/convert_simd.h"
#include "tenon/kernels/cpu/internal/elementwise/gathered_call.h"
#include "tenon/kernels/cpu/internal/simd/memory.h"

namespace tenon::internal {
namespace {

constexpr int64_t kLargestBlockBytes = 8192;
constexpr int64_t kManyRows = 64;
constexpr int64_t kTransposedColumns = 64;
// A tile with nothing staged is only a unit of work for threads. Each one restarts the loop, which
// costs as much as a thousand elements, so a large call has few.
constexpr int64_t kSmallestUnstagedTile = 1 << 14;
constexpr int64_t kUnstagedTilesPerWorker = 16;
constexpr int64_t kBytesPerWorker = 128 << 10;

// Brings tiles of one operand into a block of the loop's dtype.
class Stager {
 public:
  Stager(const Plane& plane, bool one_run, bool fetches_ahead, std::byte* block)
      : plane_(plane), one_run_(one_run), fetches_ahead_(fetches_ahead), block_(block) {}

  // The tile where the loop should read it.
  RowInput Fetch(int64_t offset, int64_t rows, int64_t columns) {
    const void* source = plane_.At(offset);
    if (!plane_.staged) return plane_.AsInput(source);
    // What repeats along rows or columns is converted once, unless the tile is to be one run.
    const bool repeats_along_row = !one_run_ && plane_.steps.column == 0;
    const bool repeats_down = !one_run_ && plane_.steps.row == 0;
    if (repeats_along_row) columns = 1;
    if (repeats_down) rows = 1;
    if (source != held_ || rows > held_rows_ || columns != held_columns_) {
      if (!copy_) copy_ = MakeBlockCopier(plane_.dtype, plane_.loop_dtype);
      (*copy_)(source, plane_.steps, block_, {columns, 1}, rows, columns);
      if (fetches_ahead_ && plane_.steps.column == 1 && (rows == 1 || plane_.steps.row == columns))
        FetchFollowing(source, rows * columns * SizeOf(plane_.dtype));
      held_ = source;
      held_rows_ = rows;
      held_columns_ = columns;
    }
    return {block_, repeats_along_row ? RowInput::Form::kOnePerRow : RowInput::Form::kDense,
            repeats_down ? 0 : columns};
  }

 private:
  static void FetchFollowing(const void* tile, int64_t bytes) {
    const uintptr_t end = reinterpret_cast<uintptr_t>(tile) + bytes;
    for (int64_t byte = 0; byte < bytes; byte += kLineBytes)
      __builtin_prefetch(std::bit_cast<const void*>(end + byte), 0, 2);
  }

  const Plane& plane_;
  bool one_run_;
  bool fetches_ahead_;
  std::byte* block_;
  std::optional<BlockCopier> copy_;
  // A broadcast operand gives the same tile again and again.
  const void* held_ = nullptr;
  int64_t held_rows_ = 0;
  int64_t held_columns_ = 0;
};

// Plane 0 is the output, and the inputs follow.
class TiledCall {
 public:
  TiledCall(RowLoop loop, int workers, bool streams, absl::Span<Plane> planes, PlaneNest& nest)
      : loop_(loop), workers_(workers), planes_(planes), nest_(nest) {
    bool transposed = false;
    for (size_t i = 1; i < planes_.size() && !transposed; ++i)
      transposed = nest_.TileForTransposed(i);
    if (transposed && IsCheaperTransposed()) nest_.SwapRowsAndColumns();
    int64_t widest = 1;
    for (const Plane& plane : planes_) widest = std::max<int64_t>(widest, SizeOf(plane.loop_dtype));
    columns_ = nest_[0].size;
    one_run_ = columns_ < loop.shortest_row || (!transposed && JoinsCheaply(widest));
    int64_t staged = 0;
    for (size_t i = 0; i < planes_.size(); ++i) {
      Plane& plane = planes_[i];
      plane.steps = {nest_[1].strides[i], nest_[0].strides[i]};
      const bool readable = plane.steps.column == 1 || (i != 0 && plane.steps.column == 0);
      const bool rows_join = plane.steps.row == plane.steps.column * columns_ || nest_[1].size == 1;
      plane.staged = plane.dtype != plane.loop_dtype || !readable || (one_run_ && !rows_join);
      staged += plane.staged ? 1 : 0;
    }
    if (staged > 0)
      block_bytes_ =
          std::min<int64_t>(kLargestBlockBytes, std::bit_floor<uint64_t>(kStagingBytes / staged));
    const int64_t tile = staged > 0 ? block_bytes_ / widest : UnstagedTile();
    const int64_t transposed_columns = std::max(
        kTransposedColumns, tile / nest_[1].size / kTransposedColumns * kTransposedColumns);
    columns_ = std::min(columns_, transposed && !one_run_ ? transposed_columns : tile);
    // Only whole rows join.
    one_run_ &= columns_ == nest_[0].size;
    rows_ = tile / columns_;
    // Whole cache lines, so that every joined run starts as well aligned as the first.
    const int64_t row_bytes = columns_ * SizeOf(planes_[0].loop_dtype);
    const int64_t per_line = kLineBytes / std::gcd(kLineBytes, row_bytes);
    if (rows_ > per_line) rows_ -= rows_ % per_line;
    streams_ =
        streams && !planes_[0].staged && (one_run_ ? rows_ : 1) * row_bytes >= kStreamedRunBytes;
  }

  void Run(const CpuContext& ctx, bool is_cold) const {
    // Halves that are widened in turn would each wait for memory. One alone is fetched well enough.
    const auto is_widened = [&](const Plane& plane) {
      return plane.staged && IsHalf(plane.dtype) && plane.steps.column == 1 &&
             (plane.steps.row != 0 || nest_[1].size == 1);
    };
    const bool fetches_ahead = is_cold && std::ranges::count_if(planes_.subspan(1), is_widened) > 1;
    const Tiling<kMaxPlanes> tiling(nest_, rows_, columns_);
    ctx.ParallelFor(workers_, tiling.count(), [&](int, int64_t begin, int64_t end) {
      alignas(kAlignment) std::array<std::byte, kStagingBytes> blocks;
      std::byte* unused = blocks.data() + (planes_[0].staged ? block_bytes_ : 0);
      absl::InlinedVector<Stager, kMaxArguments> stagers;
      for (const Plane& plane : planes_.subspan(1)) {
        stagers.emplace_back(plane, one_run_, fetches_ahead, unused);
        if (plane.staged) unused += block_bytes_;
      }
      std::array<RowInput, kMaxArguments> inputs;
      RowRun run{.inputs = inputs.data(),
                 .out = nullptr,
                 .count = 0,
                 .streams = streams_,
                 .is_cold = is_cold};
      tiling.ForEach(begin, end, [&](const Tile<kMaxPlanes>& tile) {
        for (size_t i = 0; i < stagers.size(); ++i) {
          inputs[i] = stagers[i].Fetch(tile.offsets[i + 1], tile.rows, tile.columns);
        }
        RunTile(tile, run, blocks.data());
      });
      if (streams_) FinishStreaming();
    });
  }

 private:
  int64_t UnstagedTile() const {
    const int64_t tiles = workers_ == 1 ? 1 : workers_ * kUnstagedTilesPerWorker;
    return RoundUp(Blocks(nest_.Count(0), tiles), kSmallestUnstagedTile);
  }

  // Whether following the inputs, and transposing the output, saves a transposition.
  bool IsCheaperTransposed() const {
    int saved = -1;
    for (size_t i = 1; i < planes_.size(); ++i) {
      const int64_t row = nest_[1].strides[i];
      const int64_t column = nest_[0].strides[i];
      if (row != 0 && column != 0) saved += (row == 1 ? 1 : 0) - (column == 1 ? 1 : 0);
    }
    return saved > 0;
  }

  // Whether the rows become one run with no copy but that of a repeated row, which is made once.
  bool JoinsCheaply(int64_t element_size) const {
    return nest_[0].size * element_size <= kLargestBlockBytes / 4 && nest_[1].size >= kManyRows &&
           std::ranges::equal(nest_[0].strides, nest_[1].strides, [&](int64_t column, int64_t row) {
             return row == 0 || row == column * nest_[0].size;
           });
  }

  void RunTile(const Tile<kMaxPlanes>& tile, RowRun& run, std::byte* block) const {
    const Plane& out = planes_[0];
    void* destination = const_cast<std::byte*>(out.At(tile.offsets[0]));
    run.count = one_run_ ? tile.rows * tile.columns : tile.columns;
    run.rows = one_run_ ? 1 : tile.rows;
    run.out = out.staged ? block : destination;
    run.out_row_step = out.staged ? tile.columns : out.steps.row;
    loop_(run);
    if (!out.staged) return;
    const BlockCopier copy = MakeBlockCopier(out.loop_dtype, out.dtype);
    if (out.steps.row == 1) {  // The copier is quick where it writes along rows.
      copy(block, {1, tile.columns}, destination, {out.steps.column, 1}, tile.columns, tile.rows);
    } else {
      copy(block, {tile.columns, 1}, destination, out.steps, tile.rows, tile.columns);
    }
  }

  RowLoop loop_;
  int workers_;
  absl::Span<Plane> planes_;
  PlaneNest& nest_;
  int64_t block_bytes_ = 0;
  bool one_run_;
  bool streams_;
  int64_t rows_;
  int64_t columns_;
};

// `run` is the whole call if that is `flat`.
[[gnu::noinline]] void RunPlanned(const CpuContext& ctx, RowLoop loop,
                                  absl::FunctionRef<RowLoop()> narrower,
                                  absl::Span<const LoopInput> inputs, DType result, Tensor* out,
                                  const RowRun& run, bool flat) {
  int64_t moved_bytes = out->numel() * SizeOf(out->dtype());
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Tensor* tensor = inputs[i].tensor;
    // In x * x, the second read finds each line in the cache.
    const auto is_same = [&](const LoopInput& other) {
      return other.tensor != nullptr && other.tensor->data() == tensor->data() &&
             other.tensor->strides() == tensor->strides();
    };
    if (tensor == nullptr || std::ranges::any_of(inputs.first(i), is_same)) continue;
    moved_bytes += std::min(tensor->numel() * SizeOf(tensor->dtype()), kStreamingBytes);
  }
  if (flat && moved_bytes < 2 * kBytesPerWorker) return loop(run);

  absl::InlinedVector<Plane, kMaxPlanes> planes{Plane{run.out, out->dtype(), result}};
  std::array<const Tensor*, kMaxPlanes> tensors{out};
  // An output that is a small part of the traffic, as a comparison's is, gains nothing by it.
  bool streams =
      moved_bytes > kStreamingBytes && 6 * out->numel() * SizeOf(out->dtype()) > moved_bytes;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Tensor* tensor = tensors[i + 1] = inputs[i].tensor;
    planes.push_back({run.inputs[i].data,
                      tensor != nullptr ? tensor->dtype() : inputs[i].dtype,
                      inputs[i].dtype,
                      {},
                      /*is_scalar=*/tensor == nullptr});
    streams &= run.inputs[i].data != run.out;  // In place, the lines are in the cache already.
  }
  PlaneNest nest(out->shape(), tensors);
  const int workers = ctx.WorkersFor(moved_bytes, kBytesPerWorker);
  if (RunGathered(ctx, workers, loop, planes, nest)) return;
  if (nest[0].size < loop.shortest_row && 2 * nest[0].size >= loop.shortest_row) loop = narrower();
  TiledCall(loop, workers, streams, absl::MakeSpan(planes), nest)
      .Run(ctx, moved_bytes > kStreamingBytes / 2);
}

// For a contiguous input that is one row of the contiguous `out`, or has one value for each row:
// how long those rows are, and how the loop reads it. 0 for any other input.
int64_t RowLengthFor(const Tensor& tensor, const Tensor& out, RowInput& input) {
  if (tensor.layout() != kContiguous || out.layout() != kContiguous) return 0;
  const bool is_row = tensor.shape().back() != 1;
  int64_t length = 1;
  for (int i = 1; i <= tensor.rank() &&
                  (is_row ? length < tensor.numel() : tensor.shape()[tensor.rank() - i] == 1);
       ++i) {
    const int64_t size = out.shape()[out.rank() - i];
    if (is_row && tensor.shape()[tensor.rank() - i] != size) return 0;
    length *= size;
  }
  input.form = is_row ? RowInput::Form::kDense : RowInput::Form::kOnePerRow;
  input.row_step = is_row ? 0 : 1;
  return is_row || length * tensor.numel() == out.numel() ? length : 0;
}

void SettleSteps(int64_t row_length, absl::Span<RowInput> rows) {
  for (RowInput& row : rows) row.row_step = row.row_step < 0 ? row_length : row.row_step;
}

}  // namespace

void RunElementwise(const CpuContext& ctx, const RowLoop& loop,
                    absl::FunctionRef<RowLoop()> narrower, absl::Span<const LoopInput> inputs,
                    DType result, Tensor* out) {
  constexpr int64_t kFewRows = 4;
  std::array<RowInput, kMaxArguments> rows;
  RowRun run{rows.data(), out->mutable_data(), out->numel()};
  bool is_direct = out->layout() != Layout::kStrided && out->dtype() == result;
  int64_t row_length = -1;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Tensor* tensor = inputs[i].tensor;
    if (tensor == nullptr) {
      rows[i] = {&inputs[i].scalar, RowInput::Form::kScalar, 0};
      continue;
    }
    is_direct &= tensor->dtype() == inputs[i].dtype;
    const bool alike = IsAlike(*tensor, *out);
    // The step of an input like `out` is settled below, if the call has rows.
    rows[i] = {tensor->data(), alike ? RowInput::Form::kDense : RowInput::Form::kOnePerRow,
               alike ? -1 : 0};
    if (alike || tensor->numel() == 1) continue;
    const int64_t length = RowLengthFor(*tensor, *out, rows[i]);
    row_length = row_length < 0 || row_length == length ? length : 0;
  }
  const bool is_small = is_direct && run.count <= kSurelySmall;
  if (is_small && row_length < 0) [[likely]] {
    return loop(run);
  }
  if (is_small && row_length > 0 &&
      (row_length >= loop.shortest_row || run.count <= kFewRows * row_length)) {
    SettleSteps(row_length, {rows.data(), inputs.size()});
    return loop({rows.data(), run.out, row_length, run.count / row_length, row_length});
  }
  RunPlanned(ctx, loop, narrower, inputs, result, out, run, is_direct && row_length < 0);
}

}  // namespace tenon::internal
