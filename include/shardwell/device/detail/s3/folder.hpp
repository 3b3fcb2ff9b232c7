#pragma once

// Builds the contract of a Device from S3's operations, for one process.

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardwell/crypto/detail/random.hpp"
#include "shardwell/device/detail/request_runner.hpp"
#include "shardwell/device/detail/s3/listed_sizes.hpp"
#include "shardwell/device/detail/s3/operations.hpp"
#include "shardwell/os/detail/workers.hpp"

namespace shardwell::detail::s3 {

/// The objects under one prefix of a bucket. S3Device documents the methods. Thread-safe.
class Folder : Pinned {
 public:
  Folder(const DeviceUrl& url, const S3Options& options)
      : prefix_{with_slash(split_once(url.path, "/").second)},
        client_{std::make_shared<Client>(url, options)},
        runner_{{.probe = [client = client_, key = prefix_ + "label"](
                              Watch& watch) { get_object(*client, key, 0, 1, watch); },
                 .timeout_seconds = url.timeout_seconds,
                 .parallel = kMostInFlight,
                 .check_cancelled = options.check_cancelled}} {}

  void prepare() {
    try {
      ListPosition start;
      fetch_page("", start);
    } catch (const NotFound&) {
      runner_.run([&](Watch& watch) { create_bucket(*client_, watch); });
    }
  }

  void put(const std::string& name, Block bytes) { upload(name, bytes, {}); }

  bool create(const std::string& name, Block bytes) {
    check_creates();
    return upload_if_absent(name, bytes);
  }

  void get(const std::string& name, std::uint64_t offset, MutableBlock out) {
    try {
      const Buffer bytes = out.empty() ? Buffer{} : fetch(name, offset, out.size(), out.size());
      if (bytes.size() != out.size() || (out.empty() && offset > size_bytes(name)))
        throw IoError{"the object is too short", ENODATA};
      copy_bytes(bytes, out);
    } catch (const Error&) {
      sizes_.forget(name);
      throw;
    }
  }

  Buffer get_start(const std::string& name, std::size_t most_bytes) {
    const std::uint64_t expected =
        std::min<std::uint64_t>(sizes_.find(name).value_or(0), most_bytes);
    Buffer bytes = fetch(name, 0, std::max<std::size_t>(most_bytes, 1), expected);
    bytes.resize(std::min(bytes.size(), most_bytes));
    return bytes;
  }

  std::uint64_t size_bytes(const std::string& name) {
    if (const auto listed = sizes_.find(name)) return *listed;
    return parse_size(head(name).header("content-length"));
  }

  std::vector<std::string> list(const std::string& folder) {
    Entries entries;
    for (ListPosition position; !position.is_at_end;) entries.merge(fetch_page(folder, position));
    std::vector<std::string> names;
    for (const auto& [name, size] : entries) {
      if (!name.starts_with(kHiddenPrefix)) names.push_back(name);
    }
    sizes_.remember(folder, std::move(entries));
    return names;
  }

  void remove(std::span<const std::string> names) {
    const ChangedNames changed{sizes_, names};
    const std::size_t batches = (names.size() + kMostDeletedAtOnce - 1) / kMostDeletedAtOnce;
    parallel_for(batches, kBatchesAtOnce, [&](std::size_t batch) {
      const auto rest = names.subspan(batch * kMostDeletedAtOnce);
      const auto some = rest.first(std::min(rest.size(), kMostDeletedAtOnce));
      if (some.size() > 1 && try_remove_at_once(some)) return;
      parallel_for(some.size(), kRequestsAtOnce, [&](std::size_t i) {
        runner_.run([&](Watch& watch) { delete_object(*client_, prefix_ + some[i], watch); });
      });
    });
  }

  bool keeps_removed() {
    try {
      bool is_on = false;
      runner_.run([&](Watch& watch) { is_on = has_versioning(*client_, watch); });
      return is_on;
    } catch (const Refusal&) {  // That call needs a permission of its own, and a HEAD does not.
      return !head("label").header("x-amz-version-id").empty();
    }
  }

  [[nodiscard]] double lag_seconds() const { return runner_.lag_seconds(); }

 private:
  static constexpr std::size_t kMostInFlight = 64;
  /// Amazon deletes about 3,500 keys a second under one prefix, so more would only be throttled.
  static constexpr std::size_t kBatchesAtOnce = 3;
  /// The transfer that a page of a listing, or a batch of deletions, is given the time for.
  static constexpr std::uint64_t kPageBytes = 400'000;
  /// Names that start with this are not listed, on any device.
  static constexpr std::string_view kHiddenPrefix = ".shardwell-";

