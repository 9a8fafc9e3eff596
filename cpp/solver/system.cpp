#include "solver/system.hpp"

#include <bit>

namespace sigmapath {
namespace {
constexpr Index kWidestBlock = 16;
// CG holds four or five blocks on each thread, so huge systems take narrower ones.
constexpr Index kMostBlockBytes = 330'000'000;
constexpr double kRoughTolerance = 1e-5;

std::shared_ptr<const ExactPlan> cheap_plan(SparseView links, Method method,
                                            const Context& context) {
  auto plan = method == Method::kCheapest ? ExactPlan::if_cheap(links, context) : std::nullopt;
  return plan ? std::make_shared<ExactPlan>(std::move(*plan)) : nullptr;
}
}  // namespace

Solver::Solver(Network network, Method method, const Context& context)
    : network_(std::move(network)),
      method_(method),
      plan_(cheap_plan(network_.links, method, context)) {}

void Solver::keep(std::span<const double> sigmas, double tolerance, const Context& context) const {
  {
    const std::lock_guard lock(mutex_);
    kept_.clear();
  }
  std::vector<std::shared_ptr<const System>> systems;
  for (double sigma : sigmas) systems.push_back(std::make_shared<System>(*this, sigma));
  const Context workers =
      context.for_work(20.0 * static_cast<double>(network_.links.target.size()));
  const Index count = std::ssize(sigmas);
  workers.each(count, [&](Index i) { systems[i]->prepare(tolerance, context.shared_by(count)); });
  const std::lock_guard lock(mutex_);
  for (Index i = 0; i < count; ++i) kept_[sigmas[i]] = systems[i];
}

std::shared_ptr<const System> Solver::at(double sigma) const {
  {
    const std::lock_guard lock(mutex_);
    if (const auto found = kept_.find(sigma); found != kept_.end()) return found->second;
  }
  return std::make_shared<System>(*this, sigma);
}

std::shared_ptr<const ExactPlan> Solver::plan_for(const Stratum& stratum,
                                                  const Context& context) const {
  return stratum.is_whole() ? plan_ : cheap_plan(stratum.lengths(), method_, context);
}

// Takes `count` columns down through the strata.
template <int Width, class Real>
class System::BlockSolve {
  using Lane = Lanes<Width, Real>;
  using Values = Block<Width, Real>;
  using Flags = Eigen::Array<bool, Width, 1>;

 public:
  BlockSolve(const System& system, const Load& load, const Request& request, Index first,
             Index count, Potentials& result)
      : system_(system),
        network_(system.solver_.network()),
        load_(load),
        request_(request),
        first_(first),
        count_(count),
        result_(result) {}

  // Solves in one stratum of float32, and returns the columns that failed, which need `run`.
  std::vector<Index> run_rough(const StratumSystem<Real>& part, const Context& context) {
    Lanes<Width> trusted = Lanes<Width>::Constant(kInfinity);
    value_ = value_load(part.stratum, Flags::Constant(true));
    steps = part.solve(value_, {}, {request_.tolerance, request_.relative}, trusted, context);
    write(value_, result_.value);
    std::vector<Index> failed;
    for (Index c = 0; c < count_; ++c) {
      if (trusted[c] < 0) failed.push_back(first_ + c);
    }
    return failed;
  }

  void run(const Context& context) {
    // Each column goes its own way, so that its bits do not depend on what shares its block.
    Eigen::Array<int, Width, 1> settled;
    for (int c = 0; c < Width; ++c) settled[c] = c < count_ ? 0 : network_.size();
    for (int least = 0; least < network_.size(); least = settled.minCoeff()) {
      const StratumSystem<Real>& part = system_.stratum_after(least, context);
      const Flags due = settled == least;
      Lane trusted = Lane::Constant(kInfinity);
      Values block = value_load(part.stratum, due);
      steps =
          std::max(steps, part.solve(block, guess(part.stratum, due),
                                     {request_.tolerance, request_.relative}, trusted, context));
      keep(part.stratum, due, std::move(block), value_);
      if (request_.slopes) {
        block = slope_load(part, due);
        part.solve(block, {}, {100 * request_.tolerance}, trusted, context);
        keep(part.stratum, due, std::move(block), slope_);
      }
      for (int c = 0; c < Width; ++c) {
        if (due[c]) settled[c] = part.stratum.settled_after(trusted[c]);
      }
    }
    write(value_, result_.value);
    write(slope_, result_.slope);
  }

  int steps = 0;  // of CG

