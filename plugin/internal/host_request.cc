#include "tenon/plugin/internal/host_request.h"

#include "tenon/core/internal/host_threads.h"
#include "tenon/core/internal/outputs.h"
#include "tenon/core/vjp.h"
#include "tenon/plugin/internal/c_values.h"
#include "tenon/plugin/internal/request.h"

namespace tenon::internal {
namespace {

TenonError* ServeWith(const TenonRequest* request, const auto& work) noexcept {
  return ForC([&]() -> absl::Status {
    TENON_ASSIGN_OR_RETURN(const TenonRequest given, ReadSized(request, "the request"));
    TENON_ASSIGN_OR_RETURN(const Op* op, FindOp(ReadString(given.op)));
    const ScopedHostThreads threads(given.host_thread_count);
    Request arguments;
    TENON_RETURN_IF_ERROR(Guarded(op->name(), [&] { return arguments.Read(given); }));
    TENON_RETURN_IF_ERROR(work(arguments, *op));
    return Guarded(op->name(), [&] { return arguments.HandOver(given.outputs); });
  });
}

}  // namespace

TenonError* Serve(const TenonRequest* request) noexcept {
  return ServeWith(request, [](Request& call, const Op& op) {
    return CallInto(op, call.inputs(), PointersTo(absl::MakeSpan(call.outputs())),
                    call.attributes(), call.options());
  });
}

TenonError* ServeVjp(const TenonRequest* request, const Managed* grad) noexcept {
  return ServeWith(request, [grad](Request& call, const Op& op) -> absl::Status {
    std::vector<Tensor>& outputs = call.outputs();
    Tensor borrowed;
    TENON_RETURN_IF_ERROR(Guarded(op.name(), [&]() -> absl::Status {
      if (outputs.size() == call.inputs().size() &&
          std::ranges::none_of(outputs, &Tensor::defined)) {
        return Guarded("grad", [&] { return Borrow(grad, borrowed); });
      }
      return InvalidArgument("for gradients, the outputs must be one null for each input");
    }));
    TENON_ASSIGN_OR_RETURN(outputs,
                           Vjp(op, call.inputs(), borrowed, call.attributes(), call.options()));
    outputs.resize(call.inputs().size());
    return absl::OkStatus();
  });
}

}  // namespace tenon::internal
