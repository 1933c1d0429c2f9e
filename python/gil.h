#pragma once

#include <nanobind/nanobind.h>
#include <unistd.h>

namespace tenon::python {

// Runs `work`, which does not throw, while other Python threads run.
template <typename Work>
auto WithoutGil(const Work& work) {
  PyThreadState* thread = PyEval_SaveThread();
  auto result = work();
  try {
    PyEval_RestoreThread(thread);
  } catch (...) {
    // At exit, older Pythons end a daemon thread here by unwinding its stack, which would run
    // destructors without the GIL. Newer ones park the thread, and so does this.
    for (;;) pause();
  }
  return result;
}

}  // namespace tenon::python
