#pragma once

// Looks up this machine's users and groups by name.

#include <grp.h>
#include <pwd.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "shardwell/core/detail/require_cpp20.hpp"

namespace shardwell::detail {

/// Room for the text of one account. That of a group lists all its members.
inline constexpr std::size_t kAccountTextBytes = std::size_t{256} << 10U;

inline std::optional<std::uint32_t> id_of_user(const char* name) {
  passwd entry{};
  passwd* found = nullptr;
  std::vector<char> text(kAccountTextBytes);
  ::getpwnam_r(name, &entry, text.data(), text.size(), &found);
  return found == nullptr ? std::nullopt : std::optional{found->pw_uid};
}

inline std::optional<std::uint32_t> id_of_group(const char* name) {
  group entry{};
  group* found = nullptr;
  std::vector<char> text(kAccountTextBytes);
  ::getgrnam_r(name, &entry, text.data(), text.size(), &found);
  return found == nullptr ? std::nullopt : std::optional{found->gr_gid};
}

}  // namespace shardwell::detail
