#pragma once

// Decides which of a Reed-Solomon code's work goes to the FFT, and which to a matrix.

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "shardwell/codes/algorithm.hpp"
#include "shardwell/codes/detail/combinations.hpp"
#include "shardwell/codes/detail/fft/fft_map.hpp"
#include "shardwell/codes/detail/message.hpp"
#include "shardwell/codes/family.hpp"
#include "shardwell/core/detail/bit_length.hpp"

namespace shardwell::detail {

/// It is immutable and safe to share between threads.
class FftChoice {
 public:
  /// `form` is the family's. Throws InvalidArgument if `algorithm` cannot compute the code.
  FftChoice(const Family& family, const CauchyForm& form, const Arithmetic& arithmetic,
            Algorithm algorithm)
      : estimate_{family.field().width, family.k(),           family.m(), false,
                  family.m() + 1,       family.field().cantor},
        chosen_{estimate_},
        is_forced_{algorithm != Algorithm::kAuto} {
    const std::size_t k = family.k();
    const std::size_t m = family.m();
    const bool is_wide = !fits_a_matrix(k, m, estimate_.width);
    if (is_wide && algorithm == Algorithm::kMatrix) {
      refuse({quote(family.spec()), " is too wide for a matrix: M is then at most ",
              kMaxParityBlocks, ", and K times M at most ", kMaxCoefficients,
              ". Leave the algorithm to be chosen"});
    }
    const bool is_needed = is_wide || algorithm == Algorithm::kFft;
    if (const char* const obstacle = find_obstacle(family, form, arithmetic)) {
      if (!is_needed) return;
      refuse({quote(family.spec()), is_wide ? " is too wide for a matrix, and" : "",
              " cannot be computed by FFT, which needs ", obstacle});
    }
    const FftCrossover* const tuned = algorithm == Algorithm::kAuto ? find_tuned() : nullptr;
    // Small codes are spared the FFT's tables.
    const bool is_asked_for =
        tuned != nullptr && (tuned->encodes_by_fft || tuned->fewest_lost <= m);
    if (!is_needed && !is_asked_for && (std::min(k, m) <= 4 || k * m < 100)) return;

    code_ = std::make_shared<const FftCode>(family.field(), arithmetic, k, form);
    const std::vector<std::size_t> blocks = first_combination(k + m);
    const auto parity = std::span{blocks}.subspan(k);
    const auto encoder = std::make_shared<const FftMap>(
        code_, RepairRoles{std::span{blocks}.first(k), parity, parity});
    estimate_.encodes_by_fft = is_wide || is_faster(encoder->work(), m);
    estimate_.fewest_lost = estimate_fewest_lost();
    chosen_ = tuned != nullptr ? *tuned : estimate_;
    if (is_forced_) {
      chosen_.encodes_by_fft = algorithm == Algorithm::kFft;
      chosen_.fewest_lost = algorithm == Algorithm::kFft ? 1 : m + 1;
    }
    if (is_wide || chosen_.encodes_by_fft) encoder_ = encoder;
  }

  /// Null if the code never uses the FFT.
  [[nodiscard]] const std::shared_ptr<const FftCode>& code() const noexcept { return code_; }

  /// Null if the code encodes with its matrix.
  [[nodiscard]] const std::shared_ptr<const BlockMap>& encoder() const noexcept { return encoder_; }

  /// Whether the FFT is to be planned for rebuilding `lost` blocks.
  [[nodiscard]] bool tries(std::size_t lost) const noexcept {
    return code_ && (lost >= chosen_.fewest_lost || needs_fft(lost));
  }

  /// Whether the plan is then kept, if it takes `work`. A pattern that leaves no coset free takes
  /// up to twice the usual work, and a matrix may be faster after all.
  [[nodiscard]] bool keeps(std::size_t lost, std::size_t work) const noexcept {
    return is_forced_ || needs_fft(lost) || is_faster(work, lost) ||
           4 * work < 5 * usual_work(lost);
  }

