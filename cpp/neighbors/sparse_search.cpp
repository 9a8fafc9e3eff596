#include "neighbors/frame.hpp"
#include "neighbors/sparse_index.hpp"
#include "neighbors/tiles.hpp"

namespace sigmapath {
namespace {
using namespace simd;
constexpr int kPackets = kTile / kFloats;
constexpr int kBlock = 2048;  // points whose sums with a tile of queries stay in cache

double merged_distance(SparseView a, int u, SparseView b, int v, double unit) {
  double total = 0;
  const auto add = [&](double difference) { total += (difference * unit) * (difference * unit); };
  int i = a.start[u], j = b.start[v];
  const int last_i = a.start[u + 1], last_j = b.start[v + 1];
  // Without branches, since no pattern tells which row has the next column.
  while (i < last_i && j < last_j) {
    const int left = a.target[i] <= b.target[j], right = b.target[j] <= a.target[i];
    add(a.value[i] * left - b.value[j] * right);
    i += left, j += right;
  }
  for (; i < last_i; ++i) add(a.value[i]);
  for (; j < last_j; ++j) add(b.value[j]);
  return total;
}
}  // namespace

// Up to kTile queries, one a lane, on their way through the points. Float32 gives each pair's half
// squared distance within a margin, and the few that may be nearest are then measured in full.
class SparseIndex::Batch {
 public:
  Batch(const SparseIndex& index, SparseView queries, std::span<const int> rows, int k,
        const Exclusion& exclusion)
      : index_(index),
        queries_(queries),
        rows_(rows),
        exclusion_(exclusion),
        k_(k),
        at_most_(std::ssize(rows), k),
        common_(index.common_columns_ * kTile) {
    reach_.fill(std::numeric_limits<float>::infinity());
    int longest = 0;
    for (int lane = 0; lane < std::ssize(rows); ++lane) {
      const int u = rows[lane];
      longest = std::max(longest, queries.start[u + 1] - queries.start[u]);
      half_norms_[lane] = index.half_norm(queries, u);
      for (int e = queries.start[u]; e < queries.start[u + 1]; ++e) {
        const auto found = index.slots_.find(queries.target[e]);
        if (found == index.slots_.end()) continue;
        const int slot = found->second;
        const float value = index.rounded(queries.value[e]);
        if (slot < index.common_columns_) {
          common_[slot * kTile + lane] = value;
        } else {
          cursors_.push_back({index.rare_.start[slot], index.rare_.start[slot + 1], lane, value});
        }
      }
    }
    std::ranges::sort(cursors_, {}, &Cursor::at);
    margin_ = std::min(static_cast<float>(longest + 16) * 0x1p-23f, 1.0f);
    open_ = active_ = ~LaneMask{0} >> (kTile - rows.size());
  }

  // `sums` holds kBlock × kTile zeros, before and after.
  void meet(int begin, int end, float* sums) {
    const Entry* rare = index_.rare_.entries.data();
    for (Cursor& cursor : cursors_) {
      prefetch(rare + (&cursor)[std::min<Index>(6, &cursors_.back() - &cursor)].at, 24);
      const float value = cursor.value;
      float* lane = sums + cursor.lane;
      Index at = cursor.at;
      for (const Index last = cursor.end; at < last && rare[at].at < end; ++at)
        lane[(rare[at].at - begin) * kTile] += value * rare[at].value;
      cursor.at = at;
    }
    const Floats lowered = broadcast(1 - margin_), zero = broadcast(0);
    for (int place = begin; place < end; ++place, sums += kTile) {
      Floats dots[kPackets];
      for (int p = 0; p < kPackets; ++p) {
        dots[p] = load(sums + p * kFloats);
        Eigen::internal::pstoreu(sums + p * kFloats, zero);
      }
      add_common(place, dots);
      LaneMask near = 0, apart = 0;
      for (int p = 0; p < kPackets; ++p) {
        const Floats halves =
            padd(load(&half_norms_[p * kFloats]), broadcast(index_.half_norms_[place]));
        near |= at_most(psub(pmul(halves, lowered), dots[p]), load(&reach_[p * kFloats]))
                << (p * kFloats);
        apart |= at_most(Eigen::internal::pabs(dots[p]), zero) << (p * kFloats);
      }
      near &= active_ & (open_ | ~apart);
      if (!near) continue;
      std::array<float, kTile> values;
      for (int p = 0; p < kPackets; ++p) Eigen::internal::pstoreu(&values[p * kFloats], dots[p]);
      for_each_lane(near, [&](int lane) { note(lane, place, values[lane]); });
    }
  }

