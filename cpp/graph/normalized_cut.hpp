// How cleanly a labelling splits the graph, judged without any true labels.
#pragma once

#include "support/arrays.hpp"

namespace sigmapath {

// For each column of `labellings`: the sum over the classes of the share of a class's edge weight
// that leaves it. A class with no weight counts 1, and rows labelled -1 are left out.
std::vector<double> normalized_cuts(SparseView weights, TableView<int> labellings, int classes,
                                    const Context& context);

}  // namespace sigmapath
