// tenon's C interface, for plug-ins and for hosts. It is C99 and needs no other header of tenon's.
//
// A plug-in is a shared library that says TENON_PLUGIN(Load) once. It links nothing of tenon's:
// every function that it needs is in the TenonApi that Load is given. A host links libtenon and
// gets the same table from TenonGetApi.
//
// A struct that starts with `struct_size` may gain fields at its end, so it is always passed by
// pointer. Whoever fills one in zeroes it and sets struct_size to its sizeof; a field past that
// size counts as zero. The other structs, and every number here, never change.
//
// Unless a comment says otherwise, a pointer is good only until the function that got it returns.
// Every function may be called from several threads at once.
#ifndef TENON_PLUGIN_C_API_H_
#define TENON_PLUGIN_C_API_H_

// NOLINTBEGIN(modernize-*, performance-enum-size): this is C.
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define TENON_C_EXPORT extern "C" __attribute__((visibility("default")))
#else
#define TENON_C_EXPORT __attribute__((visibility("default")))
#endif

// Raised with each addition. tenon loads a plug-in built against its own version or an earlier one.
#define TENON_INTERFACE_VERSION 2

// ---- Errors

// A function that can fail returns null for success. Whoever receives an error owns it, and either
// returns it or calls free_error.
typedef struct TenonError TenonError;

// The numbers are absl::StatusCode's.
typedef int32_t TenonCode;
enum {
  TENON_INVALID_ARGUMENT = 3,  // A bad argument, or bad data.
  TENON_NOT_FOUND = 5,
  TENON_ALREADY_EXISTS = 6,
  TENON_OUT_OF_MEMORY = 8,
  TENON_FAILED_PRECONDITION = 9,
  // From a kernel that has written nothing: the next candidate gets the call. To a host: no kernel
  // took it.
  TENON_DECLINED = 12,
  TENON_INTERNAL = 13,
};

// ---- Values

typedef int32_t TenonDType;
enum {
  TENON_BOOL = 0,
  TENON_INT8 = 1,
  TENON_INT16 = 2,
  TENON_INT32 = 3,
  TENON_INT64 = 4,
  TENON_UINT8 = 5,
  TENON_UINT16 = 6,
  TENON_UINT32 = 7,
  TENON_UINT64 = 8,
  TENON_FLOAT16 = 9,
  TENON_BFLOAT16 = 10,
  TENON_FLOAT32 = 11,
  TENON_FLOAT64 = 12,
};

// Dims are always logical (N, C, spatial...), whatever the layout.
typedef int32_t TenonLayout;
enum {
  TENON_CONTIGUOUS = 0,     // Dense and row-major. It wins where channels-last fits too.
  TENON_CHANNELS_LAST = 1,  // Dense, with dim 1 innermost.
  TENON_STRIDED = 2,        // Anything else, zero and negative strides included.
  TENON_ANY_LAYOUT = 3,     // In a kernel's key only.
};

enum {
  TENON_MAX_RANK = 16,
  TENON_UNKNOWN_DIM = -1,  // A size that a shape function does not know.
};

// A place in a device's memory. On the host it is the address handle + byte_offset. Elsewhere the
// handle is whatever the device's `allocate` gave, and tenon never adds to it or reads through it.
typedef struct TenonBuffer {
  void* handle;
  int64_t byte_offset;
} TenonBuffer;

// An ordered stream of work on one device. A null handle is the device's default queue.
typedef struct TenonQueue {
  const char* device_kind;  // "cpu" for the host.
  int32_t device_index;
  void* handle;
} TenonQueue;

typedef struct TenonTensor {
  size_t struct_size;
  TenonDType dtype;
  TenonLayout layout;
  int32_t rank;
  const int64_t* shape;
  // A shape function gets none of these three.
  const int64_t* strides;  // In elements.
  int64_t numel;
  TenonBuffer buffer;  // Where the element whose indices are all 0 is.
} TenonTensor;

typedef int32_t TenonScalarKind;
enum {
  TENON_SCALAR_INTEGER = 0,   // In `integer`.
  TENON_SCALAR_REAL = 1,      // In `real`.
  TENON_SCALAR_BOOL = 2,      // In `integer`, as 0 or 1.
  TENON_SCALAR_UNSIGNED = 3,  // In `integer`'s bits, as a uint64_t.
  TENON_SCALAR_HUGE = 4,      // An integer past 64 bits, known by the nearest `real`.
};

