#include "tenon/hosts/onnxruntime/subgraph.h"

#include <algorithm>
#include <set>

namespace tenon::onnxruntime {
namespace {

constexpr size_t kMostPrepared = 64;

}  // namespace

Subgraph::Subgraph(Ort::ConstGraph graph, Ort::ConstNode fused, Options options)
    : OrtNodeComputeInfo(), options_(std::move(options)) {
  ort_version_supported = ORT_API_VERSION;
  CreateState = [](OrtNodeComputeInfo* /*self*/, OrtNodeComputeContext* /*context*/,
                   void** state) -> OrtStatus* {
    *state = nullptr;
    return nullptr;
  };
  ReleaseState = [](OrtNodeComputeInfo* /*self*/, void* /*state*/) {};
  Compute = [](OrtNodeComputeInfo* self, void* /*state*/, OrtKernelContext* context) {
    return ForOrt([&] { static_cast<Subgraph*>(self)->Run(Ort::KernelContext(context)); });
  };
  std::set<std::string> constants;
  for (const Ort::ConstValueInfo& initializer : graph.GetInitializers()) {
    if (initializer.IsConstantInitializer()) constants.insert(initializer.GetName());
  }
  for (const Ort::ConstValueInfo& input : fused.GetInputs())
    inputs_.push_back({input.GetName(), constants.contains(input.GetName())});
  for (const Ort::ConstValueInfo& output : fused.GetOutputs()) outputs_.push_back(output.GetName());
  for (const Ort::ConstNode& node : graph.GetNodes()) nodes_.emplace_back(node);
}

void Subgraph::Record(const Ort::KernelContext& context) {
  const std::scoped_lock lock(mutex_);
  if (graph_ != nullptr) return;
  TenonGraph* graph = nullptr;
  Check(Tenon().create_graph(&graph));
  const std::shared_ptr<TenonGraph> owned(graph, Tenon().destroy_graph);
  ValuesByName values;
  for (size_t i = 0; i < inputs_.size(); ++i) {
    TenonValue& value = values[inputs_[i].name];
    Check(inputs_[i].is_constant
              ? Tenon().graph_constant(graph, Lent(context.GetInput(i), /*read_only=*/true).input(),
                                       &value)
              : Tenon().graph_input(graph, &value));
  }
  for (const Node& node : nodes_) node.AddTo(graph, values);
  for (const std::string& output : outputs_) Check(Tenon().graph_output(graph, values.at(output)));
  graph_ = owned;
}

Subgraph::Prepared Subgraph::PreparedFor(const std::vector<int64_t>& shapes,
                                         const TenonRequest& request) {
  const std::scoped_lock lock(mutex_);
  const auto known = std::ranges::find(recent_, shapes,
                                       [](const auto& each) -> const auto& { return each.first; });
  if (known != recent_.end()) {
    if (known->second == nullptr ||
        !Tenon().graph_is_stale(known->second.get(), request.host_thread_count)) {
      recent_.splice(recent_.begin(), recent_, known);
      return known->second;
    }
    recent_.erase(known);
  }
  TenonPreparedGraph* prepared = nullptr;
  TenonError* error =
      Tenon().prepare_graph(graph_.get(), &request, options_.device.c_str(), &prepared);
  if (error != nullptr && Tenon().error_code(error) == TENON_FAILED_PRECONDITION &&
      options_.device == "cpu") {
    Tenon().free_error(error);
  } else {
    Check(error);
  }
  if (recent_.size() == kMostPrepared) recent_.pop_back();
  return recent_.emplace_front(shapes, Prepared(prepared, Tenon().destroy_prepared_graph)).second;
}

void Subgraph::Run(const Ort::KernelContext& context) {
  Record(context);
  std::deque<Lent> lent;
  std::vector<const TenonInput*> inputs;
  std::vector<int64_t> shapes;
  for (size_t i = 0; i < inputs_.size(); ++i) {
    if (inputs_[i].is_constant) continue;
    const Lent& input = lent.emplace_back(context.GetInput(i), /*read_only=*/true);
    inputs.push_back(input.input());
    shapes.push_back(std::ssize(input.shape()));
    shapes.insert(shapes.end(), input.shape().begin(), input.shape().end());
  }
  TenonRequest request{};
  request.struct_size = sizeof(request);
  request.input_count = inputs.size();
  request.inputs = inputs.data();
  request.exact = options_.exact;
  request.keep_stride_order = true;
  request.autotune = options_.autotune;
  request.host_thread_count = options_.host_thread_count;
  const Prepared prepared = PreparedFor(shapes, request);
  if (prepared == nullptr) return Evaluate(context, request);

  std::vector<DLManagedTensorVersioned*> outputs;
  for (size_t i = 0; i < outputs_.size(); ++i) {
    const TenonTensor& meta = *Tenon().graph_output_meta(prepared.get(), i);
    outputs.push_back(
        lent.emplace_back(context.GetOutput(i, meta.shape, meta.rank), /*read_only=*/false)
            .tensor());
  }
  request.output_count = outputs.size();
  request.outputs = outputs.data();
  Check(Tenon().run_graph(prepared.get(), &request, {}));
}

void Subgraph::Evaluate(const Ort::KernelContext& context, TenonRequest request) const {
  std::vector<DLManagedTensorVersioned*> outputs(outputs_.size());
  request.output_count = outputs.size();
  request.outputs = outputs.data();
  Check(Tenon().evaluate_graph(graph_.get(), &request));
  const auto release = [](DLManagedTensorVersioned* tensor) { tensor->deleter(tensor); };
  const std::vector<std::unique_ptr<DLManagedTensorVersioned, decltype(release)>> results(
      outputs.begin(), outputs.end());
  for (size_t i = 0; i < results.size(); ++i) {
    const DLTensor& result = results[i]->dl_tensor;
    Ort::UnownedValue output = context.GetOutput(i, result.shape, result.ndim);
    const size_t bytes =
        output.GetTensorTypeAndShapeInfo().GetElementCount() * result.dtype.bits / 8;
    if (bytes != output.GetTensorSizeInBytes())
      throw Ort::Exception("tenon gave " + outputs_[i] + " another type than the model's",
                           ORT_FAIL);
    std::copy_n(static_cast<const std::byte*>(result.data) + result.byte_offset, bytes,
                static_cast<std::byte*>(output.GetTensorMutableRawData()));
  }
}

}  // namespace tenon::onnxruntime
