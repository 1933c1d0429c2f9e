// The pooling ops that one kernel serves. PoolWindow describes every rank, adaptive or not, so
//
//   #define REGISTER(op, kernel) TENON_REGISTER_KERNEL(op, kMine, kContiguous, kernel, float)
//   TENON_FOR_EACH_POOLING_OP(REGISTER, max_pool, _backward, MaxPoolBackwardKernel);
//
// registers max_pool1d_backward, adaptive_max_pool1d_backward and their 2d and 3d forms.
#pragma once

// `suffix` may be empty. What follows it, if anything, is passed on to `apply`.
#define TENON_FOR_EACH_POOLING_OP(apply, kind, suffix, ...)      \
  apply(kind##1d##suffix __VA_OPT__(, ) __VA_ARGS__);            \
  apply(kind##2d##suffix __VA_OPT__(, ) __VA_ARGS__);            \
  apply(kind##3d##suffix __VA_OPT__(, ) __VA_ARGS__);            \
  apply(adaptive_##kind##1d##suffix __VA_OPT__(, ) __VA_ARGS__); \
  apply(adaptive_##kind##2d##suffix __VA_OPT__(, ) __VA_ARGS__); \
  apply(adaptive_##kind##3d##suffix __VA_OPT__(, ) __VA_ARGS__)
