#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

namespace tenon::internal {

// Counts slot numbers into `totals`, ignoring slot number `slots` itself. Narrow private tables
// take the increments: they stay in cache, and with several in turn a run of equal slots does not
// wait on one counter.
template <typename Total>
class Counters {
 public:
  // The entries of scratch that counting `values` values needs.
  static int64_t TableEntries(int64_t slots, int64_t values) {
    return Tables(slots, values) * Pitch(slots);
  }

  // `tables` has TableEntries(slots, values) entries. Flush must follow the last Add. Several
  // channels of bytes, which need tables, take turns and have 256 slots each.
  Counters(int64_t slots, int64_t values, uint32_t* tables, Total* totals, int channels = 1)
      : slots_(slots),
        channels_(channels),
        table_count_(Tables(slots, values)),
        tables_(tables),
        totals_(totals) {
    Clear();
  }

  // Counting found bins leaves the memory bus idle, so meanwhile the block after `values`, which
  // they came from, is fetched.
  template <typename Slot>
  void Add(const Slot* __restrict slots, int64_t count, const void* values, int value_size) {
    if (table_count_ == 0) {
      for (int64_t i = 0; i < count; ++i) {
        if (slots[i] < slots_) ++totals_[slots[i]];
      }
      return;
    }
    if (pending_ + count > UINT32_MAX) {
      Flush();
      Clear();
    }
    pending_ += count;
    const uintptr_t upcoming = reinterpret_cast<uintptr_t>(values) + count * value_size;
    // Stores to fewer lines are quicker, so tables take turns only where values may repeat.
    const bool has_few_bins = sizeof(Slot) > 1 && slots_ <= kSmallTable;
    const int tables = has_few_bins || Repeats(slots, count) ? table_count_ : 1;
    if constexpr (sizeof(Slot) == 1) {
      if (channels_ == 3) return AddInTurns<6>(slots, count, tables, upcoming, value_size);
    }
    AddInTurns<4>(slots, count, tables, upcoming, value_size);
  }

  void Flush() {
    for (int table = 0; table < table_count_; ++table) {
      const uint32_t* counts = tables_ + table * Pitch(slots_);
      for (int64_t slot = 0; slot < slots_; ++slot) totals_[slot] += counts[slot];
    }
  }

 private:
  static constexpr int64_t kSmallTable = 1024;
  // How far ahead values that are their own slots are fetched, in bytes.
  static constexpr uintptr_t kAhead = 1024;

  template <typename Slot>
  bool Repeats(const Slot* slots, int64_t count) const {
    const int64_t next = channels_;
    const int64_t sampled = std::min<int64_t>(count, kAhead / sizeof(Slot));  // Those in the cache.
    int repeats = 0;
    for (int64_t i = 0; i + 2 * next < sampled; i += sampled / 8 + 1)
      repeats += int{slots[i] == slots[i + next]} + int{slots[i] == slots[i + 2 * next]};
    return repeats > 0;
  }

  template <int kTurns, typename Slot>
  void AddInTurns(const Slot* __restrict slots, int64_t count, int tables, uintptr_t upcoming,
                  int value_size) {
    constexpr int kGroup = kTurns * (sizeof(Slot) > 2 ? 2 : 4);
    std::array<uint32_t*, kTurns> turns;
    for (int turn = 0, table = 0; turn < kTurns; table = (table + 1) & (tables - 1)) {
      for (int channel = 0; channel < channels_; ++channel)
        turns[turn++] = tables_ + table * Pitch(slots_) + (channel << 8);
    }
    int64_t i = 0;
    for (; i + kGroup <= count; i += kGroup) {
      const uintptr_t ahead = sizeof(Slot) > 2 ? upcoming + i * value_size
                                               : reinterpret_cast<uintptr_t>(slots + i) + kAhead;
      __builtin_prefetch(std::bit_cast<const void*>(ahead));
      if constexpr (sizeof(Slot) == 2) {
        // Two to a load, which leaves more loads in flight for a table that misses the cache.
#pragma GCC unroll 8
        for (int k = 0; k < kGroup; k += 2) {
          uint32_t two;
          std::memcpy(&two, slots + i + k, sizeof(two));
          ++turns[k % kTurns][two & 0xFFFF];
          ++turns[(k + 1) % kTurns][two >> 16];
        }
      } else {
#pragma GCC unroll 24
        for (int k = 0; k < kGroup; ++k) ++turns[k % kTurns][slots[i + k]];
      }
    }
    for (; i < count; ++i) ++turns[i % kTurns][slots[i]];
  }

  // An odd number of cache lines, so that equal slots of two tables do not look alike to the cache.
  static int64_t Pitch(int64_t slots) { return ((slots / 16 + 1) | 1) * 16; }

  // A table must be cleared and summed, which only enough values repay.
  static int Tables(int64_t slots, int64_t values) {
    if (values >= 32 * slots && slots <= 4096) return 4;
    if (values >= 8 * slots && slots <= 65536) return 2;
    return values >= 4 * slots ? 1 : 0;
  }

  void Clear() {
    std::fill_n(tables_, table_count_ * Pitch(slots_), 0);
    pending_ = 0;
  }

  int64_t slots_;
  int channels_;
  int table_count_;
  uint32_t* tables_;
  Total* totals_;
  int64_t pending_ = 0;
};

}  // namespace tenon::internal
