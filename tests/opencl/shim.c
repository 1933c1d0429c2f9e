// Preloaded between the plug-in and the driver. It counts builds and, under $SHIM_PLAIN_DEVICE,
// hides every feature that OpenCL 1.2 leaves optional.
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#define NEXT(function) ((__typeof__(&function))dlsym(RTLD_NEXT, #function))

_Atomic int shim_builds = 0;
_Atomic int shim_platform_queries = 0;

cl_int clGetPlatformIDs(cl_uint room, cl_platform_id* platforms, cl_uint* count) {
  ++shim_platform_queries;
  return NEXT(clGetPlatformIDs)(room, platforms, count);
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id* devices,
                      const char* options, void (*notify)(cl_program, void*), void* state) {
  ++shim_builds;
  return NEXT(clBuildProgram)(program, count, devices, options, notify, state);
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info name, size_t room, void* value,
                       size_t* size) {
  const cl_int code = NEXT(clGetDeviceInfo)(device, name, room, value, size);
  if (code != CL_SUCCESS || value == NULL || getenv("SHIM_PLAIN_DEVICE") == NULL) return code;
  if (name == CL_DEVICE_EXTENSIONS) memset(value, ' ', strlen(value));
  if (name == CL_DEVICE_SINGLE_FP_CONFIG) {
    *(cl_device_fp_config*)value = CL_FP_ROUND_TO_NEAREST | CL_FP_INF_NAN;
  }
  if (name == CL_DEVICE_MAX_WORK_GROUP_SIZE) *(size_t*)value = 24;
  return code;
}
