// The header of a NumPy .npy file: a Python dict literal.
#pragma once

#include <string>
#include <string_view>

#include "tenon/core/tensor_meta.h"

namespace tenon::internal {

struct NpyHeader {
  TensorMeta meta;
  bool fortran_order = false;
  // Whether the file's byte order is not this machine's.
  bool swapped = false;
};

absl::StatusOr<NpyHeader> ParseNpyHeader(std::string_view text);

// The dict for a C-order array in this machine's byte order, without padding.
absl::StatusOr<std::string> FormatNpyHeader(const TensorMeta& meta);

}  // namespace tenon::internal
