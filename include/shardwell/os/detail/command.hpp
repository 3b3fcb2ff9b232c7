#pragma once

// Runs a child process and reads its output.

#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "shardwell/core/detail/pinned.hpp"
#include "shardwell/os/detail/file.hpp"

namespace shardwell::detail {

/// Reads once from a pipe or a device, and returns the count: zero at the end. Returns nothing if
/// no data arrives within 100 ms, so that the caller can check whether it has been cancelled.
inline std::optional<std::size_t> read_if_ready(const File& file, MutableBlock out) {
  constexpr int kPatienceMilliseconds = 100;
  pollfd wanted{file.descriptor(), POLLIN, 0};
  if (system_call("read", file.path(), [&] { return ::poll(&wanted, 1, kPatienceMilliseconds); }) ==
      0) {
    return std::nullopt;
  }
  return file.read_some(out);
}

/// This process's environment without the variables that give a store's password or say where it
/// is, such as SHARDWELL_PASSWORD and SHARDWELL_NEW_PASSWORD_FILE. It ends with a null.
inline std::vector<char*> environment_without_passwords() {
  std::vector<char*> kept;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view text{*entry};
    const std::string_view name = text.substr(0, text.find('='));
    if (!name.starts_with("SHARDWELL_") || name.find("PASSWORD") == std::string_view::npos) {
      kept.push_back(*entry);
    }
  }
  kept.push_back(nullptr);
  return kept;
}

/// A child process whose standard output is read through a pipe. It does not inherit the variables
/// that hold passwords. The destructor kills it if it is still running.
class Command : Pinned {
 public:
  explicit Command(std::vector<std::string> arguments) {
    if (arguments.empty()) throw InvalidArgument{"no command was given"};
    name_ = arguments.front();
    std::array<int, 2> ends{};
    system_call("run", name_, [&] { return ::pipe2(ends.data(), O_CLOEXEC); });
    output_ = {ends[0], "the output of " + name_};
    const File input{ends[1], name_};
    std::vector<char*> pointers;
    pointers.reserve(arguments.size() + 1);
    for (std::string& argument : arguments) pointers.push_back(argument.data());
    pointers.push_back(nullptr);
    const std::vector<char*> environment = environment_without_passwords();

    posix_spawn_file_actions_t actions;
    ::posix_spawn_file_actions_init(&actions);
    ::posix_spawn_file_actions_adddup2(&actions, input.descriptor(), STDOUT_FILENO);
    // Python ignores SIGPIPE and SIGXFSZ, and the child would inherit that, so they are reset.
    sigset_t restored;
    ::sigemptyset(&restored);
    ::sigaddset(&restored, SIGPIPE);
    ::sigaddset(&restored, SIGXFSZ);
    posix_spawnattr_t attributes;
    ::posix_spawnattr_init(&attributes);
    ::posix_spawnattr_setsigdefault(&attributes, &restored);
    ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
    const int number = ::posix_spawnp(&id_, name_.c_str(), &actions, &attributes, pointers.data(),
                                      environment.data());
    ::posix_spawnattr_destroy(&attributes);
    ::posix_spawn_file_actions_destroy(&actions);
    if (number != 0) throw IoError{"cannot run " + name_, number};
  }

  ~Command() {
    if (id_ == 0) return;
    ::kill(id_, SIGKILL);
    ::waitpid(id_, nullptr, 0);
  }

  /// Like `read_if_ready`, but returns zero only once the command has exited. Throws Error if the
  /// command failed or was killed.
  std::optional<std::size_t> read(MutableBlock out) {
    const auto count = read_if_ready(output_, out);
    if (count != 0) return count;
    int status = 0;
    if (system_call("wait for", name_, [&] { return ::waitpid(id_, &status, WNOHANG); }) == 0) {
      ::poll(nullptr, 0, 2);
      return std::nullopt;
    }
    id_ = 0;
    if (status == 0) return 0;
    throw Error{"the command " + name_ +
                (WIFEXITED(status) ? " failed with status " + std::to_string(WEXITSTATUS(status))
                                   : " was killed by signal " + std::to_string(WTERMSIG(status))) +
                ", so no snapshot was made"};
  }

 private:
  std::string name_;
  File output_;
  pid_t id_ = 0;
};

}  // namespace shardwell::detail
