#include "tenon/ops/dialects/internal/computed.h"

#include "tenon/core/internal/build_selection.h"
#include "tenon/core/internal/call_recorder.h"
#include "tenon/core/views.h"
#include "tenon/infermeta/reduction.h"

namespace tenon::internal {

Computed::Computed(const HostCall& call, absl::StatusOr<Tensor> tensor)
    : call_(&call), value_(std::move(tensor)) {}

Computed Computed::Input(const HostCall& call, size_t index) {
  return {&call,
          index < call.inputs().size() ? OwnedOperand(call.inputs()[index]) : OwnedOperand()};
}

Computed Computed::Made(const HostCall& call, std::string_view op,
                        absl::Span<const NamedAttribute> attributes) {
  CallOptions options = call.options();
  const Device device = call.tensor(0).device();
  const Queue queue = Queue::Current(IsSymbolic(device) ? Device() : device);
  if (options.queue == nullptr) options.queue = &queue;
  Tensor made;
  const absl::Status status =
      CallInto(absl::StrCat(kBuiltInPrefix, op), {}, {&made}, attributes, options);
  return {call, status.ok() ? absl::StatusOr<Tensor>(std::move(made)) : status};
}

const Tensor& Computed::tensor() const {
  static const auto* const undefined = new Tensor;
  const Tensor* held = value_.ok() ? Operand(*value_).tensor() : nullptr;
  return held != nullptr ? *held : *undefined;
}

Computed::operator absl::StatusOr<Tensor>() const {
  TENON_RETURN_IF_ERROR(value_.status());
  return tensor();
}

int64_t Computed::size(int64_t axis) const {
  return axis >= -rank() && axis < rank() ? shape()[FromFront(axis, rank())] : 1;
}

Computed Computed::HavingAxis(int64_t axis) const {
  if (!value_.ok()) return *this;
  const absl::Status status = ResolveAxis(call_->input_name(0), tensor().meta(), axis).status();
  return status.ok() ? *this : Of(status);
}

Computed Computed::Call(std::string_view op, absl::Span<const Argument> others,
                        absl::Span<const NamedAttribute> attributes) const {
  if (!value_.ok()) return *this;
  std::vector<Operand> inputs{*value_};
  for (const Argument& other : others) {
    if (!other.value.ok()) return Of(other.value.status());
    inputs.push_back(*other.value);
  }
  return Of(Run(*call_, absl::StrCat(kBuiltInPrefix, op), inputs, attributes));
}

Computed Computed::Viewed(absl::FunctionRef<absl::StatusOr<Tensor>(const Tensor&)> view) const {
  return !value_.ok() || is_absent() ? *this : Of(view(tensor()));
}

Computed Computed::As(DType wanted) const {
  if (!value_.ok()) return *this;
  return {call_, ConvertTo(*call_, *value_, wanted)};
}

Computed Computed::Reshape(IntSpan sizes) const {
  return Viewed([&](const Tensor& x) { return tenon::Reshape(x, sizes, call_->options()); });
}

Computed Computed::Permute(IntSpan axes) const {
  return Viewed([&](const Tensor& x) { return tenon::Permute(x, axes); });
}

Computed Computed::Expand(IntSpan sizes) const {
  return Viewed([&](const Tensor& x) { return tenon::Expand(x, sizes); });
}

Computed Computed::Slice(int64_t axis, std::optional<int64_t> start, std::optional<int64_t> stop,
                         int64_t step) const {
  return Viewed([&](const Tensor& x) { return tenon::Slice(x, axis, start, stop, step); });
}

Computed Computed::Swapped(int64_t a, int64_t b) const {
  return HavingAxis(a).HavingAxis(b).Viewed([&](const Tensor& x) {
    Dims axes = AxesFrom(0, x.rank());
    std::swap(axes[FromFront(a, x.rank())], axes[FromFront(b, x.rank())]);
    return tenon::Permute(x, axes);
  });
}

Computed Computed::Moved(int64_t from, int64_t to) const {
  return HavingAxis(from).HavingAxis(to).Viewed([&](const Tensor& x) {
    return MoveDim(x, FromFront(from, x.rank()), FromFront(to, x.rank()));
  });
}

Computed Computed::Unsqueezed(IntSpan axes) const {
  return Viewed([&](const Tensor& x) -> absl::StatusOr<Tensor> {
    TensorMeta result{Dims(x.rank() + axes.size(), 1)};
    if (!axes.empty())
      TENON_RETURN_IF_ERROR(InferReduced(TensorMeta(result), axes, true, {}, &result));
    const Dims added = axes.empty() ? Dims() : SortedAxes(axes, result.rank());
    Dims sizes = x.meta().shape;
    for (const int64_t axis : added) sizes.insert(sizes.begin() + axis, 1);
    return tenon::Reshape(x, sizes);
  });
}

Computed Computed::Squeezed(IntSpan axes) const {
  return Viewed([&](const Tensor& x) -> absl::StatusOr<Tensor> {
    TensorMeta unused;
    TENON_RETURN_IF_ERROR(InferReduced(x.meta(), axes, false, {}, &unused));
    const Dims named = SortedAxes(axes, x.rank());
    Dims sizes;
    for (int dim = 0; dim < x.rank(); ++dim) {
      if (x.shape()[dim] != 1 || !std::ranges::binary_search(named, dim))
        sizes.push_back(x.shape()[dim]);
    }
    return tenon::Reshape(x, sizes);
  });
}

Computed Computed::Flattened(int64_t first, int64_t last) const {
  if (rank() == 0) return Reshape({1});
  return HavingAxis(first).HavingAxis(last).Viewed([&](const Tensor& x) -> absl::StatusOr<Tensor> {
    const int begin = FromFront(first, x.rank());
    const int end = FromFront(last, x.rank()) + 1;
    if (end <= begin) return InvalidArgument("axis ", first, " comes after axis ", last);
    Dims sizes = x.meta().shape;
    sizes[begin] = CountOf(x.shape().subspan(begin, end - begin));
    sizes.erase(sizes.begin() + begin + 1, sizes.begin() + end);
    return tenon::Reshape(x, sizes, call_->options());
  });
}

Computed Computed::Unflattened(int64_t axis, IntSpan sizes) const {
  if (is_absent()) return *this;
  return HavingAxis(axis).Viewed([&](const Tensor& x) {
    Dims result = x.meta().shape;
    result.insert(result.erase(result.begin() + FromFront(axis, x.rank())), sizes.begin(),
                  sizes.end());
    return tenon::Reshape(x, result);
  });
}

Outputs FirstOf(const HostCall& call,
                std::initializer_list<absl::FunctionRef<Computed()>> outputs) {
  std::vector<Tensor> tensors;
  for (const auto& output :
       absl::MakeConstSpan(outputs.begin(), outputs.size()).subspan(0, call.num_outputs())) {
    TENON_ASSIGN_OR_RETURN(tensors.emplace_back(), absl::StatusOr<Tensor>(output()));
  }
  return tensors;
}

}  // namespace tenon::internal
