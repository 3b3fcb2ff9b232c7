// Binds the passwords and keys of an encrypted store.

#include <optional>
#include <string>
#include <utility>

#include "shardwell/archive/keys.hpp"
#include "store_device.hpp"
#include "store_results.hpp"
#include "support.hpp"

namespace shardwell::python {

void describe(PythonResult& result, const Key& key) {
  result.set("Key", {{"id", key.id},
                     {"label", key.label},
                     {"added", key.added},
                     {"cost", key.cost},
                     {"in_use", key.in_use}});
}

void register_keys(py::module_ module) {
  py::class_<KeyOptions>{module, "KeyOptions"}.def(
      py::init([](std::string label, std::optional<unsigned> cost) {
        return KeyOptions{std::move(label), cost};
      }));
  module.def("set_password", [](StoreOptions& options, const py::object& ask, bool allow_locked) {
    options.password = [shared = SharedObject{ask}] {
      return shared.with_gil([](py::handle call) { return call().cast<std::string>(); });
    };
    options.allow_locked = allow_locked;
  });
  module.def(
      "encrypted", [](const Store& store) { return store.encrypted(); },
      py::call_guard<py::gil_scoped_release>{});
  module.def("locked", [](const Store& store) { return store.locked(); });
  module.def("store_id", [](const Store& store) { return detail::store_id_text(store); });
  module.def("security_warnings", [](const Store& store) {
    return to_python(without_gil([&] { return detail::security_warnings_of(store); }));
  });
  module.def("list_keys", [](const Store& store) {
    return to_python(without_gil([&] { return list_keys(store); }));
  });
  module.def("add_key", [](Store& store, const std::string& password, const KeyOptions& options) {
    return to_python(without_gil([&] { return add_key(store, password, options); }));
  });
  module.def("change_key",
             [](Store& store, const std::string& password, const KeyOptions& options) {
               return to_python(without_gil([&] { return change_key(store, password, options); }));
             });
  module.def("remove_key", [](Store& store, const std::string& wanted) {
    return to_python(without_gil([&] { return remove_key(store, wanted); }));
  });
}

}  // namespace shardwell::python
