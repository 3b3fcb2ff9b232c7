#include "shardwell/vault.hpp"

#include <cstddef>
#include <string>
#include <vector>

#include "shardwell/store/options.hpp"
#include "support.hpp"

namespace shardwell::python {
namespace vault_bindings {

using namespace py::literals;

py::list texts(const std::vector<std::string>& items) {
  py::list list;
  for (const std::string& item : items) list.append(to_text(item));
  return list;
}

py::dict fields_of(const VaultFile& file) {
  return py::dict{"id"_a = file.id, "name"_a = to_text(file.name),
                  "time"_a = py::int_{file.time.seconds} * py::int_{1'000'000'000} +
                             py::int_{file.time.nanoseconds},
                  "size_bytes"_a = file.size_bytes};
}

py::list fields_of(const std::vector<VaultFile>& files) {
  py::list list;
  for (const VaultFile& file : files) list.append(fields_of(file));
  return list;
}

py::dict fields_of(const VaultAudit& audit) {
  return py::dict{"stripes"_a = audit.stripes,
                  "bad_blocks"_a = audit.bad_blocks,
                  "disputed_stripes"_a = audit.disputed_stripes,
                  "repaired_blocks"_a = audit.repaired_blocks,
                  "damaged_stripes"_a = audit.damaged_stripes,
                  "leftover_stripes"_a = audit.leftover_stripes,
                  "missing"_a = audit.missing,
                  "lost"_a = texts(audit.lost),
                  "unlisted"_a = texts(audit.unlisted)};
}

py::dict fields_of(const VaultStatus& status) {
  py::list archives;
  for (const VaultArchive& archive : status.archives) {
    archives.append(py::dict{"number"_a = archive.number, "location"_a = to_text(archive.location),
                             "problem"_a = to_text(archive.problem),
                             "disk"_a = to_text(archive.disk)});
  }
  const VaultLayout& layout = status.layout;
  return py::dict{"fragments"_a = layout.fragments,
                  "threshold"_a = layout.threshold,
                  "shards"_a = layout.shards,
                  "parity"_a = layout.parity,
                  "object_bytes"_a = layout.object_bytes,
                  "quorum"_a = layout.quorum(),
                  "archives"_a = archives,
                  "overhead"_a = status.overhead,
                  "files"_a = status.files,
                  "size_bytes"_a = status.size_bytes,
                  "stored_bytes"_a = status.stored_bytes,
                  "unreadable"_a = texts(status.unreadable)};
}

void bind_transfers(py::class_<Vault>& type) {
  type.def("put", [](Vault& self, const std::string& name, const py::object& data,
                     const py::object& observer) {
    const Borrowed borrowed{data, "data"};
    return fields_of(run_watched(observer, [&](Progress& progress) {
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
    return fields_of(without_gil([&] { return self.put(name, source); }));
  });
  type.def("get", [](const Vault& self, const std::string& file, const py::object& write) {
    const VaultSink sink = [&](Block part) {
      const py::gil_scoped_acquire acquire;
      write(py::bytes{as_text(part)});
    };
    return texts(without_gil([&] { return self.get(file, sink); }));
  });
  type.def("save", [](const Vault& self, const std::string& file, const std::string& target,
                      const py::object& observer) {
    return texts(run_watched(
        observer, [&](Progress& progress) { return self.save(file, target, &progress); }));
  });
}

}  // namespace vault_bindings

// StoreOptions only carries the opener of devices.
void register_vault(py::module_ module) {
  using vault_bindings::fields_of;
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
    using namespace py::literals;
    const VaultRecovery found = run_watched(observer, [&](Progress& progress) {
      return Vault::recover(path, archives, options.open_device, &progress);
    });
    return py::dict{"files"_a = fields_of(found.files), "partial_files"_a = found.partial_files,
                    "missing"_a = found.missing};
  });
  vault_bindings::bind_transfers(type);
  type.def("list",
           [](const Vault& self) { return fields_of(without_gil([&] { return self.list(); })); });
  type.def("status",
           [](const Vault& self) { return fields_of(without_gil([&] { return self.status(); })); });
  type.def("remove", [](Vault& self, const std::string& file) {
    return fields_of(
        run_watched(py::none{}, [&](Progress& progress) { return self.remove(file, &progress); }));
  });
  type.def("audit", [](Vault& self, bool repair, const py::object& observer) {
    return fields_of(
        run_watched(observer, [&](Progress& progress) { return self.audit(repair, &progress); }));
  });
  type.def("rebuild", [](Vault& self, std::size_t number, const std::string& location,
                         const py::object& observer) {
    return fields_of(run_watched(
        observer, [&](Progress& progress) { return self.rebuild(number, location, &progress); }));
  });
}

}  // namespace shardwell::python
