// Binds random access to the files in snapshots.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "shardwell/archive/browser.hpp"
#include "shardwell/archive/detail/timeline.hpp"
#include "shardwell/os/detail/ranges.hpp"
#include "store_results.hpp"
#include "support.hpp"

namespace shardwell::python {
namespace browser_bindings {

// The destructors of both classes wait for read-ahead threads, which need the GIL if a device is
// written in Python.

void bind_file_reader(const py::module_& module) {
  auto type = bind_reader<FileReader>(module, "FileReader");
  type.def("stretch_at", [](const FileReader& file, std::uint64_t offset, std::uint64_t most) {
    const Stretch stretch = without_gil([&] { return file.stretch_at(offset, most); });
    return std::pair{stretch.size_bytes, stretch.is_hole};
  });
}

void bind_browser(const py::module_& module) {
  py::class_<Browser> type{module, "Browser", DestroyedWithoutGil{}};
  type.def(py::init<const Store&>());
  type.def(py::init<const Store&, std::size_t>());
  type.def("snapshots", [](const Browser& browser, const SnapshotFilter& only) {
    // A mount points its "latest" links at the last snapshot in this order.
    const std::vector<Snapshot> snapshots = without_gil([&] { return browser.snapshots(only); });
    auto order = detail::transformed(snapshots, [](const Snapshot& one) { return &one; });
    detail::sort_by_recency(order, [](const Snapshot* snapshot) -> auto& { return *snapshot; });
    return to_python(detail::transformed(order, [](const Snapshot* one) { return *one; }));
  });
  type.def("entry", &Browser::entry, WithoutGil{});
  type.def("ls", [](const Browser& browser, Text snapshot, Text path) {
    return batches([&] { return browser.list(snapshot, path); });
  });
  type.def("open", &Browser::open, WithoutGil{});
}

}  // namespace browser_bindings

// NOLINTNEXTLINE(performance-unnecessary-value-param): every topic is registered alike.
void register_browser(py::module_ module) {
  browser_bindings::bind_file_reader(module);
  browser_bindings::bind_browser(module);
}

}  // namespace shardwell::python
