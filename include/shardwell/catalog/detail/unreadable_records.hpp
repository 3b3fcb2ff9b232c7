#pragma once

// Tracking the catalog records that cannot be read, and what to advise the user about each.

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/catalog/detail/damaged_copies.hpp"
#include "shardwell/catalog/detail/record_files.hpp"
#include "shardwell/os/detail/ranges.hpp"

namespace shardwell::detail {

/// The name of the snapshots in which a repair puts data whose root is lost.
inline constexpr const char* kLostAndFound = "lost+found";

/// Thrown for an intact record of a kind that this release does not know.
class UnknownRecord : public FormatError {
 public:
  UnknownRecord()
      : FormatError{"it is of a kind that this release does not know. Upgrade shardwell"} {}
};

/// A file that is named like a record, and seems not to be one of this store's.
struct Stray {
  enum class Kind : std::uint8_t {
    kForeign,   ///< It is certainly not.
    kNameless,  ///< It lies among another store's records, and does not say whose it is.
    kDamaged,   ///< It may have been a record that only one device got.
    kFolder,    ///< It is no file at all. A repair leaves it alone.
  };

  Kind kind;
  std::string cause;
};

/// The message that directs the user to a lost+found snapshot.
inline std::string describe_lost_and_found(const RootId& snapshot) {
  return "a record of snapshots or puts is lost, and their data is in snapshot " +
         snapshot.hex().substr(0, 8) + " (" + kLostAndFound +
         "). Restore what you need from it, and then forget it";
}

/// The part of a Catalog that knows which records are unreadable and why. It also keeps the records
/// that were pieced together from damaged copies.
class UnreadableRecords {
 public:
  /// The records that are damaged or not understood, each with the cause.
  [[nodiscard]] const auto& unreadable() const noexcept { return unreadable_; }

  /// The unreadable records that are too damaged to piece together. A repair writes them off.
  [[nodiscard]] const std::set<RecordId>& damaged() const noexcept { return damaged_; }

  /// Strays count for nothing, and a repair sets them aside.
  [[nodiscard]] const std::map<RecordId, Stray>& strays() const noexcept { return strays_; }

  /// Whether some stray may yet turn out to be a record of this store.
  [[nodiscard]] bool has_doubtful_strays() const {
    return std::ranges::any_of(strays_, [](const auto& item) {
      return item.second.kind == Stray::Kind::kNameless ||
             item.second.kind == Stray::Kind::kDamaged;
    });
  }

  /// The records in `damaged`, and the strays that are damaged.
  [[nodiscard]] std::set<RecordId> all_damaged() const {
    std::set<RecordId> all = damaged_;
    for (const auto& [id, stray] : strays_) {
      if (stray.kind == Stray::Kind::kDamaged) all.insert(id);
    }
    return all;
  }

  /// Whether no copy of a record is intact, and it was pieced together.
  [[nodiscard]] bool is_reassembled(const RecordId& id) const { return pieced_.contains(id); }

  /// Why a record in `unreadable` cannot be read, followed by any advice.
  [[nodiscard]] std::string explain(const RecordId& id) const {
    const auto advice = advice_.find(id);
    return unreadable_.at(id) + (advice == advice_.end() ? "" : ". " + advice->second);
  }

  /// Clears the findings of the previous read. A record that was pieced together is kept only if
  /// `is_still_needed(id)`.
  template <class IsStillNeeded>
  void start_read(IsStillNeeded is_still_needed) {
    unreadable_.clear();
    advice_.clear();
    damaged_.clear();
    invalid_.clear();
    folders_.clear();
    strays_.clear();
    std::erase_if(pieced_, [&](const auto& item) { return !is_still_needed(item.first); });
  }

  /// Tries to recover a record that has no intact copy. If that fails, notes the record as
  /// unreadable and returns nothing. A failed search is not repeated until the copies change.
  std::optional<Buffer> piece_together(const RecordId& id, const DamagedCopies& copies) {
    const RecordId fingerprint = copies.fingerprint();
    if (std::exchange(searched_[id], fingerprint) != fingerprint) {
      if (auto bytes = copies.piece_together(
              [&](Block guess) { return digest_as<RecordId>(guess) == id; })) {
        searched_.erase(id);
        pieced_[id] = std::make_shared<const Buffer>(*bytes);
        return bytes;
      }
    }
    if (copies.are_folders()) folders_.insert(id);
    if (const auto& refusal = copies.refusal()) {
      unreadable_[id] = *refusal;
      advice_[id] = "It may be intact: leave it, and see to it that this user can read it";
    } else {
      unreadable_[id] = "every copy of it is damaged";
      advice_[id] =
          "Leave it, bring back any missing device, and run scrub --repair (with the password, if "
          "the store has one), which salvages its data";
      damaged_.insert(id);
    }
    return std::nullopt;
  }

