// Binds vaults.

#include "shardwell/vault.hpp"

#include <cstddef>
#include <string>
#include <vector>

#include "results.hpp"
#include "shardwell/store/options.hpp"
#include "support.hpp"

namespace shardwell::python {

void describe(PythonResult& result, const VaultFile& file) {
  result.set(
      "VaultFile",
      {{"id", file.id}, {"name", file.name}, {"time", file.time}, {"size_bytes", file.size_bytes}});
}

void describe(PythonResult& result, const VaultArchive& archive) {
  result.set("VaultArchive", {{"number", archive.number},
                              {"location", archive.location},
                              {"problem", archive.problem},
                              {"disk", archive.disk}});
}

void describe(PythonResult& result, const VaultStatus& status) {
  result.set("VaultStatus", {{"fragments", status.layout.fragments},
                             {"threshold", status.layout.threshold},
                             {"shards", status.layout.shards},
                             {"parity", status.layout.parity},
                             {"object_bytes", status.layout.object_bytes},
                             {"quorum", status.layout.quorum()},
                             {"archives", status.archives},
                             {"overhead", status.overhead},
                             {"files", status.files},
                             {"size_bytes", status.size_bytes},
                             {"stored_bytes", status.stored_bytes},
                             {"unreadable", status.unreadable}});
}

void describe(PythonResult& result, const VaultRecovery& recovery) {
  result.set("VaultRecovery", {{"files", recovery.files},
                               {"partial_files", recovery.partial_files},
                               {"missing", recovery.missing}});
}

void describe(PythonResult& result, const VaultAudit& audit) {
  result.set("VaultAudit", {{"stripes", audit.stripes},
                            {"bad_blocks", audit.bad_blocks},
                            {"disputed_stripes", audit.disputed_stripes},
                            {"repaired_blocks", audit.repaired_blocks},
                            {"damaged_stripes", audit.damaged_stripes},
                            {"leftover_stripes", audit.leftover_stripes},
                            {"missing", audit.missing},
                            {"lost", audit.lost},
                            {"unlisted", audit.unlisted}});
}

namespace vault_bindings {

void bind_transfers(py::class_<Vault>& type) {
  type.def("put", [](Vault& self, const std::string& name, const py::object& data,
                     const py::object& observer) {
    const Borrowed borrowed{data, "data"};
    return to_python(run_watched(observer, [&](Progress& progress) {
      return self.put(name, Block{borrowed.bytes()}, &progress);
    }));
  });
  type.def("put_stream", [](Vault& self, const std::string& name, const py::object& read) {
    const VaultSource source = [&](MutableBlock out) {
      const py::gil_scoped_acquire acquire;
      const Borrowed got{read(out.size()), "what the file gives"};
      if (got.bytes().size() <= out.size()) detail::copy_bytes(got.bytes(), out);
      return got.bytes().size();
    };
    return to_python(without_gil([&] { return self.put(name, source); }));
  });
  type.def("get", [](const Vault& self, const std::string& file, const py::object& write) {
    const VaultSink sink = [&](Block part) {
      const py::gil_scoped_acquire acquire;
      write(py::bytes{as_text(part)});
    };
    return to_python(without_gil([&] { return self.get(file, sink); }));
  });
  type.def("save", [](const Vault& self, const std::string& file, const std::string& target,
                      const py::object& observer) {
    return to_python(run_watched(
        observer, [&](Progress& progress) { return self.save(file, target, &progress); }));
  });
}

}  // namespace vault_bindings

// A vault uses only the `open_device` member of the StoreOptions that it is given.
void register_vault(py::module_ module) {
  using Texts = std::vector<std::string>;
  py::class_<Vault> type{module, "Vault"};
  module.def("create", [](const std::string& path, const Texts& archives, std::size_t fragments,
                          std::size_t threshold, std::size_t shards, std::size_t parity,
                          std::size_t object_bytes, const StoreOptions& options) {
    return without_gil([&] {
      return Vault::create(path, archives, {fragments, threshold, shards, parity, object_bytes},
                           options.open_device);
    });
  });
  module.def("open", [](const std::string& path, const StoreOptions& options) {
    return without_gil([&] { return Vault::open(path, options.open_device); });
  });
  module.def("recover", [](const std::string& path, const Texts& archives,
                           const StoreOptions& options, const py::object& observer) {
    return to_python(run_watched(observer, [&](Progress& progress) {
      return Vault::recover(path, archives, options.open_device, &progress);
    }));
  });
  vault_bindings::bind_transfers(type);
  type.def("list",
           [](const Vault& self) { return to_python(without_gil([&] { return self.list(); })); });
  type.def("status",
           [](const Vault& self) { return to_python(without_gil([&] { return self.status(); })); });
  type.def("remove", [](Vault& self, const std::string& file) {
    return to_python(
        run_watched(py::none{}, [&](Progress& progress) { return self.remove(file, &progress); }));
  });
  type.def("audit", [](Vault& self, bool repair, const py::object& observer) {
    return to_python(
        run_watched(observer, [&](Progress& progress) { return self.audit(repair, &progress); }));
  });
  type.def("rebuild", [](Vault& self, std::size_t number, const std::string& location,
                         const py::object& observer) {
    return to_python(run_watched(
        observer, [&](Progress& progress) { return self.rebuild(number, location, &progress); }));
  });
}

}  // namespace shardwell::python
