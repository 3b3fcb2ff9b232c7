// Binds self-checking shards, in memory, in files and in Python objects.

#include "shardwell/shard.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "results.hpp"
#include "shard_pending.hpp"
#include "shard_source.hpp"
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
    outputs.push_back(pins.emplace_back(buffer, "each of out", Borrowed::Access::kWrite).bytes());
  }
  detail::check_disjoint(std::array{Block{input.bytes()}}, outputs);
  without_gil([&] { encode_shards_into(code, input.bytes(), outputs, options); });
}

/// Passes `bytes` to `take` in pieces. They are copies, since Python may keep them.
template <class Take>
void in_pieces(Block bytes, Take take) {
  constexpr std::size_t kPieceBytes = std::size_t{1} << 20U;
  const py::gil_scoped_acquire acquire;
  for (std::size_t at = 0; at < bytes.size(); at += kPieceBytes) {
    take(py::bytes{as_text(bytes).substr(at, kPieceBytes)});
  }
}

/// `read(offset, most_bytes)` returns at least one byte. It and `write(position, bytes)` are called
/// on this thread, so Ctrl-C interrupts them.
ObjectInfo encode_to_sinks(const Code& code, std::uint64_t size, const py::function& read,
                           const py::function& write, const ShardOptions& options) {
  const auto fill = [&](std::uint64_t offset, MutableBlock out) {
    const py::gil_scoped_acquire acquire;
    while (!out.empty()) {
      const Borrowed piece{read(offset, out.size()), "what the stream's read() returns"};
      const std::size_t count = piece.bytes().size();
      if (count > out.size()) throw InvalidArgument{"the stream's read() gave too many bytes"};
      detail::copy_bytes(piece.bytes(), out);
      out = out.subspan(count);
      offset += count;
    }
  };
  const auto send = [&](std::size_t position, Block bytes) {
    in_pieces(bytes, [&](const py::bytes& piece) { write(position, piece); });
  };
  return without_gil([&] { return encode_stream(code, size, fill, send, options); });
}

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
  // The set gets copies, so that the last owner of a source never lacks the GIL.
  ShardSet set = without_gil([&] {
    return in_order ? ShardSet{filter.object_id.value(), sources} : ShardSet{sources, filter};
  });
  return std::make_unique<PinnedShards>(PinnedShards{{}, std::move(set)});
}

/// Each of `listed` is the size and the read cost of a shard, unless it is missing.
std::unique_ptr<PythonPending> begin_opening(
    const std::vector<std::optional<std::pair<std::uint64_t, double>>>& listed,
    const std::optional<Code>& code, const std::optional<std::string>& id, bool in_order) {
  ListedShards shards;
  for (const auto& one : listed) {
    auto& shard = shards.emplace_back();
    if (one) shard = ListedShard{.size_bytes = one->first, .read_cost = one->second};
  }
  const ShardFilter filter{.object_id = parse_object_id(id), .code = code};
  const auto open = in_order ? std::make_shared<PendingOpen>(filter.object_id.value(), shards)
                             : std::make_shared<PendingOpen>(shards, filter);
  return std::make_unique<PythonPending>(open, [open] {
    return py::cast(std::make_unique<PinnedShards>(PinnedShards{{}, open->result()}));
  });
}

/// Returns `size`, or else the bytes from `offset` to the end, once the shards may well have them.
std::uint64_t checked_size(const ShardSet& set, std::uint64_t offset,
                           std::optional<std::uint64_t> size) {
  const std::uint64_t count = size.value_or(set.size_bytes() - std::min(offset, set.size_bytes()));
  set.require_range(offset, count);
  return count;
}

py::object read_shard_range(const PinnedShards& shards, std::uint64_t offset,
                            std::optional<std::uint64_t> size) {
  const NewBytes data = new_large_bytes(checked_size(shards.set, offset, size));
  without_gil([&] { shards.set.read(offset, data.contents); });
  return data.object;
}

/// Reads the range into the start of `out`, and returns its length.
std::uint64_t read_shard_range_into(const PinnedShards& shards, std::uint64_t offset,
                                    std::optional<std::uint64_t> size, const py::handle& out) {
  const Borrowed output{out, "out", Borrowed::Access::kWrite};
  const std::uint64_t count = checked_size(shards.set, offset, size);
  if (output.bytes().size() < count) {
    detail::refuse({"out has ", output.bytes().size(), " bytes, and the data has ", count});
  }
  const MutableBlock data = output.bytes().first(count);
  std::vector<Block> inputs;
  inputs.reserve(shards.pins.size());
  for (const Borrowed& shard : shards.pins) inputs.emplace_back(shard.bytes());
  detail::check_disjoint(inputs, std::array{data});
  without_gil([&] { shards.set.read(offset, data); });
  return count;
}

std::unique_ptr<PythonPending> begin_shard_read(const PinnedShards& shards, std::uint64_t offset,
                                                std::optional<std::uint64_t> size) {
  const NewBytes data = new_large_bytes(checked_size(shards.set, offset, size));
  return std::make_unique<PythonPending>(
      std::make_shared<PendingRead>(shards.set.begin_read(offset, data.contents)),
      [object = data.object] { return object; });
}

std::unique_ptr<PythonPending> begin_shard_rebuild(const PinnedShards& shards,
                                                   std::size_t position) {
  const auto shard = std::make_shared<Buffer>();
  const auto keep = [shard](std::size_t /*position*/, Block part) { detail::append(*shard, part); };
  return std::make_unique<PythonPending>(
      std::make_shared<PendingRead>(shards.set.begin_rebuild({position}, keep)),
      [shard]() -> py::object { return py::bytes{as_text(*shard)}; });
}

/// `write` is called on this thread, so Ctrl-C interrupts it.
void stream_shard_range(const PinnedShards& shards, std::uint64_t offset, std::uint64_t size,
                        const py::function& write) {
  const py::gil_scoped_release release;
  shards.set.stream(offset, size, [&](Block part) {
    in_pieces(part, [&](const py::bytes& piece) { write(piece); });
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
      .def("read_into", read_shard_range_into)
      .def("begin_read", begin_shard_read)
      .def("begin_rebuild", begin_shard_rebuild)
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
  module.def("begin_open", begin_opening);
  PythonPending::bind(module);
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

}  // namespace

void register_shard(py::module_ module) {
  py::class_<ShardOptions>(module, "Options")
      .def(py::init([](const std::optional<std::string>& id, std::optional<std::size_t> block_bytes,
                       std::size_t segment_bytes, const std::string& inner_parity, bool sign) {
        return ShardOptions{.object_id = parse_object_id(id),
                            .block_bytes = block_bytes,
                            .segment_bytes = segment_bytes,
                            .inner_parity = InnerParity::parse(inner_parity),
                            .sign = sign};
      }));
  register_shard_set(module);
  register_shard_writer(module);
  module.attr("SEGMENT_BYTES") = ShardOptions{}.segment_bytes;
  module.def("shard_bytes", shard_bytes);
  module.def("encode", encode_in_memory);
  module.def("encode_into", encode_into_buffers);
  module.def("encode_stream", encode_to_sinks);
  module.def("inspect_buffer", [](const py::handle& shard) {
    return inspect_shard(Borrowed{shard, "a shard"}.bytes());
  });
  module.def("inspect_file",
             [](const std::string& path) { return inspect_shard(FileShard{path}); });
}

}  // namespace shardwell::python
