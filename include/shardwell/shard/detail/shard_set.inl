// The longer methods of ShardSet. Only shard_set.hpp includes this.

namespace shardwell {

inline std::vector<std::size_t> ShardSet::missing() const {
  std::vector<std::size_t> positions;
  const auto absent = [&](std::size_t index) { return !open_->sources[index]; };
  for (std::size_t position = 0; position < object().n; ++position) {
    if (std::ranges::all_of(sources_of(position), absent)) positions.push_back(position);
  }
  return positions;
}

inline void ShardSet::require_within(std::uint64_t offset, std::uint64_t size_bytes) const {
  if (offset <= object().size_bytes && size_bytes <= object().size_bytes - offset) return;
  throw InvalidArgument{"cannot read " + std::to_string(size_bytes) + " bytes at offset " +
                        std::to_string(offset) + ": the object has " +
                        std::to_string(object().size_bytes)};
}

inline void ShardSet::require_held(std::uint64_t size_bytes) const {
  if (size_bytes <= open_->roster.held_bytes) return;
  throw Unrecoverable{"cannot recover " + std::to_string(size_bytes) + " bytes of object " +
                      object().id.hex() + " (" + object().code + ") from shards that hold only " +
                      std::to_string(open_->roster.held_bytes) + open_->log->lines(open_->sources)};
}

inline void ShardSet::require_range(std::uint64_t offset, std::uint64_t size_bytes) const {
  require_within(offset, size_bytes);
  // A tiny object fits in fewer shards, but what a decode needs should not depend on the length.
  if (size_bytes == object().size_bytes) {
    if (const auto lost = missing(); !code().can_recover(lost)) {
      const std::size_t found = object().n - lost.size();
      throw Unrecoverable{
          "cannot recover object " + object().id.hex() + " (" + object().code + ") from " +
          std::to_string(found) + " of its " + std::to_string(object().n) + " shards: it needs " +
          (found < object().k ? "at least " + std::to_string(object().k) : "others") +
          ". There is none for " + detail::list_positions(lost) +
          open_->log->lines(open_->sources)};
    }
  }
  require_held(size_bytes);
}

inline void ShardSet::read(std::uint64_t offset, MutableBlock out) const {
  require_within(offset, out.size());
  detail::RangeReader reader{*open_, offset, out.size()};
  while (const std::size_t size = reader.next_bytes()) {
    reader.read_next(out.first(size));
    out = out.subspan(size);
  }
}

inline Buffer ShardSet::decode() const {
  require_range(0, size_bytes());
  Buffer data(size_bytes());
  read(0, data);
  return data;
}

inline void ShardSet::stream(std::uint64_t offset, std::uint64_t size_bytes,
                             const std::function<void(Block)>& sink) const {
  require_range(offset, size_bytes);
  detail::RangeReader reader{*open_, offset, size_bytes};
  Buffer buffer(std::min<std::uint64_t>(size_bytes, open_->layout.segment_bytes()));
  while (const std::size_t size = reader.next_bytes()) {
    const MutableBlock part = MutableBlock{buffer}.first(size);
    reader.read_next(part);
    sink(part);
  }
}

inline ShardCheck ShardSet::check(Progress* progress, MutableBlock data) const {
  if (!data.empty() && data.size() != size_bytes()) {
    throw InvalidArgument{"the buffer has " + std::to_string(data.size()) +
                          " bytes, and the object has " + std::to_string(size_bytes())};
  }
  for (const auto& source : open_->sources) {
    if (source) source->uncache();
  }
  detail::FaultLog log;
  detail::Audit audit{*open_, log, data};
  const bool recoverable = audit.run(detail::or_unwatched(progress));
  open_->log->condemn(audit.wrong_blocks());
  return {adopt(log), recoverable && code().can_recover(missing()), audit.disputed()};
}

inline ShardCheck ShardSet::audit() const {
  detail::FaultLog log;
  const bool disputed = !detail::audit_signatures(*open_, log);
  return {adopt(log), !disputed && code().can_recover(missing()), disputed};
}

/// Remembers what one pass found, and returns the positions for which it found no flawless source.
inline std::vector<ShardFault> ShardSet::adopt(const detail::FaultLog& log) const {
  std::vector<ShardFault> faults;
  const auto reasons = log.reasons();
  for (const auto& [index, reason] : reasons) open_->log->note(index, reason);
  for (std::size_t position = 0; position < object().n; ++position) {
    const auto holders = sources_of(position);
    if (std::ranges::all_of(holders, [&](std::size_t index) { return reasons.contains(index); })) {
      faults.push_back({position, holders.empty() ? detail::kMissing : reasons.at(holders[0])});
    }
  }
  return faults;
}

inline void ShardSet::put_in_order(std::vector<std::size_t>& positions) const {
  std::ranges::sort(positions);
  positions.erase(std::unique(positions.begin(), positions.end()), positions.end());
  if (!positions.empty() && positions.back() >= object().n) {
    throw InvalidArgument{"there is no position " + std::to_string(positions.back()) + ": " +
                          object().code + " has 0 to " + std::to_string(object().n - 1)};
  }
}

/// What to read to have `positions` without the `absent` ones, if that can be done. Both ascend.
inline std::optional<std::vector<std::size_t>> ShardSet::cheapest_reads(
    const std::vector<std::size_t>& positions, const std::vector<std::size_t>& absent) const {
  const detail::ReadCosts costs{open_->roster, open_->sources};
  for (const double ceiling : costs.ceilings) {
    std::set<std::size_t> reads;
    detail::Erasures erasures;
    for (std::size_t position = 0; position < object().n; ++position) {
      const bool wanted = std::ranges::binary_search(positions, position);
      if (std::ranges::binary_search(absent, position) || costs.is_above(ceiling, position)) {
        (wanted ? erasures.lost : erasures.unavailable).push_back(position);
      } else if (wanted) {
        reads.insert(position);
      }
    }
    if (const auto plan = open_->plans.get(code(), erasures, costs.of)) {
      reads.insert(plan->reads().begin(), plan->reads().end());
      return std::vector<std::size_t>{reads.begin(), reads.end()};
    }
  }
  return std::nullopt;
}

/// Whether computing `positions` from the other shards takes enough of them to give all the data,
/// as it does in an MDS code. Also true if `positions` cannot be had at all.
inline bool ShardSet::rebuild_reads_all_data(const std::vector<std::size_t>& positions) const {
  const std::vector<std::size_t> absent = missing();
  if (!code().can_recover(absent)) return !cheapest_reads(positions, absent);
  std::vector<std::size_t> unread;
  std::ranges::set_union(positions, absent, std::back_inserter(unread));
  const auto reads = cheapest_reads(positions, unread);
  if (!reads) return true;
  if (reads->size() < object().k) return false;
  unread.clear();
  for (std::size_t position = 0; position < object().n; ++position) {
    if (!std::ranges::binary_search(*reads, position)) unread.push_back(position);
  }
  return code().can_recover(unread);
}

inline std::vector<std::size_t> ShardSet::reads_to_rebuild(
    std::vector<std::size_t> positions) const {
  put_in_order(positions);
  const std::vector<std::size_t> absent = missing();
  if (auto reads = cheapest_reads(positions, absent)) return std::move(*reads);
  throw Unrecoverable{"cannot rebuild " + detail::list_positions(positions) + " of object " +
                      object().id.hex() + " (" + object().code + "): there is no shard for " +
                      detail::list_positions(absent)};
}

inline Buffer ShardSet::rebuild(std::size_t position) const {
  Buffer shard;
  // No more is reserved than one segment justifies, whatever size the label claims.
  shard.reserve(std::min<std::uint64_t>(shard_bytes(), 2 * open_->layout.segment_bytes()));
  rebuild({position}, [&](std::size_t /*position*/, Block bytes) { detail::append(shard, bytes); });
  return shard;
}

inline void ShardSet::rebuild(std::vector<std::size_t> positions,
                              const std::function<void(std::size_t, Block)>& sink,
                              GoodParity parity) const {
  put_in_order(positions);
  if (positions.empty()) return;
  // Only all of the data can be held against the id, which a local repair is meant not to read.
  const bool checks_id = object().named_by_content && rebuild_reads_all_data(positions);
  if (checks_id) require_range(0, size_bytes());
  const detail::ShardLayout& layout = open_->layout;
  const auto send_labels = [&] {
    for (const std::size_t at : positions) sink(at, detail::write_label(object(), at));
  };
  send_labels();
  detail::StripeReader reader{*open_, *open_->log};
  detail::WholeStripe whole{*open_};
  std::vector<Buffer> runs(positions.size());
  std::vector<detail::TrailerWriter> trailers;
  trailers.reserve(positions.size());
  for (const std::size_t at : positions)
    trailers.emplace_back(code(), object(), open_->label_checksums[at]);
  const std::size_t run_stripes = layout.run_stripes(object().n);
  for (std::uint64_t stripe = 0; stripe < layout.stripes(); ++stripe) {
    reader.seek(stripe, layout.stripes());
    const bool recovered = checks_id ? whole.load(reader, stripe)
                           : parity == GoodParity::kKeep
                               ? reader.recover(positions)
                               : reader.recover_with_fresh_parity(positions);
    if (!recovered) reader.fail();
    const bool run_ends = (stripe + 1) % run_stripes == 0 || stripe + 1 == layout.stripes();
    for (std::size_t i = 0; i < positions.size(); ++i) {
      const auto [bytes, hash] = checks_id && positions[i] >= object().k
                                     ? detail::GoodBlock{whole.block(positions[i]),
                                                         detail::xxh3(whole.block(positions[i]))}
                                     : reader.block(positions[i]);
      if (stripe == 0)
        runs[i].reserve(layout.run_bytes(0, std::min(run_stripes, layout.stripes())));
      detail::append(runs[i], bytes);
      trailers[i].add(bytes);
      detail::WireWriter{runs[i]}.fixed(
          detail::block_checksum(open_->label_checksums[positions[i]], stripe, hash));
      if (!run_ends) continue;
      sink(positions[i], runs[i]);
      runs[i].clear();
    }
  }
  if (checks_id && whole.contradicts_id()) {
    throw Unrecoverable{"cannot rebuild from the shards of object " + object().id.hex() +
                        ": their data does not match its id, so one of them was miscomputed"};
  }
  for (std::size_t i = 0; i < positions.size() && layout.trailer_bytes() != 0; ++i) {
    sink(positions[i], trailers[i].finish());
  }
  send_labels();
}

inline std::vector<ShardFault> ShardSet::faults() const {
  const auto reasons = open_->log->reasons();
  std::vector<ShardFault> found;
  for (std::size_t position = 0; position < object().n && !reasons.empty(); ++position) {
    const auto holders = sources_of(position);
    const auto bad = std::ranges::find_if(holders, [&](auto i) { return reasons.contains(i); });
    if (bad != holders.end()) found.push_back({position, reasons.at(*bad)});
  }
  return found;
}

inline std::vector<ShardRejection> ShardSet::rejections() const {
  std::vector<ShardRejection> found;
  for (const auto& [index, reason] : open_->log->reasons()) found.push_back({index, reason});
  return found;
}

}  // namespace shardwell
