#pragma once

// Changing a store's codes. The configuration changes first, and then gc's Collector repacks each
// arena that does not match it. A recode keeps no state of its own, so running it again continues
// where it stopped.

#include <cerrno>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "shardwell/catalog/detail/ordered_log.hpp"
#include "shardwell/dedup/detail/chunk_uses.hpp"
#include "shardwell/pool/detail/survival.hpp"
#include "shardwell/store/detail/collector.hpp"

namespace shardwell::detail {

/// One recode, which starts from the pool's current state. The caller keeps `session` and
/// `progress` alive.
class Recoder {
 public:
  Recoder(Session& session, Progress& progress) : session_{&session}, progress_{&progress} {}

  /// Changes the store's codes as `options` say, and rewrites old data to match.
  RecodeReport run(const RecodeOptions& options) {
    if (!(options.shared >= 0 && options.shared <= 1)) {
      throw InvalidArgument{"the most shared chunks must be a fraction from 0 to 1 of the data"};
    }
    configure(options);
    return options.dry_run ? estimate(options.shared) : rewrite_all(options.shared);
  }

  /// Rewrites old data to match the store's current codes. Data that has the strong code keeps it,
  /// and the most shared chunks are not chosen again.
  RecodeReport apply_current_codes() {
    set_target(pool_->state()->config);
    keeps_shared_ = true;
    return rewrite_all(0);
  }

 private:
  static constexpr int kPasses = 8;

  RecodeReport rewrite_all(double shared) {
    // A backup that began earlier may still add arenas with the old code, which takes another pass.
    for (int pass = 0; pass < kPasses; ++pass) {
      find_shared(shared);
      const bool promoted = promote();
      if (!rewrite() && promoted) return report_;
      pool_->refresh();
    }
    throw Error{"backups or gc kept undoing the recode. Run it again"};
  }

  /// Returns the report of a dry run.
  RecodeReport estimate(double shared) {
    const InnerParity& inner = report_.inner_parity;
    const auto add_written = [&](double size_bytes, bool is_strong) {
      const Code code = code_for(is_strong);
      size_bytes *= static_cast<double>(code.n()) / static_cast<double>(code.k());
      if (inner.parity_blocks != 0)
        size_bytes *=
            1 + static_cast<double>(inner.parity_blocks) / static_cast<double>(inner.data_blocks);
      report_.written_bytes += static_cast<std::uint64_t>(size_bytes);
    };
    find_shared(shared);
    for (const ChunkId& id : shared_) {
      if (const auto place = store_->index().find_any(id))
        report_.shared_bytes += place->chunk().size_bytes;
    }
    const auto count_if_stale = [&](const ArenaUse& use) {
      if (!is_stale(use)) return false;
      add_written(use.live_bytes, use.kind == ChunkKind::kNode);
      return true;
    };
    const RepackRules rules{"recode", count_if_stale, {}};
    const GcReport plan =
        Collector{*session_, {.max_unused = 1, .dry_run = true}, *progress_, &rules}.run();
    report_.arenas_recoded = plan.arenas_repacked;
    report_.deleted_bytes = plan.deleted_bytes;
    return report_;
  }

  /// The code that a new arena gets or, in a dry run, would get.
  [[nodiscard]] Code code_for(bool is_strong) const {
    const auto state = pool_->state();
    const CatalogState& current = *state;
    return pool_->codes().for_new_arena(planned_ ? *planned_ : current, is_strong);
  }

  void set_target(const Config& config) {
    report_.code = config.code;
    report_.strong_code = config.strong_code;
    report_.inner_parity = config.inner_parity;
  }

  /// Checks the new codes, and publishes them in the configuration unless this is a dry run.
  void configure(const RecodeOptions& options) {
    const auto change = [&](Config& config) {
      const auto state = complete_state(*pool_, "recode");
      const Config before = config;
      if (options.code) choose_code(config, *options.code);
      config.strong_code = options.strong_code.value_or(config.strong_code);
      config.inner_parity = options.inner_parity.value_or(config.inner_parity);
      check_coding(config, state->members);
      if (!options.allow_weaker) require_no_weaker(*state, before, config);
      set_target(config);
    };
    Config trial = pool_->state()->config;
    change(trial);  // Any refusal comes before anything is written.
    if (options.dry_run) {
      planned_.emplace(*pool_->state()).config = std::move(trial);
    } else {
      change_config(pool_->catalog(), change);
    }
  }

