#pragma once

// Lets Python call a Device that is written in C++, and hand it back to the engine.

#include <cstddef>
#include <cstdint>
#include <string>

#include "shardwell/device/device.hpp"
#include "support.hpp"

namespace shardwell::python {

/// Names a capsule that holds a `std::shared_ptr<Device>`, which is how a device of another
/// extension reaches this one.
inline constexpr const char* kDeviceCapsule = "shardwell.Device";

/// Binds the methods that every Device has. Each releases the GIL.
template <class Self, class... Options>
void bind_device_methods(py::class_<Self, Options...>& type) {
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
  type.def("size_bytes", &Self::size_bytes, WithoutGil{});
  type.def("list", [](const Self& self, Text folder) {
    py::list names;
    for (Text name : without_gil([&] { return self.list(folder); })) names.append(to_text(name));
    return names;
  });
  type.def("remove", &Self::remove, WithoutGil{});
  type.def("disk", [](const Self& self) { return to_text(self.disk()); });
}

}  // namespace shardwell::python
