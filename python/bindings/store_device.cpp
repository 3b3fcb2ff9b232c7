// Binds DirectoryDevice, and the hook through which a store opens devices written in Python.

#include "store_device.hpp"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "results.hpp"
#include "shardwell/device/directory.hpp"
#include "shardwell/store/options.hpp"
#include "support.hpp"

namespace shardwell::python {
namespace device_bindings {

/// Wraps `open(location)`, which returns an Adapter, or None for a local folder. Unless
/// `folders_too` is set it is called only for URLs, so that a store of folders never takes the GIL.
DeviceOpener opener(py::object open, bool folders_too) {
  return [shared = SharedObject{std::move(open)}, folders_too](Text location) {
    std::shared_ptr<Device> device;
    if (folders_too || detail::is_url(location)) {
      shared.with_gil([&](py::handle function) {
        py::object adapter = function(to_text(location));
        if (!adapter.is_none()) device = std::make_shared<PythonDevice>(std::move(adapter));
      });
    }
    return device ? device : std::make_shared<DirectoryDevice>(location);
  };
}

void bind_directory(const py::module_& module) {
  using Self = DirectoryDevice;
  py::class_<Self> type{module, "DirectoryDevice"};
  type.def(py::init<std::string>());
  type.def("prepare", &Self::prepare, WithoutGil{});
  type.def("put", [](Self& self, Text name, const py::object& data) {
    const Borrowed borrowed{data, "data"};
    without_gil([&] { self.put(name, borrowed.bytes()); });
  });
  type.def("create", [](Self& self, Text name, const py::object& data) {
    const Borrowed borrowed{data, "data"};
    return without_gil([&] { return self.create(name, borrowed.bytes()); });
  });
  type.def("get", [](const Self& self, Text name, std::uint64_t offset, std::size_t size) {
    const NewBytes out{size};
    without_gil([&] { self.get(name, offset, out.contents); });
    return out.object;
  });
  type.def("uncache", &Self::uncache, WithoutGil{});
  type.def("size_bytes", &Self::size_bytes, WithoutGil{});
  type.def("list", [](const Self& self, Text folder) {
    return to_python(without_gil([&] { return self.list(folder); }));
  });
  type.def("remove", &Self::remove, WithoutGil{});
  type.def("sweep", &Self::sweep, WithoutGil{});
  type.def("space", [](const Self& self) {
    const auto found = without_gil([&] { return self.space(); });
    return found ? std::optional{std::pair{found->free_bytes, found->total_bytes}} : std::nullopt;
  });
  type.def("disk", [](const Self& self) { return to_text(self.disk()); });
}

}  // namespace device_bindings

void register_store_device(py::module_ module) {
  device_bindings::bind_directory(module);
  module.def("set_opener", [](StoreOptions& options, py::object open, bool folders_too) {
    options.open_device = device_bindings::opener(std::move(open), folders_too);
  });
  py::module_::import("atexit").attr("register")(
      py::cpp_function{&InterpreterGuard::close, WithoutGil{}});
}

}  // namespace shardwell::python
