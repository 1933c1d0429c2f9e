// A batch of matrix products, cut into blocks for the caches and the threads.
#pragma once

#include "tenon/core/cpu_context.h"
#include "tenon/kernels/cpu/internal/matmul/panels.h"

namespace tenon::internal {

// The multiply-adds that are worth a thread.
inline constexpr int64_t kProductsPerWorker = 1 << 18;

// How many workers a product of these sizes deserves.
int ProductWorkers(const CpuContext& ctx, std::initializer_list<int64_t> sizes);

// The size of the fewest even parts of `total` that are at most `most`, in whole `unit`s. Their
// number is a multiple of `ways`, as far as the units allow.
constexpr int64_t EvenPart(int64_t total, int64_t most, int64_t unit, int64_t ways = 1) {
  return RoundUp(Blocks(total, RoundUp(Blocks(total, most), ways)), unit);
}

// Rows [0, rows) of `x`, whose dtype is C and whose rows are dense, times whole panels.
template <typename C>
void MultiplyRows(const Microkernels<C>& kernels, const C* x, int64_t x_step, int64_t rows,
                  const Panels<C>& y, int64_t columns, C* out, int64_t out_step);

inline constexpr int64_t kMostBlockRows = 216;

template <typename C>
class Gemm {
 public:
  struct Form {
    bool is_packed = false;  // y is one matrix, which Pack has rearranged.
    bool has_steps = false;
    bool has_finish = false;
  };

  Gemm(const CpuContext& ctx, const MatmulWalk& walk, DType dtype, Form form = {});

  std::string_view variant() const;
  int64_t scratch_values() const { return workers_ * worker_values_; }

  int64_t rows() const { return walk_.m; }
  int64_t packed_values() const { return Panels<C>::SizeFor(kernels_, walk_.k, walk_.n); }
  void Pack(const void* y, C* packed) const;

  void Run(const CpuContext& ctx, C* scratch, const void* x, const void* y, void* out,
           const Epilogue<C>& epilogue = {}) const;

 private:
  struct Task {
    MatrixView x;
    MatrixView y;
    MatrixView out;
    int64_t row;  // Through the whole batch.
    int64_t rows;
    int64_t column;
    int64_t columns;
  };

  void JoinBatchToRows();
  void ChooseBlocks();
  // The packed panels from depth k on, and those that will be read after them, if any.
  using PanelPair = std::pair<const C*, const C*>;
  PanelPair PanelsAt(const Task& task, const C* packed, int64_t k) const;
  UpcomingRuns BlockOfYAfter(const Task& task, int64_t k) const;
  MatrixView DenseRowsOf(const MatrixView& x, int64_t rows, int64_t depth, C* scratch) const;
  void RunBlocks(const Task& task, const C* packed, const Epilogue<C>& epilogue, C* scratch) const;
  void RunOneRow(const Task& task, C* scratch) const;

  Microkernels<C> kernels_ = FindMicrokernels<C>();
  MatmulWalk walk_;
  DType dtype_;
  Form form_;
  bool is_transposed_ = false;  // Whether it computes y' x', as that has one row.
  bool has_one_row_ = false;
  bool stages_x_ = false;
  bool stages_out_ = false;
  int workers_ = 1;
  int64_t task_rows_ = 0;
  int64_t block_rows_ = 0;
  int64_t task_columns_ = 0;
  // Where each part of a worker's scratch starts. Panels come first.
  int64_t x_at_ = 0;
  int64_t out_at_ = 0;
  int64_t worker_values_ = 0;
};

}  // namespace tenon::internal
