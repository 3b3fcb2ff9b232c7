#pragma once

// Collects what a restore did and what it failed to do, and turns that into a report or an error.

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "shardwell/archive/snapshot.hpp"
#include "shardwell/os/detail/file.hpp"

namespace shardwell::detail {

/// Thrown for something that the store holds intact, but that cannot be read for what it is: an
/// encrypted file in a disk image, say. No repair of the store would help.
class UnreadableSource : public FormatError {
 public:
  using FormatError::FormatError;
};

/// Something that was not restored.
struct Failure {
  enum class Kind : std::uint8_t {
    kLost,        ///< Its data is lost or damaged in the store.
    kUnreadable,  ///< See UnreadableSource.
    kRefused,     ///< Writing it to the target failed.
    kForbidden,   ///< It is a special file that this user or file system cannot have.
  };

  Kind kind;
  std::string path;  ///< Relative to the target.
  std::string message;
};

/// Runs `work`, which restores `path`, and returns its failure if it has one. A full or read-only
/// file system is rethrown instead, and ends the whole restore.
template <class Work>
std::optional<Failure> try_restore(const std::string& path, FileType type, Work work) {
  try {
    work();
    return std::nullopt;
  } catch (const IoError& error) {
    if (error.number() == ENOSPC || error.number() == EDQUOT || error.number() == EROFS) throw;
    const bool forbidden = type >= FileType::kFifo && error.number() == EPERM;
    return Failure{forbidden ? Failure::Kind::kForbidden : Failure::Kind::kRefused, path,
                   error.what()};
  } catch (const Unrecoverable&) {
    return Failure{Failure::Kind::kLost, path, "too few good shards are left"};
  } catch (const UnreadableSource& error) {
    return Failure{Failure::Kind::kUnreadable, path, error.what()};
  } catch (const FormatError& error) {
    return Failure{Failure::Kind::kLost, path, error.what()};
  }
}

/// The record of one restore. The methods take paths relative to the target. Not thread-safe.
class RestoreOutcome {
 public:
  /// `folder` is the path of the target or, if the target is a file, of its folder.
  RestoreOutcome(std::string folder, const RestoreOptions& options)
      : folder_{std::move(folder)}, is_dry_run_{options.dry_run}, deletes_{options.delete_extra} {}

  /// The path that messages give for `path`.
  [[nodiscard]] std::string shown(const std::string& path) const {
    return join_path(folder_, path);
  }

  [[nodiscard]] std::vector<Problem>& problems() noexcept { return report_.problems; }

  /// Counts an entry of the snapshot that is not a folder. Without an `action`, it was right.
  void count_file(std::optional<RestoreAction::Kind> action, const std::string& path, FileType type,
                  std::uint64_t size_bytes) {
    using Kind = RestoreAction::Kind;
    ++report_.files;
    report_.size_bytes += size_bytes;
    report_.written += action == Kind::kWrite ? 1U : 0U;
    report_.replaced += action == Kind::kReplace ? 1U : 0U;
    report_.fixed += action == Kind::kFix ? 1U : 0U;
    report_.unchanged += action ? 0U : 1U;
    if (action) list(*action, path, type, size_bytes);
  }

  void count_deleted(const std::string& path, const FileStatus& was) {
    ++report_.deleted;
    list(RestoreAction::Kind::kDelete, path, was.type(), was.is_file() ? was.size_bytes() : 0);
  }

  /// Adds an action to the list of a dry run.
  void list(RestoreAction::Kind kind, const std::string& path, FileType type,
            std::uint64_t size_bytes = 0) {
    if (is_dry_run_) report_.actions.push_back({kind, shown(path), type, size_bytes});
  }

  /// Records, once, that `path` or something in it is not deleted.
  void spare(const std::string& path, const std::string& reason) {
    if (spared_.insert(path).second)
      report_.spared.push_back({shown(path), shown(path) + ": " + reason});
  }

  /// Runs `work`, records any failure against `path`, and returns whether it succeeded.
  template <class Work>
  bool guarded(const std::string& path, FileType type, Work work) {
    auto failure = try_restore(path, type, work);
    if (failure) record(std::move(*failure));
    return !failure;
  }

  void record(Failure failure) {
    const std::string path = failure.path;
    failures_.emplace(path, std::move(failure));
  }

  /// The failure of `path`, or null if it has none.
  [[nodiscard]] const Failure* failure_at(const std::string& path) const {
    const auto found = failures_.find(path);
    return found == failures_.end() ? nullptr : &found->second;
  }

  /// Ends the restoring of files, and returns whether deleting may begin. It may not after a
  /// failure: an extra file may be the last copy of the one that failed, under a new name.
  bool allows_deleting() {
    has_withheld_ = deletes_ && std::ranges::any_of(failures_, [](const auto& failed) {
                      return failed.second.kind != Failure::Kind::kForbidden;
                    });
    return !has_withheld_;
  }

  /// Returns the report, or throws one error that lists the failures. `offline` describes the
  /// devices that are missing.
  RestoreReport finish(const std::string& offline) {
    std::size_t count = 0;
    bool lost = false;
    std::string lines;
    for (const auto& [path, failure] : failures_) {
      const bool names_path =
          failure.kind == Failure::Kind::kRefused || failure.kind == Failure::Kind::kForbidden;
      const std::string line = (names_path ? "" : shown(path) + ": ") + failure.message;
      if (is_dry_run_ || failure.kind == Failure::Kind::kForbidden) {
        report_.problems.push_back({shown(path), line});
        continue;
      }
      lost = lost || failure.kind == Failure::Kind::kLost;
      ++count;
      lines += "\n" + line;
    }
    if (has_withheld_ && is_dry_run_) {
      report_.problems.push_back({folder_, "nothing would be deleted, because of these failures"});
    }
    if (count == 0) return std::move(report_);
    const std::string message = "everything was restored except for " + std::to_string(count) +
                                (count == 1 ? " file or folder:" : " files or folders:") + lines +
                                (has_withheld_ ? "\nBecause of that, nothing was deleted" : "");
    if (!lost) throw Error{message};
    throw Unrecoverable{message + offline +
                        "\nA new backup of the same files heals this snapshot. To see what else "
                        "is affected, run scrub"};
  }

 private:
  std::string folder_;
  bool is_dry_run_;
  bool deletes_;
  bool has_withheld_ = false;  // Whether failures kept the extra files from being deleted.
  RestoreReport report_;
  std::map<std::string, Failure> failures_;
  std::set<std::string> spared_;
};

}  // namespace shardwell::detail
