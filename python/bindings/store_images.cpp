#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/archive/image.hpp"
#include "shardwell/archive/survey.hpp"
#include "shardwell/crypto/detail/scratch_file.hpp"
#include "store_results.hpp"
#include "support.hpp"

namespace shardwell::python {
namespace image_bindings {

using namespace py::literals;
using results::convert;
using Texts = std::vector<std::string>;

py::dict fields_of(const ImageReport& report) {
  py::list regions;
  for (const DiskRegion& region : report.regions) {
    regions.append(py::dict{"partition"_a = region.partition, "offset"_a = region.offset,
                            "size_bytes"_a = region.size_bytes, "content"_a = region.content,
                            "free_bytes"_a = region.free_bytes, "note"_a = region.note});
  }
  return py::dict{**convert(static_cast<const BackupReport&>(report)),
                  "block_bytes"_a = report.block_bytes, "free_bytes"_a = report.free_bytes,
                  "regions"_a = regions};
}

py::dict fields_of(const DeployReport& report) {
  py::list targets;
  for (const DeployedTarget& target : report.targets) {
    targets.append(py::dict{"path"_a = convert(target.path), "resumed"_a = target.resumed,
                            "written_bytes"_a = target.written_bytes,
                            "unchanged_bytes"_a = target.unchanged_bytes});
  }
  return py::dict{"snapshot"_a = report.snapshot,
                  "size_bytes"_a = report.size_bytes,
                  "allocated_bytes"_a = report.allocated_bytes,
                  "pieces"_a = report.pieces,
                  "fetched_bytes"_a = report.fetched_bytes,
                  "targets"_a = targets};
}

py::dict fields_of(const ChunkSurvey& size) {
  py::list sharing;
  for (const Sharing& band : size.sharing) {
    sharing.append(py::dict{"least"_a = band.least, "most"_a = band.most, "chunks"_a = band.chunks,
                            "unique_bytes"_a = band.unique_bytes,
                            "data_bytes"_a = band.data_bytes});
  }
  return py::dict{"chunk_bytes"_a = size.chunk_bytes,
                  "chunks"_a = size.chunks,
                  "unique_chunks"_a = size.unique_chunks,
                  "unique_bytes"_a = size.unique_bytes,
                  "compressed_bytes"_a = size.compressed_bytes,
                  "metadata_bytes"_a = size.metadata_bytes,
                  "zero_bytes"_a = size.zero_bytes,
                  "sampled_one_in"_a = size.sampled_one_in,
                  "sharing"_a = sharing};
}

py::dict fields_of(const SurveyReport& report) {
  py::list sizes;
  for (const ChunkSurvey& size : report.sizes) sizes.append(fields_of(size));
  return py::dict{"files"_a = report.files, "data_bytes"_a = report.data_bytes,
                  "compressed_bytes"_a = report.compressed_bytes, "sizes"_a = sizes,
                  "problems"_a = convert(report.problems)};
}

void register_scratch_file(const py::module_& module) {
  using detail::ScratchFile;
  py::class_<ScratchFile>{module, "ScratchFile"}
      .def(py::init([](int descriptor) {
        const std::string name = "a temporary file";
        const int own = detail::system_call(
            "open", name, [&] { return ::fcntl(descriptor, F_DUPFD_CLOEXEC, 0); });
        return std::make_unique<ScratchFile>(detail::File{own, name});
      }))
      .def("read_at",
           [](const ScratchFile& file, std::uint64_t offset, std::size_t size_bytes) {
             const NewBytes read{size_bytes};
             without_gil([&] { file.read_at(offset, read.contents); });
             return read.object;
           })
      .def("write_at", [](ScratchFile& file, std::uint64_t offset, const py::object& data) {
        const Borrowed borrowed{data, "the data"};
        without_gil([&] { file.write_at(offset, borrowed.bytes()); });
      });
}

}  // namespace image_bindings

void register_store_images(py::module_ module) {
  using image_bindings::fields_of;
  using image_bindings::Texts;
  image_bindings::register_scratch_file(module);
  module.def("backup_image", [](Store& store, const std::string& path, bool exact,
                                std::size_t block_bytes, const std::string& parent,
                                const std::vector<std::pair<std::uint64_t, std::uint64_t>>& changed,
                                const BackupOptions& options, const py::object& observer) {
    ImageOptions image{exact, block_bytes, parent, {}};
    for (const auto& [offset, size_bytes] : changed) image.changed.push_back({offset, size_bytes});
    return fields_of(run_watched(observer, [&](Progress& progress) {
      return backup_image(store, path, image, options, &progress);
    }));
  });
  module.def("deploy",
             [](const Store& store, const std::string& snapshot, const Texts& targets,
                const std::string& path, bool update, bool overwrite, const py::object& observer) {
               return fields_of(run_watched(observer, [&](Progress& progress) {
                 return deploy(store, snapshot, targets, {path, update, overwrite}, &progress);
               }));
             });
  module.def("survey", [](const Texts& paths, std::vector<std::size_t> chunk_bytes, bool images,
                          Texts exclude, std::size_t threads,
                          std::optional<std::uint64_t> memory_bytes, const py::object& observer) {
    SurveyOptions options{std::move(chunk_bytes), images, std::move(exclude), threads};
    options.memory_bytes = memory_bytes.value_or(options.memory_bytes);
    return fields_of(run_watched(
        observer, [&](Progress& progress) { return survey_data(paths, options, &progress); }));
  });
}

}  // namespace shardwell::python
