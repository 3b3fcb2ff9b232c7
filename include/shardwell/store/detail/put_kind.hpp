#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "shardwell/store/detail/puts.hpp"
#include "shardwell/store/detail/root_kind.hpp"

namespace shardwell::detail {

/// Puts as a kind of root. It is the simplest kind, and a model for new ones.
class PutKind final : public RootKind {
 public:
  [[nodiscard]] bool owns(const Node& body) const override { return body.is(kPutNode); }

  [[nodiscard]] std::string describe(const Root& root) const override {
    return "the put named " + Put::of(root).value_or(Put{}).name.hex();
  }

  void add_to_status(Session& /*session*/, const CatalogState& state,
                     Status& status) const override {
    for (const Put& put : state.roots_of_kind<Put>()) {
      ++status.puts;
      status.logical_bytes += put.content.size;
    }
  }

  void count_copy(const Root& /*root*/, CopyReport& report) const override { ++report.puts; }

  void count_broken(const Root& root, ScrubReport& report) const override {
    report.broken_puts.push_back(root.id.hex());
  }

  /// Searches the damaged bytes for anything that parses as a put. A put's name is the hash of its
  /// content, so a candidate is accepted only if reading its content gives that name.
  [[nodiscard]] std::vector<Root> salvage_roots(ChunkStore& chunks, const DamagedCopies& record,
                                                Progress& progress) const override {
    constexpr std::size_t kBeforeBody = sizeof(RootId) + 1;  // The id, and a one-byte length.
    const Buffer start = start_record(Node::kMagic);
    std::map<std::size_t, Root> by_offset;
    for (const Buffer& reading : record.candidates()) {
      const std::string_view text = as_text(reading);
      for (std::size_t at = text.find(as_text(start), kBeforeBody); at != std::string_view::npos;
           at = text.find(as_text(start), at + 1)) {
        progress.advance();
        if (by_offset.contains(at)) continue;
        failure_of([&] {
          WireReader in{Block{reading}.subspan(at - kBeforeBody), "root record"};
          const Root root{in.id<RootId>(), to_buffer(as_block(in.text()))};
          const auto put = Put::of(root);
          // Skip holes: a damaged size could be huge, and hashing that many zeros would not end.
          if (!put || (put->content.kind == Extent::Kind::kHole && put->content.size != 0)) return;
          if (hash_of(chunks, put->content) == put->name) by_offset[at] = {root.id, put->encode()};
        });
      }
    }
    return take_values(by_offset);
  }
};

}  // namespace shardwell::detail
