// Rows that are the same, or nearly so.
#pragma once

#include "neighbors/points.hpp"

namespace sigmapath {

// Each row's place among the distinct rows in lexicographic order, which does not depend on how the
// rows were ordered, scaled or shifted.
std::vector<int> distinct_ranks(const Points& points, const Context& context);
std::vector<int> distinct_ranks(SparseView points, const Context& context);

// Candidates for groups of near copies, named by their lowest row. A row joins its first j
// neighbours if the j-th lies within ratio[j - 1] of the next one's distance. A row with no such
// gap may sit inside a larger group, and joins the like rows among its neighbours.
std::vector<int> tight_groups(TableView<int> index, TableView<double> distance,
                              std::span<const double> ratio, const Context& context);

}  // namespace sigmapath
