#include "tenon/kernels/onednn/internal/descriptors.h"

#include <bit>

namespace tenon::internal::onednn {
namespace {

using dnnl::algorithm;
using dnnl::memory;

// oneDNN's own scratchpad belongs to one thread, and a cached primitive serves them all.
dnnl::primitive_attr SharedBetweenThreads() {
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  return attributes;
}

memory::data_type DataTypeOf(DType dtype) {
  if (dtype == DType::kFloat32) return memory::data_type::f32;
  return dtype == DType::kInt8 ? memory::data_type::s8 : memory::data_type::u8;
}

algorithm AlgorithmOf(BinaryAlgorithm binary) {
  constexpr std::array kAlgorithms{
      algorithm::binary_add, algorithm::binary_sub, algorithm::binary_mul, algorithm::binary_div,
      algorithm::binary_max, algorithm::binary_min, algorithm::binary_eq,  algorithm::binary_ne,
      algorithm::binary_lt,  algorithm::binary_le};
  return kAlgorithms[static_cast<size_t>(binary)];
}

algorithm AlgorithmOf(PoolAlgorithm pooling) {
  constexpr std::array kAlgorithms{algorithm::pooling_max, algorithm::pooling_avg_include_padding,
                                   algorithm::pooling_avg_exclude_padding};
  return kAlgorithms[static_cast<size_t>(pooling)];
}

memory::desc RowMajor(const memory::dims& shape, DType dtype) {
  using enum memory::format_tag;
  return {shape, DataTypeOf(dtype), shape.size() == 2 ? ab : abc};
}

dnnl::primitive_desc DescribeOne(const dnnl::engine& engine, const BinaryProblem& problem) {
  // oneDNN picks its loops by which dims are broadcast. With one dim, it has none for comparisons.
  memory::dims full{problem.outer, problem.middle, problem.inner};
  memory::dims second{1, problem.middle, 1};
  if (problem.middle == 1) full = {1, problem.outer * problem.inner, 1};
  if (full.back() == 1) {
    full.pop_back();
    second.pop_back();
  }
  const DType result = IsComparison(problem.algorithm) ? DType::kUInt8 : DType::kFloat32;
  return dnnl::binary::primitive_desc(
      engine, AlgorithmOf(problem.algorithm), RowMajor(full, DType::kFloat32),
      RowMajor(second, DType::kFloat32), RowMajor(full, result), SharedBetweenThreads());
}

memory::dims ListOf(const PoolProblem& problem, const PoolProblem::PerAxis& values) {
  return {values.begin(), values.begin() + problem.spatial_rank};
}

memory::desc Images(const PoolProblem& problem, int64_t channels,
                    const PoolProblem::PerAxis& sizes) {
  using enum memory::format_tag;
  memory::dims shape = ListOf(problem, sizes);
  shape.insert(shape.begin(), {problem.batch, channels});
  return {shape, DataTypeOf(problem.dtype), std::array{nwc, nhwc, ndhwc}[problem.spatial_rank - 1]};
}

// oneDNN counts the elements between two taps.
memory::dims GapsOf(const PoolProblem& problem) {
  memory::dims gaps = ListOf(problem, problem.dilation);
  for (int64_t& gap : gaps) --gap;
  return gaps;
}

dnnl::primitive_desc DescribeOne(const dnnl::engine& engine, const MatmulProblem& problem) {
  const auto [batch, m, k, n, is_transposed] = problem;
  const memory::desc second({batch, k, n}, memory::data_type::f32,
                            is_transposed ? memory::format_tag::acb : memory::format_tag::abc);
  return dnnl::matmul::primitive_desc(engine, RowMajor({batch, m, k}, DType::kFloat32), second,
                                      RowMajor({batch, m, n}, DType::kFloat32),
                                      SharedBetweenThreads());
}

dnnl::primitive_desc DescribeOne(const dnnl::engine& engine, const ConvProblem& problem) {
  const PoolProblem& windows = problem.windows;
  memory::dims shape = ListOf(windows, windows.kernel);
  shape.insert(shape.begin(),
               {problem.filters / problem.groups, windows.channels / problem.groups});
  if (problem.groups > 1) shape.insert(shape.begin(), problem.groups);
  const memory::desc bias({problem.filters}, memory::data_type::f32, memory::format_tag::a);
  return dnnl::convolution_forward::primitive_desc(
      engine, dnnl::prop_kind::forward_inference, algorithm::convolution_direct,
      Images(windows, windows.channels, windows.input),
      {shape, memory::data_type::f32, memory::format_tag::any},
      problem.has_bias ? bias : memory::desc(), Images(windows, problem.filters, windows.output),
      ListOf(windows, windows.stride), GapsOf(windows), ListOf(windows, windows.pad_begin),
      ListOf(windows, windows.pad_end), SharedBetweenThreads());
}

dnnl::primitive_desc DescribeOne(const dnnl::engine& engine, const RowProblem& problem) {
  constexpr auto kInference = dnnl::prop_kind::forward_inference;
  memory::dims shape{problem.outer, problem.length};
  if (problem.inner != 1) shape.push_back(problem.inner);
  const memory::desc rows = RowMajor(shape, DType::kFloat32);
  if (problem.algorithm == RowAlgorithm::kSoftmax) {
    return dnnl::softmax_forward::primitive_desc(engine, kInference, algorithm::softmax_accurate,
                                                 rows, rows, 1, SharedBetweenThreads());
  }
  using Flags = dnnl::normalization_flags;
  Flags flags = problem.algorithm == RowAlgorithm::kRmsNorm ? Flags::rms_norm : Flags::none;
  if (problem.has_weight) flags |= Flags::use_scale;
  if (problem.has_bias) flags |= Flags::use_shift;
  return dnnl::layer_normalization_forward::primitive_desc(
      engine, kInference, rows, rows, std::bit_cast<float>(problem.epsilon_bits), flags,
      SharedBetweenThreads());
}

dnnl::primitive_desc DescribeOne(const dnnl::engine& engine, const PoolProblem& problem) {
  const auto list = [&](const PoolProblem::PerAxis& values) { return ListOf(problem, values); };
  const memory::dims gaps = GapsOf(problem);
  const auto kind = problem.pass == PoolPass::kForward ? dnnl::prop_kind::forward_inference
                                                       : dnnl::prop_kind::forward_training;
  dnnl::pooling_forward::primitive_desc forward(
      engine, kind, AlgorithmOf(problem.algorithm),
      Images(problem, problem.channels, problem.input),
      Images(problem, problem.channels, problem.output), list(problem.stride), list(problem.kernel),
      gaps, list(problem.pad_begin), list(problem.pad_end), SharedBetweenThreads());
  if (problem.pass != PoolPass::kBackward) return forward;
  return dnnl::pooling_backward::primitive_desc(
      engine, AlgorithmOf(problem.algorithm), forward.src_desc(), forward.dst_desc(),
      list(problem.stride), list(problem.kernel), gaps, list(problem.pad_begin),
      list(problem.pad_end), forward, SharedBetweenThreads());
}

}  // namespace

dnnl::primitive_desc Describe(const dnnl::engine& engine, const Problem& problem) {
  return std::visit([&](const auto& one) { return DescribeOne(engine, one); }, problem);
}

}  // namespace tenon::internal::onednn