// A number with no dtype. In one that tenon fills in, `real` is set whatever the kind.
typedef struct TenonScalar {
  TenonScalarKind kind;
  int64_t integer;
  double real;
} TenonScalar;

// One input of a call. Both pointers are null for an optional input that is absent.
typedef struct TenonOperand {
  size_t struct_size;
  const TenonTensor* tensor;
  const TenonScalar* scalar;
} TenonOperand;

typedef int32_t TenonAttributeType;
enum {
  TENON_ATTRIBUTE_NONE = 0,      // An optional attribute with no value.
  TENON_ATTRIBUTE_BOOL = 1,      // In `integer`, as 0 or 1.
  TENON_ATTRIBUTE_INT = 2,       // In `integer`; it fits an int.
  TENON_ATTRIBUTE_INT64 = 3,     // In `integer`.
  TENON_ATTRIBUTE_FLOAT = 4,     // In `real`; it fits a float.
  TENON_ATTRIBUTE_DOUBLE = 5,    // In `real`.
  TENON_ATTRIBUTE_SCALAR = 6,    // In `scalar`.
  TENON_ATTRIBUTE_STRING = 7,    // In `string`.
  TENON_ATTRIBUTE_DTYPE = 8,     // In `integer`, as a TenonDType.
  TENON_ATTRIBUTE_INT_LIST = 9,  // In `integers` and `count`.
};

typedef struct TenonAttribute {
  size_t struct_size;
  const char* name;
  TenonAttributeType type;
  int64_t integer;
  double real;
  TenonScalar scalar;
  const char* string;
  const int64_t* integers;
  size_t count;
} TenonAttribute;

// ---- Geometry, which tenon resolves so that no backend reinterprets an attribute

// The windows along one axis. Each holds at least one input element. Window i has `kernel` taps,
// `dilation` apart from i * stride - pad_begin on; under ceil_mode the last may hang over pad_end.
// If `uneven`, it covers floor(i * input / output) up to ceil((i + 1) * input / output) instead.
typedef struct TenonWindowAxis {
  int64_t input;
  int64_t output;
  int64_t kernel;
  int64_t stride;
  int64_t dilation;
  int64_t pad_begin;
  int64_t pad_end;
  bool uneven;
} TenonWindowAxis;

// Any pooling op, as a three-dimensional one: axes that it lacks come first and have size 1. A
// convolution has one too, whose windows may hold only padding.
typedef struct TenonPoolWindow {
  size_t struct_size;
  int32_t spatial_rank;
  int64_t batch;  // 1 for an input with no batch dim.
  int64_t channels;
  TenonWindowAxis axes[3];
  bool count_include_pad;
  int64_t divisor_override;  // 0 for none.
} TenonPoolWindow;

// For equal, less and the other comparisons.
typedef struct TenonComparisonPlan {
  size_t struct_size;
  // Set where an integer scalar lies outside the key's dtype: every element gets constant_result.
  bool is_constant;
  bool constant_result;
} TenonComparisonPlan;

// For histogram_by_edges.
typedef struct TenonEdgeComparison {
  size_t struct_size;
  TenonDType dtype;  // What x and the edges are converted to.
} TenonEdgeComparison;

// high * 2^64 + low.
typedef struct TenonInt128 {
  uint64_t low;
  int64_t high;
} TenonInt128;

typedef int32_t TenonBinKind;
enum {
  // x, as a double, is in the last bin i whose edge(i) <= x, if edge(0) <= x <= edge(bins).
  TENON_BINS_BY_EDGES = 0,
  // x is in bin min(bins - 1, (x - whole_min) * bins / whole_span), if that offset is in the span.
  TENON_BINS_WHOLE = 1,
  // Every finite x is in bin bins / 2.
  TENON_BINS_CONSTANT = 2,
};

