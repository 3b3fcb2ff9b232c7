#pragma once

// The receiver's side of the protocol: asking for pieces, and collecting their blocks. It has no
// socket and no clock, and does not know what the pieces hold.

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "shardwell/multicast/detail/keys.hpp"
#include "shardwell/multicast/detail/pacing.hpp"
#include "shardwell/multicast/detail/stripe.hpp"

namespace shardwell::detail::multicast {

/// Takes the blocks of any piece that it wants, whoever asked for them. Not thread-safe.
class Collector {
 public:
  /// The most pieces that are partly here. This bounds memory.
  static constexpr std::size_t kMostPartial = 64;

  /// `receiver` is a random number.
  Collector(const ImageKeys& keys, const Digest& digest, std::uint64_t receiver,
            double timeout_seconds)
      : tags_{keys, digest}, receiver_{receiver}, timeout_seconds_{timeout_seconds} {}

  /// Asks for `piece` until `receive` has returned it.
  void want(std::uint32_t piece) {
    if (wanted_.empty()) {
      loss_ = {};  // What was missed while nothing was wanted is no loss.
      latest_ = furthest_;
    }
    wanted_.insert(piece);
    has_news_ = true;
  }

  /// Says that a piece has proved good. Only this shows progress, since packets can be forged.
  void note_verified() noexcept { verified_at_ = clock_; }

  [[nodiscard]] std::uint64_t dropped_packets() const noexcept { return dropped_packets_; }

  /// Takes any packet that arrives, however bad. Returns a piece if that gives it enough blocks.
  std::optional<PartialStripe> receive(Block packet) {
    const std::optional<Delivery> delivery = tags_.read<Delivery>(packet);
    if (!delivery || (delivery->run != run_ && has_sender())) {
      ++dropped_packets_;
      return std::nullopt;
    }
    if (delivery->run != run_) {
      run_ = delivery->run;
      partial_.clear();  // Another sender's pieces have other nonces, and so other blocks.
      loss_ = {};
    }
    heard_at_ = clock_;
    heard_ = delivery->sequence;
    loss_.note(heard_);
    if (delivery->block) return add(*delivery->block);
    has_news_ = true;
    return std::nullopt;
  }

  /// Returns a request to send, if one is due. Call it every few milliseconds, with the time in
  /// seconds. Throws IoError once the sender has been silent, or of no use, for too long.
  std::optional<Buffer> next_request(double now) {
    // A long step means that this machine was busy or suspended, which is not the sender's fault.
    clock_ += std::clamp(now - polled_at_.value_or(now), 0.0, kLongestStepSeconds);
    polled_at_ = now;
    if (wanted_.empty()) {
      heard_at_ = verified_at_ = clock_;
      return std::nullopt;
    }
    check_timeouts();
    const double routine = has_sender() ? kAskSeconds : kSearchSeconds;
    if (clock_ - asked_at_ < (has_news_ ? kPromptSeconds : routine)) return std::nullopt;
    asked_at_ = clock_;
    has_news_ = false;
    return tags_.write(has_sender() ? request() : Request{.receiver = receiver_});
  }

  /// The packet which tells the sender that this receiver has finished.
  [[nodiscard]] Buffer farewell() const {
    return tags_.write(Request{.receiver = receiver_, .run = run_, .is_finished = true});
  }

 private:
  static constexpr std::size_t kNewPieces = Request::kMostNeeds - kMostPartial;
  static constexpr double kPromptSeconds = 0.002;
  static constexpr double kAskSeconds = 0.05;
  static constexpr double kSearchSeconds = 0.2;
  /// After this much silence it looks for any sender of the image, such as one that has restarted.
  static constexpr double kLostSeconds = 1;
  static constexpr double kLongestStepSeconds = 0.25;
  static constexpr double kStallTimeouts = 10;

  [[nodiscard]] bool has_sender() const { return run_ != 0 && clock_ - heard_at_ < kLostSeconds; }

  std::optional<PartialStripe> add(const PieceBlock& block) {
    furthest_ = std::max(furthest_, block.piece);
    auto found = partial_.find(block.piece);
    // If two packets disagree, the earlier may be the false one, and must not keep the rest out.
    if (found == partial_.end() || found->second.shape() != block.shape()) {
      if (!wanted_.contains(block.piece)) return std::nullopt;
      if (found == partial_.end() && partial_.size() == kMostPartial) return std::nullopt;
      found =
          partial_.insert_or_assign(block.piece, PartialStripe{block.piece, block.shape()}).first;
      latest_ = block.piece;
      has_news_ = true;
    }
    found->second.add(block);
    if (found->second.lacking() != 0) return std::nullopt;
    wanted_.erase(block.piece);
    return std::move(partial_.extract(found).mapped());
  }

  /// Asks for the rest of each partial piece, and for new ones from where the sender is. So a
  /// latecomer follows the others to the end, and goes back for the start afterwards.
  [[nodiscard]] Request request() const {
    Request made{receiver_, run_, heard_, loss_.report(), false, {}};
    for (const auto& [piece, stripe] : partial_) {
      made.needs.push_back({piece, static_cast<std::uint16_t>(stripe.lacking())});
    }
    const std::size_t count =
        std::min({wanted_.size(), partial_.size() + kNewPieces, kMostPartial});
    for (auto next = wanted_.upper_bound(latest_); made.needs.size() < count; ++next) {
      if (next == wanted_.end()) next = wanted_.begin();
      if (!partial_.contains(*next)) made.needs.push_back({*next, Request::kWholePiece});
    }
    return made;
  }

  void check_timeouts() const {
    if (clock_ - heard_at_ > timeout_seconds_) {
      throw IoError{run_ == 0 ? "no sender of this image answers. Check that it runs, and has this "
                                "digest, network, group and port"
                              : "the sender is gone. Run this again to resume once it is back",
                    ETIMEDOUT};
    }
    if (clock_ - verified_at_ > kStallTimeouts * timeout_seconds_) {
      throw IoError{
          "a sender is heard, but no good piece comes. It may be waiting for more receivers, or "
          "packets are being lost or forged. Run this again to resume",
          ETIMEDOUT};
    }
  }

  PacketTags tags_;
  std::uint64_t receiver_;
  double timeout_seconds_;
  std::set<std::uint32_t> wanted_;
  std::map<std::uint32_t, PartialStripe> partial_;  // All of them are wanted.
  std::uint32_t latest_ = 0;                        // The piece that was begun last.
  std::uint32_t furthest_ = 0;  // The highest piece that was heard, wanted or not.
  std::uint64_t run_ = 0;
  std::uint64_t heard_ = 0;
  LossMeter loss_;
  bool has_news_ = false;  // Whether the next request should go early.
  std::uint64_t dropped_packets_ = 0;
  std::optional<double> polled_at_;
  double clock_ = 0;  // The time spent listening, in which the times below are given.
  double heard_at_ = 0;
  double verified_at_ = 0;
  double asked_at_ = -kSearchSeconds;
};

}  // namespace shardwell::detail::multicast
