#pragma once

// The vault's own folder: its settings, the private index, and notes of unfinished work.

#include <sys/file.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

#include "shardwell/core/progress.hpp"
#include "shardwell/core/time.hpp"
#include "shardwell/crypto/detail/random.hpp"
#include "shardwell/device/directory.hpp"
#include "shardwell/vault/detail/archives.hpp"

namespace shardwell::detail::vault {

inline constexpr std::size_t kMostNameBytes = 512;
inline constexpr std::uint64_t kMostRecordBytes = std::uint64_t{1} << 30U;

/// Exactly where a shard is, and what it must be.
struct ShardRef {
  StripeId stripe{};
  std::size_t archive = 0;
  Digest digest{};
};

/// The index's entry for one file.
struct FileRecord {
  FileId id{};
  std::string name{};
  Time time{};
  std::uint64_t size_bytes = 0;
  /// By object, then fragment, then x. A recovery may leave some unknown.
  std::vector<std::optional<ShardRef>> shards{};

  [[nodiscard]] VaultFile summary() const { return {id.hex(), name, time, size_bytes}; }

  [[nodiscard]] bool has_gaps() const {
    return std::ranges::any_of(shards, [](const auto& shard) { return !shard; });
  }

  [[nodiscard]] std::vector<StripeId> stripes() const {
    std::vector<StripeId> found;
    for (const auto& shard : shards) {
      if (shard) found.push_back(shard->stripe);
    }
    std::sort(found.begin(), found.end());
    found.erase(std::unique(found.begin(), found.end()), found.end());
    return found;
  }

  /// Whether each fragment has enough shards for which `usable(ShardRef)` holds.
  template <class Usable>
  [[nodiscard]] bool is_readable(const VaultLayout& layout, Usable usable) const {
    for (std::size_t first = 0; first < shards.size(); first += layout.shards) {
      std::size_t count = 0;
      for (const auto& shard : std::span{shards}.subspan(first, layout.shards)) {
        if (shard && usable(*shard)) ++count;
      }
      if (count < layout.threshold) return false;
    }
    return true;
  }

  /// The name and the time, which come before the content in a file's first piece.
  void write_preface(WireWriter& out) const {
    out.text(name);
    write_time(out, time);
  }

  void read_preface(WireReader& in) {
    name = as_text(in.raw(in.varint(kMostNameBytes)));
    time = read_time(in);
  }

  [[nodiscard]] Buffer encode() const {
    return make_record("SWVF", [&](WireWriter& out) {
      out.raw(id.bytes);
      write_preface(out);
      out.varint(size_bytes);
      for (const auto& shard : shards) {
        out.varint(shard ? shard->archive + 1 : 0);
        if (!shard) continue;
        out.raw(shard->stripe.bytes);
        out.raw(shard->digest.bytes);
      }
    });
  }

  static FileRecord decode(Block bytes, const Shape& shape) {
    WireReader in = open_record(bytes, "SWVF", "index entry");
    FileRecord file{.id = in.id<FileId>()};
    file.read_preface(in);
    file.size_bytes = in.varint();
    while (!in.done()) {
      auto& shard = file.shards.emplace_back();
      if (const std::size_t archive = in.varint(shape.archives); archive != 0) {
        shard = ShardRef{in.id<StripeId>(), archive - 1, in.id<Digest>()};
      }
    }
    if (file.shards.empty() || file.shards.size() % shape.shards_per_object() != 0) {
      in.fail("it does not list whole objects");
    }
    return file;
  }
};

/// Stripes that are to be deleted unless the index has their file.
struct Intent {
  FileId file{};
  std::vector<StripeId> stripes{};
  bool is_removal = false;

  [[nodiscard]] Buffer encode() const {
    return make_record("SWVP", [&](WireWriter& out) {
      out.raw(file.bytes);
      out.varint(is_removal ? 1 : 0);
      for (const StripeId& stripe : stripes) out.raw(stripe.bytes);
    });
  }

  static Intent decode(Block bytes) {
    WireReader in = open_record(bytes, "SWVP", "note of unfinished work");
    Intent intent{.file = in.id<FileId>()};
    intent.is_removal = in.varint(1) == 1;
    while (!in.done()) intent.stripes.push_back(in.id<StripeId>());
    return intent;
  }
};

class Index {
 public:
  explicit Index(const std::string& path) : path_{path}, folder_{path} {}

  [[nodiscard]] bool exists() const { return status_of(join_path(path_, "vault")).has_value(); }

  /// Makes the folder, which must be new or empty.
  void prepare() {
    folder_.prepare();
    for (const std::string& name : folder_.list("")) {
      if (name == "lock" || name == kRecovering || name == "lost+found") continue;
      throw Error{"cannot make a vault in " + path_ +
                  (exists() ? ", which is one already" : ", which is not empty")};
    }
  }

  /// Throws unless the file that has the name of the settings is, or was, a vault's. One that is
  /// damaged is known by the rest of the folder.
  void require_own_settings() const {
    if (!exists() || as_text(folder_.get_start("vault", 4)) == "SWVS") return;
    const std::vector<std::string> names = folder_.list("");
    const auto is_ours = [](const std::string& name) {
      return name == "vault" || name == "lock" || name == "files" || name == "pending" ||
             name == kRecovering || name == "lost+found";
    };
    if (names.size() > 1 && std::ranges::all_of(names, is_ours)) return;
    throw Error{"will not write over " + join_path(path_, "vault") +
                ", which is not a vault's. Give a new or empty folder for the index"};
  }