  /// Notes as unreadable a record that matches its hash, but failed to decode or to authenticate.
  void reject(const RecordId& id, const Error& error) {
    unreadable_[id] = error.what();
    if (dynamic_cast<const NewerFormat*>(&error) != nullptr ||
        dynamic_cast<const UnknownRecord*>(&error) != nullptr) {
      return;
    }
    invalid_.insert(id);
    advice_[id] = "No shardwell wrote that. Find out who did, move " + record_path(id) +
                  " off each device, and check that no snapshot is missing before the next gc";
  }

  void note_stray(const RecordId& id, Stray stray) { strays_[id] = std::move(stray); }

  /// Takes for strays the damaged, invalid and forged records for which `is_stray(id)` holds.
  template <class IsStray>
  void note_unreadable_strays(IsStray is_stray) {
    for (const RecordId& id : keys_in(unreadable_)) {
      if (!(damaged_.contains(id) || invalid_.contains(id)) || !is_stray(id)) continue;
      const std::string lone = "only one device has it, and ";
      note_stray(id, damaged_.erase(id) != 0
                         ? Stray{Stray::Kind::kDamaged, lone + "it is damaged or no record"}
                         : Stray{Stray::Kind::kForeign, lone + unreadable_.at(id)});
      unreadable_.erase(id);
    }
  }

  /// Takes for strays the folders that have a record's name, unless `is_expected(id)`.
  template <class IsExpected>
  void note_stray_folders(IsExpected is_expected) {
    for (const RecordId& id : folders_) {
      if (is_expected(id)) continue;
      note_stray(id, {Stray::Kind::kFolder, "it is a folder"});
      unreadable_.erase(id);
    }
  }

  /// Stops reporting a damaged record, because a repair has written it off.
  void write_off(const RecordId& id) {
    if (damaged_.erase(id) != 0) unreadable_.erase(id);
  }

  [[nodiscard]] std::optional<Buffer> pieced(const RecordId& id) const {
    const auto found = pieced_.find(id);
    if (found == pieced_.end()) return std::nullopt;
    return *found->second;
  }

  /// A message about the first unreadable record. There must be at least one.
  [[nodiscard]] std::string describe_first() const {
    const RecordId& id = unreadable_.begin()->first;
    return "catalog record " + id.hex() + " is unreadable: " + explain(id);
  }

  template <class Describe>
  [[nodiscard]] std::vector<std::string> record_warnings(Describe describe) const {
    std::vector<std::string> sentences;
    for (const auto& [id, cause] : unreadable_) {
      sentences.push_back("catalog record " + id.hex() +
                          ", which may be a snapshot, is unreadable: " + explain(id));
    }
    if (!strays_.empty()) {
      const auto& [id, stray] = *strays_.begin();
      sentences.push_back(describe(id) + " is ignored, because " + stray.cause +
                          (stray.kind == Stray::Kind::kFolder
                               ? ". Move it away"
                               : ". Run scrub --repair, which sets such files aside"));
    }
    if (!pieced_.empty()) {
      sentences.push_back("catalog record " + pieced_.begin()->first.hex() +
                          " has no good copy left, and was pieced together. Run scrub --repair");
    }
    return sentences;
  }

 private:
  std::map<RecordId, std::string> unreadable_;
  std::map<RecordId, std::string> advice_;
  std::set<RecordId> damaged_;
  std::set<RecordId> invalid_;  // Intact, but no release can have written them.
  std::set<RecordId> folders_;
  std::map<RecordId, Stray> strays_;
  std::map<RecordId, std::shared_ptr<const Buffer>> pieced_;
  std::map<RecordId, RecordId> searched_;  // The fingerprint of the copies at the last search.
};

}  // namespace shardwell::detail
