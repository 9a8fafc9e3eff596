// Union-find, with each set named by its lowest member.
#pragma once

#include <algorithm>
#include <numeric>

#include "support/arrays.hpp"

namespace sigmapath {

class DisjointSets {
 public:
  explicit DisjointSets(Index size) : parent_(size) {
    std::iota(parent_.begin(), parent_.end(), 0);
  }

  int size() const { return static_cast<int>(parent_.size()); }
  int root(int u) {
    while (parent_[u] != u) u = parent_[u] = parent_[parent_[u]];
    return u;
  }
  // Whether the two were apart.
  bool unite(int u, int v) {
    const int a = root(u), b = root(v);
    parent_[std::max(a, b)] = std::min(a, b);
    return a != b;
  }
  std::vector<int> names() {
    for (int u = 0; u < size(); ++u) parent_[u] = root(u);
    return parent_;
  }

 private:
  std::vector<int> parent_;
};

}  // namespace sigmapath
