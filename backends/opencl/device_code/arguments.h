// What the host passes to kernels. It is both C++ and OpenCL C, and every field has 64 bits, so
// that the two compilers lay each struct out alike.
#ifndef TENON_OPENCL_ARGUMENTS_H_
#define TENON_OPENCL_ARGUMENTS_H_

// NOLINTBEGIN(modernize-*, performance-enum-size): this is C too.
#ifndef __cplusplus
typedef long Word;
#else
#include <cstdint>
namespace tenon::opencl {
using Word = int64_t;
#endif

// TenonDType's numbers.
enum {
  kBool,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kUInt8,
  kUInt16,
  kUInt32,
  kUInt64,
  kFloat16,
  kBFloat16,
  kFloat32,
  kFloat64,
  kScalar,  // No tensor: see Elements.
};

// Where a tensor starts in the buffer that is passed beside it.
struct Elements {
  Word dtype;
  Word start;  // In bytes. For kScalar, the bits of a value of the compute type.
};

// Items [0, count), of which each work-group takes the next `per_group`.
struct Share {
  Word count;
  Word per_group;
};

enum { kMostAxes = 16, kMostOperands = 4 };

// Nested loops over several tensors at once, innermost first. Strides are in elements.
struct Nest {
  Word rank;
  Word sizes[kMostAxes];
  Word strides[kMostAxes][kMostOperands];
};

enum {
  kNoFault,
  kZeroDivisor,
  kIndexOutsidePlane,
  kUnorderedEdges,
  kNegativeValue,
  kValueTooLarge,
  kIndexOutsideAxis,
  kUnsignedOutsideAxis
};

// The first bad data that a queue's kernels have met.
struct Fault {
  Word claimed;
  Word kind;
  Word op;
  Word value;
  Word limit;
};

// ---- Elementwise

// TenonPrimitive's numbers.
enum {
  kArgument,
  kConstant,
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kFma,
  kSqrt,
  kFloor,
  kFmod,
  kAnd,
  kOr,
  kXor,
  kShiftLeft,
  kShiftRight,
  kEqual,
  kLess,
  kLessEqual,
  kSelect,
  kBitCast,
};

// The interpreter has room for this many values.
enum { kMostArguments = 16, kMostSlots = 64 };

// Where an argument is. The first three tensors are read in place, and any more are gathered first.
enum { kFirstTensor, kSecondTensor, kThirdTensor, kGathered, kWord, kPlaceBits = 4 };

struct Arguments {
  struct Elements tensors[3];
  Word places;  // kPlaceBits for each argument.
  // A scalar's bits in the compute type, or where a gathered tensor starts, in bytes.
  Word words[kMostArguments];
};

struct Outline {
  Word step_count;
  Word result_dtype;
  Word divisor;  // -1, or the argument in which a zero is bad data.
};

// ---- Rows and products

enum { kSumOf, kMaxOf, kMinOf };

// The first `rank` axes of the Nest beside it are those of a row's `length` elements.
struct Rows {
  Word rank;
  Word length;
  Word count;
};

// The side of the part of a product that one work-item computes.
enum { kSquare = 4 };

// As MatmulWalk.
struct Product {
  Word m;
  Word k;
  Word n;
  Word x_row;
  Word x_column;
  Word y_row;
  Word y_column;
  Word out_row;
  Word out_column;
};

// ---- Pooling

// A tensor as (batch, channel, depth, height, width).
struct Volume {
  struct Elements elements;
  Word batch_stride;
  Word channel_stride;
  Word depth_stride;
  Word height_stride;
  Word width_stride;
};

// As WindowAxis.
struct Axis {
  Word input;
  Word output;
  Word taps;
  Word stride;
  Word dilation;
  Word pad_begin;
  Word pad_end;
  Word uneven;
};

struct Pool {
  Word channels;
  Word channels_last;  // Whether neighbouring work-items take neighbouring channels.
  struct Axis depth;
  struct Axis height;
  struct Axis width;
  Word count_include_pad;
  Word divisor_override;
};

// ---- Histograms

// Each slice of `size` elements is split between `parts` work-groups.
struct Slices {
  Word size;
  Word parts;
  Word per_part;
};

// The first three are TenonBinKind's.
enum { kEvenBins, kWholeBins, kConstantBins, kListedBins };

// As TenonBinRule, with doubles as their bits, since a device may have no such type.
struct Rule {
  Word kind;
  Word min;
  Word max;
  Word step;
  Word halved;
  Word rounds_to_float;
  Word whole_min_low;
  Word whole_min_high;
  Word whole_span_low;
  Word whole_span_high;
  Word width;       // Of a whole or a constant bin.
  Word centre;      // Of a constant rule's range.
  Word first_edge;  // Where a listed rule's edges start among them all, in elements.
};

struct Bins {
  Word count;
  Word rule_stride;  // 0 where all slices have one rule.
  struct Elements edges;
  Word edge_stride;
};

#ifdef __cplusplus
}  // namespace tenon::opencl
#endif
// NOLINTEND(modernize-*, performance-enum-size)

#endif  // TENON_OPENCL_ARGUMENTS_H_
