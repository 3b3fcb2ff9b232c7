// For parsers.cpp: partition tables and file systems.

constexpr std::size_t kSectorBytes = 512;

/// Lists `folder` and what is below it, looks each name up, and reads the start of each file.
void walk_files(const disk::Slice& slice, disk::FileTree& tree, const TreeEntry& folder,
                std::size_t& entries_left) {
  for (const auto next = tree.children(folder); entries_left > 0;) {
    const std::optional<TreeEntry> entry = next();
    if (!entry) return;
    --entries_left;
    require(is_safe_name(entry->name));
    failure_of([&] {
      tree.find(folder, entry->name);
      if (entry->is_folder()) walk_files(slice, tree, *entry, entries_left);
      if (entry->metadata.type != FileType::kFile) return;
      const disk::FileMap map = tree.map(*entry);
      require(map.size_bytes() == entry->content.size &&
              map.data().size_bytes() <= map.size_bytes());
      static_cast<void>(map.read(slice, {0, std::min<std::uint64_t>(map.size_bytes(), 70'000)}));
    });
  }
}

/// The input is a sparse disk: its size in sectors, and then the number and bytes of each non-zero
/// sector.
void parse_disk(Block bytes) {
  WireReader in{bytes, "disk"};
  const std::uint64_t size_bytes = std::uint64_t{in.fixed<std::uint16_t>()} * kSectorBytes;
  std::map<std::uint64_t, Block> sectors;
  while (in.rest().size() >= 2 + kSectorBytes) {
    const std::uint64_t offset = in.fixed<std::uint16_t>() * kSectorBytes;
    sectors[offset] = in.raw(kSectorBytes);
  }
  const disk::ReadAt read = [&](std::uint64_t offset, MutableBlock out) {
    require(offset <= size_bytes && out.size() <= size_bytes - offset);
    std::ranges::fill(out, std::byte{0});
    for (auto next = sectors.lower_bound(offset - offset % kSectorBytes);
         next != sectors.end() && next->first < offset + out.size(); ++next) {
      const Block from = next->second.subspan(std::max(offset, next->first) - next->first);
      const MutableBlock to = out.subspan(std::max(offset, next->first) - offset);
      copy_bytes(from.first(std::min(from.size(), to.size())), to);
    }
  };
  disk::read_layout(read, size_bytes);
  for (const disk::Partition& partition : disk::find_partitions({read, {0, size_bytes}})) {
    failure_of([&] {
      const disk::Slice slice{read, partition};
      const auto files = disk::open_file_system(slice);
      disk::doubts_about(slice, *files);
      disk::FileTree tree{*files};
      std::size_t entries_left = 200;
      walk_files(slice, tree, tree.top(), entries_left);
    });
  }
}
