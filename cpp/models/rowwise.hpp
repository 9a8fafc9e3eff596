// The models' arithmetic on all rows. Unlike a matrix product from BLAS, it gives a row the same
// bits in any batch and on any number of threads.
#pragma once

#include "neighbors/points.hpp"

namespace sigmapath {

// (row - centre) / unit * axes, pulled in to a length of at most `bound`. With no axes, the columns
// stay as they are.
Table<float> embed_rows(const Points& points, std::span<const double> centre, double unit,
                        TableView<double> axes, double bound, const Context& context);

// Form j of a point x is slope[j] . x + offset[j] + curvature[j] * |x|².
struct Quadratics {
  TableView<double> slope;
  std::span<const double> offset, curvature;
};

// coefficients * exp(forms of (scale * row)), with one row of coefficients for each output.
Table<double> kernel_sums(TableView<float> rows, std::span<const double> scale,
                          const Quadratics& forms, TableView<double> coefficients,
                          const Context& context);

// log(softmax(forms of (axes * row)) + floor).
Table<double> log_posteriors(TableView<float> rows, TableView<double> axes, const Quadratics& forms,
                             double floor, const Context& context);

// Rounds of S <- keep * rows + (1 - keep) * P S from S = rows, with P the graph's random walk.
Table<float> smooth_rows(SparseView graph, double sigma, TableView<float> rows, int rounds,
                         float keep, const Context& context);

}  // namespace sigmapath
