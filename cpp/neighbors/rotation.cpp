#include "neighbors/rotation.hpp"

#include <Eigen/QR>
#include <algorithm>

namespace sigmapath {
namespace {
using Matrix = Eigen::MatrixXd;
constexpr Index kSample = 1024, kDirections = 64, kPowerSteps = 3;

Eigen::Map<const Matrix> as_columns(const Table<double>& table) {
  return {table.data.data(), table.cols, table.rows};
}
}  // namespace

Rotation::Rotation(const Points& points, const Context& context) : frame_(points) {
  const Index n = count(points), d = dimension(points);
  const Index sampled = std::min({n, kSample, std::max<Index>(16, (Index{1} << 22) / d)});
  if (n < kSample || d <= 4) return;

  const Index directions = std::min({d, kDirections, sampled});
  Matrix sample(d, sampled);
  for (Index i = 0; i < sampled; ++i) frame_.place(points, i * n / sampled, &sample(0, i));
  // An outlier would drown the other rows' directions.
  const Eigen::VectorXd norms = sample.colwise().norm();
  std::vector<double> sorted(norms.begin(), norms.end());
  std::ranges::sort(sorted);
  for (Index i = 0; i < sampled; ++i) {
    if (norms[i] > 10 * sorted[sampled * 9 / 10]) sample.col(i).setZero();
  }
  sample.colwise() -= Eigen::VectorXd(sample.rowwise().mean());
  v_ = w_ = Table<double>(directions, d);
  Eigen::Map<Matrix> v(v_.data.data(), d, directions), w(w_.data.data(), d, directions);
  Matrix basis = sample.leftCols(directions);
  for (Index step = 0; step < kPowerSteps; ++step) {
    context.checkpoint();
    basis = sample * (sample.transpose() * basis);
    const Eigen::HouseholderQR<Matrix> qr(basis);
    v = qr.matrixQR().triangularView<Eigen::UnitLower>();
    for (Index j = 0; j < directions; ++j) {
      const Eigen::VectorXd overlap = v.leftCols(j).transpose() * v.col(j);
      const Eigen::VectorXd reflected = v.col(j) - w.leftCols(j) * overlap;
      w.col(j) = qr.hCoeffs()[j] * reflected;
    }
    basis = Matrix::Identity(d, directions) - w * v.topRows(directions).transpose();
  }
  // Directions that hold so little of the spread bound nothing, and are not worth turning to.
  if ((sample.transpose() * basis).squaredNorm() < 0.3 * sample.squaredNorm()) v_ = w_ = {};
}

Table<float> Rotation::apply(const Points& points, const Context& context) const {
  const Index d = dimension(points);
  Table<float> result(count(points), d);
  context.ranges(result.rows, std::max<Index>(128, 16384 / d), [&](Index begin, Index end) {
    Matrix block(d, end - begin);
    for (Index i = begin; i < end; ++i) frame_.place(points, i, &block(0, i - begin));
    if (v_.rows > 0) {
      const Matrix along = as_columns(w_).transpose() * block;
      block.noalias() -= as_columns(v_) * along;
    }
    Eigen::Map<Eigen::MatrixXf>(result[begin], d, end - begin) =
        block.cwiseMin(Frame::kLargest).cwiseMax(-Frame::kLargest).cast<float>();
  });
  return result;
}

}  // namespace sigmapath
