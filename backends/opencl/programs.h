// One device's compiled programs and their kernels, each made on first use and then kept.
#pragma once

#include <map>
#include <mutex>
#include <span>
#include <tuple>

#include "driver.h"
#include "dtypes.h"

namespace tenon::opencl {

enum class Family : uint8_t { kElementwise, kPooling, kHistogram, kRows };

struct KernelName {
  Family family;
  ComputeType type;
  const char* function;  // A literal.
  // Source to put before the family's. It lasts as long as the process, so its address is a key.
  const char* preamble = nullptr;
};

// As an argument, local memory for each work-group.
struct LocalMemory {
  size_t bytes;
};

// A view of one of a kernel's arguments.
struct Argument {
  template <typename T>
    requires(std::is_class_v<T> || std::is_same_v<T, Word>)
  Argument(const T& given) : size(sizeof(T)), value(&given) {}
  // NOLINTNEXTLINE(bugprone-sizeof-expression): OpenCL takes the handle itself.
  Argument(const cl_mem& memory) : size(sizeof(cl_mem)), value(static_cast<const void*>(&memory)) {}
  Argument(const LocalMemory& local) : size(local.bytes), value(nullptr) {}

  // What it takes of CL_DEVICE_MAX_PARAMETER_SIZE. Local memory is passed as a pointer.
  size_t passed_bytes() const { return value != nullptr ? size : sizeof(cl_mem); }

  size_t size;
  const void* value;
};

class Kernel {
 public:
  Kernel(OwnedKernel kernel, size_t group_size)
      : kernel_(std::move(kernel)), group_size_(group_size) {}

  Status Enqueue(cl_command_queue queue, int64_t groups, std::span<const Argument> arguments,
                 cl_event* done);

 private:
  std::mutex mutex_;  // A cl_kernel holds one set of arguments for all threads.
  OwnedKernel kernel_;
  size_t group_size_;
};

class Programs {
 public:
  Programs(cl_context context, cl_device_id device, Features features, size_t group_size)
      : context_(context), device_(device), features_(features), group_size_(group_size) {}

  Status Find(const KernelName& name, Kernel** kernel);

 private:
  // Each has its own lock, so that a build holds up only the calls that need it.
  struct Entry {
    std::mutex mutex;
    std::map<size_t, OwnedProgram> by_group_size;
    std::map<std::string_view, Kernel> kernels;
  };

  Status AddKernel(const KernelName& name, Entry& entry) const;
  Status Build(const KernelName& name, size_t group_size, OwnedProgram* built) const;

  cl_context context_;
  cl_device_id device_;
  Features features_;
  size_t group_size_;
  std::mutex mutex_;
  std::map<std::tuple<Family, ComputeType, const char*>, Entry> entries_;
};

}  // namespace tenon::opencl
