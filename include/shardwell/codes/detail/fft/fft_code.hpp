#pragma once

// Plans and runs the additive FFT for one Reed-Solomon code.

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "shardwell/codes/detail/combinations.hpp"
#include "shardwell/codes/detail/fft/fft_field.hpp"
#include "shardwell/codes/detail/fft/locator.hpp"
#include "shardwell/codes/detail/fft/route.hpp"
#include "shardwell/codes/detail/fft/route_choice.hpp"
#include "shardwell/codes/detail/fft/route_factors.hpp"
#include "shardwell/codes/detail/fft/scratch_pool.hpp"
#include "shardwell/codes/detail/words.hpp"
#include "shardwell/codes/family.hpp"
#include "shardwell/core/detail/divide_up.hpp"
#include "shardwell/simd/detail/fft/dispatch.hpp"

namespace shardwell::detail {

/// A generalised Reed-Solomon code, held in memory that is linear in its number of blocks. Safe to
/// share between threads. `plan`, `write_matrix` and `run` allocate nothing, once the vectors
/// that the caller passes have their capacity.
///
/// Block t is the sum over the k blocks s that are read of W(s) / (W(t) (s + t)) times block s,
/// where s + t adds their points. W is a block's weight times the locator of the unread blocks.
class FftCode : Pinned {
 public:
  /// Logarithms for each point, which planning overwrites.
  using Logs = std::vector<std::uint32_t>;

  /// FftField::exists_for(field) must hold, and `arithmetic` computes in that field.
  FftCode(const FieldSpec& field, const Arithmetic& arithmetic, std::size_t k, CauchyForm form)
      : field_{&FftField::of(field, arithmetic)},
        logs_{&field_->logs()},
        k_{k},
        form_{std::move(form)},
        size_{std::bit_ceil(std::max<std::size_t>(
            4, 1 + *std::max_element(form_.points.begin(), form_.points.end())))},
        locator_{*logs_, size_},
        tables_{.kernels = &simd::detail::checked_fft_kernels(),
                .word_bytes = field.width / 8,
                .layout = word_layout(field)},
        skews_(size_ * tables_.constant_bytes()),
        scratch_{
            std::max(size_ * kMinStripBytes, std::min(2 * size_ * kMaxStripBytes, kRowsBytes))} {
    field_->write_skews(size_, tables_.kernels->form, skews_.data());
    field_->lend_multipliers(tables_);
    tables_.skews = skews_.data();
    tables_.shear = field_->write_shear(tables_.kernels->form, shear_.data());
    // Encoding leaves the parity unread, and there W is one over the form's scale.
    Logs locator(size_);
    const std::vector<std::size_t> blocks = first_combination(n());
    locator_.evaluate(form_.points, std::span{blocks}.subspan(k), locator);
    if (form_.dropped_parity != 0) {
      log_dropped_.resize(size_);
      locator_.evaluate_run(first_dropped(), first_dropped() + form_.dropped_parity, log_dropped_);
    }
    log_weights_.resize(n());
    for (const std::size_t block : blocks) {
      log_weights_[block] =
          logs_->negative(logs_->log(form_.scales[block]) + locator[point(block)]) % logs_->order();
    }
  }

  [[nodiscard]] std::size_t k() const noexcept { return k_; }
  [[nodiscard]] std::size_t n() const noexcept { return form_.points.size(); }

  [[nodiscard]] std::size_t point(std::size_t block) const noexcept { return form_.points[block]; }

  [[nodiscard]] simd::detail::Form form() const noexcept { return tables_.kernels->form; }

  /// The power of two that every point is below.
  [[nodiscard]] std::size_t size() const noexcept { return size_; }

  /// The weights of WeightedPoints, for the code that is left without the blocks in `lost`.
  [[nodiscard]] std::vector<std::uint32_t> weights(std::span<const std::size_t> lost = {}) const {
    Logs locator(size_);
    locator_.evaluate(form_.points, lost, locator);
    std::vector<std::uint32_t> all(n());
    for (std::size_t block = 0; block < n(); ++block)
      all[block] = logs_->exp(log_weights_[block] + locator[point(block)]);
    return all;
  }

