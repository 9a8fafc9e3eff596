#include "solver/system.hpp"

#include <bit>

namespace sigmapath {
namespace {
constexpr Index kWidestBlock = 16;
// CG holds five blocks on each thread, so huge systems take narrower ones.
constexpr Index kMostBlockEntries = 40'000'000;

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

void Solver::keep(std::span<const double> sigmas, const Context& context) const {
  {
    const std::lock_guard lock(mutex_);
    std::erase_if(kept_, [&](const auto& entry) {
      return std::find(sigmas.begin(), sigmas.end(), entry.first) == sigmas.end();
    });
  }
  const Index count = std::ssize(sigmas);
  context.for_work(20.0 * static_cast<double>(network_.links.target.size()))
      .each(count, [&](Index i) {
        auto system = at(sigmas[i], context.shared_by(count));
        const std::lock_guard lock(mutex_);
        kept_[sigmas[i]] = std::move(system);
      });
}

std::shared_ptr<const System> Solver::at(double sigma, const Context& context) const {
  {
    const std::lock_guard lock(mutex_);
    if (const auto found = kept_.find(sigma); found != kept_.end()) return found->second;
  }
  return std::make_shared<System>(*this, sigma, context);
}

std::shared_ptr<const ExactPlan> Solver::plan_for(const Stratum& stratum,
                                                  const Context& context) const {
  return stratum.is_whole() ? plan_ : cheap_plan(stratum.lengths(), method_, context);
}

// Takes `count` columns down through the strata.
template <int Width>
class System::BlockSolve {
  using Lane = Lanes<Width>;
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

  // Returns the steps of CG.
  int run(const Context& context) {
    // Each column goes its own way, so that its bits do not depend on what shares its block.
    Eigen::Array<int, Width, 1> settled;
    for (int c = 0; c < Width; ++c) settled[c] = c < count_ ? 0 : network_.size();
    for (int least = 0; least < network_.size(); least = settled.minCoeff()) {
      const StratumSystem& part = system_.stratum_after(least, context);
      const Flags due = settled == least;
      Lane trusted = Lane::Constant(kInfinity);
      Block<Width> block = value_load(part.stratum, due);
      steps_ =
          std::max(steps_, part.solve(block, guess(part.stratum, due),
                                      {request_.tolerance, request_.relative}, trusted, context));
      keep(part.stratum, due, std::move(block), value_);
      if (request_.slopes) {
        block = slope_load(part.stratum, due);
        part.solve(block, {}, {100 * request_.tolerance}, trusted, context);
        keep(part.stratum, due, std::move(block), slope_);
      }
      for (int c = 0; c < Width; ++c) {
        if (due[c]) settled[c] = part.stratum.settled_after(trusted[c]);
      }
    }
    write(value_, result_.value);
    write(slope_, result_.slope);
    return steps_;
  }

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
  Block<Width> border_load(const Stratum& stratum, const Flags& due,
                           const Block<Width>& solved) const {
    Block<Width> block(stratum.size(), Lane::Zero());
    for (const auto& border : stratum.borders)
      block[border.node] += due.select(border.weight * solved[border.outside], 0);
    return block;
  }

  Block<Width> value_load(const Stratum& stratum, const Flags& due) const {
    Block<Width> block = border_load(stratum, due, value_);
    stratum.for_each_anchor([&](int i, int number, double relative) {
      for_each_value(number, due, [&](Index c, double value) {
        block[i][c] += value * stratum.anchor_weight(i, relative - faintness(c));
      });
    });
    for (int i = 0; load_.source.rows && i < stratum.size(); ++i) {
      const double* source = load_.source[network_.row[stratum.node[i]]] + first_;
      for (Index c = 0; c < count_; ++c) {
        if (due[c]) block[i][c] += stratum.rescaled(source[c], faintness(c));
      }
    }
    return block;
  }

