// Picks points that matter and lie apart from each other.
#pragma once

#include "support/arrays.hpp"

namespace sigmapath {

// Each pick has the largest `worth` times its path length, in squared edges, from the `taken`
// points and the earlier picks. Points that none of those reach come first, and those of
// negative worth are never picked.
std::vector<int> spread_out(SparseView graph, std::span<const double> worth,
                            std::span<const int> taken, int picks, const Context& context);

}  // namespace sigmapath
