// A Chebyshev interpolant of every open point's scores over one range of log sigma.
#pragma once

#include "intervals/trace.hpp"
#include "labelers/labeler.hpp"

namespace sigmapath {

class Panel {
 public:
  // A flip that is certain, and that one more solve would place well enough.
  struct LooseFlip {
    std::size_t flip;    // its place in the trace
    int earlier, later;  // the two classes, by number
    double slope;        // of their margin, in log sigma
    double uncertainty;  // in log sigma, before that solve
  };
  struct Reading {
    Trace trace;
    double tail = 0;  // the largest estimated error of any score
    // Whether some flip needs a better interpolant, to place it or to be sure of it.
    bool in_doubt = false;
    std::vector<LooseFlip> loose = {};
  };

  Panel(const SmoothLabeler& labeler, double low, double high);

  int degree() const { return static_cast<int>(samples_.size()) - 1; }
  Index solves() const { return solves_; }
  // Solves at the points of a degree that is a multiple of the present one, and so keeps its
  // points.
  void refine(int finer, const Context& context);
  // The points whose leading class is not the same in every solve.
  Index changing_points() const;
  // Finds the flips of the interpolant. Errors under `noise` are past improving.
  Reading read(double noise, const Context& context) const;
  // Moves each loose flip by a Newton step from a solve. False if one moves further than it may.
  bool tighten(Reading& reading, const Context& context);
  // The interpolant's largest error against a solve that it has not seen.
  double check(const Context& context);

 private:
  class PointReader;
  double position(double x) const { return (low_ + high_) / 2 + x * (high_ - low_) / 2; }
  std::vector<double> solve(double sigma, const Context& context) const;

  const SmoothLabeler& labeler_;
  double low_, high_;
  std::vector<std::vector<double>> samples_;  // by Chebyshev point: open points by classes
  Index solves_ = 0;
};

}  // namespace sigmapath
