// Binds private files and users' keys.

#include <optional>
#include <string>
#include <utility>

#include "shardwell/archive/private_files.hpp"
#include "store_results.hpp"
#include "support.hpp"

namespace shardwell::python {

SHARDWELL_RESULT(PrivateFile, id, name, time, files, size_bytes, owner, readers);

void describe(PythonResult& result, const PrivateReport& report) {
  describe(result, static_cast<const PrivateFile&>(report));
  result.set("PrivateReport", {SHARDWELL_MEMBERS(report, stored_bytes, problems, missing_devices)});
}

namespace user_bindings {

void register_user_key(py::module_& module) {
  py::class_<UserKey>(module, "UserKey")
      .def_static("generate",
                  [](int kind) { return UserKey::generate(static_cast<UserKey::Kind>(kind)); })
      .def_static("parse", [](Text text) { return UserKey::parse(text); })
      .def_static("load", &UserKey::load, WithoutGil{})
      .def("save", &UserKey::save, WithoutGil{})
      .def("kind", [](const UserKey& key) { return static_cast<int>(key.kind()); })
      .def("text", &UserKey::text)
      .def("public_key", &UserKey::public_key);
}

}  // namespace user_bindings

void register_store_users(py::module_ module) {
  user_bindings::register_user_key(module);
  module.def("put",
             [](const Store& store, const UserKey& key, Text path, std::optional<UserKey> secret,
                std::string name, Texts exclude, bool allow_unprotected, Callback observer) {
               const PrivateOptions options{std::move(secret), std::move(name), std::move(exclude),
                                            allow_unprotected};
               return run_watched(observer, [&](Progress* progress) {
                 return PrivateFiles{store, key}.put(path, options, progress);
               });
             });
  module.def("list_files", [](const Store& store, const UserKey& key) {
    return without_gil([&] { return PrivateFiles{store, key}.list(); });
  });
  module.def("get",
             [](const Store& store, const UserKey& key, Text file, Text target, Callback observer) {
               return run_watched(observer, [&](Progress* progress) {
                 return PrivateFiles{store, key}.get(file, target, progress);
               });
             });
  module.def("share", [](const Store& store, const UserKey& key, Text file, const Texts& readers) {
    return without_gil([&] { return PrivateFiles{store, key}.share(file, readers); });
  });
  module.def("revoke", [](const Store& store, const UserKey& key, Text file, const Texts& readers) {
    return without_gil([&] { return PrivateFiles{store, key}.revoke(file, readers); });
  });
  module.def("remove", [](const Store& store, const UserKey& key, Text file) {
    return without_gil([&] { return PrivateFiles{store, key}.remove(file); });
  });
  module.def("discard", &discard_private_file, WithoutGil{});
}

}  // namespace shardwell::python
