// Runs a function as the process exits, ahead of the driver's static destructors.
#pragma once

#include <unistd.h>

namespace tenon::opencl {

// Call it from each thread that uses the driver, once that has started. kFunction may run twice,
// and never runs in a forked child, which has none of the driver's threads.
template <void (*kFunction)()>
void RunAtExit() {
  struct Guard {
    ~Guard() {
      if (getpid() == process) kFunction();
    }
    pid_t process = getpid();
  };
  // A static that the driver makes later is destroyed sooner than this one. But exit() destroys its
  // own thread's locals before any static, and that thread is nearly always the main one.
  static const Guard among_statics;
  thread_local const bool is_main_thread = gettid() == getpid();
  if (is_main_thread) {
    thread_local const Guard before_statics;
  }
}

}  // namespace tenon::opencl
