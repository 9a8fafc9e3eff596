#include "intervals/panel.hpp"

#include "intervals/roots.hpp"

namespace sigmapath {
namespace {
using Matrix = Eigen::MatrixXd;
using Columns = Eigen::Ref<const Matrix>;
constexpr int kFirstDegree = 12;
constexpr double kEdgeTolerance = 3e-8;  // in log sigma
}  // namespace

// Follows one point's prediction. `values` and `series` have a column for each class.
class Panel::PointReader {
 public:
  PointReader(const Panel& panel, int point, Columns values, Columns series)
      : panel_(panel), point_(point), values_(values), series_(series) {}

  void read(double noise, Reading& reading) const {
    const std::vector<int> rivals = contenders();
    std::vector<double> ties;
    for (std::size_t i = 0; i < rivals.size(); ++i) {
      for (std::size_t j = 0; j < i; ++j) {
        // The earlier class wins while this margin is not negative.
        chebyshev::Series margin = series_.col(rivals[j]) - series_.col(rivals[i]);
        margin[0] += kTie;
        const double error = chebyshev::tail(margin);
        const Roots roots = find_roots(
            margin, (values_.col(rivals[j]) - values_.col(rivals[i])).array() + kTie, error);
        ties.insert(ties.end(), roots.at.begin(), roots.at.end());
        const double uncertainty = roots.uncertainty * (panel_.high_ - panel_.low_) / 2;
        reading.trace.edge_error = std::max(reading.trace.edge_error, uncertainty);
        reading.in_doubt |= error > noise && (roots.near_tangent || uncertainty > kEdgeTolerance);
      }
    }
    std::sort(ties.begin(), ties.end());
    int label = leader_at(0);
    for (std::size_t i = 0; i < ties.size(); ++i) {
      const int next =
          i + 1 < ties.size() ? leader_between(ties[i], ties[i + 1]) : leader_at(panel_.degree());
      if (std::exchange(label, next) != next)
        reading.trace.flips.push_back({panel_.position(ties[i]), point_, next});
    }
  }

 private:
  int leader_at(int sample) const {
    return leader(&panel_.samples_[sample][point_ * values_.cols()], values_.cols());
  }

  int leader_between(double a, double b) const {
    const Eigen::VectorXd scores =
        series_.transpose() * chebyshev::basis((a + b) / 2, panel_.degree());
    return leader(scores.data(), scores.size());
  }

  // The classes that may reach the top, by how far a series can stray from its chords.
  std::vector<int> contenders() const {
    const Index classes = values_.cols();
    Eigen::ArrayXd stray(classes);
    for (Index c = 0; c < classes; ++c)
      stray[c] = chebyshev::bend(series_.col(c)) / 8 + chebyshev::tail(series_.col(c)) + kTie;
    std::vector<int> found;
    Index outright = 0;
    // Most points have a class that stays above one half.
    values_.row(0).maxCoeff(&outright);
    if (values_.col(outright).minCoeff() - stray[outright] > 0.5) return found;
    Eigen::Array<bool, Eigen::Dynamic, 1> close =
        Eigen::Array<bool, Eigen::Dynamic, 1>::Zero(classes);
    for (int j = 0; j < panel_.degree(); ++j) {
      const int top = leader_at(j);
      for (Index c = 0; c < classes; ++c) {
        const double gap =
            std::min(values_(j, top) - values_(j, c), values_(j + 1, top) - values_(j + 1, c));
        close[c] |= gap <= stray[top] + stray[c];
      }
    }
    for (int c = 0; c < classes; ++c) {
      if (close[c]) found.push_back(c);
    }
    return found;
  }

  const Panel& panel_;
  int point_;
  Columns values_, series_;
};

Panel::Panel(const SmoothLabeler& labeler, double low, double high)
    : labeler_(labeler), low_(low), high_(high) {}

std::vector<double> Panel::solve(double sigma, const Context& context) const {
  const Table<double> value = labeler_.scores(sigma, kTieTolerance, false, context).value;
  std::vector<double> open(labeler_.open_rows().size() * value.cols);
  auto out = open.begin();
  for (int u : labeler_.open_rows()) out = std::copy_n(value[u], value.cols, out);
  return open;
}

void Panel::refine(const Context& context) {
  const int finer = samples_.empty() ? kFirstDegree : 2 * degree();
  std::vector<std::vector<double>> samples(finer + 1);
  std::vector<int> missing;
  for (int j = 0; j <= finer; ++j) {
    if (samples_.empty() || j % 2) {
      missing.push_back(j);
    } else {
      samples[j] = std::move(samples_[j / 2]);
    }
  }
  std::vector<double> sigmas;
  for (int j : missing)
    sigmas.push_back(std::exp(j == 0       ? low_
                              : j == finer ? high_
                                           : position(chebyshev::point(j, finer))));
  labeler_.prepare(sigmas, context);
  context.each(std::ssize(missing),
               [&](Index i) { samples[missing[i]] = solve(sigmas[i], context.serial()); });
  labeler_.prepare({}, context);
  samples_ = std::move(samples);
  solves_ += std::ssize(missing);
}

Panel::Reading Panel::read(double noise, const Context& context) const {
  const Index points = std::ssize(labeler_.open_rows()), classes = labeler_.classes();
  const Index grain = 1 + 256 / classes;
  const Matrix transform = chebyshev::transform(degree());
  std::vector<Reading> parts((points + grain - 1) / grain);
  context.for_work(10.0 * static_cast<double>(points * classes * degree()))
      .ranges(points, grain, [&](Index begin, Index end) {
        Reading& part = parts[begin / grain];
        Matrix values(degree() + 1, (end - begin) * classes);
        for (int j = 0; j <= degree(); ++j) {
          values.row(j) =
              Eigen::Map<const Eigen::RowVectorXd>(&samples_[j][begin * classes], values.cols());
        }
        const Matrix series = transform * values;
        for (Index c = 0; c < series.cols(); ++c)
          part.tail = std::max(part.tail, chebyshev::tail(series.col(c)));
        for (Index point = begin; point < end && !part.in_doubt; ++point) {
          const Index first = (point - begin) * classes;
          PointReader(*this, static_cast<int>(point), values.middleCols(first, classes),
                      series.middleCols(first, classes))
              .read(noise, part);
        }
      });

  Reading whole{{low_, high_, {}, {}}};
  for (Index point = 0; point < points; ++point) {
    whole.trace.first.push_back(leader(&samples_.front()[point * classes], classes));
    whole.trace.last.push_back(leader(&samples_.back()[point * classes], classes));
  }
  for (const Reading& part : parts) {
    whole.trace.flips.insert(whole.trace.flips.end(), part.trace.flips.begin(),
                             part.trace.flips.end());
    whole.trace.edge_error = std::max(whole.trace.edge_error, part.trace.edge_error);
    whole.tail = std::max(whole.tail, part.tail);
    whole.in_doubt |= part.in_doubt;
  }
  return whole;
}

double Panel::check(const Context& context) {
  // Halfway between two points near the middle, where they lie farthest apart.
  const double x = chebyshev::point(degree() / 2 - 0.5, degree());
  const Eigen::VectorXd weights = chebyshev::weights(x, degree());
  std::vector<double> error = solve(std::exp(position(x)), context);
  ++solves_;
  for (int j = 0; j <= degree(); ++j) {
    for (std::size_t i = 0; i < error.size(); ++i) error[i] -= weights[j] * samples_[j][i];
  }
  double largest = 0;
  for (double entry : error) largest = std::max(largest, std::abs(entry));
  return largest;
}

}  // namespace sigmapath
