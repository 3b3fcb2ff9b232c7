#pragma once

// Chooses the cheapest shape for a route. route.hpp explains the shapes.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "shardwell/codes/detail/fft/route.hpp"
#include "shardwell/core/detail/bit_length.hpp"

namespace shardwell::detail {

/// Lists the cosets of `shape` on which `roles` has points of `kind`, with the hub last.
inline void list_cosets(std::span<const simd::detail::PointRole> roles,
                        simd::detail::PointRole::Kind kind, const RouteShape& shape,
                        std::vector<simd::detail::Coset>& cosets) {
  cosets.clear();
  const std::size_t size = std::size_t{1} << shape.layers;
  for (std::size_t passed = size; passed <= roles.size(); passed += size) {
    const std::size_t first = (shape.hub + passed) & (roles.size() - 1);
    simd::detail::RowRange used{0, size};
    while (used.begin != size && roles[first + used.begin].kind != kind) ++used.begin;
    if (used.begin == size) continue;
    while (roles[first + used.end - 1].kind != kind) --used.end;
    cosets.push_back({first, used});
  }
}

/// How many points there are in a set, and its lowest and highest.
struct PointSpan {
  std::size_t count = 0;
  std::size_t first = std::numeric_limits<std::size_t>::max();
  std::size_t last = 0;

  /// The layers and the first point of the smallest coset that holds them all.
  [[nodiscard]] std::size_t layers() const { return bit_length((first ^ last) | 1U); }
  [[nodiscard]] std::size_t coset() const { return first >> layers() << layers(); }
};

/// Compares the shapes that could serve the roles in a Route.
class RouteChoice {
 public:
  /// Reads `route.roles`, which has inputs and outputs, and overwrites its shape and cosets. A hub
  /// of `unread_degree` points or more saves scaling the inputs.
  RouteChoice(Route& route, const PointSpan& inputs, const PointSpan& outputs,
              std::size_t unread_degree)
      : route_{&route}, unread_degree_{unread_degree}, input_count_{inputs.count} {
    consider({RouteKind::kSpread, inputs.layers(), inputs.coset()});
    consider({RouteKind::kGather, outputs.layers(), outputs.coset()});
    if (inputs.last < outputs.first) consider_extending(inputs, outputs);
    const std::size_t fewest_layers = std::max<std::size_t>(1, bit_length(outputs.count - 1));
    for (std::size_t layers = fewest_layers; layers < inputs.layers(); ++layers) {
      if (consider_both_steps(layers) && std::size_t{2} << layers != unread_degree) break;
    }
    work_ += inputs.count + outputs.count;
  }

  [[nodiscard]] const RouteShape& shape() const noexcept { return best_; }

  /// The work of the best shape: its butterflies, and the rows that it copies or scales.
  [[nodiscard]] std::size_t work() const noexcept { return work_; }

 private:
  using Kind = simd::detail::PointRole::Kind;

  /// The butterflies of a transform that skips the groups outside `used`.
  static std::size_t butterflies(simd::detail::RowRange used, std::size_t layers) {
    std::size_t count = 0;
    for (std::size_t layer = 0; layer < layers; ++layer) {
      count += (((used.end - 1) >> (layer + 1)) - (used.begin >> (layer + 1)) + 1) << layer;
    }
    return count;
  }

  /// Takes as the hub the fullest coset that has no output. Returns false if there is none.
  bool consider_both_steps(std::size_t layers) {
    const std::size_t size = std::size_t{1} << layers;
    RouteShape shape{RouteKind::kBoth, layers, 0};
    std::size_t best_score = 0;
    for (std::size_t first = 0; first < route_->roles.size() && best_score <= size; first += size) {
      std::size_t score = 1;
      std::size_t point = first;
      for (; point < first + size && route_->roles[point].kind != Kind::kOutput; ++point) {
        score += std::size_t{route_->roles[point].kind == Kind::kInput};
      }
      if (point != first + size) continue;
      if (score > best_score) shape.hub = first;
      best_score = std::max(best_score, score);
    }
    if (best_score != 0) consider(shape);
    return best_score != 0;
  }

  /// Tries the two smallest hubs that RouteKind::kExtend allows.
  void consider_extending(const PointSpan& inputs, const PointSpan& outputs) {
    std::size_t tried = 0;
    for (std::size_t layers = 1; route_->roles.size() >> layers != 0 && tried < 2; ++layers) {
      const std::size_t hub = inputs.last >> layers;
      if (outputs.first >> layers != hub) continue;
      if (inputs.first >> layers != hub && outputs.last >> layers > hub + 1) continue;
      consider({RouteKind::kExtend, layers, hub << layers});
      ++tried;
    }
  }

  void consider(const RouteShape& shape) {
    route_->shape = shape;
    list_cosets(route_->roles, Kind::kInput, shape, route_->inputs);
    list_cosets(route_->roles, Kind::kOutput, shape, route_->outputs);
    if (shape.kind == RouteKind::kGather && route_->gathered() != route_->inputs.size()) return;
    const std::size_t size = shape.coset_size();
    const std::size_t whole = size / 2 * shape.layers;
    std::size_t work = 0;
    if (shape.kind == RouteKind::kBoth)
      work = 2 * whole + size + (size < unread_degree_ ? input_count_ / 2 : 0);
    if (shape.kind == RouteKind::kExtend) {
      const std::size_t high = size - route_->inputs.back().used.end;
      work = whole + (route_->outputs.size() > 1 ? size / 2 + route_->gathered() * high : 0);
    }
    for (const simd::detail::Coset& coset : route_->inputs) {
      if (coset.first_point != shape.hub || shape.kind == RouteKind::kSpread)
        work += butterflies(coset.used, shape.layers);
    }
    for (const simd::detail::Coset& coset : route_->outputs) {
      const bool is_hub = coset.first_point == shape.hub;
      if (!is_hub || shape.kind != RouteKind::kExtend)
        work += butterflies(coset.used, shape.layers);
      if (is_hub && shape.kind == RouteKind::kSpread) work += whole;  // The derivative.
    }
    if (work >= work_) return;
    work_ = work;
    best_ = shape;
  }

  Route* route_;
  std::size_t unread_degree_;
  std::size_t input_count_;
  RouteShape best_;
  std::size_t work_ = std::numeric_limits<std::size_t>::max();
};

}  // namespace shardwell::detail
