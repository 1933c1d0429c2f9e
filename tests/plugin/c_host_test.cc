// Calls by name through the C interface.
#include <cstdlib>

#include "tenon/core/dlpack.h"
#include "tenon/plugin/c_api.h"
#include "tenon/tests/support/testing.h"

namespace tenon::test {
namespace {

const TenonApi& api = *TenonGetApi();

std::string TextOf(TenonError* error) {
  std::string text = api.error_message(error);
  api.free_error(error);
  return text;
}

// A request for subtract(x, 0.5, alpha=2).
class CHost : public ::testing::Test {
 protected:
  void TearDown() override {
    x_->deleter(x_);
    if (out_ != nullptr) out_->deleter(out_);
  }

  Tensor TakeOutput() { return Must(FromDLPack(std::exchange(out_, nullptr))); }

  DLManagedTensorVersioned* x_ = Must(ToDLPack(Iota({3})));
  DLManagedTensorVersioned* out_ = nullptr;
  TenonScalar half_{TENON_SCALAR_REAL, 0, 0.5};
  TenonInput first_{sizeof(TenonInput), x_, nullptr};
  TenonInput second_{sizeof(TenonInput), nullptr, &half_};
  TenonAttribute alpha_{sizeof(TenonAttribute), "alpha", TENON_ATTRIBUTE_INT, 2, 0, {}, {}, {}, 0};
  std::array<const TenonInput*, 2> inputs_{&first_, &second_};
  const TenonAttribute* attributes_ = &alpha_;
  TenonRequest request_{sizeof(TenonRequest),
                        "subtract",
                        2,
                        inputs_.data(),
                        1,
                        &attributes_,
                        1,
                        &out_,
                        {},
                        {},
                        {},
                        {},
                        false,
                        false,
                        false,
                        0};
};

TEST_F(CHost, GetsAGradientForEachFloatingTensor) {
  EXPECT_THAT(TextOf(api.vjp(&request_, x_)), HasSubstr("one null for each input"));
  std::swap(inputs_[0], inputs_[1]);
  std::array<DLManagedTensorVersioned*, 2> gradients{};
  request_.output_count = gradients.size();
  request_.outputs = gradients.data();
  EXPECT_THAT(TextOf(api.vjp(&request_, nullptr)), HasSubstr("grad is an undefined tensor"));
  ASSERT_EQ(TextOf(api.vjp(&request_, x_)), "");
  EXPECT_EQ(gradients[0], nullptr);
  EXPECT_THAT(Values(Must(FromDLPack(gradients[1]))), ElementsAre(0, -2, -4));
}

TEST_F(CHost, AllocatesAnOutputOrWritesIntoOne) {
  ASSERT_EQ(TextOf(api.call(&request_)), "");
  EXPECT_THAT(Values(TakeOutput()), ElementsAre(-1, 0, 1));
  request_.outputs = &x_;
  ASSERT_EQ(TextOf(api.call(&request_)), "");
  EXPECT_THAT(Values(Must(FromDLPack(x_->dl_tensor))), ElementsAre(-1, 0, 1));
  x_->flags |= DLPACK_FLAG_BITMASK_READ_ONLY;
  EXPECT_EQ(TextOf(api.call(&request_)), "subtract: out is read-only, but must be writable");
}

TEST_F(CHost, AnOutputOutlivesTheTableOfItsAllocator) {
  int live = 0;
  auto allocator = std::make_unique<TenonAllocator>(TenonAllocator{
      sizeof(TenonAllocator),
      [](void* count, const TenonQueue*, size_t bytes, void** handle) -> TenonError* {
        ++*static_cast<int*>(count);
        *handle = std::malloc(bytes);
        return nullptr;
      },
      [](void* count, const TenonQueue*, void* handle, size_t) {
        --*static_cast<int*>(count);
        std::free(handle);
      },
      &live});
  request_.allocator = allocator.get();
  ASSERT_EQ(TextOf(api.call(&request_)), "");
  allocator.reset();
  EXPECT_EQ(live, 1);
  EXPECT_THAT(Values(TakeOutput()), ElementsAre(-1, 0, 1));
  EXPECT_EQ(live, 0);
}

TEST_F(CHost, RunsOnTheHostsThreads) {
  int tasks = 0;
  const TenonThreadPool pool{sizeof(pool), 3,
                             [](void* ran, int32_t count, void (*task)(void*, int32_t), void* of) {
                               for (int32_t i = 0; i < count; ++i) task(of, i);
                               *static_cast<int*>(ran) += count;
                             },
                             &tasks};
  x_->deleter(x_);
  first_.tensor = x_ = Must(ToDLPack(Iota({1 << 20})));
  request_.thread_pool = &pool;
  ASSERT_EQ(TextOf(api.call(&request_)), "");
  EXPECT_EQ(tasks, 3);
  EXPECT_EQ(Values(TakeOutput()).back(), (1 << 20) - 2);
}

TEST_F(CHost, NamesItsQueue) {
  ASSERT_EQ(TextOf(api.load_plugin("examples/plugins/toy_device.so")), "");
  TenonQueue queue{"toy", 1, nullptr};
  request_.queue = &queue;
  EXPECT_EQ(TextOf(api.synchronize(&queue)), "");
  EXPECT_EQ(TextOf(api.call(&request_)), "subtract: the queue is on toy:1, but the call is on cpu");
  queue.device_index = 2;
  EXPECT_THAT(TextOf(api.call(&request_)), HasSubstr("there is no device 'toy:2'"));
}

TEST_F(CHost, ReadsNothingPastAStructsSize) {
  request_.backend = "absent";
  request_.struct_size = offsetof(TenonRequest, backend);
  ASSERT_EQ(TextOf(api.call(&request_)), "");
  EXPECT_THAT(Values(TakeOutput()), ElementsAre(-1, 0, 1));
}

TEST_F(CHost, RefusesABadRequest) {
  const auto with = [&](auto& field, auto value) {
    const auto sound = std::exchange(field, value);
    std::string text = TextOf(api.call(&request_));
    field = sound;
    EXPECT_EQ(out_, nullptr);
    return text;
  };
  EXPECT_EQ(TextOf(api.call(nullptr)), "the request is null");
  EXPECT_THAT(with(request_.struct_size, 0), HasSubstr("the request has struct_size 0"));
  EXPECT_THAT(with(request_.op, nullptr), HasSubstr("there is no op ''"));
  EXPECT_EQ(with(request_.inputs, nullptr), "subtract: inputs is null, but its count is 2");
  EXPECT_EQ(with(request_.outputs, nullptr), "subtract: outputs is null, but its count is 1");
  EXPECT_THAT(with(request_.output_count, 0), HasSubstr("0 outputs were given, but it has 1"));
  EXPECT_EQ(with(inputs_[1], nullptr), "subtract: input y is missing");
  EXPECT_THAT(with(first_.scalar, &half_), HasSubstr("input 0: it has a tensor and a scalar"));
  EXPECT_THAT(with(half_.kind, 9), HasSubstr("input 1: the scalar's kind is 9"));
  EXPECT_THAT(with(x_->version.major, 7), HasSubstr("input 0: the DLPack major version is 7"));
  EXPECT_THAT(with(alpha_.type, 99), HasSubstr("attribute alpha: its type is 99"));
  EXPECT_THAT(with(alpha_.name, "beta"), HasSubstr("there is no attribute 'beta'"));
  EXPECT_THAT(TextOf(api.set_fallback_policy("yes")), HasSubstr("must be deny, warn or allow"));
}

}  // namespace
}  // namespace tenon::test