// A histogram's bins; see resolve_bins. edge(bins) is `max`. Before it, edge(i) is min + i * step,
// or 2 * (min / 2 + i * step) if `halved`, with no fused multiply-add. If `rounds_to_float`, each
// edge is then rounded to a float. histogram_edges moves an edge that would disagree with the
// counts: under TENON_BINS_WHOLE, until it rounds up to the least integer that its bin could hold,
// and under TENON_BINS_CONSTANT, until edge(bins / 2) is not above the range's centre.
typedef struct TenonBinRule {
  size_t struct_size;
  TenonBinKind kind;
  int64_t bins;
  double min;
  double max;
  double step;
  bool halved;
  bool rounds_to_float;
  TenonInt128 whole_min;
  TenonInt128 whole_span;
} TenonBinRule;

// ---- What a plug-in supplies

// One call, as a kernel or a shape function sees it. Inputs, attributes and outputs are in the
// order of the op's declaration, and each attribute has exactly its declared type.
typedef struct TenonCall {
  size_t struct_size;
  const char* op;
  TenonQueue queue;  // For kernels, as is the next.
  TenonDType key_dtype;
  size_t input_count;
  const TenonOperand* const* inputs;
  size_t attribute_count;
  const TenonAttribute* const* attributes;
  size_t output_count;
  // Allocated already. An entry is null until set_output in a shape function, and in a kernel
  // where the size depends on the data.
  const TenonTensor* const* outputs;
  // The one of these that the kernel's signature names, if any.
  const TenonPoolWindow* pool_window;
  const TenonComparisonPlan* comparison_plan;
  const TenonEdgeComparison* edge_comparison;
  // The same geometry, by the name in the signature, or two nulls. It starts with a struct_size.
  // Any later kind of geometry comes only this way.
  const char* geometry_name;
  const void* geometry;
  bool exact;  // For kernels: whether the call asked for exact results.
} TenonCall;

// A tensor that is yet to be computed, or a scalar, by the number that a tape gave it.
typedef int32_t TenonValue;
enum { TENON_ABSENT = -1 };

// Each view, and the numbers that it takes.
typedef int32_t TenonView;
enum {
  TENON_VIEW_RESHAPE = 2,  // The shape, in which one size may be -1.
  TENON_VIEW_PERMUTE = 3,  // The axes.
  TENON_VIEW_SLICE = 4,    // An axis, a start and a stop.
  TENON_VIEW_EXPAND = 5,   // The shape.
};

// What a gradient rule or a composite is written on. It records calls of other ops, and touches no
// data. A fault in a step is kept, and becomes the error of the whole rule.
typedef struct TenonTape {
  size_t struct_size;
  const TenonCall* call;  // As a shape function leaves it.
  TenonValue (*input)(struct TenonTape* tape, size_t index);
  // These two are for a gradient rule. `grad` is the first output's gradient.
  TenonValue (*output)(struct TenonTape* tape, size_t index);
  TenonValue (*grad)(struct TenonTape* tape);
  TenonValue (*scalar)(struct TenonTape* tape, const TenonScalar* value);
  // A scalar, as a tensor of rank 0 on the call's device.
  TenonValue (*constant)(struct TenonTape* tape, TenonValue scalar, TenonDType dtype);
  // Calls an op, and gives its first output. `result` gives the others.
  TenonValue (*apply)(struct TenonTape* tape, const char* op, const TenonValue* inputs,
                      size_t input_count, const TenonAttribute* const* attributes,
                      size_t attribute_count);
  TenonValue (*result)(struct TenonTape* tape, TenonValue first, size_t index);
  TenonValue (*view)(struct TenonTape* tape, TenonView kind, TenonValue x, const int64_t* numbers,
                     size_t count);
  // A tensor's dtype and shape. It is never null, and good until the rule returns.
  const TenonTensor* (*describe)(struct TenonTape* tape, TenonValue tensor);
  // In a composite, gives an output, which is broadcast and cast if need be. In a gradient rule,
  // gives an input's gradient, which is otherwise zero, and is summed and cast if need be.
  void (*give)(struct TenonTape* tape, size_t index, TenonValue value);
} TenonTape;

