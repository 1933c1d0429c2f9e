// An ONNX model on tenon, from C++: onnxruntime_host PROVIDER_LIBRARY MODEL
//
// The model has one float32 input. It is given ones, and the first output is printed.
#include <onnxruntime_cxx_api.h>

#include <algorithm>
#include <iostream>
#include <span>

int main(int argc, char** argv) try {
  if (argc != 3) throw std::invalid_argument("usage: onnxruntime_host PROVIDER_LIBRARY MODEL");
  Ort::Env env;
  env.RegisterExecutionProviderLibrary("tenon", argv[1]);
  std::vector<Ort::ConstEpDevice> devices = env.GetEpDevices();
  std::erase_if(devices, [](Ort::ConstEpDevice device) {
    return device.EpName() != std::string("TenonExecutionProvider");
  });
  const std::unordered_map<std::string, std::string> settings{{"exact", "1"}, {"strict", "1"}};
  Ort::SessionOptions options;
  options.AppendExecutionProvider_V2(env, devices, settings);
  Ort::Session session(env, argv[2], options);

  std::vector<int64_t> shape = session.GetInputTypeInfo(0).GetTensorTypeAndShapeInfo().GetShape();
  std::ranges::replace(shape, -1, 1);
  Ort::Value x = Ort::Value::CreateTensor<float>(Ort::AllocatorWithDefaultOptions(), shape.data(),
                                                 shape.size());
  std::fill_n(x.GetTensorMutableData<float>(), x.GetTensorTypeAndShapeInfo().GetElementCount(), 1);
  const std::string input = session.GetInputNames()[0];
  const std::string output = session.GetOutputNames()[0];
  const std::array names{input.c_str(), output.c_str()};
  const std::vector<Ort::Value> results = session.Run({}, names.data(), &x, 1, &names[1], 1);
  for (const float value : std::span(results[0].GetTensorData<float>(),
                                     results[0].GetTensorTypeAndShapeInfo().GetElementCount())) {
    std::cout << value << '\n';
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