 private:
  double faintness(Index lane) const { return result_.faintness[first_ + lane]; }

  // Calls visit(lane, value) for the block's entries of one boundary value.
  template <class Visit>
  void for_each_value(int number, const Flags& due, Visit visit) const {
    const SparseView& values = load_.values;
    if (values.start.empty()) return;
    const int *columns = values.target.data(), *end = columns + values.start[number + 1];
    for (const int* at = std::lower_bound(columns + values.start[number], end, first_);
         at != end && *at < first_ + count_; ++at) {
      if (due[*at - first_]) visit(*at - first_, values.value[at - columns]);
    }
  }

  // The pull of the nodes that are already solved.
  Values border_load(const Stratum& stratum, const Flags& due, const Values& solved) const {
    Values block(stratum.size(), Lane::Zero());
    for (const auto& border : stratum.borders)
      block[border.node] +=
          due.select(static_cast<Real>(border.weight) * solved[border.outside], 0);
    return block;
  }

  Values value_load(const Stratum& stratum, const Flags& due) const {
    Values block = border_load(stratum, due, value_);
    stratum.for_each_anchor([&](int i, int number, double relative) {
      for_each_value(number, due, [&](Index c, double value) {
        block[i][c] += static_cast<Real>(value * stratum.anchor_weight(i, relative - faintness(c)));
      });
    });
    for (int i = 0; load_.source.rows && i < stratum.size(); ++i) {
      const double* source = load_.source[network_.row[stratum.node[i]]] + first_;
      for (Index c = 0; c < count_; ++c) {
        if (due[c]) block[i][c] += static_cast<Real>(stratum.rescaled(source[c], faintness(c)));
      }
    }
    return block;
  }

  // Differentiating a node's balance gives sum w' (f_v - f_u), with w' = 2 w d^2 / sigma^2. The
  // balance is zero, so any constant may come off d^2; taking the node's level avoids cancellation.
  Values slope_load(const StratumSystem<Real>& part, const Flags& due) const {
    const Stratum& stratum = part.stratum;
    Values block = border_load(stratum, due, slope_);
    const auto add_link = [&](int i, int v, double length, double weight) {
      const double rate = 2 * std::max(stratum.relative_exponent(i, length), -kRigid) * weight;
      block[i] += due.select(rate * (value_[v] - value_[stratum.node[i]]), 0);
    };
    const SparseView lengths = stratum.lengths();
    for (int i = 0; i < stratum.size(); ++i) {
      for (int e = lengths.start[i]; e < lengths.start[i + 1]; ++e)
        add_link(i, stratum.node[lengths.target[e]], lengths.value[e], part.weights()[e]);
    }
    for (const auto& border : stratum.borders)
      add_link(border.node, border.outside, border.length, border.weight);
    stratum.for_each_anchor([&](int i, int number, double relative) {
      const double rate = 2 * relative * stratum.anchor_weight(i, relative);
      block[i] -= due.select(rate * value_[stratum.node[i]], 0);
      for_each_value(number, due, [&](Index c, double value) {
        block[i][c] += 2 * relative * value * stratum.anchor_weight(i, relative - faintness(c));
      });
    });
    return block;
  }

  Values guess(const Stratum& stratum, const Flags& due) const {
    Values block(load_.guess.rows ? stratum.size() : 0, Lane::Zero());
    Lane scale = Lane::Zero();
    for (Index c = 0; c < count_; ++c)
      scale[c] = due[c] ? std::exp(std::min(faintness(c), 600.0)) : 0;
    for (std::size_t i = 0; i < block.size(); ++i) {
      std::copy_n(load_.guess[network_.row[stratum.node[i]]] + first_, count_, block[i].data());
      block[i] *= scale;
    }
    return block;
  }

  void keep(const Stratum& stratum, const Flags& due, Values block, Values& all) const {
    if (all.empty() && stratum.is_whole()) return all.swap(block);
    all.resize(network_.size(), Lane::Zero());
    for (int i = 0; i < stratum.size(); ++i)
      all[stratum.node[i]] = due.select(block[i], all[stratum.node[i]]);
  }

  void write(const Values& all, Table<double>& table) const {
    Lanes<Width> scale = Lanes<Width>::Ones();
    for (Index c = 0; !request_.keep_scaled && c < count_; ++c) scale[c] = std::exp(-faintness(c));
    for (Index i = 0; i < table.rows; ++i) {
      const Index node = request_.nodes.empty() ? i : request_.nodes[i];
      if (node < 0) continue;
      const Lanes<Width> row = all[node].template cast<double>() * scale;
      std::copy_n(row.data(), std::min<Index>(count_, Width), table[i] + first_);
    }
  }

