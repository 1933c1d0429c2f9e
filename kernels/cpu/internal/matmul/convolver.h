// Convolution as a product of windows and filters, a tile of windows at a time.
#pragma once

#include "tenon/kernels/cpu/internal/matmul/gemm.h"
#include "tenon/kernels/cpu/internal/matmul/patch.h"

namespace tenon::internal {

template <typename C>
class Convolver {
 public:
  // It reads no data here. The Epilogue's rows are the output's pixels, and its columns channels.
  Convolver(const CpuContext& ctx, const PoolWindow& window, const Tensor& x, const Tensor& weight,
            const Tensor& out, bool has_finish = false);

  std::string_view variant() const { return is_depthwise_ ? "depthwise" : "patches"; }
  int64_t scratch_values() const { return workers_ * worker_values_; }

  // The filters as panels, and then the bias.
  int64_t packed_values() const {
    return groups_ * group_values_ + RoundUp(groups_ * filters_, 16);
  }
  void Pack(const CpuContext& ctx, const Tensor& weight, const Tensor* bias, C* packed) const;

  void Run(const CpuContext& ctx, C* scratch, const void* x, const C* packed, bool has_bias,
           void* out, const Epilogue<C>& epilogue = {}) const;

 private:
  struct Task {
    int64_t image;
    int64_t group;
    WindowTile tile;
  };

  void ChooseTile();
  int64_t TilesPerImage() const;
  Task TaskAt(int64_t index) const;
  void RunColumns(const Task& task, const Patch<C>& patch, int64_t column, const C* packed,
                  void* out, const Epilogue<C>& epilogue, C* scratch) const;

  Microkernels<C> kernels_ = FindMicrokernels<C>();
  PoolWindow window_;
  DType dtype_;
  ImageStrides x_;
  ImageStrides out_;
  // A depthwise convolution counts as one group, whose columns each read their own channel.
  bool is_depthwise_;
  int64_t groups_;
  int64_t channels_;  // Of one group, as are the filters.
  int64_t filters_;
  int64_t per_tap_;
  int64_t depth_;
  int64_t group_values_;
  bool may_read_in_place_;
  bool stages_out_;
  int workers_;
  std::array<int64_t, 3> tile_{};
  int64_t task_columns_ = 0;
  // Where each part of a worker's scratch starts. The windows' pointers come first.
  int64_t out_at_ = 0;
  int64_t patch_at_ = 0;
  int64_t worker_values_ = 0;
};

}  // namespace tenon::internal