typedef struct TenonOp {
  size_t struct_size;
  // "scale(x, bias?, factor: double = 1.0) -> out", in the form that `tenon ops` prints. An input
  // written "y: operand" may be a scalar, or have another dtype than the kernel key's. A last
  // input written "tensors[]" is a list, and takes all of a call's remaining inputs.
  const char* declaration;
  const char* doc;
  // Each output element depends on the same element of the inputs alone. An output may then be an
  // input itself, and an any-layout kernel gets it with whatever strides it has.
  bool elementwise;
  // Checks the arguments and calls set_output for each output. It sees no data.
  TenonError* (*infer)(void* state, const TenonCall* call);
  const char* infer_signature;  // Optional: what `infer` reads, as in TenonKernel.
  void* state;  // Kept for the life of the process, as every `state` of a plug-in is.

  // Since version 2, and all optional. A composite takes any call that no kernel does.
  TenonError* (*composite)(void* state, TenonTape* tape);
  TenonError* (*gradient)(void* state, TenonTape* tape);
  // Calls for the conformance kit, with a shape for each tensor: "x=[2, 3], factor=0.5; x=[67]".
  const char* cases;
  // How far the kit lets a kernel's floating results be from the reference's or the composite's.
  int32_t ulps;
  double absolute_tolerance;
} TenonOp;

// Under TENON_CONTIGUOUS or TENON_CHANNELS_LAST every tensor arrives in that layout. Under
// TENON_ANY_LAYOUT inputs have any strides, and outputs are dense unless the op is elementwise. A
// kernel is not called when its outputs are all empty.
typedef struct TenonKernel {
  size_t struct_size;
  const char* op;
  const char* backend;
  const char* device_kind;  // Null: the host.
  int32_t preference;       // The highest of a device's backends is tried first; `cpu` has 100.
  TenonLayout layout;
  TenonDType dtype;
  // What `run` reads, checked against the op's declaration: "tensor, tensor?, double -> tensor".
  // Inputs are `tensor`, `tensor?`, `tensor[]` or `operand`; an operand that is taken as a tensor
  // arrives cast to `dtype`. Attributes go by their types, with `?` if optional. PoolWindow,
  // ComparisonPlan or EdgeComparison names the geometry, and the attributes may then be left out.
  const char* signature;
  bool overrides;  // Takes the place of a kernel that has the same key.
  TenonError* (*run)(void* state, const TenonCall* call);
  // Optional. Tells prepared calls the sum of what `run` asks of `scratch`, plus 64 bytes for each
  // piece. Its tensors hold no data.
  size_t (*scratch_bytes)(void* state, const TenonCall* call);
  void* state;
  // Optional, for messages.
  const char* file;
  int32_t line;
  // The revision of the op that `run` was written for; 0 is the op as first released. A call that
  // needs a later one passes the kernel over, and `signature` may leave out later attributes.
  int64_t revision;
  // Promises the reference's bits in a call that asks for exact results. Such calls pass over every
  // other kernel.
  bool exact;
} TenonKernel;

// A source of memory on the queue's device.
typedef struct TenonAllocator {
  size_t struct_size;
  // `bytes` is never 0. Host memory must be aligned to 8 bytes, and is fastest at 64.
  TenonError* (*allocate)(void* state, const TenonQueue* queue, size_t bytes, void** handle);
  // Gets back what `allocate` was given. Queued work may still use the memory.
  void (*deallocate)(void* state, const TenonQueue* queue, void* handle, size_t bytes);
  void* state;
} TenonAllocator;

