#pragma once

// Piecing a small object together from copies that are all damaged. The caller knows the object's
// hash or checksum, so candidates can be tried until one matches, and a wrong one is never
// returned.

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/catalog/detail/records.hpp"
#include "shardwell/core/detail/divide_up.hpp"
#include "shardwell/device/device.hpp"

namespace shardwell::detail {

/// What can still be read of the copies of one object.
class DamagedCopies {
 public:
  /// Checks a candidate against the object's hash or checksum.
  using IsRight = std::function<bool(Block)>;

  /// Reads one copy, skipping its bad sectors. A copy that does not exist is ignored.
  void add(const Device& device, const std::string& name) {
    ++added_;
    if (copies_.size() == kMaxCopies) return;
    try {
      const std::uint64_t size_bytes = device.size_bytes(name);
      if (size_bytes > kMaxRecordBytes) return;
      Copy copy{Buffer(size_bytes), std::vector<bool>(divide_up(size_bytes, kSectorBytes))};
      read_around_bad_sectors(device, name, copy);
      copies_.push_back(std::move(copy));
    } catch (const NotFound&) {
      return;
    } catch (const Error& error) {
      if (!is_bad_medium(device, error)) refusal_ = error.what();
      const auto* failure = dynamic_cast<const IoError*>(&error);
      if (failure != nullptr && failure->number() == EISDIR) ++folders_;
    }
  }

  /// Whether a folder is in the place of each copy.
  [[nodiscard]] bool are_folders() const noexcept { return folders_ != 0 && folders_ == added_; }

  /// Set if some copy could not be read for a reason other than damage, such as a lack of
  /// permission. That copy may be intact.
  [[nodiscard]] const std::optional<std::string>& refusal() const noexcept { return refusal_; }

  /// A hash of all the copies, by which a caller can avoid repeating a search that failed.
  [[nodiscard]] RecordId fingerprint() const {
    Buffer digests;
    for (const Copy& copy : copies_) append(digests, sha256(copy.bytes));
    return digest_as<RecordId>(digests);
  }

  /// Returns the result of a majority vote, followed by each copy as it was read. None is verified.
  [[nodiscard]] std::vector<Buffer> candidates() const {
    if (copies_.empty()) return {};
    std::vector<Buffer> all{vote(*sizes().begin())};
    for (const Copy& copy : copies_) all.push_back(copy.bytes);
    return all;
  }

  /// Returns the object's content, or nothing if a bounded search does not find it. The search
  /// takes a majority vote on each bit, then combines ever smaller pieces of different copies, and
  /// finally flips each single bit.
  [[nodiscard]] std::optional<Buffer> piece_together(const IsRight& is_right) const {
    for (const std::size_t size_bytes : sizes()) {
      if (Buffer guess = vote(size_bytes); is_right(guess)) return guess;
    }
    for (const std::size_t size_bytes : sizes()) {
      const Buffer likeliest = vote(size_bytes);
      for (std::size_t piece_bytes = kLargestPieceBytes; piece_bytes != 0; piece_bytes /= 8) {
        if (auto found = mix(likeliest, piece_bytes, is_right)) return found;
      }
      if (auto found = flip_one_bit(likeliest, is_right)) return found;
    }
    return std::nullopt;
  }

 private:
  static constexpr std::size_t kSectorBytes = 512;
  static constexpr std::size_t kMaxCopies = 16;
  static constexpr std::size_t kMaxFailedReads = 256;
  static constexpr std::size_t kLargestPieceBytes = std::size_t{1} << 18U;
  /// How many bytes one pass of the search may hash, though kMinGuesses are always allowed.
  static constexpr std::size_t kSearchBytes = std::size_t{128} << 20U;
  static constexpr std::size_t kMinGuesses = 16;
  static constexpr std::size_t kMaxGuesses = std::size_t{1} << 16U;

  struct Copy {
    Buffer bytes;
    /// For each sector, whether it takes part in votes: it could be read, and is not all zeros.
    std::vector<bool> counts;

    [[nodiscard]] bool has(std::size_t offset) const {
      return offset < bytes.size() && counts[offset / kSectorBytes];
    }
  };

  /// A piece on which the copies differ.
  struct Dispute {
    std::size_t offset = 0;
    std::vector<Buffer> versions;
    std::size_t chosen = 0;
  };

  /// Whether an error means that the medium is damaged. A disk gives EIO, and a file system with
  /// checksums may give EBADMSG or EUCLEAN. From a remote device, these mean only that a request
  /// failed.
  static bool is_bad_medium(const Device& device, const Error& error) {
    const auto* failure = dynamic_cast<const IoError*>(&error);
    const int number = failure != nullptr && !device.is_remote() ? failure->number() : 0;
    return number == EIO || number == EBADMSG || number == EUCLEAN;
  }

