#include "solver/exact_factor.hpp"

#include <Eigen/OrderingMethods>
#include <Eigen/SparseCore>
#include <numeric>

namespace sigmapath {
namespace {
// Beyond this, even finding that a graph fills in too much costs as much as solving it by CG.
constexpr int kMostNodes = 4096;
// The multiply-adds that take as long as CG spends on one stored link.
constexpr double kWorkPerLink = 700;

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
  plan.list_updates(step_of);
  return plan;
}

void ExactPlan::list_updates(const std::vector<int>& step_of) {
  const auto& start = steps_->start;
  const auto& target = steps_->target;
  const int n = static_cast<int>(step_of.size());
  const auto count = [&](int s) { return static_cast<int>(start[s + 1] - start[s]); };
  updates_.resize(n);
  for (int first = 0, last = 0; first < n; first = ++last) {
    while (last + 1 < n && count(last) == count(last + 1) + 1 &&
           step_of[target[start[last]]] == last + 1) {
      updates_[last + 1].push_back({first, last, count(last + 1)});
      ++last;
    }
    for (int i = 0; i < count(last); ++i) {
      updates_[step_of[target[start[last] + i]]].push_back({first, last, count(last) - i - 1});
    }
  }
}

template <class Entry, class Weight, class Ground>
void ExactPlan::eliminate(const Laplacian<double>& pattern, Weight link_weight, Ground own_ground,
                          LargeVector<Entry>& share, LargeVector<Entry>& pivot,
                          const Context& context) const {
  const auto& start = steps_->start;
  const auto& target = steps_->target;
  const int n = pattern.size();
  const Entry zero = own_ground(0) * 0.0;
  share.resize(target.size());
  pivot.resize(n);
  LargeVector<Entry> column(n, zero), ground(n), gathered(n);
  for (int t = 0; t < n; ++t) {
    if (t % 64 == 63) context.checkpoint();
    const int u = steps_->node[t];
    for (int e = pattern.start[u]; e < pattern.start[u + 1]; ++e)
      column[pattern.target[e]] = link_weight(e);
    Entry total = own_ground(u);
    for (const Update update : updates_[t]) {
      const int length = update.length;
      const auto tail = [&](int s) { return share.data() + start[s + 1] - length; };
      const auto weight = [&](int s) -> Entry { return tail(s)[-1] * pivot[s]; };
      const int* rows = target.data() + start[update.last + 1] - length;
      for (int s = update.first; s <= update.last; ++s) total += tail(s)[-1] * ground[s];
      if (update.first == update.last) {
        const Entry scale = weight(update.first), *shares = tail(update.first);
        for (int i = 0; i < length; ++i) column[rows[i]] += scale * shares[i];
        continue;
      }
      Entry* __restrict sum = gathered.data();
      int s = update.first;
      const Entry first_scale = weight(s), second_scale = weight(s + 1);
      const Entry *first = tail(s), *second = tail(s + 1);
      for (int i = 0; i < length; ++i) sum[i] = first_scale * first[i] + second_scale * second[i];
      for (s += 2; s + 3 <= update.last; s += 4) {
        const Entry p = weight(s), q = weight(s + 1), r = weight(s + 2), w = weight(s + 3);
        const Entry *a = tail(s), *b = tail(s + 1), *c = tail(s + 2), *d = tail(s + 3);
        for (int i = 0; i < length; ++i) sum[i] += (p * a[i] + q * b[i]) + (r * c[i] + w * d[i]);
      }
      for (; s <= update.last; ++s) {
        const Entry scale = weight(s), *shares = tail(s);
        for (int i = 0; i < length; ++i) sum[i] += scale * shares[i];
      }
      for (int i = 0; i < length; ++i) column[rows[i]] += sum[i];
    }
    ground[t] = total;
    for (Index e = start[t]; e < start[t + 1]; ++e)
      total += share[e] = std::exchange(column[target[e]], zero);
    pivot[t] = total;
    const Entry inverse = 1.0 / total;
    for (Index e = start[t]; e < start[t + 1]; ++e) share[e] *= inverse;
  }
}

Factor<double> ExactPlan::factor(const Laplacian<double>& laplacian, const Context& context) const {
  Factor<double> result{steps_, {}, {}};
  LargeVector<double> pivot;
  eliminate(
      laplacian, [&](int e) { return laplacian.weight[e]; },
      [&](int u) { return laplacian.ground[u]; }, result.share, pivot, context);
  for (double value : pivot) result.inverse_pivot.push_back(1 / value);
  return result;
}

std::vector<Factor<double>> ExactPlan::factor(std::span<const Laplacian<double>> laplacians,
                                              const Context& context) const {
  using Entry = Lanes<kTogether>;
  const Index count = std::ssize(laplacians);
  const auto across = [&](auto read) {
    Entry entry;
    for (Index lane = 0; lane < kTogether; ++lane)
      entry[lane] = read(laplacians[std::min(lane, count - 1)]);
    return entry;
  };
  LargeVector<Entry> share, pivot;
  eliminate(
      laplacians[0], [&](int e) { return across([&](const auto& one) { return one.weight[e]; }); },
      [&](int u) { return across([&](const auto& one) { return one.ground[u]; }); }, share, pivot,
      context);
  std::vector<Factor<double>> result(
      count, {steps_, LargeVector<double>(share.size()), std::vector<double>(pivot.size())});
  for (std::size_t e = 0; e < share.size(); ++e) {
    for (Index lane = 0; lane < count; ++lane) result[lane].share[e] = share[e][lane];
  }
  for (std::size_t t = 0; t < pivot.size(); ++t) {
    for (Index lane = 0; lane < count; ++lane) result[lane].inverse_pivot[t] = 1 / pivot[t][lane];
  }
  return result;
}

}  // namespace sigmapath
