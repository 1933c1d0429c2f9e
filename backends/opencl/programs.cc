#include "programs.h"

#include <bit>
#include <string>
#include <vector>

#include "own_stack.h"
#include "sources.h"

namespace tenon::opencl {
namespace {

std::vector<const char*> SourcesOf(Family family) {
  using namespace sources;  // NOLINT(google-build-using-namespace)
  if (family == Family::kPooling) return {arguments, common, elements, windows, pooling, gradients};
  if (family == Family::kHistogram) return {arguments, common, elements, bins, histogram};
  if (family == Family::kRows) return {arguments, common, elements, rows};
  return {arguments, common, elements, elementwise};
}

// Some drivers print warnings to the host's standard error, hence -w.
std::string OptionsFor(ComputeType type, Features features, size_t group_size) {
  constexpr std::array kTypeNames{"SIGNED", "UNSIGNED", "FLOAT", "DOUBLE"};
  std::string options = "-cl-std=CL1.2 -w -DGROUP_SIZE=" + std::to_string(group_size) +
                        " -DCOMPUTES_IN_" + kTypeNames[static_cast<int>(type)];
  if ((features & kDoubles) != 0) options += " -DHAS_FLOAT64";
  if ((features & kWideAtomics) != 0) options += " -DHAS_WIDE_ATOMICS";
  if ((features & kExactDivision) != 0) options += " -cl-fp32-correctly-rounded-divide-sqrt";
  return options;
}

std::string BuildLog(cl_program program, cl_device_id device) {
  size_t size = 0;
  clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, 0, nullptr, &size);
  std::string log(size, '\0');
  clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, size, log.data(), nullptr);
  return log;
}

}  // namespace

Status Kernel::Enqueue(cl_command_queue queue, int64_t groups, std::span<const Argument> arguments,
                       cl_event* done) {
  size_t bytes = 0;
  for (const Argument& argument : arguments) bytes += argument.passed_bytes();
  if (bytes > kMostArgumentBytes) {
    return sdk::Error(TENON_INTERNAL, "a kernel's arguments take ", bytes,
                      " bytes, but a device need only have room for ", kMostArgumentBytes);
  }
  const std::scoped_lock lock(mutex_);
  for (cl_uint i = 0; i < arguments.size(); ++i) {
    const cl_int code = clSetKernelArg(kernel_.get(), i, arguments[i].size, arguments[i].value);
    TENON_SDK_RETURN_IF_ERROR(Check(code, "set a kernel's argument"));
  }
  const size_t work_items = groups * group_size_;
  return Check(clEnqueueNDRangeKernel(queue, kernel_.get(), 1, nullptr, &work_items, &group_size_,
                                      0, nullptr, done),
               "launch a kernel");
}

Status Programs::Find(const KernelName& name, Kernel** kernel) {
  std::unique_lock finding(mutex_);
  Entry& entry = entries_[{name.family, name.type, name.preamble}];
  finding.unlock();
  const std::scoped_lock lock(entry.mutex);
  if (!entry.kernels.contains(name.function)) {
    TENON_SDK_RETURN_IF_ERROR(OnOwnStack([&] { return AddKernel(name, entry); }));
  }
  *kernel = &entry.kernels.at(name.function);
  return OkStatus();
}

// A kernel that takes many registers may allow a smaller work-group than its device does. The size
// is compiled in, so that kernel comes from another build of its program.
Status Programs::AddKernel(const KernelName& name, Entry& entry) const {
  for (size_t group_size = group_size_;;) {
    OwnedProgram& program = entry.by_group_size[group_size];
    if (program == nullptr) TENON_SDK_RETURN_IF_ERROR(Build(name, group_size, &program));
    cl_int code = CL_SUCCESS;
    OwnedKernel made(clCreateKernel(program.get(), name.function, &code));
    TENON_SDK_RETURN_IF_ERROR(Check(code, "create a kernel"));
    size_t largest = 0;
    code = clGetKernelWorkGroupInfo(made.get(), device_, CL_KERNEL_WORK_GROUP_SIZE, sizeof(largest),
                                    &largest, nullptr);
    TENON_SDK_RETURN_IF_ERROR(Check(code, "ask for a kernel's largest work-group"));
    largest = std::bit_floor(std::max<size_t>(largest, 1));
    if (largest >= group_size) {
      entry.kernels.try_emplace(name.function, std::move(made), group_size);
      return OkStatus();
    }
    group_size = largest;
  }
}

Status Programs::Build(const KernelName& name, size_t group_size, OwnedProgram* built) const {
  std::vector<const char*> texts = SourcesOf(name.family);
  if (name.preamble != nullptr) texts.insert(texts.begin(), name.preamble);
  cl_int code = CL_SUCCESS;
  OwnedProgram program(
      clCreateProgramWithSource(context_, texts.size(), texts.data(), nullptr, &code));
  TENON_SDK_RETURN_IF_ERROR(Check(code, "create a program"));
  const std::string options = OptionsFor(name.type, features_, group_size);
  code = clBuildProgram(program.get(), 1, &device_, options.c_str(), nullptr, nullptr);
  if (code == CL_BUILD_PROGRAM_FAILURE) {
    return sdk::Error(TENON_INTERNAL, "the driver cannot build a program with ", options, ": ",
                      BuildLog(program.get(), device_));
  }
  TENON_SDK_RETURN_IF_ERROR(Check(code, "build a program"));
  *built = std::move(program);
  return OkStatus();
}

}  // namespace tenon::opencl
