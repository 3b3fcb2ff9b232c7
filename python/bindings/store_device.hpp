#pragma once

// Lets a Python object act as a Device.
//
// The engine calls devices from its own threads, which must take the GIL. A thread that waits for
// the engine while it holds the GIL would therefore deadlock. Destroying a store or a cursor waits
// for those threads too.

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/device/device.hpp"
#include "shardwell/shard/source.hpp"
#include "shared_object.hpp"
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

/// Forwards each call to a `shardwell._dedup.adapter.Adapter`, which validates what the user's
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
  void remove_many(std::span<const std::string> names) override {
    call<void>("remove_many", names);
  }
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
  static py::object argument(std::span<const std::string> names) {
    py::list texts;
    for (const std::string& name : names) texts.append(to_text(name));
    return texts;
  }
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
