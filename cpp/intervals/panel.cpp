#include "intervals/panel.hpp"

#include "intervals/roots.hpp"

namespace sigmapath {
namespace {
using Matrix = Eigen::MatrixXd;
using Columns = Eigen::Ref<const Matrix>;
constexpr double kEdgeTolerance = 3e-8;  // in log sigma
}  // namespace

// Follows one point's prediction. `values` and `series` have a column for each class.
class Panel::PointReader {
 public:
  PointReader(const Panel& panel, int point, Columns values, Columns series)
      : panel_(panel), point_(point), values_(values), series_(series) {}

  void read(double noise, Reading& reading) const {
    const std::vector<int> rivals = contenders();
    std::vector<Tie> ties;
    for (std::size_t i = 0; i < rivals.size(); ++i) {
      for (std::size_t j = 0; j < i; ++j) {
        const chebyshev::Series series = margin(rivals[j], rivals[i]);
        const double error = chebyshev::tail(series);
        const Roots roots = find_roots(
            series, (values_.col(rivals[j]) - values_.col(rivals[i])).array() + kTie, error);
        for (double x : roots.at) ties.push_back({x, rivals[j], rivals[i]});
        reading.in_doubt |= error > noise && roots.near_tangent;
      }
    }
    std::ranges::sort(ties, {}, &Tie::x);
    int label = leader_at(0);
    for (std::size_t i = 0; i < ties.size(); ++i) {
      const bool last = i + 1 == ties.size();
      const double x = ties[i].x, before = i ? ties[i - 1].x : -1, after = last ? 1 : ties[i + 1].x;
      const int next = last ? leader_at(panel_.degree()) : leader_between(x, after);
      const bool flips = std::exchange(label, next) != next;
      if (flips) reading.trace.flips.push_back({panel_.position(x), point_, next});
      assess(ties[i], flips, std::min(x - before, after - x), noise, reading);
    }
  }

 private:
  struct Tie {
    double x;
    int earlier, later;
  };

  // The earlier class wins while this is not negative.
  chebyshev::Series margin(int earlier, int later) const {
    chebyshev::Series series = series_.col(earlier) - series_.col(later);
    series[0] += kTie;
    return series;
  }

  // Is the tie placed well enough? `room` is its distance from the point's other ties.
  void assess(const Tie& tie, bool flips, double room, double noise, Reading& reading) const {
    const chebyshev::Series series = margin(tie.earlier, tie.later);
    const double error = chebyshev::tail(series), slope = chebyshev::evaluate(series, tie.x).slope;
    const double reach = error / std::abs(slope), radius = (panel_.high_ - panel_.low_) / 2;
    const bool apart = room > 2 * reach;
    // A tie below the top matters only if it could change places with one at the top.
    if (!flips && apart) return;
    double uncertainty = reach * radius;
    if (error > noise && uncertainty > kEdgeTolerance) {
      // A Newton step misses by as much as the slope changes, and as the error's own slope.
      const double bend = std::abs(chebyshev::evaluate(series, tie.x + reach).slope / slope - 1);
      const double frequency =
          panel_.degree() / std::max(std::sqrt(1 - tie.x * tie.x), 1.0 / panel_.degree());
      const double left = uncertainty * (bend + reach * frequency);
      if (apart && left <= kEdgeTolerance) {
        reading.loose.push_back({reading.trace.flips.size() - 1, tie.earlier, tie.later,
                                 slope / radius, std::exchange(uncertainty, left)});
      } else {
        reading.in_doubt = true;
      }
    }
    reading.trace.edge_error = std::max(reading.trace.edge_error, uncertainty);
  }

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

Index Panel::changing_points() const {
  const Index classes = labeler_.classes();
  Index count = 0;
  for (Index at = 0; at < std::ssize(samples_[0]); at += classes) {
    const int first = leader(&samples_[0][at], classes);
    count += std::ranges::any_of(
        samples_, [&](const auto& scores) { return leader(&scores[at], classes) != first; });
  }
  return count;
}

void Panel::refine(int finer, const Context& context) {
  std::vector<std::vector<double>> samples(finer + 1);
  std::vector<int> missing;
  for (int j = 0; j <= finer; ++j) {
    if (samples_.empty() || j * degree() % finer) {
      missing.push_back(j);
    } else {
      samples[j] = std::move(samples_[j * degree() / finer]);
    }
  }
  std::vector<double> sigmas;
  for (int j : missing)
    sigmas.push_back(std::exp(j == 0       ? low_
                              : j == finer ? high_
                                           : position(chebyshev::point(j, finer))));
  context.each(std::ssize(missing),
               [&](Index i) { samples[missing[i]] = solve(sigmas[i], context.serial()); });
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
    for (LooseFlip loose : part.loose) {
      loose.flip += whole.trace.flips.size();
      whole.loose.push_back(loose);
    }
    whole.trace.flips.insert(whole.trace.flips.end(), part.trace.flips.begin(),
                             part.trace.flips.end());
    whole.trace.edge_error = std::max(whole.trace.edge_error, part.trace.edge_error);
    whole.tail = std::max(whole.tail, part.tail);
    whole.in_doubt |= part.in_doubt;
  }
  return whole;
}

bool Panel::tighten(Reading& reading, const Context& context) {
  std::vector<double> sigmas;
  for (const LooseFlip& loose : reading.loose)
    sigmas.push_back(std::exp(reading.trace.flips[loose.flip].at));
  std::atomic<bool> as_estimated = true;
  context.each(std::ssize(reading.loose), [&](Index i) {
    const LooseFlip& loose = reading.loose[i];
    Flip& flip = reading.trace.flips[loose.flip];
    const std::vector<double> scores = solve(sigmas[i], context.serial());
    const double* own = &scores[Index{flip.point} * labeler_.classes()];
    const double step = (own[loose.earlier] - own[loose.later] + kTie) / loose.slope;
    flip.at -= step;
    if (!(std::abs(step) <= 2 * loose.uncertainty)) as_estimated = false;
  });
  solves_ += std::ssize(reading.loose);
  return as_estimated;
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