  void finish(Shortlists& best) {
    for (int lane = 0; lane < std::ssize(rows_); ++lane) {
      const int u = rows_[lane];
      const SparseView& points = index_.points_;
      std::erase_if(candidates_[lane], [&](const auto& one) { return one.second > reach_[lane]; });
      for (const auto& [v, at_least] :
           std::span(candidates_[lane])
               .first(std::min<std::size_t>(candidates_[lane].size(), 16))) {
        const int first = points.start[v], size = points.start[v + 1] - first;
        prefetch(points.target.data() + first, size), prefetch(points.value.data() + first, size);
      }
      for (const auto& [v, at_least] : candidates_[lane]) {
        if (best.would_take(u, 0, v))
          best.offer(u, merged_distance(queries_, u, index_.points_, v, index_.unit_), v);
      }
    }
  }

 private:
  struct Cursor {
    Index at, end;
    int lane;
    float value;
  };

  // Two entries at a time, so that a sum need not wait for the one before it.
  EIGEN_ALWAYS_INLINE void add_common(int place, Floats* dots) const {
    const Entry* entry = index_.common_.entries.data() + index_.common_.start[place];
    Index left = index_.common_.start[place + 1] - index_.common_.start[place];
    const auto times = [&](const Entry& term, int p, Floats sum) {
      return pmadd(broadcast(term.value), load(&common_[term.at + p * kFloats]), sum);
    };
    Floats others[kPackets];
    for (auto& sum : others) sum = broadcast(0);
    for (; left >= 2; left -= 2, entry += 2) {
      for (int p = 0; p < kPackets; ++p) {
        dots[p] = times(entry[0], p, dots[p]);
        others[p] = times(entry[1], p, others[p]);
      }
    }
    for (int p = 0; p < kPackets; ++p)
      dots[p] = padd(dots[p], left ? times(*entry, p, others[p]) : others[p]);
  }

  void note(int lane, int place, float dot) {
    const int v = index_.order_[place];
    if (!exclusion_.admits(rows_[lane], v)) return;
    // Points come in order of norm, so of those that share nothing with a query, k are enough.
    if (dot == 0 && ++apart_[lane] == k_) open_ ^= LaneMask{1} << lane;
    const float halves = half_norms_[lane] + index_.half_norms_[place];
    candidates_[lane].push_back({v, halves * (1 - margin_) - dot});
    // A row that was cut off is farther than it seems.
    if (halves < 0.4f * Frame::kLargest * Frame::kLargest &&
        at_most_.offer(lane, halves * (1 + 2 * margin_) - dot + 1e-24f, v))
      reach_[lane] = static_cast<float>(at_most_.bound(lane));
  }

  const SparseIndex& index_;
  SparseView queries_;
  std::span<const int> rows_;
  const Exclusion& exclusion_;
  int k_;
  Shortlists at_most_;
  LargeVector<float> common_;  // the lanes' values in each common column
  std::vector<Cursor> cursors_;
  float margin_;
  LaneMask active_, open_;
  std::array<float, kTile> half_norms_{}, reach_;
  std::array<int, kTile> apart_{};
  std::array<std::vector<std::pair<int, float>>, kTile> candidates_;
};

Neighbors SparseIndex::search(SparseView queries, int k, const Exclusion& exclusion,
                              Progress& progress, const Context& context) const {
  std::vector<int> rows;
  for (int u = 0; u < queries.rows(); ++u) {
    if (exclusion.searches(u)) rows.push_back(u);
  }
  const int n = points_.rows();
  const Index size = std::ssize(rows), grain = kTile * std::clamp<Index>(size / 2048, 1, 8);
  Shortlists best(queries.rows(), k);
  progress.stage(1, (size + grain - 1) / grain);
  context.ranges(size, grain, [&](Index first, Index last) {
    LargeVector<float> sums(std::min(n, kBlock) * kTile);
    for (; first < last; first += kTile) {
      Batch batch(*this, queries,
                  std::span(rows).subspan(first, std::min<Index>(kTile, last - first)), k,
                  exclusion);
      for (int begin = 0; begin < n; begin += kBlock) {
        context.checkpoint();
        batch.meet(begin, std::min(begin + kBlock, n), sums.data());
      }
      batch.finish(best);
    }
    progress.step();
  });
  return best.finish([&](double squared) { return std::sqrt(squared) / unit_; }, context);
}

}  // namespace sigmapath
