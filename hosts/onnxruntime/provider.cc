// The execution provider: which nodes it claims, and the entry points that ONNX Runtime looks for.
#include <algorithm>

#include "tenon/hosts/onnxruntime/subgraph.h"

namespace tenon::onnxruntime {
namespace {

constexpr const char* kName = "TenonExecutionProvider";

Options OptionsOf(Ort::ConstSessionOptions session) {
  const auto read = [&](const std::string& key, const std::string& otherwise) {
    const std::string full = "ep.tenonexecutionprovider." + key;
    return session.GetConfigEntryOrDefault(full.c_str(), otherwise);
  };
  const auto flag = [&](const std::string& key) {
    const std::string value = read(key, "0");
    if (value != "0" && value != "1")
      throw Ort::Exception("tenon: " + key + " is '" + value + "', but must be 0 or 1",
                           ORT_INVALID_ARGUMENT);
    return value == "1";
  };
  const std::string threads = read("num_threads", "0");
  if (threads.empty() || threads.size() > 4 ||
      threads.find_first_not_of("0123456789") != std::string::npos) {
    throw Ort::Exception("tenon: num_threads is '" + threads + "', but must be a count",
                         ORT_INVALID_ARGUMENT);
  }
  return {flag("exact"), flag("strict"), flag("autotune"), read("device", "cpu"),
          std::stoi(threads)};
}

class Provider : public OrtEp {
 public:
  Provider(Options options, const OrtLogger* logger)
      : OrtEp(), options_(std::move(options)), logger_(logger) {
    ort_version_supported = ORT_API_VERSION;
    GetName = [](const OrtEp* /*self*/) noexcept { return kName; };
    GetCapability = [](OrtEp* self, const OrtGraph* graph,
                       OrtEpGraphSupportInfo* support) noexcept {
      return ForOrt([&] { static_cast<Provider*>(self)->Claim(Ort::ConstGraph(graph), support); });
    };
    Compile = [](OrtEp* self, const OrtGraph** graphs, const OrtNode** fused, size_t count,
                 OrtNodeComputeInfo** made, OrtNode** /*context_nodes*/) noexcept {
      return ForOrt([&] {
        const Provider& provider = *static_cast<Provider*>(self);
        if (provider.options_.strict && !provider.lacking_.empty()) {
          throw Ort::Exception("strict is set, and tenon lacks " + provider.Lacking(),
                               ORT_NOT_IMPLEMENTED);
        }
        for (size_t i = 0; i < count; ++i)
          made[i] = std::make_unique<Subgraph>(Ort::ConstGraph(graphs[i]), Ort::ConstNode(fused[i]),
                                               provider.options_)
                        .release();
      });
    };
    ReleaseNodeComputeInfos = [](OrtEp* /*self*/, OrtNodeComputeInfo** made,
                                 size_t count) noexcept {
      for (size_t i = 0; i < count; ++i) delete static_cast<Subgraph*>(made[i]);
    };
  }

 private:
  bool Takes(Ort::ConstNode node) {
    try {
      const Node taken(node);
      return true;
    } catch (const Ort::Exception& reason) {
      lacking_.try_emplace(node.GetOperatorType(), reason.what());
      // ONNX Runtime only logs an error made while claiming, so that is left to Compile.
      return options_.strict;
    }
  }

  std::string Lacking() const {
    std::string text;
    for (const auto& [op, reason] : lacking_)
      text.append(text.empty() ? "" : ", ").append(op).append(" (").append(reason).append(")");
    return text;
  }

  // tenon has the even stages and the host the odd ones. A node goes in the first that is not
  // before those of its inputs, which makes the fewest subgraphs that have no cycle among them.
  void Claim(Ort::ConstGraph graph, OrtEpGraphSupportInfo* support) {
    const size_t known = lacking_.size();
    std::map<std::string, int> stage_of;
    std::map<int, std::vector<const OrtNode*>> claimed;
    for (const Ort::ConstNode& node : graph.GetNodes()) {
      int stage = 0;
      for (const auto& inputs : {node.GetInputs(), node.GetImplicitInputs()}) {
        for (const Ort::ConstValueInfo& input : inputs)
          stage = std::max(stage, input != nullptr ? stage_of[input.GetName()] : 0);
      }
      const bool takes = node.GetEpName().empty() && Takes(node);
      if ((stage % 2 == 0) != takes) ++stage;
      if (takes) claimed[stage].push_back(node);
      for (const Ort::ConstValueInfo& output : node.GetOutputs()) {
        if (output != nullptr) stage_of[output.GetName()] = stage;
      }
    }
    const OrtNodeFusionOptions fusion{ORT_API_VERSION, /*drop_constant_initializers=*/false};
    for (const auto& [stage, nodes] : claimed) {
      Ort::ThrowOnError(Ort::GetEpApi().EpGraphSupportInfo_AddNodesToFuse(support, nodes.data(),
                                                                          nodes.size(), &fusion));
    }
    if (lacking_.size() > known && !options_.strict) {
      ORT_CXX_LOG(logger_, ORT_LOGGING_LEVEL_WARNING,
                  ("these stay with ONNX Runtime, as tenon lacks them: " + Lacking()).c_str());
    }
  }

