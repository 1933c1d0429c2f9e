// A few queries at a time go through all three steps, so no whole matrix of scores is held.
#include <cstring>

#include "tenon/core/kernel_registration.h"
#include "tenon/infermeta/products.h"
#include "tenon/kernels/cpu/internal/matmul/gemm.h"
#include "tenon/kernels/cpu/internal/reduce/norm_simd.h"
#include "tenon/kernels/functors/reduction.h"

namespace tenon::internal {
namespace {

struct AttentionCall {
  const Tensor& query;
  const Tensor& key;
  const Tensor& value;
  const Tensor* mask;
  bool causal;
  std::optional<double> scale;
  const Tensor& out;
};

template <typename C>
class Attender {
 public:
  Attender(const CpuContext& ctx, const AttentionCall& call)
      : ctx_(ctx),
        call_(call),
        queries_(call.out.shape()[call.out.rank() - 2]),
        keys_(call.key.shape()[call.key.rank() - 2]),
        depth_(call.key.shape().back()),
        width_(call.out.shape().back()),
        pitch_(RoundUp(keys_, kLine)) {
    const std::array tensors{&call.query, &call.key, &call.value,
                             call.mask != nullptr ? call.mask : &call.query, &call.out};
    for (int dim = 0; dim < call.out.rank() - 2; ++dim) {
      StridedAxes<5>::Axis axis{call.out.shape()[dim]};
      std::ranges::transform(tensors, axis.strides.begin(), [&](const Tensor* tensor) {
        return MatmulWalk::StrideOf(*tensor, call.out.rank() - dim);
      });
      heads_.Append(axis);
    }
    workers_ = ProductWorkers(ctx, {heads_.count, queries_ + 4, keys_, depth_ + width_ + 16});
    const int64_t most = std::clamp<int64_t>(kScoreBytes / sizeof(C) / (keys_ + 1), 12, 96);
    rows_ = EvenPart(queries_, most, 6, heads_.count % workers_ == 0 ? 1 : workers_);
    values_at_ = Panels<C>::SizeFor(kernels_, depth_, keys_);
    scores_at_ = values_at_ + Panels<C>::SizeFor(kernels_, keys_, width_);
    mask_at_ = scores_at_ + rows_ * pitch_;
    staged_at_ = mask_at_ + pitch_;
    worker_values_ = staged_at_ + RoundUp(rows_ * std::max(depth_, width_), kLine);
  }

  int64_t scratch_values() const { return workers_ * worker_values_; }

  absl::Status Run() const {
    TENON_ASSIGN_OR_RETURN(C * scratch, ctx_.Scratch<C>(scratch_values()));
    const int64_t blocks = Blocks(queries_, rows_);
    ctx_.ParallelFor(workers_, heads_.count * blocks, [&](int worker, int64_t begin, int64_t end) {
      C* own = scratch + worker * worker_values_;
      Offsets packed{};
      for (int64_t index = begin; index < end; ++index) {
        const Offsets head = heads_.At(index / blocks);
        // Heads may share their keys and values.
        if (index == begin || head[1] != packed[1] || head[2] != packed[2])
          Pack(packed = head, own);
        const int64_t first = index % blocks * rows_;
        Attend(head, first, std::min(rows_, queries_ - first), own);
      }
    });
    return absl::OkStatus();
  }

 private:
  using Offsets = StridedAxes<5>::Offsets;
  static constexpr int64_t kLine = kLineBytes / sizeof(C);
  static constexpr int64_t kScoreBytes = 64 << 10;
  static constexpr C kHidden = IdentityOf<C>(Reducer::kMax);

  static MatrixView MatrixOf(const Tensor& tensor, int64_t offset) {
    const MatrixSteps steps{MatmulWalk::StrideOf(tensor, 2), MatmulWalk::StrideOf(tensor, 1)};
    return MatrixView{tensor.data(), tensor.dtype(), steps}.Moved(offset);
  }

  static bool IsDense(const MatrixView& matrix) {
    return matrix.dtype == kDTypeOf<C> && matrix.steps.column == 1;
  }

  void Pack(const Offsets& head, C* scratch) const {
    PackPanels(kernels_, MatrixOf(call_.key, head[1]).Transposed(), 0, depth_, depth_, keys_,
               scratch);
    PackPanels(kernels_, MatrixOf(call_.value, head[2]), 0, keys_, keys_, width_,
               scratch + values_at_);
  }

