#include "labelers/mincut.hpp"

#include <queue>
#include <tuple>

#include "graph/assemble.hpp"
#include "solver/strata.hpp"

namespace sigmapath {
namespace {
constexpr double kFlatExponent = 600;
}  // namespace

Side isolate(const Network& network, int column, double sigma, const Context& context) {
  Side side(network.size());
  for (int settled = 0; settled < network.size();) {
    const Stratum stratum(network, sigma, settled, context);
    settled = stratum.settled_after(kInfinity);
    std::vector<double> source(stratum.size()), sink(stratum.size());
    stratum.for_each_anchor([&](int i, int own, double relative) {
      (own == column ? source : sink)[i] += stratum.anchor_weight(i, relative);
    });
    for (const auto& border : stratum.borders)
      (side[border.outside] ? source : sink)[border.node] += border.weight;
    const SparseView links = stratum.lengths();
    const Side part = source_side({links.start, links.target, stratum.weights<double>(context)},
                                  source, sink, context);
    for (int i = 0; i < stratum.size(); ++i) side[stratum.node[i]] = part[i];
  }
  return side;
}

Mincut::Mincut(SparseView graph, std::span<const int> labels, int classes)
    : Labeler(classes), graph_(graph), labels_(labels.begin(), labels.end()) {
  const std::vector<int> component = Components(graph).groups();
  std::vector<bool> reached(labels.size());
  for (int u = 0; u < graph.rows(); ++u) {
    if (labels[u] >= 0) reached[component[u]] = true;
  }
  for (int u = 0; u < graph.rows(); ++u) {
    if (labels[u] < 0 && reached[component[u]]) open_rows_.push_back(u);
  }
  const Eigen::Map<const Eigen::ArrayXd> lengths(graph.value.data(), std::ssize(graph.value));
  longest_ = graph.value.empty() ? 0 : lengths.maxCoeff();
}

const Network& Mincut::network(const Context& context) const {
  const std::lock_guard lock(mutex_);
  if (!network_) network_.emplace(graph_, labels_, std::span<const double>{}, context);
  return *network_;
}

Side Mincut::side(int column, double sigma, const Context& context) const {
  if (exponent(longest_, 0, sigma) > kFlatExponent) {
    const Network& levelled = network(context);
    const Side by_node = isolate(levelled, column, sigma, context);
    Side by_row(labels_.size());
    for (int i = 0; i < levelled.size(); ++i) by_row[levelled.row[i]] = by_node[i];
    return by_row;
  }
  // Every weight fits in float64, so the graph serves as it is, with labels that no flow can
  // exhaust.
  std::vector<double> source(labels_.size()), sink(labels_.size());
  for (int u = 0; u < graph_.rows(); ++u) {
    if (labels_[u] < 0) continue;
    (labels_[u] == column ? source : sink)[u] = 1.0 + graph_.start[u + 1] - graph_.start[u];
  }
  const auto weights = gaussian_weights(graph_.value, sigma, kInfinity, context);
  return source_side({graph_.start, graph_.target, weights}, source, sink, context);
}

std::vector<int> Mincut::classes_from(const std::vector<Side>& sides,
                                      const Context& context) const {
  std::vector<int> taken = labels_;
  for (int u : open_rows_) {
    taken[u] = classes_ <= 2 ? 0 : -1;
    for (int c = first_cut(); c < classes_; ++c) taken[u] = sides[c][u] ? c : taken[u];
  }
  if (classes_ > 2) follow_nearest(taken, context);
  return taken;
}

Scores Mincut::scores(double sigma, double, bool, const Context& context) const {
  std::vector<Side> sides(classes_);
  const Index cuts = classes_ - first_cut();
  context.for_work(10.0 * static_cast<double>(graph_.target.size())).each(cuts, [&](Index i) {
    const int column = first_cut() + static_cast<int>(i);
    sides[column] = side(column, sigma, context.shared_by(cuts));
  });
  const std::vector<int> labels = classes_from(sides, context);
  Scores result{{std::ssize(labels), classes_, 1.0 / classes_}, {}};
  for (Index u = 0; u < result.value.rows; ++u) {
    for (int c = 0; labels[u] >= 0 && c < classes_; ++c) result.value[u][c] = c == labels[u];
  }
  return result;
}

void Mincut::follow_nearest(std::vector<int>& taken, const Context& context) const {
  using Offer = std::tuple<double, int, int>;  // path length, class, row
  std::priority_queue<Offer, std::vector<Offer>, std::greater<>> offers;
  std::vector<double> shortest(taken.size(), kInfinity);
  const auto spread = [&](double path, int u) {
    for (int e = graph_.start[u]; e < graph_.start[u + 1]; ++e) {
      const int v = graph_.target[e];
      const double length = path + graph_.value[e];
      if (taken[v] >= 0 || length > shortest[v]) continue;
      shortest[v] = length;
      offers.emplace(length, taken[u], v);
    }
  };
  for (int u = 0; u < graph_.rows(); ++u) {
    if (taken[u] >= 0) spread(0, u);
  }
  for (Index step = 0; !offers.empty(); ++step) {
    context.checkpoint(step);
    const auto [length, label, u] = offers.top();
    offers.pop();
    if (taken[u] >= 0) continue;
    taken[u] = label;
    spread(length, u);
  }
}

}  // namespace sigmapath
