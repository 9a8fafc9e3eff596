// Times the core's kernels on one thread, beside this machine's limits.
#define ANKERL_NANOBENCH_IMPLEMENT
#include <nanobench.h>

#include <cstdio>
#include <random>

#include "graph/assemble.hpp"
#include "intervals/search.hpp"
#include "labelers/harmonic.hpp"
#include "neighbors/dense_index.hpp"
#include "solver/cg.hpp"
#include "solver/sampled_factor.hpp"
#include "solver/strata.hpp"

namespace {
using namespace sigmapath;
using ankerl::nanobench::doNotOptimizeAway;

template <class Work>
double seconds(const char* name, Work work) {
  ankerl::nanobench::Bench bench;
  bench.output(nullptr).epochs(5).run(name, work);
  const double median = bench.results()[0].median(ankerl::nanobench::Result::Measure::elapsed);
  std::printf("%-44s %9.3f ms", name, 1e3 * median);
  return median;
}

void rate(double amount, double limit, const char* unit) {
  std::printf("  %7.1f %s, %3.0f%% of the limit\n", amount / 1e9, unit, 100 * amount / limit);
}

// Gaussian points whose spread falls by `decay` from each coordinate to the next.
Table<double> cloud(Index n, Index d, double decay) {
  std::mt19937_64 random(0);
  std::normal_distribution<double> normal;
  Table<double> points(n, d);
  for (Index i = 0; i < n * d; ++i) points.data[i] = normal(random) * std::pow(decay, i % d);
  return points;
}

Sparse graph_of(const Table<double>& points, int k, const Context& context) {
  Progress silent;
  const Neighbors found =
      DenseIndex(TableView<double>(points), context).nearest(k, silent, context);
  return assemble(found.index, found.distance, false, {}, context);
}

std::vector<int> first_rows_labelled(Index n, int labels, int classes) {
  std::vector<int> column(n, -1);
  for (int i = 0; i < labels; ++i) column[i] = i % classes;
  return column;
}

double multiply_add_limit() {
  constexpr int kRounds = 1 << 20;
  std::vector<simd::Pair> pairs(65, {1, -1});
  doNotOptimizeAway(pairs.data());
  const double time = seconds("limit: 16-bit multiply-adds in registers", [&] {
    simd::Sums sums[simd::kAccumulators] = {};
    simd::Pairs factors[simd::kAccumulators / 2];
    for (Index i = 0; i < std::ssize(factors); ++i) factors[i] = simd::broadcast(pairs[i]);
    for (int round = 0; round < kRounds; ++round) {
      const simd::Pairs both[] = {simd::broadcast(pairs[round % 64]),
                                  simd::broadcast(pairs[round % 64 + 1])};
      for (int i = 0; i < simd::kAccumulators; ++i)
        sums[i] = simd::add_products(sums[i], both[i % 2], factors[i / 2]);
    }
    simd::Floats total = simd::broadcast(0);
    for (const auto& sum : sums) total = simd::padd(total, simd::to_floats(sum));
    doNotOptimizeAway(Eigen::internal::predux(total));
  });
  const double operations = 4.0 * kRounds * simd::kAccumulators * simd::kFloats / time;
  rate(operations, operations, "Gop/s");
  return operations;
}

double bandwidth_limit() {
  const Eigen::ArrayXd data = Eigen::ArrayXd::Ones(1 << 25);
  const double bytes =
      8.0 * data.size() / seconds("limit: reading memory", [&] { doNotOptimizeAway(data.sum()); });
  rate(bytes, bytes, "GB/s");
  return bytes;
}

void neighbours(double limit, const Context& context) {
  for (const auto& [name, n, d, decay] :
       {std::tuple{"neighbours, 30,000 x 45, isotropic", 30000, 45, 1.0},
        {"neighbours, 10,000 x 784, isotropic", 10000, 784, 1.0},
        {"neighbours, 30,000 x 45, decaying", 30000, 45, 0.9}}) {
    const Table<double> points = cloud(n, d, decay);
    Progress silent;
    const DenseIndex index(TableView<double>(points), context);
    // The count is for each pair once, so skipped tiles can take the rate past the limit.
    rate(1.0 * n * n * d /
             seconds(name, [&] { doNotOptimizeAway(index.nearest(10, silent, context)); }),
         limit, "Gop/s");
  }
}

void solver(double limit, const Context& context) {
  const Sparse graph = graph_of(cloud(70000, 45, 0.9), 10, context);
  const Network network(graph, first_rows_labelled(70000, 100, 10), {}, context);
  const Stratum stratum(network, 0.5, 0, context);
  const auto laplacian = stratum.laplacian<double>(context);
  Block<8> rhs(stratum.size(), Lanes<8>::Zero());
  stratum.for_each_anchor([&](int i, int column, double relative) {
    rhs[i][column % 8] += stratum.anchor_weight(i, relative);
  });
  Factor<double> factor;
  const double factoring = seconds("sampled factor, 70,000 nodes", [&] {
    factor = sampled_factor(laplacian, stratum.level_weights(), context);
  });
  const double links = static_cast<double>(laplacian.weight.size()),
               entries = static_cast<double>(factor.share.size());
  // Each entry is read as an edge and written to the factor, and a sampled edge is written.
  rate(44 * entries / factoring, limit, "GB/s");
  int steps = 0;
  const double solving = seconds("CG to 5e-8, 8 columns", [&] {
    ConjugateGradient<8> cg(laplacian, factor, rhs, {5e-8});
    cg.iterate(decltype(cg)::Flags::Constant(true), context);
    cg.restart(rhs);
    steps = cg.steps() + 2;
  });
  // The matrices stream once a step, and the vectors twelve times. Gathers are not counted.
  rate(steps * (12 * (links + 2 * entries) + 12.0 * 64 * stratum.size()) / solving, limit, "GB/s");
  std::printf("  %d passes; %.2f factor entries an edge\n", steps, 2 * entries / links);
}

void interval_search(const Context& context) {
  const std::vector<int> labels = first_rows_labelled(500, 10, 2);
  const Solver solver(Network(graph_of(cloud(500, 45, 0.9), 6, context), labels, {}, context),
                      Method::kCheapest, context);
  const Harmonic labeler(solver, labels, Sparse{{0, 1, 2}, {0, 1}, {1.0, 1.0}}, 2, {});
  const double solve = seconds("exact solve, 500 nodes", [&] {
    doNotOptimizeAway(labeler.scores(2, kTieTolerance, false, context));
  });
  std::printf("\n");
  Index solves = 0;
  const double search = seconds("interval search, 500 nodes", [&] {
    solves = trace_flips(labeler, 0, std::log(7), context).solves;
  });
  std::printf("  %td solves, in the time of %.0f lone ones\n", solves, search / solve);
}
}  // namespace

int main() {
  Interrupt interrupt;
  const Context context(1, interrupt);
  const double operations = multiply_add_limit(), bytes = bandwidth_limit();
  neighbours(operations, context);
  solver(bytes, context);
  interval_search(context);
}