// A kind of device.
typedef struct TenonDeviceRuntime {
  size_t struct_size;
  const char* kind;            // Its devices are named "kind:0", "kind:1" and so on.
  int32_t dlpack_device_type;  // The DLDeviceType that its tensors are exchanged under, or 0.
  // Whether handles are addresses in one space, so that tensors with different ones may overlap.
  bool handles_are_addresses;
  const TenonAllocator* allocator;
  void* state;
  int32_t (*device_count)(void* state);
  // `from` may be reused as soon as upload returns. The bytes are there when download returns,
  // and it reports the queue's recorded error as synchronize does.
  TenonError* (*upload)(void* state, const TenonQueue* queue, const void* from, TenonBuffer to,
                        size_t bytes);
  TenonError* (*download)(void* state, const TenonQueue* queue, TenonBuffer from, void* to,
                          size_t bytes);

  // The rest are optional. A device that works synchronously needs none of them.

  // Copies between two tensors of one shape that are not empty and do not overlap. Strides and
  // dtypes may differ; values convert as in `cast`. Without it, or where it declines, such copies
  // go through the host.
  TenonError* (*copy)(void* state, const TenonQueue* queue, const TenonTensor* from,
                      const TenonTensor* to);
  // The queue for calls that name none, if that is not the null one.
  void* (*current_queue)(void* state, int32_t device_index);
  TenonError* (*create_queue)(void* state, int32_t device_index, void** handle);
  void (*destroy_queue)(void* state, const TenonQueue* queue);
  // Waits for the queue's work, and returns, once, any error that the work recorded.
  TenonError* (*synchronize)(void* state, const TenonQueue* queue);
  // Makes later work on `next` wait for what is on `first` now. Without it, the host waits.
  TenonError* (*order)(void* state, const TenonQueue* first, const TenonQueue* next);
} TenonDeviceRuntime;

// ---- Elementwise ops, which need no kernels: tenon records a body, and every backend runs that

// A body computes on symbols, which are small numbers. Its arguments are the symbols 0, 1 and so
// on. A fault, such as an unknown function, becomes the registration's error.
typedef struct TenonRecorder {
  size_t struct_size;
  TenonDType compute_dtype;  // Never a half type.
  // Literals, which take the type of what they meet.
  int32_t (*integer)(struct TenonRecorder* recorder, int64_t value);
  int32_t (*real)(struct TenonRecorder* recorder, double value);
  // One of the functions that the manual lists, such as "add" or "gelu".
  int32_t (*apply)(struct TenonRecorder* recorder, const char* function, const int32_t* operands,
                   size_t count);
  // Adds a symbol to what the body returns.
  void (*give)(struct TenonRecorder* recorder, int32_t symbol);
} TenonRecorder;

typedef struct TenonBody {
  size_t arity;
  void (*record)(void* state, TenonRecorder* recorder);
  void* state;
} TenonBody;

enum { TENON_MAX_ELEMENTWISE_ARGUMENTS = 16 };

typedef int32_t TenonElementwiseRole;
enum {
  TENON_ELEMENTWISE_INPUT = 0,      // A tensor or a scalar, converted to the compute type.
  TENON_ELEMENTWISE_CONDITION = 1,  // An input that must be bool.
  TENON_ELEMENTWISE_ATTRIBUTE = 2,  // A double, converted likewise. These come last.
};

typedef struct TenonElementwiseArgument {
  const char* name;
  TenonElementwiseRole role;
  double default_value;  // Of an attribute.
} TenonElementwiseArgument;

// What the inputs' common type may be. The op computes in it, or in float32 for a half type, and
// gives it too unless the body returns a bool.
typedef int32_t TenonElementwiseTypes;
enum {
  TENON_TYPES_ALL = 0,
  TENON_TYPES_FLOATING = 1,  // Any, but integers and bools compute in float32 and give it.
  TENON_TYPES_NUMERIC = 2,   // Any but bool.
  TENON_TYPES_INTEGERS = 3,
  TENON_TYPES_INTEGERS_AND_BOOLS = 4,
  TENON_TYPES_LOGICAL = 5,  // Any, but the op computes in bool and gives it.
};

typedef struct TenonElementwiseOp {
  size_t struct_size;
  const char* name;
  const char* doc;
  size_t argument_count;
  const TenonElementwiseArgument* arguments;
  TenonElementwiseTypes types;
  TenonBody body;  // Gives the result.
  // Optional. Takes the arguments and then the output's gradient, and gives each input's.
  TenonBody gradient;
  // For the conformance kit: how far a kernel that does not run the body may be from it.
  int32_t ulps;
  double absolute_tolerance;
  // Optional, for messages.
  const char* file;
  int32_t line;
} TenonElementwiseOp;

