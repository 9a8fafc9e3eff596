#include "neighbors/minkowski_index.hpp"

#include <numeric>

#include "neighbors/link_bounds.hpp"

namespace sigmapath {
namespace {
using namespace Eigen::internal;
using Doubles = packet_traits<double>::type;
constexpr int kDoubles = packet_traits<double>::size, kPackets = kTile / kDoubles;
using Lanes = std::array<double, kTile>;

// For each of `Count` sets of lanes, the norm of difference(set, j, first lane) over j. The terms
// come in one order, so a box's distance never exceeds that of a point in it.
template <Norm kNorm, int Count, class Difference>
EIGEN_ALWAYS_INLINE std::array<Lanes, Count> norms(Index size, Difference difference) {
  Doubles total[Count * kPackets];
  unrolled<Count * kPackets>([&](int i) { total[i] = pset1<Doubles>(0); });
  for (Index j = 0; j < size; ++j) {
    unrolled<Count * kPackets>([&](int i) {
      const Doubles term = pabs(difference(i / kPackets, j, i % kPackets * kDoubles));
      total[i] = kNorm == Norm::kManhattan ? padd(total[i], term) : pmax(total[i], term);
    });
  }
  std::array<Lanes, Count> result;
  unrolled<Count * kPackets>(
      [&](int i) { pstoreu(&result[i / kPackets][i % kPackets * kDoubles], total[i]); });
  return result;
}

template <class Reach>
LaneMask within(const Lanes& distances, Reach reach) {
  LaneMask lanes = 0;
  for (int lane = 0; lane < kTile; ++lane)
    lanes |= LaneMask{distances[lane] <= reach(lane)} << lane;
  return lanes;
}

// The empty lanes of the last tile repeat its last row.
Table<double> pack(const Points& points, std::span<const int> order, const Context& context) {
  Table<double> tiles((std::ssize(order) + kTile - 1) / kTile, dimension(points) * kTile);
  context.ranges(tiles.rows * kTile, 64 * kTile, [&](Index begin, Index end) {
    std::visit(
        [&](const auto& view) {
          for (Index at = begin; at < end; ++at) {
            const auto* row = view[order[std::min(at, std::ssize(order) - 1)]];
            for (Index j = 0; j < view.cols; ++j)
              tiles[at / kTile][j * kTile + at % kTile] = row[j];
          }
        },
        points);
  });
  return tiles;
}

LaneMask lanes_of(Index tile, Index rows) {
  return ~LaneMask{0} >> (kTile - std::min<Index>(kTile, rows - tile * kTile));
}

std::vector<int> widest_columns(const Points& points, const Frame& frame) {
  Eigen::ArrayXf point(dimension(points)), spread = Eigen::ArrayXf::Zero(point.size());
  for (Index i = 0; i < 256; ++i) {
    frame.place(points, scattered(i, count(points)), point.data());
    spread += point.abs();
  }
  std::vector<int> columns(point.size());
  std::iota(columns.begin(), columns.end(), 0);
  std::ranges::stable_sort(columns, {}, [&](int j) { return -spread[j]; });
  columns.resize(std::min<Index>(point.size(), kLeadingAxes));
  std::ranges::sort(columns);
  return columns;
}
}  // namespace

template <Norm kNorm>
Table<float> MinkowskiIndex<kNorm>::leading(const Points& points) const {
  Table<float> result(count(points), std::ssize(axes_));
  std::vector<float> point(dimension(points));
  for (Index row = 0; row < result.rows; ++row) {
    frame_.place(points, row, point.data());
    for (Index j = 0; j < result.cols; ++j) result[row][j] = point[axes_[j]];
  }
  return result;
}

template <Norm kNorm>
MinkowskiIndex<kNorm>::MinkowskiIndex(const Points& points, const Context& context)
    : frame_(points), axes_(widest_columns(points, frame_)) {
  tree_ = BoxTree(leading(points), order_, context);
  tiles_ = pack(points, order_, context);
  boxes_ = Table<double>(std::ssize(tree_.nodes()), 2 * std::ssize(axes_));
  for (Index id = boxes_.rows - 1; id >= 0; --id) {
    const BoxTree::Node& node = tree_.nodes()[id];
    for (Index j = 0; j < boxes_.cols; j += 2) {
      const Eigen::Map<const Eigen::Array<double, kTile, 1>> values(tiles_[node.first_tile] +
                                                                    axes_[j / 2] * kTile);
      const int left = node.left;
      boxes_[id][j] =
          node.is_leaf() ? values.minCoeff() : std::min(boxes_[left][j], boxes_[left + 1][j]);
      boxes_[id][j + 1] = node.is_leaf() ? values.maxCoeff()
                                         : std::max(boxes_[left][j + 1], boxes_[left + 1][j + 1]);
    }
  }
}

template <Norm kNorm>
Neighbors MinkowskiIndex<kNorm>::query(const Points& queries, int k, const Context& context) const {
  const std::vector<int> order = tree_.by_leaf(leading(queries));
  Progress silent;
  return search(pack(queries, order, context), order, k, {}, silent, context);
}

template <Norm kNorm>
Neighbors MinkowskiIndex<kNorm>::search(const Table<double>& queries, std::span<const int> order,
                                        int k, const Exclusion& exclusion, Progress& progress,
                                        const Context& context) const {
  Shortlists best(std::ssize(order), k);
  LinkBounds links(tree_, order_, exclusion.group);
  progress.stage(1, queries.rows);
  context.each(queries.rows, [&](Index tile) {
    const int* rows = &order[tile * kTile];
    const double* own = queries[tile];
    Lanes reach{};
    LaneMask active = 0;
    for_each_lane(lanes_of(tile, std::ssize(order)), [&](int lane) {
      active |= LaneMask{exclusion.searches(rows[lane])} << lane;
      reach[lane] = links.tighten(rows[lane], kInfinity);
    });
    const auto box_distances = [&](int node) {
      return norms<kNorm, 1>(std::ssize(axes_), [&](int, Index j, int at) {
        const Doubles x = ploadu<Doubles>(own + axes_[j] * kTile + at);
        return psub(x, pmin(pmax(x, pset1<Doubles>(boxes_[node][2 * j])),
                            pset1<Doubles>(boxes_[node][2 * j + 1])));
      })[0];
    };
    const auto visit = [&]<int Count>(Index other, LaneMask& waiting) {
      while (std::popcount(waiting) >= Count) {
        int lanes[Count];
        for (int& lane : lanes) lane = std::countr_zero(waiting), waiting &= waiting - 1;
        const double* points = tiles_[other];
        const auto found = norms<kNorm, Count>(tiles_.cols / kTile, [&](int g, Index j, int at) {
          return psub(pset1<Doubles>(own[j * kTile + lanes[g]]),
                      ploadu<Doubles>(points + j * kTile + at));
        });
        for (int g = 0; g < Count; ++g) {
          const int lane = lanes[g], u = rows[lane];
          for_each_lane(within(found[g], [&](int) { return reach[lane]; }) &
                            lanes_of(other, std::ssize(order_)),
                        [&](int i) {
                          const int v = order_[other * kTile + i];
                          if (exclusion.admits(u, v) && best.offer(u, found[g][i], v))
                            reach[lane] = links.tighten(u, best.bound(u));
                        });
        }
      }
    };

    std::pair<int, Lanes> pending[64];
    pending[0] = {0, {}};
    for (Index depth = 1, step = 0; depth > 0; context.checkpoint(step++)) {
      const int id = pending[--depth].first;
      LaneMask lanes = links.open(
          id, rows, active & within(pending[depth].second, [&](int lane) { return reach[lane]; }));
      const BoxTree::Node& node = tree_.nodes()[id];
      if (!lanes) continue;
      if (node.is_leaf()) {
        visit.template operator()<std::max(1, 16 / kPackets)>(node.first_tile, lanes);
        visit.template operator()<1>(node.first_tile, lanes);
        continue;
      }
      // The child that is nearer to most of the queries comes off the stack first.
      const Lanes sides[] = {box_distances(node.left), box_distances(node.left + 1)};
      const int right =
          2 * std::popcount(lanes & within(sides[1], [&](int lane) { return sides[0][lane]; })) >
          std::popcount(lanes);
      pending[depth++] = {node.left + 1 - right, sides[1 - right]};
      pending[depth++] = {node.left + right, sides[right]};
    }
    progress.step();
  });
  return best.finish([](double distance) { return distance; }, context);
}

template class MinkowskiIndex<Norm::kManhattan>;
template class MinkowskiIndex<Norm::kChebyshev>;

}  // namespace sigmapath
