// Binds DirectoryDevice, and the hook through which a store opens devices written in Python.

#include "store_device.hpp"

#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "device_methods.hpp"
#include "shardwell/device/directory.hpp"
#include "shardwell/store/options.hpp"
#include "support.hpp"

namespace shardwell::python {
namespace device_bindings {

/// Wraps `open(location)`, which returns an Adapter, a capsule of a C++ device, or None for a local
/// folder. Unless `folders_too` is set it is called only for URLs, so that a store of folders never
/// takes the GIL.
DeviceOpener opener(py::object open, bool folders_too) {
  return [shared = SharedObject{std::move(open)}, folders_too](Text location) {
    std::shared_ptr<Device> device;
    if (folders_too || detail::is_url(location)) {
      shared.with_gil([&](py::handle function) {
        py::object adapter = function(to_text(location));
        if (PyCapsule_IsValid(adapter.ptr(), kDeviceCapsule) != 0) {
          device = *adapter.cast<py::capsule>().get_pointer<std::shared_ptr<Device>>();
        } else if (!adapter.is_none()) {
          device = std::make_shared<PythonDevice>(std::move(adapter));
        }
      });
    }
    return device ? device : std::make_shared<DirectoryDevice>(location);
  };
}

void bind_directory(const py::module_& module) {
  using Self = DirectoryDevice;
  py::class_<Self> type{module, "DirectoryDevice"};
  type.def(py::init<std::string>());
  bind_device_methods(type);
  type.def("uncache", &Self::uncache, WithoutGil{});
  type.def("sweep", &Self::sweep, WithoutGil{});
  type.def("space", [](const Self& self) {
    const auto found = without_gil([&] { return self.space(); });
    return found ? std::optional{std::pair{found->free_bytes, found->total_bytes}} : std::nullopt;
  });
}

}  // namespace device_bindings

void register_store_device(py::module_ module) {
  device_bindings::bind_directory(module);
  module.def("set_opener", [](StoreOptions& options, py::object open, bool folders_too) {
    options.open_device = device_bindings::opener(std::move(open), folders_too);
  });
  // Other extensions add their own guards to this list.
  const py::list at_close;
  module.attr("at_close") = at_close;
  py::module_::import("atexit").attr("register")(py::cpp_function{[at_close] {
    without_gil(InterpreterGuard::close);
    for (const py::handle close : at_close) close();
  }});
}

}  // namespace shardwell::python
