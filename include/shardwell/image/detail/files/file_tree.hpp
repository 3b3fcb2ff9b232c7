#pragma once

// Turns the folders of an untrusted file system into a tree that is safe to walk and to restore.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/image/detail/files/file_system.hpp"

namespace shardwell::detail::disk {

/// Gives the files of a FileSystem as TreeEntry, with a handle in place of a chunk's name. Names
/// are safe and ascend, and each folder has one place in the tree, so every walk ends. The methods
/// throw UnreliableLayout. Call it from one thread.
class FileTree {
 public:
  /// The caller keeps `files` alive.
  explicit FileTree(const FileSystem& files)
      : files_{&files}, top_{entry_of(files.root(), {"", files.root()})} {
    require(top_.is_folder(), "its root is no folder");
  }

  [[nodiscard]] const TreeEntry& top() const noexcept { return top_; }

  std::optional<TreeEntry> find(const TreeEntry& folder, const std::string& name) {
    if (!folder.is_folder() || !is_safe_name(name)) return std::nullopt;
    const std::optional<FolderEntry> found = files_->find(handle_of(folder), name);
    if (!found || !is_safe_name(found->name)) return std::nullopt;
    return entry_of(handle_of(folder), *found);
  }

  /// The entries of a folder. If some are damaged, the cursor gives the others and then throws.
  Cursor<TreeEntry> children(const TreeEntry& folder) {
    std::vector<FolderEntry> entries = files_->list(handle_of(folder));
    std::ranges::stable_sort(entries, {}, &FolderEntry::name);
    return [this, parent = handle_of(folder), entries = std::move(entries), next = std::size_t{0},
            damage = std::string{}]() mutable -> std::optional<TreeEntry> {
      while (next < entries.size()) {
        const FolderEntry& entry = entries[next++];
        try {
          require(is_safe_name(entry.name), "no file may have such a name");
          require(next == 1 || entry.name != entries[next - 2].name, "two files have one name");
          return entry_of(parent, entry);
        } catch (const UnreliableLayout& error) {
          std::string name = entry.name;
          std::ranges::replace(name, '\0', '?');
          damage +=
              (damage.empty() ? "its entry '" : "; its entry '") + name + "': " + error.what();
        }
      }
      if (!damage.empty()) throw UnreliableLayout{damage};
      return std::nullopt;
    };
  }

  [[nodiscard]] FileMap map(const TreeEntry& file) const { return files_->map(handle_of(file)); }

 private:
  static FileHandle handle_of(const TreeEntry& entry) { return key_of(entry.content.id); }

  TreeEntry entry_of(FileHandle parent, const FolderEntry& found) {
    FileFacts facts = files_->inspect(found.file);
    TreeEntry entry{found.name, std::move(facts.metadata), {Extent::Kind::kData, facts.size_bytes}};
    store_little(entry.content.id.bytes.data(), found.file);
    if (entry.is_folder()) {
      const std::pair place{parent, found.name};
      require(places_.try_emplace(facts.identity, place).first->second == place,
              "a folder is inside itself, or in two places");
    }
    return entry;
  }

  const FileSystem* files_;
  // For each folder that has been met, its parent and its name.
  std::map<std::uint64_t, std::pair<FileHandle, std::string>> places_;
  TreeEntry top_;
};

}  // namespace shardwell::detail::disk
