#include "neighbors/bins.hpp"

#include <numeric>

namespace sigmapath {
namespace {
using namespace simd;
constexpr float kFar = 3e38f;

float least(std::span<const float> gaps) {
  Floats low = broadcast(kFar);
  for (std::size_t at = 0; at < gaps.size(); at += kFloats) low = pmin(low, load(&gaps[at]));
  return Eigen::internal::predux_min(low);
}

// A gap that `count` of these reach, and few more. Bisection runs on the bits, so on a log scale.
float threshold(std::span<const float> gaps, int count) {
  const float lowest = least(gaps);
  if (count == 1) return lowest;
  auto low = std::bit_cast<std::uint32_t>(std::max(lowest, kLeastGap));
  auto high = std::bit_cast<std::uint32_t>(kFar);
  for (std::uint32_t stride = 1 << 23; low < high;) {
    const std::uint32_t middle = low + std::min(stride, (high - low) / 2);
    const float gap = std::bit_cast<float>(middle);
    int within = 0;
    for (std::size_t at = 0; at < gaps.size(); at += kFloats)
      within += std::popcount(at_most(load(&gaps[at]), broadcast(gap)));
    if (static_cast<unsigned>(within - count) <= static_cast<unsigned>(count / 8)) return gap;
    low = within < count ? middle + 1 : low;
    high = within < count ? high : middle;
    stride = std::min(2 * stride, 1u << 30);
  }
  return std::bit_cast<float>(high);
}
}  // namespace

std::vector<int> numbers_below(Index count) {
  std::vector<int> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

Lists Lists::repeated(Index lists, int value) {
  Lists result{std::vector<Index>(lists + 1), std::vector<int>(lists, value)};
  std::iota(result.start.begin(), result.start.end(), 0);
  return result;
}

Lists Lists::by_value(std::span<const int> values, Index lists) {
  Lists single = repeated(std::ssize(values), 0);
  single.items.assign(values.begin(), values.end());
  return single.transposed(lists);
}

Lists Lists::part(Index begin, Index end) const {
  Lists result{{&start[begin], &start[end] + 1},
               {items.begin() + start[begin], items.begin() + start[end]}};
  for (Index& at : result.start) at -= start[begin];
  return result;
}

Lists Lists::transposed(Index lists) const {
  Lists result{std::vector<Index>(lists + 1), std::vector<int>(items.size())};
  for (int item : items) ++result.start[item + 1];
  std::partial_sum(result.start.begin(), result.start.end(), result.start.begin());
  std::vector<Index> next = result.start;
  for (int list = 0; list < size(); ++list) {
    for (int item : (*this)[list]) result.items[next[item]++] = list;
  }
  return result;
}

Bins::Bins(const RoundedRows& rows, const Context& context)
    : Bins(rows, {{0, rows.size()}, numbers_below(rows.size())}, context) {}

Bins::Bins(const RoundedRows& rows, const Lists& members, const Context& context)
    : bytes_(rows.in_bytes()), pair_count_(rows.pair_count()), first_tile_{0} {
  for (Index bin = 0; bin < members.size(); ++bin)
    first_tile_.push_back(first_tile_.back() + (std::ssize(members[bin]) + kTile - 1) / kTile);
  const Index lanes = first_tile_.back() * kTile;
  pairs_.resize(lanes * pair_count_);
  steps_.resize(lanes);
  half_norms_.assign(lanes, std::numeric_limits<float>::infinity());
  rows_.assign(lanes, -1);
  context.ranges(size(), 64, [&](Index begin, Index end) {
    for (Index bin = begin; bin < end; ++bin) {
      const std::span<const int> own = members[bin];
      for (Index i = 0; i < std::ssize(own); ++i) {
        rows.prefetch(own[std::min(i + 4, std::ssize(own) - 1)]);
        const Index at = first_tile_[bin] * kTile + i;
        const Pair* from = rows.pairs(rows_[at] = own[i]);
        Pair* to = &pairs_[at / kTile * kTile * pair_count_ + at % kTile];
        for (Index j = 0; j < pair_count_; ++j) to[j * kTile] = from[j];
        steps_[at] = rows.scale(own[i]).step;
        half_norms_[at] = rows.scale(own[i]).half_norm;
      }
    }
  });
}

std::vector<int> Bins::nearest_each(const RoundedRows& source, std::span<const int> queries,
                                    const Context& context) const {
  std::vector<int> found(queries.size());
  context.ranges(std::ssize(queries), 2048, [&](Index begin, Index end) {
    std::ranges::copy(
        nearest(source, queries.subspan(begin), Lists::repeated(end - begin, 0), 1).items,
        found.begin() + begin);
  });
  return found;
}

Lists Bins::nearest(const RoundedRows& source, std::span<const int> queries, const Lists& visits,
                    int count) const {
  constexpr Index kBatch = 128;  // so that the gaps stay in cache
  Lists result;
  LargeVector<float> gaps;
  std::vector<Index> tile_at, next;
  for (Index begin = 0; begin < visits.size(); begin += kBatch) {
    const Lists batch = visits.part(begin, std::min(begin + kBatch, visits.size()));
    Index slots = 0;
    next.clear();
    for (Index i = 0; i < batch.size(); ++i) {
      source.prefetch(queries[begin + i]);
      next.push_back(slots);
      for (int bin : batch[i]) slots += tiles(bin);
    }
    if (slots > std::ssize(tile_at)) gaps.resize(slots * kTile), tile_at.resize(slots);
    const Lists visitors = batch.transposed(size());
    for (Index bin = 0; bin < size(); ++bin) {
      if (visitors[bin].empty()) continue;
      scan(bin, source, queries.subspan(begin), visitors[bin],
           [&](auto group, Index tile, const Gaps* found) {
             for (std::size_t g = 0; g < group.size(); ++g) {
               const Index slot = next[group[g]]++;
               tile_at[slot] = tile;
               for (int p = 0; p < kPackets; ++p)
                 Eigen::internal::pstore(&gaps[slot * kTile + p * kFloats], found[g][p]);
             }
           });
    }
    for (Index i = 0, slot = 0; i < batch.size(); ++i) {
      const float gap =
          threshold(std::span(gaps).subspan(slot * kTile, (next[i] - slot) * kTile), count);
      for (int room = count + count / 8; slot < next[i]; ++slot) {
        LaneMask lanes = 0;
        for (int at = 0; at < kTile; at += kFloats)
          lanes |= at_most(load(&gaps[slot * kTile + at]), broadcast(gap)) << at;
        for (; lanes && room; lanes &= lanes - 1, --room)
          result.items.push_back(row(tile_at[slot], std::countr_zero(lanes)));
      }
      result.end_list();
    }
  }
  return result;
}

}  // namespace sigmapath
