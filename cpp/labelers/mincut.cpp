#include "labelers/mincut.hpp"

#include <queue>
#include <tuple>

#include "solver/strata.hpp"

namespace sigmapath {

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
    const Side part = source_side(
        {stratum.lengths().start, stratum.lengths().target, stratum.weights<double>(context)},
        source, sink, context);
    for (int i = 0; i < stratum.size(); ++i) side[stratum.node[i]] = part[i];
  }
  return side;
}

Mincut::Mincut(SparseView graph, std::span<const int> labels, int classes, const Context& context)
    : Labeler(classes),
      labels_(labels.begin(), labels.end()),
      network_(graph, labels, {}, context) {
  open_rows_ = network_.row;
}

Scores Mincut::scores(double sigma, double, bool, const Context& context) const {
  std::vector<Side> sides(classes_);
  const Index cuts = classes_ - first_cut();
  const Context workers =
      context.for_work(10.0 * static_cast<double>(network_.links.target.size()));
  workers.each(cuts, [&](Index i) {
    const int column = first_cut() + static_cast<int>(i);
    sides[column] = isolate(network_, column, sigma, context.shared_by(cuts));
  });
  std::vector<int> taken(network_.size(), classes_ <= 2 ? 0 : -1);
  for (int c = first_cut(); c < classes_; ++c) {
    for (int u = 0; u < network_.size(); ++u) taken[u] = sides[c][u] ? c : taken[u];
  }
  if (classes_ > 2) follow_nearest(taken, context);
  std::vector<int> labels = labels_;
  for (int u = 0; u < network_.size(); ++u) labels[open_rows_[u]] = taken[u];
  Scores result{{std::ssize(labels), classes_, 1.0 / classes_}, {}};
  for (Index u = 0; u < result.value.rows; ++u) {
    for (int c = 0; labels[u] >= 0 && c < classes_; ++c) result.value[u][c] = c == labels[u];
  }
  return result;
}

void Mincut::follow_nearest(std::vector<int>& taken, const Context& context) const {
  const Sparse &links = network_.links, &anchors = network_.anchors;
  using Offer = std::tuple<double, int, int>;  // path length, class, node
  std::priority_queue<Offer, std::vector<Offer>, std::greater<>> offers;
  std::vector<double> shortest(taken.size(), kInfinity);
  const auto offer = [&](double length, int label, int u) {
    if (taken[u] >= 0 || length > shortest[u]) return;
    shortest[u] = length;
    offers.emplace(length, label, u);
  };
  const auto spread = [&](double length, int u) {
    for (int e = links.start[u]; e < links.start[u + 1]; ++e)
      offer(length + links.value[e], taken[u], links.target[e]);
  };
  for (int u = 0; u < network_.size(); ++u) {
    if (taken[u] >= 0) spread(0, u);
    for (int e = anchors.start[u]; e < anchors.start[u + 1]; ++e)
      offer(anchors.value[e], anchors.target[e], u);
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
