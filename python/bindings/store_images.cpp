// Binds disk images, the deduplication survey, and encrypted scratch files.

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

void describe(PythonResult& result, const DiskRegion& region) {
  result.set("DiskRegion", {{"partition", region.partition},
                            {"offset", region.offset},
                            {"size_bytes", region.size_bytes},
                            {"content", region.content},
                            {"free_bytes", region.free_bytes},
                            {"note", region.note}});
}

void describe(PythonResult& result, const ImageReport& report) {
  describe(result, static_cast<const BackupReport&>(report));
  result.set("ImageReport", {{"block_bytes", report.block_bytes},
                             {"free_bytes", report.free_bytes},
                             {"regions", report.regions}});
}

void describe(PythonResult& result, const DeployedTarget& target) {
  result.set("DeployedTarget", {{"path", target.path},
                                {"resumed", target.resumed},
                                {"written_bytes", target.written_bytes},
                                {"unchanged_bytes", target.unchanged_bytes}});
}

void describe(PythonResult& result, const DeployReport& report) {
  result.set("DeployReport", {{"snapshot", report.snapshot},
                              {"size_bytes", report.size_bytes},
                              {"allocated_bytes", report.allocated_bytes},
                              {"pieces", report.pieces},
                              {"fetched_bytes", report.fetched_bytes},
                              {"targets", report.targets}});
}

void describe(PythonResult& result, const Sharing& band) {
  result.set("Sharing", {{"least", band.least},
                         {"most", band.most},
                         {"chunks", band.chunks},
                         {"unique_bytes", band.unique_bytes},
                         {"data_bytes", band.data_bytes}});
}

void describe(PythonResult& result, const ChunkSurvey& size) {
  result.set("ChunkSurvey", {{"chunk_bytes", size.chunk_bytes},
                             {"chunks", size.chunks},
                             {"unique_chunks", size.unique_chunks},
                             {"unique_bytes", size.unique_bytes},
                             {"compressed_bytes", size.compressed_bytes},
                             {"metadata_bytes", size.metadata_bytes},
                             {"zero_bytes", size.zero_bytes},
                             {"sampled_one_in", size.sampled_one_in},
                             {"sharing", size.sharing}});
}

void describe(PythonResult& result, const SurveyReport& report) {
  result.set("SurveyReport", {{"files", report.files},
                              {"data_bytes", report.data_bytes},
                              {"compressed_bytes", report.compressed_bytes},
                              {"sizes", report.sizes},
                              {"problems", report.problems}});
}

namespace image_bindings {

using Texts = std::vector<std::string>;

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
  using image_bindings::Texts;
  image_bindings::register_scratch_file(module);
  module.def("backup_image", [](Store& store, const std::string& path, bool exact,
                                std::size_t block_bytes, const std::string& parent,
                                const std::vector<std::pair<std::uint64_t, std::uint64_t>>& changed,
                                const BackupOptions& options, const py::object& observer) {
    ImageOptions image{exact, block_bytes, parent, {}};
    for (const auto& [offset, size_bytes] : changed) image.changed.push_back({offset, size_bytes});
    return to_python(run_watched(observer, [&](Progress& progress) {
      return backup_image(store, path, image, options, &progress);
    }));
  });
  module.def("deploy",
             [](const Store& store, const std::string& snapshot, const Texts& targets,
                const std::string& path, bool update, bool overwrite, const py::object& observer) {
               return to_python(run_watched(observer, [&](Progress& progress) {
                 return deploy(store, snapshot, targets, {path, update, overwrite}, &progress);
               }));
             });
  module.def("survey", [](const Texts& paths, std::vector<std::size_t> chunk_bytes, bool images,
                          Texts exclude, std::size_t threads,
                          std::optional<std::uint64_t> memory_bytes, const py::object& observer) {
    SurveyOptions options{std::move(chunk_bytes), images, std::move(exclude), threads};
    options.memory_bytes = memory_bytes.value_or(options.memory_bytes);
    return to_python(run_watched(
        observer, [&](Progress& progress) { return survey_data(paths, options, &progress); }));
  });
}

}  // namespace shardwell::python