  void Attend(const Offsets& head, int64_t first, int64_t rows, C* scratch) const {
    C* scores = scratch + scores_at_;
    if (keys_ > 0) {
      const MatrixView given = MatrixOf(call_.query, head[0]).From(first, 0);
      const MatrixView query =
          IsDense(given) ? given : MatrixView{scratch + staged_at_, kDTypeOf<C>, {depth_, 1}};
      if (!IsDense(given) && depth_ > 0) CopyMatrix(given, query, rows, depth_);
      MultiplyRows(kernels_, static_cast<const C*>(query.data), query.steps.row, rows,
                   Panels<C>(kernels_, scratch, depth_, keys_), keys_, scores, pitch_);
      for (int64_t row = 0; row < rows; ++row) {
        ScaleAndMask(head, first + row, scores + row * pitch_, scratch + mask_at_);
      }
      norms_.softmax({scores, scores, rows, keys_, pitch_, pitch_}, SoftmaxKind::kOrZeros);
    }
    const MatrixView out = MatrixOf(call_.out, head[4]).From(first, 0);
    const MatrixView sums =
        IsDense(out) ? out : MatrixView{scratch + staged_at_, kDTypeOf<C>, {width_, 1}};
    MultiplyRows(kernels_, scores, pitch_, rows,
                 Panels<C>(kernels_, scratch + values_at_, keys_, width_), width_,
                 static_cast<C*>(const_cast<void*>(sums.data)), sums.steps.row);
    if (!IsDense(out)) CopyMatrix(sums, out, rows, width_);
  }

  void ScaleAndMask(const Offsets& head, int64_t query, C* scores, C* staged) const {
    const C* addend = nullptr;
    const uint8_t* seen = nullptr;
    int64_t seen_step = 0;
    if (call_.mask != nullptr) {
      const MatrixView mask = MatrixOf(*call_.mask, head[3]).From(query, 0);
      if (mask.dtype == DType::kBool) {
        std::tie(seen, seen_step) =
            std::pair(static_cast<const uint8_t*>(mask.data), mask.steps.column);
      } else if (IsDense(mask)) {
        addend = static_cast<const C*>(mask.data);
      } else {
        CopyMatrix(mask, {addend = staged, kDTypeOf<C>, {0, 1}}, 1, keys_);
      }
    }
    norms_.scale(scores, keys_, static_cast<C>(AttentionScale(call_.scale, depth_)), addend);
    if (seen != nullptr) Hide(seen, seen_step, scores);
    if (call_.causal) std::fill(scores + std::min(query + 1, keys_), scores + keys_, kHidden);
  }

  // Masks are mostly long runs, which memchr passes over quickly.
  void Hide(const uint8_t* seen, int64_t step, C* scores) const {
    int64_t first = 0;
    if (step == 1) {
      const void* hidden = std::memchr(seen, 0, keys_);
      first = hidden != nullptr ? static_cast<const uint8_t*>(hidden) - seen : keys_;
    }
    for (int64_t i = first; i < keys_; ++i) {
      if (seen[i * step] == 0) scores[i] = kHidden;
    }
  }

  const CpuContext& ctx_;
  const AttentionCall& call_;
  Microkernels<C> kernels_ = FindMicrokernels<C>();
  NormLoops<C> norms_ = FindNormLoops<C>();
  int64_t queries_;
  int64_t keys_;
  int64_t depth_;
  int64_t width_;
  int64_t pitch_;
  StridedAxes<5> heads_;  // Offsets of the query, key, value, mask and output.
  int workers_;
  int64_t rows_;
  // Where each part of a worker's scratch starts. The keys' panels come first.
  int64_t values_at_;
  int64_t scores_at_;
  int64_t mask_at_;
  int64_t staged_at_;
  int64_t worker_values_;
};

template <typename T>
absl::Status AttentionKernel(const CpuContext& ctx, const Tensor& query, const Tensor& key,
                             const Tensor& value, const Tensor* mask, bool causal,
                             std::optional<double> scale, Tensor* out) {
  return Attender<ComputeType<T>>(ctx, {query, key, value, mask, causal, scale, *out}).Run();
}

size_t AttentionScratch(const CpuContext& ctx, const Tensor& query, const Tensor& key,
                        const Tensor& value, const Tensor* mask, bool causal,
                        std::optional<double> scale, Tensor* out) {
  const AttentionCall call{query, key, value, mask, causal, scale, *out};
  return ScratchFootprint(query.dtype() == DType::kFloat64
                              ? Attender<double>(ctx, call).scratch_values() * sizeof(double)
                              : Attender<float>(ctx, call).scratch_values() * sizeof(float));
}

TENON_REGISTER_KERNEL(tenon::attention, kCpu, kAnyLayout, AttentionKernel, TENON_FLOATING_TYPES)
    .Scratch(AttentionScratch)
    .Exact();

}  // namespace
}  // namespace tenon::internal
