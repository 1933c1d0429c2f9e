// An op that works row by row. Its composite runs on every device, and a short kernel on the loops
// that tenon's own softmax uses gives the same bits faster on the CPU.
#include <iostream>

#include "tenon/core/kernel_registration.h"
#include "tenon/core/op_declaration.h"
#include "tenon/kernels/cpu/rows.h"
#include "tenon/tenon.h"

namespace {

using tenon::Tensor;
namespace cpu = tenon::cpu;

absl::Status InferShares(tenon::InferContext& /*ctx*/, const tenon::TensorMeta& x,
                         tenon::TensorMeta* out) {
  *out = x;
  return absl::OkStatus();
}

void SharesComposite(tenon::Tape& tape) {
  const std::array<tenon::NamedAttribute, 2> rows{{{"axes", -1}, {"keepdims", true}}};
  const auto excess =
      tape.Call("subtract", {tape.input(0), tape.Call("amin", {tape.input(0)}, rows)});
  tape.Give(0, tape.Call("divide", {excess, tape.Call("sum", {excess}, rows)}));
}

TENON_DECLARE_OP(shares)
    .Doc("Each element's share of what its row has above its least.")
    .Input("x")
    .Output("out")
    .Infer(InferShares)
    .Composite(SharesComposite);

template <typename T>
absl::Status SharesKernel(const tenon::CpuContext& ctx, const Tensor& x, Tensor* out) {
  static const cpu::RowMap<T> less([](auto value, auto least) { return value - least; });
  static const cpu::RowMap<T> over([](auto value, auto total) { return value / total; });
  return cpu::ForEachRow<T>(ctx, x, {-1}, out, [](absl::Span<const T> row, T* result) {
    less(result, row.size(), {row.data(), cpu::Min(row)});
    over(result, row.size(), {result, cpu::Sum<T>({result, row.size()})});
  });
}

TENON_REGISTER_KERNEL(shares, kCpu, kAnyLayout, SharesKernel, float, double).Exact();

absl::Status Run() {
  TENON_ASSIGN_OR_RETURN(const Tensor x, Tensor::FromValues<float>({3}, {1, 2, 4}));
  TENON_ASSIGN_OR_RETURN(const auto outputs, tenon::Call("shares", {x}));
  const auto* shares = outputs[0].data<float>();
  std::cout << shares[0] << ' ' << shares[1] << ' ' << shares[2] << '\n';
  return absl::OkStatus();
}

}  // namespace

int main() {
  const absl::Status status = Run();
  if (!status.ok()) std::cerr << status << '\n';
  return status.ok() ? 0 : 1;
}