  Options options_;
  Ort::Logger logger_;
  std::map<std::string, std::string> lacking_;  // A reason for each op.
};

OrtStatus* OfferHostProcessor(OrtEpFactory* factory, const OrtHardwareDevice* const* devices,
                              size_t count, OrtEpDevice** offered, size_t most,
                              size_t* offered_count) noexcept {
  const auto* const* found =
      std::find_if(devices, devices + count, [](const OrtHardwareDevice* device) {
        return Ort::GetApi().HardwareDevice_Type(device) == OrtHardwareDeviceType_CPU;
      });
  *offered_count = found != devices + count && most > 0 ? 1 : 0;
  if (*offered_count == 0) return nullptr;
  return ForOrt([&] {
    Ort::ThrowOnError(Ort::GetEpApi().CreateEpDevice(factory, *found, nullptr, nullptr, offered));
  });
}

// Tensors are the host's on every tenon device, so it has no allocator, transfer or stream.
OrtEpFactory NewFactory() {
  OrtEpFactory factory{};
  factory.ort_version_supported = ORT_API_VERSION;
  factory.GetName = [](const OrtEpFactory* /*self*/) noexcept { return kName; };
  factory.GetVendor = [](const OrtEpFactory* /*self*/) noexcept { return "tenon"; };
  factory.GetVendorId = [](const OrtEpFactory* /*self*/) noexcept { return 0U; };
  factory.GetVersion = [](const OrtEpFactory* /*self*/) noexcept { return "0.1.0"; };
  factory.GetSupportedDevices = OfferHostProcessor;
  factory.CreateEp = [](OrtEpFactory* /*self*/, const OrtHardwareDevice* const* /*devices*/,
                        const OrtKeyValuePairs* const* /*metadata*/, size_t /*count*/,
                        const OrtSessionOptions* session, const OrtLogger* logger,
                        OrtEp** provider) noexcept {
    return ForOrt([&] {
      *provider = std::make_unique<Provider>(OptionsOf(Ort::ConstSessionOptions(session)), logger)
                      .release();
    });
  };
  factory.ReleaseEp = [](OrtEpFactory* /*self*/, OrtEp* provider) noexcept {
    delete static_cast<Provider*>(provider);
  };
  factory.CreateAllocator = [](OrtEpFactory* /*self*/, const OrtMemoryInfo* /*memory*/,
                               const OrtKeyValuePairs* /*options*/,
                               OrtAllocator** allocator) noexcept -> OrtStatus* {
    *allocator = nullptr;
    return nullptr;
  };
  factory.ReleaseAllocator = [](OrtEpFactory* /*self*/, OrtAllocator* /*allocator*/) noexcept {};
  factory.CreateDataTransfer = [](OrtEpFactory* /*self*/,
                                  OrtDataTransferImpl** transfer) noexcept -> OrtStatus* {
    *transfer = nullptr;
    return nullptr;
  };
  factory.IsStreamAware = [](const OrtEpFactory* /*self*/) noexcept { return false; };
  return factory;
}

}  // namespace
}  // namespace tenon::onnxruntime

extern "C" OrtStatus* CreateEpFactories(const char* /*name*/, const OrtApiBase* base,
                                        const OrtLogger* /*logger*/, OrtEpFactory** factories,
                                        size_t most, size_t* count) {
  const OrtApi* api = base->GetApi(ORT_API_VERSION);
  if (api == nullptr)
    return base->GetApi(1)->CreateStatus(ORT_FAIL, "tenon needs ONNX Runtime 1.24 or later");
  Ort::InitApi(api);
  return tenon::onnxruntime::ForOrt([&] {
    tenon::onnxruntime::Tenon();
    *count = std::min<size_t>(most, 1);
    if (*count == 1) *factories = new OrtEpFactory(tenon::onnxruntime::NewFactory());
  });
}

extern "C" OrtStatus* ReleaseEpFactory(OrtEpFactory* factory) {
  delete factory;
  return nullptr;
}
