#include "tenon/hosts/onnxruntime/interfaces.h"

#include <dlfcn.h>

#include <atomic>
#include <filesystem>

namespace tenon::onnxruntime {
namespace {

std::atomic<const TenonApi*> known_api = nullptr;

const TenonApi* FindApi() {
  void* getter = dlsym(RTLD_DEFAULT, "TenonGetApi");
  if (getter == nullptr) {
    Dl_info own{};
    dladdr(&known_api, &own);
    void* library = dlopen(
        std::filesystem::path(own.dli_fname).replace_filename("libtenon_c.so").c_str(), RTLD_NOW);
    getter = library != nullptr ? dlsym(library, "TenonGetApi") : nullptr;
  }
  if (getter == nullptr)
    throw Ort::Exception(std::string("tenon cannot be loaded: ") + dlerror(), ORT_FAIL);
  return reinterpret_cast<decltype(&TenonGetApi)>(getter)();
}

}  // namespace

const TenonApi& Tenon() {
  if (known_api == nullptr) known_api = FindApi();
  const TenonApi& api = *known_api;
  if (api.struct_size < sizeof(TenonApi) || api.create_graph == nullptr) {
    throw Ort::Exception(
        "this process's tenon is older than the provider, or was built without graphs", ORT_FAIL);
  }
  return api;
}

void Check(TenonError* error) {
  if (error == nullptr) return;
  const std::unique_ptr<TenonError, void (*)(TenonError*)> owned(error, Tenon().free_error);
  throw Ort::Exception(
      std::string("tenon: ") + Tenon().error_message(error),
      Tenon().error_code(error) == TENON_INVALID_ARGUMENT ? ORT_INVALID_ARGUMENT : ORT_FAIL);
}

std::optional<DLDataType> ToDLPack(ONNXTensorElementDataType type) {
  switch (type) {
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL:
      return DLDataType{kDLBool, 8, 1};
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8:
      return DLDataType{kDLInt, 8, 1};
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_INT16:
      return DLDataType{kDLInt, 16, 1};
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32:
      return DLDataType{kDLInt, 32, 1};
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64:
      return DLDataType{kDLInt, 64, 1};
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8:
      return DLDataType{kDLUInt, 8, 1};
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT16:
      return DLDataType{kDLUInt, 16, 1};
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT32:
      return DLDataType{kDLUInt, 32, 1};
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT64:
      return DLDataType{kDLUInt, 64, 1};
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16:
      return DLDataType{kDLFloat, 16, 1};
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_BFLOAT16:
      return DLDataType{kDLBfloat, 16, 1};
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT:
      return DLDataType{kDLFloat, 32, 1};
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE:
      return DLDataType{kDLFloat, 64, 1};
    default:
      return std::nullopt;
  }
}

Lent::Lent(const OrtValue* value, bool read_only) {
  const Ort::ConstValue given(value);
  const Ort::TensorTypeAndShapeInfo info = given.GetTensorTypeAndShapeInfo();
  shape_ = info.GetShape();
  tensor_.version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
  tensor_.flags = read_only ? DLPACK_FLAG_BITMASK_READ_ONLY : 0;
  tensor_.dl_tensor = {const_cast<void*>(given.GetTensorRawData()),
                       {kDLCPU, 0},
                       static_cast<int32_t>(shape_.size()),
                       ToDLPack(info.GetElementType()).value_or(DLDataType{}),
                       shape_.data(),
                       nullptr,
                       0};
}

}  // namespace tenon::onnxruntime

// For a process whose tenon exports no symbols, as the Python module does not.
extern "C" void TenonOnnxRuntimeUse(const TenonApi* api) { tenon::onnxruntime::known_api = api; }
