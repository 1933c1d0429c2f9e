#include "tenon/kernels/cpu/internal/matmul/convolver.h"

#include "tenon/core/internal/shapes.h"

namespace tenon::internal {
namespace {

constexpr int64_t kTilePixels = 256;
constexpr int64_t kDepthwiseTilePixels = 1024;
// What a depthwise tile reads should stay in the second-level cache.
constexpr double kDepthwisePatchBytes = 192 << 10;
constexpr int64_t kFilterBlockBytes = 512;

}  // namespace

template <typename C>
Convolver<C>::Convolver(const CpuContext& ctx, const PoolWindow& window, const Tensor& x,
                        const Tensor& weight, const Tensor& out, bool has_finish)
    : window_(window),
      dtype_(x.dtype()),
      x_(x, window.spatial_rank),
      out_(out, window.spatial_rank),
      is_depthwise_(weight.shape()[1] == 1 && weight.shape()[0] == window.channels &&
                    window.channels > 1),
      groups_(is_depthwise_ || window.channels == 0 ? 1 : window.channels / weight.shape()[1]),
      channels_(window.channels / groups_),
      filters_(weight.shape()[0] / groups_),
      per_tap_(weight.shape()[1]),
      depth_(CountOf(weight.shape().subspan(1))),
      group_values_(Panels<C>::SizeFor(kernels_, depth_, filters_)),
      may_read_in_place_(dtype_ == kDTypeOf<C> && (x_.channel == 1 || channels_ == 1) &&
                         !(is_depthwise_ && channels_ % kernels_.lanes != 0)),
      stages_out_(dtype_ != kDTypeOf<C> || (out_.channel != 1 && filters_ > 1) || has_finish),
      workers_(ProductWorkers(ctx, {out.numel(), depth_ + 16})) {
  // Every layout of an output is dense, so its pixels are evenly spaced.
  out_.spatial[2] = out.layout() == kChannelsLast ? weight.shape()[0] : 1;
  ChooseTile();
}

template <typename C>
void Convolver<C>::ChooseTile() {
  const auto& [depth, height, width] = window_.axes;
  const int64_t most = is_depthwise_ ? kDepthwiseTilePixels : kTilePixels;
  const int64_t images = window_.batch * groups_;
  const int64_t ways = images % workers_ == 0 || images >= int64_t{8} * workers_ ? 1 : workers_;
  // A tile is whole rows, or a part of one, so its pixels are neighbours in the output.
  tile_ = {1, 1, EvenPart(width.output, most, 1)};
  int64_t rows = tile_[2] == width.output ? std::min(most / width.output, height.output) : 1;
  while (is_depthwise_ && rows > 2 &&
         Patch<C>::ValuesFor(window_, {1, rows, tile_[2]}, channels_) * sizeof(C) >
             kDepthwisePatchBytes) {
    --rows;
  }
  // Threads share the filters where those are the larger operand.
  const bool shares_filters = !is_depthwise_ && filters_ >= 2 * ways * kernels_.panel_columns &&
                              window_.output_plane() <= 2 * filters_;
  tile_[1] = EvenPart(height.output, rows, 1, shares_filters ? 1 : ways);
  task_columns_ = EvenPart(filters_, is_depthwise_ ? filters_ : kFilterBlockBytes / sizeof(C),
                           kernels_.panel_columns, shares_filters ? ways : 1);
  const int64_t line = kLineBytes / sizeof(C);
  const int64_t pixels = tile_[1] * tile_[2];
  out_at_ = RoundUp(pixels * sizeof(C*) / sizeof(C), line);
  patch_at_ = out_at_ + (stages_out_ ? RoundUp(pixels * task_columns_, line) : 0);
  const auto is_padded = [](const WindowAxis& axis) { return axis.pad_begin + axis.pad_end > 0; };
  const bool stages = !may_read_in_place_ || std::ranges::any_of(window_.axes, is_padded);
  const double patch =
      stages ? std::min(Patch<C>::ValuesFor(window_, tile_, channels_), 0x1p48) : 0;
  // A depthwise tile reads whole vectors past the last channel.
  worker_values_ = patch_at_ + RoundUp(static_cast<int64_t>(patch), line) + line;
}

template <typename C>
void Convolver<C>::Pack(const CpuContext& ctx, const Tensor& weight, const Tensor* bias,
                        C* packed) const {
  StridedAxes<1> taps;
  for (int dim = 2; dim < weight.rank(); ++dim)
    taps.Append({weight.shape()[dim], {weight.strides()[dim]}});
  const MatrixView filters{weight.data(), dtype_, {weight.strides()[1], weight.strides()[0]}};
  const int workers = std::min(workers_, ctx.WorkersFor(weight.numel(), 1 << 15));
  ctx.ParallelFor(
      workers, per_tap_ == 0 ? 0 : groups_ * taps.count, [&](int, int64_t begin, int64_t end) {
        for (int64_t i = begin; i < end; ++i) {
          const int64_t group = i / taps.count;
          const int64_t tap = i % taps.count;
          PackPanels(kernels_, filters.From(0, group * filters_).Moved(taps.At(tap)[0]),
                     tap * per_tap_, per_tap_, depth_, filters_, packed + group * group_values_);
        }
      });
  if (bias == nullptr) return;
  CopyMatrix({bias->data(), dtype_, {0, bias->strides()[0]}},
             {packed + groups_ * group_values_, kDTypeOf<C>, {0, 1}}, 1, bias->numel());
}

template <typename C>
int64_t Convolver<C>::TilesPerImage() const {
  int64_t tiles = 1;
  for (int i = 0; i < 3; ++i) tiles *= Blocks(window_.axes[i].output, tile_[i]);
  return tiles;
}

template <typename C>
Convolver<C>::Task Convolver<C>::TaskAt(int64_t index) const {
  Task task{};
  for (int i = 2; i >= 0; --i) {
    const int64_t tiles = Blocks(window_.axes[i].output, tile_[i]);
    task.tile.first[i] = index % tiles * tile_[i];
    task.tile.count[i] = std::min(tile_[i], window_.axes[i].output - task.tile.first[i]);
    index /= tiles;
  }
  task.group = index % groups_;
  task.image = index / groups_;
  return task;
}

template <typename C>
void Convolver<C>::Run(const CpuContext& ctx, C* scratch, const void* x, const C* packed,
                       bool has_bias, void* out, const Epilogue<C>& epilogue) const {
  absl::InlinedVector<TileStep<C>, kMostTileSteps + 1> steps;
  if (has_bias) steps.push_back({TileStep<C>::kAdd, packed + groups_ * group_values_, 0, true});
  steps.insert(steps.end(), epilogue.steps.begin(), epilogue.steps.end());
  const int64_t across = Blocks(filters_, task_columns_);
  const int64_t tasks = window_.batch * groups_ * TilesPerImage() * across;
  ctx.ParallelFor(workers_, tasks, [&](int worker, int64_t begin, int64_t end) {
    C* own = scratch + worker * worker_values_;
    constexpr int64_t kLine = kLineBytes / sizeof(C);
    std::fill_n(own + worker_values_ - kLine, kLine, 0);
    for (int64_t index = begin; index < end;) {
      const Task task = TaskAt(index / across);
      const int64_t offset = task.image * x_.batch + task.group * channels_ * x_.channel;
      const Patch<C> patch(window_, task.tile, channels_,
                           MatrixView{x, dtype_, {}}.Moved(offset).data, dtype_, x_,
                           may_read_in_place_, own + patch_at_);
      patch.ListWindows(reinterpret_cast<const C**>(own));
      do {
        RunColumns(task, patch, index % across * task_columns_, packed, out,
                   {steps, epilogue.finish}, own);
        ++index;
      } while (index < end && index % across != 0);
    }
  });
}

template <typename C>
void Convolver<C>::RunColumns(const Task& task, const Patch<C>& patch, int64_t column,
                              const C* packed, void* out, const Epilogue<C>& epilogue,
                              C* scratch) const {
  const auto& [depth, height, width] = window_.axes;
  const auto& first = task.tile.first;
  const int64_t pixel = (first[0] * height.output + first[1]) * width.output + first[2];
  const int64_t channel = task.group * filters_ + column;
  const MatrixView results = MatrixView{out, dtype_, {out_.spatial[2], out_.channel}}
                                 .Moved(task.image * out_.batch)
                                 .From(pixel, channel);
  const Panels<C> panels(kernels_, packed + task.group * group_values_, depth_, filters_);
  ProductBlock<C> block{
      .rows = reinterpret_cast<const C* const*>(scratch),
      .row_count = task.tile.pixels(),
      .segments = {},
      .depth = 0,
      .panels = nullptr,
      .columns = std::min(task_columns_, filters_ - column),
      .out = stages_out_ ? scratch + out_at_ : static_cast<C*>(const_cast<void*>(results.data)),
      .out_step = stages_out_ ? task_columns_ : results.steps.row,
      .adds = false,
      .row = task.image * window_.output_plane() + pixel,
      .column = channel};
  std::array<Segment, kProductBlock> segments;
  for (int64_t k = 0; k == 0 || k < depth_; k += kProductBlock) {
    block.depth = std::min(kProductBlock, depth_ - k);
    const bool is_last = k + block.depth == depth_;
    block.segments = patch.Segments(k, block.depth, per_tap_, is_depthwise_, segments.data());
    block.panels = panels.At(k, column);
    block.adds = k > 0;
    if (is_last) block.steps = epilogue.steps;
    const int64_t after = column + block.columns < filters_ ? column + block.columns : 0;
    block.next_panel = is_last ? panels.At(0, after) : panels.At(k + block.depth, column);
    (is_depthwise_ ? kernels_.multiply_depthwise : kernels_.multiply)(block);
  }
  if (epilogue.finish != nullptr) {
    (*epilogue.finish)(block.row, block.row_count, channel, block.columns, block.out,
                       block.out_step);
  } else if (stages_out_) {
    CopyMatrix({block.out, kDTypeOf<C>, {block.out_step, 1}}, results, block.row_count,
               block.columns);
  }
}

template class Convolver<float>;
template class Convolver<double>;

}  // namespace tenon::internal