// What a device must be able to compute to run any elementwise op. Operands have the step's dtype
// unless a comment says otherwise. Floating steps are correctly rounded, and never fused.
typedef int32_t TenonPrimitive;
enum {
  TENON_PRIMITIVE_ARGUMENT = 0,  // The call's input number `value`, converted as by `cast`.
  TENON_PRIMITIVE_CONSTANT = 1,  // Its bits are the low ones of `value`.
  TENON_PRIMITIVE_ADD = 2,       // Integers wrap, here and below.
  TENON_PRIMITIVE_SUBTRACT = 3,
  TENON_PRIMITIVE_MULTIPLY = 4,
  TENON_PRIMITIVE_DIVIDE = 5,  // Integers round towards zero, and x / 0 is 0.
  // Floats only.
  TENON_PRIMITIVE_FMA = 6,
  TENON_PRIMITIVE_SQRT = 7,
  TENON_PRIMITIVE_FLOOR = 8,
  TENON_PRIMITIVE_FMOD = 9,
  // Integers and bools only. A shift's count is below the width.
  TENON_PRIMITIVE_AND = 10,
  TENON_PRIMITIVE_OR = 11,
  TENON_PRIMITIVE_XOR = 12,
  TENON_PRIMITIVE_SHIFT_LEFT = 13,
  TENON_PRIMITIVE_SHIFT_RIGHT = 14,
  // These three give a bool.
  TENON_PRIMITIVE_EQUAL = 15,
  TENON_PRIMITIVE_LESS = 16,
  TENON_PRIMITIVE_LESS_EQUAL = 17,
  TENON_PRIMITIVE_SELECT = 18,    // The second operand if the first, a bool, holds; else the third.
  TENON_PRIMITIVE_BIT_CAST = 19,  // The bits of an operand of the same size.
};

// slots[result] = primitive(slots[operands[0]], ...). Operands that it does not read are 0.
typedef struct TenonStep {
  TenonPrimitive primitive;
  TenonDType dtype;  // Never a half type.
  int32_t result;
  int32_t operands[3];
  uint64_t value;
} TenonStep;

// What to do for each element. The last step's result, converted as by `cast`, is the output's. A
// program lasts as long as the process, so its address can key a cache of compiled code.
typedef struct TenonProgram {
  size_t struct_size;
  TenonDType compute_dtype;  // That of each argument that is not read as a bool.
  TenonDType result_dtype;
  int32_t slot_count;
  size_t step_count;
  const TenonStep* steps;
  // -1, or an input in which a zero is bad data.
  int32_t divisor;
} TenonProgram;

// One kernel for every elementwise op and dtype, whoever defines the op and whenever. The call's
// inputs are the program's arguments, with any strides, and broadcast to the output's shape. A
// TenonKernel of the same plug-in and backend comes before it. It counts as exact.
typedef struct TenonProgramKernel {
  size_t struct_size;
  const char* backend;  // These three are as in TenonKernel.
  const char* device_kind;
  int32_t preference;
  TenonError* (*run)(void* state, const TenonCall* call, const TenonProgram* program);
  // Optional, as in TenonKernel.
  size_t (*scratch_bytes)(void* state, const TenonCall* call, const TenonProgram* program);
  void* state;
  const char* file;
  int32_t line;
} TenonProgramKernel;

// ---- What a host supplies

struct DLManagedTensorVersioned;

// One input. The tensor is only borrowed: its deleter is not called, and may be null.
typedef struct TenonInput {
  size_t struct_size;
  const struct DLManagedTensorVersioned* tensor;
  const TenonScalar* scalar;
} TenonInput;

typedef struct TenonThreadPool {
  size_t struct_size;
  int32_t thread_count;
  // Calls task(task_state, i) for each i in [0, count), on any threads, and waits for them all.
  void (*run)(void* state, int32_t count, void (*task)(void* task_state, int32_t i),
              void* task_state);
  void* state;
} TenonThreadPool;

// A call by name.
typedef struct TenonRequest {
  size_t struct_size;
  const char* op;
  // In the order of the op's declaration. A null entry is an absent input.
  size_t input_count;
  const TenonInput* const* inputs;
  // By name, in any order. A value is converted to its declared type if it keeps its meaning.
  size_t attribute_count;
  const TenonAttribute* const* attributes;
  // A tensor to write into, or null for a new one, whose deleter the host must call.
  size_t output_count;
  struct DLManagedTensorVersioned** outputs;
  // Each of these is optional. The allocator's state must outlive the new outputs.
  const char* backend;
  const TenonQueue* queue;
  const TenonAllocator* allocator;
  const TenonThreadPool* thread_pool;
  bool exact;              // Asks for the same bits on every backend.
  bool keep_stride_order;  // A new elementwise output follows its inputs' order of strides.
  bool autotune;           // prepare_graph times the variants that give the same bits.
  // The host's own number of threads, or 0. tenon's pool takes it unless the user has set one.
  int32_t host_thread_count;
} TenonRequest;

