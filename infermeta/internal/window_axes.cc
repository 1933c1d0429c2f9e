#include "tenon/infermeta/internal/window_axes.h"

#include "absl/numeric/int128.h"

namespace tenon::internal {
namespace {

using absl::int128;

// Keeps every position that a kernel works out well inside int64.
constexpr int64_t kMaxSpan = int64_t{1} << 60;

constexpr int64_t kKeepSize = -1;

absl::StatusOr<AutoPad> ParseAutoPad(const WindowRequest& request) {
  const auto* found = std::ranges::find(kAutoPadNames, request.auto_pad);
  if (found == kAutoPadNames.end()) {
    return InvalidArgument("auto_pad is '", request.auto_pad,
                           "', but must be 'explicit', 'valid', 'same_upper' or 'same_lower'");
  }
  const auto mode = static_cast<AutoPad>(found - kAutoPadNames.begin());
  if (mode != AutoPad::kExplicit && std::ranges::max(request.padding) > 0) {
    return InvalidArgument("padding is ", ToString(request.padding),
                           ", but must be 0 beside auto_pad '", request.auto_pad, "'");
  }
  return mode;
}

absl::Status CheckLength(std::string_view name, IntSpan values, size_t rank,
                         bool two_sided = false) {
  const size_t count = values.size();
  if (count != 1 && count != rank && (!two_sided || count != 2 * rank)) {
    return InvalidArgument(name, " is ", ToString(values), ", but must have 1",
                           rank > 1 ? absl::StrCat(" or ", rank) : "",
                           two_sided ? absl::StrCat(" or ", 2 * rank) : "",
                           rank > 1 || two_sided ? " values" : " value");
  }
  return absl::OkStatus();
}

absl::Status CheckList(std::string_view name, IntSpan values, size_t rank, int64_t least,
                       bool two_sided = false) {
  TENON_RETURN_IF_ERROR(CheckLength(name, values, rank, two_sided));
  if (std::ranges::min(values) < least) {
    return InvalidArgument(name, " is ", ToString(values), ", but each value must be at least ",
                           least);
  }
  return absl::OkStatus();
}

// The sum of floor((offset + step * i) / divisor) over i in [0, count), by Euclid's algorithm.
int128 SumOfFloors(int128 count, int128 offset, int128 step, int128 divisor) {
  const int128 whole = step / divisor * (count * (count - 1) / 2) + offset / divisor * count;
  step %= divisor;
  const int128 top = step * count + offset % divisor;
  if (top < divisor) return whole;
  return whole + SumOfFloors(top / divisor, top % divisor, divisor, step);
}

bool EveryWindowHoldsInput(const WindowAxis& axis) {
  if (axis.input == 0 || axis.pad_begin >= axis.extent()) return false;
  if (axis.Start(axis.output - 1) >= axis.input) return false;
  if (axis.dilation <= axis.input || axis.pad_begin == 0) return true;
  // A window that starts in the padding can step over the whole input: it does where its start,
  // modulo the dilation, is at least the input's size. Those are counted, as there may be 2^60.
  const int64_t in_padding = std::min(axis.output, (axis.pad_begin - 1) / axis.stride + 1);
  const int64_t offset = axis.dilation - axis.pad_begin % axis.dilation;
  return SumOfFloors(in_padding, offset + axis.dilation - axis.input, axis.stride, axis.dilation) ==
         SumOfFloors(in_padding, offset, axis.stride, axis.dilation);
}

void PadToSame(AutoPad mode, WindowAxis& axis) {
  const int64_t last_start = std::max<int64_t>(axis.input - 1, 0) / axis.stride * axis.stride;
  const int64_t total = std::max<int64_t>(last_start + axis.extent() - axis.input, 0);
  axis.pad_begin = mode == AutoPad::kSameUpper ? total / 2 : total - total / 2;
  axis.pad_end = total - axis.pad_begin;
}

int64_t PaddedSize(const WindowAxis& axis) { return axis.input + axis.pad_begin + axis.pad_end; }

int64_t CountWindows(const WindowAxis& axis, bool ceil_mode) {
  const int64_t room = PaddedSize(axis) - axis.extent();
  if (room < 0) return ceil_mode && -room < axis.stride ? 1 : 0;
  const int64_t last = room / axis.stride;
  if (!ceil_mode) return last + 1;
  const int64_t rounded_up = last + (room % axis.stride != 0 ? 1 : 0);
  const bool starts_past_input = int128(rounded_up) * axis.stride >= axis.input + axis.pad_begin;
  return starts_past_input ? rounded_up : rounded_up + 1;
}

template <typename Field>
std::string ListOf(absl::Span<const WindowAxis> axes, Field field) {
  Dims values;
  for (const WindowAxis& axis : axes) {
    values.push_back(axis.input == kUnknownDim ? kUnknownDim : std::invoke(field, axis));
  }
  return ToString(values);
}

absl::Status CheckWindows(absl::Span<const WindowAxis> axes, bool reads_padding) {
  for (const WindowAxis& axis : axes) {
    if (axis.input == kUnknownDim) continue;
    if (axis.output < 1) {
      const bool dilated = std::ranges::max(axes, {}, &WindowAxis::dilation).dilation > 1;
      return InvalidArgument("no window fits: ", reads_padding ? "weight's kernel" : "kernel_size",
                             " is ", ListOf(axes, &WindowAxis::kernel),
                             dilated ? ", dilated to " + ListOf(axes, &WindowAxis::extent) : "",
                             ", but the padded input is only ", ListOf(axes, PaddedSize));
    }
    if (!reads_padding && !EveryWindowHoldsInput(axis)) {
      return InvalidArgument(
          "a window would hold only padding, but each must hold an input element: the input is ",
          ListOf(axes, &WindowAxis::input), ", kernel_size ", ListOf(axes, &WindowAxis::kernel),
          ", dilation ", ListOf(axes, &WindowAxis::dilation), " and padding ",
          ListOf(axes, &WindowAxis::pad_begin), " before and ", ListOf(axes, &WindowAxis::pad_end),
          " after");
    }
  }
  return absl::OkStatus();
}

// Most adaptive windows are ordinary ones, which every backend has quicker kernels for.
WindowAxis AdaptiveAxis(int64_t input, int64_t output) {
  const int64_t stride = input / output;
  const int64_t rest = input % output;
  if (stride > 0 && rest <= 1) return {input, output, stride + rest, output == 1 ? 1 : stride};
  return {.input = input,
          .output = output,
          .kernel = std::min(stride + 2, input),
          .stride = std::max<int64_t>(stride, 1),
          .uneven = true};
}

}  // namespace

absl::Status ResolveAxes(IntSpan sizes, const WindowRequest& request, absl::Span<WindowAxis> axes) {
  const size_t rank = axes.size();
  const IntSpan stride = request.stride.empty() ? request.kernel_size : request.stride;
  TENON_RETURN_IF_ERROR(CheckList("kernel_size", request.kernel_size, rank, 1));
  TENON_RETURN_IF_ERROR(CheckList("stride", stride, rank, 1));
  TENON_RETURN_IF_ERROR(CheckList("dilation", request.dilation, rank, 1));
  TENON_RETURN_IF_ERROR(CheckList("padding", request.padding, rank, 0, /*two_sided=*/true));
  TENON_ASSIGN_OR_RETURN(const AutoPad mode, ParseAutoPad(request));

  const auto at = [](IntSpan list, size_t i) { return list[i % list.size()]; };
  for (size_t i = 0; i < rank; ++i) {
    WindowAxis& axis = axes[i];
    axis = {sizes[i],
            kUnknownDim,
            at(request.kernel_size, i),
            at(stride, i),
            at(request.dilation, i),
            at(request.padding, i),
            at(request.padding, rank + i)};
    if (int128(axis.kernel - 1) * axis.dilation >= kMaxSpan ||
        int128(axis.input) + axis.pad_begin + axis.pad_end > kMaxSpan) {
      return InvalidArgument("kernel_size is ", ToString(request.kernel_size), ", dilation ",
                             ToString(request.dilation), " and padding ", ToString(request.padding),
                             ", but a window and the padded input must each span at most 2^60");
    }
    if (axis.input == kUnknownDim) continue;
    if (mode == AutoPad::kSameUpper || mode == AutoPad::kSameLower) PadToSame(mode, axis);
    axis.output = CountWindows(axis, request.ceil_mode && mode == AutoPad::kExplicit);
    // Where these have no effect they may be of any size, which kernels should not have to fear.
    if (axis.output == 1) axis.stride = 1;
    if (axis.kernel == 1) axis.dilation = 1;
  }
  return CheckWindows(axes, request.reads_padding);
}

absl::Status ResolveAxes(IntSpan sizes, const AdaptiveRequest& request,
                         absl::Span<WindowAxis> axes) {
  const IntSpan outputs = request.output_size;
  TENON_RETURN_IF_ERROR(CheckLength("output_size", outputs, axes.size()));
  for (size_t i = 0; i < axes.size(); ++i) {
    int64_t output = outputs[i % outputs.size()];
    if (!request.is_from_gradient) {
      if (output < 1 && output != kKeepSize) {
        return InvalidArgument("output_size is ", ToString(outputs),
                               ", but each value must be at least 1, or -1 to keep x's size");
      }
      if (output == kKeepSize) output = sizes[i];
    }
    if (sizes[i] == 0 || output == 0 || int128(sizes[i]) * output > kMaxSpan) {
      return InvalidArgument("x's spatial sizes are ", ToString(sizes),
                             " and the pooled ones (output_size) are ", ToString(outputs),
                             ", but along each axis their product must be from 1 to 2^60");
    }
    const bool known = sizes[i] != kUnknownDim && output != kUnknownDim;
    axes[i] = known ? AdaptiveAxis(sizes[i], output) : WindowAxis{sizes[i], output};
  }
  return absl::OkStatus();
}

}  // namespace tenon::internal
