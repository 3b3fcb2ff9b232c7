#pragma once

// Nodes, which link chunks into trees, and the encoding of extents in them.

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "shardwell/crypto/detail/framing.hpp"
#include "shardwell/dedup/detail/policy.hpp"

namespace shardwell::detail {

/// A chunk that refers to other chunks. It lists them apart from its payload, so that gc, scrub and
/// copy can follow the references without knowing what the payload means.
struct Node {
  static constexpr std::string_view kMagic = "SN";

  std::vector<ChunkId> nodes;
  std::vector<ChunkId> data;
  Buffer payload;  ///< Its first byte says what kind of node this is.

  [[nodiscard]] bool is(char kind) const noexcept { return as_text(payload).starts_with(kind); }

  [[nodiscard]] Buffer encode() const {
    Buffer bytes = start_record(kMagic);
    WireWriter out{bytes};
    for (const auto* ids : {&nodes, &data}) {
      out.varint(ids->size());
      for (const ChunkId& id : *ids) out.raw(id.bytes);
    }
    out.raw(payload);
    return bytes;
  }

  static Node decode(Block bytes) {
    WireReader in{bytes, "node"};
    in.expect_format(kMagic, kRecordVersion);
    Node node;
    for (auto* ids : {&node.nodes, &node.data}) {
      ids->resize(in.varint(in.rest().size() / sizeof(ChunkId)));
      for (ChunkId& id : *ids) id = in.id<ChunkId>();
    }
    node.payload = to_buffer(in.rest());
    return node;
  }
};

/// A contiguous part of a file or of a folder. `size` counts bytes in a file, and entries in a
/// folder. A default Extent is empty.
struct Extent {
  enum class Kind : std::uint8_t {
    kHole,  ///< Zeros that take no space.
    kData,  ///< One chunk of data.
    kList,  ///< A node that lists smaller extents.
    kPage,  ///< A node that holds folder entries.
  };

  Kind kind = Kind::kHole;
  std::uint64_t size = 0;
  ChunkId id{};

  friend bool operator==(const Extent&, const Extent&) = default;
};

/// Builds a node. Fields go into the payload, and the chunk names of extents go into the lists.
class NodeWriter {
 public:
  explicit NodeWriter(char kind) { node_.payload.push_back(static_cast<std::byte>(kind)); }

  [[nodiscard]] WireWriter fields() noexcept { return WireWriter{node_.payload}; }
  [[nodiscard]] const Node& node() const noexcept { return node_; }

  void extent(const Extent& extent) {
    fields().varint(static_cast<std::uint64_t>(extent.kind));
    fields().varint(extent.size);
    if (extent.kind == Extent::Kind::kHole) return;
    (extent.kind == Extent::Kind::kData ? node_.data : node_.nodes).push_back(extent.id);
  }

 private:
  Node node_;
};

/// Reads back what a NodeWriter wrote, in the same order. Throws FormatError if the node is
/// malformed. The caller keeps the node alive.
class NodeReader {
 public:
  /// `kind` is the expected first byte of the payload. `what` names the node in error messages.
  NodeReader(const Node& node, char kind, std::string_view what)
      : node_{&node}, fields_{node.payload, what} {
    if (!node.is(kind)) fields_.fail("it is another kind of node");
    fields_.raw(1);
  }

  [[nodiscard]] WireReader& fields() noexcept { return fields_; }

  Extent extent() {
    Extent extent{static_cast<Extent::Kind>(fields_.varint(3)), fields_.varint(INT64_MAX), {}};
    if (extent.kind == Extent::Kind::kHole) return extent;
    const bool is_data = extent.kind == Extent::Kind::kData;
    const std::vector<ChunkId>& ids = is_data ? node_->data : node_->nodes;
    std::size_t& next = is_data ? next_data_ : next_node_;
    if (next == ids.size()) fields_.fail("it uses more names than it lists");
    extent.id = ids[next++];
    return extent;
  }

 private:
  const Node* node_;
  WireReader fields_;
  std::size_t next_node_ = 0;
  std::size_t next_data_ = 0;
};

}  // namespace shardwell::detail
