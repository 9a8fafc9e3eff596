#include "solver/exact_factor.hpp"

#include <Eigen/OrderingMethods>
#include <Eigen/SparseCore>
#include <numeric>

namespace sigmapath {
namespace {
// Beyond this, even finding that a graph fills in too much costs as much as solving it by CG.
constexpr int kMostNodes = 4096;
// The multiply-adds that take as long as CG spends on one stored link.
constexpr double kWorkPerLink = 1500;
constexpr int kPanel = 8;  // consecutive steps, whose columns share a vector

LargeVector<int> minimum_degree_order(SparseView links) {
  const int n = links.rows();
  LargeVector<int> order(n);
  std::iota(order.begin(), order.end(), 0);
  if (std::ssize(links.target) * 4 >= Index{n} * n) return order;
  // Eigen's ordering takes a row without a diagonal entry to be dense.
  Eigen::SparseMatrix<float> pattern(n, n);
  pattern.reserve(std::ssize(links.target) + n);
  for (int u = 0; u < n; ++u) {
    pattern.startVec(u);
    int e = links.start[u];
    for (; e < links.start[u + 1] && links.target[e] < u; ++e)
      pattern.insertBack(links.target[e], u) = 1;
    pattern.insertBack(u, u) = 1;
    for (; e < links.start[u + 1]; ++e) pattern.insertBack(links.target[e], u) = 1;
  }
  pattern.finalize();
  Eigen::PermutationMatrix<Eigen::Dynamic, Eigen::Dynamic, int> permutation;
  Eigen::AMDOrdering<int>()(pattern.selfadjointView<Eigen::Lower>(), permutation);
  std::copy_n(permutation.indices().data(), n, order.begin());
  return order;
}

// Calls visit(s, t) for each pair of steps s < t that elimination links, t ascending, by climbing
// the elimination tree (Liu 1990). Stops and returns false once `go_on` does.
template <class Visit, class GoOn>
bool for_each_fill(SparseView links, std::span<const int> order, const std::vector<int>& step_of,
                   Visit visit, GoOn go_on) {
  std::vector<int> parent(order.size(), -1), seen(order.size(), -1);
  for (int t = 0; t < std::ssize(order); ++t) {
    for (int e = links.start[order[t]]; e < links.start[order[t] + 1]; ++e) {
      for (int s = step_of[links.target[e]]; s < t && seen[s] != t; s = parent[s]) {
        if (parent[s] < 0) parent[s] = t;
        seen[s] = t;
        visit(s, t);
      }
    }
    if (!go_on()) return false;
  }
  return true;
}
}  // namespace

std::optional<ExactPlan> ExactPlan::if_cheap(SparseView links, const Context& context) {
  const int n = links.rows();
  if (n > kMostNodes) return std::nullopt;
  auto steps = std::make_shared<Elimination>();
  steps->node = minimum_degree_order(links);
  context.checkpoint();
  std::vector<int> step_of(n), count(n);
  for (int s = 0; s < n; ++s) step_of[steps->node[s]] = s;

  const auto budget = static_cast<Index>(kWorkPerLink * static_cast<double>(links.target.size()));
  Index work = 0;
  if (!for_each_fill(
          links, steps->node, step_of, [&](int s, int) { work += count[s]++; },
          [&] { return work <= budget; })) {
    return std::nullopt;
  }
  for (int entries : count) steps->start.push_back(steps->start.back() + entries);
  steps->target.resize(steps->start.back());
  std::vector<Index> next = steps->start;
  for_each_fill(
      links, steps->node, step_of, [&](int s, int t) { steps->target[next[s]++] = steps->node[t]; },
      [] { return true; });
  ExactPlan plan;
  plan.steps_ = std::move(steps);
  plan.step_of_ = std::move(step_of);
  plan.list_updates();
  return plan;
}

void ExactPlan::list_updates() {
  const auto& start = steps_->start;
  const int n = static_cast<int>(step_of_.size());
  const auto count = [&](int s) { return static_cast<int>(start[s + 1] - start[s]); };
  const auto target = [&](int s, int i) { return step_of_[steps_->target[start[s] + i]]; };
  updates_.resize((n + kPanel - 1) / kPanel);
  for (int first = 0, last = 0; first < n; first = ++last) {
    while (last + 1 < n && count(last) == count(last + 1) + 1 && target(last, 0) == last + 1)
      ++last;
    for (int i = 0, end = 0; i < count(first); i = end) {
      const int panel = target(first, i) / kPanel, limit = (panel + 1) * kPanel;
      while (end < count(first) && target(first, end) < limit) ++end;
      if (panel * kPanel > first)
        updates_[panel].push_back(
            {first, std::min(last, panel * kPanel - 1), count(first) - i, end - i});
    }
  }
}

// Left-looking elimination, a panel at a time.
class ExactPlan::Sweep {
  using Lane = Lanes<kPanel>;

