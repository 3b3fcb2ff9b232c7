#pragma once

// Which codes a store may have, and which of them an arena gets.

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

#include "shardwell/os/detail/memory.hpp"
#include "shardwell/pool/detail/placement.hpp"
#include "shardwell/shard/encode.hpp"

namespace shardwell::detail {

/// Each block of a code is a file for every arena, and with more they would be tiny.
inline constexpr std::size_t kMaxStoreShards = 256;

inline ShardOptions shard_options(const ArenaId& arena, const Config& config) {
  return {.object_id = ObjectId{arena.bytes}, .inner_parity = config.inner_parity, .sign = true};
}

/// The shards of an arena. They share one allocation, which is large enough for huge pages and for
/// malloc to keep for the next arena.
class EncodedArena {
 public:
  EncodedArena(const Code& code, Block bytes, const ShardOptions& options)
      : shard_bytes_{shard_bytes(code, bytes.size(), options)},
        shards_{large_buffer(code.n() * shard_bytes_)} {
    std::vector<MutableBlock> parts(code.n());
    for (std::size_t position = 0; position < parts.size(); ++position) {
      parts[position] = MutableBlock{shards_}.subspan(position * shard_bytes_, shard_bytes_);
    }
    encode_shards_into(code, bytes, parts, options);
  }

  Block operator[](std::size_t position) const {
    return Block{shards_}.subspan(position * shard_bytes_, shard_bytes_);
  }

 private:
  std::size_t shard_bytes_;
  Buffer shards_;
};

/// Whether `strong` survives all that `code` does, on the devices that are present.
inline bool is_as_strong(const Code& strong, const Code& code, const std::vector<Member>& members) {
  return margin_of_new_data(strong, members).covers(margin_of_new_data(code, members));
}

inline std::size_t count_staying(const Config& config) {
  return static_cast<std::size_t>(
      std::ranges::count(config.devices, false, &DeviceRecord::leaving));
}

/// Gives a store the code that a user asks for. An empty `spec` asks for the default.
inline void choose_code(Config& config, const std::string& spec) {
  config.code = spec.empty() ? default_code(count_staying(config)) : spec;
  config.code_origin = spec.empty() ? CodeOrigin::kDefault : CodeOrigin::kChosen;
}

/// Where the configuration does not say, the code is taken for the default if it is the one for
/// these devices, or is that of a lone device on so few that it survives the loss of none.
inline bool has_default_code(const Config& config) {
  constexpr std::size_t kEnoughForLoneCode = 5;
  if (config.code_origin != CodeOrigin::kUnsaid) return config.code_origin == CodeOrigin::kDefault;
  const std::size_t devices = count_staying(config);
  return config.code == default_code(devices) ||
         (config.code == default_code(1) && devices < kEnoughForLoneCode);
}

/// Throws InvalidArgument if a store with this configuration cannot have that code.
inline Code usable_code(const std::string& spec, const Config& config) {
  Code code{spec};
  if (code.n() > kMaxStoreShards) {
    throw InvalidArgument{"a store's code has at most 256 blocks, and this one has " +
                          std::to_string(code.n())};
  }
  describe_object(code, 0, shard_options({}, config));  // Refuses what a shard cannot hold.
  return code;
}

/// Makes the specs canonical. Throws InvalidArgument if they cannot serve a store of `members`.
inline void check_coding(Config& config, const std::vector<Member>& members) {
  const Code code = usable_code(config.code, config);
  config.code = code.spec();
  if (config.strong_code.empty()) return;
  const Code strong = usable_code(config.strong_code, config);
  config.strong_code = strong.spec();
  if (strong == code) {
    config.strong_code.clear();
  } else if (!is_as_strong(strong, code, members)) {
    throw InvalidArgument{"on these devices the strong code " + strong.spec() +
                          " survives less than " + code.spec() +
                          ". Choose another, or none, with --strong-code"};
  }
}

}  // namespace shardwell::detail
