// Binds the few system calls that the Python code makes itself: durable writes of files and
// folders, and the command line's setting of the allocator.

#include <string>

#include "shardwell/os/detail/folder.hpp"
#include "shardwell/os/detail/memory.hpp"
#include "shardwell/os/detail/output_files.hpp"
#include "support.hpp"

namespace shardwell::python {

void register_files(py::module_ module) {
  module.def("keep_freed_memory", [] { detail::keep_freed_memory(); });
  module.def("make_folders", [](const std::string& path) {
    const py::gil_scoped_release release;
    detail::make_folders(path);
  });
  module.def("write_file", [](const std::string& path, const py::handle& data, bool overwrite) {
    const Borrowed content{data, "the content"};
    const py::gil_scoped_release release;
    detail::OutputFiles output{{path}, overwrite, 0666};
    output[0].write(content.bytes());
    output.commit();
  });
}

}  // namespace shardwell::python
