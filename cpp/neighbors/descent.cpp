#include "neighbors/descent.hpp"

#include <numeric>

namespace sigmapath {
namespace {
constexpr Index kBatch = 1024;

// The rankings as a round begins. A link is twice a row, plus one if it is fresh.
struct Snapshot {
  Snapshot(Rankings& best, Index n, const Context& context)
      : links(n, best.width()), bounds(n), start(n + 1) {
    context.ranges(n, 16 * kBatch, [&](Index begin, Index end) {
      for (Index u = begin; u < end; ++u) {
        int* link = links[u];
        for (Ranked& entry : best[u]) {
          *link++ = 2 * entry.row() + entry.fresh();
          entry = {entry.gap(), entry.row()};
        }
        bounds[u] = best.bound(u);
      }
    });
    // Each thread fills the lists of its own rows.
    const auto for_each_link = [&](auto visit) {
      context.ranges(n, 1 + n / std::min(context.threads(), 4), [&](Index begin, Index end) {
        for (int u = 0; u < n; ++u) {
          context.checkpoint(u);
          for (int link : std::span(links[u], links.cols)) {
            if (static_cast<std::size_t>((link >> 1) - begin) <
                static_cast<std::size_t>(end - begin))
              visit(link >> 1, 2 * u + (link & 1));
          }
        }
      });
    };
    for_each_link([&](int v, int) { ++start[v + 1]; });
    std::partial_sum(start.begin(), start.end(), start.begin());
    back_links.resize(start[n]);
    LargeVector<Index> next = start;
    for_each_link([&](int v, int link) { back_links[next[v]++] = link; });
  }

  bool lists(int u, int v) const {
    int found = 0;
    for (int link : std::span(links[u], links.cols)) found += link >> 1 == v;
    return found;
  }

  // The row itself, those that it lists, and then the others that list it.
  void around(int u, std::vector<int>& out) const {
    out.assign(1, 2 * u);
    int fresh = 0;
    for (int link : std::span(links[u], links.cols)) {
      if (link >= 0) out.push_back(link), fresh |= link;
    }
    for (Index e = start[u]; e < start[u + 1]; ++e) {
      if (!lists(u, back_links[e] >> 1)) out.push_back(back_links[e]), fresh |= back_links[e];
    }
    if (!(fresh & 1)) out.clear();
  }

  void prefetch_around(int soon, int later) const {
    prefetch(back_links.data() + start[soon], start[soon + 1] - start[soon]);
    prefetch(links[later], links.cols), prefetch(&start[later], 2);
  }

  Table<int> links;
  LargeVector<float> bounds;
  LargeVector<Index> start;
  LargeVector<int> back_links;
};
}  // namespace

void descend(const RoundedRows& rows, std::span<const int> order, Rankings& best,
             Progress& progress, const Context& context) {
  const Index n = rows.size();
  const Snapshot before(best, n, context);
  std::vector<std::atomic_flag> busy(n);
  const auto offer = [&](int u, float gap, int v) {
    if (gap > before.bounds[u] || before.lists(u, v)) return;
    while (busy[u].test_and_set(std::memory_order_acquire)) std::this_thread::yield();
    best.insert_if_new(u, {gap, v, true});
    busy[u].clear(std::memory_order_release);
  };
  // Rows past these meet only these, so that a hub costs no more than its share.
  const std::size_t hosts = best.width() * 3 / 2;
  progress.stage(0.4, (n + kBatch - 1) / kBatch);
  context.ranges(n, kBatch, [&](Index begin, Index end) {
    std::vector<int> links, coming, earlier, fresh;
    std::vector<float> gaps(hosts + 1);

    before.around(order[begin], coming);
    for (Index at = begin; at < end; ++at) {
      links.swap(coming);
      before.around(order[std::min(at + 1, end - 1)], coming);
      before.prefetch_around(order[std::min(at + 2, end - 1)], order[std::min(at + 3, end - 1)]);
      earlier.clear(), fresh.clear();
      for (std::size_t i = 0; i < std::max(links.size(), coming.size()); ++i) {
        if (i < coming.size()) {
          rows.prefetch(coming[i] >> 1);
          prefetch(before.links[coming[i] >> 1], best.width());
          prefetch(&before.bounds[coming[i] >> 1], 1);
        }
        if (i >= links.size()) continue;
        const int u = links[i] >> 1;
        const std::vector<int>& others = links[i] & 1 ? earlier : fresh;
        rows.gaps(u, others, gaps.data());

        for (std::size_t j = 0; j < others.size(); ++j) {
          offer(u, gaps[j], others[j]);
          offer(others[j], gaps[j], u);
        }
        if (i > hosts) continue;
        earlier.push_back(u);
        if (links[i] & 1) fresh.push_back(u);
      }
    }

    progress.step();
  });
}

}  // namespace sigmapath
