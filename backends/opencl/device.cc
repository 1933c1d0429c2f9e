#include "device.h"

#include <bit>
#include <deque>
#include <string>
#include <vector>

namespace tenon::opencl {
namespace {

constexpr size_t kPreferredGroupSize = 64;

// Empty where the query fails, as it does with no platform or no device.
template <typename Id>
std::vector<Id> ListOf(const auto& query) {
  cl_uint count = 0;
  if (query(0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
  std::vector<Id> ids(count);
  return query(count, ids.data(), nullptr) == CL_SUCCESS ? ids : std::vector<Id>();
}

// Never destroyed, as tensors may outlive static destructors.
std::deque<Device>& AllDevices() {
  static auto* const devices = [] {
    auto found = std::make_unique<std::deque<Device>>();
    for (cl_platform_id platform : ListOf<cl_platform_id>(clGetPlatformIDs)) {
      const auto query = [&](cl_uint room, cl_device_id* ids, cl_uint* count) {
        return clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, room, ids, count);
      };
      for (cl_device_id id : ListOf<cl_device_id>(query)) {
        found->emplace_back(static_cast<int>(found->size()), id);
      }
    }
    return found.release();
  }();
  return *devices;
}

// Whether one of the device's lists of words holds `word`.
bool Lists(cl_device_id id, cl_device_info list, const std::string& word) {
  size_t size = 0;
  if (clGetDeviceInfo(id, list, 0, nullptr, &size) != CL_SUCCESS || size == 0) return false;
  std::string text(size, ' ');
  if (clGetDeviceInfo(id, list, size, text.data(), nullptr) != CL_SUCCESS) return false;
  text.back() = ' ';
  return (" " + text).find(" " + word + " ") != std::string::npos;
}

Features FeaturesOf(cl_device_id id) {
  const auto floats = Info<cl_device_fp_config>(clGetDeviceInfo, id, CL_DEVICE_SINGLE_FP_CONFIG);
  return (Lists(id, CL_DEVICE_EXTENSIONS, "cl_khr_fp64") ? kDoubles : 0) |
         (Lists(id, CL_DEVICE_EXTENSIONS, "cl_khr_int64_base_atomics") ? kWideAtomics : 0) |
         ((floats & CL_FP_DENORM) != 0 ? kDenormals : 0) |
         ((floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0 ? kExactDivision : 0);
}

// What every kernel needs and the device lacks, or null.
const char* MissingBasics(cl_device_id id) {
  if (Info<cl_bool>(clGetDeviceInfo, id, CL_DEVICE_COMPILER_AVAILABLE) == CL_FALSE) {
    return "a compiler";
  }
  if (Info<cl_bool>(clGetDeviceInfo, id, CL_DEVICE_ENDIAN_LITTLE) == CL_FALSE) {
    return "little-endian memory";
  }
  const bool has_longs = Lists(id, CL_DEVICE_PROFILE, "FULL_PROFILE") ||
                         Lists(id, CL_DEVICE_EXTENSIONS, "cles_khr_int64");
  return has_longs ? nullptr : "64-bit integers";
}

}  // namespace

int Device::Count() { return static_cast<int>(AllDevices().size()); }

Status Device::Find(int index, Device** device) {
  if (index < 0 || index >= Count()) {
    return sdk::InvalidArgument("there is no opencl:", index, ": OpenCL has ", Count(), " devices");
  }
  *device = &AllDevices()[index];
  return (*device)->Open();
}

Device::Device(int index, cl_device_id id) : index_(index), id_(id) {}

Status Device::Open() {
  const std::scoped_lock lock(opening_);
  if (programs_ != nullptr) return OkStatus();
  if (const char* missing = MissingBasics(id_)) {
    return sdk::Error(TENON_FAILED_PRECONDITION, "opencl:", index_, " lacks ", missing,
                      ", which every kernel needs");
  }
  const std::array<cl_context_properties, 3> properties{
      CL_CONTEXT_PLATFORM, Info<cl_context_properties>(clGetDeviceInfo, id_, CL_DEVICE_PLATFORM)};
  cl_int code = CL_SUCCESS;
  context_.reset(clCreateContext(properties.data(), 1, &id_, nullptr, nullptr, &code));
  TENON_SDK_RETURN_IF_ERROR(Check(code, "create a context"));
  features_ = FeaturesOf(id_);
  const auto largest_group = Info<size_t>(clGetDeviceInfo, id_, CL_DEVICE_MAX_WORK_GROUP_SIZE);
  group_size_ = std::bit_floor(std::clamp<size_t>(largest_group, 1, kPreferredGroupSize));
  local_bytes_ = Info<cl_ulong>(clGetDeviceInfo, id_, CL_DEVICE_LOCAL_MEM_SIZE);
  programs_ = std::make_unique<Programs>(context(), id_, features_, group_size_);
  return OkStatus();
}

Status Device::Require(Features needs) const {
  constexpr std::array<std::pair<Features, const char*>, 4> kNames{{
      {kDoubles, "float64 (cl_khr_fp64)"},
      {kWideAtomics, "64-bit atomics (cl_khr_int64_base_atomics)"},
      {kDenormals, "float32 denormals"},
      {kExactDivision, "correctly rounded float32 division"},
  }};
  for (const auto& [feature, name] : kNames) {
    if ((needs & ~features_ & feature) != 0)
      return sdk::Decline("opencl:", index_, " lacks ", name);
  }
  return OkStatus();
}

Status Device::Allocate(size_t bytes, const void* contents, OwnedMemory* memory) const {
  const cl_mem_flags flags = CL_MEM_READ_WRITE | (contents != nullptr ? CL_MEM_COPY_HOST_PTR : 0);
  cl_int code = CL_SUCCESS;
  memory->reset(clCreateBuffer(context(), flags, bytes, const_cast<void*>(contents), &code));
  if (code == CL_SUCCESS) return OkStatus();
  return Check(code,
               "allocate " + std::to_string(bytes) + " bytes on opencl:" + std::to_string(index_));
}

Status Device::CreateQueue(OwnedQueue* queue) const {
  cl_int code = CL_SUCCESS;
  queue->reset(clCreateCommandQueue(context(), id_, 0, &code));
  return Check(code, "create a queue");
}

}  // namespace tenon::opencl
