// Binds self-checking shards, in memory, in files and in Python objects.

#include "shardwell/shard.hpp"

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "results.hpp"
#include "shardwell/codes/signature.hpp"
#include "shardwell/os/detail/memory.hpp"
#include "support.hpp"

namespace shardwell::python {

void describe(PythonResult& result, const ObjectInfo& object) {
  result.set("ObjectInfo",
             {SHARDWELL_MEMBERS(object, code, size_bytes, k, n, block_bytes, word_bytes,
                                segment_stripes, signature_bytes, named_by_content),
              {"id", object.id.hex()},
              {"inner_parity", object.inner_parity.text()}});
}

SHARDWELL_RESULT(ShardLabel, object, position);

void describe(PythonResult& result, const ShardCheck& check) {
  std::map<std::size_t, std::string> faults;
  for (const auto& [position, reason] : check.faults) faults[position] = reason;
  result.set("ShardCheck", {SHARDWELL_MEMBERS(check, recoverable, disputed), {"faults", faults}});
}

namespace {

NewBytes new_large_bytes(std::size_t size) {
  NewBytes bytes{size};
  detail::prefer_huge_pages(bytes.contents);
  return bytes;
}

/// Raises glibc's threshold for returning freed memory to the system, by freeing one block of
/// `total_bytes`. The threshold is twice the largest block freed so far, and a list of shards is
/// many small blocks. Without this, each encode faults its pages in again, at five times the cost
/// of coding.
void raise_trim_threshold(std::size_t total_bytes) {
  constexpr std::size_t kLargestAdaptiveBytes = std::size_t{31} << 20U;
  static std::size_t largest_bytes = 0;  // The GIL guards it.
  if (total_bytes <= largest_bytes || total_bytes > kLargestAdaptiveBytes) return;
  largest_bytes = total_bytes;
  PyMem_RawFree(PyMem_RawMalloc(total_bytes));
}

std::optional<ObjectId> parse_object_id(const std::optional<std::string>& text) {
  if (!text) return std::nullopt;
  if (auto id = ObjectId::from_hex(*text)) return id;
  throw InvalidArgument{"an object id is 32 lower-case hexadecimal digits, not \"" + *text + '"'};
}

IfExists if_exists(bool overwrite) { return overwrite ? IfExists::kOverwrite : IfExists::kRefuse; }

py::list encode_in_memory(const Code& code, const py::handle& data, const ShardOptions& options) {
  const Borrowed input{data, "data"};
  const std::uint64_t size = shard_bytes(code, input.bytes().size(), options);
  raise_trim_threshold(code.n() * size);
  py::list shards;
  std::vector<MutableBlock> outputs;
  while (outputs.size() < code.n()) {
    const NewBytes shard = new_large_bytes(size);
    shards.append(shard.object);
    outputs.push_back(shard.contents);
  }
  without_gil([&] { encode_shards_into(code, input.bytes(), outputs, options); });
  return shards;
}

void encode_into_buffers(const Code& code, const py::handle& data, const py::iterable& out,
                         const ShardOptions& options) {
  const Borrowed input{data, "data"};
  std::vector<Borrowed> pins;
  std::vector<MutableBlock> outputs;
  for (const py::handle buffer : out) {
    const MutableBlock bytes =
        pins.emplace_back(buffer, "each of out", Borrowed::Access::kWrite).bytes();
    detail::check_apart(input.bytes(), bytes);
    for (const Block earlier : outputs) detail::check_apart(earlier, bytes);
    outputs.push_back(bytes);
  }
  without_gil([&] { encode_shards_into(code, input.bytes(), outputs, options); });
}

/// Reads a shard through a `shardwell._codes.shard_source.Adapter`, whose methods return a str to
/// report a failure. Create and destroy it with the GIL held.
class PythonShard final : public ShardSource {
 public:
  explicit PythonShard(py::object adapter)
      : adapter_{std::move(adapter)},
        name_{adapter_.attr("name").cast<std::string>()},
        read_cost_{adapter_.attr("read_cost").cast<double>()} {}

  [[nodiscard]] std::uint64_t size_bytes() const override {
    const py::gil_scoped_acquire acquire;
    return checked(adapter_.attr("size_bytes")()).cast<std::uint64_t>();
  }

