#include "tenon/kernels/cpu/internal/pooling/gather_tile.h"

#include "tenon/kernels/cpu/internal/pooling/window_runs.h"

namespace tenon::internal {
namespace {

constexpr int64_t kMostKeptBytes = 4 << 20;

// Writes the windows that have a tap on `position`, in order, and returns their end.
Cover* ListCovers(const WindowAxis& axis, int64_t position, Cover* covers) {
  const auto [begin, end] = axis.WindowsOver(position);
  for (int64_t window = begin; window < end; ++window)
    *covers++ = {static_cast<int32_t>(window), static_cast<int32_t>(position - axis.Start(window))};
  return covers;
}

class GatherWorker {
 public:
  GatherWorker(const GatherPlan& plan, PoolData data, std::byte* scratch)
      : plan_(plan),
        height_(plan.pool.axes[1]),
        width_(plan.pool.axes[2]),
        pixel_bytes_(plan.pool.channels * plan.element_size),
        data_(data),
        covers_(reinterpret_cast<Cover*>(scratch)),
        starts_(reinterpret_cast<int32_t*>(scratch + plan.covers_bytes)),
        kept_(scratch + plan.covers_bytes + plan.starts_bytes) {
    held_.fill(-1);
    starts_[0] = 0;
    for (int64_t column = 0; column < width_.input; ++column) {
      starts_[column + 1] =
          static_cast<int32_t>(ListCovers(width_, column, covers_ + starts_[column]) - covers_);
    }
  }

  bool Streams() const {
    return 2 * plan_.tile_count() * width_.input * pixel_bytes_ > kStreamingBytes &&
           pixel_bytes_ % kLineBytes == 0 &&
           reinterpret_cast<uintptr_t>(data_.unpooled) % kLineBytes == 0;
  }

  void Do(int64_t tile) {
    const int64_t image = tile / height_.input;
    std::array<Cover, kMostGatheredTaps> rows;
    std::array<GatherRow::Source, kMostGatheredTaps> sources;
    const size_t count = ListCovers(height_, tile % height_.input, rows.data()) - rows.data();
    for (size_t i = 0; i < count; ++i) sources[i] = SourceOf(image, rows[i]);
    (data_.x != nullptr ? plan_.loops.gather_won : plan_.loops.gather_shares)(
        {{sources.data(), count},
         covers_,
         starts_,
         width_.input,
         plan_.pool.channels,
         static_cast<std::byte*>(data_.unpooled) + tile * width_.input * pixel_bytes_,
         Streams()});
  }

 private:
  GatherRow::Source SourceOf(int64_t image, Cover cover) {
    const int64_t row = image * height_.output + cover.window;
    const auto* grad =
        static_cast<const std::byte*>(data_.pooled) + row * width_.output * pixel_bytes_;
    const int64_t slot = row % plan_.kept_rows;
    std::byte* kept = kept_ + slot * plan_.kept_row_bytes;
    const bool is_new = std::exchange(held_[slot], row) != row;
    if (data_.x == nullptr) {
      if (is_new) Share(cover.window, grad, kept);
      return {kept, nullptr, 0};
    }
    auto* winners = reinterpret_cast<uint8_t*>(kept);
    if (is_new) FindWinners(image, cover.window, winners);
    return {grad, winners, cover.tap * kMostGatheredTaps};
  }

  void Share(int64_t row, const std::byte* grad, std::byte* shares) const {
    const int64_t channels = plan_.pool.channels;
    const int64_t sum_size = std::max<int64_t>(plan_.element_size, sizeof(float));
    ForEachRun(width_, {0, width_.output}, {0, width_.input},
               [&](int64_t window, int64_t count, WindowAxis::Taps /*taps*/) {
                 plan_.loops.divide(grad + window * pixel_bytes_, count * channels,
                                    plan_.pool.Divisor(0, row, window),
                                    shares + window * channels * sum_size);
               });
  }

  void FindWinners(int64_t image, int64_t row, uint8_t* winners) const {
    const int64_t channels = plan_.pool.channels;
    const WindowAxis::Taps down = height_.TapsOf(row);
    const int64_t first_down = down.first - height_.Start(row);
    const auto* x = static_cast<const std::byte*>(data_.x) +
                    (image * height_.input + down.first) * width_.input * pixel_bytes_;
    std::array<WinnerRun::Tap, size_t{kMostGatheredTaps} * kMostGatheredTaps> taps;
    const auto find = [&](int64_t window, int64_t count, WindowAxis::Taps across) {
      const int64_t first_across = across.first - width_.Start(window);
      size_t listed = 0;
      for (int64_t h = 0; h < down.count; ++h) {
        for (int64_t w = 0; w < across.count; ++w) {
          const int64_t pixel = h * width_.input + w;
          const int64_t number = (first_down + h) * kMostGatheredTaps + first_across + w;
          taps[listed++] = {static_cast<int32_t>(pixel * channels), static_cast<int32_t>(number)};
        }
      }
      plan_.loops.find_winners({x + across.first * pixel_bytes_,
                                {taps.data(), listed},
                                count,
                                count > 1 ? width_.stride * channels : 0,
                                channels,
                                winners + window * channels});
    };
    ForEachRun(width_, {0, width_.output}, {0, width_.input}, find);
  }

  const GatherPlan& plan_;
  const WindowAxis& height_;
  const WindowAxis& width_;
  int64_t pixel_bytes_;
  PoolData data_;
  Cover* covers_;
  int32_t* starts_;
  std::byte* kept_;
  std::array<int64_t, kMostGatheredTaps> held_;  // The row of windows in each slot.
};

}  // namespace

std::optional<GatherPlan> GatherPlan::For(const PoolJob& job) {
  const PoolWindow& pool = job.window;
  const auto& [depth, height, width] = pool.axes;
  const auto fits = [](const WindowAxis& axis) {
    return !axis.uneven && axis.kernel <= kMostGatheredTaps && axis.dilation == 1;
  };
  if (!job.spreads() || !job.channels_last || depth.input != 1 || depth.output != 1 ||
      depth.kernel != 1 || !fits(height) || !fits(width) ||
      pool.input_plane() * pool.channels > INT32_MAX) {
    return std::nullopt;
  }
  const int64_t sum_size = KeySize(job.dtype, /*sums=*/true);
  const GatherPlan plan{pool,
                        SizeOf(job.dtype),
                        FindGatherLoops(job.dtype, WidthForRuns(pool.channels * sum_size)),
                        WholeLines(width.output * width.kernel * int64_t{sizeof(Cover)}),
                        WholeLines((width.input + 1) * int64_t{sizeof(int32_t)}),
                        Blocks(height.kernel, height.stride),
                        WholeLines(width.output * pool.channels * sum_size)};
  if (pool.channels < plan.loops.lanes || plan.worker_bytes() > kMostKeptBytes) return std::nullopt;
  return plan;
}

void PoolTiles(const GatherPlan& plan, PoolData data, std::byte* scratch, int64_t begin,
               int64_t end) {
  GatherWorker worker(plan, data, scratch);
  for (int64_t tile = begin; tile < end; ++tile) worker.Do(tile);
  if (worker.Streams()) FinishStreaming();
}

}  // namespace tenon::internal
