// Neighbours from distances that are already computed. Row i belongs to query first_query + i.
#pragma once

#include "neighbors/neighbors.hpp"

namespace sigmapath {

// for_each_entry(row, offer) calls offer(point, distance) for each distance in the row.
template <class Entries>
Neighbors nearest_stored(Index rows, int first_query, int k, const Exclusion& exclusion,
                         const Context& context, Entries for_each_entry) {
  Shortlists best(rows, k);
  context.ranges(rows, 64, [&](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) {
      const int query = first_query + static_cast<int>(row);
      if (!exclusion.searches(query)) continue;
      for_each_entry(row, [&](int point, double distance) {
        if (exclusion.admits(query, point)) best.offer(row, distance, point);
      });
    }
  });
  return best.finish([](double distance) { return distance; }, context);
}

inline Neighbors nearest_stored(TableView<double> distances, int first_query, int k,
                                const Exclusion& exclusion, const Context& context) {
  return nearest_stored(distances.rows, first_query, k, exclusion, context,
                        [&](Index row, auto offer) {
                          for (int v = 0; v < distances.cols; ++v) offer(v, distances[row][v]);
                        });
}

inline Neighbors nearest_stored(SparseView distances, int first_query, int k,
                                const Exclusion& exclusion, const Context& context) {
  return nearest_stored(distances.rows(), first_query, k, exclusion, context,
                        [&](Index row, auto offer) {
                          for (int e = distances.start[row]; e < distances.start[row + 1]; ++e) {
                            offer(distances.target[e], distances.value[e]);
                          }
                        });
}

}  // namespace sigmapath
