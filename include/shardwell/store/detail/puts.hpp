#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "shardwell/dedup/detail/content.hpp"
#include "shardwell/dedup/detail/ingest.hpp"
#include "shardwell/store/detail/publish.hpp"

namespace shardwell::detail {

inline constexpr char kPutNode = 'P';

/// The body of a put's root: a name for some content.
struct Put {
  ChunkId name;
  Extent content;

  [[nodiscard]] Buffer encode() const {
    NodeWriter out{kPutNode};
    out.fields().raw(name.bytes);
    out.extent(content);
    return out.node().encode();
  }

  /// Nothing if the root is of another kind.
  static std::optional<Put> of(const Root& root) {
    const Node node = Node::decode(root.body);
    if (!node.is(kPutNode)) return std::nullopt;
    NodeReader in{node, kPutNode, "put"};
    return Put{in.fields().id<ChunkId>(), in.extent()};
  }
};

/// The name that `put` gives this content. Nothing if it cannot be read.
inline std::optional<ChunkId> hash_of(ChunkStore& store, const Extent& content) {
  Sha256Stream hash;
  const auto read = [&] {
    read_content(store, content, 1, unwatched(), [&](Block bytes) { hash.add(bytes); });
  };
  if (failure_of(read)) return std::nullopt;
  return ChunkId{hash.finish()};
}

/// Content kept under its own hash. Each put is a root of its own, so that it takes as many
/// releases as there were puts. They wait in a batch, to share arenas and records. Thread-safe.
class Puts {
 public:
  Puts(Pool& pool, ChunkStore& store, std::size_t threads)
      : pool_{&pool}, store_{&store}, threads_{threads} {}

  ChunkId put(Block data, Progress& progress) {
    // Whatever the policy: it is kept only in a root, and stays the same in a copy.
    const ChunkId name{sha256(data)};
    const std::lock_guard lock{mutex_};
    needs_flush_ = true;
    if (!batch_) {
      store_->begin();
      batch_ = std::make_unique<Batch>(*store_, threads_);
    }
    try {
      for (Block rest = data; !rest.empty();) {
        const Block step = rest.first(std::min(rest.size(), kStepBytes));
        batch_->ingest.write(step);
        rest = rest.subspan(step.size());
        progress.advance(step.size());
      }
      batch_->ingest.end([&bodies = batch_->bodies, name](const Extent& content) {
        bodies.push_back(Put{name, content}.encode());
      });
    } catch (const Cancelled&) {
      batch_->ingest.end([](const Extent&) {});
      throw;
    } catch (...) {
      lose_batch();
      throw;
    }
    if (const auto again = lost_.find(name); again != lost_.end()) lost_.erase(again);
    batch_->names.push_back(name);
    if (batch_->names.size() == kBatchPuts) publish_batch();
    return name;
  }

  /// Throws as long as some put is not durable, so that every thread learns of a failed write.
  void flush() {
    const std::lock_guard lock{mutex_};
    try {
      publish_batch();
    } catch (...) {
      needs_flush_ = false;
      throw;
    }
    needs_flush_ = false;
    if (lost_.empty()) return;
    throw Error{std::to_string(lost_.size()) +
                " of the puts were not saved because a write failed, among them " +
                lost_.begin()->hex() +
                ". Put them again, or give them up by opening the store anew"};
  }

  /// Whether there was a put since the last `flush` returned or threw. It never waits.
  [[nodiscard]] bool needs_flush() const noexcept { return needs_flush_; }

  /// Like flush, but a failure is left for that to report.
  void try_flush() {
    const std::lock_guard lock{mutex_};
    try {
      publish_batch();
    } catch (const Error&) {
      return;
    }
  }

  Extent content(std::string_view name) { return find(name, false).content; }

  void release(std::string_view name) {
    const std::lock_guard lock{release_mutex_};
    pool_->catalog().tombstone({find(name, true).root});
    pool_->refresh();
  }

 private:
  static constexpr std::size_t kBatchPuts = 65536;
  static constexpr std::size_t kStepBytes = std::size_t{16} << 20U;

  struct Batch {
    Batch(ChunkStore& store, std::size_t threads) : writer{store, {.threads = threads}} {}

    std::vector<ChunkId> names;
    std::vector<Buffer> bodies;
    ChunkWriter writer;
    Ingest ingest{writer};
  };

  struct Item {
    RootId root;
    Extent content;
  };

  void publish_batch() {
    try {
      if (batch_ && !batch_->names.empty()) {
        batch_->ingest.drain();
        publish(*pool_, batch_->writer, batch_->bodies, unwatched());
      }
    } catch (...) {
      lose_batch();
      throw;
    }
    batch_.reset();
  }

  void lose_batch() {
    lost_.insert(batch_->names.begin(), batch_->names.end());
    batch_.reset();
  }

  /// Looks at the devices only if it must, or if `fresh` asks for that.
  Item find(std::string_view name, bool fresh) {
    const auto id = ChunkId::from_hex(name);
    if (!id) {
      throw InvalidArgument{"'" + std::string{name} +
                            "' is not a name that put gives, which is 64 hexadecimal digits"};
    }
    const std::lock_guard lock{mutex_};
    if (!fresh) {
      if (const auto item = find_listed(*id)) return *item;
    }
    publish_batch();
    store_->begin();
    if (const auto item = find_listed(*id)) return *item;
    pool_->state()->catalog.require_nothing_hidden("the put named " + std::string{name});
    throw NotFound{"the store keeps nothing under the name " + std::string{name}};
  }

  std::optional<Item> find_listed(const ChunkId& name) {
    if (auto state = pool_->state(); state != listed_) {
      items_.clear();
      for (const Root* root : state->catalog.live_roots()) {
        if (const auto put = Put::of(*root)) items_[put->name] = {root->id, put->content};
      }
      listed_ = std::move(state);
    }
    const auto found = items_.find(name);
    return found == items_.end() ? std::nullopt : std::optional{found->second};
  }

  Pool* pool_;
  ChunkStore* store_;
  std::size_t threads_;
  std::mutex release_mutex_;  // Two releases of one name must not pick the same root.
  std::mutex mutex_;
  std::atomic<bool> needs_flush_ = false;
  std::unique_ptr<Batch> batch_;
  std::multiset<ChunkId> lost_;  // Puts whose batch failed, and that have not been made again.
  std::shared_ptr<const PoolState> listed_;
  std::unordered_map<ChunkId, Item, ChunkIdHash> items_;
};

}  // namespace shardwell::detail
