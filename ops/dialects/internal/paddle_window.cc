#include "tenon/ops/dialects/internal/paddle_window.h"

#include <algorithm>

#include "tenon/ops/dialects/internal/steps.h"

namespace tenon::internal {
namespace {

// In the order of their names below.
enum class PaddingAlgorithm : uint8_t { kExplicit, kSame, kValid };

absl::StatusOr<PaddingAlgorithm> AlgorithmOf(const HostCall& call) {
  if (!call.Has("padding_algorithm")) return PaddingAlgorithm::kExplicit;
  TENON_ASSIGN_OR_RETURN(const size_t choice,
                         Choice(call, "padding_algorithm", {"EXPLICIT", "SAME", "VALID"}));
  return static_cast<PaddingAlgorithm>(choice);
}

// The upper limit keeps the arithmetic here inside int64.
absl::Status CheckRange(const HostCall& call, std::string_view attribute, int64_t least) {
  constexpr int64_t kMost = int64_t{1} << 58;
  const auto values = call.Attr<IntSpan>(attribute);
  if (std::ranges::all_of(values, [&](int64_t v) { return v >= least && v <= kMost; })) {
    return absl::OkStatus();
  }
  return InvalidArgument(attribute, " is ", ToString(values), ", but each value must be from ",
                         least, " to 2^58");
}

void Pad(PaddingAlgorithm algorithm, IntSpan paddings, size_t index, size_t rank,
         PaddleAxis& axis) {
  if (algorithm == PaddingAlgorithm::kSame) {
    const int64_t last_start = (axis.input - 1) / axis.stride * axis.stride;
    const int64_t total = std::max<int64_t>(last_start + axis.kernel - axis.input, 0);
    axis.pad_begin = total / 2;
    axis.pad_end = total - axis.pad_begin;
  } else if (algorithm == PaddingAlgorithm::kExplicit && !paddings.empty()) {
    // The long form gives each axis's two sides together.
    const size_t sides = paddings.size() / rank;
    axis.pad_begin = paddings[index * sides];
    axis.pad_end = paddings[index * sides + sides - 1];
  }
}

}  // namespace

int64_t PaddleAxis::WindowsOnInput() const {
  return std::min(output, (input + pad_begin - 1) / stride + 1);
}

int64_t PaddleAxis::PaddingForWindowsOnInput() const {
  return std::max<int64_t>((WindowsOnInput() - 1) * stride + kernel - pad_begin - input, 0);
}

int64_t PaddleAxis::Divisor(int64_t window, bool exclusive) const {
  const int64_t start = window * stride - pad_begin;
  // Paddle's kernels know only the padding at the beginning, and count as much at the end.
  if (!exclusive) return std::min(start + kernel, input + pad_begin) - start;
  return std::min(start + kernel, input) - std::max<int64_t>(start, 0);
}

absl::StatusOr<std::string_view> KernelAttribute(const HostCall& call, size_t spatial_rank) {
  if (call.Has("kernel_size") == call.Has("ksize")) {
    return InvalidArgument("exactly one of kernel_size and ksize must be given");
  }
  const std::string_view name = call.Has("ksize") ? "ksize" : "kernel_size";
  TENON_RETURN_IF_ERROR(CheckLength(call, name, spatial_rank, spatial_rank));
  TENON_RETURN_IF_ERROR(CheckRange(call, name, 1));
  return name;
}

absl::StatusOr<std::vector<PaddleAxis>> ResolvePaddleAxes(const HostCall& call, IntSpan sizes) {
  const size_t rank = sizes.size();
  TENON_ASSIGN_OR_RETURN(const std::string_view kernel_name, KernelAttribute(call, rank));
  TENON_ASSIGN_OR_RETURN(const PaddingAlgorithm algorithm, AlgorithmOf(call));
  TENON_RETURN_IF_ERROR(CheckLength(call, "strides", rank, rank));
  TENON_RETURN_IF_ERROR(CheckRange(call, "strides", 1));
  TENON_RETURN_IF_ERROR(CheckLength(call, "paddings", rank, 2 * rank));
  TENON_RETURN_IF_ERROR(CheckRange(call, "paddings", 0));
  const auto kernel = call.Attr<IntSpan>(kernel_name);
  const auto strides = call.Attr<IntSpan>("strides");
  const auto paddings = call.Attr<IntSpan>("paddings");

  std::vector<PaddleAxis> axes(rank);
  for (size_t i = 0; i < rank; ++i) {
    PaddleAxis& axis = axes[i];
    axis = {sizes[i], kernel[i], strides.empty() ? 1 : strides[i]};
    Pad(algorithm, paddings, i, rank, axis);
    if (axis.pad_begin >= axis.kernel) {
      return InvalidArgument("paddings is ", ToString(paddings), ", but must be less than ",
                             kernel_name, ", ", ToString(kernel), ", before the input");
    }
    // The division truncates, as Paddle's does: a window a little too large still counts.
    const int64_t room = axis.input + axis.pad_begin + axis.pad_end - axis.kernel;
    axis.output = (room + (call.Attr<bool>("ceil_mode") ? axis.stride - 1 : 0)) / axis.stride + 1;
    if (axis.output < 1 || axis.input == 0) {
      return InvalidArgument("no window fits: ", kernel_name, " is ", ToString(kernel),
                             ", but x's spatial sizes are only ", ToString(sizes));
    }
  }
  return axes;
}

}  // namespace tenon::internal
