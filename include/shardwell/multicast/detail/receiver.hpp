#pragma once

// A receiver fetches the head, then the manifest, and then the pieces that its targets lack. Each
// is verified by a hash from the step before, and the head by the digest.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/multicast/detail/collector.hpp"
#include "shardwell/multicast/detail/installer.hpp"

namespace shardwell::detail::multicast {

/// Its owner passes packets in and out, as for a Collector, until `is_complete`, and then calls
/// `finish`. Not thread-safe.
class Receiver {
 public:
  struct Settings {
    Digest digest;
    std::vector<std::string> targets;
    ReceiveOptions options;
    std::uint64_t id;  ///< A random number.
    /// These decode, verify and write pieces. With one, the caller does so, and misses packets.
    std::size_t threads;
  };

  /// Throws if a target is in use. The caller keeps `keys` and `progress` alive.
  Receiver(const ImageKeys& keys, Settings settings, Progress& progress)
      : keys_{&keys},
        settings_{std::move(settings)},
        progress_{&progress},
        collector_{keys, settings_.digest, settings_.id, settings_.options.timeout_seconds},
        workers_{settings_.threads} {
    check_targets(settings_.targets, 0, {});
    want(0);
  }

  void receive(Block packet) {
    if (std::optional<PartialStripe> stripe = collector_.receive(packet)) {
      opening_.submit([this, whole = std::move(*stripe)] { return open(whole); });
    }
  }

  /// See Collector::next_request. This and `receive` also throw if a target is refused.
  std::optional<Buffer> next_request(double now) {
    progress_->advance();
    opening_.consume_ready();
    return collector_.next_request(now);
  }

  /// Whether nothing more is needed, because every target is written or has failed.
  [[nodiscard]] bool is_complete() const {
    return installer_ && (awaited_ == 0 || installer_->has_failed());
  }

  /// Makes the targets durable. Throws Error if any has failed.
  ReceiveReport finish() {
    opening_.drain();
    report_.size_bytes = installer_->manifest().size_bytes;
    report_.allocated_bytes = installer_->allocated().size_bytes();
    report_.dropped_packets = collector_.dropped_packets();
    report_.targets = installer_->finish();
    return report_;
  }

  [[nodiscard]] Buffer farewell() const { return collector_.farewell(); }

 private:
  /// The most pieces that wait for the disk. Beyond that, packets are missed and the sender slows.
  static constexpr std::size_t kMostOpening = 16;

  struct Opened {
    std::uint32_t piece;
    std::size_t packed_bytes;
    bool is_good = false;
    Buffer bytes{};  ///< Empty for a piece of data, which has been written.
  };

  [[nodiscard]] std::uint32_t first_data_piece() const {
    return static_cast<std::uint32_t>(head_.parts.size() + 1);
  }

  void want(std::uint32_t piece) {
    collector_.want(piece);
    ++awaited_;
  }

  /// Runs on a worker. What it reads changes only between steps, when no piece is being opened.
  Opened open(const PartialStripe& stripe) {
    Opened opened{stripe.piece(), stripe.shape().packed_bytes};
    auto bytes = try_value<FormatError>([&] { return keys_->unpack(stripe.decode(codes_)); });
    opened.is_good = bytes && is_good(opened.piece, *bytes);
    if (!opened.is_good) return opened;
    if (opened.piece < first_data_piece()) {
      opened.bytes = std::move(*bytes);
    } else {
      installer_->install(opened.piece - first_data_piece(), *bytes);
    }
    return opened;
  }

  [[nodiscard]] bool is_good(std::uint32_t piece, Block bytes) const {
    if (piece == 0) return keys_->digest_of(bytes) == settings_.digest;
    const auto hash = digest_as<PieceHash>(bytes);
    if (piece < first_data_piece()) return hash == head_.parts[piece - 1];
    const PieceEntry& entry = installer_->manifest().pieces[piece - first_data_piece()];
    return hash == entry.hash && bytes.size() == entry.size_bytes();
  }

  void take(Opened opened) {
    if (!opened.is_good) {
      ++report_.rejected_pieces;
      return collector_.want(opened.piece);
    }
    collector_.note_verified();
    --awaited_;
    if (opened.piece == 0) {
      head_ = Head::decode(opened.bytes);
      parts_.resize(head_.parts.size());
      for (std::uint32_t part = 1; part < first_data_piece(); ++part) want(part);
    } else if (opened.piece < first_data_piece()) {
      parts_[opened.piece - 1] = std::move(opened.bytes);
      if (awaited_ == 0) begin_data();
    } else {
      ++report_.pieces;
      report_.fetched_bytes += opened.packed_bytes;
    }
  }

  void begin_data() {
    installer_.emplace(join_manifest(), settings_.digest, settings_.targets, *progress_);
    for (const std::uint32_t piece : installer_->begin(settings_.options, settings_.threads)) {
      want(first_data_piece() + piece);
    }
  }

  Manifest join_manifest() {
    Buffer bytes;
    for (const Buffer& part : std::exchange(parts_, {})) append(bytes, part);
    return Manifest::decode(bytes);
  }

  const ImageKeys* keys_;
  Settings settings_;
  Progress* progress_;
  Collector collector_;
  std::size_t awaited_ = 0;  // The pieces of this step that have not been verified yet.
  Head head_;
  std::vector<Buffer> parts_;
  std::optional<Installer> installer_;
  StripeCodes codes_;
  ReceiveReport report_;
  Workers workers_;
  Stage<Opened> opening_{workers_, kMostOpening, std::bind_front(&Receiver::take, this)};
};

}  // namespace shardwell::detail::multicast
