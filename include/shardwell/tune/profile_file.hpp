#pragma once

// Finds, reads and writes profile files. No profile is loaded unless a program calls for it.

#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>

#include "shardwell/core/bytes.hpp"
#include "shardwell/core/error.hpp"
#include "shardwell/os/detail/file.hpp"
#include "shardwell/os/detail/folder.hpp"
#include "shardwell/os/detail/pending_file.hpp"
#include "shardwell/simd/dispatch.hpp"
#include "shardwell/tune/cpu_model.hpp"
#include "shardwell/tune/detail/profile_text.hpp"
#include "shardwell/tune/profile.hpp"

namespace shardwell::tune {

/// Receives a sentence that says why a profile was ignored.
using Warn = std::function<void(const std::string& message)>;

namespace detail {

inline void warn_on_stderr(const std::string& message) {
  std::fprintf(stderr, "shardwell: warning: %s\n", message.c_str());
}

inline constexpr std::string_view kProfilesFolder = "shardwell/profiles/";

/// Returns whether a file that fails to parse is a damaged profile, and so may be overwritten: it
/// is empty, still has a profile's first line, or is at the default path of this CPU's profile.
inline bool was_profile(const std::string& path) {
  if (path.ends_with(join({kProfilesFolder, cpu_model(), ".profile"}))) return true;
  std::array<std::byte, 4096> start{};
  const std::string_view text = as_text(Block{start}.first(File::open(path).read_some(start)));
  return text.empty() || text.find(join({kProfileMagic, " version="})) != std::string_view::npos;
}

/// Resolves the symlinks in `path` if it exists, so that saving a profile replaces a link's target
/// and not the link.
inline std::string link_target(const std::string& path) {
  std::error_code error;
  const std::string target = std::filesystem::canonical(path, error);
  return error ? path : target;
}

inline std::string environment(const char* variable) {
  const char* const value = std::getenv(variable);
  return value == nullptr ? "" : value;
}

}  // namespace detail

/// Returns the path of the user's profile, whether or not it exists: SHARDWELL_PROFILE, or else
/// shardwell/profiles/CPU.profile under XDG_CONFIG_HOME or ~/.config. Returns nothing if
/// SHARDWELL_PROFILE is `none`, or if there is no home folder.
inline std::optional<std::string> profile_path() {
  std::string setting = detail::environment("SHARDWELL_PROFILE");
  if (setting == "none") return std::nullopt;
  if (!setting.empty()) return setting;
  std::string folder = detail::environment("XDG_CONFIG_HOME");
  if (!folder.starts_with('/')) {
    const std::string home = detail::environment("HOME");
    if (home.empty()) return std::nullopt;
    folder = detail::join_path(home, ".config");
  }
  return detail::join_path(folder,
                           detail::join({detail::kProfilesFolder, cpu_model(), ".profile"}));
}

/// Reads a profile without installing it. Throws IoError or FormatError.
inline Profile read_profile(const std::string& path) {
  constexpr std::size_t kLongestBytes = std::size_t{1} << 20U;
  // A blocking open of a named pipe would wait for a writer.
  const auto file = detail::File::open(path, detail::kNonblockingFlags);
  if (!file.status().is_file()) throw FormatError{"it is not a file"};
  return detail::parse_profile(as_text(file.read_all(kLongestBytes)));
}

/// Writes `profile` atomically, creating its folders. If `path` holds a valid profile for the same
/// CPU and instruction set, its choices for other cases are kept. Throws IoError if the write
/// fails, or if `path` holds something that is not a profile.
inline void save_profile(const Profile& profile, const std::string& path) {
  Profile merged{profile.cpu, profile.isa};
  if (const auto found = detail::status_of(path)) {
    if (!found->is_file()) {
      throw IoError{"cannot write a profile over " + path, found->is_folder() ? EISDIR : EEXIST};
    }
    try {
      const Profile old = read_profile(path);
      if (old.cpu == profile.cpu && old.isa == profile.isa) merged = old;
    } catch (const FormatError&) {
      // A damaged profile is replaced, but an unrelated file must not be.
      if (!detail::was_profile(path)) {
        throw IoError{"will not write over " + path + ", which is not a profile", EEXIST};
      }
    }
  }
  for (const BackendChoice& choice : profile.backends) merged.set(choice);
  for (const KernelChoice& choice : profile.kernels) merged.set(choice);
  detail::make_folders(detail::parent_path(path));
  detail::PendingFile pending{detail::link_target(path)};
  pending.file().write(as_block(detail::format_profile(merged)));
  pending.commit();
}

/// Reads, installs and returns the profile at `path`. If it is missing, damaged or from another
/// CPU, calls `warn` and returns nothing. If SHARDWELL_ISA forces another instruction set than the
/// profile's, returns nothing without a warning.
inline std::optional<Profile> load_profile(const std::string& path,
                                           const Warn& warn = detail::warn_on_stderr) {
  try {
    Profile profile = read_profile(path);
    const bool overruled = simd::isa_is_forced() && profile.isa != simd::active_isa();
    if (overruled && profile.cpu == cpu_model()) return std::nullopt;
    install(profile);
    return profile;
  } catch (const Error& error) {
    warn("ignoring the tuning profile " + path + ": " + error.what() +
         ". Run `shardwell tune` to replace it, or delete it");
    return std::nullopt;
  }
}

/// Like `load_profile` for profile_path(), but does not warn if there is no such file.
inline std::optional<Profile> load_user_profile(const Warn& warn = detail::warn_on_stderr) {
  const auto path = profile_path();
  if (!path || !detail::is_reachable(*path)) return std::nullopt;
  return load_profile(*path, warn);
}

}  // namespace shardwell::tune
