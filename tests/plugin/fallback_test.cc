// Calls that a device has no kernel for.
#include <gflags/gflags.h>
#include <glog/logging.h>

#include "tenon/tests/support/testing.h"

namespace tenon::test {
namespace {

using absl::StatusCode::kUnimplemented;

class Fallback : public ::testing::Test {
 protected:
  void SetUp() override {
    ASSERT_OK(LoadPlugin("examples/plugins/toy_device.so"));
    toy_ = Must(Device::Parse("toy:1"));
    x_ = Must(Iota({2, 2}).To(toy_));
  }
  void TearDown() override { SetFallbackPolicy(FallbackPolicy::kDeny); }

  static std::vector<double> Fetched(const Tensor& tensor) {
    return Values(Must(tensor.To(Device())));
  }

  Device toy_;
  Tensor x_;
};

TEST_F(Fallback, IsDeniedAtFirstWithTheWayToAllowIt) {
  const std::vector<std::string_view> parts{"add: no kernel", "toy:1", "set_fallback_policy",
                                            "--tenon_fallback=allow"};
  EXPECT_TRUE(Fails(Add(x_, 1).status(), kUnimplemented, parts));
  EXPECT_TRUE(Fails(PreparedCall::Create("add", {x_, 1}).status(), kUnimplemented, parts));
}

TEST_F(Fallback, IsNotOfferedWhereTheHostHasNoKernelEither) {
  const absl::Status status = Call("shrink", {Must(Iota({2}, DType::kInt8).To(toy_))}).status();
  EXPECT_TRUE(Fails(status, kUnimplemented, {"shrink: no kernel"}));
  EXPECT_THAT(status.message(), ::testing::Not(HasSubstr("fall back")));
}

TEST_F(Fallback, AllowedItCopiesBothWaysAndTheTraceShowsIt) {
  SetFallbackPolicy(FallbackPolicy::kAllow);
  std::vector<std::string> events;
  const ScopedTrace trace([&](const TraceEvent& event) {
    events.push_back(absl::StrCat(event.op, " ", event.kernel.backend, " ", event.device, " ",
                                  event.fallback_from ? event.fallback_from->ToString() : "-", " ",
                                  event.copies));
  });
  const Tensor sum = Must(Add(x_, x_, {.alpha = 2}));
  const Tensor product = Must(Multiply(x_, x_));
  // The device's kernel declines a broadcast.
  const Tensor scaled = Must(Multiply(x_, Must(x_.View({2}, {1}))));
  EXPECT_THAT(events, ElementsAre("add cpu cpu toy:1 3", "multiply toy toy:1 - 0",
                                  "multiply cpu cpu toy:1 3"));
  EXPECT_EQ(sum.device(), toy_);
  EXPECT_THAT(Fetched(sum), ElementsAre(0, 3, 6, 9));
  EXPECT_THAT(Fetched(product), ElementsAre(0, 1, 4, 9));
  EXPECT_THAT(Fetched(scaled), ElementsAre(0, 1, 0, 3));
  EXPECT_THAT(Must(Explain("add", {x_, 1})), HasSubstr("falls back to cpu"));
}

TEST_F(Fallback, WritesIntoAnyOutAndLeavesItAloneWhenRefused) {
  SetFallbackPolicy(FallbackPolicy::kAllow);
  Tensor transposed = Must(x_.View({2, 2}, {1, 2}));
  ASSERT_OK(Must(PreparedCall::Create("add", {x_, 10})).Run({&x_}, {&transposed}));
  EXPECT_THAT(Fetched(x_), ElementsAre(10, 12, 11, 13));

  Tensor integers = Must(Iota({3}, DType::kInt64).To(toy_));
  EXPECT_TRUE(Refused(FloorDivideInto(7, integers, &integers), "y holds a 0"));
  EXPECT_TRUE(Refused(CallInto("bincount", {integers}, {&integers}, {{"minlength", 5}}),
                      "out is int64[3], but the result is int64[5]"));
  EXPECT_THAT(Fetched(integers), ElementsAre(0, 1, 2));
  EXPECT_THAT(Fetched(Must(Call("bincount", {integers}))[0]), ElementsAre(1, 1, 1));
}

TEST_F(Fallback, NeverOverridesANamedBackend) {
  SetFallbackPolicy(FallbackPolicy::kAllow);
  for (const char* backend : {"toy", "cpu"}) {
    EXPECT_TRUE(Fails(Add(x_, 1, {}, {.backend = backend}).status(), kUnimplemented, {backend}));
  }
}

TEST_F(Fallback, WarnLogsOnceForEachOp) {
  struct Sink : google::LogSink {
    void send(google::LogSeverity /*severity*/, const char* /*path*/, const char* /*file*/,
              int /*line*/, const google::LogMessageTime& /*time*/, const char* message,
              size_t size) override {
      lines.emplace_back(message, size);
    }
    std::vector<std::string> lines;
  } sink;
  google::AddLogSink(&sink);
  EXPECT_EQ(gflags::SetCommandLineOption("tenon_fallback", "often"), "");
  EXPECT_NE(gflags::SetCommandLineOption("tenon_fallback", "warn"), "");
  for (int i = 0; i < 3; ++i) {
    EXPECT_THAT(Fetched(Must(Maximum(x_, 2))), ElementsAre(2, 2, 2, 3));
    EXPECT_THAT(Fetched(Must(Minimum(x_, 2))), ElementsAre(0, 1, 2, 2));
  }
  google::RemoveLogSink(&sink);
  EXPECT_THAT(sink.lines, ElementsAre(HasSubstr("maximum: no kernel takes float32 on toy:1"),
                                      HasSubstr("minimum: no kernel takes float32 on toy:1")));
}

}  // namespace
}  // namespace tenon::test
