#pragma once

// Arranges the members of a tar stream, which come in any order, as a tree in memory.

#include <cstddef>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/archive/detail/tar/member.hpp"
#include "shardwell/archive/detail/tree.hpp"
#include "shardwell/os/detail/path.hpp"

namespace shardwell::detail::tar {

/// What a member describes, and its hard links share, as the names of a file share its inode.
struct Inode {
  Metadata metadata;
  Extent content{};
  /// If its data was passed over because of an exclude pattern, the name that the data came under.
  std::string skipped_as{};
  std::size_t names = 0;  ///< How many names it has in the snapshot, once those are counted.
};

/// One name in the tree.
struct Branch {
  std::shared_ptr<Inode> inode;  ///< Null for a folder that only the names below it imply.
  std::map<std::string, std::unique_ptr<Branch>> children;

  [[nodiscard]] bool is_folder() const noexcept {
    return !inode || inode->metadata.type == FileType::kFolder;
  }
};

/// Returns a member's name without a leading slash and without empty or "." parts. The top of the
/// stream has the empty name. Throws FormatError if the name could lead out of it.
inline std::string clean_name(const Member& member) {
  const std::vector<std::string> parts = split_path(member.name);
  if (parts.size() > kMaxDepth) member.refuse("is nested too deeply");
  std::string name;
  for (const std::string& part : parts) {
    if (!is_safe_name(part)) member.refuse("has .. in its name, and could lead out of the top");
    name = join_path(name, part);
  }
  return name;
}

class MemberTree {
 public:
  /// Puts `member` at its `clean_name`, in place of any earlier one, and returns its inode. Throws
  /// FormatError if it is below something that is not a folder, or is a link to no earlier member.
  std::shared_ptr<Inode> add(const Member& member, const std::string& name) {
    std::shared_ptr<Inode> inode = member.hard_link.empty()
                                       ? std::make_shared<Inode>(Inode{member.metadata})
                                       : linked_inode(member);
    Branch* branch = &top_;
    for (const std::string& part : split_path(name)) {
      if (!branch->is_folder()) member.refuse("is below " + non_folder(*branch->inode));
      std::unique_ptr<Branch>& child = branch->children[part];
      if (!child) child = std::make_unique<Branch>();
      branch = child.get();
    }
    if (!member.is_folder()) {
      if (name.empty()) member.refuse("is the top of the stream, and is not a folder");
      // Only a folder that was a member itself can be replaced by a later one.
      if (!branch->inode && !branch->children.empty())
        member.refuse("is " + non_folder(*inode) + ", and earlier members are below it");
      branch->children.clear();
    }
    return branch->inode = std::move(inode);
  }

  /// Returns what is at `name`, or null. Symlinks are not followed.
  [[nodiscard]] Branch* find(const std::string& name) {
    Branch* branch = &top_;
    for (const std::string& part : split_path(name)) {
      const auto child = branch->children.find(part);
      if (child == branch->children.end()) return nullptr;
      branch = child->second.get();
    }
    return branch;
  }

  [[nodiscard]] bool empty() const noexcept { return !top_.inode && top_.children.empty(); }

 private:
  static std::string non_folder(const Inode& inode) {
    return inode.metadata.type == FileType::kSymlink ? "a symlink, which could lead out of the top"
                                                     : "a file that is not a folder";
  }

  [[nodiscard]] std::shared_ptr<Inode> linked_inode(const Member& link) {
    const Branch* target = find(link.hard_link);
    const std::string what = "is a hard link to '" + link.hard_link + "', which is ";
    if (target == nullptr) link.refuse(what + "not an earlier member");
    if (target->is_folder()) link.refuse(what + "a folder");
    return target->inode;
  }

  Branch top_;
};

}  // namespace shardwell::detail::tar
