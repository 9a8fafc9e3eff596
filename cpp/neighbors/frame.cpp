#include "neighbors/frame.hpp"

#include "neighbors/neighbors.hpp"

namespace sigmapath {
namespace {
double median(std::vector<double>& values) {
  std::nth_element(values.begin(), values.begin() + values.size() / 2, values.end());
  return values[values.size() / 2];
}
}  // namespace

// Medians, because one far outlier would move a mean and widen every rounding margin.
Frame::Frame(const Points& points)
    : unit_(unit_for(largest_size(points))), centre_(dimension(points)) {
  const Index n = count(points), sampled = std::min<Index>(n, 63);
  std::vector<double> values(sampled), sizes(sampled);
  std::visit(
      [&](const auto& view) {
        for (Index j = 0; j < view.cols; ++j) {
          for (Index i = 0; i < sampled; ++i) values[i] = view[scattered(i, n)][j];
          centre_[j] = median(values);
          for (Index i = 0; i < sampled; ++i)
            sizes[i] = std::max(sizes[i], std::abs(view[scattered(i, n)][j] - centre_[j]));
        }
      },
      points);
  zoom_ = zoom_for(sizes, unit_);
}

double zoom_for(std::vector<double> sizes, double unit) {
  std::erase(sizes, 0.0);
  return sizes.empty() ? 1 : std::clamp(unit_for(median(sizes)) / unit * 0x1p-10, 1.0, 0x1p400);
}

}  // namespace sigmapath
