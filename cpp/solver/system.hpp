// (D - W + shift) x = source, with x fixed on a boundary, at any sigma.
#pragma once

#include <map>
#include <mutex>

#include "solver/stratum_system.hpp"

namespace sigmapath {

class System;

// A network, and what its systems share at every sigma.
class Solver {
 public:
  Solver(Network network, Method method, const Context& context);

  const Network& network() const { return network_; }
  // Factors these systems side by side for solves to this tolerance, and keeps them in place of any
  // kept before.
  void keep(std::span<const double> sigmas, double tolerance, const Context& context) const;
  // A kept system, or a new one.
  std::shared_ptr<const System> at(double sigma) const;
  bool is_exact() const { return plan_ != nullptr; }
  // Null where CG is to be used.
  std::shared_ptr<const ExactPlan> plan_for(const Stratum& stratum, const Context& context) const;

 private:
  Network network_;
  Method method_;
  std::shared_ptr<const ExactPlan> plan_;
  mutable std::mutex mutex_;
  mutable std::map<double, std::shared_ptr<const System>> kept_;
};

// Right-hand sides. Any part may be left empty, and then counts as zeros.
struct Load {
  Index columns;
  SparseView values = {{}, {}, {}};  // a row for each boundary value, with sorted columns
  TableView<double> source = {nullptr, 0, 0}, guess = {nullptr, 0, 0};  // by row of the graph
};

struct Request {
  double tolerance;     // on each value's estimated error
  bool slopes = false;  // the source and the shift count as constant
  // Scale each column to a largest value near 1, and solve it to relative accuracy.
  bool relative = false;
  bool keep_scaled = false;  // return it so, since its true values may underflow
  // The nodes to return, with -1 for a row of zeros. The default is all, in order.
  std::span<const int> nodes = {};
};

struct Potentials {
  Table<double> value;            // nodes by columns
  Table<double> slope;            // d value / d log sigma, if requested
  std::vector<double> faintness;  // a column was solved as exp(faintness) times its true values
  int steps = 0;                  // the most CG steps of any block; 0 if elimination was exact
};

// Keeps its factors, so later solves cost only their iterations. Threads may share one.
class System {
 public:
  // The solver must outlive this.
  System(const Solver& solver, double sigma) : solver_(solver), sigma_(sigma) {}

  // Factors now what a solve to this tolerance would.
  void prepare(double tolerance, const Context& context) const;

  // Columns pass through in blocks, so memory does not grow with their number.
  Potentials solve(const Load& load, const Request& request, const Context& context) const;

 private:
  template <int Width, class Real>
  class BlockSolve;
  // Null unless float32 is good enough, and quicker.
  const StratumSystem<float>* rough(double tolerance, const Context& context) const;
  const StratumSystem<double>& stratum_after(int settled, const Context& context) const;
  std::vector<double> faintness(const Load& load) const;

  const Solver& solver_;
  double sigma_;
  mutable std::mutex mutex_;
  mutable std::map<int, StratumSystem<double>> strata_;
  mutable std::optional<StratumSystem<float>> rough_;
};

}  // namespace sigmapath
