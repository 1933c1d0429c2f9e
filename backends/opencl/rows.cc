// The primitives that work along axes, and matmul. With the elementwise kernel, tenon makes every
// other op of a model from these.
#include "backend.h"
#include "known_queues.h"
#include "map.h"
#include "nest.h"
#include "tenon/kernels/functors/summation.h"
#include "tenon/kernels/functors/walks.h"

namespace tenon::opencl {
namespace {

using sdk::Context;
using sdk::IntSpan;
using sdk::Output;
using sdk::Tensor;

Status Begin(const Context& ctx, std::shared_ptr<Queue>* queue) {
  TENON_SDK_RETURN_IF_ERROR(FindQueue(ctx.queue(), queue));
  return (*queue)->device().Require(NeedsOf(ctx.key_dtype()));
}

KernelName Named(const Context& ctx, const char* function) {
  return {Family::kRows, ComputeTypeOf(ctx.key_dtype()), function};
}

// Puts `axes` outside those that the nest has.
template <size_t kTensors>
void Surround(const StridedAxes<kTensors>& axes, Nest& nest) {
  for (int axis = axes.rank - 1; axis >= 0; --axis) {
    std::ranges::copy(axes.axes[axis].strides, nest.strides[nest.rank]);
    nest.sizes[nest.rank++] = axes.axes[axis].size;
  }
}

Nest NestOf(const RowWalk& walk) {
  Nest nest{};
  Surround(walk.elements, nest);
  Surround(walk.rows, nest);
  return nest;
}

Rows RowsOf(const RowWalk& walk) {
  return {walk.elements.rank, walk.elements.count, walk.rows.count};
}

int64_t ChunksIn(int64_t length) {
  return std::max<int64_t>((length + kSumChunk - 1) / kSumChunk, 1);
}

// Each pass leaves a row's chunks' results in scratch, until one chunk is left.
template <Word kReducer>
Status Reduce(const Context& ctx, const Tensor& x, IntSpan axes, bool /*keepdims*/, Output* out) {
  constexpr std::array kPartDTypes{TENON_INT64, TENON_UINT64, TENON_FLOAT32, TENON_FLOAT64};
  std::shared_ptr<Queue> queue;
  TENON_SDK_RETURN_IF_ERROR(Begin(ctx, &queue));
  const KernelName kernel = Named(ctx, "ReduceChunks");
  RowWalk walk = RowWalk::Of(x, axes, *out);
  cl_mem source = MemoryOf(x.buffer());
  Elements terms = ElementsOf(x);
  for (;;) {
    const int64_t chunks = ChunksIn(walk.elements.count);
    RowWalk pass = walk;
    TenonBuffer target = out->buffer();
    Elements results = ElementsOf(*out);
    if (chunks > 1) {
      TENON_SDK_RETURN_IF_ERROR(ctx.Scratch(out->numel() * chunks * sizeof(Word), &target));
      results = {kPartDTypes[static_cast<int>(kernel.type)], target.byte_offset};
      int64_t stride = chunks;
      for (int axis = walk.rows.rank; axis-- > 0; stride *= walk.rows.axes[axis].size) {
        pass.rows.axes[axis].strides[1] = walk.rows.axes[axis].strides[0] = stride;
      }
    }
    const Share share = queue->ShareOut(out->numel() * chunks, 1);
    TENON_SDK_RETURN_IF_ERROR(queue->Launch(
        kernel, GroupsOf(share),
        {share, NestOf(pass), RowsOf(pass), kReducer, source, terms, MemoryOf(target), results}));
    if (chunks == 1) return OkStatus();
    walk.elements = {};
    walk.elements.Append({chunks, {1, 0}});
    std::tie(source, terms) = std::pair(MemoryOf(target), results);
  }
}

template <typename>
constexpr auto& kSum = Reduce<kSumOf>;
template <typename>
constexpr auto& kAmax = Reduce<kMaxOf>;
template <typename>
constexpr auto& kAmin = Reduce<kMinOf>;

size_t ReduceScratch(const Context& /*ctx*/, const Tensor& x, IntSpan /*axes*/, bool /*keepdims*/,
                     Output* out) {
  size_t bytes = 0;
  for (int64_t length = x.numel() / out->numel(); length > kSumChunk; length = ChunksIn(length)) {
    bytes += ScratchFootprint(out->numel() * ChunksIn(length) * sizeof(Word));
  }
  return bytes;
}

Status Cumsum(const Context& ctx, const Tensor& x, int64_t axis, Output* out) {
  std::shared_ptr<Queue> queue;
  TENON_SDK_RETURN_IF_ERROR(Begin(ctx, &queue));
  const RowWalk walk = RowWalk::Of(x, std::array{axis}, *out);
  const Share share = queue->ShareOut(walk.rows.count, 1);
  return queue->Launch(Named(ctx, "Cumsum"), GroupsOf(share),
                       {share, NestOf(walk), RowsOf(walk), MemoryOf(x.buffer()), ElementsOf(x),
                        MemoryOf(out->buffer()), ElementsOf(*out)});
}
TENON_OPENCL_FOR_ANY_DTYPE(Cumsum);

Status TakeAlongAxis(const Context& ctx, const Tensor& x, const Tensor& indices, int64_t axis,
                     Output* out) {
  std::shared_ptr<Queue> queue;
  TENON_SDK_RETURN_IF_ERROR(FindQueue(ctx.queue(), &queue));
  if (axis < 0) axis += x.rank();
  std::array<int64_t, kMostAxes> shape{};
  std::ranges::copy(x.shape(), shape.begin());
  const Word length = std::exchange(shape[axis], 1);
  TenonTensor from = AsBits(x);
  from.shape = shape.data();
  const TenonTensor to = AsBits(*out);
  const Tensor firsts(&from);
  const Share share = queue->ShareOut(out->numel(), 4);
  return queue->LaunchChecked(
      ctx.op(), {Family::kRows, ComputeType::kSigned, "TakeAlongAxis"}, GroupsOf(share),
      {share, NestOver({out, &indices, &firsts}), length, x.strides()[axis],
       MemoryOf(out->buffer()), ElementsOf(Tensor(&to)), MemoryOf(indices.buffer()),
       ElementsOf(indices), MemoryOf(x.buffer()), ElementsOf(firsts)});
}
TENON_OPENCL_FOR_ANY_DTYPE(TakeAlongAxis);

Status Matmul(const Context& ctx, const Tensor& x, const Tensor& y, Output* out) {
  std::shared_ptr<Queue> queue;
  TENON_SDK_RETURN_IF_ERROR(Begin(ctx, &queue));
  const MatmulWalk walk = MatmulWalk::Of(x, y, *out);
  Nest batch{};
  Surround(walk.batch, batch);
  const Product product{walk.m,     walk.k,        walk.n,       walk.x.row,     walk.x.column,
                        walk.y.row, walk.y.column, walk.out.row, walk.out.column};
  const auto squares = [](int64_t size) { return (size + kSquare - 1) / kSquare; };
  const Share share = queue->ShareOut(walk.batch.count * squares(walk.m) * squares(walk.n), 1);
  return queue->Launch(
      Named(ctx, "Matmul"), GroupsOf(share),
      {share, batch, product, MemoryOf(x.buffer()), ElementsOf(x), MemoryOf(y.buffer()),
       ElementsOf(y), MemoryOf(out->buffer()), ElementsOf(*out)});
}
TENON_OPENCL_FOR_ANY_DTYPE(Matmul);

TENON_OPENCL_KERNEL(tenon::sum, kSum, TENON_OPENCL_ALL_TYPES).Scratch<ReduceScratch>();
TENON_OPENCL_KERNEL(tenon::amax, kAmax, TENON_OPENCL_ALL_TYPES).Scratch<ReduceScratch>();
TENON_OPENCL_KERNEL(tenon::amin, kAmin, TENON_OPENCL_ALL_TYPES).Scratch<ReduceScratch>();
TENON_OPENCL_KERNEL(tenon::cumsum, kCumsum, TENON_OPENCL_ALL_TYPES);
TENON_OPENCL_KERNEL(tenon::take_along_axis, kTakeAlongAxis, TENON_OPENCL_ALL_TYPES);
TENON_OPENCL_KERNEL(tenon::matmul, kMatmul, TENON_OPENCL_NUMBERS);

}  // namespace
}  // namespace tenon::opencl
