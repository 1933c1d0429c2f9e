// Makes a RowLoop of a VectorLoop: repeated values, ragged ends and alignment are dealt with here,
// once for all functions. Included once for each target.
#if defined(TENON_KERNELS_CPU_ROW_LOOP_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_KERNELS_CPU_ROW_LOOP_INL_H_
#undef TENON_KERNELS_CPU_ROW_LOOP_INL_H_
#else
#define TENON_KERNELS_CPU_ROW_LOOP_INL_H_
#endif

#include <cstring>

#include "tenon/kernels/cpu/internal/elementwise/row_loop.h"
#include "tenon/kernels/cpu/internal/elementwise/vector_loop-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::internal::HWY_NAMESPACE {

// Rows go to the loop in batches, whose repeated values and ragged ends share this many vectors.
inline constexpr int kBatchVectors = 40;
// In a row of this many vectors, stores should not straddle cache lines.
inline constexpr int64_t kAlignedVectors = 32;
// Rows that start at different offsets are aligned one by one, which only longer ones repay. Unless
// a vector is a whole line, few stores straddle one anyway.
inline constexpr int64_t kRaggedAlignedVectors = kVectorBytes == kLineBytes ? 128 : 256;

template <int64_t kCount>
struct alignas(kVectorBytes) VectorBuffer {
  std::byte* operator[](int64_t i) { return bytes.data() + i * kVectorBytes; }

  std::array<std::byte, kCount * kVectorBytes> bytes;
};

HWY_INLINE void CopyVector(const std::byte* from, std::byte* to) {
  hn::StoreU(hn::LoadU(Bytes(), reinterpret_cast<const uint8_t*>(from)), Bytes(),
             reinterpret_cast<uint8_t*>(to));
}

template <typename Bits>
HWY_INLINE void RepeatAs(const std::byte* element, std::byte* vector) {
  Bits bits;
  std::memcpy(&bits, element, sizeof(bits));
  const auto repeated = hn::BitCast(Bytes(), hn::Set(hn::ScalableTag<Bits>(), bits));
  hn::Store(repeated, Bytes(), reinterpret_cast<uint8_t*>(vector));
}

HWY_INLINE void Repeat(const std::byte* element, int size, std::byte* vector) {
  if (size == 4) return RepeatAs<uint32_t>(element, vector);
  if (size == 8) return RepeatAs<uint64_t>(element, vector);
  if (size == 2) return RepeatAs<uint16_t>(element, vector);
  RepeatAs<uint8_t>(element, vector);
}

HWY_INLINE bool RepeatsAlongRows(const RowRun& run, int i) {
  return run.inputs[i].form != RowInput::Form::kDense || run.count == 1;
}

// Input i from `row` on. What repeats along the rows is spread over vectors in `repeated`.
HWY_INLINE Cursor CursorFor(const VectorLoop& loop, const RowRun& run, int i, int64_t row,
                            int64_t rows, std::byte* repeated) {
  const RowInput& input = run.inputs[i];
  const int size = loop.input_sizes[i];
  const int64_t row_step = input.row_step * size;
  const std::byte* first = static_cast<const std::byte*>(input.data) + row * row_step;
  if (!RepeatsAlongRows(run, i)) return {first, int64_t{loop.lanes} * size, row_step, false};
  const bool holds_floats =
      input.form == RowInput::Form::kScalar && size == 2 && loop.compute_size == 4;
  Repeat(first, holds_floats ? 4 : size, repeated);
  if (row_step != 0 && size == 4) {
    for (int64_t k = 1; k < rows; ++k)
      RepeatAs<uint32_t>(first + k * row_step, repeated + k * kVectorBytes);
  } else if (row_step != 0) {
    for (int64_t k = 1; k < rows; ++k)
      Repeat(first + k * row_step, size, repeated + k * kVectorBytes);
  }
  return {repeated, 0, row_step != 0 ? kVectorBytes : 0, holds_floats};
}

