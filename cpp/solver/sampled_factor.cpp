#include "solver/sampled_factor.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <numeric>

namespace sigmapath {
namespace {

// A link this much lighter than what holds its ends is kept only by chance, at a weight that makes
// up for it. At small sigma that is most links.
constexpr double kLight = 0.1;

// The neighbours of the node being eliminated, with parallel edges merged.
class Star {
 public:
  explicit Star(int nodes) : slot_(nodes, -1), node_(nodes + 1), weight_(nodes + 1) {}

  void add(int node, double weight) {
    const bool fresh = slot_[node] < 0;
    const int slot = slot_[node] = fresh ? size_ : slot_[node];
    weight_[size_] = 0;
    node_[slot] = node;
    weight_[slot] += weight;
    size_ += fresh;
  }

  // Moves the neighbours out, lightest first.
  int take(std::vector<int>& nodes, std::vector<double>& weights) {
    const int size = std::exchange(size_, 0);
    if (std::ssize(nodes) < size) nodes.resize(size), weights.resize(size);
    const auto place = [&](int i, int rank) {
      nodes[rank] = node_[i];
      weights[rank] = weight_[i];
      slot_[node_[i]] = -1;
    };
    if (size > kSmall) {
      std::vector<std::pair<double, int>> sorted(size);
      for (int i = 0; i < size; ++i) sorted[i] = {weight_[i], i};
      std::sort(sorted.begin(), sorted.end());
      for (int rank = 0; rank < size; ++rank) place(sorted[rank].second, rank);
      return size;
    }
    // Counting smaller keys has no branches to mispredict. A key is a weight's top bits and its
    // slot; read as floats, such keys keep their order.
    alignas(64) float keys[kSmall + simd::kFloats];
    for (int i = 0; i < size; ++i) {
      const auto top = static_cast<std::uint32_t>(std::bit_cast<std::uint64_t>(weight_[i]) >> 33);
      keys[i] = std::bit_cast<float>((top / kSmall * kSmall + i) | 0x40000000u);
    }
    std::fill_n(keys + size, simd::kFloats, std::numeric_limits<float>::infinity());
    for (int i = 0; i < size; ++i) {
      int rank = -1;
      for (int at = 0; at < size; at += simd::kFloats) {
        rank += std::popcount(simd::at_most(simd::load(keys + at), simd::broadcast(keys[i])));
      }
      place(i, rank);
    }
    return size;
  }

 private:
  static constexpr int kSmall = 256;
  std::vector<int> slot_, node_;
  std::vector<double> weight_;
  int size_ = 0;
};

// Works in rounds. Each takes the nodes of lowest degree in index order, so memory is streamed
// and no priority queue is needed. Edges that touch none of them wait in a flat list.
template <class Real>
class Eliminator {
  struct Edge {
    int low, high;
    Real weight;
  };
  // An edge in the list of the end that goes first.
  struct Listed {
    int other, next;
    Real weight;
  };

 public:
  Eliminator(const Laplacian<Real>& laplacian, std::span<const double> held_by)
      : ground_(laplacian.ground.begin(), laplacian.ground.end()),
        degree_(laplacian.size()),
        chosen_(laplacian.size()),
        begin_(laplacian.size()),
        end_(laplacian.size()),
        late_(laplacian.size(), -1),
        remaining_(laplacian.size()),
        star_(laplacian.size()) {
    std::iota(remaining_.begin(), remaining_.end(), 0);
    waiting_.reserve(laplacian.target.size() / 2);
    for (int u = 0; u < laplacian.size(); ++u) {
      for (int e = laplacian.start[u]; e < laplacian.start[u + 1]; ++e) {
        const int v = laplacian.target[e];
        if (v < u) continue;
        const double light = kLight * std::min(held_by[u], held_by[v]);
        if (laplacian.weight[e] <= uniform() * light) continue;
        waiting_.push_back({u, v, std::max(laplacian.weight[e], static_cast<Real>(light))});
        ++degree_[u], ++degree_[v];
      }
    }
    steps_.target.reserve(4 * waiting_.size());
    factor_.share.reserve(4 * waiting_.size());
  }

  Factor<Real> run(const Context& context) {
    while (!remaining_.empty()) {
      const std::vector<int> round = choose_round();
      list_edges(round);
      for (Index i = 0; i < std::ssize(round); ++i) {
        if (i % 64 == 63) context.checkpoint();
        eliminate(round[i]);
      }
    }

    factor_.steps = std::make_shared<Elimination>(std::move(steps_));
    return std::move(factor_);
  }

