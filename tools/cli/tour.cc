// What `tenon` shows when it is given no arguments.
#include <random>

#include "absl/strings/str_replace.h"
#include "tenon/kernels/cpu/instruction_set.h"
#include "tenon/tenon.h"
#include "tenon/tools/cli/commands.h"
#include "tenon/tools/cli/print.h"

namespace tenon::cli {
namespace {

constexpr std::string_view kNextSteps = R"(
On your own file, saved with numpy.save("x.npy", array):

  $tenon run histogram x.npy bins=20
  $tenon run max_pool2d x.npy kernel_size=3,3 stride=2 --out=pooled.npy
  $tenon run multiply x.npy 0.5 --out=half.npy
  $tenon explain max_pool2d x.npy kernel_size=2

`$tenon ops` lists every op, and `$tenon help` the other commands.
)";

absl::StatusOr<Tensor> BellCurve(int64_t count) {
  std::mt19937 bits(2);
  std::normal_distribution<float> normal;
  std::vector<float> values(count);
  for (float& value : values) value = normal(bits);
  return Tensor::FromValues<float>({count}, values);
}

}  // namespace

absl::StatusOr<std::string> Tour(const CommandLine& line) {
  std::string kernel;
  const ScopedTrace trace([&](const TraceEvent& event) {
    kernel = absl::StrCat("kernel: ", event.op, " ", event.kernel, "\n");
  });
  std::string text = absl::StrCat("tenon, on cpu with ", cpu::InstructionSet(), " vectors\n");

  TENON_ASSIGN_OR_RETURN(
      const Tensor image,
      Tensor::FromValues<float>({1, 4, 4}, {1, 2, 5, 6, 3, 4, 8, 7, 9, 0, 2, 1, 4, 6, 3, 5}));
  TENON_ASSIGN_OR_RETURN(const Tensor pooled, MaxPool2d(image, {.kernel_size = 2}));
  absl::StrAppend(&text, "\n1. Pool: the largest of each 2x2 window of\n", FormatTensor(image),
                  "is\n", FormatTensor(pooled), kernel);

  TENON_ASSIGN_OR_RETURN(const Tensor row, Tensor::FromValues<int32_t>({2}, {10, 20}));
  TENON_ASSIGN_OR_RETURN(const Tensor sum, Add(pooled, row));
  absl::StrAppend(&text, "\n2. Add: broadcast and promoted to float32, the int32 row\n",
                  FormatTensor(row), "turns that into\n", FormatTensor(sum), kernel);

  TENON_ASSIGN_OR_RETURN(const Tensor samples, BellCurve(100'000));
  TENON_ASSIGN_OR_RETURN(const Tensor edges,
                         HistogramEdges(samples, {.bins = 12, .min = -3, .max = 3}));
  TENON_ASSIGN_OR_RETURN(const Tensor counts,
                         Histogram(samples, {.bins = 12, .min = -3, .max = 3}));
  absl::StrAppend(&text, "\n3. Histogram: 100,000 normal samples in 12 bins\n",
                  FormatHistogram(counts, edges), kernel);

  return text + absl::StrReplaceAll(kNextSteps, {{"$tenon", line.program}});
}

}  // namespace tenon::cli
