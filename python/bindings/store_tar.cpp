// Binds tar streams into and out of a store.

#include "shardwell/archive/tar.hpp"
#include "store_results.hpp"
#include "support.hpp"

namespace shardwell::python {

void register_store_tar(py::module_ module) {
  py::class_<TarOptions>{module, "TarOptions"}.def(py::init<Texts, std::string>());
  module.def("backup_tar", [](Store& store, Callback read, const TarOptions& tar,
                              const BackupOptions& options) {
    return without_gil([&] { return backup_tar(store, stream_reader(read), tar, options); });
  });
  module.def("backup_tar_file",
             watched<Store&, Text, const TarOptions&, const BackupOptions&>(backup_tar_file));
  module.def(
      "backup_tar_command",
      watched<Store&, const Texts&, const TarOptions&, const BackupOptions&>(backup_tar_command));
  module.def("write_tar",
             [](const Store& store, Text snapshot, Text path, Callback write, Callback observer) {
               const auto read = [&](const auto& sink, Progress* progress) {
                 return write_tar(store, snapshot, path, sink, progress);
               };
               return read_to(write, observer, read, /*counts_after=*/false);
             });
}

}  // namespace shardwell::python
