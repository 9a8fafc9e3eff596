// Neighbour descent (Dong, Charikar and Li 2011): a neighbour's neighbour is a likely neighbour.
#pragma once

#include "neighbors/progress.hpp"
#include "neighbors/ranking.hpp"

namespace sigmapath {

// One round. Around each row, it compares the rows that it lists and that list it, unless both
// are stale. Entries that it adds are fresh, and the rest turn stale. The result is the best of
// all offers, so their order among threads does not matter.
void descend(const RoundedRows& rows, std::span<const int> order, Rankings& best,
             Progress& progress, const Context& context);

}  // namespace sigmapath
