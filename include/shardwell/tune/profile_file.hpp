#pragma once

// Where profiles are kept, and reading and writing them. Nothing here runs unless it is called.

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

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

/// Whether a file that cannot be read as a profile is one that has been damaged: it is empty, still
/// has the first line of one, or is in the folder that only profiles are kept in.
inline bool was_profile(const std::string& path) {
  if (path.ends_with(join({kProfilesFolder, cpu_model(), ".profile"}))) return true;
  std::array<std::byte, 4096> start{};
  const std::string_view text = as_text(Block{start}.first(File::open(path).read_some(start)));
  return text.empty() || text.find(join({kProfileMagic, " version="})) != std::string_view::npos;
}

/// The file that `path` leads to, so that replacing it leaves a symbolic link as it is.
inline std::string link_target(const std::string& path) {
  std::array<char, PATH_MAX> target{};
  return ::realpath(path.c_str(), target.data()) != nullptr ? target.data() : path;
}

inline std::string environment(const char* variable) {
  const char* const value = std::getenv(variable);
  return value == nullptr ? "" : value;
}

}  // namespace detail

/// Where the user's profile is, or would be: SHARDWELL_PROFILE, or else
/// shardwell/profiles/CPU.profile under XDG_CONFIG_HOME or ~/.config. Nothing if SHARDWELL_PROFILE
/// is `none`, or if there is no home folder.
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
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  const auto file = detail::File::open(path, O_RDONLY | O_NONBLOCK);
  if (!S_ISREG(file.status().st_mode)) throw FormatError{"it is not a file"};
  return detail::parse_profile(as_text(file.read_all(kLongestBytes)));
}

/// Writes `profile` atomically, making the folders. If `path` holds a good profile of the same CPU,
/// its choices for other cases are kept. Throws IoError, also if `path` holds anything else.
inline void save_profile(const Profile& profile, const std::string& path) {
  Profile merged{profile.cpu, profile.isa};
  if (const auto found = detail::status_of(path)) {
    if (!S_ISREG(found->st_mode)) {
      throw IoError{"cannot write a profile over " + path,
                    S_ISDIR(found->st_mode) ? EISDIR : EEXIST};
    }
    try {
      const Profile old = read_profile(path);
      if (old.cpu == profile.cpu && old.isa == profile.isa) merged = old;
    } catch (const FormatError&) {
      // Tuning again is the cure for a damaged profile, but this may be some other file.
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

/// Reads and installs the profile at `path`. One that is missing, damaged or from another CPU is
/// ignored with a warning, and one that SHARDWELL_ISA overrules without; the result is then empty.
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

/// Loads the profile at profile_path(). Having none is no cause for a warning.
inline std::optional<Profile> load_user_profile(const Warn& warn = detail::warn_on_stderr) {
  const auto path = profile_path();
  if (!path || ::access(path->c_str(), F_OK) != 0) return std::nullopt;
  return load_profile(*path, warn);
}

}  // namespace shardwell::tune