  /// Forgets the listed sizes of objects at the end of a change, even one that seems to fail.
  class ChangedNames : Pinned {
   public:
    ChangedNames(ListedSizes& sizes, std::span<const std::string> names)
        : sizes_{&sizes}, names_{names} {}
    ~ChangedNames() {
      for (const std::string& name : names_) sizes_->forget(name);
    }

   private:
    ListedSizes* sizes_;
    std::span<const std::string> names_;
  };

  static std::string with_slash(std::string_view folder) {
    return folder.empty() ? "" : std::string{folder} + "/";
  }

  static std::string random_token() {
    std::array<std::byte, 16> bytes{};
    fill_random(bytes);
    return to_hex(bytes);
  }

  static IoError cannot_create(const std::string& cause) {
    return {"this device cannot create an object only if absent: " + cause, ENOTSUP};
  }

  Buffer fetch(const std::string& name, std::uint64_t offset, std::size_t size,
               std::uint64_t expected_bytes) {
    Buffer bytes;
    runner_.read(
        [&](Watch& watch) {
          bytes = get_object(*client_, prefix_ + name, offset, size, watch);
          return bytes.size();
        },
        expected_bytes);
    return bytes;
  }

  HttpAnswer head(const std::string& name) {
    HttpAnswer answer;
    runner_.run([&](Watch& watch) { answer = head_object(*client_, prefix_ + name, watch); });
    return answer;
  }

  Entries fetch_page(const std::string& folder, ListPosition& position) {
    const std::string prefix = prefix_ + with_slash(folder);
    Entries entries;
    runner_.run([&](Watch& watch) { entries = list_objects(*client_, prefix, position, watch); },
                kPageBytes);
    return entries;
  }

  void upload(const std::string& name, Block bytes, Headers headers) {
    const ChangedNames changed{sizes_, {&name, 1}};
    const Call call = upload_of(prefix_ + name, bytes, std::move(headers));
    runner_.run([&](Watch& watch) { put_object(*client_, call, watch); }, bytes.size());
  }

  /// An attempt whose answer was lost may have made the object. So the object carries a random
  /// token, by which this call recognises it as its own.
  bool upload_if_absent(const std::string& name, Block bytes) {
    const std::string creator = random_token();
    try {
      upload(name, bytes, {{"if-none-match", "*"}, {"x-amz-meta-creator", creator}});
      return true;
    } catch (const Refusal& refusal) {
      if (refusal.status() == 501) throw cannot_create(cause_of(refusal));
      if (refusal.status() != 412) throw;
    }
    try {
      return head(name).header("x-amz-meta-creator") == creator;
    } catch (const NotFound&) {  // Another writer created the object, and has removed it again.
      return false;
    }
  }

  /// Checks that the server refuses to overwrite. The test object is left in place, because the
  /// credentials may not allow deletes. Threads that come first together each make the check.
  void check_creates() {
    const std::string name = std::string{kHiddenPrefix} + "create-check";
    const auto is_refused = [&] {
      const std::string token = random_token();
      return !upload_if_absent(name, as_block(token)) &&
             as_text(get_start(name, token.size())) != token;
    };
    // The first upload may be the one that creates the object.
    for (int attempt = 0; attempt < 2 && !creates_are_checked_; ++attempt) {
      if (is_refused()) creates_are_checked_ = true;
    }
    if (!creates_are_checked_)
      throw cannot_create("it overwrote an object that it was told to leave");
  }

  /// Returns false if the names must be deleted one by one: XML cannot hold some of them, or the
  /// server lacks DeleteObjects, as Google's does.
  bool try_remove_at_once(std::span<const std::string> names) {
    std::vector<std::string> keys;
    for (const std::string& name : names) {
      if (std::ranges::any_of(keys.emplace_back(prefix_ + name), is_ascii_control)) return false;
    }
    try {
      runner_.run([&](Watch& watch) { delete_objects(*client_, keys, watch); }, kPageBytes);
      return true;
    } catch (const NotFound&) {  // Whether that is true of each key is for its own request to say.
      return false;
    } catch (const Refusal& refusal) {
      const int status = refusal.status();
      if (status != 400 && status != 404 && status != 405 && status != 501) throw;
      return false;
    }
  }

  std::string prefix_;
  std::shared_ptr<Client> client_;
  RequestRunner runner_;
  ListedSizes sizes_;
  std::atomic<bool> creates_are_checked_ = false;
};

}  // namespace shardwell::detail::s3
