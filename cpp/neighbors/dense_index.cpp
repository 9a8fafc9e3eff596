#include "neighbors/dense_index.hpp"

#include "neighbors/link_bounds.hpp"
#include "support/small_sort.hpp"

namespace sigmapath {
namespace {
constexpr Index kLongWalk = 12000;  // in the units of Survivors::work, for one query
}  // namespace

struct DenseIndex::Search {
  Search(const DenseIndex& index, const Points& queries, const Tiles& tiles, int k, Exclusion rule)
      : index(index),
        queries(queries),
        tiles(tiles),
        rule(rule),
        best(count(queries), k),
        reach(tiles.size() * kTile, 3e38f),
        links(index.tree_, index.tiles_.order(), rule.group) {}

  TileSide side(Index tile) const { return {tiles, tile, &reach[tile * kTile]}; }

  // Among many duplicates, the index alone settles most candidates.
  bool wants(int query, int point) const {
    return rule.admits(query, point) && best.would_take(query, 0, point);
  }

  double measure(int query, int point) const {
    return squared_distance(queries, query, index.points_, point, index.rotation_.frame().unit());
  }

  // Nearest first, because then few candidates move in the shortlist, or enter it at all.
  void offer_tile(int query, Index tile, LaneMask lanes) {
    static_assert(kTile == kSmallSort);
    std::array<int, kTile> points;
    std::array<double, kTile> squared{};
    int count = 0;
    for_each_lane(lanes, [&](int lane) {
      points[count] = index.tiles_.row(tile, lane);
      count += wants(query, points[count]);
    });
    std::visit(
        [&](const auto& from, const auto& to) {
          for (int i = 0; i < count; ++i)
            squared[i] = squared_distance(from[query], to[points[i]], to.cols,
                                          index.rotation_.frame().unit());
        },
        queries, index.points_);
    if (count <= 2) {
      for (int i = 0; i < count; ++i) best.offer(query, squared[i], points[i]);
      return;
    }
    const auto order = small_order(squared, count);
    for (int i = 0; i < count && squared[order[i]] <= best.bound(query); ++i) {
      best.offer(query, squared[order[i]], points[order[i]]);
    }
  }

  void limit_reach(Index tile, int lane) {
    const int query = tiles.row(tile, lane);
    const double bound = links.tighten(query, best.bound(query));
    const double zoom = index.rotation_.frame().zoom();
    reach[tile * kTile + lane] = tiles.reach(tile, lane, bound * zoom * zoom);
  }

