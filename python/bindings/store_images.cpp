// Binds disk images, the deduplication survey, and encrypted scratch files.

#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "shardwell/archive/image.hpp"
#include "shardwell/archive/partition.hpp"
#include "shardwell/archive/survey.hpp"
#include "shardwell/crypto/detail/scratch_file.hpp"
#include "store_results.hpp"
#include "support.hpp"

namespace shardwell::python {

SHARDWELL_RESULT(DiskRegion, partition, offset, size_bytes, content, free_bytes, note);

void describe(PythonResult& result, const ImageReport& report) {
  describe(result, static_cast<const BackupReport&>(report));
  result.set("ImageReport", {SHARDWELL_MEMBERS(report, block_bytes, free_bytes, regions)});
}

SHARDWELL_RESULT(PartitionInfo, number, offset, size_bytes, content, readable, notes);
SHARDWELL_RESULT(DeployReport, snapshot, size_bytes, allocated_bytes, pieces, fetched_bytes,
                 targets);
SHARDWELL_RESULT(Sharing, least, most, chunks, unique_bytes, data_bytes);
SHARDWELL_RESULT(ChunkSurvey, chunk_bytes, chunks, unique_chunks, unique_bytes, compressed_bytes,
                 metadata_bytes, zero_bytes, sampled_one_in, sharing);
SHARDWELL_RESULT(SurveyReport, files, data_bytes, compressed_bytes, sizes, problems);

namespace image_bindings {

void register_scratch_file(const py::module_& module) {
  using detail::ScratchFile;
  py::class_<ScratchFile>{module, "ScratchFile"}
      .def(py::init([](int descriptor) {
        return std::make_unique<ScratchFile>(
            detail::File::duplicate(descriptor, "a temporary file"));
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

void register_partitions(py::module_& module) {
  module.def("list_partitions", [](const Store& store, Text snapshot) {
    return to_python(without_gil([&] { return list_partitions(store, snapshot); }));
  });
  py::class_<PartitionReader> type{module, "PartitionReader", DestroyedWithoutGil{}};
  type.def(py::init([](const Store& store, Text snapshot, std::uint32_t number) {
    return without_gil([&] { return PartitionReader{store, snapshot, number}; });
  }));
  type.def("warnings", [](const PartitionReader& files) { return to_python(files.warnings()); });
  type.def("ls", [](const PartitionReader& files, Text path, bool recursive) {
    return batches([&] { return files.list(path, recursive); });
  });
  type.def("read", [](const PartitionReader& files, Text path, Callback write, Callback observer) {
    read_to(write, observer,
            [&](const auto& sink, Progress* progress) { files.read(path, sink, progress); });
  });
  type.def("restore", [](const PartitionReader& files, Text target, const Texts& paths,
                         bool overwrite, bool delete_extra, bool dry_run, Callback observer) {
    return run_watched(observer, &PartitionReader::restore, files, target,
                       RestoreOptions{"", overwrite, paths, delete_extra, dry_run});
  });
}

}  // namespace image_bindings

void register_store_images(py::module_ module) {
  image_bindings::register_scratch_file(module);
  image_bindings::register_partitions(module);
  module.def("backup_image",
             [](Store& store, Text path, bool exact, std::size_t block_bytes, Text parent,
                const std::vector<std::pair<std::uint64_t, std::uint64_t>>& changed,
                const BackupOptions& options, Callback observer) {
               ImageOptions image{exact, block_bytes, parent, {}};
               for (const auto& [offset, size_bytes] : changed)
                 image.changed.push_back({offset, size_bytes});
               return run_watched(observer, backup_image, store, path, image, options);
             });
  module.def("deploy", [](const Store& store, Text snapshot, const Texts& targets, Text path,
                          bool update, bool overwrite, Callback observer) {
    return run_watched(observer, deploy, store, snapshot, targets,
                       DeployOptions{path, update, overwrite});
  });
  module.def("survey", [](const Texts& paths, std::vector<std::size_t> chunk_bytes, bool images,
                          Texts exclude, std::size_t threads,
                          std::optional<std::uint64_t> memory_bytes, Callback observer) {
    SurveyOptions options{std::move(chunk_bytes), images, std::move(exclude), threads};
    options.memory_bytes = memory_bytes.value_or(options.memory_bytes);
    return run_watched(observer, survey_data, paths, options);
  });
}

}  // namespace shardwell::python
