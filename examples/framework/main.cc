// A small convolutional network on tenon: are an image's stripes upright or level?
#include <iostream>

#include "executor.h"

namespace framework {
namespace {

absl::Status Run() {
  std::vector<float> edges{1, -1, 1, -1, 1, 1, -1, -1};
  std::vector<float> scores{1, -1, -1, 1};
  const std::vector<Node> network{
      {"conv2d", {Value{0}, Array{{2, 1, 2, 2}, tenon::DType::kFloat32, edges.data()}}},
      {"relu", {Value{1}}},
      {"max_pool2d", {Value{2}}, {{"kernel_size", 2}}},
      {"mean", {Value{3}}, {{"axes", {2, 3}}}},
      {"matmul", {Value{4}, Array{{2, 2}, tenon::DType::kFloat32, scores.data()}}},
      {"softmax", {Value{5}}},
  };
  std::vector<float> pixels(size_t{64} * 64);
  Arena arena(1 << 20);
  Workers workers(2);
  TENON_ASSIGN_OR_RETURN(
      Executor executor,
      Executor::Plan(network, {{1, 1, 64, 64}, tenon::DType::kFloat32, pixels.data()}, arena,
                     workers));

  for (const size_t period : {1, 64}) {
    for (size_t i = 0; i < pixels.size(); ++i) pixels[i] = static_cast<float>(i / period % 2);
    TENON_RETURN_IF_ERROR(executor.Run());
    const auto* chances = executor.output().data<float>();
    std::cout << "upright " << chances[0] << ", level " << chances[1] << '\n';
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace framework

int main() {
  const absl::Status status = framework::Run();
  if (!status.ok()) std::cerr << status << '\n';
  return status.ok() ? 0 : 1;
}
