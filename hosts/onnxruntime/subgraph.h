// The nodes that ONNX Runtime has fused for the provider, run as one tenon graph.
#pragma once

#include <deque>
#include <list>
#include <memory>
#include <mutex>

#include "tenon/hosts/onnxruntime/node.h"

namespace tenon::onnxruntime {

struct Options {
  bool exact = false;
  bool strict = false;
  bool autotune = false;
  std::string device = "cpu";
  int32_t host_thread_count = 0;
};

class Subgraph : public OrtNodeComputeInfo {
 public:
  Subgraph(Ort::ConstGraph graph, Ort::ConstNode fused, Options options);

 private:
  // Null for shapes whose results' sizes depend on the data.
  using Prepared = std::shared_ptr<TenonPreparedGraph>;

  void Run(const Ort::KernelContext& context);
  void Record(const Ort::KernelContext& context);
  Prepared PreparedFor(const std::vector<int64_t>& shapes, const TenonRequest& request);
  void Evaluate(const Ort::KernelContext& context, TenonRequest request) const;

  struct Input {
    std::string name;
    bool is_constant;
  };

  Options options_;
  std::vector<Input> inputs_;
  std::vector<std::string> outputs_;
  std::deque<Node> nodes_;

  std::mutex mutex_;
  // Recorded at the first run, which is when ONNX Runtime lends the weights where they will stay.
  std::shared_ptr<TenonGraph> graph_;
  std::list<std::pair<std::vector<int64_t>, Prepared>> recent_;  // The newest first.
};

}  // namespace tenon::onnxruntime
