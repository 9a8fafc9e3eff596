// A node's level is the least, over its paths to an anchor, of the path's longest edge. That edge's
// weight bounds the current near the node, and so tells which edges there are negligible and which
// are as good as rigid.
#pragma once

#include "support/arrays.hpp"

namespace sigmapath {

// Lowers `level` from each node's own shortest anchor, or infinity, to its level. Returns the nodes
// that have one, lowest first.
std::vector<int> lower_levels(SparseView links, std::vector<double>& level, const Context& context);

}  // namespace sigmapath
