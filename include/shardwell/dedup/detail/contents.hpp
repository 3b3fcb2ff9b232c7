#pragma once

// The bookkeeping of puts that Store and ChunkStore share: batches, names and reference counts.

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/dedup/detail/ingest.hpp"
#include "shardwell/dedup/detail/put.hpp"
#include "shardwell/os/detail/best_effort.hpp"

namespace shardwell::detail {

/// Keeps content under its hash. Each put is a separate root, which is how content is
/// reference-counted. Puts are batched, so that many share an arena and a record. While one batch
/// is being published the next fills, so that threads which flush at once share the work. A
/// subclass says where the roots are kept. Thread-safe, as the subclass's methods must be.
class Contents : public Interface {
 public:
  /// The writer of one or more puts.
  struct Output {
    Output(ChunkStore& store, std::size_t threads) : writer{store, {.threads = threads}} {}

    ChunkWriter writer;
    Ingest ingest{writer};
  };

  /// The caller keeps `store` alive.
  Contents(ChunkStore& store, std::size_t threads) : store_{&store}, threads_{threads} {}

  [[nodiscard]] ChunkStore& store() const noexcept { return *store_; }
  [[nodiscard]] std::size_t threads() const noexcept { return threads_; }

  /// Adds `data` to the batch, and returns its name. If a write fails, the whole batch is lost.
  ChunkId put(Block data, Progress& progress) {
    const ChunkId name{sha256(data)};
    add_to_batch(name, [&](Ingest& ingest) {
      for (Block rest = data; !rest.empty();) {
        const Block step = rest.first(std::min(rest.size(), kStepBytes));
        ingest.write(step);
        rest = rest.subspan(step.size());
        progress.advance(step.size());
      }
    });
    return name;
  }

  /// Adds to the batch the content that `feed` gives to the Ingest, and whose name is `name`.
  /// `feed` runs under the batch's lock, so it must not wait for anything but the Ingest.
  void add_to_batch(const ChunkId& name, const std::function<void(Ingest&)>& feed) {
    std::unique_lock lock{mutex_};
    needs_flush_ = true;
    if (!batch_) {
      store_->begin();
      batch_ = std::make_unique<Batch>(*store_, threads_, ++batches_begun_);
    }
    Ingest& ingest = batch_->output.ingest;
    try {
      feed(ingest);
      ingest.end([&bodies = batch_->bodies, name](const Extent& content) {
        bodies.push_back(Put{name, content}.encode());
      });
    } catch (const Cancelled&) {
      ingest.end([](const Extent&) {});
      throw;
    } catch (...) {
      lost_.merge(std::exchange(batch_, nullptr)->names);
      throw;
    }
    note_put_again(name);
    batch_->names.insert(name);
    if (batch_->names.size() >= kBatchPuts) publish_puts_so_far(lock);
  }

  /// Starts a put that has a writer to itself. It first publishes the batch, so that the new put
  /// can share its chunks.
  std::unique_ptr<Output> begin_alone() {
    try_flush();
    store_->begin();
    return std::make_unique<Output>(*store_, threads_);
  }

  /// Ends a put from `begin_alone`, durably. A failure loses only this put.
  void finish_alone(Output& output, const ChunkId& name, Progress& progress) {
    publish(output.writer, {Put{name, output.ingest.end_now()}.encode()}, progress);
    const std::lock_guard lock{mutex_};
    note_put_again(name);
  }

  /// Publishes the batch. Throws for as long as any lost put has not been made again, so that every
  /// thread learns of a failed write.
  void flush() {
    std::unique_lock lock{mutex_};
    try {
      publish_puts_so_far(lock);
    } catch (...) {
      needs_flush_ = has_unpublished();
      throw;
    }
    needs_flush_ = has_unpublished();
    if (lost_.empty()) return;
    throw Error{std::to_string(lost_.size()) +
                " of the puts were not saved because a write failed, among them " +
                lost_.begin()->hex() +
                ". Put them again, or give them up by opening the store anew"};
  }

  /// Whether there has been a put since the last `flush` returned or threw. It takes no lock.
  [[nodiscard]] bool needs_flush() const noexcept { return needs_flush_; }

  /// Publishes the batch, but leaves a failure for the next `flush` to report.
  void try_flush() {
    best_effort([&] { end_batch(); });
  }

  /// Publishes the batch and refreshes, so that every put so far and its chunks can be found.
  void catch_up() {
    end_batch();
    refresh();
  }

  /// Returns the recipe of the put named `name`. Throws NotFound if there is none. It flushes and
  /// refreshes only if the put was not there at the last refresh.
  Extent content(const ChunkId& name) {
    if (const auto kept = find(name)) return kept->content;
    end_batch();
    return require(name).content;
  }

  /// Whether a put has this name. The batch is searched, not published, so that asking before each
  /// put does not give each an arena of its own.
  bool contains(const ChunkId& name) {
    std::unique_lock lock{mutex_};
    if (batch_ && batch_->names.contains(name)) return true;
    if (publishing_ != nullptr && publishing_->names.contains(name)) return true;
    lock.unlock();
    return find_fresh(name).has_value();
  }

  /// The names of all puts, in ascending order.
  std::set<ChunkId> names() {
    catch_up();
    require_nothing_hidden("some of the puts");
    return list();
  }

