// The floating-point mode that calls run in: round to nearest, no traps, and denormals flushed only
// if the calling thread flushes them and the call is not exact. It is all inline, as guard.h is.
#pragma once

#include <cfenv>
#include <cstdint>

namespace tenon::internal {

// A thread's floating-point control bits. Reading them takes a few cycles, unlike fegetenv.
class FloatMode {
 public:
#ifdef __x86_64__
  // MXCSR, and above it the x87 control word, which governs long double.
  static FloatMode Current() {
    uint32_t sse = 0;
    uint16_t x87 = 0;
    asm volatile("stmxcsr %0; fnstcw %1" : "=m"(sse), "=m"(x87) : : "memory");
    return FloatMode((sse | uint32_t{x87} << 16) & 0x0F3F'FFC0);
  }
#elif defined(__aarch64__)
  static FloatMode Current() {
    uint64_t fpcr = 0;
    asm volatile("mrs %0, fpcr" : "=r"(fpcr) : : "memory");
    return FloatMode(static_cast<uint32_t>(fpcr));
  }
#else
  static FloatMode Current() { return FloatMode(std::fegetround()); }
#endif

  // The mode of a call that is made in this one.
  FloatMode ForCall() const { return FloatMode((bits_ & kFlushBits) | kDefaultBits); }

  friend bool operator==(FloatMode, FloatMode) = default;

 private:
  friend class ScopedFloatMode;

  explicit FloatMode(uint32_t bits) : bits_(bits) {}

#ifdef __x86_64__
  static constexpr uint32_t kDefaultBits = 0x033F'1F80;
  static constexpr uint32_t kFlushBits = 0x8040;  // FTZ and DAZ.
  void SetFlushing() const {
    const uint32_t sse = bits_ & 0xFFFF;
    asm volatile("ldmxcsr %0" : : "m"(sse) : "memory");
  }
#elif defined(__aarch64__)
  static constexpr uint32_t kDefaultBits = 0;
  static constexpr uint32_t kFlushBits = 1 << 24 | 1 << 19 | 1;  // FZ, FZ16 and FIZ.
  void SetFlushing() const { asm volatile("msr fpcr, %0" : : "r"(uint64_t{bits_}) : "memory"); }
#else
  static constexpr uint32_t kDefaultBits = FE_TONEAREST;
  static constexpr uint32_t kFlushBits = 0;
  void SetFlushing() const {}
#endif

  uint32_t bits_;
};

// Puts this thread in a call's mode, and afterwards back as it was.
class ScopedFloatMode {
 public:
  // For the thread that makes the call.
  explicit ScopedFloatMode(bool exact = false) {
    const FloatMode own = FloatMode::Current();
    if (own != FloatMode(FloatMode::kDefaultBits)) [[unlikely]] {
      const FloatMode wanted = exact ? FloatMode(FloatMode::kDefaultBits) : own.ForCall();
      if (own != wanted) Enter(wanted);
    }
  }

  // For a worker of the thread whose mode is `caller`.
  explicit ScopedFloatMode(FloatMode caller) {
    if (FloatMode::Current() != caller.ForCall()) Enter(caller.ForCall());
  }

  ScopedFloatMode(const ScopedFloatMode&) = delete;
  ScopedFloatMode& operator=(const ScopedFloatMode&) = delete;

  ~ScopedFloatMode() {
    if (changed_) [[unlikely]] {
      std::fesetenv(&saved_);
    }
  }

 private:
  [[gnu::noinline]] void Enter(FloatMode mode) {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
    mode.SetFlushing();
    changed_ = true;
  }

  bool changed_ = false;
  std::fenv_t saved_;
};

}  // namespace tenon::internal
