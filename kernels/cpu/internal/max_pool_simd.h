// The one inner loop of max pooling: an elementwise maximum over evenly spaced rows.
#pragma once

#include <cstdint>

#include "tenon/core/dtype.h"

namespace tenon::internal {

// to[i] = the maximum over t of from[i + t * tap_step], for `count` elements, repeated over two
// outer loops. Steps are in elements, and `from` and `to` do not overlap.
struct MaxPass {
  struct Repeat {
    int64_t times = 1;
    int64_t from_step = 0;
    int64_t to_step = 0;
  };

  const void* from;
  void* to;
  int64_t count;
  int64_t taps = 1;
  int64_t tap_step = 0;
  Repeat rows = {};
  Repeat planes = {};
  // A row shorter than a vector may then be read as a whole one, and written as one whose other
  // lanes hold the lowest value. Both sides need that much room.
  bool may_spill = false;
  // Which side is the caller's memory, and so worth fetching ahead: `from`, or else `to`.
  bool reads_input = false;
};

// Between passes the half types are held as keys: integers that order as the values do, with NaN
// highest. For the other dtypes a key is the value.
struct MaxPassLoops {
  using Loop = void (*)(const MaxPass& pass);

  int64_t lanes;
  Loop values_to_keys;
  Loop keys_to_keys;
  Loop keys_to_values;
  // These read from[2 * i + ...], and up to one element more than they use.
  Loop even_keys_to_keys;
  Loop even_keys_to_values;
  // Writes the lowest key to `count` elements of each row. Nothing is read.
  Loop fill_lowest;
};

const MaxPassLoops& FindMaxPassLoops(DType dtype);

}  // namespace tenon::internal
