#include "tenon/ops/dialects/internal/paddle.h"

namespace tenon::internal {

void PaddleOp(MappingDeclaration& op) {
  op.IgnoredAttrs({"use_cudnn", "use_mkldnn", "use_onednn", "is_test", "name", "stop_gradient",
                   "op_role", "op_role_var", "op_namescope", "op_callstack", "op_device",
                   "with_quant_attr"});
  // Any other value asks for quantised or bfloat16 arithmetic.
  op.FixedAttr("use_quantizer", false)
      .FixedAttr("mkldnn_data_type", "float32")
      .FixedAttr("onednn_data_type", "");
}

}  // namespace tenon::internal