  /// Fills `copy`, with zeros for bad sectors. It finds them by halving each range that fails.
  static void read_around_bad_sectors(const Device& device, const std::string& name, Copy& copy) {
    std::ranges::fill(copy.bytes, std::byte{0});
    const auto part = [&](std::size_t first, std::size_t end) {
      const MutableBlock head =
          MutableBlock{copy.bytes}.first(std::min(end * kSectorBytes, copy.bytes.size()));
      return head.subspan(first * kSectorBytes);
    };
    std::vector<std::pair<std::size_t, std::size_t>> ranges{{0, copy.counts.size()}};
    for (std::size_t next = 0, failures = 0; next < ranges.size(); ++next) {
      const auto [first, end] = ranges[next];
      try {
        device.get(name, first * kSectorBytes, part(first, end));
      } catch (const Error& error) {
        if (!is_bad_medium(device, error)) throw;
        std::ranges::fill(part(first, end), std::byte{0});
        if (end - first <= 1 || ++failures > kMaxFailedReads) continue;
        ranges.emplace_back(first, (first + end) / 2);
        ranges.emplace_back((first + end) / 2, end);
      }
    }
    for (std::size_t sector = 0; sector < copy.counts.size(); ++sector) {
      copy.counts[sector] = std::ranges::any_of(
          part(sector, sector + 1), [](std::byte byte) { return byte != std::byte{0}; });
    }
  }

  /// The distinct sizes of the copies. The longest is first, since damage more often truncates a
  /// file than extends it.
  [[nodiscard]] std::set<std::size_t, std::greater<>> sizes() const {
    std::set<std::size_t, std::greater<>> all;
    for (const Copy& copy : copies_) all.insert(copy.bytes.size());
    return all;
  }

  [[nodiscard]] Buffer vote(std::size_t size_bytes) const {
    Buffer result(size_bytes);
    std::vector<std::byte> votes;
    for (std::size_t offset = 0; offset < size_bytes; ++offset) {
      votes.clear();
      for (const Copy& copy : copies_) {
        if (copy.has(offset)) votes.push_back(copy.bytes[offset]);
      }
      result[offset] = votes.empty() ? std::byte{0} : majority(votes);
    }
    return result;
  }

  /// The majority of `votes` in each bit. The first vote breaks a tie.
  static std::byte majority(const std::vector<std::byte>& votes) {
    std::byte disputed{0};
    for (const std::byte one : votes) disputed |= one ^ votes.front();
    std::byte result = votes.front();
    for (std::byte bit{1}; disputed != std::byte{0}; disputed &= ~bit, bit <<= 1U) {
      std::size_t against = 0;
      for (const std::byte one : votes) against += ((one ^ votes.front()) & bit) == bit ? 1U : 0U;
      if (2 * against > votes.size()) result ^= bit;
    }
    return result;
  }

  /// Returns the pieces of `piece_bytes` on which the copies differ. The result is empty if there
  /// are none, or if they have too many combinations to try.
  [[nodiscard]] std::vector<Dispute> disputes(Block likeliest, std::size_t piece_bytes) const {
    const std::size_t max_guesses =
        std::clamp(kSearchBytes / (likeliest.size() + 1), kMinGuesses, kMaxGuesses);
    std::vector<Dispute> all;
    for (std::size_t offset = 0, guesses = 1; offset < likeliest.size(); offset += piece_bytes) {
      const Block piece =
          likeliest.subspan(offset, std::min(piece_bytes, likeliest.size() - offset));
      Dispute dispute{offset, {to_buffer(piece)}};
      for (const Copy& copy : copies_) {
        Buffer version = to_buffer(piece);
        for (std::size_t i = 0; i < version.size(); ++i) {
          if (copy.has(offset + i)) version[i] = copy.bytes[offset + i];
        }
        if (std::ranges::count(dispute.versions, version) == 0)
          dispute.versions.push_back(std::move(version));
      }
      guesses *= dispute.versions.size();
      if (guesses > max_guesses) return {};
      if (dispute.versions.size() > 1) all.push_back(std::move(dispute));
    }
    return all;
  }

  /// Tries every combination of the versions of the disputed pieces, counting as an odometer does.
  [[nodiscard]] std::optional<Buffer> mix(Buffer guess, std::size_t piece_bytes,
                                          const IsRight& is_right) const {
    std::vector<Dispute> wheels = disputes(guess, piece_bytes);
    for (std::size_t turning = 0; turning < wheels.size();) {
      Dispute& wheel = wheels[turning];
      wheel.chosen = (wheel.chosen + 1) % wheel.versions.size();
      copy_bytes(wheel.versions[wheel.chosen], MutableBlock{guess}.subspan(wheel.offset));
      if (wheel.chosen != 0 && is_right(guess)) return guess;
      turning = wheel.chosen == 0 ? turning + 1 : 0;
    }
    return std::nullopt;
  }

  /// Tries flipping each bit of a small object, in case one bit is wrong in every copy.
  static std::optional<Buffer> flip_one_bit(Buffer guess, const IsRight& is_right) {
    if (8 * guess.size() * guess.size() > kSearchBytes) return std::nullopt;
    for (std::size_t bit = 0; bit < 8 * guess.size(); ++bit) {
      const std::byte mask = std::byte{1} << (bit % 8);
      guess[bit / 8] ^= mask;
      if (is_right(guess)) return guess;
      guess[bit / 8] ^= mask;
    }
    return std::nullopt;
  }

  std::vector<Copy> copies_;
  std::optional<std::string> refusal_;
  std::size_t added_ = 0;
  std::size_t folders_ = 0;
};

}  // namespace shardwell::detail
