#include "tenon/kernels/cpu/internal/matmul/gemm.h"

namespace tenon::internal {
namespace {

// With kMostBlockRows of x, a block of panels this wide stays in the second-level cache.
constexpr int64_t kBlockColumnBytes = 768;
constexpr int64_t kMostStagedRows = 4 * kMostBlockRows;
constexpr int64_t kOneRowColumns = 2048;
constexpr int64_t kTileRows = 6;

template <typename C>
void MultiplyDenseRows(const Microkernels<C>& kernels, const C* x, int64_t x_step,
                       ProductBlock<C> block) {
  std::array<const C*, kMostBlockRows> rows;
  for (int64_t i = 0; i < block.row_count; ++i) rows[i] = x + i * x_step;
  const Segment whole{0, block.depth};
  block.rows = rows.data();
  block.segments = {&whole, 1};
  kernels.multiply(block);
}

}  // namespace

int ProductWorkers(const CpuContext& ctx, std::initializer_list<int64_t> sizes) {
  double products = 1;
  for (const int64_t size : sizes) products *= static_cast<double>(size);
  return ctx.WorkersFor(static_cast<int64_t>(std::min(products, 0x1p60)), kProductsPerWorker);
}

template <typename C>
void MultiplyRows(const Microkernels<C>& kernels, const C* x, int64_t x_step, int64_t rows,
                  const Panels<C>& y, int64_t columns, C* out, int64_t out_step) {
  for (int64_t k = 0; k == 0 || k < y.depth; k += kProductBlock) {
    MultiplyDenseRows<C>(kernels, x + k, x_step,
                         {nullptr,
                          rows,
                          {},
                          std::min(kProductBlock, y.depth - k),
                          y.At(k, 0),
                          columns,
                          out,
                          out_step,
                          k > 0});
  }
}

template <typename C>
Gemm<C>::Gemm(const CpuContext& ctx, const MatmulWalk& walk, DType dtype, Form form)
    : walk_(walk), dtype_(dtype), form_(form) {
  JoinBatchToRows();
  const bool is_plain =
      dtype == kDTypeOf<C> && !form.is_packed && !form.has_steps && !form.has_finish;
  if (is_plain && walk_.n == 1 && walk_.m > 1) {
    is_transposed_ = true;
    const auto transposed = [](MatrixSteps steps) { return MatrixSteps{steps.column, steps.row}; };
    std::swap(walk_.m, walk_.n);
    walk_.y = transposed(std::exchange(walk_.x, transposed(walk_.y)));
    walk_.out = transposed(walk_.out);
  }
  const bool reads_columns = walk_.y.row == 1 && kernels_.row_times_columns != nullptr &&
                             walk_.n >= kernels_.fewest_columns;
  has_one_row_ = is_plain && walk_.m == 1 && walk_.k > 0 && (walk_.y.column == 1 || reads_columns);
  stages_x_ = dtype != kDTypeOf<C> || (walk_.x.column != 1 && walk_.k > 1);
  stages_out_ = dtype != kDTypeOf<C> || (walk_.out.column != 1 && walk_.n > 1) || form.has_finish;
  // Reading y takes as long as a few rows' arithmetic.
  workers_ = ProductWorkers(ctx, {walk_.batch.count, walk_.m + 4, walk_.k + 4, walk_.n});
  ChooseBlocks();
}

template <typename C>
void Gemm<C>::JoinBatchToRows() {
  while (walk_.batch.rank > 0) {
    const auto [size, strides] = walk_.batch.innermost();
    if (strides[1] != 0) return;
    if (walk_.m == 1) std::tie(walk_.x.row, walk_.out.row) = std::pair(strides[0], strides[2]);
    if (strides[0] != walk_.m * walk_.x.row || strides[2] != walk_.m * walk_.out.row) return;
    walk_.m *= size;
    walk_.batch.count /= size;
    --walk_.batch.rank;
  }
}

template <typename C>
void Gemm<C>::ChooseBlocks() {
  const int64_t batch = walk_.batch.count;
  const int64_t ways = batch % workers_ == 0 || batch >= int64_t{8} * workers_ ? 1 : workers_;
  const int64_t line = kLineBytes / sizeof(C);
  if (has_one_row_) {
    task_rows_ = block_rows_ = 1;
    task_columns_ = EvenPart(walk_.n, kOneRowColumns, 4 * line, ways);
    x_at_ = task_columns_;
    out_at_ = x_at_ + (stages_x_ ? RoundUp(walk_.k, line) : 0);
    worker_values_ = out_at_ + task_columns_;
    return;
  }
  // Threads share the longer side, so that they read less of the same.
  const bool shares_rows = walk_.m > 2 * walk_.n || walk_.n < 2 * ways * kernels_.panel_columns;
  task_rows_ =
      EvenPart(walk_.m, stages_out_ ? kMostStagedRows : walk_.m, kTileRows, shares_rows ? ways : 1);
  // Rows that lie whole pages apart share a few of the cache's sets.
  const bool is_crowded = task_rows_ > kMostBlockRows || walk_.x.row * sizeof(C) % 4096 == 0;
  block_rows_ = EvenPart(task_rows_, is_crowded ? kMostBlockRows / 2 : kMostBlockRows, kTileRows);
  task_columns_ = EvenPart(walk_.n, kBlockColumnBytes / sizeof(C), kernels_.panel_columns,
                           shares_rows ? 1 : ways);
  const int64_t depth = std::min(kProductBlock, walk_.k);
  x_at_ = form_.is_packed ? 0 : Panels<C>::SizeFor(kernels_, depth, task_columns_);
  out_at_ = x_at_ + (stages_x_ ? RoundUp(block_rows_ * depth, line) : 0);
  worker_values_ = out_at_ + (stages_out_ ? RoundUp(task_rows_ * task_columns_, line) : 0);
}

template <typename C>
std::string_view Gemm<C>::variant() const {
  if (has_one_row_) return "one_row";
  return form_.is_packed ? "prepacked_panels" : "panels";
}

template <typename C>
void Gemm<C>::Pack(const void* y, C* packed) const {
  PackPanels(kernels_, {y, dtype_, walk_.y}, 0, walk_.k, walk_.k, walk_.n, packed);
}

template <typename C>
void Gemm<C>::Run(const CpuContext& ctx, C* scratch, const void* x, const void* y, void* out,
                  const Epilogue<C>& epilogue) const {
  const int64_t across = Blocks(walk_.n, task_columns_);
  const int64_t down = Blocks(walk_.m, task_rows_);
  const auto run = [&](int worker, int64_t begin, int64_t end) {
    for (int64_t index = begin; index < end; ++index) {
      const int64_t matrix = index / across / down;
      const int64_t row = index / across % down * task_rows_;
      const int64_t column = index % across * task_columns_;
      const auto starts = walk_.batch.At(matrix);
      MatrixView left = MatrixView{x, dtype_, walk_.x}.Moved(starts[0]);
      MatrixView right = MatrixView{y, dtype_, walk_.y}.Moved(starts[1]);
      if (is_transposed_) std::swap(left.data, right.data);
      const Task task{left.From(row, 0),
                      form_.is_packed ? right : right.From(0, column),
                      MatrixView{out, dtype_, walk_.out}.Moved(starts[2]).From(row, column),
                      matrix * walk_.m + row,
                      std::min(task_rows_, walk_.m - row),
                      column,
                      std::min(task_columns_, walk_.n - column)};
      C* own = scratch + worker * worker_values_;
      if (has_one_row_ && (walk_.y.column == 1 || task.columns >= kernels_.fewest_columns)) {
        RunOneRow(task, own);
      } else if (has_one_row_) {
        for (int64_t c = 0; c < task.columns; ++c) {
          const auto at = [](const MatrixView& m) { return static_cast<const C*>(m.data); };
          *const_cast<C*>(at(task.out.From(0, c))) = OrderedDot<C>(
              walk_.k, [&](int64_t k) { return *at(task.x.From(0, k)); },
              [&](int64_t k) { return *at(task.y.From(k, c)); });
        }
      } else {
        RunBlocks(task, form_.is_packed ? static_cast<const C*>(y) : nullptr, epilogue, own);
      }
    }
  };
  ctx.ParallelFor(workers_, walk_.batch.count * down * across, run);
}

template <typename C>
void Gemm<C>::RunOneRow(const Task& task, C* scratch) const {
  const MatrixView x = stages_x_ ? MatrixView{scratch + x_at_, dtype_, {0, 1}} : task.x;
  if (stages_x_) CopyMatrix(task.x, x, 1, walk_.k);
  C* sums = stages_out_ ? scratch + out_at_ : const_cast<C*>(static_cast<const C*>(task.out.data));
  const auto* row = static_cast<const C*>(x.data);
  const auto* y = static_cast<const C*>(task.y.data);
  if (walk_.y.column == 1) {
    kernels_.row_times_rows(row, walk_.k, y, walk_.y.row, task.columns, scratch, sums);
  } else {
    kernels_.row_times_columns(row, walk_.k, y, walk_.y.column, task.columns, sums);
  }
  if (stages_out_) CopyMatrix({sums, dtype_, {0, 1}}, task.out, 1, task.columns);
}

template <typename C>
auto Gemm<C>::PanelsAt(const Task& task, const C* packed, int64_t k) const -> PanelPair {
  const Panels<C> whole(kernels_, packed, walk_.k, walk_.n);
  const C* panels = whole.At(k, task.column);
  if (k + kProductBlock < walk_.k) return {panels, whole.At(k + kProductBlock, task.column)};
  const int64_t after = task.column + task.columns;
  return {panels, after < walk_.n ? whole.At(0, after) : nullptr};
}

template <typename C>
UpcomingRuns Gemm<C>::BlockOfYAfter(const Task& task, int64_t k) const {
  const bool stays_in_task = k + kProductBlock < walk_.k;
  const int64_t row = stays_in_task ? k + kProductBlock : 0;
  const int64_t column = stays_in_task ? 0 : task.columns;
  const int64_t rows = std::min(kProductBlock, walk_.k - row);
  const int64_t columns = std::min(task.columns, walk_.n - task.column - column);
  if (columns <= 0) return {};
  const auto* first = static_cast<const std::byte*>(task.y.From(row, column).data);
  const int64_t size = SizeOf(dtype_);
  if (walk_.y.column == 1) return {first, rows, columns * size, walk_.y.row * size};
  if (walk_.y.row == 1) return {first, columns, rows * size, walk_.y.column * size};
  return {};
}

template <typename C>
MatrixView Gemm<C>::DenseRowsOf(const MatrixView& x, int64_t rows, int64_t depth,
                                C* scratch) const {
  if (!stages_x_) return x;
  const MatrixView staged{scratch + x_at_, kDTypeOf<C>, {depth, 1}};
  if (depth > 0) CopyMatrix(x, staged, rows, depth);
  return staged;
}

template <typename C>
void Gemm<C>::RunBlocks(const Task& task, const C* packed, const Epilogue<C>& epilogue,
                        C* scratch) const {
  C* sums = stages_out_ ? scratch + out_at_ : const_cast<C*>(static_cast<const C*>(task.out.data));
  const int64_t step = stages_out_ ? task_columns_ : walk_.out.row;
  for (int64_t k = 0; k == 0 || k < walk_.k; k += kProductBlock) {
    const int64_t depth = std::min(kProductBlock, walk_.k - k);
    const bool is_last = k + depth == walk_.k;
    if (!form_.is_packed)
      PackPanels(kernels_, task.y.From(k, 0), 0, depth, depth, task.columns, scratch);
    const auto [panels, next_panel] =
        form_.is_packed ? PanelsAt(task, packed, k) : PanelPair{scratch, nullptr};
    UpcomingRuns upcoming = form_.is_packed ? UpcomingRuns() : BlockOfYAfter(task, k);
    for (int64_t row = 0; row < task.rows; row += block_rows_) {
      const int64_t rows = std::min(block_rows_, task.rows - row);
      ProductBlock<C> block{nullptr,           rows, {},   depth, panels, task.columns,
                            sums + row * step, step, k > 0};
      block.next_panel = next_panel;
      block.upcoming = &upcoming;
      if (is_last)
        std::tie(block.steps, block.row, block.column) =
            std::tuple(epilogue.steps, task.row + row, task.column);
      const MatrixView x = DenseRowsOf(task.x.From(row, k), rows, depth, scratch);
      MultiplyDenseRows(kernels_, static_cast<const C*>(x.data), x.steps.row, block);
      if (!is_last || !stages_out_) continue;
      if (epilogue.finish != nullptr) {
        (*epilogue.finish)(task.row + row, rows, task.column, task.columns, block.out, step);
      } else {
        CopyMatrix({block.out, kDTypeOf<C>, {step, 1}}, task.out.From(row, 0), rows, task.columns);
      }
    }
  }
}

template class Gemm<float>;
template class Gemm<double>;
template void MultiplyRows(const Microkernels<float>&, const float*, int64_t, int64_t,
                           const Panels<float>&, int64_t, float*, int64_t);
template void MultiplyRows(const Microkernels<double>&, const double*, int64_t, int64_t,
                           const Panels<double>&, int64_t, double*, int64_t);

}  // namespace tenon::internal
