// Binds the Store class: opening, backups, browsing, retention, gc and status.

#include "shardwell/archive/store.hpp"

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/archive/rewrite.hpp"
#include "shardwell/os/detail/buffered.hpp"
#include "shardwell/store/prometheus.hpp"
#include "store_results.hpp"
#include "support.hpp"

namespace shardwell::python {

SHARDWELL_RESULT(BackupPreview, files, size_bytes, to_read, read_bytes, problems);
SHARDWELL_RESULT(CopyReport, copied, puts, skipped, new_bytes, stored_bytes, volumes_left_out,
                 volumes);
SHARDWELL_RESULT(Match, snapshot, entry, snapshot_time);
SHARDWELL_RESULT(Verdict, snapshot, reasons, warnings);

SHARDWELL_RESULT(SeriesStatus, name, host, paths, snapshots, latest, last_backup, ended);
SHARDWELL_RESULT(Status, id, code, chunk_bytes, format_version, format, devices, snapshots, puts,
                 private_files, volumes, logical_bytes, deduplicated_bytes, compressed_bytes,
                 stored_bytes, usable_bytes, survives_devices, survives_disks, survives_sites,
                 survives_shards, yearly_loss, loss_assumptions, encrypted, first_backup,
                 last_backup, last_scrub, series, locked, last_write);

SHARDWELL_RESULT(RewriteReport, rewritten, unchanged, removed, problems);

inline void describe(PythonResult& result, const RewrittenSnapshot& snapshot) {
  describe(result, static_cast<const Snapshot&>(snapshot));
  result.set("RewrittenSnapshot",
             {SHARDWELL_MEMBERS(snapshot, old_id, removed_files, removed_bytes)});
}

namespace store_bindings {

using StoreClass = py::class_<Store, ContentStore>;
using Seconds = std::optional<std::int64_t>;
std::optional<Period> period_of(const std::optional<std::string>& text) {
  return text ? std::optional{Period::parse(*text)} : std::nullopt;
}

std::optional<Period> period_of(Seconds seconds) {
  return seconds ? std::optional{Period{.seconds = *seconds}} : std::nullopt;
}

void bind_opening(StoreClass& type) {
  type.def_static(
      "create",
      [](Text path, Texts devices, std::string code, std::optional<std::size_t> chunk_bytes,
         const std::optional<KeyOptions>& encryption, std::string strong_code, Text inner_parity,
         const GivenFormat& format, const StoreOptions& options) {
        StoreLayout layout{std::move(devices), std::move(code)};
        layout.chunk_bytes = chunk_bytes.value_or(layout.chunk_bytes);
        layout.encryption = encryption;
        layout.strong_code = std::move(strong_code);
        layout.inner_parity = InnerParity::parse(inner_parity);
        layout.format = to_options(format).applied_to({});
        return without_gil([&] { return Store::create(path, layout, options); });
      });
  type.def_static("open", &Store::open, WithoutGil{});
  type.def_static("attach", &Store::attach, WithoutGil{});
}

void bind_backup_options(const py::module_& module) {
  py::class_<BackupOptions>{module, "BackupOptions"}
      .def(py::init())
      .def_readwrite("name", &BackupOptions::name)
      .def_readwrite("host", &BackupOptions::host)
      .def_readwrite("tags", &BackupOptions::tags)
      .def_readwrite("exclude", &BackupOptions::exclude)
      .def_readwrite("one_file_system", &BackupOptions::one_file_system)
      .def_readwrite("compare_by_value", &BackupOptions::compare_by_value)
      .def_readwrite("allow_unprotected", &BackupOptions::allow_unprotected)
      .def_readwrite("exclude_if_present", &BackupOptions::exclude_if_present)
      .def_readwrite("keep_as_links", &BackupOptions::keep_as_links)
      .def_readwrite("is_list", &BackupOptions::is_list)
      .def_readwrite("exclude_caches", &BackupOptions::exclude_caches)
      .def_readwrite("exclude_larger_than_bytes", &BackupOptions::exclude_larger_than_bytes)
      .def("set_time",
           [](BackupOptions& options, const GivenTime& time) { options.time = time_of(time); });
}

void bind_backups(StoreClass& type) {
  type.def("backup",
           [](Store& store, const Texts& paths, BackupOptions options, Callback observer) {
             options.estimate_total = !observer.is_none();
             return run_watched(observer, &Store::backup, store, paths, options);
           });
  type.def("backup_stream", [](Store& store, Callback read, const BackupOptions& options) {
    return without_gil([&] { return store.backup_stream(stream_reader(read), options); });
  });
  type.def("backup_command",
           watched<Store&, const Texts&, const BackupOptions&>(&Store::backup_command));
  type.def("preview_backup",
           watched<const Store&, const Texts&, const BackupOptions&>(&Store::preview_backup));
  type.def("restore", [](const Store& store, Text snapshot, Text target, const Texts& paths,
                         bool overwrite, bool delete_extra, bool dry_run, Callback observer) {
    return run_watched(observer, &Store::restore, store, snapshot, target,
                       RestoreOptions{"", overwrite, paths, delete_extra, dry_run});
  });
  type.def("copy_to", [](const Store& store, Store& destination, const Texts& snapshots,
                         bool decrypt, const SnapshotFilter& only, Callback observer) {
    return run_watched(observer, [&](Progress* progress) {
      return store.copy_to(destination, snapshots, {decrypt, only}, progress);
    });
  });
}

void bind_browsing(StoreClass& type) {
  type.def("snapshots", &Store::snapshots, WithoutGil{});
  type.def("snapshot", &Store::snapshot, WithoutGil{});
  type.def("ls", [](const Store& store, Text snapshot, Text path, bool recursive) {
    return batches([&] { return store.list(snapshot, path, recursive); });
  });
  type.def("read",
           [](const Store& store, Text snapshot, Text path, Callback write, Callback observer) {
             read_to(write, observer, [&](const auto& sink, Progress* progress) {
               store.read(snapshot, path, sink, progress);
             });
           });
  type.def("diff", [](const Store& store, Text before, Text after, Text path) {
    return batches([&] { return store.diff(before, after, path); });
  });
  type.def("find", [](const Store& store, Text pattern, const Texts& snapshots,
                      const SnapshotFilter& only, const GivenTime& newer, const GivenTime& older) {
    const FindOptions options{only, time_of(newer), time_of(older)};
    return batches([&] { return store.find(pattern, snapshots, options); });
  });
}

void bind_maintenance(StoreClass& type) {
  type.def("forget", &Store::forget, WithoutGil{});
  type.def("end_series", &Store::end_series, WithoutGil{});
  using Rule = std::pair<std::uint64_t, std::optional<std::string>>;
  type.def("apply_retention",
           [](const Store& store, const SnapshotFilter& only, const std::array<Rule, 6>& rules,
              const Texts& tags, bool by_host, bool by_name, bool by_paths) {
             const auto rule = [&](std::size_t i) {
               return KeepRule{rules.at(i).first, period_of(rules.at(i).second)};
             };
             const Retention retention{rule(0), rule(1), rule(2), rule(3),  rule(4), rule(5),
                                       tags,    by_host, by_name, by_paths, only};
             return without_gil([&] { return apply_retention(store.snapshots(), retention); });
           });
  type.def("rewrite", [](Store& store, const Texts& exclude, const Texts& snapshots,
                         const SnapshotFilter& only, bool dry_run, bool allow_unprotected,
                         Callback observer) {
    return run_watched(observer, rewrite, store,
                       RewriteOptions{exclude, snapshots, only, dry_run, allow_unprotected});
  });
  type.def("gc", [](Store& store, double max_unused, std::int64_t grace_seconds, bool dry_run,
                    bool purge, Callback observer) {
    return run_watched(observer, &Store::gc, store,
                       GcOptions{max_unused, grace_seconds, dry_run, purge});
  });
  type.def("status", [](const Store& store, Seconds max_backup_age, Seconds max_scrub_age,
                        double min_free) {
    const StatusLimits limits{period_of(max_backup_age), period_of(max_scrub_age), min_free};
    const Status status = run_watched(py::none{}, [&](Progress*) { return store.status(); });
    PythonResult result;
    describe(result, status);
    return result.set("Status", {{"findings", check_status(status, limits)}}).build();
  });
  type.def("prometheus_text", [](const Store& store, Seconds max_backup_age, Seconds max_scrub_age,
                                 double min_free) {
    const StatusLimits limits{period_of(max_backup_age), period_of(max_scrub_age), min_free};
    return run_watched(py::none{},
                       [&](Progress*) { return prometheus_text(store.status(), limits); });
  });
  type.def("warnings", [](const Store& store) {
    return to_python(without_gil([&] { return store.warnings(); }));
  });
}

}  // namespace store_bindings

void register_store(py::module_ module) {
  using namespace store_bindings;
  py::class_<StoreOptions>{module, "StoreOptions"}.def(
      py::init([](std::size_t threads, std::optional<std::uint64_t> memory_bytes,
                  std::vector<gf::AnyField> backends) {
        return StoreOptions{.threads = threads,
                            .memory_bytes = memory_bytes.value_or(StoreOptions{}.memory_bytes),
                            .backends = std::move(backends)};
      }));
  py::class_<SnapshotFilter>{module, "SnapshotFilter"}.def(py::init<Texts, Texts, Texts>());
  bind_backup_options(module);
  StoreClass type{module, "Store", DestroyedWithoutGil{}};
  bind_opening(type);
  bind_backups(type);
  bind_browsing(type);
  bind_maintenance(type);
  module.def("flush_at_exit", &detail::OpenBuffers::flush_at_exit, WithoutGil{});
  module.def("flush_puts", &detail::OpenBuffers::flush_early, WithoutGil{});
}

}  // namespace shardwell::python
