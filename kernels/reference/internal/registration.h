#pragma once

#include "tenon/core/kernel_registration.h"
#include "tenon/kernels/reference/backend.h"

#define TENON_REFERENCE(op, kernel, ...) \
  TENON_REGISTER_KERNEL(op, kReference, kAnyLayout, kernel, __VA_ARGS__)
