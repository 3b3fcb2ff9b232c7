#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "shardwell/core/bytes.hpp"
#include "shardwell/gf/matrix.hpp"
#include "shardwell/gf/region_map.hpp"

namespace shardwell::detail {

/// A generalised Reed-Solomon code by its parity checks: for every polynomial f of degree below m,
/// the sum over the blocks of weight * f(point) * block is zero.
struct WeightedPoints {
  std::span<const std::uint32_t> points;
  std::span<const std::uint32_t> weights;
};

/// Which blocks of an MDS code take part in a repair. `rebuilds` are among the m `unread`.
struct RepairRoles {
  std::span<const std::size_t> reads;
  std::span<const std::size_t> unread;
  std::span<const std::size_t> rebuilds;
};

/// The engine's inner loops, which BackendArithmetic compiles for one field backend. A call does a
/// row or a matrix of work, so that the algorithms above it are compiled once and lose no speed.
class Arithmetic {
 public:
  explicit Arithmetic(unsigned width) noexcept : width_{width} {}
  Arithmetic(const Arithmetic&) = delete;
  Arithmetic(Arithmetic&&) = delete;
  Arithmetic& operator=(const Arithmetic&) = delete;
  Arithmetic& operator=(Arithmetic&&) = delete;
  virtual ~Arithmetic() = default;

  [[nodiscard]] unsigned width() const noexcept { return width_; }
  [[nodiscard]] virtual std::uint32_t mul(std::uint32_t a, std::uint32_t b) const = 0;
  [[nodiscard]] virtual std::uint32_t div(std::uint32_t a, std::uint32_t b) const = 0;
  [[nodiscard]] virtual std::uint32_t pow(std::uint32_t a, std::uint64_t exponent) const = 0;

  virtual void scale(std::span<std::uint32_t> row, std::uint32_t factor) const = 0;
  virtual void add_scaled(std::span<const std::uint32_t> from, std::uint32_t factor,
                          std::span<std::uint32_t> to) const = 0;

  /// The matrix that gives `roles.rebuilds` from `roles.reads`, in k times m multiplications.
  [[nodiscard]] virtual gf::Matrix interpolate(const WeightedPoints& code,
                                               const RepairRoles& roles) const = 0;

  virtual void multiply_add(Block in, std::uint32_t factor, MutableBlock out) const = 0;
  [[nodiscard]] virtual gf::RegionMap compile(const gf::Matrix& matrix) const = 0;

 private:
  unsigned width_;
};

/// `Backend` is a gf::Field, or has the same operations on 32-bit elements.
template <class Backend>
class BackendArithmetic final : public Arithmetic {
 public:
  BackendArithmetic(Backend backend, unsigned width)
      : Arithmetic{width}, backend_{std::move(backend)} {}

  [[nodiscard]] std::uint32_t mul(std::uint32_t a, std::uint32_t b) const override {
    return backend_.mul(element(a), element(b));
  }
  [[nodiscard]] std::uint32_t div(std::uint32_t a, std::uint32_t b) const override {
    return backend_.div(element(a), element(b));
  }
  [[nodiscard]] std::uint32_t pow(std::uint32_t a, std::uint64_t exponent) const override {
    return backend_.pow(element(a), exponent);
  }

  void scale(std::span<std::uint32_t> row, std::uint32_t factor) const override {
    if (factor == 1) return;
    for (std::uint32_t& entry : row) entry = mul(entry, factor);
  }

  void add_scaled(std::span<const std::uint32_t> from, std::uint32_t factor,
                  std::span<std::uint32_t> to) const override {
    for (std::size_t i = 0; i < to.size(); ++i) {
      to[i] ^= factor == 1 ? from[i] : mul(from[i], factor);
    }
  }

  /// The check whose polynomial vanishes on every unread block but t gives t from the reads. With
  /// W(b) the weight of b times the product of its distances to the unread points other than its
  /// own, the coefficient of a read s is W(s) / (W(t) * distance from s to t).
  [[nodiscard]] gf::Matrix interpolate(const WeightedPoints& code,
                                       const RepairRoles& roles) const override {
    const std::uint32_t* const points = code.points.data();
    const std::span<const std::size_t> reads = roles.reads;
    gf::Matrix rows(roles.rebuilds.size(), reads.size());
    const std::span<std::uint32_t> last = rows.row(rows.rows() - 1);  // W(s), until its own turn.
    for (std::size_t s = 0; s < reads.size(); ++s) last[s] = code.weights[reads[s]];
    // In this order, no product waits for the one before it.
    for (const std::size_t other : roles.unread) {
      const std::uint32_t point = points[other];
      for (std::size_t s = 0; s < reads.size(); ++s)
        last[s] = mul(last[s], point ^ points[reads[s]]);
    }
    for (std::size_t t = 0; t < rows.rows(); ++t) {
      const std::uint32_t point = points[roles.rebuilds[t]];
      std::uint32_t weight = code.weights[roles.rebuilds[t]];
      for (const std::size_t other : roles.unread) {
        if (points[other] != point) weight = mul(weight, point ^ points[other]);
      }
      const std::span<std::uint32_t> row = rows.row(t);
      for (std::size_t s = 0; s < reads.size(); ++s) {
        row[s] = div(last[s], mul(weight, point ^ points[reads[s]]));
      }
    }
    return rows;
  }

  void multiply_add(Block in, std::uint32_t factor, MutableBlock out) const override {
    backend_.multiply_add(in, element(factor), out);
  }

  [[nodiscard]] gf::RegionMap compile(const gf::Matrix& matrix) const override {
    return gf::compile(backend_, matrix);
  }

 private:
  static auto element(std::uint32_t value) noexcept {
    return static_cast<decltype(std::declval<const Backend&>().mul(0, 0))>(value);
  }

  Backend backend_;
};

}  // namespace shardwell::detail
