#include "tenon/kernels/cpu/internal/binary_driver.h"

#include <cstring>
#include <numeric>

#include "tenon/core/internal/loop_nest.h"
#include "tenon/kernels/cpu/internal/convert_simd.h"

namespace tenon::internal {
namespace {

// Three staged blocks fit the first-level cache with room to spare.
constexpr int64_t kBlockBytes = 8192;
constexpr int64_t kManyRows = 64;
constexpr int64_t kLineBytes = 64;
constexpr int64_t kTransposedColumns = 64;
// A tile with nothing staged is only a unit of work for threads.
constexpr int64_t kUnstagedTile = 1 << 16;
constexpr int64_t kBytesPerWorker = 128 << 10;
// A call that moves more than this would push its own output out of the last-level cache.
constexpr int64_t kStreamingBytes = 32 << 20;
constexpr int64_t kStreamingRowBytes = 4096;

using Block = std::array<std::byte, kBlockBytes>;

// A scalar as one element of a dtype.
class Element {
 public:
  const void* Set(const Scalar& value, DType dtype) {
    VisitDType(dtype, [&]<typename T>() {
      const T element = value.To<T>();
      std::memcpy(bytes_.data(), &element, sizeof(T));
    });
    return bytes_.data();
  }

 private:
  alignas(uint64_t) std::array<std::byte, sizeof(uint64_t)> bytes_;
};

// One operand, or the output, as the tiles see it.
struct Plane {
  const std::byte* At(int64_t offset) const {
    return static_cast<const std::byte*>(data) + offset * SizeOf(dtype);
  }

  BinaryInput AsInput() const {
    if (is_scalar) return {data, BinaryInput::Form::kScalar};
    return {data, steps.column == 0 ? BinaryInput::Form::kOnePerRow : BinaryInput::Form::kDense,
            steps.row};
  }

  const void* data;
  DType dtype;
  BlockSteps steps = {};
  bool is_scalar = false;
  // Whether the loop works on a block in its place.
  bool staged = false;
};

// The half types have loops of their own, but another dtype must not be rounded to a half first.
DType LoopType(DType common, const Operand& x, const Operand& y) {
  const auto holds = [common](const Operand& operand) {
    return operand.is_scalar() || operand.meta()->dtype == common;
  };
  return IsHalf(common) && !(holds(x) && holds(y)) ? DType::kFloat32 : common;
}

// Brings tiles of one operand into a block of the loop's dtype.
class Stager {
 public:
  Stager(const Plane& plane, DType loop_dtype, bool one_run)
      : plane_(plane), loop_dtype_(loop_dtype), one_run_(one_run) {}

  // The tile where the loop should read it.
  Plane Fetch(int64_t offset, int64_t rows, int64_t columns) {
    const void* source = plane_.At(offset);
    if (!plane_.staged) return {source, plane_.dtype, plane_.steps, plane_.is_scalar};
    // What repeats along rows or columns is converted once, unless the tile is to be one run.
    const bool repeats_along_row = !one_run_ && plane_.steps.column == 0;
    const bool repeats_down = !one_run_ && plane_.steps.row == 0;
    if (repeats_along_row) columns = 1;
    if (repeats_down) rows = 1;
    if (source != held_ || rows > held_rows_ || columns != held_columns_) {
      Copy(source, rows, columns);
      held_ = source;
      held_rows_ = rows;
      held_columns_ = columns;
    }
    return {block_.data(), loop_dtype_, {repeats_down ? 0 : columns, repeats_along_row ? 0 : 1}};
  }

 private:
  void Copy(const void* source, int64_t rows, int64_t columns) {
    const BlockSteps steps = plane_.steps;
    const bool is_transposed =
        steps.row == 1 && std::abs(steps.column) > 1 && plane_.dtype == loop_dtype_;
    if (is_transposed &&
        Transpose(SizeOf(loop_dtype_), source, steps.column, block_.data(), rows, columns))
      return;
    if (!copy_) copy_ = MakeBlockCopier(plane_.dtype, loop_dtype_);
    (*copy_)(source, steps, block_.data(), {columns, 1}, rows, columns);
  }

  const Plane& plane_;
  DType loop_dtype_;
  bool one_run_;
  std::optional<BlockCopier> copy_;
  // A broadcast operand gives the same tile again and again.
  const void* held_ = nullptr;
  int64_t held_rows_ = 0;
  int64_t held_columns_ = 0;
  alignas(kAlignment) Block block_;
};

class TiledCall {
 public:
  TiledCall(BinaryLoop loop, const BinaryRun& prototype, DType loop_dtype, DType result_dtype,
            const std::array<Plane, 3>& planes, const LoopNest<3>& nest)
      : loop_(loop),
        prototype_(prototype),
        loop_dtype_(loop_dtype),
        result_dtype_(result_dtype),
        planes_(planes),
        nest_(nest) {
    const bool transposed = nest_.TileForTransposed(1) || nest_.TileForTransposed(2);
    columns_ = nest_[0].size;
    one_run_ = columns_ < loop.shortest_vector_row || (!transposed && JoinsCheaply());
    bool stages = false;
    for (size_t i = 0; i < planes_.size(); ++i) {
      Plane& plane = planes_[i];
      plane.steps = {nest_[1].strides[i], nest_[0].strides[i]};
      const bool readable = plane.steps.column == 1 || (i != 0 && plane.steps.column == 0);
      const bool rows_join = plane.steps.row == plane.steps.column * columns_ || nest_[1].size == 1;
      plane.staged = plane.dtype != (i == 0 ? result_dtype : loop_dtype) || !readable ||
                     (one_run_ && !rows_join);
      stages |= plane.staged;
    }
    const int64_t tile = stages ? kBlockBytes / SizeOf(loop_dtype) : kUnstagedTile;
    columns_ = std::min(columns_, transposed ? kTransposedColumns : tile);
    rows_ = tile / columns_;
    // Whole cache lines, so that every joined run starts as well aligned as the first.
    const int64_t per_line = kLineBytes / std::gcd(kLineBytes, columns_ * SizeOf(result_dtype));
    if (rows_ > per_line) rows_ -= rows_ % per_line;
    const int64_t run_bytes = (one_run_ ? rows_ : 1) * columns_ * SizeOf(result_dtype);
    prototype_.streams &= !planes_[0].staged && run_bytes >= kStreamingRowBytes;
  }

