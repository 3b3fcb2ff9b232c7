#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/archive/private_files.hpp"
#include "store_results.hpp"
#include "support.hpp"

namespace shardwell::python {
namespace user_bindings {

using namespace py::literals;
using results::convert;
using Texts = std::vector<std::string>;

py::dict fields_of(const PrivateFile& file) {
  return py::dict{"id"_a = file.id,
                  "name"_a = convert(file.name),
                  "time"_a = convert(file.time),
                  "files"_a = file.files,
                  "size_bytes"_a = file.size_bytes,
                  "owner"_a = file.owner,
                  "readers"_a = convert(file.readers)};
}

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
  using results::convert;
  using user_bindings::fields_of;
  using user_bindings::Texts;
  user_bindings::register_user_key(module);
  module.def("put", [](const Store& store, const UserKey& key, const std::string& path,
                       std::optional<UserKey> secret, std::string name, Texts exclude,
                       bool allow_unprotected, const py::object& observer) {
    const PrivateOptions options{std::move(secret), std::move(name), std::move(exclude),
                                 allow_unprotected};
    const PrivateReport report = run_watched(observer, [&](Progress& progress) {
      return PrivateFiles{store, key}.put(path, options, &progress);
    });
    py::dict fields = fields_of(report);
    fields["stored_bytes"] = report.stored_bytes;
    fields["problems"] = convert(report.problems);
    fields["missing_devices"] = convert(report.missing_devices);
    return fields;
  });
  module.def("list_files", [](const Store& store, const UserKey& key) {
    py::list files;
    for (const PrivateFile& file : without_gil([&] { return PrivateFiles{store, key}.list(); })) {
      files.append(fields_of(file));
    }
    return files;
  });
  module.def("get", [](const Store& store, const UserKey& key, const std::string& file,
                       const std::string& target, const py::object& observer) {
    return convert(run_watched(observer, [&](Progress& progress) {
      return PrivateFiles{store, key}.get(file, target, &progress);
    }));
  });
  module.def("share", [](const Store& store, const UserKey& key, const std::string& file,
                         const Texts& readers) {
    return fields_of(without_gil([&] { return PrivateFiles{store, key}.share(file, readers); }));
  });
  module.def("revoke", [](const Store& store, const UserKey& key, const std::string& file,
                          const Texts& readers) {
    return fields_of(without_gil([&] { return PrivateFiles{store, key}.revoke(file, readers); }));
  });
  module.def("remove", [](const Store& store, const UserKey& key, const std::string& file) {
    return fields_of(without_gil([&] { return PrivateFiles{store, key}.remove(file); }));
  });
  module.def("discard", [](Store& store, const std::string& id) {
    without_gil([&] { discard_private_file(store, id); });
  });
}

}  // namespace shardwell::python
