// A trace, made ready to run: its steps in order, and where each temporary lies in one block.
#pragma once

#include "tenon/graph/internal/step.h"

namespace tenon::internal {

class Schedule {
 public:
  static absl::StatusOr<Schedule> Of(Recorded recorded, const Target& target);
  // For one tile of a row group, which is not cut up again.
  static absl::StatusOr<Schedule> OfTile(Recorded recorded, const Target& target);

  // With room to align the block.
  size_t memory_bytes() const { return block_bytes_ == 0 ? 0 : block_bytes_ + kAlignment; }

  // `buffer_of` says where an input or an output is.
  absl::Status Run(absl::FunctionRef<Buffer(const Storage&)> buffer_of, Buffer block,
                   const CallOptions& options, bool is_traced) const;

  std::string Explain(std::string_view indent) const;

 private:
  static absl::StatusOr<Schedule> Make(Recorded recorded, const Target& target, bool groups_rows);

  std::string PlaceOf(const Tensor& tensor) const;

  Device device_;
  std::vector<Storage> storages_;
  std::vector<Step> steps_;
  std::vector<int64_t> scratch_offsets_;
  size_t block_bytes_ = 0;
};

}  // namespace tenon::internal