// Calls that are recorded once, prepared for their inputs' shapes, and then run many times.
typedef struct TenonGraph TenonGraph;
typedef struct TenonPreparedGraph TenonPreparedGraph;

// One call in a graph. Its values are the numbers that the graph gave, or TENON_ABSENT.
typedef struct TenonNode {
  size_t struct_size;
  const char* dialect;  // Null for one of tenon's own names.
  const char* op;
  const char* name;  // Optional: what errors and explain_graph call the node.
  size_t input_count;
  const TenonValue* inputs;
  size_t attribute_count;
  const TenonAttribute* const* attributes;
  size_t output_count;
  TenonValue* outputs;  // Filled in.
} TenonNode;

// ---- What tenon supplies

// What a plug-in's load function has added so far.
typedef struct TenonRegistrar TenonRegistrar;

// It lasts as long as the process.
typedef struct TenonApi {
  size_t struct_size;
  uint32_t interface_version;

  // Copies the message, and never returns null. tenon puts the op's name in front.
  TenonError* (*make_error)(TenonCode code, const char* message);
  TenonCode (*error_code)(const TenonError* error);
  const char* (*error_message)(const TenonError* error);  // Good until free_error.
  void (*free_error)(TenonError* error);

  // While loading. Each copies what it is given, strings too. Nothing takes effect unless every
  // addition is sound and the load function succeeds; a fault here becomes the load's error.
  void (*add_device_runtime)(TenonRegistrar* registrar, const TenonDeviceRuntime* runtime);
  void (*add_op)(TenonRegistrar* registrar, const TenonOp* op);
  void (*add_kernel)(TenonRegistrar* registrar, const TenonKernel* kernel);

  // Fills in call->outputs[index]. In a shape function a size may be TENON_UNKNOWN_DIM. Where it
  // stays so for real inputs, the kernel calls this again, and the output is allocated then.
  TenonError* (*set_output)(const TenonCall* call, size_t index, TenonDType dtype,
                            TenonLayout layout, int32_t rank, const int64_t* shape);
  // In a shape function: the kernel key's dtype, if it is not the first tensor input's.
  TenonError* (*set_key_dtype)(const TenonCall* call, TenonDType dtype);

  // In a kernel: unset memory on the call's device, given back when the kernel returns.
  TenonError* (*scratch)(const TenonCall* call, size_t bytes, TenonBuffer* buffer);
  // In a kernel: splits [0, items) over the call's threads, in ranges of `grain` or more.
  TenonError* (*parallel_for)(const TenonCall* call, int64_t items, int64_t grain,
                              void (*body)(void* state, int64_t begin, int64_t end), void* state);

  // Writes the scalar as one value of `dtype`, by the rule of `cast`.
  TenonError* (*convert_scalar)(const TenonScalar* scalar, TenonDType dtype, void* value);
  // The bins for data of `dtype`, from histogram's attributes. Where min equals max they come from
  // the data: pass its least and greatest finite values, or nulls if it has none. The caller sets
  // the rule's struct_size.
  TenonError* (*resolve_bins)(TenonDType dtype, int64_t bins, const TenonScalar* min,
                              const TenonScalar* max, const TenonScalar* least,
                              const TenonScalar* greatest, TenonBinRule* rule);

  // For hosts. A refused call writes nothing, and leaves its null outputs null.
  TenonError* (*call)(const TenonRequest* request);
  TenonError* (*synchronize)(const TenonQueue* queue);
  TenonError* (*load_plugin)(const char* path);
  TenonError* (*set_fallback_policy)(const char* policy);  // "deny", "warn" or "allow".

  // Since version 2. These two are like add_op and add_kernel.
  void (*add_elementwise_op)(TenonRegistrar* registrar, const TenonElementwiseOp* op);
  void (*add_program_kernel)(TenonRegistrar* registrar, const TenonProgramKernel* kernel);
  // For a plug-in's code that is linked into the host: takes what `add` adds, in any order and even
  // before main. A fault is kept, and fails the calls that meet it.
  void (*add_linked)(void (*add)(const void* state, TenonRegistrar* registrar), const void* state);
  // For hosts: each input's gradient, given that of the op's first output. The request's outputs
  // are one null for each input, and those of floating tensors become new tensors.
  TenonError* (*vjp)(const TenonRequest* request, const struct DLManagedTensorVersioned* grad);

  // Graphs, for hosts. In a build without them, these are all null.
  TenonError* (*create_graph)(TenonGraph** graph);
  void (*destroy_graph)(TenonGraph* graph);
  TenonError* (*graph_input)(TenonGraph* graph, TenonValue* value);
  // A scalar, or a tensor. The tensor is borrowed until the graph and all that was prepared from it
  // are destroyed, and must not change.
  TenonError* (*graph_constant)(TenonGraph* graph, const TenonInput* constant, TenonValue* value);
  TenonError* (*graph_call)(TenonGraph* graph, const TenonNode* node);
  TenonError* (*graph_view)(TenonGraph* graph, TenonView kind, TenonValue x, const int64_t* numbers,
                            size_t count, TenonValue* value);
  TenonError* (*graph_output)(TenonGraph* graph, TenonValue value);
  // Reads the request's options, and its inputs' dtypes, shapes and strides. `device` is where the
  // graph runs, such as "opencl:0", or null for the inputs' device.
  TenonError* (*prepare_graph)(const TenonGraph* graph, const TenonRequest* request,
                               const char* device, TenonPreparedGraph** prepared);
  void (*destroy_prepared_graph)(TenonPreparedGraph* prepared);
  // An output's dtype and shape, or null past the last. It lasts as long as `prepared`.
  const TenonTensor* (*graph_output_meta)(const TenonPreparedGraph* prepared, size_t index);
  size_t (*graph_memory_bytes)(const TenonPreparedGraph* prepared);
  // Reads the request's inputs, outputs and queue. `memory` has graph_memory_bytes on the graph's
  // device. With a null handle, the run takes a block that the prepared graph keeps.
  TenonError* (*run_graph)(const TenonPreparedGraph* prepared, const TenonRequest* request,
                           TenonBuffer memory);
  // The steps, their kernels, what was fused and the memory. It lasts as long as `prepared`.
  const char* (*explain_graph)(const TenonPreparedGraph* prepared);
  // Whether the thread count or the instruction set is no longer what it was prepared for. It still
  // runs, but not as they ask.
  bool (*graph_is_stale)(const TenonPreparedGraph* prepared, int32_t host_thread_count);
  // Makes the calls one by one, as a graph whose shapes depend on its inputs' values needs.
  // prepare_graph refuses that with TENON_FAILED_PRECONDITION. The outputs must be null.
  TenonError* (*evaluate_graph)(const TenonGraph* graph, const TenonRequest* request);
  // Whether the node's dialect has the op, and takes its attributes and its counts of values.
  TenonError* (*check_mapping)(const TenonNode* node);
} TenonApi;

// For hosts; libtenon exports it.
TENON_C_EXPORT const TenonApi* TenonGetApi(void);

typedef struct TenonPlugin {
  size_t struct_size;
  uint32_t interface_version;
  // Runs once, unless it fails: the library may then be loaded again.
  TenonError* (*load)(const TenonApi* api, TenonRegistrar* registrar);
} TenonPlugin;

// A plug-in's one exported symbol, which the macro defines.
TENON_C_EXPORT const TenonPlugin* TenonGetPlugin(void);

#define TENON_PLUGIN(load)                                                                  \
  const TenonPlugin* TenonGetPlugin(void) {                                                 \
    static const TenonPlugin plugin = {sizeof(TenonPlugin), TENON_INTERFACE_VERSION, load}; \
    return &plugin;                                                                         \
  }
// NOLINTEND(modernize-*, performance-enum-size)

#endif  // TENON_PLUGIN_C_API_H_
