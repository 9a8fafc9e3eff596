#include "solver/sampled_factor.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>

#include "support/prefetch.hpp"

namespace sigmapath {
namespace {

// A link this much lighter than what holds its ends is kept only by chance, at a weight that makes
// up for it. At small sigma that is most links.
constexpr double kLight = 0.1;
constexpr int kFewestToHalve = 4096;  // nodes, below which a second thread gains nothing

template <class Real>
bool links_before(const Laplacian<Real>& laplacian, int u, int first) {
  return laplacian.start[u] < laplacian.start[u + 1] &&
         laplacian.target[laplacian.start[u]] < first;
}

// What elimination reads and writes at a neighbour, in one cache line.
struct Node {
  double ground;
  int degree = 0;
  int slot = -1;  // in the star
};

// The neighbours of the node being eliminated, with parallel edges merged.
class Star {
 public:
  void make_room(int edges) {
    if (std::ssize(node_) <= edges) node_.resize(2 * edges + 1), weight_.resize(2 * edges + 1);
  }

  void add(int node, int& slot, double weight) {
    const bool fresh = slot < 0;
    const int at = slot = fresh ? size_ : slot;
    weight_[size_] = 0;
    node_[at] = node;
    weight_[at] += weight;
    size_ += fresh;
  }

  // Moves the neighbours out, lightest first.
  int take(std::vector<int>& nodes, std::vector<double>& weights) {
    const int size = std::exchange(size_, 0);
    if (std::ssize(nodes) < size) nodes.resize(size), weights.resize(size);
    const auto place = [&](int i, int rank) {
      nodes[rank] = node_[i];
      weights[rank] = weight_[i];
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
  std::vector<int> node_;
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
  // Takes the nodes begin .. end - 1 and their edges to later nodes. It holds back those that are
  // linked to an earlier node, since another eliminator has some of their edges.
  Eliminator(const Laplacian<Real>& laplacian, std::span<const double> held_by, int begin, int end)
      : state_(laplacian.size()),
        chosen_(laplacian.size()),
        begin_(laplacian.size()),
        end_(laplacian.size()),
        late_(laplacian.size(), -1) {
    waiting_.reserve(laplacian.target.size() / 2);
    for (int u = begin; u < end; ++u) {
      state_[u].ground = laplacian.ground[u];
      (links_before(laplacian, u, begin) ? held_back_ : remaining_).push_back(u);
      for (int e = laplacian.start[u]; e < laplacian.start[u + 1]; ++e) {
        const int v = laplacian.target[e];
        if (v < u) continue;
        const double light = kLight * std::min(held_by[u], held_by[v]);
        if (laplacian.weight[e] <= uniform() * light) continue;
        waiting_.push_back({u, v, std::max(laplacian.weight[e], static_cast<Real>(light))});
        ++state_[u].degree, ++state_[v].degree;
      }
    }
    steps_.target.reserve(2 * laplacian.target.size());
    factor_.share.reserve(2 * laplacian.target.size());
  }

  // Until no more than `left` nodes remain, besides those held back.
  void run(Index left, const Context& context) {
    const bool large = outgrows_cache(state_);
    while (std::ssize(remaining_) > left) {
      const std::vector<int> round = choose_round();
      list_edges(round);
      for (Index i = 0; i < std::ssize(round); ++i) {
        if (i % 64 == 63) context.checkpoint();
        if (large && i + 2 < std::ssize(round)) fetch_neighbors(round[i + 2]);
        eliminate(round[i]);
      }
    }
  }

  // Takes over the steps of the eliminator of the later nodes, and all that it has left.
  void absorb(Eliminator other) {
    const auto append = [](auto& to, const auto& from) {
      to.insert(to.end(), from.begin(), from.end());
    };
    std::vector<int> nodes;
    std::ranges::merge(other.remaining_, other.held_back_, std::back_inserter(nodes));
    for (int u : nodes) {
      state_[u].ground += other.state_[u].ground;
      state_[u].degree += other.state_[u].degree;
    }
    append(remaining_, nodes), append(waiting_, other.waiting_);
    for (Index end : std::span(other.steps_.start).subspan(1))
      steps_.start.push_back(std::ssize(steps_.target) + end);
    append(steps_.node, other.steps_.node), append(steps_.target, other.steps_.target);
    append(factor_.share, other.factor_.share),
        append(factor_.inverse_pivot, other.factor_.inverse_pivot);
  }

  Factor<Real> finish(const Context& context) {
    run(0, context);
    factor_.steps = std::make_shared<Elimination>(std::move(steps_));
    return std::move(factor_);
  }

 private:
  std::vector<int> choose_round() {
    std::vector<int> degrees, round;
    for (Index i = 0; i < std::ssize(remaining_); i += 1 + std::ssize(remaining_) / 512) {
      degrees.push_back(state_[remaining_[i]].degree);
    }
    const auto quantile = degrees.begin() + std::ssize(degrees) / 3;
    std::nth_element(degrees.begin(), quantile, degrees.end());
    std::erase_if(remaining_, [&](int u) {
      chosen_[u] = state_[u].degree <= *quantile;
      if (chosen_[u]) round.push_back(u);
      return chosen_[u];
    });
    return round;
  }

  void list_edges(const std::vector<int>& round) {
    int room = 1;
    for (int u : round) {
      begin_[u] = end_[u] = room;
      room += state_[u].degree;
    }
    listed_.resize(room);
    Index kept = 0;
    const Index fetch_end = outgrows_cache(listed_) ? std::ssize(waiting_) - 64 : 0;
    for (Index e = 0; e < std::ssize(waiting_); ++e) {
      if (e < fetch_end) {
        const Edge& soon = waiting_[e + 64];
        prefetch(listed_.data() + (chosen_[soon.high] ? end_[soon.high] : 0), 1);
      }
      const Edge edge = waiting_[e];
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
    ++state_[a].degree, ++state_[b].degree;
    if (!chosen_[owner]) return waiting_.push_back({low, high, weight});
    listed_.push_back({a ^ b ^ owner, late_[owner], weight});
    late_[owner] = static_cast<int>(listed_.size()) - 1;
  }

  void fetch_neighbors(int u) const {
    prefetch(listed_.data() + std::max(late_[u], 0), 1);
    for (int e = begin_[u]; e < end_[u]; ++e) prefetch(&state_[listed_[e].other], 1);
  }

  void eliminate(int u) {
    star_.make_room(state_[u].degree);
    const auto gather = [&](const Listed& edge) {
      --state_[edge.other].degree;
      star_.add(edge.other, state_[edge.other].slot, edge.weight);
    };
    for (int e = begin_[u]; e < end_[u]; ++e) gather(listed_[e]);
    for (int e = late_[u]; e >= 0; e = listed_[e].next) gather(listed_[e]);
    const int size = star_.take(nodes_, weights_);

    // heavier_[i] is the weight of neighbours i and after.
    if (std::ssize(heavier_) <= size) heavier_.resize(size + 1);
    heavier_[size] = 0;
    for (int i = size - 1; i >= 0; --i) heavier_[i] = heavier_[i + 1] + weights_[i];
    const double inverse = 1 / (state_[u].ground + heavier_[0]);
    steps_.node.push_back(u);
    steps_.target.insert(steps_.target.end(), nodes_.begin(), nodes_.begin() + size);
    steps_.start.push_back(std::ssize(steps_.target));
    factor_.inverse_pivot.push_back(static_cast<Real>(inverse));
    for (int i = 0; i < size; ++i) {
      const double share = weights_[i] * inverse;
      factor_.share.push_back(static_cast<Real>(share));
      state_[nodes_[i]].slot = -1;
      state_[nodes_[i]].ground += share * state_[u].ground;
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

  LargeVector<Node> state_;
  std::vector<std::uint8_t> chosen_;
  std::vector<int> begin_, end_, late_;  // a chosen node's edges: a range, and a linked list
  std::vector<int> remaining_, held_back_;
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
  const int n = laplacian.size(), middle = n / 2;
  int shared = 0;
  for (int u = middle; u < n; ++u) shared += links_before(laplacian, u, middle);
  if (n < kFewestToHalve || shared > n / 5)
    return Eliminator<Real>(laplacian, held_by, 0, n).finish(context);
  // Neighbours are close in the order of the nodes, so the halves can do most of their work apart.
  // They do so on one thread too, which then gives the same bits.
  std::optional<Eliminator<Real>> halves[2];
  context.each(2, [&](Index half) {
    halves[half]
        .emplace(laplacian, held_by, half ? middle : 0, half ? n : middle)
        .run(shared / 3, context);
  });
  halves[0]->absorb(*std::exchange(halves[1], std::nullopt));
  return halves[0]->finish(context);
}

template Factor<float> sampled_factor(const Laplacian<float>&, std::span<const double>,
                                      const Context&);
template Factor<double> sampled_factor(const Laplacian<double>&, std::span<const double>,
                                       const Context&);

}  // namespace sigmapath
