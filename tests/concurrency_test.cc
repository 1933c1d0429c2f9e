// Everything that threads may do at once. The slow suite runs it under ThreadSanitizer.
#include <sys/wait.h>
#include <unistd.h>

#include <barrier>
#include <functional>
#include <thread>

#include "tenon/core/kernel_registration.h"
#include "tenon/core/op_declaration.h"
#include "tenon/tests/support/testing.h"
#include "tenon/tools/debug/chrome_trace.h"
#include "tenon/tools/debug/finite_check.h"
#include "tenon/tools/debug/shadow_check.h"

namespace tenon::test {
namespace {

// Each job gets a thread, and the numbers from 0 to `rounds`.
void RunAtOnce(int rounds, const std::vector<std::function<void(int)>>& jobs) {
  ASSERT_OK(SetNumThreads(1));  // The sanitizer cannot see OpenMP's own synchronisation.
  std::barrier start(std::ssize(jobs));
  std::vector<std::jthread> threads;
  threads.reserve(jobs.size());
  for (const auto& job : jobs) {
    threads.emplace_back([&] {
      start.arrive_and_wait();
      for (int round = 0; round < rounds; ++round) job(round);
    });
  }
}

template <typename T>
absl::Status DecliningKernel(const CpuContext& /*ctx*/, const Operand& /*x*/, const Operand& /*y*/,
                             Tensor* /*out*/) {
  return Decline("it is only in the way");
}

// Each width is another primitive for oneDNN.
void PoolAndMultiply(int round) {
  const int64_t width = 2 + round % 40;
  const Tensor pooled = Must(MaxPool2d(Iota({1, 16, 2, width}, DType::kFloat32, kChannelsLast),
                                       {.kernel_size = {2, width}}));
  const double last = 32.0 * static_cast<double>(width) - 1;
  EXPECT_EQ(Values(Must(Multiply(pooled, pooled))).back(), last * last);
}

void DeclareAndRegister(int round) {
  const std::string name = absl::StrCat("added_", round);
  EXPECT_OK(DeclareOp(OpDeclaration(name).Input("x").Output("out").Infer(InferSame)));
  EXPECT_OK(KernelSet("multiply", Backend<CpuContext>{name, 100 + round}, kAnyLayout)
                .Add(DType::kFloat32, DecliningKernel<float>)
                .Register());
}

TEST(Concurrency, CallsRegistrationsAndSettings) {
  const std::vector<std::string> backends = BackendPreference();
  const Tensor shared = Iota({8});
  const PreparedCall square = Must(PreparedCall::Create("multiply", {shared, shared}));
  const auto load = [&](int /*round*/) {
    EXPECT_OK(LoadPlugin("examples/plugins/running_sum.so"));
    EXPECT_EQ(Values(Must(Call("running_sum", {shared}))[0]).back(), 28);
  };
  RunAtOnce(100, {PoolAndMultiply, PoolAndMultiply, [](int round) { PoolAndMultiply(99 - round); },
                  DeclareAndRegister, load, load,
                  [&](int round) {
                    EXPECT_OK(SetBackendPreference({backends[round / 8 % backends.size()]}));
                  },
                  [&](int /*round*/) {
                    Tensor out;
                    EXPECT_OK(square.Run({&shared, &shared}, {&out}));
                    EXPECT_EQ(Values(out).back(), 49);
                  },
                  [&](int /*round*/) {
                    EXPECT_FALSE(Add(shared, 1, {}, {.backend = "absent"}).ok());
                    EXPECT_THAT(Must(Explain("multiply", {shared, 2})), HasSubstr("chosen"));
                  }});
  EXPECT_OK(RegistrationStatus());
}

TEST(Concurrency, DebuggingAidsComeAndGo) {
  ASSERT_OK(SetBackendPreference({BackendPreference().front()}));
  const std::string folder = ::testing::TempDir();
  RunAtOnce(40, {PoolAndMultiply, PoolAndMultiply, [&](int round) {
                   const debug::FiniteCheck finite;
                   const auto shadow =
                       Must(debug::ShadowCheck::Start({.folder = folder, .rate = 1}));
                   const auto trace = Must(debug::ChromeTrace::Start(folder + "/trace.json"));
                   PoolAndMultiply(round);
                   EXPECT_FALSE(finite.first().has_value());
                   EXPECT_TRUE(shadow->mismatches().empty());
                   EXPECT_OK(trace->Finish());
                 }});
}

TEST(Concurrency, AChildIsForkedWhileOtherThreadsHoldTheRegistryAndTheTrace) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "The sanitizer's own allocator may stay locked in the child.";
#endif
  const Tensor x = Iota({4});
  const ScopedTrace trace([](const TraceEvent& /*event*/) {});
  const auto use_every_lock = [&] {
    return Add(x, 1).ok() && !Add(x, 1, {}, {.backend = "absent"}).ok() && !Kernels().empty();
  };
  const std::jthread busy([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) use_every_lock();
  });
  for (int round = 0; round < 20; ++round) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(60);
      _exit(use_every_lock() ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    ASSERT_EQ(status, 0);
  }
}

}  // namespace
}  // namespace tenon::test
