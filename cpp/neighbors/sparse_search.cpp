#include "neighbors/frame.hpp"
#include "neighbors/sparse_index.hpp"
#include "neighbors/tiles.hpp"

namespace sigmapath {
namespace {
using namespace simd;
constexpr int kPackets = kTile / kFloats;
constexpr int kRun = 4 * kFloats;  // points that one comparison can dismiss
// Points whose sums stay in cache: with one query, and with a tile of them.
constexpr int kLongBlock = 16384, kShortBlock = 8192;

// Squared distances from one row, in float64. The three sums give the same bits from either end.
class Ruler {
 public:
  Ruler(SparseView rows, int row, double unit) : rows_(rows), row_(row), unit_(unit) {
    for (int e = rows.start[row]; e < rows.start[row + 1]; ++e)
      may_hold_[hash(rows.target[e])] = true;
  }

  double to(SparseView others, int other) const {
    const auto square = [&](double x) { return (x * unit_) * (x * unit_); };
    double ours = 0, theirs = 0, shared = 0;
    int i = rows_.start[row_];
    const int end = rows_.start[row_ + 1];
    for (int j = others.start[other]; j < others.start[other + 1]; ++j) {
      if (const int column = others.target[j]; may_hold_[hash(column)]) {
        for (; i < end && rows_.target[i] < column; ++i) ours += square(rows_.value[i]);
        if (i < end && rows_.target[i] == column) {
          shared += square(rows_.value[i++] - others.value[j]);
          continue;
        }
      }
      theirs += square(others.value[j]);
    }
    for (; i < end; ++i) ours += square(rows_.value[i]);
    return shared + (ours + theirs);
  }

 private:
  static std::uint32_t hash(int column) {
    return static_cast<std::uint32_t>(column) * 0x9E3779B9u >> 20;
  }

  SparseView rows_;
  int row_;
  double unit_;
  std::array<bool, 1 << 12> may_hold_{};
};
}  // namespace

// One query on its way through the points. Float32 gives each pair's half squared distance within
// a margin, and the few that may be nearest are then measured in full.
class SparseIndex::Query {
 public:
  // Writes its values in the common columns kTile apart.
  Query(const SparseIndex& index, SparseView queries, int row, int k, const Exclusion& exclusion,
        float* common)
      : index_(index),
        queries_(queries),
        row_(row),
        exclusion_(exclusion),
        apart_left_(k),
        half_norm_(index.half_norm(queries, row)),
        margin_(std::min(
            static_cast<float>(queries.start[row + 1] - queries.start[row] + 16) * 0x1p-23f, 1.0f)),
        at_most_(k, std::numeric_limits<float>::infinity()) {
    cursors_.reserve(queries.start[row + 1] - queries.start[row]);
    candidates_.reserve(8 * k);
    for (int e = queries.start[row]; e < queries.start[row + 1]; ++e) {
      const auto found = index.slots_.find(queries.target[e]);
      if (found == index.slots_.end()) continue;
      const int slot = found->second;
      const float value = index.rounded(queries.value[e]);
      if (slot < index.common_columns_) {
        common[slot * kTile] = value;
      } else {
        cursors_.push_back({index.rare_.entries.data() + index.rare_.start[slot], value});
      }
    }
  }

  void prefetch_entries() const {
    for (const Cursor& cursor : cursors_) prefetch(cursor.next, 8);
  }

  // `dots` holds the products in the common columns, and zeros afterwards.
  void meet(int begin, int end, float* dots) {
    for (Cursor& cursor : cursors_) {
      const float value = cursor.value;
      const Entry* entry = cursor.next;
      for (; entry->at < end; ++entry) dots[entry->at - begin] += value * entry->value;
      cursor.next = entry;
    }
    for (int first = begin; first < end; first += kRun, dots += kRun) {
      Floats largest = broadcast(0);
      for (int at = 0; at < kRun; at += kFloats)
        largest = pmax(largest, Eigen::internal::pabs(load(dots + at)));
      // Points come in order of norm, so the first of a run needs the least product.
      const float needed = (half_norm_ + index_.half_norms_[first]) * (1 - 2 * margin_) - reach();
      const Floats least =
          broadcast(std::max(needed, apart_left_ ? 0 : std::numeric_limits<float>::min()));
      if (at_most(least, largest)) {
        std::uint64_t near = 0;
        for (int at = 0; at < kRun; at += kFloats)
          near |= std::uint64_t{at_most(least, Eigen::internal::pabs(load(dots + at)))} << at;
        for (; near; near &= near - 1) {
          const int at = std::countr_zero(near);
          if (first + at < end) note(first + at, dots[at]);
        }
      }
      for (int at = 0; at < kRun; at += kFloats) Eigen::internal::pstoreu(dots + at, broadcast(0));
    }
  }

  void shorten_list() {
    const SparseView& points = index_.points_;
    std::erase_if(candidates_, [&](const auto& one) { return one.second > reach(); });
    for (std::size_t i = 0; i < std::min<std::size_t>(candidates_.size(), 16); ++i) {
      const int v = candidates_[i].first, first = points.start[v],
                size = points.start[v + 1] - first;
      prefetch(points.target.data() + first, size), prefetch(points.value.data() + first, size);
    }
  }

