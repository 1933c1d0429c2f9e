// What every program starts with. The host defines GROUP_SIZE, one COMPUTES_IN_ macro, and a HAS_
// macro for each optional feature of the device.
#pragma OPENCL FP_CONTRACT OFF
#ifdef HAS_FLOAT64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

// Narrower integers are widened to 64 bits, and wrap when they are stored.
#if defined(COMPUTES_IN_SIGNED)
typedef long Value;
#define VALUE_OF_BITS(bits) (bits)
#define LOWEST LONG_MIN
#define HIGHEST LONG_MAX
#elif defined(COMPUTES_IN_UNSIGNED)
typedef ulong Value;
#define VALUE_OF_BITS(bits) as_ulong(bits)
#define LOWEST 0
#define HIGHEST ULONG_MAX
#elif defined(COMPUTES_IN_FLOAT)
typedef float Value;
#define VALUE_OF_BITS(bits) as_float((uint)(bits))
#define FLOATING
#else
typedef double Value;
#define VALUE_OF_BITS(bits) as_double(bits)
#define FLOATING
#endif

#ifdef FLOATING
#define LOWEST (-INFINITY)
#define HIGHEST INFINITY
#define IS_FINITE(value) isfinite(value)
#else
#define IS_FINITE(value) true
#endif

// One size for every launch, since some drivers compile a kernel again for each.
#define KERNEL __kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void

// Neighbouring work-items take neighbouring items.
#define FOR_EACH_IN(i, begin, end) \
  for (long i = (begin) + (long)get_local_id(0), i##_end = (end); i < i##_end; i += GROUP_SIZE)

#define FOR_EACH_ITEM(i, share)                           \
  FOR_EACH_IN(i, (long)get_group_id(0) * share.per_group, \
              min(((long)get_group_id(0) + 1) * share.per_group, share.count))

// For numbers that are not negative. A 64-bit division costs several times a 32-bit one.
long Quotient(long a, long b) { return ((a | b) >> 32) == 0 ? (long)((uint)a / (uint)b) : a / b; }

// Takes the innermost digit, of base `size`, off `index`.
long TakeDigit(long* index, long size) {
  if (size == 1) return 0;
  const long whole = *index;
  *index = Quotient(whole, size);
  return whole - *index * size;
}

// Where each operand is at the `index`th position of the nest's axes [first, end).
long4 OffsetsWithin(const struct Nest* nest, int first, int end, long index) {
  long4 offsets = 0;
  for (int axis = first; axis < end; ++axis) {
    const long digit = axis + 1 < end ? TakeDigit(&index, nest->sizes[axis]) : index;
    const long* strides = nest->strides[axis];
    offsets += digit * (long4)(strides[0], strides[1], strides[2], strides[3]);
  }
  return offsets;
}

long4 OffsetsAt(const struct Nest* nest, long index) {
  return OffsetsWithin(nest, 0, nest->rank, index);
}

void Record(__global struct Fault* fault, long op, long kind, long value, long limit) {
  if (atomic_xchg((volatile __global int*)&fault->claimed, 1) != 0) return;
  fault->kind = kind;
  fault->op = op;
  fault->value = value;
  fault->limit = limit;
}
