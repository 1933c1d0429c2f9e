// A plug-in built from version 1 of the interface, which reads or fills every field of it. Neither
// this file nor the header beside it may change: each later tenon must load and run them.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "c_api.h"

#define UNUSED __attribute__((unused))
#define REQUIRE(condition) \
  if (!(condition)) return api->make_error(TENON_INTERNAL, "not so: " #condition)
#define TRY(call) \
  for (TenonError* error = (call); error != NULL;) return error

static const TenonApi* api;

// ---- A device whose handles are not addresses: each is the complement of one.

static int events[4];  // Queues made and destroyed, waits, and orderings.

static void* Address(TenonBuffer buffer) {
  return (char*)~(uintptr_t)buffer.handle + buffer.byte_offset;
}

static TenonError* Allocate(UNUSED void* state, const TenonQueue* queue, size_t bytes,
                            void** handle) {
  REQUIRE(strcmp(queue->device_kind, "frozen") == 0 && queue->device_index == 1);
  *handle = (void*)~(uintptr_t)malloc(bytes);
  return NULL;
}

static void Deallocate(UNUSED void* state, UNUSED const TenonQueue* queue, void* handle,
                       UNUSED size_t bytes) {
  free(Address((TenonBuffer){handle, 0}));
}

static int32_t CountDevices(void* state) { return state == events ? 2 : 0; }

static TenonError* Upload(UNUSED void* state, UNUSED const TenonQueue* queue, const void* from,
                          TenonBuffer to, size_t bytes) {
  memcpy(Address(to), from, bytes);
  return NULL;
}

static TenonError* Download(UNUSED void* state, UNUSED const TenonQueue* queue, TenonBuffer from,
                            void* to, size_t bytes) {
  memcpy(to, Address(from), bytes);
  return NULL;
}

static TenonError* Copy(UNUSED void* state, UNUSED const TenonQueue* queue, const TenonTensor* from,
                        const TenonTensor* to) {
  if (from->rank != 1 || from->dtype != TENON_FLOAT64 || to->dtype != TENON_FLOAT64) {
    return api->make_error(TENON_DECLINED, "only lists of float64");
  }
  for (int64_t i = 0; i < from->numel; ++i) {
    ((double*)Address(to->buffer))[i * to->strides[0]] =
        ((double*)Address(from->buffer))[i * from->strides[0]];
  }
  return NULL;
}

static void* CurrentQueue(UNUSED void* state, int32_t device) { return &events[device]; }

static TenonError* CreateQueue(UNUSED void* state, UNUSED int32_t device, void** handle) {
  ++events[0];
  *handle = &events[3];
  return NULL;
}

static void DestroyQueue(UNUSED void* state, const TenonQueue* queue) {
  events[1] += queue->handle == &events[3];
}

static TenonError* Synchronize(UNUSED void* state, UNUSED const TenonQueue* queue) {
  return ++events[2] == 1 ? api->make_error(TENON_INVALID_ARGUMENT, "a recorded error") : NULL;
}

static TenonError* Order(UNUSED void* state, const TenonQueue* first, const TenonQueue* next) {
  events[3] += first->handle != next->handle;
  return NULL;
}

// ---- An op that writes out what it was given, as a list whose length the kernel decides.

typedef struct Report {
  double values[64];
  int64_t count;
} Report;

#define ADD(report, ...)                                           \
  do {                                                             \
    const double added[] = {__VA_ARGS__};                          \
    memcpy((report).values + (report).count, added, sizeof added); \
    (report).count += sizeof added / sizeof(double);               \
  } while (0)

static TenonError* InferEcho(void* state, const TenonCall* call) {
  REQUIRE(state == &api && strcmp(call->op, "frozen_echo") == 0 && call->outputs[0] == NULL);
  TRY(api->set_key_dtype(call, TENON_INT8));
  const int64_t unknown = TENON_UNKNOWN_DIM;
  return api->set_output(call, 0, TENON_FLOAT64, TENON_CONTIGUOUS, 1, &unknown);
}

static void Count(void* total, int64_t begin, int64_t end) {
  __atomic_fetch_add((int64_t*)total, end - begin, __ATOMIC_RELAXED);
}

static size_t EchoScratch(UNUSED void* state, const TenonCall* call) {
  return 64 + (size_t)call->inputs[0]->tensor->numel;
}

static TenonError* Echo(UNUSED void* state, const TenonCall* call) {
  REQUIRE(call->struct_size >= sizeof *call && call->input_count == 3 && call->output_count == 1);
  REQUIRE(call->key_dtype == TENON_INT8);
  REQUIRE(call->attribute_count == 10 && call->queue.handle == &events[1]);
  REQUIRE(call->inputs[2]->tensor == NULL && call->inputs[2]->scalar == NULL);
  const TenonTensor* x = call->inputs[0]->tensor;
  const TenonScalar* y = call->inputs[1]->scalar;
  const TenonAttribute* const* a = call->attributes;
  REQUIRE(strcmp(a[6]->name, "g") == 0 && strcmp(a[6]->string, "one, two") == 0);
  REQUIRE(a[8]->type == TENON_ATTRIBUTE_INT_LIST && a[9]->type == TENON_ATTRIBUTE_NONE);

  Report report = {{0}, 0};
  ADD(report, x->dtype, x->layout, x->rank, x->shape[1], x->strides[0], x->numel);
  ADD(report, y->kind, (uint64_t)y->integer == UINT64_MAX);
  ADD(report, a[0]->integer, a[1]->integer, a[2]->integer, a[3]->real, a[4]->real);
  ADD(report, a[5]->scalar.kind, a[5]->scalar.real, a[7]->integer, a[8]->count, a[8]->integers[1]);

  int8_t narrowed = 0;
  int64_t total = 0;
  TenonBuffer scratch;
  TRY(api->convert_scalar(&a[5]->scalar, TENON_INT8, &narrowed));
  TRY(api->parallel_for(call, 1000, 10, Count, &total));
  TRY(api->scratch(call, (size_t)x->numel, &scratch));
  memset(Address(scratch), 0, (size_t)x->numel);
  ADD(report, narrowed, total, events[0], events[1], events[2], events[3]);

  TRY(api->set_output(call, 0, TENON_FLOAT64, TENON_CONTIGUOUS, 1, &report.count));
  memcpy(Address(call->outputs[0]->buffer), report.values, report.count * sizeof(double));
  return NULL;
}

// ---- Kernels that decline, with their geometry as the reason.

static TenonError* ShowGeometry(UNUSED void* state, const TenonCall* call) {
  char text[200];
  if (call->pool_window != NULL) {
    const TenonPoolWindow* w = call->pool_window;
    const TenonWindowAxis* x = &w->axes[2];
    sprintf(text, "%d %d %d; %d %d %d %d %d %d %d %d; %d %d", w->spatial_rank, (int)w->batch,
            (int)w->channels, (int)x->input, (int)x->output, (int)x->kernel, (int)x->stride,
            (int)x->dilation, (int)x->pad_begin, (int)x->pad_end, x->uneven, w->count_include_pad,
            (int)w->divisor_override);
  } else if (call->comparison_plan != NULL) {
    sprintf(text, "constant %d %d", call->comparison_plan->is_constant,
            call->comparison_plan->constant_result);
  } else if (call->edge_comparison != NULL) {
    sprintf(text, "compared as %d", call->edge_comparison->dtype);
  } else {
    const TenonAttribute* const* a = call->attributes;
    const TenonScalar least = {TENON_SCALAR_INTEGER, -3, 0};
    const TenonScalar greatest = {TENON_SCALAR_INTEGER, 5, 0};
    TenonBinRule r = {.struct_size = sizeof r};
    TRY(api->resolve_bins(TENON_INT32, a[0]->integer, &a[1]->scalar, &a[2]->scalar, &least,
                          &greatest, &r));
    sprintf(text, "bins %d %d %g %g %g %d %d %d %d", r.kind, (int)r.bins, r.min, r.max, r.step,
            r.halved, r.rounds_to_float, (int)r.whole_min.high, (int)r.whole_span.low);
  }
  return api->make_error(TENON_DECLINED, text);
}

// ---- The host's side, as far as it needs no DLPack header.

static void RunSerially(UNUSED void* state, int32_t count, void (*task)(void*, int32_t), void* of) {
  for (int32_t i = 0; i < count; ++i) task(of, i);
}

static TenonError* Expect(TenonError* error, TenonCode code, const char* part) {
  const bool matches = api->error_code(error) == code && strstr(api->error_message(error), part);
  api->free_error(error);
  return matches ? NULL : api->make_error(TENON_INTERNAL, part);
}

static TenonError* ActAsHost(void) {
  const TenonScalar half = {TENON_SCALAR_REAL, 0, 0.5};
  const TenonInput input = {sizeof input, NULL, &half};
  const TenonAttribute alpha = {
      .struct_size = sizeof alpha, .name = "alpha", .type = TENON_ATTRIBUTE_DOUBLE, .real = 2};
  const TenonQueue queue = {"cpu", 0, NULL};
  const TenonThreadPool pool = {sizeof pool, 2, RunSerially, NULL};
  struct DLManagedTensorVersioned* out = NULL;
  const TenonRequest request = {sizeof request,
                                "add",
                                2,
                                (const TenonInput*[]){&input, &input},
                                1,
                                (const TenonAttribute*[]){&alpha},
                                1,
                                &out,
                                "absent",
                                &queue,
                                NULL,
                                &pool};
  TRY(Expect(api->call(&request), TENON_DECLINED, "backend 'absent' takes contiguous float32"));
  TRY(Expect(api->load_plugin("/absent.so"), TENON_NOT_FOUND, "/absent.so"));
  TRY(api->set_fallback_policy("deny"));
  return api->synchronize(&queue);
}

static TenonError* Load(const TenonApi* given, TenonRegistrar* registrar) {
  api = given;
  REQUIRE(api->struct_size >= sizeof *api && api->interface_version >= TENON_INTERFACE_VERSION);
  TRY(ActAsHost());

  const TenonAllocator allocator = {sizeof allocator, Allocate, Deallocate, NULL};
  const TenonDeviceRuntime runtime = {sizeof runtime, "frozen",    12,           false,
                                      &allocator,     events,      CountDevices, Upload,
                                      Download,       Copy,        CurrentQueue, CreateQueue,
                                      DestroyQueue,   Synchronize, Order};
  api->add_device_runtime(registrar, &runtime);

  const char* echo =
      "tensor, operand, tensor?, bool, int, int64, float, double, scalar, string, "
      "dtype, int list, int64? -> tensor";
  const TenonOp op = {
      sizeof op,
      "frozen_echo(x, y: operand, z?, a: bool = true, b: int = 2, c: int64, "
      "d: float = 0.5, e: double = -1e3, f: scalar = 300.5, g: string = 'one, two', "
      "h: dtype = float16, i: int list = [7, 8], j?: int64) -> report",
      "Says what it was given.",
      false,
      InferEcho,
      echo,
      &api};
  api->add_op(registrar, &op);

  TenonKernel kernel = {sizeof kernel,    "frozen_echo", "frozen",   "frozen", 7,
                        TENON_ANY_LAYOUT, TENON_INT8,    echo,       true,     Echo,
                        EchoScratch,      NULL,          "frozen.c", 42};
  api->add_kernel(registrar, &kernel);

  const char* shown[][2] = {
      {"avg_pool1d", "tensor, PoolWindow -> tensor"},
      {"less", "operand, operand, ComparisonPlan -> tensor"},
      {"histogram_by_edges", "tensor, tensor, tensor?, EdgeComparison -> tensor"},
      {"histogram", "tensor, tensor?, int64, scalar, scalar, bool, int64 -> tensor"}};
  kernel.run = ShowGeometry;
  kernel.scratch_bytes = NULL;
  for (int i = 0; i < 4; ++i) {
    kernel.op = shown[i][0];
    kernel.signature = shown[i][1];
    kernel.dtype = i == 0 ? TENON_FLOAT32 : TENON_INT32;
    api->add_kernel(registrar, &kernel);
  }
  return NULL;
}

TENON_PLUGIN(Load)
