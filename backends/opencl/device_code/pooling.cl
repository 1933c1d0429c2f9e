// Pooling and its gradients. Each result is summed by one work-item in row-major order, with no
// atomics, so that it repeats.

// Either output may be null.
KERNEL MaxPool(struct Share share, struct Pool pool, __global const char* x_memory,
               struct Volume x, __global char* values_memory, struct Volume values,
               __global char* indices_memory, struct Volume indices) {
  FOR_EACH_ITEM(i, share) {
    const Place place = PooledPlace(&pool, i);
    const Run ds = TapsOf(pool.depth, place.d);
    const Run hs = TapsOf(pool.height, place.h);
    const Run ws = TapsOf(pool.width, place.w);
    Value best = LOWEST;
    long winner = IndexOf(&pool, Beside(place, ds.first, hs.first, ws.first));
    FOR_EACH_OF(d, ds, pool.depth.dilation) {
      FOR_EACH_OF(h, hs, pool.height.dilation) {
        FOR_EACH_OF(w, ws, pool.width.dilation) {
          const Value value = LoadAt(x_memory, x, Beside(place, d, h, w));
          // Among equals the first wins, and among NaNs the last.
          if (value > best || value != value) {
            best = value;
            winner = IndexOf(&pool, Beside(place, d, h, w));
          }
        }
      }
    }
    if (values_memory) StoreAt(values_memory, values, place, best);
    if (indices_memory) *IndexAt(indices_memory, indices, place) = winner;
  }
}

#ifdef FLOATING

Value Divisor(const struct Pool* pool, Place window) {
  if (pool->divisor_override != 0) return pool->divisor_override;
  return (Value)CountedTaps(pool->depth, window.d, pool->count_include_pad) *
         (Value)CountedTaps(pool->height, window.h, pool->count_include_pad) *
         (Value)CountedTaps(pool->width, window.w, pool->count_include_pad);
}

KERNEL AveragePool(struct Share share, struct Pool pool, __global const char* x_memory,
                   struct Volume x, __global char* values_memory, struct Volume values) {
  FOR_EACH_ITEM(i, share) {
    const Place place = PooledPlace(&pool, i);
    const Run ds = TapsOf(pool.depth, place.d);
    const Run hs = TapsOf(pool.height, place.h);
    const Run ws = TapsOf(pool.width, place.w);
    // Kahan's sum: a plain one drifts over a large window.
    Value sum = 0;
    Value excess = 0;
    FOR_EACH_OF(d, ds, pool.depth.dilation) {
      FOR_EACH_OF(h, hs, pool.height.dilation) {
        FOR_EACH_OF(w, ws, pool.width.dilation) {
          const Value term = LoadAt(x_memory, x, Beside(place, d, h, w)) - excess;
          const Value next = sum + term;
          excess = isfinite(next) ? (next - sum) - term : 0;
          sum = next;
        }
      }
    }
    StoreAt(values_memory, values, place, sum / Divisor(&pool, place));
  }
}

KERNEL AveragePoolBackward(struct Share share, struct Pool pool, __global const char* grad_memory,
                           struct Volume grad, __global char* out_memory, struct Volume out) {
  FOR_EACH_ITEM(i, share) {
    const Place place = InputPlace(&pool, i);
    const Run ds = WindowsOver(pool.depth, place.d);
    const Run hs = WindowsOver(pool.height, place.h);
    const Run ws = WindowsOver(pool.width, place.w);
    Value sum = 0;
    FOR_EACH_OF(d, ds, 1) {
      if (!HasTapOn(pool.depth, d, place.d)) continue;
      FOR_EACH_OF(h, hs, 1) {
        if (!HasTapOn(pool.height, h, place.h)) continue;
        FOR_EACH_OF(w, ws, 1) {
          if (!HasTapOn(pool.width, w, place.w)) continue;
          const Place window = Beside(place, d, h, w);
          sum += LoadAt(grad_memory, grad, window) / Divisor(&pool, window);
        }
      }
    }
    StoreAt(out_memory, out, place, sum);
  }
}

long InputPlane(const struct Pool* pool) {
  return pool->depth.input * pool->height.input * pool->width.input;
}

