#include "labelers/delalleau.hpp"

#include "labelers/extension.hpp"

namespace sigmapath {
namespace {
// Labelled points are not fixed: a shift and a source of the label's weight pull on them.
Network soft_network(SparseView graph, std::span<const int> subset, std::span<const int> labels,
                     double label_weight, const Context& context) {
  std::vector<double> shift;
  for (int u : subset) shift.push_back(labels[u] >= 0 ? label_weight : 0);
  return {graph, std::vector<int>(subset.size(), -1), shift, context};
}
}  // namespace

Delalleau::Delalleau(SparseView graph, std::span<const int> subset, Neighbors nearest,
                     std::span<const int> labels, int classes, double label_weight, Method method,
                     const Context& context)
    : SmoothLabeler(classes),
      solver_(soft_network(graph, subset, labels, label_weight, context), method, context),
      source_(std::ssize(subset), classes),
      nearest_(std::move(nearest)) {
  for (Index place = 0; place < source_.rows; ++place) {
    if (const int label = labels[subset[place]]; label >= 0) source_[place][label] = label_weight;
  }
  const Network& network = solver_.network();
  std::vector<int> node(subset.size(), -1);
  for (int i = 0; i < network.size(); ++i) node[network.row[i]] = i;
  for (int& place : nearest_.index.data) place = place < 0 ? -1 : node[place];
  for (Index u = 0; u <= nearest_.index.rows; ++u)
    row_start_.push_back(static_cast<int>(u * nearest_.index.cols));
  // A point of the subset keeps its own solution: it is its only neighbour.
  for (Index place = 0; place < std::ssize(subset); ++place) {
    std::fill_n(nearest_.index[subset[place]], nearest_.index.cols, -1);
    nearest_.index[subset[place]][0] = node[place];
  }
  for (int u = 0; u < std::ssize(labels); ++u) {
    const int* row = nearest_.index[u];
    if (labels[u] < 0 && *std::max_element(row, row + nearest_.index.cols) >= 0)
      open_rows_.push_back(u);
  }
}

Scores Delalleau::scores(double sigma, double tolerance, bool slopes,
                         const Context& context) const {
  const Potentials solved =
      solver_.at(sigma)->solve({.columns = classes_, .source = source_},
                               {.tolerance = tolerance, .slopes = slopes}, context);
  return extend({row_start_, nearest_.index.data, nearest_.distance.data}, sigma, solved.value,
                solved.slope, context);
}

}  // namespace sigmapath
