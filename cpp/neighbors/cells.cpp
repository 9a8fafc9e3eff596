#include "neighbors/cells.hpp"

namespace sigmapath {
namespace {
constexpr Index kCellRows = 128, kRegionRows = 3600, kMostCellsInRegion = 512;
constexpr int kMeansRounds = 6, kRowsPerMean = 64;

int regions_for(int probes) { return 4 + 2 * probes / 3; }

// Lloyd's rounds on a sample. A centre that loses all its rows is dropped.
std::vector<Eigen::ArrayXf> k_means(const RoundedRows& rows, std::span<const int> members,
                                    Index count, const Context& context) {
  std::vector<int> sample(std::min(std::ssize(members), count * kRowsPerMean));
  for (Index i = 0; i < std::ssize(sample); ++i)
    sample[i] = members[scattered(i, std::ssize(members))];
  std::vector<int> owners = numbers_below(std::min(count, std::ssize(sample)));
  for (int round = 0;; ++round) {
    std::vector<Eigen::ArrayXf> means;
    const Lists owned = Lists::by_value(owners, count);
    for (Index centre = 0; centre < count; ++centre) {
      if (owned[centre].empty()) continue;
      Eigen::ArrayXf& mean = means.emplace_back(Eigen::ArrayXf::Zero(rows.dimension()));
      for (int i : owned[centre]) rows.add_to(sample[i], mean.data());
      mean /= static_cast<float>(owned[centre].size());
    }
    if (round == kMeansRounds || means.empty()) return means;
    owners = Bins(RoundedRows(means, rows.in_bytes()), context).nearest_each(rows, sample, context);
  }
}
}  // namespace

Cells::Cells(const RoundedRows& rows, const Context& context) {
  const std::vector<int> all = numbers_below(rows.size());
  const RoundedRows coarse(k_means(rows, all, 1 + rows.size() / kRegionRows, context),
                           rows.in_bytes());
  regions_ = Bins(coarse, context);
  const Lists regions = Lists::by_value(regions_.nearest_each(rows, all, context), coarse.size());

  std::vector<std::vector<Eigen::ArrayXf>> means(regions.size());
  context.each(regions.size(), [&](Index region) {
    Index count = 1 + std::ssize(regions[region]) / kCellRows;
    // Centres that would barely begin another tile are not worth its cost.
    if (count > kTile && count % kTile < kTile / 4) count -= count % kTile;
    means[region] =
        k_means(rows, regions[region], std::min(count, kMostCellsInRegion), context.serial());
    // Every region needs a cell, for the queries that come to it.
    if (means[region].empty())
      coarse.add_to(region,
                    means[region].emplace_back(Eigen::ArrayXf::Zero(rows.dimension())).data());
  });
  std::vector<Eigen::ArrayXf> fine;
  Lists cells;
  for (auto& part : means) {
    for (auto& mean : part) {
      cells.items.push_back(static_cast<int>(fine.size()));
      fine.push_back(std::move(mean));
    }
    cells.end_list();
  }
  centres_ = Bins(RoundedRows(fine, rows.in_bytes()), cells, context);
  homes_ = locate(rows, regions.items, context);
  members_ = Lists::by_value(homes_, std::ssize(fine));
  bins_ = Bins(rows, members_, context);
}

std::vector<int> Cells::locate(const RoundedRows& source, const Context& context) const {
  return locate(source, numbers_below(source.size()), context);
}

std::vector<int> Cells::locate(const RoundedRows& source, std::span<const int> order,
                               const Context& context) const {
  std::vector<int> homes(order.size());
  context.ranges(std::ssize(order), 1024, [&](Index begin, Index end) {
    const auto batch = order.subspan(begin, end - begin);
    const Lists found = near(source, batch, 1);
    for (Index i = 0; i < end - begin; ++i) homes[batch[i]] = found.items[i];
  });
  return homes;
}

Lists Cells::near(const RoundedRows& source, std::span<const int> queries, int probes) const {
  const Lists all = Lists::repeated(std::ssize(queries), 0);
  return centres_.nearest(source, queries,
                          regions_.nearest(source, queries, all, regions_for(probes)), probes);
}

double Cells::centres_met(int probes) const {
  const Index regions = centres_.size();
  return static_cast<double>(regions +
                             std::min<Index>(regions, regions_for(probes)) * 3 * kTile / 2);
}

}  // namespace sigmapath
