#pragma once

// Multiplies blocks of bytes by a matrix over a field. Encoding and repair both come down to this.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include "shardwell/core/bytes.hpp"
#include "shardwell/core/detail/hints.hpp"
#include "shardwell/core/error.hpp"
#include "shardwell/gf/detail/checked_field.hpp"
#include "shardwell/gf/detail/fused_kernel.hpp"
#include "shardwell/gf/field.hpp"
#include "shardwell/gf/matrix.hpp"
#include "shardwell/simd/detail/compiled_matrix.hpp"
#include "shardwell/simd/variant.hpp"

namespace shardwell::gf {
namespace detail {

/// Says how a backend multiplies regions: with the SIMD kernels if `multipliers` is set, and
/// otherwise by calling `multiply`, with a whole matrix if `is_fused` and else with each entry.
struct RegionMethod {
  unsigned width = 8;
  std::size_t word_bytes = 1;  ///< The length of a region is a multiple of this.
  std::shared_ptr<const simd::detail::Multipliers> multipliers{};
  simd::detail::WordLayout layout = simd::detail::WordLayout::kStandard;
  std::function<void(MatrixView matrix, std::span<const Block> in,
                     std::span<const MutableBlock> out, bool accumulate)>
      multiply{};
  bool is_fused = false;
};

}  // namespace detail

/// A matrix, compiled for multiplying blocks: output r is the sum of entry (r, c) times input c.
///
/// Ones become XORs and zeros vanish. It is immutable and safe to share between threads; applying
/// it starts no thread, and allocates nothing once the field's tables exist. Make one with
/// compile().
class RegionMap {
 public:
  /// Creates a map with no inputs and no outputs.
  RegionMap() = default;

  /// For the library's own use. Call compile() instead.
  RegionMap(detail::RegionMethod method, const Matrix& matrix)
      : method_{std::move(method)},
        inputs_{matrix.cols()},
        outputs_{matrix.rows()},
        compiled_{method_.multipliers.get()} {
    compiled_.assign(checked_entries(matrix), outputs_, inputs_);
    if (method_.is_fused) fused_matrix_ = matrix;
  }

  /// The number of input blocks, which is the number of columns of the matrix.
  [[nodiscard]] std::size_t inputs() const noexcept { return inputs_; }
  /// The number of output blocks, which is the number of rows of the matrix.
  [[nodiscard]] std::size_t outputs() const noexcept { return outputs_; }

  /// Whether the library's SIMD kernels do the multiplying, and not the backend itself.
  [[nodiscard]] bool uses_kernels() const noexcept { return method_.multipliers != nullptr; }

  /// Describes this map on blocks of `block_bytes`, for choosing or tuning a simd::Variant.
  [[nodiscard]] simd::Shape shape(std::size_t block_bytes) const noexcept {
    return {method_.width, inputs_, outputs_, block_bytes};
  }

  /// Sets `out` to the matrix times `in`. All blocks must have the same length, in whole words, and
  /// may have any alignment. An input whose column is all zeros is never read, and may be empty.
  /// Throws InvalidArgument, before writing anything, if the counts or lengths are wrong. No output
  /// may overlap another block, and this is not checked.
  void apply(std::span<const Block> in, std::span<const MutableBlock> out) const {
    run({in, out, false, method_.layout}, nullptr);
  }

  /// Like apply(), but XORs into `out`.
  void accumulate(std::span<const Block> in, std::span<const MutableBlock> out) const {
    run({in, out, true, method_.layout}, nullptr);
  }

  /// These two overloads run `variant` instead of the one that simd::variant_for() chooses.
  void apply(std::span<const Block> in, std::span<const MutableBlock> out,
             const simd::Variant& variant) const {
    run({in, out, false, method_.layout}, &variant);
  }
  void accumulate(std::span<const Block> in, std::span<const MutableBlock> out,
                  const simd::Variant& variant) const {
    run({in, out, true, method_.layout}, &variant);
  }

  /// For the library's own use: apply(), for blocks whose counts and lengths the caller has
  /// checked.
  void apply_checked(std::span<const Block> in, std::span<const MutableBlock> out) const {
    if (!method_.multipliers || out.empty() || out[0].empty()) [[unlikely]]
      return apply(in, out);
    compiled_.run({in, out, false, method_.layout});
  }

  /// For the library's own use.
  [[nodiscard]] const detail::RegionMethod& method() const noexcept { return method_; }

 private:
  using Blocks = simd::detail::Blocks;

  [[nodiscard]] std::span<const std::uint32_t> checked_entries(const Matrix& matrix) const {
    const std::span entries{matrix.row(0).data(), matrix.rows() * matrix.cols()};
    std::uint32_t bits = 0;
    for (const std::uint32_t entry : entries) bits |= entry;
    if (bits > detail::largest_element(method_.width))
      detail::check_element(std::ranges::max(entries), method_.width);
    return entries;
  }

