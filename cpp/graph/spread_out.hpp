// Path lengths from a set of points, and picks that lie apart. A path adds its squared edges.
#pragma once

#include "support/arrays.hpp"

namespace sigmapath {

// Each pick has the largest `worth` times its path length from the `taken` points and the earlier
// picks. Points that none of those reach come first, and those of negative worth are never picked.
std::vector<int> spread_out(SparseView graph, std::span<const double> worth,
                            std::span<const int> taken, int picks, const Context& context);

// Each point's path length to the nearest of `sources` other than itself, or a huge number.
std::vector<double> distances_to_others(SparseView graph, std::span<const int> sources,
                                        const Context& context);

}  // namespace sigmapath
