// Mistakes made before main have no caller to go to. They must neither abort nor stay hidden.
#include "tenon/core/kernel_registration.h"
#include "tenon/core/op_declaration.h"
#include "tenon/ops/dialects/mapping.h"
#include "tenon/tests/support/testing.h"

namespace tenon::test {
namespace {

constexpr absl::StatusCode kFaulty = absl::StatusCode::kFailedPrecondition;

template <typename T>
absl::Status Unary(const CpuContext& /*ctx*/, const Tensor& /*x*/, Tensor* /*out*/) {
  return absl::OkStatus();
}

template <typename T>
absl::Status Binary(const CpuContext& /*ctx*/, const Tensor& /*x*/, const Tensor& /*y*/,
                    Tensor* /*out*/) {
  return absl::OkStatus();
}

TENON_REGISTER_KERNEL(multiply, kCpu, kAnyLayout, Binary, int8_t);

TENON_REGISTER_KERNEL(misfit, kCpu, kAnyLayout, Binary, float);
TENON_DECLARE_OP(misfit).Input("x").Output("out").Infer(InferSame);

TENON_DECLARE_OP(minimum).Input("x").Output("out").Infer(InferSame);

TENON_REGISTER_KERNEL(misspelt, kCpu, kAnyLayout, Unary, float);

absl::StatusOr<Tensor> Identity(const HostCall& call) { return call.tensor(0); }

TENON_REGISTER_MAPPING("mine", "Twice").Input("x").Output("y").Map(Identity);
TENON_REGISTER_MAPPING("mine", "Twice").Input("x").Output("y").Map(Identity);

TEST(FaultyRegistration, IsReportedAtStartUp) {
  EXPECT_TRUE(Fails(
      RegistrationStatus(), kFaulty,
      {"multiply: kernel (cpu, any, int8) is registered at both", "it takes 2 inputs",
       "minimum: the op is declared at both", "misspelt: a kernel is registered at", "Twice"}));
}

TEST(FaultyRegistration, FailsTheCallsThatMeetItAndNoOthers) {
  EXPECT_TRUE(Fails(Multiply(Iota({1}, DType::kInt8), 1).status(), kFaulty,
                    {"faulty_registration_test.cc:", "kernels/cpu/elementwise.cc:"}));
  EXPECT_TRUE(
      Fails(Call("misfit", {Iota({1})}).status(), kFaulty, {"does not fit misfit(x) -> out"}));
  EXPECT_TRUE(Fails(Minimum(1, 2).status(), kFaulty, {"declared at both"}));
  EXPECT_THAT(Values(Must(Multiply(Iota({2}), 3))), ElementsAre(0, 3));
}

}  // namespace
}  // namespace tenon::test