  const DenseIndex& index;
  const Points& queries;
  const Tiles& tiles;
  Exclusion rule;
  Shortlists best;
  std::vector<float> reach;
  LinkBounds links;
};

DenseIndex::DenseIndex(const Points& points, const Context& context)
    : points_(points), rotation_(points, context) {
  const Table<float> coordinates = rotation_.apply(points, context);
  std::vector<int> order;
  tree_ = BoxTree(coordinates, order, context);
  tiles_ = Tiles(coordinates, std::move(order), context);
}

// Searches the tree for one tile of queries, and returns the work done.
Index DenseIndex::walk(Search& search, Index tile, const Context& context) const {
  for_each_lane(search.tiles.lanes(tile), [&](int lane) {
    const int query = search.tiles.row(tile, lane);
    if (!search.rule.searches(query)) return;
    search.best.prefetch(query);
    std::visit([&](const auto& view) { prefetch(view[query], view.cols); }, search.queries);
  });
  LaneMask active = 0;
  for_each_lane(search.tiles.lanes(tile), [&](int lane) {
    if (!search.rule.searches(search.tiles.row(tile, lane))) return;
    active |= LaneMask{1} << lane;
    search.limit_reach(tile, lane);
  });
  const auto open = [&](int node) {
    return search.links.open(node, &search.tiles.order()[tile * kTile], active);
  };
  Index work = 0, visits = 0;
  tree_.walk(search.side(tile), active, open, [&](int other, LaneMask lanes) {
    context.checkpoint(visits++);
    const Survivors found = filter_pairs(search.side(tile), lanes, {tiles_, other, nullptr});
    work += found.work;
    for_each_lane(found.queries, [&](int lane) {
      search.offer_tile(search.tiles.row(tile, lane), other, found.points[lane]);
      search.limit_reach(tile, lane);
    });
  });
  return work;
}

// Multiplies each pair of tiles once and serves both sides. A round pairs off panels of tiles,
// so no two threads meet in one shortlist, and a panel stays in cache. Panels that are close in the
// tree meet first, which shortens the reach early.
void DenseIndex::join_all_pairs(Search& search, Progress& progress, const Context& context) const {
  const auto join = [&](Index a, Index b) {
    const Survivors found = filter_pairs(search.side(a), tiles_.lanes(a), search.side(b));
    for_each_lane(found.queries, [&](int lane) {
      const int u = tiles_.row(a, lane);
      const LaneMask earlier = a == b ? (LaneMask{1} << lane) - 1 : ~LaneMask{0};
      for_each_lane(found.points[lane] & earlier, [&](int other) {
        const int v = tiles_.row(b, other);
        if (!search.wants(u, v) && !search.wants(v, u)) return;
        const double squared = search.measure(u, v);
        if (search.best.offer(u, squared, v)) search.limit_reach(a, lane);
        if (search.best.offer(v, squared, u)) search.limit_reach(b, other);
      });
    });
  };
  const Index tiles = tiles_.size();
  const Index width =
      std::clamp<Index>(tiles / (16 * context.threads()), 1, 2 + 2048 / tiles_.pair_count());
  const Index panels = (tiles + width - 1) / width;
  progress.stage(1, panels * (panels + 1) / 2);
  for (Index round = 0; round < static_cast<Index>(std::bit_ceil<std::size_t>(panels)); ++round) {
    context.each(panels, [&](Index first) {
      const Index second = first ^ round;
      if (second > first) return;
      for (Index a = first * width; a < std::min(tiles, (first + 1) * width); ++a) {
        for (Index b = second * width; b < std::min(a + 1, (second + 1) * width); ++b) join(a, b);
      }
      progress.step();
    });
  }
}

Neighbors DenseIndex::finish(Search& search, const Context& context) const {
  return search.best.finish(
      [&](double squared) { return std::sqrt(squared) / rotation_.frame().unit(); }, context);
}

Neighbors DenseIndex::nearest(int k, Progress& progress, const Context& context) const {
  const Index tiles = tiles_.size();
  Search search(*this, points_, tiles_, k, {.skip_self = true});
  // A few tiles show how much the bounds prune. Where they prune little, symmetry saves more.
  const Index probes = tiles >= 64 ? std::clamp<Index>(tiles / 64, 2, 8) : 0;
  const Index stride = probes ? tiles / probes : 0;
  const auto is_probe = [&](Index tile) {
    return probes && tile % stride == stride / 2 && tile < probes * stride;
  };
  std::atomic<Index> work = 0;
  context.each(probes, [&](Index i) { work += walk(search, i * stride + stride / 2, context); });
  // A long walk also waits on memory, which the panels of a join avoid.
  const Index queries = probes * kTile, unpruned = queries * tiles * tiles_.pair_count();
  if (work * (work > queries * kLongWalk ? 12 : 2) > unpruned) {
    Search both_ways(*this, points_, tiles_, k, {.skip_self = true});
    join_all_pairs(both_ways, progress, context);
    return finish(both_ways, context);
  }
  progress.stage(1, tiles);
  context.for_work(2e4 * static_cast<double>(tiles)).each(tiles, [&](Index tile) {
    if (!is_probe(tile)) walk(search, tile, context);
    progress.step();
  });
  return finish(search, context);
}

Neighbors DenseIndex::query(const Points& queries, int k, const Context& context) const {
  const Table<float> coordinates = rotation_.apply(queries, context);
  const Tiles tiles(coordinates, tree_.by_leaf(coordinates), context);
  Search search(*this, queries, tiles, k, {});
  context.each(tiles.size(), [&](Index tile) { walk(search, tile, context); });
  return finish(search, context);
}

Neighbors DenseIndex::nearest_outside(const Exclusion& exclusion, const Context& context) const {
  Search search(*this, points_, tiles_, 1, exclusion);
  context.each(tiles_.size(), [&](Index tile) { walk(search, tile, context); });
  return finish(search, context);
}

}  // namespace sigmapath