  /// Whether no repair of `lost` blocks, or of more, uses a matrix.
  [[nodiscard]] bool always_repairs(std::size_t lost) const noexcept {
    return tries(lost) &&
           (is_forced_ || needs_fft(lost) || is_faster(most_work(estimate_.m), lost));
  }

  /// What would have been chosen with Algorithm::kAuto and no crossover installed.
  [[nodiscard]] const FftCrossover& estimate() const noexcept { return estimate_; }

 private:
  /// Returns what the FFT needs and this code lacks, or null.
  static const char* find_obstacle(const Family& family, const CauchyForm& form,
                                   const Arithmetic& arithmetic) {
    // The FFT's time and memory follow the largest point, not the number of points.
    const std::size_t limit = std::max<std::size_t>(256, 2 * form.points.size());
    if (form.points.empty() || *std::max_element(form.points.begin(), form.points.end()) >= limit) {
      return "a Reed-Solomon code that has neither matrix=isal nor matrix=jerasure,w=16";
    }
    if (!FftField::exists_for(family.field())) return "a built-in field with w=8 or w=16";
    if (!arithmetic.compile(gf::Matrix(1, 1)).uses_kernels()) return "the default backend";
    return nullptr;
  }

  [[nodiscard]] bool needs_fft(std::size_t lost) const noexcept {
    return lost * estimate_.k > kMaxCoefficients;
  }

  [[nodiscard]] const FftCrossover* find_tuned() const noexcept {
    for (const FftCrossover& tuned : installed_crossovers.get()) {
      if (tuned.width == estimate_.width && tuned.k == estimate_.k && tuned.m == estimate_.m &&
          tuned.cantor == estimate_.cantor)
        return &tuned;
    }
    return nullptr;
  }

  /// Whether `work` units of RouteChoice::work take less time than a matrix with `rows` rows. The
  /// ratios are as measured on Zen 5. GFNI speeds up a product, and so a matrix, more than a
  /// butterfly.
  [[nodiscard]] bool is_faster(std::size_t work, std::size_t rows) const noexcept {
    constexpr std::size_t kOverhead = 25;
    const bool has_gfni = code_->form() == simd::detail::Form::kAffine;
    const std::size_t tenths = estimate_.width == 8 ? (has_gfni ? 31 : 18) : (has_gfni ? 20 : 10);
    return (work + kOverhead) * tenths < rows * estimate_.k * 10;
  }

  /// The work of one transform of all points, there and back, which serves any pattern.
  [[nodiscard]] std::size_t most_work(std::size_t lost) const noexcept {
    const std::size_t layers = bit_length(code_->size() - 1);
    return estimate_.k + lost + 3 * layers * code_->size() / 2;
  }

  /// The work for losses that are scattered over the stripe, but leave a coset free to be the hub.
  [[nodiscard]] std::size_t usual_work(std::size_t lost) const noexcept {
    const std::size_t k = estimate_.k;
    const std::size_t n = k + estimate_.m;
    const std::size_t layers = bit_length((lost - 1) | 1U);
    const std::size_t gathering = std::min(n, k + lost) / 2 * layers;
    const std::size_t spreading = std::min(std::min(n, k + lost) / 2 * layers, lost << layers);
    return std::min(most_work(lost), k + lost + gathering + (layers << layers) + spreading);
  }

  [[nodiscard]] std::size_t estimate_fewest_lost() const noexcept {
    std::size_t lost = 2;
    while (lost <= estimate_.m && !is_faster(usual_work(lost), lost)) ++lost;
    return lost;
  }

  FftCrossover estimate_;
  FftCrossover chosen_;
  bool is_forced_;
  std::shared_ptr<const FftCode> code_;
  std::shared_ptr<const BlockMap> encoder_;
};

}  // namespace shardwell::detail
