#pragma once

// The options and results of sending and receiving disk images by multicast.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "shardwell/archive/private_files.hpp"
#include "shardwell/dedup/format.hpp"
#include "shardwell/image/options.hpp"

namespace shardwell {

/// Where a sender and its receivers meet. They must agree on the group and the port.
struct MulticastChannel {
  /// The only network interface that is used: a name such as "eth1", or one of its IPv4 addresses.
  /// There is no default.
  std::string interface;
  std::string group = "239.255.83.87";
  /// The UDP port for the image. Requests use the next one.
  std::uint16_t port = 7387;
  /// Packets cross one router fewer than this, so 1 keeps them on the local network.
  unsigned ttl = 1;
};

/// Options for an ImageSender.
struct SendOptions {
  /// The file to send, in a snapshot of a folder.
  std::string path{};
  /// A map key, with which the image is encrypted and every packet authenticated. An encrypted
  /// store requires one.
  std::optional<UserKey> key{};
  /// The limit on the rate, with the headers of IP and UDP. The default is 100 Mbit/s.
  double bytes_per_second = 12.5e6;
  /// The longest UDP payload, from 512 to 8,972. The default fills an Ethernet frame.
  std::size_t packet_bytes = 1472;
  /// zstd's level, from 1 to 19, or 0 for no compression.
  int compression = ChunkFormat::kDefaultCompression;
  /// Holds the image back until this many receivers are ready, so that one pass serves them all.
  /// The first of them waits for two minutes at most.
  std::size_t wait_for = 0;
  /// Stops once this many receivers have finished. Zero means never.
  std::size_t stop_after = 0;
  /// Where the compressed image is kept, in a file with no name. The default is the store's cache.
  std::string spool_folder{};
};

/// The image that an ImageSender offers.
struct ImageOffer {
  /// What receivers must be given: 64 hexadecimal digits, which depend only on the stored image and
  /// the key. It is not secret.
  std::string digest;
  std::string snapshot;  ///< The id of the snapshot.
  bool encrypted = false;
  std::uint64_t size_bytes = 0;
  std::uint64_t allocated_bytes = 0;
  std::uint64_t compressed_bytes = 0;  ///< All the pieces, with the manifest that lists them.
  std::uint64_t pieces = 0;            ///< The pieces of the disk's data.
};

/// What an ImageSender has done so far.
struct SendReport {
  std::uint64_t sent_bytes = 0;  ///< The UDP payload of all packets, of every kind.
  std::uint64_t sent_packets = 0;
  std::uint64_t dropped_packets = 0;  ///< Those that arrived damaged, or were for another image.
  std::uint64_t receivers = 0;        ///< A receiver that is started again counts again.
  std::uint64_t finished_receivers = 0;
  std::uint64_t slowdowns = 0;  ///< How often loss has made it lower its rate.
};

/// Options for `receive_image`.
struct ReceiveOptions {
  /// The sender's key, if it has one.
  std::optional<UserKey> key{};
  /// Read each target, and ask only for the pieces that differ. Targets may hold other data.
  bool update = false;
  /// Write over a target that holds other data.
  bool overwrite = false;
  /// Give up if the sender is silent for this long, or if no good piece comes in ten times as long.
  double timeout_seconds = 30;
  /// Holds a small file for each unfinished target. The default is shardwell under XDG_CACHE_HOME
  /// or ~/.cache.
  std::string cache_folder{};
};

/// The result of `receive_image`.
struct ReceiveReport {
  std::uint64_t size_bytes = 0;
  std::uint64_t allocated_bytes = 0;
  std::uint64_t pieces = 0;           ///< The pieces of data that some target lacked.
  std::uint64_t fetched_bytes = 0;    ///< The compressed size of those pieces.
  std::uint64_t dropped_packets = 0;  ///< Those that were damaged, or came from another sender.
  std::uint64_t rejected_pieces = 0;  ///< Those that failed verification, and were fetched again.
  std::vector<DeployedTarget> targets;
};

}  // namespace shardwell
