// Every elementwise op in one kernel, so that a compute type is compiled once.

// Whether a quotient that was rounded towards zero, leaving `rest`, was rounded up.
bool WasRoundedUp(Value rest, Value divisor) {
#ifdef COMPUTES_IN_UNSIGNED
  return false;
#else
  return rest != 0 && (rest < 0) != (divisor < 0);
#endif
}

// NaN propagates, and -0 is below +0.
Value Extreme(Value x, Value y, bool larger) {
#ifdef FLOATING
  if (isnan(x) || isnan(y)) return x + y;
  if (x == y) return (signbit(x) != 0) == larger ? y : x;
#endif
  return (x < y) == larger ? y : x;
}

Value ExtremeNumber(Value x, Value y, bool larger) {
#ifdef FLOATING
  if (isnan(x)) return y;
  if (isnan(y)) return x;
#endif
  return Extreme(x, y, larger);
}

#ifdef FLOATING

Value FloorDivide(Value x, Value y, Value rest) {
  if (y == 0) return x / y;
  // floor(x / y) is one too many where the division rounds up to a whole number: 1 // 0.1 is 9.
  const Value nearly_whole = (x - rest) / y - (Value)WasRoundedUp(rest, y);
  if (nearly_whole == 0) return copysign((Value)0, x / y);
  const Value below = floor(nearly_whole);
  return nearly_whole - below > 0.5f ? below + 1 : below;
}

Value FromRest(int operation, Value x, Value y) {
  const Value rest = fmod(x, y);
  if (operation == kFmod) return rest;
  if (operation == kFloorDivide) return FloorDivide(x, y, rest);
  if (rest == 0) return copysign((Value)0, y);
  return WasRoundedUp(rest, y) ? rest + y : rest;
}

Value Arithmetic(int operation, Value x, Value y, Value alpha) {
  switch (operation) {
    case kAdd: return x + alpha * y;
    case kSubtract: return x - alpha * y;
    case kMultiply: return x * y;
    case kDivide: return x / y;
    case kTruncDivide: return trunc(x / y);
    case kPow: return pow(x, y);
    case kAtan2: return atan2(x, y);
    case kHypot: return isinf(x) || isinf(y) ? INFINITY : hypot(x, y);
    case kCopysign: return copysign(x, y);
    default: return FromRest(operation, x, y);
  }
}

#else

Value Power(Value x, Value y) {
#ifdef COMPUTES_IN_SIGNED
  if (y < 0) return x != 1 && x != -1 ? 0 : (y & 1) != 0 ? x : 1;
#endif
  ulong power = 1;
  for (ulong base = x; y != 0; y >>= 1, base *= base) {
    if ((y & 1) != 0) power *= base;
  }
  return power;
}

Value TruncDivide(Value x, Value y) {
#ifdef COMPUTES_IN_SIGNED
  if (y == -1) return 0 - (ulong)x;  // The lowest value over -1 could trap.
#endif
  return x / y;
}

Value Division(int operation, Value x, Value y) {
  if (y == 0) return 0;
  const Value quotient = TruncDivide(x, y);
  const Value rest = (ulong)x - (ulong)quotient * (ulong)y;
  switch (operation) {
    case kTruncDivide: return quotient;
    case kFloorDivide: return quotient - WasRoundedUp(rest, y);
    case kRemainder: return WasRoundedUp(rest, y) ? rest + y : rest;
    default: return rest;
  }
}

// Sums and products are unsigned, so that they wrap.
Value Arithmetic(int operation, Value x, Value y, Value alpha) {
  switch (operation) {
    case kAdd: return (ulong)x + (ulong)alpha * (ulong)y;
    case kSubtract: return (ulong)x - (ulong)alpha * (ulong)y;
    case kMultiply: return (ulong)x * (ulong)y;
    case kPow: return Power(x, y);
    case kBitwiseAnd: return x & y;
    case kBitwiseOr: return x | y;
    case kBitwiseXor: return x ^ y;
    default: return Division(operation, x, y);
  }
}

#endif

Value Apply(int operation, Value x, Value y, Value z) {
  switch (operation) {
    case kCopy: return x;
    case kMaximum: return Extreme(x, y, true);
    case kMinimum: return Extreme(x, y, false);
    case kFmax: return ExtremeNumber(x, y, true);
    case kFmin: return ExtremeNumber(x, y, false);
    case kEqual: return x == y;
    case kNotEqual: return x != y;
    case kLess: return x < y;
    case kLessEqual: return x <= y;
    case kGreater: return x > y;
    case kGreaterEqual: return x >= y;
    case kLogicalAnd: return x != 0 && y != 0;
    case kLogicalOr: return x != 0 || y != 0;
    case kLogicalXor: return (x != 0) != (y != 0);
    case kClamp: return Extreme(Extreme(x, y, true), z, false);
    case kWhere: return x != 0 ? y : z;
    default: return Arithmetic(operation, x, y, z);
  }
}

// `fault` is null unless y is an integer divisor.
KERNEL Map(__global struct Fault* fault, long op, struct Share share, long operation,
           struct Nest nest, __global char* out_memory, struct Elements out,
           __global const char* x_memory, struct Elements x, __global const char* y_memory,
           struct Elements y, __global const char* z_memory, struct Elements z) {
  FOR_EACH_ITEM(i, share) {
    const long4 at = OffsetsAt(&nest, i);
    const Value second = Load(y_memory, y, at.s2);
    if (fault && second == 0) Record(fault, op, kZeroDivisor, 0, 0);
    Store(out_memory, out, at.s0,
          Apply(operation, Load(x_memory, x, at.s1), second, Load(z_memory, z, at.s3)));
  }
}
