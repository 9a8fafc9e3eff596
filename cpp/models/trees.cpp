#include "models/trees.hpp"

#include <algorithm>
#include <numeric>
#include <random>

namespace sigmapath {
namespace {

constexpr float kLeaf = std::numeric_limits<float>::infinity();

class Grower {
 public:
  Grower(const Examples& examples, int candidates, Index seed, double* importance)
      : examples_(examples),
        candidates_(candidates),
        random_(static_cast<unsigned>(seed)),
        columns_(examples.rows.cols),
        sums_(2 * std::max(1, examples.classes)),
        importance_(importance) {
    std::iota(columns_.begin(), columns_.end(), 0);
  }

  // The nodes of one tree, whose root is the first.
  Forest grow(std::vector<int> rows, const Context& context) {
    Forest tree;
    std::vector<std::span<int>> nodes{rows};
    for (int i = 0; i < std::ssize(nodes); ++i) {
      context.checkpoint(i);
      const std::span<int> own = nodes[i];
      const Cut cut = best_cut(own);
      const bool leaf = cut.value == kLeaf;
      tree.column.push_back(cut.column);
      tree.value.push_back(cut.value);
      tree.child.push_back(leaf ? i : static_cast<int>(nodes.size()));
      tree.answer.push_back(leaf ? answer(own) : 0);
      if (leaf) continue;
      importance_[cut.column] += std::max(0.0, cut.purity - purity(own, cut.column, kLeaf));
      const auto middle = std::stable_partition(own.begin(), own.end(), [&](int u) {
        return examples_.rows[u][cut.column] <= cut.value;
      });
      nodes.emplace_back(own.begin(), middle);
      nodes.emplace_back(middle, own.end());
    }
    return tree;
  }

 private:
  struct Cut {
    int column = 0;
    float value = kLeaf;
    double purity = -1;
  };

  // The standard's distributions differ between libraries, though its engines do not.
  double uniform() { return (static_cast<double>(random_()) + 0.5) / 4294967296.0; }

  Cut best_cut(std::span<const int> rows) {
    Cut best;
    const auto& target = examples_.target;
    const auto same = [&](int u) { return target[u] == target[rows[0]]; };
    if (std::all_of(rows.begin(), rows.end(), same)) return best;
    const Index d = std::ssize(columns_);
    for (Index drawn = 0, tried = 0; drawn < d && tried < candidates_; ++drawn) {
      std::swap(columns_[drawn], columns_[drawn + static_cast<Index>(uniform() * (d - drawn))]);
      const int column = columns_[drawn];
      float low = kLeaf, high = -kLeaf;
      for (int u : rows) {
        low = std::min(low, examples_.rows[u][column]);
        high = std::max(high, examples_.rows[u][column]);
      }
      if (low == high) continue;
      ++tried;
      float value = static_cast<float>(low + uniform() * (static_cast<double>(high) - low));
      if (value >= high) value = low;
      // Cuts that tie but for rounding go to the first.
      const double found = purity(rows, column, value);
      if (found > best.purity * (1 + 1e-9)) best = {column, value, found};
    }
    return best;
  }

  // Over both sides, |sum of weighted targets|² / weight, with classes as one-hot targets. It is
  // summed row by row, so that neither the classes' number nor their order matters.
  double purity(std::span<const int> rows, int column, float value) {
    double squares[2] = {}, weights[2] = {};
    const auto slot = [&](int u) {
      return examples_.classes ? 2 * static_cast<int>(examples_.target[u]) : 0;
    };
    for (int u : rows) {
      const int side = examples_.rows[u][column] > value;
      const double step = examples_.weight[u] * (examples_.classes ? 1 : examples_.target[u]);
      double& sum = sums_[slot(u) + side];
      squares[side] += step * (2 * sum + step);
      sum += step;
      weights[side] += examples_.weight[u];
    }
    for (int u : rows) sums_[slot(u)] = sums_[slot(u) + 1] = 0;
    return squares[0] / weights[0] + (weights[1] > 0 ? squares[1] / weights[1] : 0);
  }

  // Equal rows may differ in class. The trees then vote for each in proportion.
  double answer(std::span<const int> rows) {
    if (examples_.classes)
      return examples_.target[rows[static_cast<Index>(uniform() * rows.size())]];
    double total = 0, weight = 0;
    for (int u : rows) {
      total += examples_.weight[u] * examples_.target[u];
      weight += examples_.weight[u];
    }
    return total / weight;
  }

  const Examples& examples_;
  int candidates_;
  std::mt19937 random_;
  std::vector<int> columns_;
  std::vector<double> sums_;
  double* importance_;
};

}  // namespace

Forest grow_forest(const Examples& examples, SparseView members, int candidates,
                   const Context& context) {
  Forest forest;
  forest.importance = Table<double>(members.rows(), examples.rows.cols);
  std::vector<Forest> trees(members.rows());
  context.for_work(100.0 * members.target.size()).each(members.rows(), [&](Index t) {
    const auto first = members.target.begin();
    trees[t] = Grower(examples, candidates, t, forest.importance[t])
                   .grow({first + members.start[t], first + members.start[t + 1]}, context);
  });
  for (const Forest& tree : trees) {
    const int root = static_cast<int>(forest.child.size());
    forest.root.push_back(root);
    for (int child : tree.child) forest.child.push_back(root + child);
    forest.column.insert(forest.column.end(), tree.column.begin(), tree.column.end());
    forest.value.insert(forest.value.end(), tree.value.begin(), tree.value.end());
    forest.answer.insert(forest.answer.end(), tree.answer.begin(), tree.answer.end());
  }
  return forest;
}

Table<double> forest_votes(const ForestView& forest, TableView<float> rows, int classes,
                           const Context& context) {
  // Several walks go down together, without branches, so that their loads overlap.
  constexpr Index kWalks = 8;
  Table<double> votes(rows.rows, std::max(1, classes));
  const Index trees = std::ssize(forest.root);
  context.ranges(rows.rows, 256, [&](Index begin, Index end) {
    for (Index first = 0; first < trees; first += kWalks) {
      for (Index u = begin; u < end; ++u) {
        const float* row = rows[u];
        int at[kWalks];
        for (Index w = 0; w < kWalks; ++w) at[w] = forest.root[std::min(first + w, trees - 1)];
        for (int moved = 1; moved;) {
          moved = 0;
          for (int& node : at) {
            const int next = forest.child[node] + (row[forest.column[node]] > forest.value[node]);
            moved |= next ^ node;
            node = next;
          }
        }
        for (Index w = 0; w < std::min(kWalks, trees - first); ++w) {
          const double answer = forest.answer[at[w]];
          votes[u][classes ? static_cast<int>(answer) : 0] += classes ? 1 : answer;
        }
      }
    }
    for (double* vote = votes[begin]; vote != votes[end]; ++vote) *vote /= trees;
  });
  return votes;
}

}  // namespace sigmapath
