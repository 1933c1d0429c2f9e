#include "tenon/plugin/internal/c_values.h"

#include <cstdlib>

// The message lies behind it, in the same block.
struct TenonError {
  TenonCode code;
  const char* message;
};

namespace tenon::internal {
namespace {

static_assert(TENON_FLOAT64 == static_cast<int>(DType::kFloat64));
static_assert(TENON_ANY_LAYOUT == static_cast<int>(Layout::kAny));
static_assert(TENON_ATTRIBUTE_INT_LIST == static_cast<int>(AttributeType::kIntList));
static_assert(TENON_DECLINED == static_cast<int>(absl::StatusCode::kUnimplemented));
static_assert(TENON_MAX_RANK == kMaxRank && TENON_UNKNOWN_DIM == kUnknownDim);

constinit TenonError no_memory_for_an_error{TENON_OUT_OF_MEMORY, "out of memory"};

TenonError* NewError(TenonCode code, std::string_view message) noexcept {
  auto* block = static_cast<char*>(std::malloc(sizeof(TenonError) + message.size() + 1));
  if (block == nullptr) return &no_memory_for_an_error;
  char* text = block + sizeof(TenonError);
  *std::ranges::copy(message, text).out = '\0';
  const bool is_known = code > 0 && code <= static_cast<int>(absl::StatusCode::kUnauthenticated);
  return new (block) TenonError{is_known ? code : TENON_INTERNAL, text};
}

absl::StatusOr<Attribute> ReadValue(const TenonAttribute& given) {
  switch (given.type) {
    case TENON_ATTRIBUTE_NONE:
      return Attribute();
    case TENON_ATTRIBUTE_BOOL:
      return Attribute(given.integer != 0);
    case TENON_ATTRIBUTE_INT:
    case TENON_ATTRIBUTE_INT64:
      return Attribute(given.integer);
    case TENON_ATTRIBUTE_FLOAT:
    case TENON_ATTRIBUTE_DOUBLE:
      return Attribute(given.real);
    case TENON_ATTRIBUTE_SCALAR:
      return ReadScalar(&given.scalar);
    case TENON_ATTRIBUTE_STRING:
      return Attribute(given.string);
    case TENON_ATTRIBUTE_DTYPE:
      return ReadDType(given.integer);
    case TENON_ATTRIBUTE_INT_LIST: {
      TENON_ASSIGN_OR_RETURN(const IntSpan list,
                             ReadArray(given.integers, given.count, "integers"));
      return Attribute(IntList(list));
    }
    default:
      return InvalidArgument("its type is ", given.type, ", but must be a TenonAttributeType");
  }
}

}  // namespace

TenonError* MakeError(TenonCode code, const char* message) noexcept {
  return NewError(code, ReadString(message));
}

TenonCode CodeOf(const TenonError* error) noexcept { return error == nullptr ? 0 : error->code; }

const char* MessageOf(const TenonError* error) noexcept {
  return error == nullptr ? "" : error->message;
}

void FreeError(TenonError* error) noexcept {
  if (error != &no_memory_for_an_error) std::free(error);
}

TenonError* ToError(const absl::Status& status) noexcept {
  return status.ok() ? nullptr : NewError(status.raw_code(), status.message());
}

absl::Status ToStatus(TenonError* error) {
  if (error == nullptr) return absl::OkStatus();
  const std::unique_ptr<TenonError, void (*)(TenonError*)> owned(error, FreeError);
  return {static_cast<absl::StatusCode>(error->code), error->message};
}

absl::StatusOr<DType> ReadDType(int64_t dtype) {
  if (dtype >= 0 && dtype < std::ssize(kAllDTypes)) return static_cast<DType>(dtype);
  return InvalidArgument("the dtype is ", dtype, ", but must be a TenonDType");
}

absl::StatusOr<Layout> ReadLayout(TenonLayout layout) {
  if (layout >= 0 && layout <= TENON_ANY_LAYOUT) return static_cast<Layout>(layout);
  return InvalidArgument("the layout is ", layout, ", but must be a TenonLayout");
}

absl::StatusOr<Scalar> ReadScalar(const TenonScalar* scalar) {
  if (scalar == nullptr) return InvalidArgument("the scalar is null");
  switch (scalar->kind) {
    case TENON_SCALAR_INTEGER:
      return Scalar(scalar->integer);
    case TENON_SCALAR_REAL:
      return Scalar(scalar->real);
    case TENON_SCALAR_BOOL:
      return Scalar(scalar->integer != 0);
    case TENON_SCALAR_UNSIGNED:
      return Scalar(static_cast<uint64_t>(scalar->integer));
    case TENON_SCALAR_HUGE:
      return Scalar::HugeInteger(scalar->real);
    default:
      return InvalidArgument("the scalar's kind is ", scalar->kind,
                             ", but must be a TenonScalarKind");
  }
}

absl::StatusOr<NamedAttribute> ReadAttribute(const TenonAttribute* attribute) {
  TENON_ASSIGN_OR_RETURN(const TenonAttribute given, ReadSized(attribute, "an attribute"));
  const std::string_view name = ReadString(given.name);
  absl::StatusOr<Attribute> value = ReadValue(given);
  if (!value.ok()) return Prefixed(absl::StrCat("attribute ", name), value.status());
  return NamedAttribute{name, *std::move(value)};
}

absl::StatusOr<Queue> ReadQueue(const TenonQueue* queue) {
  if (queue == nullptr) return InvalidArgument("the queue is null");
  TENON_ASSIGN_OR_RETURN(
      const Device device,
      Device::Parse(absl::StrCat(ReadString(queue->device_kind), ":", queue->device_index)));
  return Queue(device, queue->handle);
}

TenonScalar ToC(const Scalar& scalar) {
  const auto real = scalar.To<double>();
  if (scalar.is_floating()) return {TENON_SCALAR_REAL, 0, real};
  if (scalar.is_bool()) return {TENON_SCALAR_BOOL, scalar.To<int64_t>(), real};
  if (scalar.IsExactIn(DType::kInt64)) return {TENON_SCALAR_INTEGER, scalar.To<int64_t>(), real};
  if (!scalar.IsExactIn(DType::kUInt64)) return {TENON_SCALAR_HUGE, 0, real};
  return {TENON_SCALAR_UNSIGNED, static_cast<int64_t>(scalar.To<uint64_t>()), real};
}

TenonAttribute ToC(const std::string& name, const Attribute& attribute) {
  TenonAttribute result{};
  result.struct_size = sizeof(result);
  result.name = name.c_str();
  result.type = static_cast<TenonAttributeType>(attribute.type());
  if (const auto* value = attribute.GetIf<bool>()) result.integer = *value ? 1 : 0;
  if (const auto* value = attribute.GetIf<int>()) result.integer = *value;
  if (const auto* value = attribute.GetIf<int64_t>()) result.integer = *value;
  if (const auto* value = attribute.GetIf<DType>()) result.integer = static_cast<int>(*value);
  if (const auto* value = attribute.GetIf<float>()) result.real = *value;
  if (const auto* value = attribute.GetIf<double>()) result.real = *value;
  if (const auto* value = attribute.GetIf<Scalar>()) result.scalar = ToC(*value);
  if (const auto* value = attribute.GetIf<std::string>()) result.string = value->c_str();
  if (const auto* value = attribute.GetIf<IntList>()) {
    result.integers = IntSpan(*value).data();
    result.count = IntSpan(*value).size();
  }
  return result;
}

TenonTensor ToC(const TensorMeta& meta) {
  return {sizeof(TenonTensor),
          static_cast<TenonDType>(meta.dtype),
          static_cast<TenonLayout>(meta.layout),
          meta.rank(),
          meta.shape.data(),
          nullptr,
          0,
          {}};
}

TenonTensor ToC(const Tensor& tensor) {
  TenonTensor result = ToC(tensor.meta());
  result.strides = tensor.strides().data();
  result.numel = tensor.numel();
  result.buffer = ToC(tensor.buffer());
  return result;
}

TenonQueue ToC(const Queue& queue) {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): a kind's name is a std::string.
  return {queue.device().kind().data(), queue.device().index(), queue.handle()};
}

}  // namespace tenon::internal
