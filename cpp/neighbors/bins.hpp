// Sets of rounded rows, packed in tiles, and the matrix product that takes queries through them.
#pragma once

#include "neighbors/rounded.hpp"

namespace sigmapath {

// Lists of numbers, end to end.
struct Lists {
  // List j of the result holds each i whose entry is j.
  static Lists by_value(std::span<const int> values, Index lists);
  static Lists repeated(Index lists, int value);

  Index size() const { return std::ssize(start) - 1; }
  std::span<const int> operator[](Index list) const {
    return std::span(items).subspan(start[list], start[list + 1] - start[list]);
  }
  void end_list() { start.push_back(std::ssize(items)); }
  Lists part(Index begin, Index end) const;
  // List j of the result holds each i whose list holds j.
  Lists transposed(Index lists) const;

  std::vector<Index> start{0};
  std::vector<int> items;
};

class Bins {
 public:
  static constexpr int kPackets = kTile / simd::kFloats;
  using Gaps = simd::Floats[kPackets];

  Bins() = default;
  Bins(const RoundedRows& rows, const Lists& members, const Context& context);
  // One bin of all the rows.
  Bins(const RoundedRows& rows, const Context& context);

  Index size() const { return std::ssize(first_tile_) - 1; }
  Index tiles(Index bin) const { return first_tile_[bin + 1] - first_tile_[bin]; }
  // An empty lane has row -1, at an infinite gap.
  int row(Index tile, int lane) const { return rows_[tile * kTile + lane]; }

  // Calls offer(i, gap, row) for each i of `visitors` and each row of the bin whose gap is below
  // bound(i). Visitor i is row queries[i] of `source`.
  template <class Bound, class Offer>
  void offer_below(Index bin, const RoundedRows& source, std::span<const int> queries,
                   std::span<const int> visitors, Bound bound, Offer offer) const {
    scan(bin, source, queries, visitors, [&](auto group, Index tile, const Gaps* gaps) {
      constexpr int size = decltype(group)::extent;
      LaneMask lanes[size], waiting = 0;
      unrolled<size>([&](int g) {
        const simd::Floats limit = simd::broadcast(bound(group[g]));
        lanes[g] = ~LaneMask{0};
        for (int p = 0; p < kPackets; ++p)
          lanes[g] ^= simd::at_most(limit, gaps[g][p]) << (p * simd::kFloats);
        waiting |= LaneMask{lanes[g] != 0} << g;
      });
      // Taking turns lets one visitor's insertion overlap with the next one's.
      while (waiting) {
        for_each_lane(waiting, [&](int g) {
          const int lane = std::countr_zero(lanes[g]);
          lanes[g] &= lanes[g] - 1;
          waiting ^= LaneMask{lanes[g] == 0} << g;
          offer(group[g], std::max(reinterpret_cast<const float*>(gaps[g])[lane], kLeastGap),
                row(tile, lane));
        });
      }
    });
  }

  // Each query's nearest rows in the bins that it visits, in the order of the bins: from `count` to
  // an eighth more, which is far quicker to select than an exact number.
  Lists nearest(const RoundedRows& source, std::span<const int> queries, const Lists& visits,
                int count) const;
  // Each query's nearest row in the first bin.
  std::vector<int> nearest_each(const RoundedRows& source, std::span<const int> queries,
                                const Context& context) const;

 private:
  // Calls take(group, tile, gaps) for a few visitors at a time, and each tile of the bin.
  template <int Group = simd::kAccumulators / kPackets, class Take>
  void scan(Index bin, const RoundedRows& source, std::span<const int> queries,
            std::span<const int> visitors, Take take) const {
    for (; visitors.size() >= Group; visitors = visitors.subspan(Group)) {
      const simd::Pair* pairs[Group];
      RoundedRows::Scale scales[Group];
      for (int g = 0; g < Group; ++g) {
        pairs[g] = source.pairs(queries[visitors[g]]);
        scales[g] = source.scale(queries[visitors[g]]);
      }
      for (Index tile = first_tile_[bin]; tile < first_tile_[bin + 1]; ++tile) {
        Gaps gaps[Group];
        bytes_ ? multiply<Group, true>(tile, pairs, scales, gaps)
               : multiply<Group, false>(tile, pairs, scales, gaps);
        take(visitors.first<Group>(), tile, gaps);
      }
    }
    if constexpr (Group > 1) scan<Group / 2>(bin, source, queries, visitors, take);
  }

  template <int Group, bool Bytes>
  EIGEN_ALWAYS_INLINE void multiply(Index tile, const simd::Pair* const* queries,
                                    const RoundedRows::Scale* scales, Gaps* gaps) const {
    using namespace simd;
    Sums dot[Group][kPackets];
    unrolled<Group>([&](int g) {
      for (auto& sums : dot[g]) sums = Bytes ? all_sums(scales[g].unbias) : Sums{};
    });
    const Pair* points = &pairs_[tile * kTile * pair_count_];
    for (Index j = 0; j < pair_count_; ++j, points += kTile) {
      Pairs point[kPackets];
      for (int p = 0; p < kPackets; ++p) point[p] = load(points + p * kFloats);
      unrolled<Group>([&](int g) {
        const Pairs pair = broadcast(queries[g][j]);
        for (int p = 0; p < kPackets; ++p) dot[g][p] = add_terms<Bytes>(dot[g][p], point[p], pair);
      });
    }
    unrolled<Group>([&](int g) {
      for (int p = 0; p < kPackets; ++p) {
        const Index at = tile * kTile + p * kFloats;
        const Floats steps = pmul(broadcast(scales[g].step), load(&steps_[at]));
        const Floats halves = padd(broadcast(scales[g].half_norm), load(&half_norms_[at]));
        gaps[g][p] = psub(halves, pmul(to_floats(dot[g][p]), steps));
      }
    });
  }

  bool bytes_ = false;
  Index pair_count_ = 0;
  std::vector<Index> first_tile_;
  LargeVector<simd::Pair> pairs_;
  LargeVector<float> steps_, half_norms_;
  LargeVector<int> rows_;
};

std::vector<int> numbers_below(Index count);

}  // namespace sigmapath
