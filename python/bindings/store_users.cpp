// Binds private files and users' keys.

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/archive/private_files.hpp"
#include "store_results.hpp"
#include "support.hpp"

namespace shardwell::python {

void describe(PythonResult& result, const PrivateFile& file) {
  result.set("PrivateFile", {{"id", file.id},
                             {"name", file.name},
                             {"time", file.time},
                             {"files", file.files},
                             {"size_bytes", file.size_bytes},
                             {"owner", file.owner},
                             {"readers", file.readers}});
}

void describe(PythonResult& result, const PrivateReport& report) {
  describe(result, static_cast<const PrivateFile&>(report));
  result.set("PrivateReport", {{"stored_bytes", report.stored_bytes},
                               {"problems", report.problems},
                               {"missing_devices", report.missing_devices}});
}

namespace user_bindings {

using Texts = std::vector<std::string>;

void register_user_key(py::module_& module) {
  py::class_<UserKey>(module, "UserKey")
      .def_static("generate",
                  [](int kind) { return UserKey::generate(static_cast<UserKey::Kind>(kind)); })
      .def_static("parse", [](const std::string& text) { return UserKey::parse(text); })
      .def_static("load", &UserKey::load, py::call_guard<py::gil_scoped_release>{})
      .def("save", &UserKey::save, py::call_guard<py::gil_scoped_release>{})
      .def("kind", [](const UserKey& key) { return static_cast<int>(key.kind()); })
      .def("text", &UserKey::text)
      .def("public_key", &UserKey::public_key);
}

}  // namespace user_bindings

void register_store_users(py::module_ module) {
  using user_bindings::Texts;
  user_bindings::register_user_key(module);
  module.def("put", [](const Store& store, const UserKey& key, const std::string& path,
                       std::optional<UserKey> secret, std::string name, Texts exclude,
                       bool allow_unprotected, const py::object& observer) {
    const PrivateOptions options{std::move(secret), std::move(name), std::move(exclude),
                                 allow_unprotected};
    return to_python(run_watched(observer, [&](Progress& progress) {
      return PrivateFiles{store, key}.put(path, options, &progress);
    }));
  });
  module.def("list_files", [](const Store& store, const UserKey& key) {
    return to_python(without_gil([&] { return PrivateFiles{store, key}.list(); }));
  });
  module.def("get", [](const Store& store, const UserKey& key, const std::string& file,
                       const std::string& target, const py::object& observer) {
    return to_python(run_watched(observer, [&](Progress& progress) {
      return PrivateFiles{store, key}.get(file, target, &progress);
    }));
  });
  module.def("share", [](const Store& store, const UserKey& key, const std::string& file,
                         const Texts& readers) {
    return to_python(without_gil([&] { return PrivateFiles{store, key}.share(file, readers); }));
  });
  module.def("revoke", [](const Store& store, const UserKey& key, const std::string& file,
                          const Texts& readers) {
    return to_python(without_gil([&] { return PrivateFiles{store, key}.revoke(file, readers); }));
  });
  module.def("remove", [](const Store& store, const UserKey& key, const std::string& file) {
    return to_python(without_gil([&] { return PrivateFiles{store, key}.remove(file); }));
  });
  module.def("discard", [](Store& store, const std::string& id) {
    without_gil([&] { discard_private_file(store, id); });
  });
}

}  // namespace shardwell::python
