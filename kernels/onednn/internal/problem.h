// What a primitive computes. It is made from one of these alone, so they are the cache's keys.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <variant>

#include "tenon/core/dtype.h"

namespace tenon::internal::onednn {

// oneDNN's generated code holds byte offsets in 32 bits, and steps past the last window.
inline constexpr int64_t kMaxElements = int64_t{1} << 28;

inline absl::Status DeclineAsTooLarge() {
  return Decline("the call spans more than ", kMaxElements,
                 " elements, which oneDNN's 32-bit offsets may not reach");
}

// There is no greater-than: oneDNN's is true of NaN.
enum class BinaryAlgorithm : uint8_t {
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kMaximum,
  kMinimum,
  kEqual,
  kNotEqual,
  kLess,
  kLessEqual,
};

constexpr bool IsComparison(BinaryAlgorithm algorithm) {
  return algorithm >= BinaryAlgorithm::kEqual;
}

// A dense float32 [outer, middle, inner] against a float32 [1, middle, 1]. Comparisons give bytes.
struct BinaryProblem {
  BinaryAlgorithm algorithm = BinaryAlgorithm::kAdd;
  int64_t outer = 1;
  int64_t middle = 1;
  int64_t inner = 1;

  friend auto operator<=>(const BinaryProblem&, const BinaryProblem&) = default;
};

enum class PoolAlgorithm : uint8_t { kMax, kAverageWithPadding, kAverageOfInput };

enum class PoolPass : uint8_t {
  kForward,
  // Also fills the workspace that tells a max pool's backward pass which taps won.
  kForwardWithWorkspace,
  kBackward,
};

// Pooling of channels-last tensors.
struct PoolProblem {
  using PerAxis = std::array<int64_t, 3>;  // The first `spatial_rank` are in use.

  PoolAlgorithm algorithm = PoolAlgorithm::kMax;
  PoolPass pass = PoolPass::kForward;
  DType dtype = DType::kFloat32;
  int spatial_rank = 0;
  int64_t batch = 1;
  int64_t channels = 1;
  PerAxis input = {};
  PerAxis output = {};
  PerAxis kernel = {};
  PerAxis stride = {};
  PerAxis dilation = {};
  PerAxis pad_begin = {};
  // As far as the last window reaches, whatever was asked for.
  PerAxis pad_end = {};

  friend auto operator<=>(const PoolProblem&, const PoolProblem&) = default;
};

// Dense float32 [batch, m, k] times [batch, k, n].
struct MatmulProblem {
  int64_t batch = 1;
  int64_t m = 1;
  int64_t k = 1;
  int64_t n = 1;
  bool is_transposed = false;  // Whether the second lies as [n, k].

  friend auto operator<=>(const MatmulProblem&, const MatmulProblem&) = default;
};

// Channels-last float32 images, and contiguous weights.
struct ConvProblem {
  PoolProblem windows;
  int64_t filters = 1;
  int64_t groups = 1;
  bool has_bias = false;

  friend auto operator<=>(const ConvProblem&, const ConvProblem&) = default;
};

enum class RowAlgorithm : uint8_t { kSoftmax, kLayerNorm, kRmsNorm };

// Along the middle of a dense float32 [outer, length, inner].
struct RowProblem {
  RowAlgorithm algorithm = RowAlgorithm::kSoftmax;
  int64_t outer = 1;
  int64_t length = 1;
  int64_t inner = 1;
  uint32_t epsilon_bits = 0;
  bool has_weight = false;
  bool has_bias = false;

  friend auto operator<=>(const RowProblem&, const RowProblem&) = default;
};

using Problem = std::variant<BinaryProblem, PoolProblem, MatmulProblem, ConvProblem, RowProblem>;

}  // namespace tenon::internal::onednn
