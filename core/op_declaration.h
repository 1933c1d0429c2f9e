// Declaring an op, from tenon's own files or from a user's:
//
//   absl::Status InferScale(InferContext&, const TensorMeta& x, double factor, TensorMeta* out);
//
//   TENON_DECLARE_OP(scale)
//       .Doc("Multiplies x by a factor.")
//       .Input("x")
//       .Attr<double>("factor", 1.0)
//       .Output("out")
//       .Infer(InferScale);
//
// The infermeta function's parameters are deduced and checked against the declaration:
//
//   const TensorMeta&   an input           const Operand&     an operand
//   const TensorMeta*   an optional input  TensorMeta*        an output, to fill in
//   an attribute's type, or std::optional of it
//   G*                  geometry to resolve for the kernels: a trivially copyable struct of at most
//                       512 bytes with a `static constexpr std::string_view kGeometryName`
//
// An output size left at kUnknownDim depends on the data: the kernel allocates that output.
#pragma once

#include "tenon/core/internal/composite.h"
#include "tenon/core/internal/signature.h"
#include "tenon/core/op.h"
#include "tenon/core/tape.h"

namespace tenon {

class OpDeclaration {
 public:
  explicit OpDeclaration(std::string_view name, SourceLocation location = SourceLocation::Here());

  OpDeclaration& Doc(std::string_view text);

  OpDeclaration& Input(std::string_view name) { return Add({std::string(name), false, false}); }
  OpDeclaration& OptionalInput(std::string_view name) {
    return Add({std::string(name), true, false});
  }

  // An input that may be a scalar, or have another dtype than the kernel key's.
  OpDeclaration& OperandInput(std::string_view name) {
    return Add({std::string(name), false, true});
  }
  OpDeclaration& OptionalOperandInput(std::string_view name) {
    return Add({std::string(name), true, true});
  }

  // One or more tensors, as the last input: Call("concat", {a, b, c}). Infermeta and kernels take
  // them as an absl::Span<const Operand>.
  OpDeclaration& ListInput(std::string_view name) {
    return Add({.name = std::string(name), .is_list = true});
  }

  // T is bool, int, int64_t, float, double, Scalar, std::string, DType or IntList.
  template <internal::AttributeValueType T>
  OpDeclaration& Attr(std::string_view name) {
    return AddAttribute({std::string(name), kAttributeTypeOf<T>});
  }
  template <internal::AttributeValueType T>
  OpDeclaration& Attr(std::string_view name, std::type_identity_t<T> default_value) {
    return AddAttribute({std::string(name), kAttributeTypeOf<T>, false, std::move(default_value)});
  }
  template <internal::AttributeValueType T>
  OpDeclaration& OptionalAttr(std::string_view name) {
    return AddAttribute({std::string(name), kAttributeTypeOf<T>, true, Attribute()});
  }

  // Says that the attribute just declared, which has a default, is new in `revision` of the op.
  // Infermeta must call RequireRevision for any other value than the default.
  OpDeclaration& SinceRevision(int revision);

  OpDeclaration& Output(std::string_view name);

  // Each output element depends on the same element of the inputs alone. Kernels then get an `out`
  // that is an input itself, and any-layout kernels get `out` with whatever strides it has.
  OpDeclaration& Elementwise();

  // Elementwise, with a promise that lets eager calls reuse a plan and skip the infermeta function.
  // That function gives one output and keeps no state. It looks at shapes only through
  // InferBroadcast. Under a float32 or float64 key, a scalar operand's value changes nothing but
  // what ReplaceScalar is given.
  OpDeclaration& Broadcasts();

  // The op's one output equals its one input, and `out` may be on another device. The devices'
  // runtimes then move the data, and no kernel runs.
  OpDeclaration& Transfers();

  // For tenon's own ops: a user's op may have the same name, and then wins calls by that name.
  OpDeclaration& Shadowable() {
    op_.is_shadowable_ = true;
    return *this;
  }

  template <typename Result, typename... Params>
  OpDeclaration& Infer(Result (*infer)(InferContext&, Params...)) {
    constexpr bool kReturnsStatus = std::is_same_v<Result, absl::Status>;
    static_assert(kReturnsStatus, "an infermeta function returns absl::Status");
    if constexpr (kReturnsStatus) infer_ = internal::EraseInfer(infer);
    return *this;
  }

  // Defines the op as calls of other ops, for any call that no kernel takes. `composite` has a
  // kernel's parameters, after the options to make those calls with. Its tensors have any strides,
  // and its outputs lie apart from its inputs. It is exact where its parts are.
  template <typename... Params>
  OpDeclaration& Composite(absl::Status (*composite)(const CallOptions&, Params...)) {
    op_.is_composite_ = true;
    composite_ = internal::EraseComposite(composite);
    return *this;
  }

  // The same, written on a tape, which keeps errors for it. `rule` gives each output.
  OpDeclaration& Composite(std::function<void(Tape&)> rule);

  // The gradient of each input, as calls of other ops: see tape.h.
  OpDeclaration& Gradient(std::function<void(Tape&)> rule);

  // A call for the conformance kit, which draws the data: Case({{"x", {2, 3}}, {"factor", 0.5}}).
  // An input has a shape, or else is that scalar. A list's name comes once for each tensor.
  OpDeclaration& Case(absl::Span<const NamedAttribute> arguments);

  // How far the kit lets a kernel's floating results be from the reference's: so many units in the
  // last place, or else `absolute`. By default they must have the same bits.
  OpDeclaration& Ulps(int ulps, double absolute = 0);

  // Applies `declare`, for ops that share part of a declaration.
  OpDeclaration& With(void (*declare)(OpDeclaration&)) {
    declare(*this);
    return *this;
  }

 private:
  friend struct internal::DeclarationAccess;
  friend struct internal::OpEntry;

  OpDeclaration& Add(InputSpec input);
  OpDeclaration& AddAttribute(AttributeSpec attribute);

  // Not OK if the declaration contradicts itself or its infermeta function.
  absl::Status Check() const;

  Op op_;
  bool broadcasts_ = false;
  std::string_view prerequisite_;
  internal::Erased<absl::Status, InferContext> infer_;
  internal::Erased<absl::Status, const KernelContext> composite_;
  std::function<void(Tape&)> gradient_;
};

// Declares an op at run time. On failure nothing changes.
absl::Status DeclareOp(const OpDeclaration& declaration);

namespace internal {

// Declares an op before main, where an error has no caller: see RegistrationStatus.
struct StaticOp {
  StaticOp(const OpDeclaration& declaration);
};

}  // namespace internal
}  // namespace tenon

// The name may have a namespace: TENON_DECLARE_OP(mine::gelu).
#define TENON_DECLARE_OP(name)                                                     \
  [[maybe_unused]] static const ::tenon::internal::StaticOp TENON_INTERNAL_CONCAT( \
      tenon_op_, __COUNTER__) = ::tenon::OpDeclaration(#name)
