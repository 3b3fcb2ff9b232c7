#pragma once

// Checks the options of a sender or a receiver, and opens what they name.

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string>

#include "shardwell/multicast/detail/sender.hpp"
#include "shardwell/multicast/options.hpp"
#include "shardwell/os/detail/environment.hpp"
#include "shardwell/os/detail/multicast_socket.hpp"
#include "shardwell/sharing/detail/key_text.hpp"

namespace shardwell::detail::multicast {

enum class Role : bool { kSender, kReceiver };

/// Each direction has a port of its own, so that neither side has to read its own kind's packets.
inline MulticastSocket open_channel(const MulticastChannel& channel, Role role) {
  if (channel.port == 0 || channel.port == UINT16_MAX) {
    throw InvalidArgument{"the port must be from 1 to 65534, since the next one is used too"};
  }
  if (channel.ttl == 0 || channel.ttl > 255) throw InvalidArgument{"the TTL must be from 1 to 255"};
  const auto requests = static_cast<std::uint16_t>(channel.port + 1);
  const bool sends = role == Role::kSender;
  return MulticastSocket{{channel.interface, channel.group, sends ? requests : channel.port,
                          sends ? channel.port : requests, static_cast<int>(channel.ttl)}};
}

/// The other kinds are refused: an identity should not be copied to many machines, and a
/// deduplication secret is handed out as something that opens nothing.
inline std::optional<Secret> secret_of(const std::optional<UserKey>& key) {
  if (!key) return std::nullopt;
  if (key->kind() != UserKey::Kind::kMap) {
    throw InvalidArgument{
        "the key of a multicast must be a map key. Make one with: shardwell private keygen FILE "
        "--kind map"};
  }
  return KeyText::decode(key->text(), "the key").key;
}

inline void check_options(const SendOptions& options, bool store_is_encrypted) {
  if (store_is_encrypted && !options.key) {
    throw InvalidArgument{
        "the store is encrypted, so its image must travel encrypted. Make a key with\n"
        "  shardwell private keygen FILE --kind map\n"
        "and give that file to the sender and to each receiver, with --key"};
  }
  if (!(options.bytes_per_second >= Pacer::kLeastBytesPerSecond &&
        options.bytes_per_second <= 1e12)) {
    throw InvalidArgument{"the rate must be from 50 kB/s to 1 TB/s"};
  }
  if (options.packet_bytes < 512 || options.packet_bytes > 8972) {
    throw InvalidArgument{"the size of a packet must be from 512 to 8972 bytes"};
  }
  if (options.compression < 0 || options.compression > ChunkFormat::kMaxCompression) {
    throw InvalidArgument{"the level of compression must be from 0 to 19"};
  }
  if (options.wait_for > Sender::kMostCounted || options.stop_after > Sender::kMostCounted) {
    throw InvalidArgument{"a sender counts at most 65536 receivers"};
  }
}

/// Returns `options` with their default filled in. Throws InvalidArgument if they cannot work.
inline ReceiveOptions completed(ReceiveOptions options) {
  if (!(options.timeout_seconds > 0)) throw InvalidArgument{"the time-out must be more than zero"};
  if (options.cache_folder.empty()) {
    const char* const caches = std::getenv("XDG_CACHE_HOME");
    const bool is_set = caches != nullptr && *caches == '/';
    const std::string folder = is_set ? caches : expand_home("~/.cache");
    // A user with no home gets a path at which nothing can be made.
    options.cache_folder = join_path(folder.starts_with('/') ? folder : "/dev/null", "shardwell");
  }
  return options;
}

/// A random number other than zero, to tell one start of a sender or a receiver from all others.
inline std::uint64_t random_identity() {
  std::array<std::byte, 8> bytes{};
  fill_random(bytes);
  return load_little<std::uint64_t>(bytes.data()) | 1U;
}

}  // namespace shardwell::detail::multicast
