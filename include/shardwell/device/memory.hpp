#pragma once

// The simplest Device, and the example to start from when writing another.

#include <cerrno>
#include <cstdint>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "shardwell/core/error.hpp"
#include "shardwell/device/device.hpp"

namespace shardwell {

/// Keeps its objects in memory until it is destroyed. It is meant for tests and benchmarks.
class MemoryDevice : public Device {
 public:
  void prepare() override {}

  void put(const std::string& name, Block bytes) override {
    const std::lock_guard lock{mutex_};
    objects_[name] = detail::to_buffer(bytes);
  }

  bool create(const std::string& name, Block bytes) override {
    const std::lock_guard lock{mutex_};
    return objects_.try_emplace(name, detail::to_buffer(bytes)).second;
  }

  void get(const std::string& name, std::uint64_t offset, MutableBlock out) const override {
    const std::lock_guard lock{mutex_};
    const Block object = find(name);
    if (offset > object.size() || out.size() > object.size() - offset) {
      throw IoError{"cannot read past the end of " + name, ENODATA};
    }
    detail::copy_bytes(object.subspan(offset, out.size()), out);
  }

  [[nodiscard]] std::uint64_t size_bytes(const std::string& name) const override {
    const std::lock_guard lock{mutex_};
    return find(name).size();
  }

  [[nodiscard]] std::vector<std::string> list(const std::string& folder) const override {
    const std::lock_guard lock{mutex_};
    const std::string prefix = folder.empty() ? "" : folder + "/";
    std::set<std::string> names;
    auto object = objects_.lower_bound(prefix);
    for (; object != objects_.end() && object->first.starts_with(prefix); ++object) {
      const std::string rest = object->first.substr(prefix.size());
      names.insert(rest.substr(0, rest.find('/')));
    }
    return {names.begin(), names.end()};
  }

  void remove(const std::string& name) override {
    const std::lock_guard lock{mutex_};
    objects_.erase(name);
  }

  [[nodiscard]] std::string disk() const override { return "memory"; }

 private:
  [[nodiscard]] Block find(const std::string& name) const {
    const auto found = objects_.find(name);
    if (found == objects_.end()) throw NotFound{"there is no object " + name};
    return found->second;
  }

  mutable std::mutex mutex_;
  std::map<std::string, Buffer> objects_;
};

}  // namespace shardwell