  /// Waits for the other writers. The system ends the turn when the File or its process goes.
  [[nodiscard]] File take_turn(Progress& progress) const {
    File lock = File::open(join_path(path_, "lock"), O_RDWR | O_CREAT, 0600);
    while (::flock(lock.descriptor(), LOCK_EX | LOCK_NB) != 0) {
      if (const int number = errno; number != EWOULDBLOCK && number != EINTR) {
        throw IoError{"cannot lock " + lock.path(), number};
      }
      progress.advance();
      std::this_thread::sleep_for(std::chrono::milliseconds{10});
    }
    return lock;
  }

  [[nodiscard]] Settings settings() const {
    try {
      return Settings::decode(folder_.get_start("vault", 1U << 20U));
    } catch (const NotFound&) {
      throw NotFound{"there is no vault at " + path_ + ".\nIf its index is lost, " + advice(true)};
    } catch (const NewerFormat&) {
      throw;
    } catch (const FormatError& error) {
      throw FormatError{path_ + ": " + error.what() + ".\nTo mend it, " + advice(true)};
    }
  }

  void save(const Settings& settings) { folder_.put("vault", settings.encode()); }

  /// Between these, the index is not taken for whole.
  void begin_recovery() { folder_.put(kRecovering, {}); }
  void end_recovery() { folder_.remove(kRecovering); }

  /// In order of name. A damaged entry or an unfinished recovery is an error unless `skip_damaged`.
  [[nodiscard]] std::vector<FileRecord> files(const Shape& shape, bool skip_damaged = false) const {
    if (!skip_damaged && status_of(join_path(path_, kRecovering))) {
      throw Error{"the recovery of " + path_ + " has not finished.\nTo go on, " + advice(false)};
    }
    std::vector<FileRecord> found;
    for (const std::string& name : folder_.list("files")) {
      if (!FileId::from_hex(name)) continue;
      try {
        found.push_back(
            FileRecord::decode(folder_.get_start("files/" + name, kMostRecordBytes), shape));
      } catch (const NotFound&) {
        continue;  // It has just been removed.
      } catch (const NewerFormat&) {
        throw;
      } catch (const FormatError& error) {
        if (skip_damaged) continue;
        throw FormatError{join_path(path_, "files/" + name) + ": " + error.what() +
                          ".\nTo mend it, " + advice(false)};
      }
    }
    std::sort(found.begin(), found.end(), [](const FileRecord& a, const FileRecord& b) {
      return std::tie(a.name, a.time) < std::tie(b.name, b.time);
    });
    return found;
  }

  /// By name, or else by id. Damage to another file's entry is no obstacle.
  [[nodiscard]] FileRecord find(const Shape& shape, const std::string& wanted) const {
    std::vector<FileRecord> all = files(shape, true);
    if (std::ranges::count(all, wanted, &FileRecord::name) > 1) {
      throw InvalidArgument{"several files are named '" + wanted + "'. Give an id from the list"};
    }
    for (FileRecord& file : all) {
      if (file.name == wanted) return std::move(file);
    }
    for (FileRecord& file : all) {
      if (file.id.hex() == wanted) return std::move(file);
    }
    std::ignore = files(shape);
    throw NotFound{"the vault has no file named '" + wanted + "'"};
  }

  [[nodiscard]] bool has(const FileId& file) const {
    return status_of(join_path(path_, "files/" + file.hex())).has_value();
  }

  void save(const FileRecord& file) { folder_.put("files/" + file.id.hex(), file.encode()); }
  void erase(const FileId& file) { folder_.remove("files/" + file.hex()); }

  void note(const Intent& intent) {
    folder_.put("pending/" + random_id<Digest>().hex(), intent.encode());
  }

  /// The stripes of puts and removals that were cut short.
  [[nodiscard]] std::vector<Intent> doomed() const {
    std::vector<Intent> found;
    for (const std::string& name : folder_.list("pending")) {
      try {
        Intent intent = Intent::decode(folder_.get_start("pending/" + name, kMostRecordBytes));
        if (!has(intent.file)) found.push_back(std::move(intent));
      } catch (const NewerFormat&) {
        throw;
      } catch (const FormatError&) {
        continue;  // Its stripes stay, which only wastes space.
      }
    }
    return found;
  }

  /// Deletes the doomed stripes, and then all notes. It needs the turn, and every archive.
  void settle(const Archives& archives, Progress& progress) {
    const std::vector<Intent> intents = doomed();
    for (const Archive& archive : archives.all) {
      for (const Intent& intent : intents) {
        for (const StripeId& stripe : intent.stripes) {
          progress.advance();
          archive.device->remove(Archive::name_of(stripe));
        }
      }
      if (!intents.empty()) archive.device->sweep(kBlocksFolder);
    }
    for (const std::string& name : folder_.list("pending")) folder_.remove("pending/" + name);
  }

 private:
  static constexpr const char* kRecovering = "recovering";

  [[nodiscard]] std::string advice(bool with_archives) const {
    return "run: shardwell vault recover " + path_ + (with_archives ? " ARCHIVE..." : "");
  }

  std::string path_;
  DirectoryDevice folder_;
};

}  // namespace shardwell::detail::vault
