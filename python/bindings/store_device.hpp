#pragma once

// Lets a Python object act as a Device.
//
// The engine calls devices from its own threads, which must take the GIL. A thread that waits for
// the engine while it holds the GIL would therefore deadlock. Destroying a store or a cursor waits
// for those threads too.

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "shardwell/core/detail/pinned.hpp"
#include "shardwell/device/device.hpp"
#include "shardwell/shard/source.hpp"
#include "support.hpp"

namespace shardwell::python {

/// Moves `value` into a shared_ptr whose deleter releases the GIL first, if its thread holds it.
template <class Value>
std::shared_ptr<Value> destroyed_without_gil(Value value) {
  return {new Value(std::move(value)), [](Value* last) {
            std::optional<py::gil_scoped_release> release;
            if (PyGILState_Check() != 0) release.emplace();
            delete last;
          }};
}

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
  // A forked child has none of the threads whose calls were in progress.
  static inline const int resets_on_fork = ::pthread_atfork(nullptr, nullptr, [] { inside = 0; });
};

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

/// Forwards each call to a `shardwell._remote.adapter.Adapter`, which validates what the user's
/// device returns and turns its exceptions into error numbers and messages.
class PythonDevice final : public Device {
 public:
  explicit PythonDevice(py::object adapter)
      : is_remote_{adapter.attr("is_remote").cast<bool>()}, adapter_{std::move(adapter)} {}

  void prepare() override { call<void>("prepare"); }
  void put(const std::string& name, Block bytes) override { call<void>("put", name, bytes); }
  bool create(const std::string& name, Block bytes) override {
    return call<bool>("create", name, bytes);
  }

  void get(const std::string& name, std::uint64_t offset, MutableBlock out) const override {
    adapter_.with_gil([&](py::handle adapter) {
      const Borrowed got{invoke(adapter, "get", name, offset, out.size()), "what a device gives"};
      if (got.bytes().size() != out.size())
        throw IoError{"cannot read past the end of " + name, ENODATA};
      detail::copy_bytes(got.bytes(), out);
    });
  }

  [[nodiscard]] Buffer get_start(const std::string& name, std::size_t most_bytes) const override {
    return adapter_.with_gil([&](py::handle adapter) {
      const Borrowed got{invoke(adapter, "get_start", name, most_bytes), "what a device gives"};
      return detail::to_buffer(got.bytes().first(std::min(got.bytes().size(), most_bytes)));
    });
  }

  void uncache(const std::string& name) const override {
    if (!is_remote_) detail::failure_of([&] { call<void>("uncache", name); });
  }

  [[nodiscard]] std::uint64_t size_bytes(const std::string& name) const override {
    return call<std::uint64_t>("size_bytes", name);
  }
  [[nodiscard]] std::vector<std::string> list(const std::string& folder) const override {
    return call<std::vector<std::string>>("list", folder);
  }
  void remove(const std::string& name) override { call<void>("remove", name); }
  void sweep(const std::string& folder) override { call<void>("sweep", folder); }

  [[nodiscard]] std::optional<DeviceSpace> space() const override {
    const auto found = call<std::optional<std::pair<std::uint64_t, std::uint64_t>>>("space");
    return found ? std::optional{DeviceSpace{found->first, found->second}} : std::nullopt;
  }
  [[nodiscard]] bool keeps_removed() const override { return call<bool>("keeps_removed"); }
  [[nodiscard]] std::string disk() const override { return call<std::string>("disk"); }
  [[nodiscard]] bool is_remote() const override { return is_remote_; }
  [[nodiscard]] double lag_seconds() const override {
    return is_remote_ ? call<double>("lag_seconds") : 0;
  }

 private:
  static py::object argument(const std::string& name) { return to_text(name); }
  static py::object argument(Block bytes) { return py::bytes{as_text(bytes)}; }
  static py::object argument(std::uint64_t number) { return py::int_{number}; }

  /// Calls the adapter, and throws NotFound or IoError for a failure that it reports. An exception
  /// that the adapter does not catch, such as KeyboardInterrupt, ends the whole operation.
  template <class... Arguments>
  static py::object invoke(py::handle adapter, const char* method, const Arguments&... arguments) {
    const py::tuple outcome = adapter(method, argument(arguments)...);
    const int number = outcome[0].cast<int>();
    if (number == 0) return outcome[1];
    if (number < 0) throw NotFound{outcome[1].cast<std::string>()};
    throw IoError{outcome[1].cast<std::string>(), number};
  }

  template <class Result, class... Arguments>
  Result call(const char* method, const Arguments&... arguments) const {
    return adapter_.with_gil([&](py::handle adapter) {
      return invoke(adapter, method, arguments...).template cast<Result>();
    });
  }

  bool is_remote_;
  SharedObject adapter_;
};

}  // namespace shardwell::python