  void finish(Shortlists& best) const {
    const Ruler ruler(queries_, row_, index_.unit_);
    for (const auto& [v, at_least] : candidates_) {
      if (best.would_take(row_, 0, v)) best.offer(row_, ruler.to(index_.points_, v), v);
    }
  }

 private:
  struct Cursor {
    const Entry* next;
    float value;
  };

  float reach() const { return at_most_[0]; }

  void note(int place, float dot) {
    const float halves = half_norm_ + index_.half_norms_[place],
                at_least = halves * (1 - margin_) - dot;
    const int v = index_.order_[place];
    if (at_least > reach() || !exclusion_.admits(row_, v)) return;
    // Of the points that share nothing with a query, the first k are enough.
    if (dot == 0 && !apart_left_) return;
    apart_left_ -= dot == 0;
    candidates_.emplace_back(v, at_least);
    // A row that was cut off is farther than it seems.
    if (halves >= 0.4f * Frame::kLargest * Frame::kLargest) return;
    // Without a branch: each place takes the middle one of its entry, the next and the new one.
    const float bound = halves * (1 + 2 * margin_) - dot + 1e-24f;
    for (std::size_t i = 0; i + 1 < at_most_.size(); ++i)
      at_most_[i] = std::max(at_most_[i + 1], std::min(at_most_[i], bound));
    at_most_.back() = std::min(at_most_.back(), bound);
  }

  const SparseIndex& index_;
  SparseView queries_;
  int row_;
  const Exclusion& exclusion_;
  int apart_left_;
  float half_norm_, margin_;
  std::vector<float> at_most_;  // the k least upper bounds, descending
  std::vector<Cursor> cursors_;
  std::vector<std::pair<int, float>> candidates_;  // with lower bounds
};

// Sets dots[lane][place - begin] to the products in the common columns, whose values in a tile of
// queries are common[column * kTile + lane].
void SparseIndex::multiply_common(int begin, int end, const float* common,
                                  Table<float>& dots) const {
  for (int first = begin; first < end; first += kFloats) {
    Eigen::internal::PacketBlock<Floats, kFloats> block[kPackets];
    for (int i = 0; i < kFloats; ++i) {
      const int place = std::min(first + i, end - 1);
      const Entry* entry = common_.entries.data() + common_.start[place];
      Index left = common_.start[place + 1] - common_.start[place];
      const auto times = [&](const Entry& term, int p, Floats sum) {
        return pmadd(broadcast(term.value), load(common + term.at + p * kFloats), sum);
      };
      // Two entries at a time, so that a sum need not wait for the one before it.
      Floats even[kPackets], odd[kPackets];
      for (int p = 0; p < kPackets; ++p) even[p] = odd[p] = broadcast(0);
      for (; left > 0; left -= 2, entry += 2) {
        for (int p = 0; p < kPackets; ++p) {
          even[p] = times(entry[0], p, even[p]);
          odd[p] = times(entry[1], p, odd[p]);
        }
      }
      for (int p = 0; p < kPackets; ++p) block[p].packet[i] = padd(even[p], odd[p]);
    }
    for (int p = 0; p < kPackets; ++p) {
      Eigen::internal::ptranspose(block[p]);
      for (int i = 0; i < kFloats; ++i)
        Eigen::internal::pstoreu(dots[p * kFloats + i] + first - begin, block[p].packet[i]);
    }
  }
}

Neighbors SparseIndex::search(SparseView queries, int k, const Exclusion& exclusion,
                              Progress& progress, const Context& context) const {
  std::vector<int> rows;
  for (int u = 0; u < queries.rows(); ++u) {
    if (exclusion.searches(u)) rows.push_back(u);
  }
  const int n = points_.rows(), block = std::min(n, common_columns_ ? kShortBlock : kLongBlock);
  const Index size = std::ssize(rows), grain = kTile * std::clamp<Index>(size / 2048, 1, 8);
  Shortlists best(queries.rows(), k);
  progress.stage(1, (size + grain - 1) / grain);
  context.ranges(size, grain, [&](Index first, Index last) {
    // An odd number of packets keeps the lanes out of each other's cache sets.
    Table<float> dots(common_columns_ ? kTile : 1, (block / kRun + 1) * kRun + kFloats);
    for (; first < last; first += kTile) {
      LargeVector<float> common((common_columns_ + 1) * kTile);
      std::vector<Query> tile;
      tile.reserve(kTile);
      for (Index lane = 0; lane < std::min<Index>(kTile, last - first); ++lane)
        tile.emplace_back(*this, queries, rows[first + lane], k, exclusion, &common[lane]);
      for (int begin = 0; begin < n; begin += block) {
        context.checkpoint();
        const int end = std::min(begin + block, n);
        if (common_columns_) multiply_common(begin, end, common.data(), dots);
        for (Index lane = 0; lane < std::ssize(tile); ++lane) {
          tile[(lane + 1) % tile.size()].prefetch_entries();
          tile[lane].meet(begin, end, dots[lane % dots.rows]);
        }
      }
      tile[0].shorten_list();
      for (std::size_t lane = 0; lane < tile.size(); ++lane) {
        if (lane + 1 < tile.size()) tile[lane + 1].shorten_list();
        tile[lane].finish(best);
      }
    }
    progress.step();
  });
  return best.finish([&](double squared) { return std::sqrt(squared) / unit_; }, context);
}

}  // namespace sigmapath
