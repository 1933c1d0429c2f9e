// Preloaded between the plug-in and the driver. It counts builds and, under $SHIM_PLAIN_DEVICE,
// hides every feature that OpenCL 1.2 leaves optional.
#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier): it is how RTLD_NEXT is asked for.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#define NEXT(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))

// NOLINTBEGIN(misc-use-internal-linkage): the tests read them by name.
_Atomic int shim_builds = 0;
_Atomic int shim_platform_queries = 0;
// NOLINTEND(misc-use-internal-linkage)

cl_int clGetPlatformIDs(cl_uint num_entries, cl_platform_id* platforms, cl_uint* num_platforms) {
  ++shim_platform_queries;
  return NEXT(clGetPlatformIDs)(num_entries, platforms, num_platforms);
}

cl_int clBuildProgram(cl_program program, cl_uint num_devices, const cl_device_id* device_list,
                      const char* options, void (*notify)(cl_program, void*), void* user_data) {
  ++shim_builds;
  return NEXT(clBuildProgram)(program, num_devices, device_list, options, notify, user_data);
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info name, size_t value_size, void* value,
                       size_t* size_ret) {
  const cl_int code = NEXT(clGetDeviceInfo)(device, name, value_size, value, size_ret);
  if (code != CL_SUCCESS || value == NULL || getenv("SHIM_PLAIN_DEVICE") == NULL) return code;
  if (name == CL_DEVICE_EXTENSIONS) memset(value, ' ', strlen(value));
  if (name == CL_DEVICE_SINGLE_FP_CONFIG) {
    *(cl_device_fp_config*)value = CL_FP_ROUND_TO_NEAREST | CL_FP_INF_NAN;
  }
  if (name == CL_DEVICE_MAX_WORK_GROUP_SIZE) *(size_t*)value = 24;
  return code;
}