  /// One entry of the parity matrix.
  [[nodiscard]] std::uint32_t coefficient(std::size_t row, std::size_t column) const noexcept {
    return logs_->exp(logs_->log(form_.scales[k_ + row]) +
                      logs_->negative(logs_->log(form_.scales[column]) +
                                      logs_->log(point(k_ + row) ^ point(column))));
  }

  /// Writes to `entries`, row by row, the matrix that gives `roles.rebuilds` from `roles.reads`.
  void write_matrix(const RepairRoles& roles, Logs& scratch, std::uint32_t* entries) const {
    const std::span<const std::uint32_t> log_w = weigh(roles, scratch);
    for (const std::size_t output : roles.rebuilds) {
      const std::size_t t = point(output);
      for (const std::size_t input : roles.reads) {
        const std::size_t s = point(input);
        *entries++ = logs_->exp(log_w[s] + logs_->negative(log_w[t] + logs_->log(s ^ t)));
      }
    }
  }

  /// Like write_matrix, into memory of its own.
  [[nodiscard]] gf::Matrix matrix(const RepairRoles& roles) const {
    gf::Matrix rows(roles.rebuilds.size(), roles.reads.size());
    Logs scratch;
    write_matrix(roles, scratch, rows.row(0).data());
    return rows;
  }

  /// Overwrites `route` with the cheapest that gives `roles.rebuilds`, of which there must be some,
  /// from `roles.reads`. Returns its RouteChoice::work.
  std::size_t plan(const RepairRoles& roles, Logs& scratch, Route& route) const {
    route.roles.assign(size_, {});
    const PointSpan inputs = assign(roles.reads, Kind::kInput, route);
    const PointSpan outputs = assign(roles.rebuilds, Kind::kOutput, route);
    const RouteChoice choice{route, inputs, outputs, unread_degree()};
    route.shape = choice.shape();
    list_cosets(route.roles, Kind::kInput, route.shape, route.inputs);
    list_cosets(route.roles, Kind::kOutput, route.shape, route.outputs);
    set_factors(roles, scratch, route);
    return choice.work();
  }

  /// Computes `out` from `in` by a route from `plan`. The caller has checked the blocks.
  void run(const Route& route, std::span<const Block> in, std::span<const MutableBlock> out) const {
    const std::size_t size_bytes = out[0].size();
    if (size_bytes == 0) return;
    const ScratchPool::Loan scratch{scratch_};
    simd::detail::StripRows rows{tables_, route.roles, in, out};
    const std::size_t unit = tables_.unit_bytes();
    // Where words can be found from the end of a block, the last strip overlaps the one before.
    const bool has_short_group =
        tables_.layout == simd::detail::WordLayout::kPlanes32 && size_bytes % 64 != 0;
    const std::size_t end = has_short_group     ? size_bytes / unit * unit
                            : size_bytes < unit ? 0
                                                : size_bytes;
    const std::size_t strip = strip_bytes(route, end);
    for (std::size_t offset = 0; offset < end; offset += strip) {
      const std::size_t bytes = std::min<std::size_t>(strip, divide_up(end - offset, unit) * unit);
      rows.select(std::min(offset, end - bytes), bytes);
      route.run(rows, field_->slopes(), scratch.data());
    }
    if (end == size_bytes) return;
    rows.select(end, size_bytes - end);
    route.run(rows, field_->slopes(), scratch.data());
  }

 private:
  using Kind = simd::detail::PointRole::Kind;

  // Wide strips read memory faster and make fewer calls. That gains more than keeping the rows in
  // the first cache does, so strips narrow only to keep them near the size of a second cache.
  static constexpr std::size_t kMaxStripBytes = 8192;
  static constexpr std::size_t kMinStripBytes = 512;
  static constexpr std::size_t kRowsBytes = std::size_t{1} << 21U;
  static constexpr std::size_t kNearRowsBytes = std::size_t{416} << 10U;

  [[nodiscard]] std::size_t first_dropped() const noexcept { return point(n() - 1) + 1; }
  [[nodiscard]] std::size_t unread_degree() const noexcept {
    return n() - k_ + form_.dropped_parity;
  }

