// Records the calls that one thread makes on symbolic tensors. A call on constants alone is made at
// once, which folds it, and a composite is recorded as its parts.
#pragma once

#include "tenon/graph/internal/recorded.h"

namespace tenon::internal {

class Tracer final : public CallRecorder {
 public:
  // While it lives, this thread's calls are made and not recorded.
  class Pause {
   public:
    Pause() = default;
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;
    ~Pause() { current = paused_; }

   private:
    CallRecorder* paused_ = std::exchange(current, nullptr);
  };

  // It records until it is destroyed, for a graph that is to run on `device` with `options`.
  Tracer(Device device, const CallOptions& options);
  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;
  ~Tracer() override { current = outer_; }

  static Tracer* Current() { return static_cast<Tracer*>(current); }

  // What errors are to call the nodes that follow.
  void set_origin(std::string origin) { origin_ = std::move(origin); }

  // The next input or output, with the shape and strides of `like`.
  absl::StatusOr<Tensor> Declare(Storage::Role role, const Operand& like);

  // Declares an output for each result, which it is copied to.
  absl::StatusOr<std::vector<TensorMeta>> Return(absl::Span<const Tensor> results);

  Recorded& recorded() { return recorded_; }

  // Records the call of a node with one output, on other tensors.
  absl::Status RecordAgain(const Node& node, absl::Span<const OwnedOperand> inputs, Tensor* out);

  absl::Status Record(const Op& op, absl::Span<const Operand> inputs,
                      absl::Span<const Attribute> attributes, absl::Span<Tensor* const> outputs,
                      const CallOptions& options) override;

  // The handle of a new temporary.
  void* AddStorage(const Storage& storage);

 private:
  absl::Status CheckOwn(const Tensor& tensor) const;
  absl::StatusOr<Node> Planned(const Op& op, absl::Span<const Operand> inputs,
                               absl::Span<const Attribute> attributes,
                               const CallOptions& options) const;
  absl::Status Add(Node node, absl::Span<Tensor* const> outputs, const CallOptions& options);
  absl::Status Inline(const Node& node, const Kernel& composite, absl::Span<Tensor* const> outputs);

  Device device_;
  const CallOptions& options_;
  CallRecorder* outer_ = std::exchange(current, this);
  uint32_t id_;
  Recorded recorded_;
  std::array<int, 3> counts_{};  // Of each role.
  bool has_channels_last_input_ = false;
  std::string origin_;
  std::string_view backend_;  // For the calls that name none.
};

}  // namespace tenon::internal
