#include "neighbors/sparse_index.hpp"

#include <numeric>

#include "neighbors/frame.hpp"
#include "neighbors/tiles.hpp"

namespace sigmapath {
namespace {
// A column is common if one row in kCommon holds it, and it is among the commonest.
constexpr Index kCommon = 24, kMostCommon = 1024;
// Common columns get a product of their own once they hold this many terms for each pair of rows.
constexpr double kCommonTerms = 0.4;
}  // namespace

// Never zero for a value that is not, nor is a product of two.
float SparseIndex::rounded(double value) const {
  const double size = std::clamp<double>(std::abs(value) * unit_ * zoom_, 1e-18, Frame::kLargest);
  return value == 0 ? 0 : static_cast<float>(std::copysign(size, value));
}

float SparseIndex::half_norm(SparseView rows, int row) const {
  double total = 0;
  for (int e = rows.start[row]; e < rows.start[row + 1]; ++e) {
    const double x = rounded(rows.value[e]);
    total += x * x;
  }
  return static_cast<float>(total / 2);
}

SparseIndex::SparseIndex(SparseView points, const Context& context)
    : points_(points), order_(points.rows()) {
  const Index n = points.rows(), stored = points.start[n];
  double largest = 0;
  std::vector<double> sizes;
  for (Index e = 0; e < stored; ++e) largest = std::max(largest, std::abs(points.value[e]));
  for (Index i = 0; i < std::min<Index>(stored, 63); ++i)
    sizes.push_back(std::abs(points.value[scattered(i, stored)]));
  unit_ = unit_for(largest);
  zoom_ = zoom_for(sizes, unit_);

  std::vector<double> norms(n);
  std::vector<int> slots(stored);
  std::vector<Index> counts;
  for (int u = 0; u < n; ++u) {
    context.checkpoint(u);
    for (int e = points.start[u]; e < points.start[u + 1]; ++e) {
      slots[e] =
          slots_.try_emplace(points.target[e], static_cast<int>(slots_.size())).first->second;
      counts.resize(slots_.size());
      ++counts[slots[e]];
      norms[u] += (points.value[e] * unit_) * (points.value[e] * unit_);
    }
  }
  std::iota(order_.begin(), order_.end(), 0);
  std::ranges::stable_sort(order_, {}, [&](int u) { return norms[u]; });

  // Renumber the columns, commonest first.
  std::vector<int> by_count(counts.size()), renamed(counts.size());
  std::iota(by_count.begin(), by_count.end(), 0);
  std::ranges::stable_sort(by_count, {}, [&](int slot) { return -counts[slot]; });
  double terms = 0;
  for (int slot : by_count) {
    if (common_columns_ == kMostCommon || counts[slot] * kCommon < n) break;
    ++common_columns_;
    terms += std::pow(static_cast<double>(counts[slot]) / static_cast<double>(n), 2);
  }
  if (terms < kCommonTerms) common_columns_ = 0;
  for (int slot = 0; slot < std::ssize(counts); ++slot) {
    renamed[by_count[slot]] = slot;
    rare_.start.push_back(rare_.start.back() +
                          (slot < common_columns_ ? 0 : counts[by_count[slot]] + 1));
  }
  for (auto& column : slots_) column.second = renamed[column.second];

  rare_.entries.resize(rare_.start.back() + 32,
                       {points.rows(), 0});  // the search prefetches past the end
  std::vector<Index> next = rare_.start;
  for (int place = 0; place < n; ++place) {
    context.checkpoint(place);
    const int u = order_[place];
    for (int e = points.start[u]; e < points.start[u + 1]; ++e) {
      const int slot = renamed[slots[e]];
      if (slot < common_columns_) {
        common_.entries.push_back({slot * kTile, rounded(points.value[e])});
      } else {
        rare_.entries[next[slot]++] = {place, rounded(points.value[e])};
      }
    }
    if (common_.entries.size() % 2) common_.entries.push_back({0, 0});
    common_.start.push_back(std::ssize(common_.entries));
    half_norms_.push_back(half_norm(points, u));
  }
}

}  // namespace sigmapath