  SHARDWELL_NOINLINE void run(const Blocks& blocks, const simd::Variant* given) const {
    const std::size_t size = checked_size(blocks);
    if (size == 0) return;
    if (method_.is_fused) {
      return method_.multiply(fused_matrix_.view(), blocks.in, blocks.out, blocks.accumulate);
    }
    given == nullptr ? compiled_.run(blocks) : compiled_.run(blocks, *given);
    if (!method_.multipliers) run_bands_on_backend(blocks);
  }

  SHARDWELL_NOINLINE void run_bands_on_backend(const Blocks& blocks) const {
    for (const simd::detail::Band& band : compiled_.schedule().bands()) {
      for (std::size_t r = 0; r < band.rows; ++r) {
        bool accumulate = blocks.accumulate;
        for (std::size_t c = 0; c < band.columns; ++c) {
          const std::uint32_t constant = band.constant(r, c);
          if (constant == 0) continue;
          method_.multiply({&constant, 1, 1, 1}, blocks.in.subspan(band.input(c), 1),
                           blocks.out.subspan(band.outputs[r], 1), std::exchange(accumulate, true));
        }
      }
    }
  }

  [[nodiscard]] std::size_t checked_size(const Blocks& blocks) const {
    if (blocks.in.size() != inputs_ || blocks.out.size() != outputs_) fail_count(blocks);
    if (outputs_ == 0) return 0;
    const std::size_t size = blocks.out[0].size();
    for (std::size_t r = 1; r < outputs_; ++r) {
      if (blocks.out[r].size() != size) fail_length("output", r, blocks.out[r].size(), size);
    }
    for (std::size_t c = 0; c < inputs_; ++c) {
      if (blocks.in[c].size() != size && compiled_.schedule().reads(c)) {
        fail_length("input", c, blocks.in[c].size(), size);
      }
    }
    if ((size & (method_.word_bytes - 1)) != 0) detail::fail_region(size, size, method_.word_bytes);
    return size;
  }

  [[noreturn]] void fail_count(const Blocks& blocks) const {
    throw InvalidArgument{"the matrix takes " + std::to_string(inputs_) + " inputs and " +
                          std::to_string(outputs_) + " outputs, not " +
                          std::to_string(blocks.in.size()) + " and " +
                          std::to_string(blocks.out.size())};
  }

  [[noreturn]] static void fail_length(const char* kind, std::size_t index, std::size_t size,
                                       std::size_t expected) {
    throw InvalidArgument{kind + (" " + std::to_string(index)) + " has " + std::to_string(size) +
                          " bytes and output 0 has " + std::to_string(expected) +
                          "; blocks must be of one length"};
  }

  detail::RegionMethod method_;
  std::size_t inputs_ = 0;
  std::size_t outputs_ = 0;
  simd::detail::CompiledMatrix compiled_;
  Matrix fused_matrix_;  // Empty unless the backend has a fused kernel.
};

namespace detail {

/// Uses the backend's fused kernel if it has one, or else its own `region_method()`, which the SIMD
/// backends have. Otherwise a matrix is applied with one `multiply` or `multiply_add` for each
/// entry.
template <class F>
RegionMethod region_method(const F& field) {
  using Inputs = std::span<const Block>;
  using Outputs = std::span<const MutableBlock>;
  using Element = typename F::Element;
  if constexpr (HasMultiplyMatrix<F>) {
    RegionMethod method{.width = F::kWidth, .word_bytes = sizeof(Element), .is_fused = true};
    if constexpr (requires { F::kWordBytes; }) method.word_bytes = F::kWordBytes;
    method.multiply = [field](MatrixView matrix, Inputs in, Outputs out, bool accumulate) {
      multiply_fused(field, matrix, in, out, accumulate);
    };
    return method;
  } else if constexpr (requires { field.region_method(); }) {
    return field.region_method();
  } else {
    return {.width = F::kWidth,
            .word_bytes = sizeof(Element),
            .multiply = [field](MatrixView entry, Inputs in, Outputs out, bool accumulate) {
              const auto c = static_cast<Element>(entry(0, 0));
              if (accumulate) return field.multiply_add(in[0], c, out[0]);
              field.multiply(in[0], c, out[0]);
            }};
  }
}

}  // namespace detail

/// Compiles `matrix` over `field`: for its fused kernel if it has one, for the SIMD kernels if that
/// is what it uses, and otherwise for its own multiply and multiply_add. Without a fused kernel,
/// rows of zeros and ones are SIMD XOR. Throws InvalidArgument if an entry is not an element of the
/// field.
template <class F>
RegionMap compile(const F& field, const Matrix& matrix) {
  if constexpr (requires { field.compile(matrix); }) {
    return field.compile(matrix);
  } else {
    return {detail::region_method<detail::CheckedField<F>>(field), matrix};
  }
}

}  // namespace shardwell::gf