// A flag for each plane that has an index outside its own window.
__global int* StrayFlag(__global char* memory, long start, const struct Pool* pool, Place place) {
  return (__global int*)(memory + start) + place.batch * pool->channels + place.channel;
}

bool IsOver(struct Axis axis, long window, long position) {
  const Run taps = TapsOf(axis, window);
  return position >= taps.first && position <= taps.first + (taps.count - 1) * axis.dilation;
}

KERNEL CheckIndices(__global struct Fault* fault, long op, struct Share share, struct Pool pool,
                    __global char* indices_memory, struct Volume indices,
                    __global char* strays_memory, long strays_start) {
  FOR_EACH_ITEM(i, share) {
    const Place window = PooledPlace(&pool, i);
    const long index = *IndexAt(indices_memory, indices, window);
    if (index < 0 || index >= InputPlane(&pool)) {
      Record(fault, op, kIndexOutsidePlane, index, InputPlane(&pool));
      continue;
    }
    const Place tap = PlaceOfIndex(&pool, window, index);
    if (!IsOver(pool.depth, window.d, tap.d) || !IsOver(pool.height, window.h, tap.h) ||
        !IsOver(pool.width, window.w, tap.w)) {
      atomic_xchg(StrayFlag(strays_memory, strays_start, &pool, window), 1);
    }
  }
}

// Each input element asks the windows over it whether it won. That misses a stray index.
KERNEL GatherGradient(struct Share share, struct Pool pool, __global const char* grad_memory,
                      struct Volume grad, __global char* indices_memory, struct Volume indices,
                      __global char* out_memory, struct Volume out) {
  FOR_EACH_ITEM(i, share) {
    const Place place = InputPlace(&pool, i);
    const long own_index = IndexOf(&pool, place);
    const Run ds = WindowsOver(pool.depth, place.d);
    const Run hs = WindowsOver(pool.height, place.h);
    const Run ws = WindowsOver(pool.width, place.w);
    Value sum = 0;
    FOR_EACH_OF(d, ds, 1) {
      FOR_EACH_OF(h, hs, 1) {
        FOR_EACH_OF(w, ws, 1) {
          const Place window = Beside(place, d, h, w);
          if (*IndexAt(indices_memory, indices, window) == own_index) {
            sum += LoadAt(grad_memory, grad, window);
          }
        }
      }
    }
    StoreAt(out_memory, out, place, sum);
  }
}

// Does again each plane that has a stray index, with a work-group for the plane. A work-item owns
// every GROUP_SIZEth element and reads all the indices. `sums` has the compute type, and may be `out`.
KERNEL ScatterGradient(struct Pool pool, __global const char* grad_memory, struct Volume grad,
                       __global char* indices_memory, struct Volume indices,
                       __global char* strays_memory, long strays_start, __global char* sums_memory,
                       struct Volume sums, __global char* out_memory, struct Volume out) {
  const Place plane = PlaceAt(&pool, get_group_id(0), 1, 1, 1);
  if (*StrayFlag(strays_memory, strays_start, &pool, plane) == 0) return;
  __global Value* first_sum = (__global Value*)(sums_memory + sums.elements.start);
  const long size = InputPlane(&pool);
  FOR_EACH_IN(index, 0, size) first_sum[OffsetOf(sums, PlaceOfIndex(&pool, plane, index))] = 0;
  for (long d = 0; d < pool.depth.output; ++d) {
    for (long h = 0; h < pool.height.output; ++h) {
      for (long w = 0; w < pool.width.output; ++w) {
        const Place window = Beside(plane, d, h, w);
        const long index = *IndexAt(indices_memory, indices, window);
        if (index < 0 || index >= size || index % GROUP_SIZE != (long)get_local_id(0)) continue;
        first_sum[OffsetOf(sums, PlaceOfIndex(&pool, plane, index))] +=
            LoadAt(grad_memory, grad, window);
      }
    }
  }
  FOR_EACH_IN(index, 0, size) {
    const Place place = PlaceOfIndex(&pool, plane, index);
    StoreAt(out_memory, out, place, first_sum[OffsetOf(sums, place)]);
  }
}

#endif
