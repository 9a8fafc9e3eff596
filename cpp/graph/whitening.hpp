// The pieces of a second metric, in which the steps between neighbours have no preferred direction.
#pragma once

#include "neighbors/points.hpp"

namespace sigmapath {

// The sum of s s' over each point's steps s to its neighbours, in units of the point's scale.
Table<double> step_scatter(const Points& points, TableView<int> index,
                           std::span<const double> scale, const Context& context);

// (points - centre) * matrix. A row's result does not depend on the other rows.
Table<double> transform_rows(const Points& points, std::span<const double> centre,
                             TableView<double> matrix, const Context& context);

// The distance from query i to each point in row i of `index`; infinite for -1.
Table<double> measure(TableView<double> queries, TableView<double> points, TableView<int> index,
                      const Context& context);

}  // namespace sigmapath
