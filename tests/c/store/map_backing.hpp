#pragma once

#include <cstdint>
#include <cstring>
#include <map>
#include <mutex>
#include <new>
#include <set>
#include <string>

#include "c/support.hpp"

namespace shardwell::c_test {

/// An sw_backing in memory. Like one in C, it reports a failed allocation with a status.
class MapBacking {
 public:
  std::map<std::string, Bytes> objects;
  sw_status put_status = SW_OK;
  sw_status chunk_read_status = SW_OK;
  const sw_backing callbacks{this, put, get, size, list, remove, 0};

 private:
  template <class Step>
  static sw_status locked(void* context, const Step& step) {
    MapBacking& self = *static_cast<MapBacking*>(context);
    const std::lock_guard lock{self.mutex_};
    try {
      return step(self);
    } catch (const std::bad_alloc&) {
      return SW_OUT_OF_MEMORY;
    }
  }

  static sw_status put(void* context, const char* name, const void* bytes, std::size_t length) {
    return locked(context, [&](MapBacking& self) {
      const auto* const first = static_cast<const std::uint8_t*>(bytes);
      if (self.put_status == SW_OK)
        self.objects.insert_or_assign(name, Bytes(first, first + length));
      return self.put_status;
    });
  }

  static sw_status get(void* context, const char* name, std::uint64_t offset, void* out,
                       std::size_t length) {
    return locked(context, [&](MapBacking& self) -> sw_status {
      const auto found = self.objects.find(name);
      if (found == self.objects.end()) return SW_NOT_FOUND;
      if (self.chunk_read_status != SW_OK && found->first.starts_with("chunks/")) {
        return self.chunk_read_status;
      }
      if (offset + length > found->second.size()) return SW_IO_ERROR;
      if (length != 0) std::memcpy(out, found->second.data() + offset, length);
      return SW_OK;
    });
  }

  static sw_status size(void* context, const char* name, std::uint64_t* length) {
    return locked(context, [&](MapBacking& self) {
      const auto found = self.objects.find(name);
      if (found == self.objects.end()) return SW_NOT_FOUND;
      *length = found->second.size();
      return SW_OK;
    });
  }

  static sw_status list(void* context, const char* folder, sw_name_fn visit, void* visitor) {
    return locked(context, [&](MapBacking& self) {
      const std::string prefix = *folder == '\0' ? "" : std::string{folder} + "/";
      std::set<std::string> names;
      for (const auto& [name, bytes] : self.objects) {
        if (!name.starts_with(prefix)) continue;
        names.insert(name.substr(prefix.size(), name.find('/', prefix.size()) - prefix.size()));
      }
      // The status is dropped on purpose: the library must notice a gap by itself.
      for (const std::string& name : names) visit(visitor, name.c_str());
      return SW_OK;
    });
  }

  static sw_status remove(void* context, const char* name) {
    return locked(context, [&](MapBacking& self) {
      self.objects.erase(name);
      return SW_OK;
    });
  }

  std::mutex mutex_;
};

}  // namespace shardwell::c_test
