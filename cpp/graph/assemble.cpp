#include "graph/assemble.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "support/prefetch.hpp"
#include "support/small_sort.hpp"

namespace sigmapath {
namespace {
constexpr Index kAhead = 48;  // ends, by which a write is announced
using Entry = std::pair<int, double>;
constexpr Index kBatch = 1024;

void sort_by_target(std::span<Entry> row) {
  if (row.size() > kSmallSort)
    return std::sort(row.begin(), row.end(), [](Entry a, Entry b) { return a.first < b.first; });
  std::array<int, kSmallSort> targets{};
  std::array<double, kSmallSort> lengths;
  const int count = static_cast<int>(row.size());
  for (int i = 0; i < count; ++i) std::tie(targets[i], lengths[i]) = row[i];
  const auto order = small_order(targets, count);
  for (int i = 0; i < count; ++i) row[i] = {targets[order[i]], lengths[order[i]]};
}
}  // namespace

Sparse assemble(TableView<int> index, TableView<double> distance, bool mutual,
                const EdgeList& extra, const Context& context) {
  const int n = static_cast<int>(index.rows);
  // Calls visit(row, other end, length) for both ends of each listing. Every thread reads them all,
  // and takes those of its own rows, whose places it then need not share.
  const Context workers = context.for_work(10.0 * static_cast<double>(index.rows * index.cols));
  const Index parts = std::min(workers.threads(), 8);
  const auto for_each_end = [&](auto visit, auto expect) {
    workers.each(parts, [&](Index part) {
      const Index low = part * n / parts, high = (part + 1) * n / parts;
      std::vector<std::tuple<int, int, double>> own(kBatch + 2);
      Index count = 0;
      const auto flush = [&] {
        for (Index i = 0; i < count; ++i) {
          expect(std::get<0>(own[std::min(i + kAhead, count - 1)]));
          std::apply(visit, own[i]);
        }
        count = 0;
      };
      // Without branches, since no pattern tells whose row an end is.
      const auto offer = [&](int u, int v, double length) {
        own[count] = {u, v, length};
        count += (u >= low) & (u < high);
        own[count] = {v, u, length};
        count += (v >= low) & (v < high);
        if (count >= kBatch) flush();
      };
      for (int u = 0; u < n; ++u) {
        context.checkpoint(u);
        for (Index j = 0; j < index.cols; ++j) {
          if (index[u][j] >= 0) offer(u, index[u][j], distance[u][j]);
        }
      }
      for (std::size_t e = 0; e < extra.from.size(); ++e) {
        offer(extra.from[e], extra.to[e], extra.length[e]);
        offer(extra.to[e], extra.from[e], extra.length[e]);
      }
      flush();
    });
  };
  LargeVector<int> start(n + 1);
  for_each_end([&](int u, int, double) { ++start[u + 1]; }, [](int) {});
  std::partial_sum(start.begin(), start.end(), start.begin());
  LargeVector<Entry> entries(start[n]);
  LargeVector<int> next = start;
  for_each_end([&](int u, int v, double length) { entries[next[u]++] = {v, length}; },
               [&](int u) { prefetch(entries.data() + next[u], 1); });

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
        const bool repeats = at->first == edge.first;
        listings = listings * repeats + 1;
        const double earlier[] = {kInfinity, edge.second};
        edge = {at->first, std::min(at->second, earlier[repeats])};
        kept += listings == needed;
        kept[-(listings >= needed)] = edge;
      }
      graph.start[u + 1] = static_cast<int>(kept - first);
    }
  });
  std::partial_sum(graph.start.begin(), graph.start.end(), graph.start.begin());
  graph.target.resize(graph.start[n]);
  graph.value.resize(graph.start[n]);
  context.ranges(n, 4 * grain, [&](Index begin, Index end) {
    for (Index u = begin; u < end; ++u) {
      for (int e = graph.start[u], at = start[u]; e < graph.start[u + 1]; ++e, ++at) {
        std::tie(graph.target[e], graph.value[e]) = entries[at];
      }
    }
  });
  return graph;
}

Components::Components(SparseView graph) : sets_(graph.rows()) {
  for (int u = 0; u < graph.rows(); ++u) {
    for (int e = graph.start[u]; e < graph.start[u + 1] && graph.target[e] < u; ++e) {
      sets_.unite(u, graph.target[e]);
    }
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
