#include "tenon/core/scalar.h"

#include <array>
#include <charconv>
#include <cmath>
#include <limits>

namespace tenon {

std::optional<absl::int128> Scalar::Whole() const {
  if (form_ == Form::kAboveInt64) return absl::int128(bits_);
  if (!held_as_double()) return absl::int128(static_cast<int64_t>(bits_));
  const auto value = To<double>();
  if (is_floating() && value >= -0x1p63 && value < 0x1p64 && std::trunc(value) == value) {
    return absl::int128(value);
  }
  return std::nullopt;
}

bool Scalar::IsExactIn(DType dtype) const {
  return VisitDType(dtype, [this]<typename T>() {
    if constexpr (std::is_integral_v<T>) {
      const std::optional<absl::int128> whole = Whole();
      return whole && *whole >= absl::int128(+std::numeric_limits<T>::min()) &&
             *whole <= absl::int128(+std::numeric_limits<T>::max());
    } else {
      const auto rounded = static_cast<double>(To<T>());
      return std::isnan(rounded) || Scalar(rounded) == *this;
    }
  });
}

std::string Scalar::ToString() const {
  if (is_bool()) return bits_ != 0 ? "true" : "false";
  if (form_ == Form::kInt64) return absl::StrCat(To<int64_t>());
  if (form_ == Form::kAboveInt64) return absl::StrCat(bits_);
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), To<double>()).ptr};
}

std::partial_ordering operator<=>(const Scalar& a, const Scalar& b) {
  // Rounding keeps order, so only a tie between the doubles can hide a difference.
  const auto rounded = a.To<double>();
  const std::partial_ordering order = rounded <=> b.To<double>();
  if (std::is_neq(order)) return order;
  const std::optional<absl::int128> whole_a = a.Whole();
  const std::optional<absl::int128> whole_b = b.Whole();
  if (whole_a && whole_b) return static_cast<int64_t>(*whole_a - *whole_b) <=> 0;
  if (whole_a) return 0.0 <=> rounded;  // `b` lies just past the 64-bit range.
  if (whole_b) return rounded <=> 0.0;
  return order;
}

}  // namespace tenon
