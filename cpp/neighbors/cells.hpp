// Rows parted into small cells by k-means, and searches that probe the cells nearest to a query.
// The cells' centres are in turn parted into regions, so that no query meets them all.
#pragma once

#include "neighbors/bins.hpp"

#include "neighbors/ranking.hpp"

namespace sigmapath {

inline constexpr auto kAnyRow = [](int, int) { return true; };

class Cells {
 public:
  Cells(const RoundedRows& rows, const Context& context);

  Index size() const { return members_.size(); }
  // Its items are all the rows, in an order that keeps near rows together.
  const Lists& members() const { return members_; }
  const Bins& bins() const { return bins_; }
  // Each row's cell.
  const std::vector<int>& homes() const { return homes_; }
  // The cell that each row of `source` would belong to.
  std::vector<int> locate(const RoundedRows& source, const Context& context) const;

  // About `probes` cells near each query, in ascending order.
  Lists near(const RoundedRows& source, std::span<const int> queries, int probes) const;
  // How many centres that compares a query with.
  double centres_met(int probes) const;

  // As Bins::offer_below, in the cells that each query visits.
  template <class Bound, class Offer>
  void offer_below(const RoundedRows& source, std::span<const int> queries, const Lists& visits,
                   const Context& context, Bound bound, Offer offer) const {
    const Lists visitors = visits.transposed(size());
    for (Index cell = 0; cell < size(); ++cell) {
      if (cell % 64 == 0) context.checkpoint();
      if (!visitors[cell].empty())
        bins_.offer_below(cell, source, queries, visitors[cell], bound, offer);
    }
  }

  // Offers ranking i the rows of the cells that query i visits, where admits(i, row).
  template <class Admits>
  void rank(const RoundedRows& source, std::span<const int> queries, const Lists& visits,
            Rankings& best, const Context& context, Admits admits) const {
    offer_below(source, queries, visits, context, Into<Admits>{best, admits},
                Into<Admits>{best, admits});
  }

  // The same, where the `visitors` visit every cell.
  template <class Admits>
  void rank_all(const RoundedRows& source, std::span<const int> queries,
                std::span<const int> visitors, Rankings& best, const Context& context,
                Admits admits) const {
    for (Index cell = 0; cell < size() && !visitors.empty(); ++cell) {
      if (cell % 64 == 0) context.checkpoint();
      bins_.offer_below(cell, source, queries, visitors, Into<Admits>{best, admits},
                        Into<Admits>{best, admits});
    }
  }

 private:
  template <class Admits>
  struct Into {
    float operator()(int i) const { return best.bound(i); }
    void operator()(int i, float gap, int row) const {
      if (admits(i, row)) best.insert(i, {gap, row});
    }

    Rankings& best;
    Admits admits;
  };

  std::vector<int> locate(const RoundedRows& source, std::span<const int> order,
                          const Context& context) const;

  Bins regions_;  // one bin, of the regions' centres
  Bins centres_;  // a bin for each region, of its cells' centres
  Bins bins_;     // a bin for each cell, of its rows
  Lists members_;
  std::vector<int> homes_;
};

}  // namespace sigmapath
