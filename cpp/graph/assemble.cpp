#include "graph/assemble.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "support/prefetch.hpp"
#include "support/small_sort.hpp"

namespace sigmapath {
namespace {
constexpr int kAhead = 3;  // rows, by which a write is announced

#pragma pack(push, 4)
struct Entry {
  // Left unset, so that the threads that fill a large array also take its page faults.
  Entry() {}
  Entry(int target, double length) : target(target), length(length) {}
  int target;
  double length;
};
#pragma pack(pop)

void sort_by_target(std::span<Entry> row) {
  if (row.size() > kSmallSort)
    return std::sort(row.begin(), row.end(), [](Entry a, Entry b) { return a.target < b.target; });
  std::array<int, kSmallSort> targets{};
  std::array<double, kSmallSort> lengths;
  const int count = static_cast<int>(row.size());
  for (int i = 0; i < count; ++i) targets[i] = row[i].target, lengths[i] = row[i].length;
  const auto order = small_order(targets, count);
  for (int i = 0; i < count; ++i) row[i] = {targets[order[i]], lengths[order[i]]};
}
}  // namespace

Sparse assemble(TableView<int> index, TableView<double> distance, bool mutual,
                const EdgeList& extra, const Context& context) {
  const int n = static_cast<int>(index.rows);
  // Each thread takes a part of the listings, and has places of its own in every row.
  const Context workers = context.for_work(10.0 * static_cast<double>(index.rows * index.cols));
  const Index parts = std::min(workers.threads(), 8);
  Table<int> next(parts, n);
  const auto for_each_end = [&](auto visit, auto expect) {
    workers.each(parts, [&](Index part) {
      const auto visit_both = [&, places = next[part]](int u, int v, double length) {
        visit(places[u], v, length), visit(places[v], u, length);
      };
      for (int u = static_cast<int>(part * n / parts); u < (part + 1) * n / parts; ++u) {
        context.checkpoint(u);
        const int* ahead = index[std::min(u + kAhead, n - 1)];
        for (Index j = 0; j < index.cols; ++j) {
          expect(next[part][std::max(ahead[j], 0)]);
          if (index[u][j] >= 0) visit_both(u, index[u][j], distance[u][j]);
        }
      }
      for (std::size_t e = 0; part == 0 && e < 2 * extra.from.size(); ++e)
        visit_both(extra.from[e / 2], extra.to[e / 2], extra.length[e / 2]);
    });
  };
  for_each_end([](int& count, int, double) { ++count; },
               [](const int& count) { prefetch(&count, 1); });
  LargeVector<int> start(n + 1);
  for (int u = 0, place = 0; u < n; start[++u] = place) {
    for (Index part = 0; part < parts; ++part) place += std::exchange(next[part][u], place);
  }
  LargeVector<Entry> entries(start[n]);
  for_each_end([&](int& place, int v, double length) { entries[place++] = {v, length}; },
               [&](int place) { prefetch(entries.data() + place, 1); });

  // A pair that stands twice in a row was listed from both ends.
  Sparse graph;
  graph.start.resize(n + 1);
  const int needed = mutual ? 2 : 1;
  const Index grain = 1 + (1 << 15) / (1 + index.cols);
  context.ranges(n, grain, [&](Index begin, Index end) {
    for (Index u = begin; u < end; ++u) {
      const auto first = entries.begin() + start[u], last = entries.begin() + start[u + 1];
      sort_by_target({first, last});
      auto kept = first;
      // Written without branches, since no pattern tells which entries repeat.
      Entry edge{-1, 0};
      int listings = 0;
      for (auto at = first; at != last; ++at) {
        const bool repeats = at->target == edge.target;
        listings = listings * repeats + 1;
        const double earlier[] = {kInfinity, edge.length};
        edge = {at->target, std::min(+at->length, earlier[repeats])};
        kept += listings == needed;
        kept[-(listings >= needed)] = edge;
      }
      graph.start[u + 1] = static_cast<int>(kept - first);
    }
  });
  std::partial_sum(graph.start.begin(), graph.start.end(), graph.start.begin());
  workers.each(2, [&](Index part) {
    part ? graph.target.resize(graph.start[n]) : graph.value.resize(graph.start[n]);
  });
  context.ranges(n, 4 * grain, [&](Index begin, Index end) {
    for (Index u = begin; u < end; ++u) {
      for (int e = graph.start[u], at = start[u]; e < graph.start[u + 1]; ++e, ++at) {
        graph.target[e] = entries[at].target, graph.value[e] = entries[at].length;
      }
    }
  });
  return graph;
}

// Two edges a row join most rows into one set, whose other edges then need no look (Sutton, Ben-Nun
// and Barak 2018): any that leaves it is seen from its other end.
Components::Components(SparseView graph) : sets_(graph.rows()) {
  const auto unite_edges = [&](int u, int most) {
    for (int e = graph.start[u]; e < graph.start[u + 1] && most--; ++e)
      sets_.unite(u, graph.target[e]);
  };
  for (int u = 0; u < graph.rows(); ++u) unite_edges(u, 2);
  const std::vector<int> names = sets_.names();
  std::vector<int> sizes(names.size());
  for (int name : names) ++sizes[name];
  const auto largest = std::ranges::max_element(sizes) - sizes.begin();
  for (int u = 0; u < graph.rows(); ++u) {
    if (names[u] != largest) unite_edges(u, graph.rows());
  }
}

bool Components::join(std::span<const int> nearest, std::span<const double> distance) {
  std::vector<std::tuple<double, int, int>> shortest(sets_.size(), {kInfinity, -1, -1});
  for (int u = 0; u < sets_.size(); ++u) {
    const int v = nearest[u];
    if (v < 0) continue;
    auto& best = shortest[sets_.root(u)];
    best = std::min(best, {distance[u], std::min(u, v), std::max(u, v)});
  }
  const std::size_t before = links_.from.size();
  for (const auto& [length, u, v] : shortest) {
    if (u < 0 || !sets_.unite(u, v)) continue;
    links_.from.push_back(u);
    links_.to.push_back(v);
    links_.length.push_back(length);
  }
  return links_.from.size() > before;
}

}  // namespace sigmapath
