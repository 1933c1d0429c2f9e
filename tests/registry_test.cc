#include <atomic>
#include <thread>

#include "tenon/core/kernel_registration.h"
#include "tenon/core/op_declaration.h"
#include "tenon/tests/support/testing.h"

namespace tenon::test {
namespace {

using absl::StatusCode;

template <int kValue>
struct Fill {
  template <typename T>
  static absl::Status Kernel(const CpuContext& /*ctx*/, const Tensor& /*x*/, Tensor* out) {
    std::fill_n(out->mutable_data<T>(), out->numel(), T{kValue});
    return absl::OkStatus();
  }
};

absl::Status DeclareUnary(std::string_view name) {
  return DeclareOp(OpDeclaration(name).Input("x").Output("out").Infer(InferSame));
}

double ResultOf(std::string_view op) { return Values(Must(Call(op, {Iota({1})}))[0])[0]; }

// Static initialisers may run in any order: here the override comes first and the op last.
TENON_REGISTER_KERNEL(early, kCpu, kContiguous, Fill<2>::Kernel, float).Override();
TENON_REGISTER_KERNEL(early, kCpu, kContiguous, Fill<1>::Kernel, float, double);
TENON_DECLARE_OP(early).Input("x").Output("out").Infer(InferSame);

TEST(Registry, TakesOpsAndKernelsFromAUsersFileInAnyOrder) {
  EXPECT_OK(RegistrationStatus());
  EXPECT_EQ(ResultOf("early"), 2);
  EXPECT_EQ(Must(FindOp("early"))->Signature(), "early(x) -> out");
  EXPECT_EQ(std::ranges::count(Kernels(), "early", &KernelInfo::op), 2);
}

TEST(Registry, ADuplicateKeyNamesBothPlacesAndChangesNothing) {
  ASSERT_OK(DeclareUnary("twice"));
  const int line = __LINE__;
  const auto first = TENON_KERNELS(twice, kCpu, kAnyLayout, Fill<1>::Kernel, float);
  auto second = TENON_KERNELS(twice, kCpu, kAnyLayout, Fill<2>::Kernel, double, float);
  ASSERT_OK(first.Register());
  EXPECT_TRUE(Fails(second.Register(), StatusCode::kAlreadyExists,
                    {"(cpu, any, float32)", absl::StrCat("registry_test.cc:", line + 1),
                     absl::StrCat("registry_test.cc:", line + 2)}));
  EXPECT_EQ(ResultOf("twice"), 1);
  EXPECT_EQ(std::ranges::count(Kernels(), "twice", &KernelInfo::op), 1);
  EXPECT_OK(second.Override().Register());
  EXPECT_EQ(ResultOf("twice"), 2);
  EXPECT_TRUE(Fails(DeclareUnary("twice"), StatusCode::kAlreadyExists, {"declared at both"}));
}

TEST(Registry, AMissingKernelListsTheKeysThatExist) {
  EXPECT_TRUE(Fails(
      Call("early", {Iota({1}, DType::kInt8)}).status(), StatusCode::kUnimplemented,
      {"early: no kernel takes contiguous int8 on cpu", "(cpu, contiguous, float32|float64)"}));
  EXPECT_TRUE(
      Fails(Call("nothing", {}).status(), StatusCode::kNotFound, {"'nothing'", "histogram"}));
  EXPECT_TRUE(Fails(TENON_KERNELS(nothing, kCpu, kAnyLayout, Fill<1>::Kernel, float).Register(),
                    StatusCode::kNotFound, {"'nothing'"}));
}

template <typename Bins, typename Weight = const Tensor*>
struct HistogramTaking {
  template <typename T>
  static absl::Status Kernel(const CpuContext& /*ctx*/, const Tensor& /*x*/, Weight /*weight*/,
                             Bins /*bins*/, Scalar /*min*/, Scalar /*max*/, bool /*density*/,
                             int64_t /*batch_dims*/, Tensor* /*out*/) {
    return absl::OkStatus();
  }
};

template <typename T>
absl::Status TakesWindow(const CpuContext& /*ctx*/, const Tensor& /*x*/,
                         const PoolWindow& /*window*/, Tensor* /*out*/) {
  return absl::OkStatus();
}

TEST(Registry, ChecksAKernelsParametersAgainstTheDeclaration) {
  static constexpr Backend<CpuContext> kMine{"mine"};
  using NeedsWeight = HistogramTaking<int64_t, const Tensor&>;
  EXPECT_TRUE(Refused(
      TENON_KERNELS(histogram, kMine, kAnyLayout, HistogramTaking<int>::Kernel, float).Register(),
      "takes attribute bins as int, but the op declares int64"));
  EXPECT_TRUE(
      Refused(TENON_KERNELS(histogram, kMine, kAnyLayout, NeedsWeight::Kernel, float).Register(),
              "weight is optional"));
  EXPECT_TRUE(
      Refused(TENON_KERNELS(histogram, kMine, kAnyLayout, Fill<0>::Kernel, float).Register(),
              "it takes 1 inputs, but the op declares 2"));
  EXPECT_TRUE(Refused(TENON_KERNELS(early, kMine, kAnyLayout, TakesWindow, float).Register(),
                      "the op resolves no geometry"));
  EXPECT_OK(TENON_KERNELS(histogram, kMine, kAnyLayout, HistogramTaking<int64_t>::Kernel, float)
                .Register());
  EXPECT_OK(TENON_KERNELS(max_pool1d, kMine, kAnyLayout, TakesWindow, float).Register());
}

TEST(Registry, ChecksADeclaration) {
  const auto unary = [] { return OpDeclaration("unsound").Input("x").Output("out"); };
  EXPECT_TRUE(Refused(DeclareOp(unary()), "no infermeta function"));
  EXPECT_TRUE(Refused(DeclareOp(unary().Attr<int>("n").Infer(InferSame)), "takes 0 attributes"));
  EXPECT_TRUE(Refused(DeclareOp(unary().Attr<int>("x").Infer(InferSame)), "used once"));
  EXPECT_TRUE(
      Refused(DeclareOp(OpDeclaration("unsound").OperandInput("x").Output("out").Infer(InferSame)),
              "as an Operand"));
  EXPECT_FALSE(FindOp("unsound").ok());
}

absl::Status InferOne(InferContext& ctx) {
  *ctx.output(0) = {{1}};
  return absl::OkStatus();
}

TENON_DECLARE_OP(typed)
    .Attr<bool>("flag", false)
    .Attr<int>("small", 0)
    .Attr<int64_t>("large", 0)
    .Attr<float>("single", 0)
    .Attr<double>("real", 0)
    .Attr<Scalar>("scalar", 0)
    .Attr<std::string>("text", "default")
    .Attr<DType>("dtype", DType::kBool)
    .Attr<IntList>("list", {})
    .OptionalAttr<int64_t>("maybe")
    .Output("out")
    .Infer(InferOne);

std::string received;

template <typename T, typename Context>
absl::Status TypedKernel(const Context& /*ctx*/, bool flag, int small, int64_t large, float single,
                         double real, const Scalar& scalar, std::string_view text, DType dtype,
                         IntSpan list, std::optional<int64_t> maybe, Tensor* /*out*/) {
  received = absl::StrCat(flag, " ", small, " ", large, " ", single, " ", real, " ", scalar, " ",
                          text, " ", dtype, " ", ToString(list), " ", maybe.value_or(-1));
  return absl::OkStatus();
}

template <typename T>
absl::Status MisreadsAttribute(const KernelContext& ctx) {
  EXPECT_EQ(Must(ctx.Attr<int64_t>("large")), INT64_MAX);
  return ctx.Attr<int>("large").status();
}

constexpr Backend<CpuContext> kUntyped{"untyped"};
TENON_REGISTER_KERNEL(typed, kCpu, kAnyLayout, TypedKernel, float);
TENON_REGISTER_KERNEL(typed, kUntyped, kAnyLayout, MisreadsAttribute, float);

TEST(Attributes, ReachTheKernelInTheirDeclaredTypes) {
  ASSERT_OK(Call("typed", {}).status());
  EXPECT_EQ(received, "0 0 0 0 0 0 default bool [] -1");
  ASSERT_OK(Call("typed", {},
                 {{"maybe", 7},
                  {"flag", true},
                  {"small", int64_t{-3}},
                  {"large", int64_t{1} << 40},
                  {"single", 0.5},
                  {"real", 2},
                  {"scalar", Scalar(UINT64_MAX)},
                  {"text", "given"},
                  {"dtype", "bfloat16"},
                  {"list", {3, 2}}})
                .status());
  EXPECT_EQ(received, "1 -3 1099511627776 0.5 2 18446744073709551615 given bfloat16 [3, 2] 7");
}

TEST(Attributes, AWrongTypeIsAnErrorThatNamesTheAttribute) {
  for (const NamedAttribute& wrong : std::vector<NamedAttribute>{{"flag", 1},
                                                                 {"small", int64_t{1} << 40},
                                                                 {"large", 2.0},
                                                                 {"large", true},
                                                                 {"single", 1e300},
                                                                 {"real", "1"},
                                                                 {"text", 1},
                                                                 {"dtype", "float8"},
                                                                 {"list", 1.5},
                                                                 {"scalar", {1, 2}}}) {
    EXPECT_TRUE(Refused(Call("typed", {}, {wrong}).status(),
                        absl::StrCat("typed: attribute ", wrong.name, " is ")));
  }
  EXPECT_TRUE(
      Refused(Call("typed", {}, {{"large", INT64_MAX}}, {.backend = "untyped"}).status(),
              "attribute large is int64 (9223372036854775807), but the kernel asked for int"));
}

TEST(Registry, TakesKernelsWhileOtherThreadsDispatch) {
  ASSERT_OK(DeclareUnary("busy"));
  ASSERT_OK(TENON_KERNELS(busy, kCpu, kAnyLayout, Fill<1>::Kernel, float).Register());
  std::atomic<bool> done = false;
  const auto dispatch = [&] {
    while (!done) EXPECT_THAT(ResultOf("busy"), ::testing::AnyOf(1, 2));
  };
  const std::array threads{std::jthread(dispatch), std::jthread(dispatch)};
  for (int i = 0; i < 100; ++i) {
    const std::string name = absl::StrCat("backend", i);
    EXPECT_OK(DeclareUnary(name));
    EXPECT_OK(KernelSet("busy", Backend<CpuContext>{name, 200 + i}, kAnyLayout)
                  .Add(DType::kFloat32, Fill<2>::Kernel<float>)
                  .Register());
  }
  done = true;
  EXPECT_EQ(ResultOf("busy"), 2);
}

}  // namespace
}  // namespace tenon::test