  /// Divides `size_bytes` into strips of equal width, none wider than the blocks or the scratch.
  [[nodiscard]] std::size_t strip_bytes(const Route& route, std::size_t size_bytes) const {
    const std::size_t unit = tables_.unit_bytes();
    if (size_bytes == 0) return unit;
    std::size_t widest = std::min(scratch_.size_bytes() / route.scratch_rows(), kMaxStripBytes);
    // Without factors a strip costs little to start, so it may narrow to fit a small second cache.
    if (has_small_caches_ && route.gathered() > 1 &&
        std::ranges::all_of(route.inputs, &simd::detail::Coset::is_plain)) {
      widest = std::min(widest, std::max(kMinStripBytes, kNearRowsBytes / route.scratch_rows()));
    }
    widest = std::min(widest, size_bytes) / unit * unit;
    return divide_up(size_bytes, divide_up(size_bytes, widest) * unit) * unit;
  }

  PointSpan assign(std::span<const std::size_t> blocks, Kind kind, Route& route) const {
    PointSpan span{.count = blocks.size()};
    for (std::size_t i = 0; i < blocks.size(); ++i) {
      const std::size_t at = point(blocks[i]);
      route.roles[at] = {.block = static_cast<std::uint16_t>(i), .kind = kind};
      span.first = std::min(span.first, at);
      span.last = std::max(span.last, at);
    }
    return span;
  }

  /// Returns the logarithm of W at the points of the reads and the rebuilds. The second half of
  /// `scratch` is left with that of the locator of the unread blocks.
  std::span<const std::uint32_t> weigh(const RepairRoles& roles, Logs& scratch) const {
    scratch.resize(2 * size_);
    const std::span<std::uint32_t> locator = std::span{scratch}.last(size_);
    locator_.evaluate(form_.points, roles.unread, locator);
    for (const std::span<const std::size_t> blocks : {roles.reads, roles.rebuilds}) {
      for (const std::size_t block : blocks) {
        scratch[point(block)] = log_weights_[block] + locator[point(block)];
      }
    }
    return std::span{scratch}.first(size_);
  }

  void set_factors(const RepairRoles& roles, Logs& scratch, Route& route) const {
    const std::span<const std::uint32_t> log_w = weigh(roles, scratch);
    const std::span<std::uint32_t> log_l = std::span{scratch}.last(size_);
    const std::size_t hub = route.shape.hub;
    const std::size_t coset_size = route.shape.coset_size();
    route.factors.clear();
    if (route.shape.kind == RouteKind::kExtend) {
      locator_.evaluate_run(hub + route.inputs.back().used.end, hub + coset_size, log_l);
    } else if (route.shape.kind == RouteKind::kBoth) {
      // The locator of all unread and dropped blocks cancels most of W, if its degree is low
      // enough.
      const bool takes_all = unread_degree() <= coset_size;
      if (!takes_all) locator_.evaluate(form_.points, roles.rebuilds, log_l);
      for (std::size_t x = 0; takes_all && x < log_dropped_.size(); ++x)
        log_l[x] += log_dropped_[x];
      route.factors.resize(coset_size);
      for (std::size_t i = 0; i < coset_size; ++i) {
        // The hub has no output, so any root there is at an unread block or a dropped one.
        const bool is_dropped = hub + i - first_dropped() < form_.dropped_parity;
        route.factors[i] = takes_all && is_dropped ? std::uint16_t{0} : logs_->exp(log_l[hub + i]);
      }
      for (std::size_t i = 0; takes_all && i < roles.unread.size(); ++i) {
        const std::size_t row = point(roles.unread[i]) ^ hub;
        if (row < coset_size) route.factors[row] = 0;
      }
    }
    RouteFactors{*field_, log_w, log_l, route}.set();
  }

  const FftField* field_;
  const FieldLogs* logs_;
  std::size_t k_;
  CauchyForm form_;
  std::size_t size_;
  Locator locator_;
  std::vector<std::uint32_t> log_weights_;  // One for each block.
  Logs log_dropped_;                        // The locator of the dropped parity, if there is any.
  simd::detail::FftTables tables_;
  Buffer skews_;
  std::array<std::byte, simd::detail::form_bytes(simd::detail::Form::kNibbles)> shear_{};
  bool has_small_caches_ = !simd::detail::this_cpu().many_way_caches;
  mutable ScratchPool scratch_;
};

}  // namespace shardwell::detail