  const System& system_;
  const Network& network_;
  const Load& load_;
  const Request& request_;
  Index first_, count_;
  Potentials& result_;
  Values value_, slope_;
};

void System::prepare(double tolerance, const Context& context) const {
  if (solver_.network().size() > 0 && !rough(tolerance, context)) stratum_after(0, context);
}

const StratumSystem<float>* System::rough(double tolerance, const Context& context) const {
  const Network& network = solver_.network();
  if (tolerance < kRoughTolerance || solver_.is_exact() || !network.shift.empty()) return nullptr;
  const std::lock_guard lock(mutex_);
  if (!rough_) {
    if (auto stratum = Stratum::rough(network, sigma_))
      rough_.emplace(std::move(*stratum), nullptr, context);
  }
  return rough_ ? &*rough_ : nullptr;
}

const StratumSystem<double>& System::stratum_after(int settled, const Context& context) const {
  const std::lock_guard lock(mutex_);
  if (const auto found = strata_.find(settled); found != strata_.end()) return found->second;
  Stratum stratum(solver_.network(), sigma_, settled, context);
  const auto plan = solver_.plan_for(stratum, context);
  return strata_.try_emplace(settled, std::move(stratum), plan.get(), context).first->second;
}

// Each column's strongest anchor, relative to the level of the node that it pulls on.
std::vector<double> System::faintness(const Load& load) const {
  const Network& network = solver_.network();
  const SparseView& values = load.values;
  std::vector<double> least(load.columns, std::numeric_limits<double>::max());
  for (int u = 0; u < network.size(); ++u) {
    for (int e = network.anchors.start[u]; e < network.anchors.start[u + 1]; ++e) {
      const double relative = exponent(network.anchors.value[e], network.level[u], sigma_);
      const int number = network.anchors.target[e];
      for (int f = values.start[number]; f < values.start[number + 1]; ++f)
        least[values.target[f]] = std::min(least[values.target[f]], relative);
    }
  }
  return least;
}

Potentials System::solve(const Load& load, const Request& request, const Context& context) const {
  const Index size = solver_.network().size(), columns = load.columns;
  const Index rows = request.nodes.empty() ? size : std::ssize(request.nodes);
  Potentials result{
      {rows, columns},
      {request.slopes ? rows : 0, columns},
      request.relative && !load.source.rows ? faintness(load) : std::vector<double>(columns)};
  if (size == 0) return result;
  const bool plain = request.relative && !request.slopes && !load.source.rows && !load.guess.rows;
  const StratumSystem<float>* quick = plain ? rough(request.tolerance, context) : nullptr;
  const double cost = quick ? quick->column_cost() : stratum_after(0, context).column_cost();
  const Context workers = context.for_work(cost * static_cast<double>(columns));
  const Index threads = workers.threads(), fitting = kMostBlockBytes / size / (quick ? 4 : 8);
  const auto widest =
      static_cast<Index>(std::bit_floor<std::size_t>(std::clamp<Index>(fitting, 2, kWidestBlock)));
  const Index blocks = (columns + widest - 1) / widest;
  const Index parts = std::min(columns, (blocks + threads - 1) / threads * threads);
  std::vector<int> steps(parts + 1);
  workers.each(parts, [&](Index part) {
    const auto run = [&]<int Width>(Index first, Index count) {
      BlockSolve<Width, double> block(*this, load, request, first, count, result);
      block.run(context.serial());
      steps[part] = std::max(steps[part], block.steps);
    };
    const Index first = part * columns / parts, count = (part + 1) * columns / parts - first;
    const auto run_rough = [&]<int Width>() {
      BlockSolve<Width, float> block(*this, load, request, first, count, result);
      for (Index column : block.run_rough(*quick, context.serial()))
        run.template operator()<1>(column, 1);
      steps[part] = std::max(steps[part], block.steps);
    };
    if (quick && count <= 8) return run_rough.template operator()<8>();
    if (quick) return run_rough.template operator()<kWidestBlock>();
    if (count == 1) return run.template operator()<1>(first, count);
    if (count == 2) return run.template operator()<2>(first, count);
    if (count <= 4) return run.template operator()<4>(first, count);
    if (count <= 8) return run.template operator()<8>(first, count);
    run.template operator()<kWidestBlock>(first, count);
  });
  result.steps = *std::max_element(steps.begin(), steps.end());
  return result;
}

}  // namespace sigmapath
