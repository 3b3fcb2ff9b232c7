// Binds the Store class: opening, puts, backups, browsing, retention, gc and status.

#include "shardwell/archive/store.hpp"

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/os/detail/buffered.hpp"
#include "store_device.hpp"
#include "store_results.hpp"
#include "support.hpp"

namespace shardwell::python {

void describe(PythonResult& result, const BackupPreview& preview) {
  result.set("BackupPreview", {{"files", preview.files},
                               {"size_bytes", preview.size_bytes},
                               {"to_read", preview.to_read},
                               {"read_bytes", preview.read_bytes},
                               {"problems", preview.problems}});
}

void describe(PythonResult& result, const CopyReport& report) {
  result.set("CopyReport", {{"copied", report.copied},
                            {"puts", report.puts},
                            {"skipped", report.skipped},
                            {"new_bytes", report.new_bytes},
                            {"stored_bytes", report.stored_bytes},
                            {"volumes_left_out", report.volumes_left_out},
                            {"volumes", report.volumes}});
}

void describe(PythonResult& result, const Match& match) {
  result.set("Match", {{"snapshot", match.snapshot}, {"entry", match.entry}});
}

void describe(PythonResult& result, const Verdict& verdict) {
  result.set("Verdict", {{"snapshot", verdict.snapshot},
                         {"reasons", verdict.reasons},
                         {"warnings", verdict.warnings}});
}

void describe(PythonResult& result, const GcReport& report) {
  result.set("GcReport", {{"arenas_deleted", report.arenas_deleted},
                          {"arenas_repacked", report.arenas_repacked},
                          {"arenas_spared", report.arenas_spared},
                          {"arenas_without_room", report.arenas_without_room},
                          {"versions_dropped", report.versions_dropped},
                          {"deleted_bytes", report.deleted_bytes},
                          {"written_bytes", report.written_bytes},
                          {"retained_bytes", report.retained_bytes},
                          {"freed_bytes", report.freed_bytes()}});
}

void describe(PythonResult& result, const SeriesStatus& series) {
  result.set("SeriesStatus", {{"name", series.name},
                              {"host", series.host},
                              {"paths", series.paths},
                              {"snapshots", series.snapshots},
                              {"latest", series.latest},
                              {"last_backup", series.last_backup},
                              {"ended", series.ended}});
}

void describe(PythonResult& result, const Status& status) {
  result.set("Status", {{"id", status.id},
                        {"code", status.code},
                        {"chunk_bytes", status.chunk_bytes},
                        {"devices", status.devices},
                        {"snapshots", status.snapshots},
                        {"puts", status.puts},
                        {"private_files", status.private_files},
                        {"volumes", status.volumes},
                        {"logical_bytes", status.logical_bytes},
                        {"deduplicated_bytes", status.deduplicated_bytes},
                        {"compressed_bytes", status.compressed_bytes},
                        {"stored_bytes", status.stored_bytes},
                        {"usable_bytes", status.usable_bytes},
                        {"survives_devices", status.survives_devices},
                        {"survives_disks", status.survives_disks},
                        {"survives_sites", status.survives_sites},
                        {"survives_shards", status.survives_shards},
                        {"yearly_loss", status.yearly_loss},
                        {"loss_assumptions", status.loss_assumptions},
                        {"encrypted", status.encrypted},
                        {"first_backup", status.first_backup},
                        {"last_backup", status.last_backup},
                        {"last_scrub", status.last_scrub},
                        {"series", status.series}});
}

namespace store_bindings {

using Texts = std::vector<std::string>;
using Seconds = std::optional<std::int64_t>;
using Callback = const py::object&;

py::bytes to_bytes(Block bytes) { return py::bytes{as_text(bytes)}; }

std::optional<Period> period_of(const std::optional<std::string>& text) {
  return text ? std::optional{Period::parse(*text)} : std::nullopt;
}

std::optional<Period> period_of(Seconds seconds) {
  return seconds ? std::optional{Period{.seconds = *seconds}} : std::nullopt;
}

void bind_opening(py::class_<Store>& type) {
  type.def_static("create", [](const std::string& path, Texts devices, std::string code,
                               std::optional<std::size_t> chunk_bytes,
                               const std::optional<KeyOptions>& encryption, std::string strong_code,
                               const std::string& inner_parity, const StoreOptions& options) {
    StoreLayout layout{std::move(devices), std::move(code)};
    layout.chunk_bytes = chunk_bytes.value_or(layout.chunk_bytes);
    layout.encryption = encryption;
    layout.strong_code = std::move(strong_code);
    layout.inner_parity = InnerParity::parse(inner_parity);
    return without_gil([&] { return Store::create(path, layout, options); });
  });
  type.def_static("open", &Store::open, py::call_guard<py::gil_scoped_release>{});
  type.def_static("attach", &Store::attach, py::call_guard<py::gil_scoped_release>{});
}

void bind_puts(py::class_<Store>& type) {
  type.def("put", [](Store& store, const py::object& data, Callback observer) {
    // A small put is over too soon to be worth the thread that run_watched starts.
    constexpr std::size_t kQuickBytes = std::size_t{16} << 20U;
    const Borrowed borrowed{data, "data"};
    if (borrowed.bytes().size() <= kQuickBytes && observer.is_none())
      return without_gil([&] { return store.put(borrowed.bytes()); });
    return run_watched(observer,
                       [&](Progress& progress) { return store.put(borrowed.bytes(), &progress); });
  });
  type.def("flush", &Store::flush, py::call_guard<py::gil_scoped_release>{});
  type.def("get", [](const Store& store, const std::string& name, Callback observer) {
    return to_bytes(
        run_watched(observer, [&](Progress& progress) { return store.get(name, &progress); }));
  });
  type.def("release", &Store::release, py::call_guard<py::gil_scoped_release>{});
}

void bind_backups(py::class_<Store>& type) {
  type.def(
      "backup", [](Store& store, const Texts& paths, BackupOptions options, Callback observer) {
        options.estimate_total = !observer.is_none();
        return to_python(run_watched(
            observer, [&](Progress& progress) { return store.backup(paths, options, &progress); }));
      });
  type.def("backup_stream", [](Store& store, Callback read, const BackupOptions& options) {
    const auto fill = [&](MutableBlock out) {
      const py::gil_scoped_acquire acquire;
      const Borrowed piece{read(out.size()), "what the stream gives"};
      if (piece.bytes().size() <= out.size()) detail::copy_bytes(piece.bytes(), out);
      return std::optional{piece.bytes().size()};
    };
    return to_python(without_gil([&] { return store.backup_stream(fill, options); }));
  });
  type.def("backup_command",
           [](Store& store, const Texts& command, const BackupOptions& options, Callback observer) {
             return to_python(run_watched(observer, [&](Progress& progress) {
               return store.backup_command(command, options, &progress);
             }));
           });
  type.def("preview_backup", [](const Store& store, const Texts& paths,
                                const BackupOptions& options, Callback observer) {
    return to_python(run_watched(observer, [&](Progress& progress) {
      return store.preview_backup(paths, options, &progress);
    }));
  });
  type.def("restore", [](const Store& store, const std::string& snapshot, const std::string& target,
                         const Texts& paths, bool overwrite, Callback observer) {
    return to_python(run_watched(observer, [&](Progress& progress) {
      return store.restore(snapshot, target, {"", overwrite, paths}, &progress);
    }));
  });
  type.def("copy_to", [](const Store& store, Store& destination, const Texts& snapshots,
                         bool decrypt, Callback observer) {
    return to_python(run_watched(observer, [&](Progress& progress) {
      return store.copy_to(destination, snapshots, {.decrypt = decrypt}, &progress);
    }));
  });
}

void bind_browsing(py::class_<Store>& type) {
  type.def("snapshots", [](const Store& store) {
    return to_python(without_gil([&] { return store.snapshots(); }));
  });
  type.def("snapshot", [](const Store& store, const std::string& wanted) {
    return to_python(without_gil([&] { return store.snapshot(wanted); }));
  });
  type.def("ls", [](const Store& store, const std::string& snapshot, const std::string& path,
                    bool recursive) {
    return batches([&] { return store.list(snapshot, path, recursive); });
  });
  type.def("read", [](const Store& store, const std::string& snapshot, const std::string& path,
                      Callback write, const py::object& observer) {
    const py::gil_scoped_release release;
    Progress progress;
    const auto sink = [&](Block bytes) {
      const py::gil_scoped_acquire acquire;
      write(to_bytes(bytes));
      if (!observer.is_none()) observer(progress.done() + bytes.size(), progress.total());
    };
    store.read(snapshot, path, sink, &progress);
  });
  type.def("diff", [](const Store& store, const std::string& before, const std::string& after) {
    return batches([&] { return store.diff(before, after); });
  });
  type.def("find", [](const Store& store, const std::string& pattern, const Texts& snapshots) {
    return batches([&] { return store.find(pattern, snapshots); });
  });
}

void bind_maintenance(py::class_<Store>& type) {
  type.def("forget", [](Store& store, const Texts& snapshots, bool dry_run) {
    return to_python(without_gil([&] { return store.forget(snapshots, dry_run); }));
  });
  type.def("end_series", [](Store& store, const std::string& snapshot) {
    return to_python(without_gil([&] { return store.end_series(snapshot); }));
  });
  using Rule = std::pair<std::uint64_t, std::optional<std::string>>;
  type.def("apply_retention", [](const Store& store, const std::optional<std::string>& name,
                                 const std::array<Rule, 6>& rules, const Texts& tags, bool by_host,
                                 bool by_name, bool by_paths) {
    const auto rule = [&](std::size_t i) {
      return KeepRule{rules.at(i).first, period_of(rules.at(i).second)};
    };
    const Retention retention{rule(0), rule(1), rule(2), rule(3),  rule(4), rule(5),
                              tags,    by_host, by_name, by_paths, name};
    return to_python(without_gil([&] { return apply_retention(store.snapshots(), retention); }));
  });
  type.def("gc", [](Store& store, double max_unused, std::int64_t grace_seconds, bool dry_run,
                    Callback observer) {
    return to_python(run_watched(observer, [&](Progress& progress) {
      return store.gc({max_unused, grace_seconds, dry_run}, &progress);
    }));
  });
  type.def("status", [](const Store& store, Seconds max_backup_age, Seconds max_scrub_age,
                        double min_free) {
    const StatusLimits limits{period_of(max_backup_age), period_of(max_scrub_age), min_free};
    const Status status = run_watched(py::none{}, [&](Progress&) { return store.status(); });
    PythonResult result;
    describe(result, status);
    return result.set("Status", {{"findings", check_status(status, limits)}}).build();
  });
  type.def("warnings", [](const Store& store) {
    return to_python(without_gil([&] { return store.warnings(); }));
  });
}

}  // namespace store_bindings

void register_store(py::module_ module) {
  using namespace store_bindings;
  py::class_<StoreOptions>{module, "StoreOptions"}.def(
      py::init([](std::size_t threads, std::optional<std::uint64_t> memory_bytes) {
        return StoreOptions{threads, memory_bytes.value_or(StoreOptions{}.memory_bytes)};
      }));
  py::class_<BackupOptions>{module, "BackupOptions"}.def(
      py::init([](std::string name, std::map<std::string, std::string> tags, Texts exclude,
                  bool one_file_system, bool compare_by_value, bool allow_unprotected,
                  std::optional<std::pair<std::int64_t, std::uint32_t>> time) {
        return BackupOptions{std::move(name),
                             std::move(tags),
                             std::move(exclude),
                             one_file_system,
                             compare_by_value,
                             allow_unprotected,
                             false,
                             time ? std::optional{Time{time->first, time->second}} : std::nullopt};
      }));
  py::class_<Store> type{module, "Store", py::release_gil_before_calling_cpp_dtor{}};
  bind_opening(type);
  bind_puts(type);
  bind_backups(type);
  bind_browsing(type);
  bind_maintenance(type);
  module.def("flush_at_exit", &detail::OpenBuffers::flush_at_exit,
             py::call_guard<py::gil_scoped_release>{});
  module.def("flush_puts", &detail::OpenBuffers::flush_early,
             py::call_guard<py::gil_scoped_release>{});
}

}  // namespace shardwell::python
