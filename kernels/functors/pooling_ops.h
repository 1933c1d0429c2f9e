// The pooling ops that one kernel serves. PoolWindow describes every rank, adaptive or not, so
//
//   #define REGISTER(op) TENON_REGISTER_KERNEL(op, kMine, kContiguous, MaxPoolKernel, float)
//   TENON_FOR_EACH_POOLING_OP(REGISTER, max_pool, _backward);
//
// registers max_pool1d_backward, adaptive_max_pool1d_backward and their 2d and 3d forms.
#pragma once

// `suffix` may be empty.
#define TENON_FOR_EACH_POOLING_OP(apply, kind, suffix) \
  apply(kind##1d##suffix);                             \
  apply(kind##2d##suffix);                             \
  apply(kind##3d##suffix);                             \
  apply(adaptive_##kind##1d##suffix);                  \
  apply(adaptive_##kind##2d##suffix);                  \
  apply(adaptive_##kind##3d##suffix)