HWY_INLINE void Skip(const VectorLoop& loop, int64_t elements, VectorRun& vectors) {
  for (int i = 0; i < int{loop.arity}; ++i) {
    if (vectors.inputs[i].step != 0) vectors.inputs[i].at += elements * loop.input_sizes[i];
  }
}

// A call of memcpy costs more than the few bytes of a short row do.
HWY_INLINE void CopyShort(const std::byte* from, std::byte* to, int64_t bytes) {
  if (bytes >= 8) {
    for (int64_t i = 0; i < bytes - 8; i += 8) std::memcpy(to + i, from + i, 8);
    std::memcpy(to + bytes - 8, from + bytes - 8, 8);
  } else if (bytes >= 4) {
    std::memcpy(to, from, 4);
    std::memcpy(to + bytes - 4, from + bytes - 4, 4);
  } else {
    for (const int64_t i : {int64_t{0}, bytes / 2, bytes - 1}) to[i] = from[i];
  }
}

// Rows that fill no vector are computed in a padded copy.
inline HWY_NOINLINE void RunShortRows(const VectorLoop& loop, const RowRun& run) {
  // A comparison reads a vector of the widest type for each byte of a lane that it writes.
  std::array<VectorBuffer<sizeof(double)>, 3> padded;
  VectorBuffer<1> result;
  VectorRun vectors;
  vectors.out = result[0];
  vectors.vectors = vectors.rows = 1;
  vectors.out_row_step = 0;
  vectors.streams = false;
  for (int64_t row = 0; row < run.rows; ++row) {
    for (int i = 0; i < int{loop.arity}; ++i) {
      Cursor& cursor = vectors.inputs[i] = CursorFor(loop, run, i, row, 1, padded[i][0]);
      if (cursor.step == 0) continue;
      // Copies of the first element keep a function off its rare paths.
      const int size = loop.input_sizes[i];
      for (int64_t k = 0; k * kVectorBytes < int64_t{loop.step} * size; ++k)
        Repeat(cursor.at, size, padded[i][k]);
      CopyShort(std::exchange(cursor.at, padded[i][0]), padded[i][0], run.count * size);
    }
    loop.run(vectors);
    CopyShort(result[0], static_cast<std::byte*>(run.out) + row * run.out_row_step * loop.out_size,
              run.count * loop.out_size);
  }
}

// Each input has one vector of the batch's, and more if it repeats another value in each row.
HWY_INLINE int RowsPerBatch(const VectorLoop& loop, const RowRun& run, bool has_ends) {
  int per_row = has_ends ? 2 : 0;
  for (int i = 0; i < int{loop.arity}; ++i)
    per_row += RepeatsAlongRows(run, i) && run.inputs[i].row_step != 0 ? 1 : 0;
  return (kBatchVectors - loop.arity) / std::max(per_row, 1);
}

// The inputs of the batch that starts at `row`. They take their vectors from the front of `spare`.
HWY_INLINE void SetCursors(const VectorLoop& loop, const RowRun& run, int64_t row,
                           VectorBuffer<kBatchVectors>& spare, VectorRun& vectors) {
  const int64_t rows = vectors.rows;
  for (int i = 0, used = 0; i < int{loop.arity}; ++i) {
    const Cursor& cursor = vectors.inputs[i] = CursorFor(loop, run, i, row, rows, spare[used]);
    used += cursor.step == 0 && cursor.row_step != 0 ? rows : 1;
  }
}

