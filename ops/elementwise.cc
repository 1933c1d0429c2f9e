#include "tenon/ops/elementwise.h"

#include "tenon/core/internal/typed_call.h"
#include "tenon/core/op_declaration.h"
#include "tenon/infermeta/elementwise.h"

namespace tenon {
namespace {

void Binary(OpDeclaration& op) {
  op.OperandInput("x").OperandInput("y").Output("out").Elementwise();
}

}  // namespace

// Each of these defines an op's two typed functions and begins its declaration.
#define TENON_BINARY_OP(name, Function)                                                           \
  absl::Status Function##Into(const Operand& x, const Operand& y, Tensor* out,                    \
                              const CallOptions& options) {                                       \
    static const internal::OpHandle op(#name);                                                    \
    return op.Call({x, y}, {}, {out}, options);                                                   \
  }                                                                                               \
  absl::StatusOr<Tensor> Function(const Operand& x, const Operand& y,                             \
                                  const CallOptions& options) {                                   \
    return internal::Allocating([&](Tensor* out) { return Function##Into(x, y, out, options); }); \
  }                                                                                               \
  TENON_DECLARE_OP(name).With(Binary)

#define TENON_BINARY_OP_WITH_ALPHA(name, Function)                                             \
  absl::Status Function##Into(const Operand& x, const Operand& y, Tensor* out,                 \
                              const AlphaAttrs& attrs, const CallOptions& options) {           \
    static const internal::OpHandle op(#name);                                                 \
    return op.Call({x, y}, {attrs.alpha}, {out}, options);                                     \
  }                                                                                            \
  absl::StatusOr<Tensor> Function(const Operand& x, const Operand& y, const AlphaAttrs& attrs, \
                                  const CallOptions& options) {                                \
    return internal::Allocating(                                                               \
        [&](Tensor* out) { return Function##Into(x, y, out, attrs, options); });               \
  }                                                                                            \
  TENON_DECLARE_OP(name).With(Binary).Attr<Scalar>("alpha", AlphaAttrs{}.alpha)

TENON_BINARY_OP_WITH_ALPHA(add, Add).Doc("x + alpha * y. On two bools, or.").Infer(InferAdd);
TENON_BINARY_OP_WITH_ALPHA(subtract, Subtract).Doc("x - alpha * y.").Infer(InferSubtract);
TENON_BINARY_OP(multiply, Multiply).Doc("x * y. On two bools, and.").Infer(InferArithmetic);
TENON_BINARY_OP(divide, Divide).Doc("x / y. Integers give float32.").Infer(InferFloatingArithmetic);
TENON_BINARY_OP(maximum, Maximum).Doc("The larger of x and y. NaN wins.").Infer(InferArithmetic);
TENON_BINARY_OP(minimum, Minimum).Doc("The smaller of x and y. NaN wins.").Infer(InferArithmetic);

TENON_BINARY_OP(equal, Equal).Doc("x == y.").Infer(InferComparison<false, false>);
TENON_BINARY_OP(not_equal, NotEqual).Doc("x != y.").Infer(InferComparison<true, true>);
TENON_BINARY_OP(less, Less).Doc("x < y.").Infer(InferComparison<true, false>);
TENON_BINARY_OP(less_equal, LessEqual).Doc("x <= y.").Infer(InferComparison<true, false>);
TENON_BINARY_OP(greater, Greater).Doc("x > y.").Infer(InferComparison<false, true>);
TENON_BINARY_OP(greater_equal, GreaterEqual).Doc("x >= y.").Infer(InferComparison<false, true>);

}  // namespace tenon
