// Pooling. A work-item takes a window; in the ...ByGroups kernels, a work-group does, and `share`
// is not read.

typedef struct {
  Value value;
  long index;
} Tap;

bool IsNan(Value value) { return value != value; }

// Among equals the earlier wins, and among NaNs the later.
Tap Winner(Tap earlier, Tap later) {
  if (later.value > earlier.value || IsNan(later.value)) return later;
  return earlier;
}

Tap ReadTap(const struct Pool* pool, __global const char* x_memory, struct Volume x, Place place) {
  const Tap tap = {LoadAt(x_memory, x, place), IndexOf(pool, place)};
  return tap;
}

// It loses to any other value, and stands for the window's first tap if there is none.
Tap LowestTap(const struct Pool* pool, Place window, Box box) {
  const Tap tap = {LOWEST, IndexOf(pool, Beside(window, box.ds.first, box.hs.first, box.ws.first))};
  return tap;
}

// Either output may be null.
KERNEL MaxPool(struct Share share, struct Pool pool, __global const char* x_memory,
               struct Volume x, __global char* values_memory, struct Volume values,
               __global char* indices_memory, struct Volume indices) {
  FOR_EACH_ITEM(i, share) {
    const Place window = PooledPlace(&pool, i);
    const Box box = BoxOf(&pool, window);
    Tap best = LowestTap(&pool, window, box);
    FOR_EACH_OF(d, box.ds, pool.depth.dilation) {
      FOR_EACH_OF(h, box.hs, pool.height.dilation) {
        FOR_EACH_OF(w, box.ws, pool.width.dilation) {
          best = Winner(best, ReadTap(&pool, x_memory, x, Beside(window, d, h, w)));
        }
      }
    }
    if (values_memory) StoreAt(values_memory, values, window, best.value);
    if (indices_memory) *IndexAt(indices_memory, indices, window) = best.index;
  }
}

KERNEL MaxPoolByGroups(struct Share share, struct Pool pool, __global const char* x_memory,
                       struct Volume x, __global char* values_memory, struct Volume values,
                       __global char* indices_memory, struct Volume indices) {
  __local Tap bests[GROUP_SIZE];
  const Place window = PooledPlace(&pool, get_group_id(0));
  const Box box = BoxOf(&pool, window);
  Tap best = LowestTap(&pool, window, box);
  FOR_EACH_IN(tap, 0, TapCount(box)) {
    best = Winner(best, ReadTap(&pool, x_memory, x, TapAt(&pool, window, box, tap)));
  }
  bests[get_local_id(0)] = best;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (get_local_id(0) == 0) {
    for (int i = 1; i < GROUP_SIZE; ++i) {
      const Tap other = bests[i];
      best = other.index < best.index ? Winner(other, best) : Winner(best, other);
    }
    if (values_memory) StoreAt(values_memory, values, window, best.value);
    if (indices_memory) *IndexAt(indices_memory, indices, window) = best.index;
  }
}

#ifdef FLOATING

Value Divisor(const struct Pool* pool, Place window) {
  if (pool->divisor_override != 0) return pool->divisor_override;
  return (Value)CountedTaps(pool->depth, window.d, pool->count_include_pad) *
         (Value)CountedTaps(pool->height, window.h, pool->count_include_pad) *
         (Value)CountedTaps(pool->width, window.w, pool->count_include_pad);
}

// Kahan's sum: a plain one drifts over a large window.
typedef struct {
  Value total;
  Value excess;
} Sum;

void AddTo(Sum* sum, Value value) {
  const Value term = value - sum->excess;
  const Value next = sum->total + term;
  sum->excess = isfinite(next) ? (next - sum->total) - term : 0;
  sum->total = next;
}

KERNEL AveragePool(struct Share share, struct Pool pool, __global const char* x_memory,
                   struct Volume x, __global char* values_memory, struct Volume values) {
  FOR_EACH_ITEM(i, share) {
    const Place window = PooledPlace(&pool, i);
    const Box box = BoxOf(&pool, window);
    Sum sum = {0, 0};
    FOR_EACH_OF(d, box.ds, pool.depth.dilation) {
      FOR_EACH_OF(h, box.hs, pool.height.dilation) {
        FOR_EACH_OF(w, box.ws, pool.width.dilation) {
          AddTo(&sum, LoadAt(x_memory, x, Beside(window, d, h, w)));
        }
      }
    }
    StoreAt(values_memory, values, window, sum.total / Divisor(&pool, window));
  }
}

KERNEL AveragePoolByGroups(struct Share share, struct Pool pool, __global const char* x_memory,
                           struct Volume x, __global char* values_memory, struct Volume values) {
  __local Value totals[GROUP_SIZE];
  const Place window = PooledPlace(&pool, get_group_id(0));
  const Box box = BoxOf(&pool, window);
  Sum sum = {0, 0};
  FOR_EACH_IN(tap, 0, TapCount(box)) {
    AddTo(&sum, LoadAt(x_memory, x, TapAt(&pool, window, box, tap)));
  }
  totals[get_local_id(0)] = sum.total;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (get_local_id(0) == 0) {
    for (int i = 1; i < GROUP_SIZE; ++i) AddTo(&sum, totals[i]);
    StoreAt(values_memory, values, window, sum.total / Divisor(&pool, window));
  }
}

#endif
