#pragma once

// The definitions of device/s3.hpp.

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/device/detail/s3/folder.hpp"
#include "shardwell/device/detail/url.hpp"
#include "shardwell/device/directory.hpp"
#include "shardwell/device/s3.hpp"
#include "shardwell/os/detail/per_process.hpp"

#ifdef SHARDWELL_SEPARATE_S3
#define SHARDWELL_S3_INLINE
#else
#define SHARDWELL_S3_INLINE inline
#endif

// NOLINTBEGIN(misc-definitions-in-headers): one source file includes this, or they are inline.
namespace shardwell {

struct S3Device::State {
  State(detail::DeviceUrl parsed, S3Options options)
      : url{std::move(parsed)}, folder{[this, given = std::move(options)](const auto*) {
          return std::make_shared<detail::s3::Folder>(url, given);
        }} {}

  detail::DeviceUrl url;
  detail::PerProcess<detail::s3::Folder> folder;
};

template <class Action>
auto S3Device::with_folder(const char* call, const std::string& name, Action action) const {
  const auto context = [&] {
    return state_->url.address() + ": " + call + (name.empty() ? "" : " ") + name + " failed: ";
  };
  try {
    return action(state_->folder.get());
  } catch (const NotFound& error) {
    throw NotFound{context() + error.what()};
  } catch (const IoError& error) {
    throw IoError{context() + detail::cause_of(error), error.number()};
  }
}

SHARDWELL_S3_INLINE S3Device::S3Device(const std::string& url, S3Options options) {
  detail::DeviceUrl parsed = detail::parse_device_url(url);
  if (!detail::is_s3_url(url))
    throw InvalidArgument{"an S3 device's URL starts with s3://, not " + parsed.protocol + "://"};
  state_ = std::make_shared<State>(std::move(parsed), std::move(options));
}

// The compiled library keeps its vtable private, so no inline code may refer to that.
SHARDWELL_S3_INLINE S3Device::~S3Device() = default;

SHARDWELL_S3_INLINE void S3Device::prepare() {
  with_folder("prepare", "", [](auto& folder) { folder.prepare(); });
}

SHARDWELL_S3_INLINE void S3Device::put(const std::string& name, Block bytes) {
  with_folder("put", name, [&](auto& folder) { folder.put(name, bytes); });
}

SHARDWELL_S3_INLINE bool S3Device::create(const std::string& name, Block bytes) {
  return with_folder("create", name, [&](auto& folder) { return folder.create(name, bytes); });
}

SHARDWELL_S3_INLINE void S3Device::get(const std::string& name, std::uint64_t offset,
                                       MutableBlock out) const {
  with_folder("get", name, [&](auto& folder) { folder.get(name, offset, out); });
}

SHARDWELL_S3_INLINE Buffer S3Device::get_start(const std::string& name,
                                               std::size_t most_bytes) const {
  return with_folder("get_start", name,
                     [&](auto& folder) { return folder.get_start(name, most_bytes); });
}

SHARDWELL_S3_INLINE std::uint64_t S3Device::size_bytes(const std::string& name) const {
  return with_folder("size_bytes", name, [&](auto& folder) { return folder.size_bytes(name); });
}

SHARDWELL_S3_INLINE std::vector<std::string> S3Device::list(const std::string& folder) const {
  return with_folder("list", folder, [&](auto& top) { return top.list(folder); });
}

SHARDWELL_S3_INLINE void S3Device::remove(const std::string& name) { remove_many({&name, 1}); }

SHARDWELL_S3_INLINE void S3Device::remove_many(std::span<const std::string> names) {
  with_folder("remove", names.size() == 1 ? names.front() : "",
              [&](auto& folder) { folder.remove(names); });
}

SHARDWELL_S3_INLINE bool S3Device::keeps_removed() const {
  return with_folder("keeps_removed", "", [](auto& folder) { return folder.keeps_removed(); });
}

SHARDWELL_S3_INLINE std::string S3Device::disk() const {
  const detail::DeviceUrl& url = state_->url;
  const std::string server = url.option("endpoint", url.option("profile"));
  return "s3://" + url.path.substr(0, url.path.find('/')) + (server.empty() ? "" : " at " + server);
}

SHARDWELL_S3_INLINE double S3Device::lag_seconds() const {
  return state_->folder.get().lag_seconds();
}

SHARDWELL_S3_INLINE DeviceOpener s3_opener(S3Options options) {
  // A store opens its devices at each refresh. Keeping them keeps their credentials, and what is
  // known of their outages.
  struct Opened {
    std::mutex mutex;
    std::map<std::string, std::shared_ptr<Device>> devices;
  };
  return [given = std::move(options), all = std::make_shared<detail::PerProcess<Opened>>()](
             const std::string& location) -> std::shared_ptr<Device> {
    if (!detail::is_url(location)) return std::make_shared<DirectoryDevice>(location);
    Opened& opened = all->get();
    const std::lock_guard lock{opened.mutex};
    if (!opened.devices.contains(location))
      opened.devices.emplace(location, std::make_shared<S3Device>(location, given));
    return opened.devices.at(location);
  };
}

}  // namespace shardwell
// NOLINTEND(misc-definitions-in-headers)
