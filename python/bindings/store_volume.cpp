// Binds volumes and their open files.

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "shardwell/volume.hpp"
#include "store_results.hpp"
#include "support.hpp"

namespace shardwell::python {

SHARDWELL_RESULT(VolumeInfo, name, window_seconds, oldest, newest, damage);

void describe(PythonResult& result, const VersionInfo& info) {
  static constexpr std::array kActions{"create",   "write",        "truncate", "rename", "link",
                                       "remove",   "attributes",   "revert",   "window", "expire",
                                       "add-link", "remove-links", "tag-links"};
  result.set("VersionInfo", {SHARDWELL_MEMBERS(info, version, time, path, new_path, offset,
                                               size_bytes, to_version, window_seconds),
                             {"action", kActions.at(static_cast<std::size_t>(info.action))}});
}

void describe(PythonResult& result, const VolumeEntry& entry) {
  describe(result, static_cast<const Entry&>(entry));
  result.set("VolumeEntry", {SHARDWELL_MEMBERS(entry, inode, links, changed)});
}

SHARDWELL_RESULT(VolumeLink, source, target, attributes);

void describe(PythonResult& result, const LinkChange& change) {
  const bool is_linked = change.kind == LinkChange::Kind::kLinked;
  result.set("LinkChange", {SHARDWELL_MEMBERS(change, entry, link),
                            {"kind", std::string{is_linked ? "linked" : "unlinked"}}});
}

namespace volume_bindings {

using Number = std::optional<std::uint32_t>;

void bind_changes(py::class_<Volume>& type) {
  type.def("write", [](Volume& volume, Text path, const py::object& data,
                       std::optional<std::uint64_t> offset, bool whole, Version base, int policy) {
    const Borrowed bytes{data, "data"};
    const Basis basis{base, static_cast<OnConflict>(policy)};
    const py::gil_scoped_release release;
    return whole ? volume.replace(path, bytes.bytes(), basis)
                 : volume.write(path, bytes.bytes(), offset, basis);
  });
  type.def("update", [](Volume& volume, Text path, const py::object& change, int policy) {
    const auto compute = [&](Block old) {
      const py::gil_scoped_acquire acquire;
      const Borrowed changed{change(py::bytes{as_text(old)}), "what the change returns"};
      return detail::to_buffer(changed.bytes());
    };
    const py::gil_scoped_release release;
    return volume.update(path, compute, static_cast<OnConflict>(policy));
  });
  type.def("truncate", [](Volume& volume, Text path, std::uint64_t size, Version base, int policy) {
    const py::gil_scoped_release release;
    return volume.truncate(path, size, {base, static_cast<OnConflict>(policy)});
  });
  type.def("create", [](Volume& volume, Text path, int kind, std::array<std::uint32_t, 5> numbers,
                        Text target, bool parents) {
    const auto [mode, uid, gid, major, minor] = numbers;
    const py::gil_scoped_release release;
    return volume.create(
        path, {static_cast<FileType>(kind), mode, uid, gid, {}, target, major, minor, 0, {}},
        parents);
  });
  type.def(
      "set_attributes",
      [](Volume& volume, Text path, Number mode, Number uid, Number gid, const GivenTime& modified,
         const std::map<std::string, std::optional<std::string>>& attributes) {
        const py::gil_scoped_release release;
        return volume.set_attributes(path, {mode, uid, gid, time_of(modified), attributes});
      });
  type.def("link", &Volume::link, WithoutGil{});
  type.def("rename", &Volume::rename, WithoutGil{});
  type.def("remove", &Volume::remove, WithoutGil{});
  type.def("revert", &Volume::revert, WithoutGil{});
  type.def("pack", &Volume::pack, WithoutGil{});
}

void bind_reads(py::class_<Volume>& type) {
  type.def("info", &Volume::info, WithoutGil{});
  type.def("version_at", [](const Volume& volume, const Moment& time) {
    return without_gil([&] { return volume.version_at({time.first, time.second}); });
  });
  type.def("read", [](const Volume& volume, Text path, Version at, std::uint64_t offset,
                      std::uint64_t size) {
    return py::bytes{as_text(without_gil([&] { return volume.read(path, at, offset, size); }))};
  });
  type.def("entry", &Volume::entry, WithoutGil{});
  type.def("ls", &Volume::list, WithoutGil{});
  type.def("log", &Volume::log, WithoutGil{});
  type.def("diff", &Volume::diff, WithoutGil{});
  type.def("snapshot", watched<const Volume&, Version, const BackupOptions&>(&Volume::snapshot));
}

void bind_links(py::class_<Volume>& type) {
  type.def("tag", &Volume::tag, WithoutGil{});
  type.def("add_link", &Volume::add_link, WithoutGil{});
  type.def("remove_links",
           [](Volume& volume, Text source, Text target, const AttributeMap& where, bool exact) {
             const py::gil_scoped_release release;
             return volume.remove_links(source, target, {where, exact});
           });
  type.def("tag_links", [](Volume& volume, Text source, Text target,
                           const AttributeUpdates& updates, const AttributeMap& where, bool exact) {
    const py::gil_scoped_release release;
    return volume.tag_links(source, target, updates, {where, exact});
  });
  type.def("links", [](const Volume& volume, Text path, Version at, bool backwards, bool recursive,
                       const AttributeMap& where, bool exact) {
    const py::gil_scoped_release release;
    return volume.links(path, {at, backwards, recursive, {where, exact}});
  });
  type.def("query", &Volume::query, WithoutGil{});
  type.def("query_links", &Volume::query_links, WithoutGil{});
  type.def("diff_links", &Volume::diff_links, WithoutGil{});
}

void bind_file(const py::module_& module) {
  py::class_<VolumeFile> type{module, "VolumeFile", DestroyedWithoutGil{}};
  type.def(py::init([](const Volume& volume, Text path, int publish, int policy, Version at) {
    const py::gil_scoped_release release;
    return std::make_unique<VolumeFile>(
        volume, path,
        VolumeFileOptions{static_cast<Publish>(publish), static_cast<OnConflict>(policy), at});
  }));
  type.def("read_into", [](VolumeFile& file, std::uint64_t offset, const py::object& out) {
    const Borrowed borrowed{out, "the destination", Borrowed::Access::kWrite};
    return without_gil([&] { return file.read(offset, borrowed.bytes()); });
  });
  type.def("write",
           [](VolumeFile& file, std::optional<std::uint64_t> offset, const py::object& data) {
             const Borrowed borrowed{data, "data"};
             without_gil([&] { file.write(offset, borrowed.bytes()); });
             return borrowed.bytes().size();
           });
  type.def("size_bytes", &VolumeFile::size_bytes, WithoutGil{});
  type.def("truncate", &VolumeFile::truncate, WithoutGil{});
  type.def("flush", &VolumeFile::flush, WithoutGil{});
  type.def("version", &VolumeFile::version);
  type.def("inode", &VolumeFile::inode);
  type.def("renamed", &VolumeFile::renamed);
  type.def("has_unpublished", &VolumeFile::has_unpublished);
}

}  // namespace volume_bindings

void register_volume(py::module_ module) {
  using namespace volume_bindings;
  py::class_<Volume> type{module, "Volume", DestroyedWithoutGil{}};
  type.def(
      py::init([](const Store& store, Text name, std::optional<std::uint64_t> window, bool create) {
        return without_gil([&] { return Volume{store, name, {window, create}}; });
      }));
  bind_changes(type);
  bind_reads(type);
  bind_links(type);
  bind_file(module);
  module.def("list_volumes", &list_volumes, WithoutGil{});
  module.def("delete_volume", &delete_volume, WithoutGil{});
}

}  // namespace shardwell::python
