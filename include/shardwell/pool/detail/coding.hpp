#pragma once

// Choosing, validating and caching a store's codes, and encoding an arena into shards.

#include <cstddef>
#include <map>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/catalog/detail/catalog_state.hpp"
#include "shardwell/os/detail/memory.hpp"
#include "shardwell/pool/detail/placement.hpp"
#include "shardwell/shard/encode.hpp"
#include "shardwell/shard/shard_set.hpp"

namespace shardwell::detail {

/// The most blocks in a store's code. Each is a file for every arena, and more would be tiny files.
inline constexpr std::size_t kMaxStoreShards = 256;

inline ShardOptions shard_options(const ArenaId& arena, const Config& config) {
  return {.object_id = ObjectId{arena.bytes}, .inner_parity = config.inner_parity, .sign = true};
}

/// Encodes an arena, and holds its shards by position. They share one buffer.
class EncodedArena {
 public:
  EncodedArena(const Code& code, Block bytes, const ShardOptions& options, BufferPool& buffers)
      : shard_bytes_{shard_bytes(code, bytes.size(), options)},
        shards_{buffers.take(code.n() * shard_bytes_)} {
    std::vector<MutableBlock> parts(code.n());
    for (std::size_t position = 0; position < parts.size(); ++position) {
      parts[position] = MutableBlock{shards_}.subspan(position * shard_bytes_, shard_bytes_);
    }
    encode_shards_into(code, bytes, parts, options);
  }

  Block operator[](std::size_t position) const {
    return Block{shards_}.subspan(position * shard_bytes_, shard_bytes_);
  }

  /// Gives up the shards, for their buffer to be used again.
  Buffer release() && { return std::move(shards_); }

 private:
  std::size_t shard_bytes_;
  Buffer shards_;
};

/// Whether `strong` survives all that `code` does, on the devices that are present.
inline bool is_as_strong(const Code& strong, const Code& code, const std::vector<Member>& members) {
  return margin_of_new_data(strong, members).covers(margin_of_new_data(code, members));
}

/// Sets the code in `config` to `spec` or, if that is empty, to the default for its devices.
inline void choose_code(Config& config, const std::string& spec) {
  config.code = spec.empty() ? default_code(count_staying(config.devices)) : spec;
  config.code_origin = spec.empty() ? CodeOrigin::kDefault : CodeOrigin::kChosen;
}

/// Whether the store's code is the default, and was not chosen by the user. If the configuration
/// does not record that, the code counts as the default when it is the default for this many
/// devices, or is the one-device default on so few devices that it could not survive losing one.
inline bool has_default_code(const Config& config) {
  constexpr std::size_t kEnoughForLoneCode = 5;
  if (config.code_origin != CodeOrigin::kUnspecified)
    return config.code_origin == CodeOrigin::kDefault;
  const std::size_t devices = count_staying(config.devices);
  return config.code == default_code(devices) ||
         (config.code == default_code(1) && devices < kEnoughForLoneCode);
}

/// Builds the code `spec`. Throws InvalidArgument if a store with `config` cannot use it.
inline Code usable_code(const std::string& spec, const Config& config) {
  const auto family = parse_spec(spec);
  if (family->field().fingerprint != 0) {
    throw InvalidArgument{"a store cannot use " + family->spec() +
                          ", because it could then be read only with the backend of that field. "
                          "Leave out field=custom"};
  }
  Code code{*family};
  if (code.n() > kMaxStoreShards) {
    throw InvalidArgument{"a store's code has at most 256 blocks, and this one has " +
                          std::to_string(code.n())};
  }
  describe_object(code, 0, shard_options({}, config));  // Refuses what a shard cannot hold.
  return code;
}

/// Rewrites the code specs of `config` in canonical form. Throws InvalidArgument if one is
/// unusable, or if on `members` the strong code survives less than the ordinary one.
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

/// The codes of one store. Each is built once, since that can be slow. Thread-safe.
class CodeCache {
 public:
  explicit CodeCache(CodeFactory make) : make_{std::move(make)} {}

  Code get(const std::string& spec) {
    const std::lock_guard lock{mutex_};
    const auto found = codes_.find(spec);
    return (found != codes_.end() ? found : codes_.emplace(spec, make_(spec)).first)->second;
  }

  /// Returns `get` as a function, which must not outlive this object.
  CodeFactory factory() {
    return [this](const std::string& spec) { return get(spec); };
  }

  /// Returns the code for a new arena. With devices missing, the strong code may survive less than
  /// the ordinary one, and is then not used even if `strong` asks for it.
  Code for_new_arena(const CatalogState& state, bool strong) {
    Code ordinary = get(state.config.code);
    if (!strong || state.config.strong_code.empty()) return ordinary;
    const Code other = get(state.config.strong_code);
    return is_as_strong(other, ordinary, state.members) ? other : ordinary;
  }

 private:
  CodeFactory make_;
  std::mutex mutex_;
  std::map<std::string, Code> codes_;
};

}  // namespace shardwell::detail
