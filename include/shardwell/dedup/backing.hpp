#pragma once

// Backing is the interface through which a ChunkStore reaches its storage. Every Device is one, so
// device/memory.hpp is a short example, and device/directory.hpp shows how to be atomic and
// durable.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "shardwell/core/bytes.hpp"
#include "shardwell/core/detail/pinned.hpp"

namespace shardwell {

/// A container of named objects on some medium: a folder, a bucket, a database, or memory.
///
/// An object's name is like `name`, `folder/name` or `folder/inner/name`, with at most three levels
/// of folders. Folders are never created explicitly: putting an object into one is enough. A method
/// that takes a folder does not descend into the folders inside it.
///
/// Every method must be safe to call from many threads, and from many processes that share the
/// medium, and must see the changes that were finished before it began. Reading an absent object
/// throws NotFound. Any other failure must throw another kind of Error, usually IoError: callers
/// act on absence, so a timeout or a denied request must never look like NotFound.
class Backing : public detail::Interface {
 public:
  // Methods that every backing must implement.

  /// Stores an object, replacing any of that name. The change is atomic, so that readers see all of
  /// it or none, and is durable on return.
  virtual void put(const std::string& name, Block bytes) = 0;

  /// Fills all of `out` with the object's bytes from `offset` on. Throws NotFound if the object is
  /// absent, and IoError if it is too short.
  virtual void get(const std::string& name, std::uint64_t offset, MutableBlock out) const = 0;

  /// Returns the object's size, or throws NotFound. The answer may come from the last `list` that
  /// named the object, and so miss what another process has done since.
  [[nodiscard]] virtual std::uint64_t size_bytes(const std::string& name) const = 0;

  /// Returns the names in `folder`, without the folder's prefix and in any order. The top level is
  /// "". A listing includes the folders directly inside, and may include those that have become
  /// empty. An absent folder gives an empty list, but an absent medium throws NotFound. Unfinished
  /// puts are not listed.
  [[nodiscard]] virtual std::vector<std::string> list(const std::string& folder) const = 0;

  /// Deletes an object, durably on return. Does nothing if the object is absent.
  virtual void remove(const std::string& name) = 0;

  // Optional methods. The defaults suit a local medium with no cache.

  /// Returns the whole object, or its first `most_bytes` if it is longer. The default makes two
  /// calls, so override it if the medium can answer in one request.
  [[nodiscard]] virtual Buffer get_start(const std::string& name, std::size_t most_bytes) const {
    Buffer bytes(std::min<std::uint64_t>(size_bytes(name), most_bytes));
    get(name, 0, bytes);
    return bytes;
  }

  /// Like `remove` for each of `names`, in no particular order. If it throws, any of them may
  /// remain. Override it if the medium can delete many objects for the cost of one.
  virtual void remove_many(std::span<const std::string> names) {
    for (const std::string& name : names) remove(name);
  }

  /// Drops any cached copy of an object, or of every object in a folder ("" for the top level), so
  /// that a check reads the medium itself. An absent or unreadable object is no error here; the
  /// next read reports it.
  virtual void uncache(const std::string& /*name*/) const {}

  /// Deletes what interrupted puts left behind in `folder`, such as temporary files. A put that is
  /// still running must succeed all the same.
  virtual void sweep(const std::string& /*folder*/) {}

  /// Returns whether each call is a network round trip. Fewer calls are then made, and
  /// concurrently.
  [[nodiscard]] virtual bool is_remote() const { return false; }
};

}  // namespace shardwell
