#pragma once

// The sender's side of the protocol. It has no socket and no clock: its owner passes packets in and
// out, and tells it the time in seconds.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <limits>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "shardwell/multicast/detail/pacing.hpp"
#include "shardwell/multicast/detail/packed_image.hpp"
#include "shardwell/multicast/detail/stripe.hpp"
#include "shardwell/multicast/options.hpp"

namespace shardwell::detail::multicast {

/// Owes each piece as many blocks as the neediest receiver lacks, and pays with the blocks of its
/// stripe in rotation, so that each is new to everyone who listens. Not thread-safe.
class Sender {
 public:
  /// Receivers beyond this many are served, but not counted.
  static constexpr std::size_t kMostCounted = 65536;

  /// The caller keeps `image` alive. `run` is a random number other than zero.
  Sender(const PackedImage& image, const ImageKeys& keys, const SendOptions& options,
         std::uint64_t run)
      : image_{&image},
        tags_{keys, image.digest},
        run_{run},
        block_bytes_{options.packet_bytes - Delivery::kHeaderBytes - PacketTags::kTagBytes},
        wait_for_{options.wait_for},
        pacer_{options.bytes_per_second},
        pieces_(image.pieces.size()) {}

  /// Takes any packet that arrives, however bad.
  void receive(Block packet, double now) {
    const std::optional<Request> request = tags_.read<Request>(packet);
    if (!request) {
      ++report_.dropped_packets;
    } else if (request->run == 0) {
      owes_answer_ = true;
      asked_at_ = now;
    } else if (request->run == run_) {
      answer(*request, now);
    }
  }

  /// When `next_packet` may have something. That is never, if nothing is owed.
  [[nodiscard]] double due() const {
    const bool is_idle = urgent_.empty() && bulk_.empty() && !owes_answer_;
    return is_idle ? std::numeric_limits<double>::infinity() : pacer_.due();
  }

  /// Returns a packet to send now, if one is due.
  std::optional<Buffer> next_packet(double now) {
    if (now - asked_at_ > kAbandonedSeconds) forget_requests();
    if (now < due()) return std::nullopt;
    Delivery delivery{run_, ++report_.sent_packets, {}};
    std::deque<std::uint32_t>& queue = urgent_.empty() ? bulk_ : urgent_;
    if (!queue.empty()) delivery.block = take_block(queue, delivery.sequence);
    // An empty packet follows the last block, and prompts receivers to say what they still lack.
    owes_answer_ = delivery.block.has_value();
    Buffer packet = tags_.write(delivery);
    pacer_.note_sent(packet.size(), now);
    sent_at_ = now;
    report_.sent_bytes += packet.size();
    return packet;
  }

  [[nodiscard]] SendReport report() const {
    SendReport report = report_;
    report.receivers = receivers_.size();
    report.finished_receivers = finished_.size();
    report.slowdowns = pacer_.slowdowns();
    return report;
  }

 private:
  static constexpr double kAbandonedSeconds = 1;
  static constexpr double kLongestHoldSeconds = 120;
  /// How often receivers that are held back are told that the sender is still there.
  static constexpr double kReassureSeconds = 0.2;
  static constexpr std::size_t kCachedBytes = std::size_t{64} << 20U;

  struct PieceState {
    std::uint64_t last_sequence = 0;
    std::uint16_t next_block = 0;
    std::uint16_t owed_blocks = 0;  ///< The piece is in a queue while this is not zero.
  };

  static void count(std::set<std::uint64_t>& receivers, const Request& request) {
    if (receivers.size() < kMostCounted) receivers.insert(request.receiver);
  }

  [[nodiscard]] Shape shape_of(std::uint32_t piece) const {
    return Shape::of(image_->pieces[piece].size_bytes, block_bytes_);
  }

  void answer(const Request& request, double now) {
    count(receivers_, request);
    const bool wants_data = std::ranges::any_of(request.needs, [&](const Request::Need& need) {
      return need.piece >= image_->first_data_piece;
    });
    if (wants_data || request.is_finished) {
      if (ready_.empty()) first_ready_at_ = now;
      count(ready_, request);
    }
    if (request.is_finished) return count(finished_, request);
    asked_at_ = now;
    if (wants_data && ready_.size() < wait_for_ && now < first_ready_at_ + kLongestHoldSeconds) {
      owes_answer_ = owes_answer_ || now > sent_at_ + kReassureSeconds;
      return;
    }
    owes_answer_ = true;
    pacer_.note_loss(request.loss, report_.sent_packets);
    for (const Request::Need& need : request.needs) {
      // Blocks that were on their way may have met the need. If not, the receiver will ask again.
      if (need.piece < pieces_.size() && pieces_[need.piece].last_sequence <= request.heard) {
        enqueue(need);
      }
    }
  }

  /// The manifest and repairs go first: receivers wait for the one, and hold memory for the other.
  void enqueue(const Request::Need& need) {
    const std::size_t k = shape_of(need.piece).k();
    const auto blocks = static_cast<std::uint16_t>(std::min<std::size_t>(need.blocks, k));
    PieceState& state = pieces_[need.piece];
    if (blocks <= state.owed_blocks) return;
    if (state.owed_blocks == 0) {
      const bool is_urgent = need.piece < image_->first_data_piece || blocks <= k / 2;
      (is_urgent ? urgent_ : bulk_).push_back(need.piece);
    }
    state.owed_blocks = blocks;
  }

  /// The result points into the cache, and is valid until the next call.
  PieceBlock take_block(std::deque<std::uint32_t>& queue, std::uint64_t sequence) {
    const std::uint32_t piece = queue.front();
    const Shape shape = shape_of(piece);
    std::shared_ptr<Stripe> stripe = stripes_.find(piece);
    if (!stripe) {
      stripe = std::make_shared<Stripe>(image_->read(piece), shape);
      stripes_.insert(piece, stripe, shape.n() * shape.block_bytes);
    }
    PieceState& state = pieces_[piece];
    const std::uint16_t index = state.next_block;
    state.next_block = static_cast<std::uint16_t>((index + 1U) % shape.n());
    state.last_sequence = sequence;
    if (--state.owed_blocks == 0) queue.pop_front();
    return {piece, static_cast<std::uint32_t>(shape.packed_bytes), index,
            stripe->block(index, codes_)};
  }

  /// Receivers repeat their requests many times a second, so those who made these are gone.
  void forget_requests() {
    for (std::deque<std::uint32_t>* queue : {&urgent_, &bulk_}) {
      for (const std::uint32_t piece : *queue) pieces_[piece].owed_blocks = 0;
      queue->clear();
    }
    owes_answer_ = false;
  }

  const PackedImage* image_;
  PacketTags tags_;
  std::uint64_t run_;
  std::size_t block_bytes_;
  std::size_t wait_for_;
  Pacer pacer_;
  std::vector<PieceState> pieces_;
  std::deque<std::uint32_t> urgent_;
  std::deque<std::uint32_t> bulk_;
  bool owes_answer_ = false;
  double asked_at_ = 0;
  double sent_at_ = 0;
  double first_ready_at_ = 0;
  Lru<std::uint32_t, Stripe> stripes_{kCachedBytes};
  StripeCodes codes_;
  std::set<std::uint64_t> receivers_;
  std::set<std::uint64_t> ready_;  // Those that have asked for data, or need none.
  std::set<std::uint64_t> finished_;
  SendReport report_;
};

}  // namespace shardwell::detail::multicast