  void read(std::uint64_t offset, MutableBlock out) const override {
    const py::gil_scoped_acquire acquire;
    const Borrowed piece{checked(adapter_.attr("read")(offset, out.size())), "what read() returns"};
    if (piece.bytes().size() != out.size()) throw Error{"read() gave the wrong number of bytes"};
    detail::copy_bytes(piece.bytes(), out);
  }

  [[nodiscard]] double read_cost() const override { return read_cost_; }
  [[nodiscard]] std::string name() const override { return name_; }

 private:
  static py::object checked(py::object result) {
    if (py::isinstance<py::str>(result)) throw Error{result.cast<std::string>()};
    return result;
  }

  py::object adapter_;
  std::string name_;
  double read_cost_;
};

/// A ShardSet, together with the Python buffers that must stay pinned while it reads them.
struct PinnedShards {
  std::vector<Borrowed> pins;
  ShardSet set;
};

std::unique_ptr<PinnedShards> open_shard_buffers(const py::iterable& shards,
                                                 const std::optional<Code>& code,
                                                 const std::optional<std::string>& id) {
  std::vector<Borrowed> pins;
  ShardSources sources;
  for (const py::handle shard : shards) {
    auto& source = sources.emplace_back();
    if (shard.is_none()) continue;
    source = std::make_shared<MemoryShard>(pins.emplace_back(shard, "a shard").bytes());
  }
  ShardSet set{std::move(sources), {.object_id = parse_object_id(id), .code = code}};
  return std::make_unique<PinnedShards>(PinnedShards{std::move(pins), std::move(set)});
}

std::unique_ptr<PinnedShards> open_shard_files(const std::vector<std::string>& paths,
                                               const std::optional<Code>& code,
                                               const std::optional<std::string>& id) {
  ShardSet set{file_shards(paths), {.object_id = parse_object_id(id), .code = code}};
  return std::make_unique<PinnedShards>(PinnedShards{{}, std::move(set)});
}

std::unique_ptr<PinnedShards> open_shard_sources(const py::iterable& adapters,
                                                 const std::optional<Code>& code,
                                                 const std::optional<std::string>& id,
                                                 bool in_order) {
  ShardSources sources;
  for (const py::handle adapter : adapters) {
    auto& source = sources.emplace_back();
    if (!adapter.is_none())
      source = std::make_shared<PythonShard>(py::reinterpret_borrow<py::object>(adapter));
  }
  const ShardFilter filter{.object_id = parse_object_id(id), .code = code};
  ShardSet set = in_order ? ShardSet{filter.object_id.value(), std::move(sources)}
                          : ShardSet{std::move(sources), filter};
  return std::make_unique<PinnedShards>(PinnedShards{{}, std::move(set)});
}

py::object read_shard_range(const PinnedShards& shards, std::uint64_t offset, std::uint64_t size) {
  shards.set.require_range(offset, size);
  const NewBytes data = new_large_bytes(size);
  without_gil([&] { shards.set.read(offset, data.contents); });
  return data.object;
}

/// Passes the range to `write` in pieces. They are copies, since `write` may keep them. It is
/// called on this thread, so Ctrl-C interrupts it.
void stream_shard_range(const PinnedShards& shards, std::uint64_t offset, std::uint64_t size,
                        const py::function& write) {
  constexpr std::size_t kPieceBytes = std::size_t{1} << 20U;
  const py::gil_scoped_release release;
  shards.set.stream(offset, size, [&](Block part) {
    const py::gil_scoped_acquire acquire;
    for (std::size_t at = 0; at < part.size(); at += kPieceBytes) {
      write(py::bytes{as_text(part).substr(at, kPieceBytes)});
    }
  });
}

py::object rebuild_shard(const PinnedShards& shards, std::size_t position) {
  return py::bytes{as_text(without_gil([&] { return shards.set.rebuild(position); }))};
}

ShardCheck check_shards(const PinnedShards& shards, Callback observer) {
  return run_watched(observer, [&](Progress* progress) {
    progress->expect(shards.set.code().n() * shards.set.shard_bytes());
    return shards.set.check(progress);
  });
}

py::dict rejected_shards(const PinnedShards& shards) {
  py::dict reasons;
  for (const auto& [index, reason] : shards.set.rejections()) {
    reasons[py::int_{index}] = to_text(reason);
  }
  return reasons;
}

void register_shard_set(py::module_& module) {
  using Self = const PinnedShards&;
  py::class_<PinnedShards>(module, "ShardSet")
      .def("describe", [](Self self) { return self.set.object(); })
      .def("missing", [](Self self) { return self.set.missing(); })
      .def("sources_of",
           [](Self self, std::size_t position) {
             const auto indices = self.set.sources_of(position);
             return std::vector<std::size_t>(indices.begin(), indices.end());
           })
      .def("rejected", rejected_shards)
      .def("read", read_shard_range)
      .def("stream", stream_shard_range)
      .def("check", check_shards)
      .def(
          "audit", [](Self self) { return self.set.audit(); }, WithoutGil{})
      .def("rebuild", rebuild_shard)
      .def("reads_to_rebuild",
           [](Self self, std::vector<std::size_t> positions) {
             return without_gil([&] { return self.set.reads_to_rebuild(std::move(positions)); });
           })
      .def("decode_file",
           [](Self self, const std::string& path, std::uint64_t offset, std::uint64_t size,
              bool overwrite, Callback observer) {
             const DecodeFileOptions options{offset, size, if_exists(overwrite)};
             run_watched(observer, decode_file, self.set, path, options);
           })
      .def("rebuild_files", [](Self self, const std::map<std::size_t, std::string>& paths,
                               bool overwrite, Callback observer) {
        run_watched(observer, rebuild_files, self.set, paths, if_exists(overwrite));
      });
  module.def("open_buffers", open_shard_buffers);
  module.def("open_sources", open_shard_sources);
  module.def("open_files", open_shard_files);
}

/// Holds a writer that `close` destroys, so that its temporary files are removed at once and not
/// when Python collects the object.
struct OpenShardWriter {
  std::unique_ptr<ShardFileWriter> writer;
};

void register_shard_writer(py::module_& module) {
  // `source` is the descriptor of the file to encode, or -1 for a stream.
  py::class_<OpenShardWriter>(module, "FileWriter")
      .def(py::init([](const Code& code, std::vector<std::string> paths, bool overwrite,
                       const ShardOptions& options, int source) {
        detail::FileMode mode = detail::kOwnerOnly;
        if (source >= 0)
          mode = detail::mode_for_copy_of(detail::File::duplicate(source, "the source").status());
        return OpenShardWriter{std::make_unique<ShardFileWriter>(
            code, std::move(paths), if_exists(overwrite), options, mode)};
      }))
      .def("write",
           [](OpenShardWriter& self, const py::handle& data) {
             const Borrowed input{data, "what the stream's read() returns"};
             const py::gil_scoped_release release;
             self.writer->write(input.bytes());
           })
      .def("finish",
           [](OpenShardWriter& self, Callback observer) {
             return run_watched(observer, &ShardFileWriter::finish, *self.writer);
           })
      .def("close", [](OpenShardWriter& self) { self.writer.reset(); });
}

py::bytes sign_block(const Signer& signer, const py::handle& block) {
  const Borrowed input{block, "the block"};
  return py::bytes{as_text(without_gil([&] { return signer.sign(input.bytes()); }))};
}

}  // namespace

void register_shard(py::module_ module) {
  py::class_<ShardOptions>(module, "Options")
      .def(py::init([](const std::optional<std::string>& id, std::size_t block_bytes,
                       std::size_t segment_bytes, const std::string& inner_parity, bool sign) {
        return ShardOptions{.object_id = parse_object_id(id),
                            .block_bytes = block_bytes,
                            .segment_bytes = segment_bytes,
                            .inner_parity = InnerParity::parse(inner_parity),
                            .sign = sign};
      }));
  py::class_<Signer>(module, "Signer").def(py::init<Code>()).def("sign", sign_block);
  register_shard_set(module);
  register_shard_writer(module);
  module.attr("SEGMENT_BYTES") = ShardOptions{}.segment_bytes;
  module.def("shard_bytes", shard_bytes);
  module.def("encode", encode_in_memory);
  module.def("encode_into", encode_into_buffers);
  module.def("inspect_buffer", [](const py::handle& shard) {
    return inspect_shard(Borrowed{shard, "a shard"}.bytes());
  });
  module.def("inspect_file",
             [](const std::string& path) { return inspect_shard(FileShard{path}); });
}

}  // namespace shardwell::python
