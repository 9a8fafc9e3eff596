// Finishes an approximate search with exact distances.
#pragma once

#include "neighbors/neighbors.hpp"
#include "neighbors/points.hpp"

namespace sigmapath {

// Each point's k nearest among its candidates, their candidates, and the points that list it.
// Index -1 is skipped. Looking one step further recovers most of what the search missed.
Neighbors rank_candidates(const Points& points, TableView<int> candidates, int k,
                          const Context& context);

}  // namespace sigmapath
