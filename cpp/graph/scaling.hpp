// Local scaling (Zelnik-Manor and Perona 2004): distances in units of how far apart the rows around
// each end lie. Index -1 pads a short list.
#pragma once

#include "support/arrays.hpp"

namespace sigmapath {

// The longest distance to any of each row's first k neighbours, or 0 if it has none.
std::vector<double> kth_distances(TableView<int> index, TableView<double> distance, Index k);

// Each distance over the geometric mean of its row's `own` scale and its neighbour's `scale`.
Table<double> scaled_lengths(TableView<int> index, TableView<double> distance,
                             std::span<const double> own, std::span<const double> scale,
                             const Context& context);

}  // namespace sigmapath
