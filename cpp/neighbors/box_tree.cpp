#include "neighbors/box_tree.hpp"

#include <algorithm>
#include <numeric>

namespace sigmapath {
namespace {
int widest_axis(const Table<float>& coordinates, std::span<const int> rows, int axes) {
  const Index sampled = std::min<Index>(std::ssize(rows), 128);
  double sum[kLeadingAxes] = {}, squares[kLeadingAxes] = {};
  const float* origin = coordinates[rows[0]];
  for (Index i = 0; i < sampled; ++i) {
    const float* point = coordinates[rows[i * std::ssize(rows) / sampled]];
    for (int j = 0; j < axes; ++j) {
      const double offset = point[j] - origin[j];
      sum[j] += offset;
      squares[j] += offset * offset;
    }
  }
  for (int j = 0; j < axes; ++j) squares[j] -= sum[j] * sum[j] / static_cast<double>(sampled);
  return static_cast<int>(std::max_element(squares, squares + axes) - squares);
}

struct Keyed {
  float key;
  int row;
};

// As std::nth_element, whose mispredicted branches would take most of the time to build a tree.
void select(std::span<Keyed> keyed, Index nth) {
  for (bool shrinks = true; shrinks && keyed.size() > 8;) {
    const Index size = std::ssize(keyed);
    const float a = keyed[size / 4].key, b = keyed[size / 2].key, c = keyed[3 * size / 4].key;
    const float pivot = std::clamp(a, std::min(b, c), std::max(b, c));
    Index lower = 0;
    for (auto& item : keyed) {
      const bool below = item.key < pivot;
      std::swap(item, keyed[lower]);
      lower += below;
    }
    keyed = nth < lower ? keyed.first(lower) : keyed.subspan(lower);
    nth -= nth < lower ? 0 : lower;
    shrinks = std::ssize(keyed) < size - size / 64;
  }
  std::ranges::nth_element(keyed, keyed.begin() + nth, {}, &Keyed::key);
}

// Moves the `left` rows that are lowest on the axis to the front, and returns the next value.
float split_rows(const Table<float>& coordinates, std::span<int> rows, int axis, Index left) {
  std::vector<Keyed> keyed(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) keyed[i] = {coordinates[rows[i]][axis], rows[i]};
  select(keyed, left);
  for (std::size_t i = 0; i < rows.size(); ++i) rows[i] = keyed[i].row;
  return keyed[left].key;
}
}  // namespace

BoxTree::BoxTree(const Table<float>& coordinates, std::vector<int>& order, const Context& context)
    : axes_(static_cast<int>(std::min<Index>(coordinates.cols, kLeadingAxes))) {
  const Index n = coordinates.rows;
  order.resize(n);
  std::iota(order.begin(), order.end(), 0);
  const auto rows_of = [&](const Node& node) {
    const Index first = Index{node.first_tile} * kTile;
    return std::span(order).subspan(first, std::min(Index{node.tiles} * kTile, n - first));
  };

  nodes_.push_back({0, static_cast<int>((n + kTile - 1) / kTile)});
  for (Index begin = 0, end = 1; begin < end; begin = end, end = std::ssize(nodes_)) {
    context.for_work(10.0 * static_cast<double>(n)).each(end - begin, [&](Index i) {
      Node& node = nodes_[begin + i];
      if (node.is_leaf()) return;
      node.axis = widest_axis(coordinates, rows_of(node), axes_);
      node.split = split_rows(coordinates, rows_of(node), node.axis, Index{node.tiles / 2} * kTile);
    });
    for (Index id = begin; id < end; ++id) {
      const Node node = nodes_[id];
      if (node.is_leaf()) continue;
      nodes_[id].left = static_cast<int>(nodes_.size());
      nodes_.push_back({node.first_tile, node.tiles / 2});
      nodes_.push_back({node.first_tile + node.tiles / 2, node.tiles - node.tiles / 2});
    }
  }

  boxes_ = Table<float>(std::ssize(nodes_), 2 * axes_);
  for (Index id = std::ssize(nodes_) - 1; id >= 0; --id) {
    const Node& node = nodes_[id];
    float* box = boxes_[id];
    for (int j = 0; j < axes_; ++j) {
      float low = std::numeric_limits<float>::max(), high = -low;
      if (node.is_leaf()) {
        for (int row : rows_of(node)) {
          low = std::min(low, coordinates[row][j]);
          high = std::max(high, coordinates[row][j]);
        }
      } else {
        low = std::min(boxes_[node.left][2 * j], boxes_[node.left + 1][2 * j]);
        high = std::max(boxes_[node.left][2 * j + 1], boxes_[node.left + 1][2 * j + 1]);
      }
      box[2 * j] = low;
      box[2 * j + 1] = high;
    }
  }
}

std::vector<int> BoxTree::by_leaf(const Table<float>& queries) const {
  std::vector<int> leaf(queries.rows), order(queries.rows);
  for (Index i = 0; i < queries.rows; ++i) {
    const Node* node = nodes_.data();
    while (!node->is_leaf()) node = &nodes_[node->left + (queries[i][node->axis] >= node->split)];
    leaf[i] = node->first_tile;
  }
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](int a, int b) { return leaf[a] < leaf[b]; });
  return order;
}

}  // namespace sigmapath
