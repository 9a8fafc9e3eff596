#include "neighbors/tiles.hpp"

#include "neighbors/frame.hpp"

namespace sigmapath {
namespace {
using namespace simd;
constexpr int kPackets = kTile / kFloats;

// In pairs. Both tiles of a stage fit in the first-level cache.
constexpr int kFirstStage = 8, kLongestStage = 100;

struct Stage {
  const Pair *queries, *points;
  Index begin, end;
  const float *query_steps, *query_halves, *query_reach, *point_steps, *point_halves, *point_reach;
  Sums (*dots)[kPackets];  // for each query, carried from stage to stage
  LaneMask* survivors;
};

// Takes `Group` queries from `waiting` and extends their dot products with a whole tile, all held
// in registers. Returns the queries that still have survivors.
template <int Group>
EIGEN_ALWAYS_INLINE LaneMask multiply(const Stage& stage, LaneMask& waiting) {
  Sums dot[Group][kPackets];
  Index lanes[Group];
  unrolled<Group>([&](int g) {
    lanes[g] = std::countr_zero(waiting);
    waiting &= waiting - 1;
    for (int p = 0; p < kPackets; ++p) dot[g][p] = stage.begin ? stage.dots[lanes[g]][p] : Sums{};
  });
  const Pair *queries = stage.queries + stage.begin * kTile,
             *points = stage.points + stage.begin * kTile;
  for (Index left = stage.end - stage.begin; left > 0; --left, queries += kTile, points += kTile) {
    Pairs point[kPackets];
    for (int p = 0; p < kPackets; ++p) point[p] = load(points + p * kFloats);
    unrolled<Group>([&](int g) {
      const Pairs pair = broadcast(queries[lanes[g]]);
      for (int p = 0; p < kPackets; ++p) dot[g][p] = add_products(dot[g][p], pair, point[p]);
    });
  }
  LaneMask alive = 0;
  unrolled<Group>([&](int g) {
    const Index lane = lanes[g];
    const Floats step = broadcast(stage.query_steps[lane]);
    const Floats half = broadcast(stage.query_halves[lane]);
    const Floats reach = broadcast(stage.query_reach[lane]);
    LaneMask kept = 0;
    for (int p = 0; p < kPackets; ++p) {
      const int at = p * kFloats;
      stage.dots[lane][p] = dot[g][p];
      const Floats product = pmul(to_floats(dot[g][p]), load(stage.point_steps + at));
      const Floats allowed = pmadd(product, step, pmax(reach, load(stage.point_reach + at)));
      kept |= at_most(padd(half, load(stage.point_halves + at)), allowed) << at;
    }
    stage.survivors[lane] = kept;
    alive |= LaneMask{kept != 0} << lane;
  });
  return alive;
}

template <int Group>
EIGEN_ALWAYS_INLINE LaneMask multiply_all(const Stage& stage, LaneMask waiting) {
  LaneMask alive = 0;
  while (std::popcount(waiting) >= Group) alive |= multiply<Group>(stage, waiting);
  if constexpr (Group > 1) alive |= multiply_all<Group / 2>(stage, waiting);
  return alive;
}
}  // namespace

Tiles::Tiles(const Table<float>& coordinates, std::vector<int> order, const Context& context)
    : leading_axes_(static_cast<int>(std::min<Index>(coordinates.cols, kLeadingAxes))),
      order_(std::move(order)) {
  const Index d = coordinates.cols, pairs = (d + 1) / 2, lanes = size() * kTile;
  for (int end = kFirstStage; end + kFirstStage / 2 <= pairs; end += std::min(end, kLongestStage))
    stage_ends_.push_back(end);
  stage_ends_.push_back(static_cast<int>(pairs));
  pairs_.resize(lanes * pairs);
  leading_.resize(lanes * leading_axes_);
  // Infinite norms keep the empty lanes of the last tile out of every result.
  half_norms_.assign(lanes * stage_ends_.size(), std::numeric_limits<float>::infinity());
  steps_.resize(lanes);
  slack_.resize(lanes);
  context.ranges(std::ssize(order_), kTile * (1 + 4096 / d), [&](Index begin, Index end) {
    for (Index at = begin; at < end; ++at) pack(at, std::span(coordinates[order_[at]], d));
  });
}

void Tiles::pack(Index at, std::span<const float> point) {
  const Index tile = at / kTile, lane = at % kTile, d = std::ssize(point);
  for (int j = 0; j < leading_axes_; ++j)
    leading_[(tile * leading_axes_ + j) * kTile + lane] = point[j];
  const double norm = Eigen::Map<const Eigen::VectorXf>(point.data(), d).cast<double>().norm();
  // Covers rounding both points to float32, underflow, and a query that was cut off.
  slack_[at] = norm < Frame::kLargest ? static_cast<float>(norm * 0x1p-22 + 1e-17) : 1e30f;
  // The rounded norm stays under sqrt(2^31) steps, so no dot product overflows.
  const double levels = std::min(32767.0, 46000 - std::sqrt(static_cast<double>(d)) / 2);
  const double step = steps_[at] = static_cast<float>(std::max(norm / levels, 1e-30));
  double squared = 0, moved = 0;
  Index j = 0;
  for (Index stage = 0; stage < std::ssize(stage_ends_); ++stage) {
    for (; j < std::min(d, Index{2} * stage_ends_[stage]); ++j) {
      const double exact = point[j] / step, whole = std::rint(exact);
      pairs_[(tile * pair_count() + j / 2) * kTile + lane][j % 2] =
          static_cast<std::int16_t>(whole);
      squared += whole * whole;
      moved += (exact - whole) * (exact - whole);
    }
    // The first margin is for the float32 steps that turn a dot product into a distance.
    const double lowered = squared * (1 - 0x1p-20) - moved * (1.1 / kStretch);
    half_norms_[(tile * std::ssize(stage_ends_) + stage) * kTile + lane] =
        static_cast<float>(0.5 * lowered * step * step);
  }
}

Survivors filter_pairs(const TileSide& queries, LaneMask active, const TileSide& points) {
  static constexpr std::array<float, kTile> kNoReach{};
  Sums dots[kTile][kPackets];
  Survivors result;
  const std::vector<int>& ends = points.tiles.stage_ends();
  // In a join, either side's reach keeps a query in. Few drop out early, so short stages run as
  // one.
  int first = 0;
  while (points.reach && first + 1 < std::ssize(ends) && ends[first + 1] <= kLongestStage) ++first;
  for (int s = first; active && s < std::ssize(ends); ++s) {
    const Stage stage{queries.tiles.pairs(queries.tile),
                      points.tiles.pairs(points.tile),
                      s > first ? ends[s - 1] : 0,
                      ends[s],
                      queries.tiles.steps(queries.tile),
                      queries.tiles.half_norms(queries.tile, s),
                      queries.reach,
                      points.tiles.steps(points.tile),
                      points.tiles.half_norms(points.tile, s),
                      points.reach ? points.reach : kNoReach.data(),
                      dots,
                      result.points.data()};
    result.work += std::popcount(active) * (stage.end - stage.begin);
    active = multiply_all<kAccumulators / kPackets>(stage, active);
  }
  result.queries = active;
  return result;
}

}  // namespace sigmapath
