#pragma once

// The Device for a bucket of Amazon S3, or of a server that speaks its protocol. Link with
// shardwell::s3, which needs libcurl and expat. No other header includes this one.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "shardwell/device/device.hpp"
#include "shardwell/device/s3_options.hpp"

namespace shardwell {

/// Stores each object under a key of one bucket.
///
/// A request that fails in a way that may pass is repeated until the URL's time-out. A call then
/// throws IoError, as it does at once if the server refuses. Only the server's codes NoSuchKey and
/// NoSuchBucket become NotFound. Connections are reused, and up to 64 calls run at once. The child
/// of a fork may go on using the device, and opens connections of its own.
class S3Device final : public Device {
 public:
  /// `url` is s3://BUCKET/FOLDER, and may end with options, as in
  /// `?endpoint=https://HOST:PORT&profile=NAME&region=NAME&timeout=20`. Makes no request. Throws
  /// InvalidArgument if the URL or an option is malformed, or if the URL has credentials in it.
  explicit S3Device(const std::string& url, S3Options options = S3Options::from_environment());
  ~S3Device() override;

  /// Creates the bucket if it does not exist.
  void prepare() override;
  void put(const std::string& name, Block bytes) override;
  /// Some servers ignore a write's condition, so the first call tests that on a hidden object.
  /// Throws IoError with ENOTSUP if the test fails.
  bool create(const std::string& name, Block bytes) override;
  void get(const std::string& name, std::uint64_t offset, MutableBlock out) const override;
  [[nodiscard]] Buffer get_start(const std::string& name, std::size_t most_bytes) const override;
  /// Makes no request for a name that `list` has returned.
  [[nodiscard]] std::uint64_t size_bytes(const std::string& name) const override;
  [[nodiscard]] std::vector<std::string> list(const std::string& folder) const override;
  void remove(const std::string& name) override;
  /// Deletes 1,000 objects with each request.
  void remove_many(std::span<const std::string> names) override;
  /// Whether the bucket's versioning is on or suspended.
  [[nodiscard]] bool keeps_removed() const override;
  [[nodiscard]] std::string disk() const override;
  [[nodiscard]] bool is_remote() const override { return true; }
  [[nodiscard]] double lag_seconds() const override;

 private:
  struct State;

  /// Runs `action(folder)`, and puts the device's URL and `call` in the message of what it throws.
  template <class Action>
  auto with_folder(const char* call, const std::string& name, Action action) const;

  std::shared_ptr<const State> state_;
};

/// Returns an opener for StoreOptions::open_device or a Vault. It opens s3:// URLs with `options`,
/// and paths as folders, and refuses other URLs.
DeviceOpener s3_opener(S3Options options = S3Options::from_environment());

}  // namespace shardwell

#ifndef SHARDWELL_SEPARATE_S3
#include "shardwell/impl/s3.hpp"
#endif
