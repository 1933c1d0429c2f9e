#pragma once

#include <forward_list>

#include "tenon/core/internal/binding.h"
#include "tenon/python/streams.h"
#include "tenon/python/tensor_import.h"

namespace tenon::python {

// Valid for as long as `text` is.
std::string_view ViewOf(nb::handle text);
// The name in "float32", numpy.float32, numpy.dtype("float32") or torch.float32.
std::string DTypeName(nb::handle value);
bool IsNumPyScalar(nb::handle value);
bool IsSequence(nb::handle value);
// Unset unless `value` is a Python number or a NumPy scalar.
std::optional<Scalar> ToScalar(nb::handle value);
// Unset unless `value` is a list or tuple of int64s. With `none_is_unknown`, None gives -1.
std::optional<Dims> ToIntegers(nb::handle value, bool none_is_unknown);

[[noreturn]] void RaiseWrongType(std::string_view op, std::string_view name, nb::handle value,
                                 std::string_view wanted);

// One call's Python arguments, converted. The objects must outlive it.
class Arguments {
 public:
  // In kMetadata an input is a (shape, dtype) pair, and not a tensor.
  enum class Inputs : uint8_t { kTensors, kMetadata };

  Arguments(const Op& op, Inputs kind);
  Arguments(const Arguments&) = delete;
  Arguments& operator=(const Arguments&) = delete;

  // The queue must be added before any input, since importing one tells its owner the stream.
  void AddPositional(nb::handle value);
  void AddKeyword(nb::handle name, nb::handle value);

  // Adds a whole call's arguments, and binds them.
  internal::Attributes AddAll(nb::handle inputs, const nb::dict& keywords);

  // Raises TypeError for a missing input, or an attribute that is missing or of the wrong type.
  internal::Attributes Bind() const;

  absl::Span<const Operand> inputs() const { return inputs_; }
  absl::Span<const NamedAttribute> attributes() const { return attributes_; }
  const CallOptions& options() const { return options_; }
  // Not valid unless `out=` was given.
  nb::handle out() const { return out_; }
  // Tells `queues` of the inputs.
  void AddInputsTo(CallQueues& queues) const;

 private:
  // Lets an import be made in place, as moving a tensor is a noticeable part of a small call.
  struct Imported {
    Imported(nb::handle object, const ImportRequest& request)
        : tensor(ImportTensor(object, request)) {}
    BoundTensor tensor;
  };

  void SetInput(size_t index, nb::handle value);
  Operand ToOperand(std::string_view name, nb::handle value);
  TensorMeta ToMeta(std::string_view name, nb::handle value) const;
  Attribute ToAttribute(std::string_view name, nb::handle value) const;

  const Op& op_;
  Inputs kind_;
  size_t positional_ = 0;
  internal::Operands inputs_;
  absl::InlinedVector<NamedAttribute, 6> attributes_;
  CallOptions options_;
  nb::handle out_;
  nb::object list_;
  std::forward_list<Imported> imported_;
  std::forward_list<TensorMeta> metas_;
};

}  // namespace tenon::python