  // Differentiating a node's balance gives sum w' (f_v - f_u), with w' = 2 w d^2 / sigma^2. The
  // balance is zero, so any constant may come off d^2; taking the node's level avoids cancellation.
  Block<Width> slope_load(const Stratum& stratum, const Flags& due) const {
    Block<Width> block = border_load(stratum, due, slope_);
    const auto add_link = [&](int i, int v, double length, double weight) {
      const double rate = 2 * std::max(stratum.relative_exponent(i, length), -kRigid) * weight;
      block[i] += due.select(rate * (value_[v] - value_[stratum.node[i]]), 0);
    };
    const SparseView lengths = stratum.lengths(), weights = stratum.weights();
    for (int i = 0; i < stratum.size(); ++i) {
      for (int e = lengths.start[i]; e < lengths.start[i + 1]; ++e)
        add_link(i, stratum.node[lengths.target[e]], lengths.value[e], weights.value[e]);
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

  Block<Width> guess(const Stratum& stratum, const Flags& due) const {
    Block<Width> block(load_.guess.rows ? stratum.size() : 0, Lane::Zero());
    Lane scale = Lane::Zero();
    for (Index c = 0; c < count_; ++c)
      scale[c] = due[c] ? std::exp(std::min(faintness(c), 600.0)) : 0;
    for (std::size_t i = 0; i < block.size(); ++i) {
      std::copy_n(load_.guess[network_.row[stratum.node[i]]] + first_, count_, block[i].data());
      block[i] *= scale;
    }
    return block;
  }

  void keep(const Stratum& stratum, const Flags& due, Block<Width> block, Block<Width>& all) const {
    if (all.empty() && stratum.is_whole()) return all.swap(block);
    all.resize(network_.size(), Lane::Zero());
    for (int i = 0; i < stratum.size(); ++i)
      all[stratum.node[i]] = due.select(block[i], all[stratum.node[i]]);
  }

  void write(const Block<Width>& all, Table<double>& table) const {
    Lane scale = Lane::Ones();
    for (Index c = 0; !request_.keep_scaled && c < count_; ++c) scale[c] = std::exp(-faintness(c));
    for (Index i = 0; i < table.rows; ++i) {
      const Index node = request_.nodes.empty() ? i : request_.nodes[i];
      if (node < 0) continue;
      const Lane row = all[node] * scale;
      std::copy_n(row.data(), std::min<Index>(count_, Width), table[i] + first_);
    }
  }

  const System& system_;
  const Network& network_;
  const Load& load_;
  const Request& request_;
  Index first_, count_;
  Potentials& result_;
  Block<Width> value_, slope_;
  int steps_ = 0;
};

System::System(const Solver& solver, double sigma, const Context& context)
    : solver_(solver), sigma_(sigma) {
  if (solver.network().size() > 0) stratum_after(0, context);
}

const StratumSystem& System::stratum_after(int settled, const Context& context) const {
  const std::lock_guard lock(mutex_);
  const auto planner = [&](const Stratum& stratum) { return solver_.plan_for(stratum, context); };
  return strata_.try_emplace(settled, solver_.network(), sigma_, settled, planner, context)
      .first->second;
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
  const Context workers =
      context.for_work(stratum_after(0, context).column_cost() * static_cast<double>(columns));
  const Index threads = workers.threads();
  const auto widest = static_cast<Index>(
      std::bit_floor<std::size_t>(std::clamp<Index>(kMostBlockEntries / size, 2, kWidestBlock)));
  const Index blocks = (columns + widest - 1) / widest;
  const Index parts = std::min(columns, (blocks + threads - 1) / threads * threads);
  std::vector<int> steps(parts + 1);
  workers.each(parts, [&](Index part) {
    const Index first = part * columns / parts, count = (part + 1) * columns / parts - first;
    const auto run = [&]<int Width>() {
      return BlockSolve<Width>(*this, load, request, first, count, result).run(context.serial());
    };
    steps[part] = count == 1   ? run.template operator()<1>()
                  : count == 2 ? run.template operator()<2>()
                  : count <= 4 ? run.template operator()<4>()
                  : count <= 8 ? run.template operator()<8>()
                               : run.template operator()<kWidestBlock>();
  });
  result.steps = *std::max_element(steps.begin(), steps.end());
  return result;
}

}  // namespace sigmapath