  void Run(const CpuContext& ctx, int workers) const {
    const Tiling<3> tiling(nest_, rows_, columns_);
    ctx.ParallelFor(workers, tiling.count(), [&](int, int64_t begin, int64_t end) {
      Stager x(planes_[1], loop_dtype_, one_run_);
      Stager y(planes_[2], loop_dtype_, one_run_);
      tiling.ForEach(begin, end, [&](const Tile<3>& tile) {
        RunTile(tile, x.Fetch(tile.offsets[1], tile.rows, tile.columns),
                y.Fetch(tile.offsets[2], tile.rows, tile.columns));
      });
      if (prototype_.streams) FinishStreaming();
    });
  }

 private:
  // Whether the rows become one run with no copy but that of a repeated row, which is made once.
  bool JoinsCheaply() const {
    return nest_[0].size * SizeOf(loop_dtype_) <= kBlockBytes / 4 && nest_[1].size >= kManyRows &&
           std::ranges::equal(nest_[0].strides, nest_[1].strides, [&](int64_t column, int64_t row) {
             return row == 0 || row == column * nest_[0].size;
           });
  }

  void RunTile(const Tile<3>& tile, const Plane& x, const Plane& y) const {
    const Plane& out = planes_[0];
    void* destination = const_cast<std::byte*>(out.At(tile.offsets[0]));
    alignas(kAlignment) Block block;
    const Plane result = out.staged ? Plane{block.data(), result_dtype_, {tile.columns, 1}}
                                    : Plane{destination, out.dtype, out.steps};
    BinaryRun run = prototype_;
    run.count = one_run_ ? tile.rows * tile.columns : tile.columns;
    run.rows = one_run_ ? 1 : tile.rows;
    run.x = x.AsInput();
    run.y = y.AsInput();
    run.out = const_cast<void*>(result.data);
    run.out_row_step = result.steps.row;
    loop_.run(run);
    if (out.staged) {
      MakeBlockCopier(result_dtype_, out.dtype)(block.data(), result.steps, destination, out.steps,
                                                tile.rows, tile.columns);
    }
  }

  BinaryLoop loop_;
  BinaryRun prototype_;
  DType loop_dtype_;
  DType result_dtype_;
  std::array<Plane, 3> planes_;  // out, x, y
  LoopNest<3> nest_;
  bool one_run_;
  int64_t rows_;
  int64_t columns_;
};

}  // namespace

void RunBinary(const CpuContext& ctx, BinaryOp op, DType dtype, const Operand& x, const Operand& y,
               Tensor* out, const Scalar& alpha) {
  const DType loop_dtype = LoopType(dtype, x, y);
  const DType result_dtype = IsComparison(op) ? DType::kBool : loop_dtype;
  const DType compute_dtype = IsHalf(dtype) ? DType::kFloat32 : dtype;
  const BinaryLoop loop = FindBinaryLoop(op, loop_dtype);

  std::array<Element, 3> elements;
  bool flat = out->layout() != Layout::kStrided && out->dtype() == result_dtype;
  int64_t moved_bytes = out->numel() * SizeOf(out->dtype());
  const auto plane_of = [&](const Operand& operand, Element& element) -> Plane {
    const Tensor* tensor = operand.tensor();
    if (tensor == nullptr)
      return {element.Set(operand.scalar(), compute_dtype), loop_dtype, {}, /*is_scalar=*/true};
    const bool alike = tensor->numel() == out->numel() && tensor->layout() == out->layout() &&
                       tensor->rank() == out->rank();
    flat &= tensor->dtype() == loop_dtype && (alike || tensor->numel() == 1);
    moved_bytes += std::min(tensor->numel() * SizeOf(tensor->dtype()), kStreamingBytes);
    return {tensor->data(), tensor->dtype(), {0, tensor->numel() == 1 ? 0 : 1}};
  };
  const Plane a = plane_of(x, elements[0]);
  const Plane b = plane_of(y, elements[1]);
  BinaryRun run{a.AsInput(), b.AsInput(), out->mutable_data(), out->numel()};
  if (op == BinaryOp::kAddScaled) run.alpha = elements[2].Set(alpha, compute_dtype);
  // Small dense calls are most calls, and planning would cost more than they do.
  if (flat && moved_bytes < 2 * kBytesPerWorker) return loop.run(run);

  // In place, the lines are in the cache already.
  run.streams = moved_bytes > kStreamingBytes && run.out != a.data && run.out != b.data;
  const TiledCall call(loop, run, loop_dtype, result_dtype, {Plane{run.out, out->dtype()}, a, b},
                       LoopNest<3>(out->shape(), {out, x.tensor(), y.tensor()}));
  call.Run(ctx, ctx.WorkersFor(moved_bytes, kBytesPerWorker));
}

}  // namespace tenon::internal
