#pragma once

// Helpers that all the bindings share, for borrowing Python buffers and running long operations.

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <chrono>
#include <cstddef>
#include <functional>
#include <future>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardwell/core/bytes.hpp"
#include "shardwell/core/error.hpp"
#include "shardwell/core/progress.hpp"

namespace shardwell::python {

namespace py = pybind11;

// The parameter types that most bindings take.
using Text = const std::string&;
using Texts = std::vector<std::string>;
using Callback = const py::object&;

/// Options of `def` and of `py::class_`, which release the GIL during a call or a destructor.
using WithoutGil = py::call_guard<py::gil_scoped_release>;
using DestroyedWithoutGil = py::release_gil_before_calling_cpp_dtor;

// Each of these defines one part of the extension. module.cpp calls them all.
void register_errors(py::module_& module);
void register_quantity(py::module_ module);
void register_files(py::module_ module);
void register_simd(py::module_ module);
void register_gf(py::module_ module);
void register_codes(py::module_ module);
void register_shamir(py::module_ module);
void register_fragments(py::module_ module);
void register_tune(py::module_ module);
void register_analysis(py::module_ module);
void register_plan(py::module_ module);
void register_simulate(py::module_ module);
void register_shard(py::module_ module);
void register_chunker(py::module_ module);
void register_remote(py::module_ module);
void register_vault(py::module_ module);
void register_volume(py::module_ module);
void register_content(py::module_ module);
void register_store(py::module_ module);
void register_membership(py::module_ module);
void register_healing(py::module_ module);
void register_browser(py::module_ module);
void register_keys(py::module_ module);
void register_store_images(py::module_ module);
void register_store_tar(py::module_ module);
void register_store_multicast(py::module_ module);
void register_store_users(py::module_ module);
void register_store_device(py::module_ module);

/// Decodes bytes as `os.fsdecode` does. File names, and messages that quote them, need not be
/// UTF-8.
inline py::str to_text(std::string_view bytes) {
  PyObject* text =
      PyUnicode_DecodeFSDefaultAndSize(bytes.data(), static_cast<Py_ssize_t>(bytes.size()));
  if (text == nullptr) throw py::error_already_set{};
  return py::reinterpret_steal<py::str>(text);
}

/// Pins a contiguous Python buffer for its own lifetime. Create and destroy it with the GIL held.
/// The bytes may be used without the GIL.
class Borrowed {
 public:
  enum class Access : bool { kRead, kWrite };

  /// Throws InvalidArgument, naming the argument as `what`, if `object` is not such a buffer.
  Borrowed(py::handle object, const char* what, Access access = Access::kRead) {
    const bool writable = access == Access::kWrite;
    if (PyObject_GetBuffer(object.ptr(), &view_, writable ? PyBUF_WRITABLE : PyBUF_SIMPLE) != 0) {
      PyErr_Clear();
      throw InvalidArgument{
          std::string{what} + " must be a C-contiguous" +
          (writable ? ", writable buffer such as a bytearray" : " buffer such as bytes") +
          ", and this " + Py_TYPE(object.ptr())->tp_name + " is not"};
    }
    // For an array of objects, NumPy's buffer holds their addresses and not their data.
    if (view_.itemsize >= static_cast<Py_ssize_t>(sizeof(void*)) &&
        py::getattr(py::getattr(object, "dtype", py::none{}), "hasobject", py::none{})
            .is(py::bool_{true})) {
      PyBuffer_Release(&view_);
      throw InvalidArgument{std::string{what} +
                            " is an array of Python objects, which has no bytes"};
    }
  }
  Borrowed(Borrowed&& other) noexcept : view_{std::exchange(other.view_, {})} {}
  Borrowed(const Borrowed&) = delete;
  Borrowed& operator=(const Borrowed&) = delete;
  Borrowed& operator=(Borrowed&&) = delete;
  ~Borrowed() { PyBuffer_Release(&view_); }

  /// The caller may write to the bytes only if the buffer was borrowed with Access::kWrite.
  [[nodiscard]] MutableBlock bytes() const noexcept {
    return {static_cast<std::byte*>(view_.buf), static_cast<std::size_t>(view_.len)};
  }

 private:
  Py_buffer view_{};
};

/// A new `bytes` object, to be filled through `contents` before Python sees it.
struct NewBytes {
  explicit NewBytes(std::size_t size)
      : object{py::reinterpret_steal<py::object>(
            PyBytes_FromStringAndSize(nullptr, static_cast<Py_ssize_t>(size)))} {
    if (!object) throw py::error_already_set{};
    contents = {reinterpret_cast<std::byte*>(PyBytes_AS_STRING(object.ptr())), size};
  }

  py::object object;
  MutableBlock contents;
};

/// Runs `operation()` on this thread with the GIL released. Ctrl-C does not interrupt it, so use it
/// for operations that are short or that call back into Python.
template <class Operation>
auto without_gil(Operation operation) {
  const py::gil_scoped_release release;
  return operation();
}

/// Invokes `operation` with `arguments` and a final `Progress*`, on another thread and without the
/// GIL. Meanwhile this thread calls `observer(done, total)`, unless it is None, and handles
/// signals. If either raises, as Ctrl-C does, the operation is cancelled and awaited before the
/// exception goes on.
template <class Operation, class... Arguments>
auto run_watched(Callback observer, Operation operation, Arguments&&... arguments) {
  Progress progress;
  auto result = std::async(std::launch::async,
                           [&] { return std::invoke(operation, arguments..., &progress); });
  const auto finished = [&] {
    const py::gil_scoped_release release;
    return result.wait_for(std::chrono::milliseconds{50}) == std::future_status::ready;
  };
  try {
    for (bool last = false; !last;) {
      last = finished();
      if (PyErr_CheckSignals() != 0) throw py::error_already_set{};
      if (!observer.is_none()) observer(progress.done(), progress.total());
    }
  } catch (...) {
    progress.cancel();
    const py::gil_scoped_release release;
    result.wait();
    throw;
  }
  return result.get();
}

/// Returns a binding that takes `Arguments` and an observer, and passes them to `run_watched`.
template <class... Arguments, class Operation>
auto watched(Operation operation) {
  return [operation](Arguments... arguments, Callback observer) {
    return run_watched(observer, operation, arguments...);
  };
}

}  // namespace shardwell::python
