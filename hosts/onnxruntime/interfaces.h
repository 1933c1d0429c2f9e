// The two C interfaces that the provider stands between. Inside it, an error is an exception.
#pragma once

#define ORT_API_MANUAL_INIT
#include <dlpack/dlpack.h>
#include <onnxruntime_cxx_api.h>

#include <optional>

#include "tenon/plugin/c_api.h"

namespace tenon::onnxruntime {

// The tenon that this process already has, or else the one beside this library.
const TenonApi& Tenon();

// Frees `error`, and throws unless it is null.
void Check(TenonError* error);

// Runs the body of a function that ONNX Runtime calls.
OrtStatus* ForOrt(const auto& body) noexcept {
  try {
    body();
    return nullptr;
  } catch (const Ort::Exception& error) {
    return Ort::GetApi().CreateStatus(error.GetOrtErrorCode(), error.what());
  } catch (const std::exception& error) {
    return Ort::GetApi().CreateStatus(ORT_FAIL, error.what());
  }
}

// Unset for a type that tenon lacks.
std::optional<DLDataType> ToDLPack(ONNXTensorElementDataType type);

// One of ONNX Runtime's tensors, as tenon borrows it.
class Lent {
 public:
  Lent(const OrtValue* value, bool read_only);
  Lent(const Lent&) = delete;
  Lent& operator=(const Lent&) = delete;

  const std::vector<int64_t>& shape() const { return shape_; }
  DLManagedTensorVersioned* tensor() { return &tensor_; }
  const TenonInput* input() const { return &input_; }

 private:
  std::vector<int64_t> shape_;
  DLManagedTensorVersioned tensor_{};
  TenonInput input_{sizeof(TenonInput), &tensor_, nullptr};
};

}  // namespace tenon::onnxruntime