  /// Throws if the store, its trees or its shards would survive less under `after` than `before`.
  void require_no_weaker(const PoolState& state, const Config& before, const Config& after) const {
    SurvivalForecast forecast{*pool_, state};
    const std::string advice = "Choose other codes, or";
    if (const auto how = weakening(forecast.of_all(before), forecast.of_all(after)))
      throw would_weaken("with those codes, the store " + *how, advice);
    if (const auto how = weakening(forecast.of_trees(before), forecast.of_trees(after)))
      throw would_weaken("with those codes, the trees of files and folders " + *how, advice);
    const InnerParity& had = before.inner_parity;
    const InnerParity& has = after.inner_parity;
    if (has.parity_blocks < had.parity_blocks ||
        has.parity_blocks * had.data_blocks < had.parity_blocks * has.data_blocks) {
      throw would_weaken(
          "inner parity " + has.text() + " repairs fewer bad sectors than " + had.text(), advice);
    }
  }

  /// Returns the pool's current state. Throws if that is incomplete, or if another recode has
  /// changed the codes.
  [[nodiscard]] std::shared_ptr<const PoolState> checked_state() const {
    auto state = complete_state(*pool_, "recode");
    const Config& config = planned_ ? planned_->config : state->config;
    if (config.code != report_.code || config.strong_code != report_.strong_code ||
        config.inner_parity != report_.inner_parity) {
      throw Error{"another recode has changed the store's codes since this one began"};
    }
    return state;
  }

  /// Sets `shared_` to the most shared chunks, or to none if no strong code applies.
  void find_shared(double fraction) {
    const auto state = checked_state();
    shared_.clear();
    if (fraction == 0 || code_for(true).spec() == report_.code) return;
    shared_ = ChunkUses{*store_, state->catalog.live_roots(), *progress_}.most_shared(fraction);
  }

  /// Gives each shared chunk a copy under the strong code, which gc prefers from then on. Returns
  /// false if it must be tried again.
  bool promote() {
    report_.shared_bytes = 0;
    if (shared_.empty()) return true;
    const auto state = checked_state();
    Repacker repacker{*session_, *progress_};
    Soundness sound{*pool_};
    Walk walk{*store_, *progress_, [&](const ChunkLocation& place) {
                if (!shared_.contains(place.chunk().id)) return true;
                report_.shared_bytes += place.chunk().size_bytes;
                if (place.arena->code == report_.strong_code && sound(*place.arena)) {
                  repacker.keep(place.arena->id);
                } else {
                  progress_->expect(place.chunk().size_bytes);
                  repacker.add(place, true);
                }
                return true;
              }};
    for (const Root* root : state->catalog.live_roots()) walk.visit_root(*root);
    const bool committed = repacker.commit([&] { pool_->refresh(); });
    report_.written_bytes += repacker.written_bytes();
    return committed;
  }

  /// Repacks the stale arenas, and returns whether there were any.
  bool rewrite() {
    static_cast<void>(checked_state());
    const auto is_strong = [&](const ChunkLocation& place) {
      return keeps_shared_ ? place.arena->code == report_.strong_code
                           : shared_.contains(place.chunk().id);
    };
    const RepackRules rules{"recode", [&](const ArenaUse& use) { return is_stale(use); },
                            is_strong};
    const GcReport done = Collector{*session_, {.max_unused = 1}, *progress_, &rules}.run();
    report_.arenas_recoded += done.arenas_repacked;
    report_.deleted_bytes += done.deleted_bytes;
    report_.written_bytes += done.written_bytes;
    if (done.arenas_repacked == 0 && done.arenas_without_room != 0) {
      throw IoError{"new data gets " + report_.code + ", but " +
                        std::to_string(done.arenas_without_room) +
                        " arenas keep their old code until there is room to rewrite them. Free "
                        "some space or add a device, and run recode again",
                    ENOSPC};
    }
    return done.arenas_repacked != 0;
  }

  /// Whether an arena must be rewritten: it is retired or unreadable, or has the wrong code or
  /// inner parity.
  bool is_stale(const ArenaUse& use) {
    if (pool_->state()->is_retired(use.id)) return true;
    const auto object = try_value([&] { return pool_->shards().open(use.id)->object(); });
    if (!object || object->inner_parity != report_.inner_parity) return true;
    const bool is_strong =
        use.kind == ChunkKind::kNode ||
        (object->code == report_.strong_code && (keeps_shared_ || is_mostly_shared(use)));
    return object->code != code_for(is_strong).spec();
  }

  /// Whether the most shared chunks make up at least half of an arena's live bytes.
  bool is_mostly_shared(const ArenaUse& use) {
    const auto summary = store_->index().summary(use.id);
    if (!summary) return false;
    std::uint64_t shared_bytes = 0;
    for (const Summary::Chunk& chunk : summary->chunks()) {
      if (shared_.contains(chunk.id)) shared_bytes += chunk.size_bytes;
    }
    return 2 * shared_bytes >= use.raw_bytes;
  }

  Session* session_;
  ChunkStore* store_ = &session_->chunks();
  Pool* pool_ = &session_->pool();
  Progress* progress_;
  std::optional<CatalogState> planned_;  // In a dry run, the state with the new codes.
  ChunkIds shared_;
  bool keeps_shared_ = false;
  RecodeReport report_;
};

}  // namespace shardwell::detail
