// ATen's counting ops.
#include "tenon/ops/dialects/internal/bincount.h"
#include "tenon/ops/dialects/internal/steps.h"

namespace tenon::internal {
namespace {

absl::StatusOr<Tensor> Histc(const HostCall& call) {
  TENON_ASSIGN_OR_RETURN(const Tensor counts, Run(call, "histogram", call.inputs(),
                                                  {{"bins", call.Attr<int64_t>("bins")},
                                                   {"min", call.Attr<Scalar>("min")},
                                                   {"max", call.Attr<Scalar>("max")}}));
  return CastTo(call, counts, call.tensor(0).dtype());
}

void Counting(MappingDeclaration& op) {
  op.Overloads({"default"}).Input("self").Becomes("x").Output("result");
}

TENON_REGISTER_MAPPING("aten", "histc")
    .With(Counting)
    .Attr<int64_t>("bins", 100)
    .Attr<Scalar>("min", 0)
    .Attr<Scalar>("max", 0)
    .Map(Histc);

TENON_REGISTER_MAPPING("aten", "bincount")
    .With(Counting)
    .Input("weights")
    .Optional()
    .Becomes("weight")
    .Attr<int64_t>("minlength", 0)
    .Map(HostBincount);

}  // namespace
}  // namespace tenon::internal
