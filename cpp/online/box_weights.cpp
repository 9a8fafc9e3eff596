#include "online/box_weights.hpp"

#include <algorithm>
#include <cmath>

namespace sigmapath {
namespace {

double log_sum(double a, double b) {
  if (a < b) std::swap(a, b);
  return b == -kInfinity ? a : a + std::log1p(std::exp(b - a));
}

bool overlap(Box a, Box b) {
  const std::size_t d = a.size() / 2;
  for (std::size_t axis = 0; axis < d; ++axis) {
    if (a[axis] >= b[d + axis] || b[axis] >= a[d + axis]) return false;
  }
  return true;
}

double log_shared_volume(Box a, Box b) {
  const std::size_t d = a.size() / 2;
  double sum = 0;
  for (std::size_t axis = 0; axis < d; ++axis) {
    sum += std::log(std::min(a[d + axis], b[d + axis]) - std::max(a[axis], b[axis]));
  }
  return sum;
}

// A face of `box` that passes through `cell`, or -1 if the box covers the cell.
int crossing_face(Box box, Box cell) {
  const int d = static_cast<int>(box.size() / 2);
  for (int axis = 0; axis < d; ++axis) {
    if (box[axis] > cell[axis]) return axis;
    if (box[d + axis] < cell[d + axis]) return d + axis;
  }
  return -1;
}

}  // namespace

BoxWeights::BoxWeights(TableView<double> cells, std::span<const double> losses)
    : cells_(cells.rows, cells.cols), dimension_(static_cast<int>(cells.cols / 2)) {
  std::copy_n(cells.data, cells.rows * cells.cols, cells_.data.begin());
  for (Index cell = 0; cell < cells.rows; ++cell) {
    nodes_.push_back({losses[cell], log_shared_volume(root(cell), root(cell))});
    weigh(cell);
  }
}

// Sorted boxes make a tree as deep as they are many, so this does not recurse.
template <class Visit>
void BoxWeights::walk(Box box, Visit visit) const {
  std::vector<std::pair<Index, double>> waiting;
  std::vector<double> corners, cell(box.size());
  const auto wait = [&](Index node, double above, Box its) {
    waiting.emplace_back(node, above);
    corners.insert(corners.end(), its.begin(), its.end());
  };
  for (Index start = 0; start < cells_.rows; ++start) {
    if (overlap(box, root(start))) wait(start, 0, root(start));
    while (!waiting.empty()) {
      const auto [index, above] = waiting.back();
      waiting.pop_back();
      std::copy(corners.end() - std::ssize(cell), corners.end(), cell.begin());
      corners.resize(corners.size() - cell.size());
      if (!visit(index, Box(cell), above)) continue;
      const Node& node = nodes_[index];
      const int low = node.axis, high = dimension_ + node.axis;
      if (box[low] < node.cut) {
        wait(node.below, above + node.loss, cell);
        corners[corners.size() - cell.size() + high] = node.cut;
      }
      if (box[high] > node.cut) {
        cell[low] = node.cut;
        wait(node.below + 1, above + node.loss, cell);
      }
    }
  }
}

void BoxWeights::add(Box box, double loss) {
  std::vector<Index> visited;
  walk(box, [&](Index node, Box cell, double) {
    visited.push_back(node);
    const int face = crossing_face(box, cell);
    if (face < 0) {
      nodes_[node].loss += loss;
    } else if (!nodes_[node].below) {
      split(node, cell, face, box[face]);
    }
    return face >= 0;
  });
  std::for_each(visited.rbegin(), visited.rend(), [&](Index node) { weigh(node); });
}

void BoxWeights::split(Index node, Box cell, int face, double cut) {
  const int axis = face % dimension_;
  const Index below = std::ssize(nodes_);
  for (const int moved : {dimension_ + axis, axis}) {
    std::vector<double> half(cell.begin(), cell.end());
    half[moved] = cut;
    nodes_.push_back({0, log_shared_volume(half, half)});
    weigh(std::ssize(nodes_) - 1);
  }
  nodes_[node].axis = axis;
  nodes_[node].cut = cut;
  nodes_[node].below = below;
}

void BoxWeights::weigh(Index index) {
  Node& node = nodes_[index];
  const double inside = node.below
                            ? log_sum(nodes_[node.below].log_mass, nodes_[node.below + 1].log_mass)
                            : node.log_volume;
  node.log_mass = inside - step_ * node.loss;
}

void BoxWeights::set_step(double step) {
  if (step == step_) return;
  step_ = step;
  for (Index node = std::ssize(nodes_); node-- > 0;) weigh(node);
}

double BoxWeights::log_mass(Box box) const {
  double sum = -kInfinity;
  walk(box, [&](Index index, Box cell, double above) {
    const Node& node = nodes_[index];
    if (crossing_face(box, cell) < 0) {
      sum = log_sum(sum, node.log_mass - step_ * above);
      return false;
    }
    if (!node.below) sum = log_sum(sum, log_shared_volume(box, cell) - step_ * (above + node.loss));
    return node.below != 0;
  });
  return sum;
}

std::vector<double> BoxWeights::leaf_at(double share) const {
  // Picks one of the nodes [first, end), and leaves in `share` the place within that one.
  const auto pick = [&](Index first, Index end) {
    double top = -kInfinity, total = 0;
    for (Index node = first; node < end; ++node) top = std::max(top, nodes_[node].log_mass);
    for (Index node = first; node < end; ++node) total += std::exp(nodes_[node].log_mass - top);
    double left = share * total;
    Index picked = first;
    for (Index node = first; node < end && left >= 0; ++node) {
      const double mass = std::exp(nodes_[node].log_mass - top);
      if (!(mass > 0)) continue;
      picked = node;
      share = std::min(left / mass, 1.0);
      left -= mass;
    }
    return picked;
  };
  Index index = pick(0, cells_.rows);
  std::vector<double> cell(cells_[index], cells_[index] + cells_.cols);
  while (nodes_[index].below) {
    const Node& node = nodes_[index];
    index = pick(node.below, node.below + 2);
    cell[index == node.below ? dimension_ + node.axis : node.axis] = node.cut;
  }
  return cell;
}

double BoxWeights::loss_at(std::span<const double> point) const {
  std::vector<double> speck(point.begin(), point.end());
  for (const double x : point) speck.push_back(std::nextafter(x, kInfinity));
  double loss = 0;
  walk(speck, [&](Index node, Box, double above) {
    loss = above + nodes_[node].loss;
    return nodes_[node].below != 0;
  });
  return loss;
}

}  // namespace sigmapath
