#pragma once

// Defines the functions of archive/partition.hpp.

#include "shardwell/archive/partition.hpp"

#include "shardwell/archive/detail/restore.hpp"
#include "shardwell/archive/detail/select.hpp"
#include "shardwell/image/detail/partition_source.hpp"

namespace shardwell {

SHARDWELL_INLINE std::vector<PartitionInfo> list_partitions(const Store& store,
                                                            std::string_view snapshot) {
  detail::Session& session = *detail::session_of(store);
  const detail::SnapshotRoot root = detail::select_one(session, snapshot);
  return detail::describe_partitions(detail::ImageDisk{session.chunks(), root});
}

SHARDWELL_INLINE PartitionReader::PartitionReader(const Store& store, std::string_view snapshot,
                                                  std::uint32_t number)
    : session_{detail::session_of(store)},
      snapshot_{std::make_shared<detail::SnapshotRoot>(detail::select_one(*session_, snapshot))},
      number_{number},
      warnings_{detail::PartitionSource{session_->chunks(), *snapshot_, number}.warnings()} {}

SHARDWELL_INLINE Cursor<Entry> PartitionReader::list(std::string_view path, bool recursive) const {
  const auto source =
      std::make_shared<detail::PartitionSource>(session_->chunks(), *snapshot_, number_);
  detail::PartitionListing listing{source, source->locate(path), recursive};
  return detail::cursor_of(session_, [listing]() mutable { return listing.next(); });
}

SHARDWELL_INLINE void PartitionReader::read(std::string_view path,
                                            const std::function<void(Block)>& sink,
                                            Progress* progress) const {
  detail::PartitionSource source{session_->chunks(), *snapshot_, number_};
  source.read(source.locate(path), session_->reading_threads(), detail::or_no_progress(progress),
              sink);
}

SHARDWELL_INLINE RestoreReport PartitionReader::restore(const std::string& target,
                                                        const RestoreOptions& options,
                                                        Progress* progress) const {
  detail::PartitionSource source{session_->chunks(), *snapshot_, number_};
  return detail::restore(*session_, source, target, options, detail::or_no_progress(progress));
}

}  // namespace shardwell