// A ragged end overlaps the rest of its row. It is computed first and stored last, as `out` may be
// an input.
inline HWY_NOINLINE void RunLongRows(const VectorLoop& loop, const RowRun& run) {
  const int size_shift = std::countr_zero(loop.out_size);
  const int64_t row_bytes = run.count << size_shift;
  const int64_t out_row_step = run.out_row_step << size_shift;
  const bool is_ragged = run.rows > 1 && out_row_step % kVectorBytes != 0;
  const bool aligns =
      run.streams ||
      row_bytes >= (is_ragged ? kRaggedAlignedVectors : kAlignedVectors) * kVectorBytes;
  const bool has_ends = aligns || row_bytes % kVectorBytes != 0;
  const int64_t batch =
      run.rows == 1 || (aligns && is_ragged) ? 1 : RowsPerBatch(loop, run, has_ends);
  VectorBuffer<kBatchVectors> spare;
  std::byte* heads = spare[kBatchVectors - batch];
  std::byte* tails = has_ends ? spare[kBatchVectors - 2 * batch] : nullptr;
  for (int64_t row = 0; row < run.rows; row += batch) {
    const int64_t rows = std::min(batch, run.rows - row);
    std::byte* out = static_cast<std::byte*>(run.out) + row * out_row_step;
    const int64_t head = aligns ? -reinterpret_cast<uintptr_t>(out) % kVectorBytes : 0;
    const bool has_tail = (row_bytes - head) % kVectorBytes != 0;
    VectorRun vectors;
    vectors.rows = rows;
    SetCursors(loop, run, row, spare, vectors);
    vectors.vectors = 1;
    vectors.out_row_step = kVectorBytes;
    vectors.streams = false;
    if (has_tail) {
      Skip(loop, run.count - loop.step, vectors);
      vectors.out = tails;
      loop.run(vectors);
      Skip(loop, loop.step - run.count, vectors);
    }
    if (head != 0) {
      vectors.out = heads;
      loop.run(vectors);
      Skip(loop, head >> size_shift, vectors);
    }
    vectors.out = out + head;
    vectors.vectors = (row_bytes - head) / kVectorBytes;
    vectors.out_row_step = out_row_step;
    vectors.streams = run.streams;
    if (vectors.vectors > 0) loop.run(vectors);
    // An ordinary store to a line that was just streamed has to fetch it back, so none is wasted.
    for (int64_t k = 0; head != 0 && k < rows; ++k)
      CopyVector(heads + k * kVectorBytes, out + k * out_row_step);
    for (int64_t k = 0; has_tail && k < rows; ++k)
      CopyVector(tails + k * kVectorBytes, out + k * out_row_step + row_bytes - kVectorBytes);
  }
}

// Whether a row's ragged end may run on into the next row, which then overwrites it.
HWY_INLINE bool MayOverrun(const VectorLoop& loop, const RowRun& run) {
  if (run.rows < 2 || run.out_row_step != run.count || (run.count & (loop.step - 1)) == 0 ||
      run.count >= (kRaggedAlignedVectors - 1) * loop.step || run.streams) {
    return false;
  }
  return std::all_of(run.inputs, run.inputs + loop.arity, [&](const RowInput& input) {
    return input.data != run.out &&
           (input.form != RowInput::Form::kDense || input.row_step == run.count);
  });
}

inline HWY_NOINLINE void RunOverrunningRows(const VectorLoop& loop, const RowRun& run) {
  std::array<RowInput, 3> inputs;
  RowRun part = run;
  part.rows = run.rows - 1;
  part.count = RoundUp(run.count, loop.step);
  RunLongRows(loop, part);
  for (int i = 0; i < int{loop.arity}; ++i) {
    inputs[i] = run.inputs[i];
    inputs[i].data = static_cast<const std::byte*>(inputs[i].data) +
                     part.rows * inputs[i].row_step * loop.input_sizes[i];
  }
  std::byte* last = static_cast<std::byte*>(run.out) + part.rows * run.count * loop.out_size;
  RunLongRows(loop, {inputs.data(), last, run.count});
}

inline void RunRows(const void* state, const RowRun& run) {
  const auto& loop = *static_cast<const VectorLoop*>(state);
  if (run.count < int64_t{loop.step}) return RunShortRows(loop, run);
  (MayOverrun(loop, run) ? RunOverrunningRows : RunLongRows)(loop, run);
}

template <bool kCostly>
RowLoop FindLoop(Function function, DType dtype) {
  const VectorLoop& loop =
      kVectorLoops<kCostly>[static_cast<size_t>(function)][static_cast<size_t>(dtype)];
  return {RunRows, &loop, loop.step};
}

}  // namespace tenon::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
