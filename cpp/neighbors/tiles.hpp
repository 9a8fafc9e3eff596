// Points packed 32 to a tile as 16-bit integers, and the matrix product that filters pairs of
// tiles.
//
// The product runs over the coordinates in stages. After each, a query whose partial distances
// all exceed its reach drops out. Rounding margins make the filter keep every true neighbour.
#pragma once

#include <array>
#include <bit>

#include "support/arrays.hpp"
#include "support/pair_products.hpp"

namespace sigmapath {

inline constexpr int kTile = 32;
inline constexpr int kLeadingAxes = 16;
using LaneMask = std::uint32_t;

template <class Visit>
void for_each_lane(LaneMask mask, Visit visit) {
  for (; mask; mask &= mask - 1) visit(std::countr_zero(mask));
}

class Tiles {
 public:
  // Moving two points by e and f takes a squared distance of r² to at most
  // (1 + kStretch)²·r² + (e² + f²)·(2 + 1 / kStretch). `reach` holds the first term, and
  // `half_norms` the second, with a tenth to spare.
  static constexpr double kStretch = 0x1p-11;

  Tiles() = default;
  // Packs the rows of `coordinates` in the given order.
  Tiles(const Table<float>& coordinates, std::vector<int> order, const Context& context);

  Index size() const { return (std::ssize(order_) + kTile - 1) / kTile; }
  int pair_count() const { return stage_ends_.back(); }
  const std::vector<int>& order() const { return order_; }
  // Counted in pairs of coordinates.
  const std::vector<int>& stage_ends() const { return stage_ends_; }
  int row(Index tile, int lane) const { return order_[tile * kTile + lane]; }
  LaneMask lanes(Index tile) const {
    return ~LaneMask{0} >> (kTile - std::min<Index>(kTile, std::ssize(order_) - tile * kTile));
  }
  // The first coordinates in float32, for boxes. Coordinate j of a lane is at [j * kTile + lane].
  const float* leading(Index tile) const { return &leading_[tile * kTile * leading_axes_]; }
  // All the coordinates, likewise laid out, as multiples of the lane's step.
  const simd::Pair* pairs(Index tile) const { return &pairs_[tile * kTile * pair_count()]; }
  const float* steps(Index tile) const { return &steps_[tile * kTile]; }
  // Half the squared norm up to the end of a stage, less the rounding margin.
  const float* half_norms(Index tile, int stage) const {
    return &half_norms_[(tile * stage_ends_.size() + stage) * kTile];
  }
  // Half the largest rounded squared distance of a point truly within sqrt(squared) of this one.
  float reach(Index tile, int lane, double squared) const {
    const double radius = std::sqrt(squared) * (1 + kStretch) + slack_[tile * kTile + lane];
    return static_cast<float>(std::min(0.5 * radius * radius, 3e38));
  }

 private:
  void pack(Index at, std::span<const float> point);

  int leading_axes_ = 0;
  std::vector<int> order_, stage_ends_;
  LargeVector<simd::Pair> pairs_;
  LargeVector<float> leading_, half_norms_;
  std::vector<float> steps_, slack_;
};

// One side of a product. `reach` has one entry a lane; on the point side it may be null.
struct TileSide {
  const Tiles& tiles;
  Index tile;
  const float* reach;
};

struct Survivors {
  LaneMask queries = 0;
  std::array<LaneMask, kTile> points;  // set for the lanes in `queries`
  Index work = 0;                      // pairs of coordinates multiplied, summed over the queries
};

// The pairs that may lie within the reach of the query or, where given, of the point.
Survivors filter_pairs(const TileSide& queries, LaneMask active, const TileSide& points);

}  // namespace sigmapath
