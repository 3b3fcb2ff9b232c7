#pragma once

#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <filesystem>
#include <string>
#include <system_error>
#include <vector>

namespace shardwell::detail {

/// Names the disk under the file system `device`. Partitions of one disk get one name, and so do
/// volumes that the kernel maps onto one disk. Anything else is named by its file system.
inline std::string disk_under(dev_t device) {
  namespace fs = std::filesystem;
  const std::string number = std::to_string(major(device)) + ":" + std::to_string(minor(device));
  std::error_code error;
  fs::path node = fs::canonical("/sys/dev/block/" + number, error);
  if (error) return "file system " + number;
  for (;;) {
    if (fs::exists(node / "partition", error)) node = node.parent_path();
    const std::vector<fs::path> below(fs::directory_iterator{node / "slaves", error}, {});
    fs::path next = below.size() == 1 ? fs::canonical(below.front(), error) : fs::path{};
    if (next.empty()) return node.filename().string();
    node = std::move(next);
  }
}

}  // namespace shardwell::detail