 public:
  explicit Sweep(const ExactPlan& plan)
      : plan_(plan),
        target_(plan.steps_->target.data()),
        start_(plan.steps_->start.data()),
        share_(plan.steps_->target.size()),
        pivot_(plan.step_of_.size()),
        ground_(pivot_.size()),
        columns_(pivot_.size(), Lane::Zero()),
        weights_(pivot_.size()),
        tails_(pivot_.size()) {}

  Factor<double> run(const Laplacian<double>& matrix, const Context& context) {
    for (int first = 0; first < matrix.size(); first += kPanel) {
      if (first % 64 == 56) context.checkpoint();
      const int end = std::min(first + kPanel, matrix.size());
      Lane ground = Lane::Zero();
      for (int t = first; t < end; ++t) {
        const int u = plan_.steps_->node[t];
        for (int e = matrix.start[u]; e < matrix.start[u + 1]; ++e)
          columns_[matrix.target[e]][t - first] = matrix.weight[e];
        ground[t - first] = matrix.ground[u];
      }
      for (const Update& update : plan_.updates_[first / kPanel]) apply(update, ground);
      for (int t = first; t < end; ++t) {
        eliminate(t, ground[t - first]);
        Update own{t, t, static_cast<int>(start_[t + 1] - start_[t]), 0};
        while (own.inside < own.length && plan_.step_of_[target_[start_[t] + own.inside]] < end)
          ++own.inside;
        if (own.inside) apply(own, ground);
      }
    }
    for (double& pivot : pivot_) pivot = 1 / pivot;
    return {plan_.steps_, std::move(share_), std::move(pivot_)};
  }

 private:
  void eliminate(int t, double ground) {
    double total = ground_[t] = ground;
    for (Index e = start_[t]; e < start_[t + 1]; ++e)
      total += share_[e] = std::exchange(columns_[target_[e]][t % kPanel], 0);
    pivot_[t] = total;
    const double inverse = 1 / total;
    for (Index e = start_[t]; e < start_[t + 1]; ++e) share_[e] *= inverse;
  }

  // The panel's own rows also gain entries above the diagonal, which nothing reads.
  void apply(const Update& update, Lane& ground) {
    const int* rows = target_ + start_[update.last + 1] - update.length;
    const int sources = update.last - update.first + 1;
    Lane units[kPanel], gained = Lane::Zero();
    for (int j = 0; j < update.inside; ++j) units[j] = unit_.col(plan_.step_of_[rows[j]] % kPanel);
    for (int i = 0, s = update.first; i < sources; ++i, ++s) {
      const double* tail = tails_[i] = share_.data() + start_[s + 1] - update.length;
      Lane shares = Lane::Zero();
      if (update.inside == kPanel) {
        shares = Eigen::Map<const Lane>(tail);
      } else {
        for (int j = 0; j < update.inside; ++j) shares += tail[j] * units[j];
      }
      gained += shares * ground_[s];
      weights_[i] = shares * pivot_[s];
    }
    ground += gained;
    add_products<std::max(2, simd::kFloats / 2)>(rows, 1, update.length, sources);
  }

  template <int Rows>
  EIGEN_ALWAYS_INLINE void add_products(const int* rows, int at, int end, int sources) {
    Lane* columns = columns_.data();
    const Lane* weights = weights_.data();
    const double* const* tails = tails_.data();
    for (; at + Rows <= end; at += Rows) {
      Lane sums[Rows];
      unrolled<Rows>([&](int r) { sums[r] = columns[rows[at + r]]; });
      for (int s = 0; s < sources; ++s)
        unrolled<Rows>([&](int r) { sums[r] += weights[s] * tails[s][at + r]; });
      unrolled<Rows>([&](int r) { columns[rows[at + r]] = sums[r]; });
    }
    if constexpr (Rows > 1) add_products<Rows / 2>(rows, at, end, sources);
  }

  const ExactPlan& plan_;
  const int* target_;
  const Index* start_;
  const Eigen::Matrix<double, kPanel, kPanel> unit_ =
      Eigen::Matrix<double, kPanel, kPanel>::Identity();
  LargeVector<double> share_;
  std::vector<double> pivot_, ground_;
  LargeVector<Lane> columns_, weights_;
  std::vector<const double*> tails_;
};

Factor<double> ExactPlan::factor(const Laplacian<double>& laplacian, const Context& context) const {
  return Sweep(*this).run(laplacian, context);
}

}  // namespace sigmapath
