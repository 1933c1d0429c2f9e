// The conformance kit against kernels that are wrong on purpose.
#include <cmath>
#include <cstring>

#include "tenon/core/kernel_registration.h"
#include "tenon/core/op_declaration.h"
#include "tenon/kernels/functors/walks.h"
#include "tenon/kernels/reference/backend.h"
#include "tenon/tests/support/testing.h"
#include "tenon/tools/conformance/conformance.h"
#include "tenon/tools/conformance/samples.h"

namespace tenon::test {
namespace {

using conformance::Failure;
using conformance::Report;
using ::testing::AllOf;
using ::testing::Contains;
using ::testing::Field;
using ::testing::IsEmpty;

enum class Fault : uint8_t {
  kNone,
  kWindowOffByOne,
  kDropsNan,
  kWritesPastTheEnd,
  kWritesBeforeTheStart,
  kLeavesOneUnwritten,
  kChangesItsInput,
  kSumsInHalf,
  kWavers,
  kDeclines,
  kWritesAndDeclines,
  kMissesZeroDivisors,
};

Fault fault = Fault::kNone;

constexpr Backend<CpuContext> kPlanted{"planted", -2};

template <typename T>
absl::Status MaxPool(const CpuContext& /*ctx*/, const Tensor& x, const PoolWindow& pool,
                     Tensor* values) {
  const WindowAxis& axis = pool.axes[2];
  T* out = values->mutable_data<T>();
  if (fault == Fault::kWritesAndDeclines) out[0] = 1;
  if (fault == Fault::kDeclines || fault == Fault::kWritesAndDeclines) return Decline("not today");
  const int64_t count = values->numel() - (fault == Fault::kLeavesOneUnwritten ? 1 : 0);
  for (int64_t i = 0; i < count; ++i) {
    const WindowAxis::Taps taps = axis.TapsOf(i % axis.output);
    const T* first = x.data<T>() + i / axis.output * axis.input + taps.first;
    out[i] = *first;
    for (int64_t t = 1; t < taps.count - (fault == Fault::kWindowOffByOne ? 1 : 0); ++t) {
      const T value = first[t * axis.dilation];
      if (value > out[i] || (std::isnan(value) && fault != Fault::kDropsNan)) out[i] = value;
    }
  }
  if (fault == Fault::kWritesPastTheEnd) out[count] = 0;
  if (fault == Fault::kWritesBeforeTheStart) out[-1] = 0;
  if (fault == Fault::kChangesItsInput) *const_cast<T*>(x.data<T>()) = 12345;
  return absl::OkStatus();
}

template <typename T>
absl::Status AvgPool(const CpuContext& /*ctx*/, const Tensor& x, const PoolWindow& pool,
                     Tensor* values) {
  static int calls = 0;
  const float nudge = fault == Fault::kWavers && ++calls % 2 == 0 ? 1 + 0x1p-22F : 1;
  const WindowAxis& axis = pool.axes[2];
  for (int64_t i = 0; i < values->numel(); ++i) {
    const WindowAxis::Taps taps = axis.TapsOf(i % axis.output);
    double sum = 0;
    for (int64_t t = 0; t < taps.count; ++t) {
      sum += x.data<T>()[i / axis.output * axis.input + taps.first + t * axis.dilation];
      if (fault == Fault::kSumsInHalf) sum = T(static_cast<float>(sum));
    }
    const auto divisor = static_cast<float>(pool.Divisor(0, 0, i % axis.output));
    values->mutable_data<T>()[i] = T(static_cast<float>(sum) / divisor * nudge);
  }
  return absl::OkStatus();
}

template <typename T>
absl::Status Remainder(const CpuContext& /*ctx*/, const Operand& x, const Operand& y, Tensor* out) {
  const absl::Status status = RemainderInto(x, y, out, {.backend = "reference"});
  return fault == Fault::kMissesZeroDivisors ? absl::OkStatus() : status;
}

TENON_REGISTER_KERNEL(max_pool1d, kPlanted, kContiguous, MaxPool, float);
TENON_REGISTER_KERNEL(avg_pool1d, kPlanted, kContiguous, AvgPool, Float16, BFloat16, float);
TENON_REGISTER_KERNEL(remainder, kPlanted, kAnyLayout, Remainder, int32_t);

template <typename T>
absl::Status Same(const DeviceContext& ctx, const Tensor& x, Tensor* out) {
  return ctx.Copy(x, out);
}

TENON_DECLARE_OP(same).Input("x").Output("out").Infer(InferSame);
TENON_REGISTER_KERNEL(same, kPlanted, kAnyLayout, Same, float);
TENON_REGISTER_KERNEL(same, kReference, kAnyLayout, Same, float);

Report RunWith(Fault planted, const std::string& op, const std::string& only_case = "") {
  fault = planted;
  return Must(conformance::Run({.backend = "planted", .ops = {op}, .only_case = only_case}));
}

auto FailsWith(std::string_view what) { return Contains(Field(&Failure::what, HasSubstr(what))); }
auto FailsOn(std::string_view name) { return Contains(Field(&Failure::case_name, name)); }

TEST(ConformanceKit, PassesTheKernelsWithNoFaultPlanted) {
  for (const char* op : {"max_pool1d", "avg_pool1d", "remainder"}) {
    const Report report = RunWith(Fault::kNone, op);
    EXPECT_TRUE(report.ok()) << report.ToString();
    EXPECT_GT(report.total.passed, 100);
  }
}

TEST(ConformanceKit, CatchesAWindowThatIsOffByOne) {
  EXPECT_THAT(RunWith(Fault::kWindowOffByOne, "max_pool1d").failures,
              AllOf(FailsOn("float32/k3-s1-c3"), FailsWith("but the reference gives")));
}

TEST(ConformanceKit, CatchesADroppedNan) {
  EXPECT_THAT(RunWith(Fault::kDropsNan, "max_pool1d").failures,
              AllOf(FailsOn("float32/few-nans"), FailsWith("the reference gives nan")));
}

TEST(ConformanceKit, CatchesAWriteOutsideTheOutputInEveryArrangement) {
  for (const Fault planted : {Fault::kWritesPastTheEnd, Fault::kWritesBeforeTheStart}) {
    const Report report = RunWith(planted, "max_pool1d");
    EXPECT_THAT(report.failures, AllOf(FailsOn("float32/k1"), FailsWith("wrote outside")));
  }
  EXPECT_EQ(RunWith(Fault::kWritesPastTheEnd, "max_pool1d", "float32/k1").total.passed, 0);
}

TEST(ConformanceKit, CatchesASumInHalfPrecision) {
  EXPECT_THAT(RunWith(Fault::kSumsInHalf, "avg_pool1d").failures,
              AllOf(FailsOn("float16/long-sum"), FailsOn("bfloat16/long-sum")));
}

TEST(ConformanceKit, CatchesAnOutputLeftUnwrittenInEveryArrangement) {
  const Report report = RunWith(Fault::kLeavesOneUnwritten, "max_pool1d", "float32/k1");
  EXPECT_THAT(report.failures, FailsWith("values[0, 1, 16]"));
  EXPECT_EQ(report.total.passed, 0);
}

TEST(ConformanceKit, CatchesAChangedInput) {
  EXPECT_THAT(RunWith(Fault::kChangesItsInput, "max_pool1d").failures,
              FailsWith("wrote to input x"));
}

TEST(ConformanceKit, CatchesAResultThatDoesNotRepeat) {
  EXPECT_THAT(RunWith(Fault::kWavers, "avg_pool1d").failures,
              FailsWith("differs between two runs"));
}

TEST(ConformanceKit, CatchesBadDataThatIsNotReported) {
  EXPECT_THAT(RunWith(Fault::kMissesZeroDivisors, "remainder").failures,
              AllOf(FailsOn("int32/zero-divisor-at-0"), FailsWith("must be refused")));
}

TEST(ConformanceKit, CatchesAKernelThatWritesBeforeItDeclines) {
  EXPECT_THAT(RunWith(Fault::kWritesAndDeclines, "max_pool1d").failures,
              FailsWith("a call that was not taken wrote its output"));
}

TEST(ConformanceKit, CountsADeclineAsOneAndItsKeyAsUntested) {
  const Report report = RunWith(Fault::kDeclines, "max_pool1d", "float32/k1");
  EXPECT_EQ(report.total.passed, 0);
  EXPECT_EQ(report.declines.at("not today"), report.total.declined);

  const Report whole = RunWith(Fault::kDeclines, "max_pool1d");
  EXPECT_THAT(whole.failures, IsEmpty());
  EXPECT_FALSE(whole.ok());
  EXPECT_THAT(whole.ToString(), HasSubstr("UNTESTED max_pool1d (planted, contiguous, float32)"));
}

TEST(ConformanceKit, NamesAFailingCaseSoThatItRepeats) {
  fault = Fault::kDropsNan;
  conformance::Options options{.backend = "planted", .ops = {"max_pool1d"}, .seed = 5};
  const Failure failure = Must(conformance::Run(options)).failures.back();
  EXPECT_EQ(failure.replay,
            "tenon conform --backend=planted max_pool1d --case=" + failure.case_name + " --seed=5");
  options.only_case = failure.case_name;
  EXPECT_THAT(Must(conformance::Run(options)).failures,
              ElementsAre(Field(&Failure::what, failure.what)));
}

TEST(ConformanceKit, GuessesCasesForAnOpWithNoTable) {
  conformance::Options options{.backend = "planted", .ops = {"same"}};
  EXPECT_GT(Must(conformance::Run(options)).total.passed, 20);
  options.tables.emplace(
      "same", [](DType, conformance::Random&) { return std::vector<conformance::Case>(); });
  EXPECT_FALSE(Must(conformance::Run(options)).ok());
  options.tables.emplace("same", [](DType dtype, conformance::Random& random) {
    const Tensor x = Sample(dtype, {2, 3, 4}, conformance::Data::kSpecial, random);
    return std::vector<conformance::Case>{{"sample", {.inputs = {x}}}};
  });
  const Report report = Must(conformance::Run(options));
  EXPECT_TRUE(report.ok()) << report.ToString();
  EXPECT_THAT(report.SupportTable(), HasSubstr("| `same` | float32 | any |"));
}

// As accurate as the reference's, but one term after another in double.
template <typename T>
absl::Status SumInTurn(const CpuContext& /*ctx*/, const Tensor& x, IntSpan axes, bool /*keepdims*/,
                       Tensor* out) {
  const RowWalk walk = RowWalk::Of(x, axes, *out);
  for (int64_t row = 0; row < walk.rows.count; ++row) {
    double sum = 0;
    for (int64_t i = 0; i < walk.elements.count; ++i)
      sum += x.data<T>()[walk.rows.At(row)[0] + walk.elements.At(i)[0]];
    out->mutable_data<T>()[walk.rows.At(row)[1]] = static_cast<T>(sum);
  }
  return absl::OkStatus();
}

constexpr Backend<CpuContext> kReordered{"reordered", -2};
TENON_REGISTER_KERNEL(tenon::sum, kReordered, kAnyLayout, SumInTurn, float).Exact();

TEST(ConformanceKit, CatchesAnExactKernelThatSumsInAnotherOrder) {
  conformance::Options options{.backend = "reordered", .ops = {"sum"}};
  const Report tolerant = Must(conformance::Run(options));
  EXPECT_TRUE(tolerant.ok()) << tolerant.ToString();
  options.exact = true;
  EXPECT_THAT(Must(conformance::Run(options)).failures,
              Contains(Field(&Failure::what, HasSubstr("but the reference gives"))));
}

TEST(ConformanceKit, RefusesWhatDoesNotExist) {
  EXPECT_TRUE(Refused(conformance::Run({.backend = "nope"}).status(), "the backend is 'nope'"));
  EXPECT_TRUE(Refused(conformance::Run({.backend = "planted", .ops = {"add"}}).status(),
                      "has no kernel for add"));
  EXPECT_TRUE(Refused(conformance::Run({.backend = "planted", .only_case = "int32/nope"}).status(),
                      "there is no case"));
}

}  // namespace
}  // namespace tenon::test
