// Loads and stores of any dtype, by the rule of `cast`. The dtype is the same for every work-item,
// so the switches do not diverge.

#define ELEMENT(Type) (((__global Type*)(memory + elements.start))[index])

#ifdef HAS_FLOAT64
#define IF_FLOAT64(code) code
#else
#define IF_FLOAT64(code)
#endif

#define DEFINE_LOAD(Name, Result)                                                  \
  Result Name(__global const char* memory, struct Elements elements, long index) { \
    switch ((int)elements.dtype) {                                                 \
      case kBool: return ELEMENT(const uchar) != 0;                                \
      case kInt8: return ELEMENT(const char);                                      \
      case kInt16: return ELEMENT(const short);                                    \
      case kInt32: return ELEMENT(const int);                                      \
      case kInt64: return ELEMENT(const long);                                     \
      case kUInt8: return ELEMENT(const uchar);                                    \
      case kUInt16: return ELEMENT(const ushort);                                  \
      case kUInt32: return ELEMENT(const uint);                                    \
      case kUInt64: return ELEMENT(const ulong);                                   \
      case kFloat16: return vload_half(0, (__global const half*)&ELEMENT(const ushort)); \
      case kBFloat16: return as_float((uint)ELEMENT(const ushort) << 16);          \
      case kFloat32: return ELEMENT(const float);                                  \
      IF_FLOAT64(case kFloat64: return ELEMENT(const double);)                     \
      default: return VALUE_OF_BITS(elements.start);                               \
    }                                                                              \
  }

DEFINE_LOAD(Load, Value)

// Narrows so that a second rounding to fewer bits gives what one direct rounding would.
float RoundToOdd(Value value) {
#if defined(COMPUTES_IN_FLOAT)
  return value;
#elif defined(COMPUTES_IN_DOUBLE)
  const float nearest = (float)value;
  if (nearest == value || isnan(value)) return nearest;
  return as_float((as_uint(nearest) - (fabs(nearest) > fabs(value) ? 1 : 0)) | 1);
#else
  const ulong magnitude = abs(value);
  const int lost = max(64 - FLT_MANT_DIG - (int)clz(magnitude), 0);
  const uint kept = (uint)(magnitude >> lost) | ((magnitude >> lost << lost) != magnitude);
  const float rounded = (float)kept * as_float((127 + lost) << 23);
  return value > 0 || value == 0 ? rounded : -rounded;
#endif
}

ushort ToBFloat16(float value) {
  const uint wide = as_uint(value);
  // Rounding could carry a NaN's payload into infinity.
  return isnan(value) ? (wide >> 16) | 0x40 : (wide + 0x7FFF + ((wide >> 16) & 1)) >> 16;
}

// The bits of `value` as an integer of `bits` bits, in the low end of the result.
ulong ToInteger(Value value, int bits, bool is_signed) {
#ifdef FLOATING
  const ulong highest = ULONG_MAX >> (64 - bits + is_signed);
  const long lowest = is_signed ? ~(long)highest : 0;
  if (isnan(value)) return 0;
  if (value <= (Value)lowest) return lowest;
  if (value >= (Value)highest) return highest;
  return value < 0 ? (ulong)(long)value : (ulong)value;
#else
  return value;
#endif
}

void Store(__global char* memory, struct Elements elements, long index, Value value) {
  const int dtype = elements.dtype;
  const bool is_signed = dtype < kUInt8;
  switch (dtype) {
    case kBool: ELEMENT(uchar) = value != 0; break;
    case kInt8:
    case kUInt8: ELEMENT(uchar) = ToInteger(value, 8, is_signed); break;
    case kInt16:
    case kUInt16: ELEMENT(ushort) = ToInteger(value, 16, is_signed); break;
    case kInt32:
    case kUInt32: ELEMENT(uint) = ToInteger(value, 32, is_signed); break;
    case kInt64:
    case kUInt64: ELEMENT(ulong) = ToInteger(value, 64, is_signed); break;
    case kFloat16: vstore_half_rte(RoundToOdd(value), 0, (__global half*)&ELEMENT(ushort)); break;
    case kBFloat16: ELEMENT(ushort) = ToBFloat16(RoundToOdd(value)); break;
    case kFloat32: ELEMENT(float) = value; break;
    IF_FLOAT64(case kFloat64: ELEMENT(double) = value; break;)
  }
}
