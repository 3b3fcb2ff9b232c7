#pragma once

// A Backing that calls the functions of an sw_backing.

#include <cstdint>
#include <string>
#include <vector>

#include "arguments.hpp"
#include "shardwell/dedup/backing.hpp"

namespace shardwell::c {

class CallbackBacking final : public Backing {
 public:
  /// Throws InvalidArgument if one of the functions is NULL.
  explicit CallbackBacking(const sw_backing& callbacks) : to_{callbacks} {
    need(to_.put, "backing->put");
    need(to_.get, "backing->get");
    need(to_.size, "backing->size");
    need(to_.list, "backing->list");
    need(to_.remove, "backing->remove");
  }

  void put(const std::string& name, Block bytes) override {
    check_callback(to_.put(to_.context, name.c_str(), bytes.data(), bytes.size()), "put", name);
  }

  void get(const std::string& name, std::uint64_t offset, MutableBlock out) const override {
    check_callback(to_.get(to_.context, name.c_str(), offset, out.data(), out.size()), "get", name);
  }

  [[nodiscard]] std::uint64_t size_bytes(const std::string& name) const override {
    std::uint64_t size = 0;
    check_callback(to_.size(to_.context, name.c_str(), &size), "give the size of", name);
    return size;
  }

  [[nodiscard]] std::vector<std::string> list(const std::string& folder) const override {
    Listing listing;
    check_callback(to_.list(to_.context, folder.c_str(), add_name, &listing), "list", folder);
    // A listing with a gap could make gc delete what is needed, so this does not rely on the
    // callback to pass the failure on.
    check_callback(listing.status, "list", folder);
    return std::move(listing.names);
  }

  void remove(const std::string& name) override {
    const sw_status status = to_.remove(to_.context, name.c_str());
    if (status != SW_NOT_FOUND) check_callback(status, "remove", name);
  }

  [[nodiscard]] bool is_remote() const override { return to_.is_remote != 0; }

 private:
  struct Listing {
    std::vector<std::string> names;
    sw_status status = SW_OK;
  };

  static sw_status add_name(void* visitor, const char* name) noexcept {
    Listing& listing = *static_cast<Listing*>(visitor);
    const sw_status status = guard([&] { listing.names.emplace_back(text(name, "name")); });
    if (status != SW_OK) listing.status = status;
    return status;
  }

  sw_backing to_;
};

}  // namespace shardwell::c
