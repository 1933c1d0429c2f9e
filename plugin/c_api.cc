// The table of functions, and those of them that need no registrar, call or request.
#include "tenon/plugin/c_api.h"

#include "tenon/core/fallback.h"
#include "tenon/infermeta/histogram.h"
#include "tenon/kernels/functors/bin_rule.h"
#include "tenon/plugin/internal/c_values.h"
#include "tenon/plugin/internal/call_frame.h"
#include "tenon/plugin/internal/host_request.h"
#include "tenon/plugin/internal/registrar.h"
#include "tenon/plugin/loader.h"

namespace tenon::internal {
namespace {

static_assert(TENON_BINS_CONSTANT == static_cast<int>(BinRule::Kind::kConstant));

TenonError* ConvertScalar(const TenonScalar* scalar, TenonDType dtype, void* value) noexcept {
  return ForC([&]() -> absl::Status {
    TENON_ASSIGN_OR_RETURN(const Scalar number, ReadScalar(scalar));
    TENON_ASSIGN_OR_RETURN(const DType wanted, ReadDType(dtype));
    VisitDType(wanted, [&]<typename T>() {
      const T converted = number.To<T>();
      std::memcpy(value, &converted, sizeof(T));
    });
    return absl::OkStatus();
  });
}

absl::StatusOr<HistogramRequest> ReadBins(int64_t bins, const TenonScalar* min,
                                          const TenonScalar* max) {
  TENON_ASSIGN_OR_RETURN(const Scalar low, ReadScalar(min));
  TENON_ASSIGN_OR_RETURN(const Scalar high, ReadScalar(max));
  TENON_RETURN_IF_ERROR(CheckBins(bins, low, high));
  return HistogramRequest{bins, low, high};
}

TenonInt128 ToInt128(absl::int128 value) {
  return {absl::Int128Low64(value), absl::Int128High64(value)};
}

TenonError* ResolveBins(TenonDType dtype, int64_t bins, const TenonScalar* min,
                        const TenonScalar* max, const TenonScalar* least,
                        const TenonScalar* greatest, TenonBinRule* result) noexcept {
  return ForC([&]() -> absl::Status {
    TENON_RETURN_IF_ERROR(ReadSized(result, "the rule").status());
    TENON_ASSIGN_OR_RETURN(const DType data, ReadDType(dtype));
    TENON_ASSIGN_OR_RETURN(const HistogramRequest request, ReadBins(bins, min, max));
    std::optional<DataRange> range;
    if (least != nullptr || greatest != nullptr) {
      TENON_ASSIGN_OR_RETURN(const HistogramRequest found, ReadBins(bins, least, greatest));
      range = {found.min, found.max};
    }
    const BinRule rule = RuleFor(data, request, [&] { return range; });
    const BinEdges& edges = rule.edges();
    const TenonBinRule whole{result->struct_size,
                             static_cast<TenonBinKind>(rule.kind()),
                             bins,
                             edges.min(),
                             edges[bins],
                             edges.step(),
                             edges.is_halved(),
                             edges.rounds_to_float(),
                             ToInt128(rule.whole_min()),
                             ToInt128(rule.whole_span())};
    std::memcpy(result, &whole, std::min(whole.struct_size, sizeof(whole)));
    return absl::OkStatus();
  });
}

TenonError* Synchronize(const TenonQueue* queue) noexcept {
  return ForC([&]() -> absl::Status {
    TENON_ASSIGN_OR_RETURN(const Queue given, ReadQueue(queue));
    return given.Synchronize();
  });
}

TenonError* Load(const char* path) noexcept {
  return ForC([&] { return LoadPlugin(ReadString(path)); });
}

TenonError* SetPolicy(const char* name) noexcept {
  return ForC([&]() -> absl::Status {
    TENON_ASSIGN_OR_RETURN(const FallbackPolicy policy, ParseFallbackPolicy(ReadString(name)));
    SetFallbackPolicy(policy);
    return absl::OkStatus();
  });
}

constexpr TenonApi WithoutGraphs() {
  TenonApi api{};
  api.struct_size = sizeof(TenonApi);
  api.interface_version = TENON_INTERFACE_VERSION;
  api.make_error = MakeError;
  api.error_code = CodeOf;
  api.error_message = MessageOf;
  api.free_error = FreeError;
  api.add_device_runtime = AddDeviceRuntime;
  api.add_op = AddOp;
  api.add_kernel = AddKernel;
  api.set_output = CallFrame::SetOutput;
  api.set_key_dtype = CallFrame::SetKeyDType;
  api.scratch = CallFrame::Scratch;
  api.parallel_for = CallFrame::ParallelFor;
  api.convert_scalar = ConvertScalar;
  api.resolve_bins = ResolveBins;
  api.call = Serve;
  api.synchronize = Synchronize;
  api.load_plugin = Load;
  api.set_fallback_policy = SetPolicy;
  api.add_elementwise_op = AddElementwiseOp;
  api.add_program_kernel = AddProgramKernel;
  api.add_linked = AddLinked;
  api.vjp = ServeVjp;
  return api;
}

}  // namespace

TenonApi& TheApi() {
  static constinit TenonApi api = WithoutGraphs();
  return api;
}

}  // namespace tenon::internal

const TenonApi* TenonGetApi() { return &tenon::internal::TheApi(); }
