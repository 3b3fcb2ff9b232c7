#pragma once

// Lets the engine's threads call a Python object, and destroy it.

#ifndef SHARDWELL_WITHOUT_STORE
#include <pthread.h>
#endif

#include <atomic>
#include <cerrno>
#include <chrono>
#include <memory>
#include <thread>

#include "shardwell/core/detail/pinned.hpp"
#include "support.hpp"

namespace shardwell::python {

/// Guards a call into Python from one of the engine's threads. It converts to false once the
/// interpreter is shutting down, because taking the GIL then would kill the thread inside C++ code.
class InterpreterGuard : detail::Pinned {
 public:
  InterpreterGuard() noexcept { ++inside; }
  ~InterpreterGuard() { --inside; }

  explicit operator bool() const noexcept { return !closed; }

  /// Refuses new calls, and waits up to five seconds for those in progress. Call it without the
  /// GIL.
  static void close() {
    closed = true;
    for (int waits = 0; waits < 500 && inside > 0; ++waits)
      std::this_thread::sleep_for(std::chrono::milliseconds{10});
  }

 private:
  static inline std::atomic<int> inside{0};
  static inline std::atomic<bool> closed{false};
#ifndef SHARDWELL_WITHOUT_STORE  // Only a store has threads that outlive a call, and calls `close`.
  // A forked child has none of the threads whose calls were in progress.
  static inline const int resets_on_fork = ::pthread_atfork(nullptr, nullptr, [] { inside = 0; });
#endif
};

/// Runs Python's signal handlers if this is one of Python's threads, and throws what they raise,
/// such as KeyboardInterrupt. Call it without the GIL.
inline void check_signals() {
  const InterpreterGuard guard;
  if (!guard) throw IoError{"Python is exiting", ECANCELED};
  if (PyGILState_GetThisThreadState() == nullptr) return;
  const py::gil_scoped_acquire acquire;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set{};
}

/// A Python object that any thread may use and destroy. Create it with the GIL.
class SharedObject {
 public:
  explicit SharedObject(py::object object)
      : object_{object.release().ptr(), [](PyObject* last) {
                  if (const InterpreterGuard guard; guard) {
                    const py::gil_scoped_acquire acquire;
                    Py_DECREF(last);
                  }
                }} {}

  /// Runs `use(object)` with the GIL.
  template <class Use>
  auto with_gil(Use use) const {
    const InterpreterGuard guard;
    if (!guard) throw IoError{"Python is exiting", ECANCELED};
    const py::gil_scoped_acquire acquire;
    return use(py::handle{object_.get()});
  }

 private:
  std::shared_ptr<PyObject> object_;
};

}  // namespace shardwell::python
