// A plug-in that adds a device, an op and two kernels soundly, and then has the fault FAULT_*.
#include "tenon/plugin/c_api.h"

#ifndef FAULT_NO_ENTRY_POINT
static const TenonApi* api;

static TenonError* Fail(void) { return api->make_error(TENON_INTERNAL, "the driver is missing"); }

static TenonError* Unused(void* state, const TenonCall* call) {
  (void)state, (void)call;
  return Fail();
}

static int32_t CountDevices(void* state) { return (void)state, 1; }

static TenonError* Allocate(void* state, const TenonQueue* queue, size_t bytes, void** handle) {
  return (void)state, (void)queue, (void)bytes, (void)handle, Fail();
}

static void Deallocate(void* state, const TenonQueue* queue, void* handle, size_t bytes) {
  (void)state, (void)queue, (void)handle, (void)bytes;
}

static TenonError* Upload(void* state, const TenonQueue* queue, const void* from, TenonBuffer to,
                          size_t bytes) {
  return (void)state, (void)queue, (void)from, (void)to, (void)bytes, Fail();
}

static TenonError* Download(void* state, const TenonQueue* queue, TenonBuffer from, void* to,
                            size_t bytes) {
  return (void)state, (void)queue, (void)from, (void)to, (void)bytes, Fail();
}

static TenonError* Load(const TenonApi* given, TenonRegistrar* registrar) {
  api = given;
  const TenonAllocator allocator = {sizeof allocator, Allocate, Deallocate, NULL};
  TenonDeviceRuntime runtime = {.struct_size = sizeof runtime,
                                .kind = "faulty",
                                .allocator = &allocator,
                                .device_count = CountDevices,
                                .upload = Upload,
                                .download = Download};
  TenonOp op = {.struct_size = sizeof op, .declaration = "faulty(x) -> out", .infer = Unused};
  TenonKernel kernel = {.struct_size = sizeof kernel,
                        .op = "faulty",
                        .backend = "faulty",
                        .device_kind = "faulty",
                        .dtype = TENON_FLOAT32,
                        .signature = "tensor -> tensor",
                        .run = Unused};
  api->add_device_runtime(registrar, &runtime);
  api->add_op(registrar, &op);
  api->add_kernel(registrar, &kernel);
  kernel.op = "copy";
  api->add_kernel(registrar, &kernel);

#ifdef FAULT_FAILS_HALF_WAY
  return Fail();
#elif defined(FAULT_BAD_DECLARATION)
  op.declaration = "other(x, by: real) -> out";
  api->add_op(registrar, &op);
#elif defined(FAULT_DUPLICATE_OP)
  op.declaration = "add(x) -> out";
  api->add_op(registrar, &op);
#elif defined(FAULT_DUPLICATE_RUNTIME)
  runtime.kind = "cpu";
  api->add_device_runtime(registrar, &runtime);
#elif !defined(FAULT_NONE) && !defined(FAULT_NEWER_VERSION)
#ifdef FAULT_BAD_SIGNATURE
  kernel.op = "cast";
  kernel.signature = "tensor, int64 -> tensor";
#elif defined(FAULT_NO_RUNTIME)
  kernel.device_kind = "absent";
#elif defined(FAULT_NO_STRUCT_SIZE)
  kernel.struct_size = 0;
#elif defined(FAULT_NO_SUCH_OP)
  kernel.op = "absent";
#endif
  api->add_kernel(registrar, &kernel);
#endif
  return NULL;
}

#ifdef FAULT_NEWER_VERSION
#undef TENON_INTERFACE_VERSION
#define TENON_INTERFACE_VERSION 1000
#endif
TENON_PLUGIN(Load)
#endif
