// The primitives that work along axes, and matmul. Each sums in the order that tenon's manual gives.

enum { kLanes = 32, kChunk = 1024, kBlock = 256 };

#ifdef FLOATING
#define ADD(a, b) ((a) + (b))
#define MULTIPLY_ADD(a, b, c) fma(a, b, c)
#else
#define ADD(a, b) ((Value)((ulong)(a) + (ulong)(b)))
#define MULTIPLY_ADD(a, b, c) ((Value)((ulong)(a) * (ulong)(b) + (ulong)(c)))
#endif

// NaN wins, and -0 is below +0.
Value Joined(long reducer, Value a, Value b) {
  if (reducer == kSumOf) return ADD(a, b);
#ifdef FLOATING
  if (isnan(a)) return a;
  if (a == b) return (signbit(a) != 0) == (reducer == kMaxOf) ? b : a;
#endif
  return (reducer == kMaxOf ? a > b : a < b) ? a : b;
}

// A work-item reduces one chunk of one row. Chunk c's result is c elements past its row's place.
KERNEL ReduceChunks(struct Share share, struct Nest nest, struct Rows rows, long reducer,
                    __global const char* x_memory, struct Elements x, __global char* out_memory,
                    struct Elements out) {
  FOR_EACH_ITEM(item, share) {
    long chunk = item;
    const long4 start = OffsetsWithin(&nest, rows.rank, nest.rank, TakeDigit(&chunk, rows.count));
    const int count = min(rows.length - chunk * kChunk, (long)kChunk);
    Value lanes[kLanes];
    lanes[0] = 0;
    for (int i = 0; i < count; ++i) {
      const long offset = start.s0 + OffsetsWithin(&nest, 0, rows.rank, chunk * kChunk + i).s0;
      const Value value = Load(x_memory, x, offset);
      const Value before = i >= kLanes ? lanes[i % kLanes] : reducer == kSumOf ? 0 : value;
      lanes[i % kLanes] = Joined(reducer, before, value);
    }
    for (int used = min(count, (int)kLanes), middle = kLanes / 2; middle > 0; middle /= 2) {
      for (; used > middle; --used) {
        lanes[used - 1 - middle] = Joined(reducer, lanes[used - 1 - middle], lanes[used - 1]);
      }
    }
    Store(out_memory, out, start.s1 + chunk, lanes[0]);
  }
}

// A work-item takes each row. Level l + 1 is the running sum of level l's blocks.
KERNEL Cumsum(struct Share share, struct Nest nest, struct Rows rows, __global const char* x_memory,
              struct Elements x, __global char* out_memory, struct Elements out) {
  FOR_EACH_ITEM(row, share) {
    const long4 start = OffsetsWithin(&nest, rows.rank, nest.rank, row);
    Value own[4] = {0, 0, 0, 0};
    Value base[4] = {0, 0, 0, 0};
    for (long i = 0; i < rows.length; ++i) {
      const long4 at = start + OffsetsWithin(&nest, 0, rows.rank, i);
      own[0] = ADD(own[0], Load(x_memory, x, at.s0));
      Store(out_memory, out, at.s1, ADD(base[0], own[0]));
      for (long level = 1, done = i + 1; level < 4 && done % kBlock == 0; ++level, done /= kBlock) {
        own[level] = ADD(own[level], own[level - 1]);
        base[level - 1] = ADD(base[level], own[level]);
        own[level - 1] = 0;
      }
    }
  }
}

// The nest is over the output, the indices, and x's first elements along the axis. Elements move
// as integers of their size.
KERNEL TakeAlongAxis(__global struct Fault* fault, long op, struct Share share, struct Nest nest,
                     long length, long stride, __global char* out_memory, struct Elements out,
                     __global const char* indices_memory, struct Elements indices,
                     __global const char* x_memory, struct Elements x) {
  FOR_EACH_ITEM(i, share) {
    const long4 at = OffsetsAt(&nest, i);
    const long index = Load(indices_memory, indices, at.s1);
    const bool is_unsigned = indices.dtype == kUInt64;
    const long position = index < 0 && !is_unsigned ? index + length : index;
    if (position < 0 || position >= length) {
      Record(fault, op, is_unsigned ? kUnsignedOutsideAxis : kIndexOutsideAxis, index, length);
    } else {
      Store(out_memory, out, at.s0, Load(x_memory, x, at.s2 + position * stride));
    }
  }
}

// A work-item takes a square of the output, whose rows and columns past the edge repeat the last.
KERNEL Matmul(struct Share share, struct Nest batch, struct Product product,
              __global const char* x_memory, struct Elements x, __global const char* y_memory,
              struct Elements y, __global char* out_memory, struct Elements out) {
  FOR_EACH_ITEM(item, share) {
    long matrix = item;
    const long left = TakeDigit(&matrix, (product.n + kSquare - 1) / kSquare) * kSquare;
    const long top = TakeDigit(&matrix, (product.m + kSquare - 1) / kSquare) * kSquare;
    const long4 start = OffsetsAt(&batch, matrix);
    Value totals[kSquare * kSquare] = {0};
    for (long first = 0; first < product.k; first += kBlock) {
      Value chains[kSquare * kSquare] = {0};
      for (long k = first; k < min(first + kBlock, product.k); ++k) {
        Value xs[kSquare];
        Value ys[kSquare];
        for (int i = 0; i < kSquare; ++i) {
          xs[i] = Load(x_memory, x, start.s0 + min(top + i, product.m - 1) * product.x_row +
                                        k * product.x_column);
          ys[i] = Load(y_memory, y, start.s1 + min(left + i, product.n - 1) * product.y_column +
                                        k * product.y_row);
        }
#pragma unroll
        for (int i = 0; i < kSquare * kSquare; ++i) {
          chains[i] = MULTIPLY_ADD(xs[i / kSquare], ys[i % kSquare], chains[i]);
        }
      }
      for (int i = 0; i < kSquare * kSquare; ++i) {
        totals[i] = first == 0 ? chains[i] : ADD(totals[i], chains[i]);
      }
    }
    for (int i = 0; i < kSquare * kSquare; ++i) {
      const long row = top + i / kSquare;
      const long column = left + i % kSquare;
      if (row >= product.m || column >= product.n) continue;
      Store(out_memory, out, start.s2 + row * product.out_row + column * product.out_column,
            totals[i]);
    }
  }
}
