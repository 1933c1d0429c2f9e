#include "tenon/tools/cli/request.h"

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "tenon/core/device_context.h"
#include "tenon/tools/conformance/samples.h"
#include "tenon/tools/npy/npy.h"

namespace tenon::cli {
namespace {

absl::StatusOr<Attribute> ParseList(std::string_view text) {
  if (text.size() >= 2 && (text.front() == '[' || text.front() == '(') &&
      (text.back() == ']' || text.back() == ')')) {
    text = text.substr(1, text.size() - 2);
  }
  std::vector<int64_t> values;
  if (text.empty()) return IntList();
  for (const std::string_view item : absl::StrSplit(text, ',')) {
    if (!absl::SimpleAtoi(item, &values.emplace_back())) {
      return InvalidArgument("must be integers with commas between, such as 3,3");
    }
  }
  return IntList(values);
}

// x.npy, then :DTYPE, :channels_last or both.
absl::StatusOr<Tensor> ReadAndConvert(const std::string& word) {
  constexpr std::string_view kMark = ".npy:";
  const size_t mark = word.rfind(kMark);
  if (mark == std::string::npos || word.ends_with(".npy")) return ReadNpy(word);
  TENON_ASSIGN_OR_RETURN(const Tensor stored, ReadNpy(word.substr(0, mark + kMark.size() - 1)));
  TensorMeta meta = stored.meta();
  for (const std::string_view part : absl::StrSplit(word.substr(mark + kMark.size()), ':')) {
    const absl::StatusOr<DType> dtype = ParseDType(part);
    if (!dtype.ok() && part != Name(kChannelsLast)) {
      return InvalidArgument("'", part, "' in ", word, " must be a dtype or channels_last");
    }
    meta.dtype = dtype.value_or(meta.dtype);
    if (!dtype.ok()) meta.layout = kChannelsLast;
  }
  TENON_ASSIGN_OR_RETURN(Tensor converted, Tensor::Empty(meta));
  TENON_RETURN_IF_ERROR(DeviceContext().Copy(stored, &converted));
  return converted;
}

// A file, or random values for a word such as float32:8x3x224x224:channels_last.
absl::StatusOr<Tensor> ReadOrMakeUp(const std::string& word, uint64_t seed) {
  const std::vector<std::string_view> parts = absl::StrSplit(word, ':');
  const absl::StatusOr<DType> dtype = ParseDType(parts[0]);
  if (parts.size() == 1 || !dtype.ok() || word.ends_with(".npy")) return ReadAndConvert(word);
  TensorMeta meta{{}, *dtype, parts.size() == 3 ? kChannelsLast : kContiguous};
  bool well_formed = parts.size() == 2 || (parts.size() == 3 && parts[2] == Name(kChannelsLast));
  for (const std::string_view size : absl::StrSplit(parts[1], 'x', absl::SkipEmpty())) {
    well_formed &= absl::SimpleAtoi(size, &meta.shape.emplace_back());
  }
  if (!well_formed) {
    return InvalidArgument("'", word,
                           "' must be written as float32:2x3x4 or float32:2x3x4:channels_last");
  }
  TENON_RETURN_IF_ERROR(meta.ByteSize().status());
  conformance::Random random(seed);
  const auto data = IsInteger(*dtype) ? conformance::Data::kPositive : conformance::Data::kOrdinary;
  return Sample(*dtype, meta.shape, data, random).Clone(meta.layout);
}

absl::Status SetInput(size_t index, const std::string& word, Device device, Request& request) {
  const Op& op = *request.op;
  if (!request.inputs[index].is_absent()) {
    return InvalidArgument(op.name(), ": input ", op.inputs()[index].name, " is given twice");
  }
  if (const std::optional<Scalar> scalar = ParseScalar(word);
      scalar && op.inputs()[index].is_operand) {
    request.inputs[index] = *scalar;
    return absl::OkStatus();
  }
  TENON_ASSIGN_OR_RETURN(const Tensor on_host, ReadOrMakeUp(word, index));
  TENON_ASSIGN_OR_RETURN(request.tensors.emplace_back(), on_host.To(device));
  request.inputs[index] = request.tensors.back();
  return absl::OkStatus();
}

absl::Status SetAttribute(const AttributeSpec& spec, std::string_view text, Request& request) {
  absl::StatusOr<Attribute> value = ParseAttribute(text, spec.type);
  if (!value.ok()) {
    return InvalidArgument(request.op->name(), ": attribute ", spec.name, " is '", text, "', but ",
                           value.status().message());
  }
  request.attributes.push_back({spec.name, *std::move(value)});
  return absl::OkStatus();
}

}  // namespace

std::optional<Scalar> ParseScalar(std::string_view text) {
  if (absl::EqualsIgnoreCase(text, "true")) return true;
  if (absl::EqualsIgnoreCase(text, "false")) return false;
  if (int64_t value = 0; absl::SimpleAtoi(text, &value)) return value;
  if (uint64_t value = 0; absl::SimpleAtoi(text, &value)) return value;
  double real = 0;
  if (!absl::SimpleAtod(text, &real)) return std::nullopt;
  const bool is_integer = text.find_first_not_of("+-0123456789") == std::string_view::npos;
  return is_integer ? Scalar::HugeInteger(real) : real;
}

absl::StatusOr<Attribute> ParseAttribute(std::string_view text, AttributeType type) {
  if (type == AttributeType::kIntList) return ParseList(text);
  const bool is_text = type == AttributeType::kString || type == AttributeType::kDType;
  std::optional<Attribute> value = is_text ? Attribute(text) : Attribute();
  if (const std::optional<Scalar> number = ParseScalar(text); number && !is_text) value = *number;
  if (type == AttributeType::kBool && (text == "0" || text == "1")) value = text == "1";
  value = value->As(type);
  if (!value) return InvalidArgument("must be of type ", Name(type));
  return *std::move(value);
}

absl::Status ParseRequest(absl::Span<const std::string> words, std::string_view device_name,
                          Request* request) {
  TENON_ASSIGN_OR_RETURN(const Device device,
                         Device::Parse(device_name.empty() ? "cpu" : device_name));
  if (words.empty()) return InvalidArgument("name an op; `tenon ops` lists them");
  TENON_ASSIGN_OR_RETURN(request->op, FindOp(words[0]));
  const Op& op = *request->op;
  request->inputs.resize(op.inputs().size());
  size_t positional = 0;
  for (const std::string& word : words.subspan(1)) {
    const size_t equals = word.find('=');
    const std::string name = equals == std::string::npos ? "" : word.substr(0, equals);
    const std::string value = word.substr(equals + 1);
    if (const int attribute = op.FindAttribute(name); attribute >= 0) {
      TENON_RETURN_IF_ERROR(SetAttribute(op.attributes()[attribute], value, *request));
    } else if (const int input = op.FindInput(name); input >= 0) {
      TENON_RETURN_IF_ERROR(SetInput(input, value, device, *request));
    } else if (!name.empty() && !word.ends_with(".npy")) {  // A file's name may hold a '='.
      return InvalidArgument(op.name(), ": there is no attribute '", name, "' in ", op.Signature());
    } else if (positional == request->inputs.size()) {
      return InvalidArgument(op.name(), ": '", word, "' is one input too many for ",
                             op.Signature());
    } else {
      TENON_RETURN_IF_ERROR(SetInput(positional++, word, device, *request));
    }
  }
  return absl::OkStatus();
}

}  // namespace tenon::cli