 private:
  std::vector<int> choose_round() {
    std::vector<int> degrees, round;
    for (Index i = 0; i < std::ssize(remaining_); i += 1 + std::ssize(remaining_) / 512) {
      degrees.push_back(degree_[remaining_[i]]);
    }
    const auto quantile = degrees.begin() + std::ssize(degrees) / 3;
    std::nth_element(degrees.begin(), quantile, degrees.end());
    std::erase_if(remaining_, [&](int u) {
      chosen_[u] = degree_[u] <= *quantile;
      if (chosen_[u]) round.push_back(u);
      return chosen_[u];
    });
    return round;
  }

  void list_edges(const std::vector<int>& round) {
    int room = 1;
    for (int u : round) {
      begin_[u] = end_[u] = room;
      room += degree_[u];
    }
    listed_.resize(room);
    Index kept = 0;
    for (const Edge edge : waiting_) {
      // Without branches: an edge that waits writes to the spare slot 0.
      const int owner = chosen_[edge.low] ? edge.low : edge.high, moves = chosen_[owner];
      listed_[end_[owner] & -moves] = {edge.low ^ edge.high ^ owner, -1, edge.weight};
      end_[owner] += moves;
      waiting_[kept] = edge;
      kept += 1 - moves;
    }
    waiting_.resize(kept);
  }

  void connect(int a, int b, Real weight) {
    const int low = std::min(a, b), high = std::max(a, b), owner = chosen_[low] ? low : high;
    ++degree_[a], ++degree_[b];
    if (!chosen_[owner]) return waiting_.push_back({low, high, weight});
    listed_.push_back({a ^ b ^ owner, late_[owner], weight});
    late_[owner] = static_cast<int>(listed_.size()) - 1;
  }

  void eliminate(int u) {
    const auto gather = [&](const Listed& edge) {
      --degree_[edge.other];
      star_.add(edge.other, edge.weight);
    };
    for (int e = begin_[u]; e < end_[u]; ++e) gather(listed_[e]);
    for (int e = late_[u]; e >= 0; e = listed_[e].next) gather(listed_[e]);
    const int size = star_.take(nodes_, weights_);

    // heavier_[i] is the weight of neighbours i and after.
    if (std::ssize(heavier_) <= size) heavier_.resize(size + 1);
    heavier_[size] = 0;
    for (int i = size - 1; i >= 0; --i) heavier_[i] = heavier_[i + 1] + weights_[i];
    const double inverse = 1 / (ground_[u] + heavier_[0]);
    steps_.node.push_back(u);
    steps_.target.insert(steps_.target.end(), nodes_.begin(), nodes_.begin() + size);
    steps_.start.push_back(std::ssize(steps_.target));
    factor_.inverse_pivot.push_back(static_cast<Real>(inverse));
    for (int i = 0; i < size; ++i) {
      const double share = weights_[i] * inverse;
      factor_.share.push_back(static_cast<Real>(share));
      ground_[nodes_[i]] += share * ground_[u];
      if (i + 1 == size) break;
      // Join i to a heavier neighbour, drawn by weight.
      const double draw = uniform() * heavier_[i + 1];
      int j = i + 1;
      for (int span = size - j; span > 1; span -= span / 2) {
        j += heavier_[j + span / 2] > draw ? span / 2 : 0;
      }
      connect(nodes_[i], nodes_[j], static_cast<Real>(share * heavier_[i + 1]));
    }
  }

  // Steps of the golden ratio spread one star's draws more evenly than independent ones.
  double uniform() { return static_cast<double>((phase_ += 0x9e3779b97f4a7c15u) >> 11) * 0x1p-53; }

  std::vector<double> ground_;
  std::vector<int> degree_;
  std::vector<std::uint8_t> chosen_;
  std::vector<int> begin_, end_, late_;  // a chosen node's edges: a range, and a linked list
  std::vector<int> remaining_;
  LargeVector<Edge> waiting_;
  LargeVector<Listed> listed_;
  Star star_;
  std::vector<int> nodes_;
  std::vector<double> weights_, heavier_;
  std::uint64_t phase_ = 0;
  Elimination steps_;
  Factor<Real> factor_;
};

}  // namespace

template <class Real>
Factor<Real> sampled_factor(const Laplacian<Real>& laplacian, std::span<const double> held_by,
                            const Context& context) {
  return Eliminator<Real>(laplacian, held_by).run(context);
}

template Factor<float> sampled_factor(const Laplacian<float>&, std::span<const double>,
                                      const Context&);
template Factor<double> sampled_factor(const Laplacian<double>&, std::span<const double>,
                                       const Context&);

}  // namespace sigmapath