  /// Drops one root of the put named `name`. Throws NotFound if there is none.
  void release(const ChunkId& name) {
    const std::lock_guard lock{release_mutex_};
    end_batch();
    drop(require(name).root);
  }

  /// Returns `read()`, which reads chunks of the put named `name`. If one is lost, the store is
  /// refreshed, so that a later attempt is not answered from a cached failure.
  template <class Read>
  auto reading(const ChunkId& name, Read read) {
    const std::uint64_t settled = settled_failures();
    try {
      return read();
    } catch (const Unrecoverable&) {
      explain_loss(name, settled);
      throw;
    }
  }

 protected:
  /// One of the roots that keep some content.
  struct Kept {
    RootId root;
    Extent content;
  };

  /// Makes a durable root of each of `bodies`, whose chunks have been given to `writer`. `find` and
  /// `list` then know of them.
  virtual void publish(ChunkWriter& writer, const std::vector<Buffer>& bodies,
                       Progress& progress) = 0;

  /// Removes a root, durably. `find` and `list` then know of that.
  virtual void drop(const RootId& root) = 0;

  /// Learns what other processes have done, and calls `store().begin()`.
  virtual void refresh() = 0;

  /// Finds a put as of the last refresh.
  virtual std::optional<Kept> find(const ChunkId& name) = 0;

  /// The names of all puts as of the last refresh.
  virtual std::set<ChunkId> list() = 0;

  /// Returns true if the root is certainly still there. It saves a refresh, where it costs less.
  virtual bool confirm(const RootId& /*root*/) { return false; }

  /// Throws Unrecoverable if `what` may be absent only because of damage.
  virtual void require_nothing_hidden(const std::string& what) = 0;

  /// The number of failed reads that can no longer affect an operation, if they are counted.
  [[nodiscard]] virtual std::uint64_t settled_failures() const { return 0; }

  /// A chunk of the put could not be read. Refreshes, and throws if it can name a better cause.
  /// `settled` is what settled_failures() was when the read began.
  virtual void explain_loss(const ChunkId& name, std::uint64_t settled) = 0;

  /// The error for a read of content that has been released meanwhile.
  static NotFound released(const ChunkId& name) {
    return NotFound{name.hex() + " has been released, and gc has freed its data"};
  }

 private:
  static constexpr std::size_t kBatchPuts = 65536;
  static constexpr std::size_t kStepBytes = std::size_t{16} << 20U;

  struct Batch {
    Batch(ChunkStore& store, std::size_t threads, std::uint64_t serial)
        : number{serial}, output{store, threads} {}

    std::uint64_t number;
    std::multiset<ChunkId> names;
    std::vector<Buffer> bodies;
    Output output;
  };

  [[nodiscard]] bool has_unpublished() const { return batch_ || publishing_ != nullptr; }

  void end_batch() {
    std::unique_lock lock{mutex_};
    publish_puts_so_far(lock);
  }

  /// Returns once each put so far is durable, or is in `lost_`. One thread publishes at a time, and
  /// it releases `lock` meanwhile. A failure is thrown in that thread.
  void publish_puts_so_far(std::unique_lock<std::mutex>& lock) {
    const std::uint64_t latest = batches_begun_;
    published_.wait(lock, [&] { return publishing_ == nullptr || publishing_->number > latest; });
    if (!batch_ || batch_->number > latest) return;
    std::unique_ptr<Batch> batch = std::move(batch_);
    if (batch->names.empty()) return;
    publishing_ = batch.get();
    const auto relock = [&] {
      lock.lock();
      publishing_ = nullptr;
      published_.notify_all();
    };
    lock.unlock();
    try {
      batch->output.ingest.drain();
      publish(batch->output.writer, batch->bodies, no_progress());
    } catch (...) {
      relock();
      lost_.merge(batch->names);
      throw;
    }
    relock();
  }

  void note_put_again(const ChunkId& name) {
    if (const auto again = lost_.find(name); again != lost_.end()) lost_.erase(again);
  }

  /// Finds a put as of now.
  std::optional<Kept> find_fresh(const ChunkId& name) {
    if (const auto kept = find(name); kept && confirm(kept->root)) return kept;
    refresh();
    return find(name);
  }

  Kept require(const ChunkId& name) {
    if (const auto kept = find_fresh(name)) return *kept;
    require_nothing_hidden("the put named " + name.hex());
    throw NotFound{"the store keeps nothing under the name " + name.hex()};
  }

  ChunkStore* store_;
  std::size_t threads_;
  std::mutex release_mutex_;  // Two releases of one name must not pick the same root.
  std::mutex mutex_;
  std::atomic<bool> needs_flush_ = false;
  std::unique_ptr<Batch> batch_;       // The one that takes new puts.
  const Batch* publishing_ = nullptr;  // The one before, while it is being published.
  std::condition_variable published_;
  std::uint64_t batches_begun_ = 0;
  std::multiset<ChunkId> lost_;  // Puts whose batch failed, and that have not been made again.
};

/// What a ContentStore is a handle of. Thread-safe.
class ContentsOwner : public Interface {
 public:
  /// The Contents of this process. It stays valid as long as its owner.
  virtual Contents& contents() = 0;

  /// Flushes the Contents, if this process has used them.
  virtual void flush() = 0;

  /// The number of threads for work that mostly waits for reads.
  [[nodiscard]] virtual std::size_t reading_threads() const = 0;
};

}  // namespace shardwell::detail
