#pragma once

// The shards of an entry's body. Each is written as a file of its own, so that a bad sector costs
// a commit no more than it does an arena.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/pool/detail/journal_files.hpp"

namespace shardwell::detail {

/// A share is shards of one length end to end, between two copies of their count.
inline Buffer share_of(Block shard) {
  Buffer share;
  WireWriter out{share};
  out.fixed(std::uint16_t{1});
  out.raw(shard);
  out.fixed(std::uint16_t{1});
  return share;
}

/// If the two counts differ, it is cut by each. Shards check themselves, so wrong cuts do no harm.
inline std::vector<Block> split_share(Block share) {
  std::vector<Block> shards;
  if (share.size() <= 4) return shards;
  const Block body = share.subspan(2, share.size() - 4);
  for (const std::size_t count :
       std::set<std::size_t>{load_little<std::uint16_t>(share.data()),
                             load_little<std::uint16_t>(body.data() + body.size())}) {
    if (count == 0 || body.size() % count != 0) continue;
    for (std::size_t i = 0; i < count; ++i)
      shards.push_back(body.subspan(i * (body.size() / count), body.size() / count));
  }
  return shards;
}

struct JournalShare {
  JournalFile file;
  Buffer bytes;  ///< Empty if it cannot be read.
};

/// Empty if the listing has none.
inline JournalFiles files_of(const JournalListing& listing, const JournalName& name) {
  const auto found = listing.find(name);
  return found == listing.end() ? JournalFiles{} : found->second;
}

/// Reads the shares of the entry `name`. Of each device it takes no more than all the shards could
/// be.
inline std::vector<JournalShare> get_shares(Pool& pool, const PoolState& state,
                                            const JournalName& name, const JournalEntry& entry,
                                            const JournalFiles& files) {
  const std::uint64_t most_bytes =
      pool.codes().get(entry.code).n() * 4 * (entry.coded_bytes + entry.code.size() + 4096);
  std::vector<JournalShare> shares;
  for (const JournalFile& file : files) shares.push_back({file, {}});
  pool.devices().on_devices(state, [&](std::size_t index, const Device& device) {
    std::uint64_t left_bytes = most_bytes;
    for (JournalShare& share : shares) {
      if (share.file.device != index) continue;
      const std::string path = entry.share_name(name).path(share.file.part);
      try {
        const std::uint64_t size_bytes = device.size_bytes(path);
        if (size_bytes > left_bytes) continue;
        left_bytes -= size_bytes;
        share.bytes.resize(size_bytes);
        device.get(path, 0, share.bytes);
      } catch (const Error&) {
        share.bytes.clear();
      }
    }
  });
  return shares;
}

/// Throws Unrecoverable unless the shares give the body that the entry names. A device's may be
/// false and yet pass their checksums, so it tries without each device, and if they are few without
/// each two.
inline Buffer decode_shares(const Code& code, const JournalEntry& entry,
                            const std::vector<JournalShare>& shares) {
  constexpr std::size_t kFew = 32;
  std::vector<std::size_t> devices;
  for (const JournalShare& share : shares) {
    if (!share.bytes.empty() && (devices.empty() || devices.back() != share.file.device))
      devices.push_back(share.file.device);
  }
  Buffer body;
  const auto failure_without = [&](std::size_t one, std::size_t other) {
    return failure_of([&] {
      ShardSources sources;
      for (const JournalShare& share : shares) {
        if (share.file.device == one || share.file.device == other) continue;
        for (const Block shard : split_share(share.bytes))
          sources.push_back(std::make_shared<MemoryShard>(shard));
      }
      if (sources.empty()) throw Unrecoverable{"no shard of it is left"};
      body = ShardSet{std::move(sources), {.code = code}}.decode();
      if (as_text(sha256(body)) != as_text(entry.body))
        throw Unrecoverable{"its shards give other bytes than were written"};
    });
  };
  const auto failure = failure_without(kNowhere, kNowhere);
  if (!failure) return body;
  for (std::size_t gap = 0; gap < (devices.size() <= kFew ? devices.size() : 1); ++gap) {
    for (std::size_t one = 0; one + gap < devices.size(); ++one) {
      if (!failure_without(devices[one], devices[one + gap])) return body;
    }
  }
  throw Unrecoverable{*failure};
}

/// The shards of a body. They depend on nothing else, so they can be made again.
inline std::vector<Buffer> encode_body(const Code& code, const JournalId& journal, Block body) {
  return encode_shards(code, body, {.object_id = ObjectId{journal.bytes}});
}

}  // namespace shardwell::detail
