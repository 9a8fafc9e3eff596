// Approximate Euclidean neighbours of dense rows. A sample of rows is searched in full, and shows
// how much work the rest need. Distances in the result are exact.
#pragma once

#include <optional>

#include "neighbors/cells.hpp"
#include "neighbors/neighbors.hpp"
#include "neighbors/progress.hpp"

namespace sigmapath {

class ApproximateIndex {
 public:
  // `points` must outlive the index.
  ApproximateIndex(const Points& points, const Context& context);

  // Each point's k nearest other points, or nothing if an exact search would be quicker.
  std::optional<Neighbors> nearest(int k, double recall, Progress& progress,
                                   const Context& context) const;
  // The cells that a query must probe, or 0 if an exact search would be quicker.
  int probes_for(int k, double recall, const Context& context) const;
  Neighbors query(const Points& queries, int k, int probes, const Context& context) const;
  // A short link out of each group but the resting one.
  Neighbors nearest_outside(const Exclusion& exclusion, const Context& context) const;
  // For each query, the distance below which rounding blurs the order of its neighbours.
  std::vector<double> resolution(const Points& queries, const Context& context) const;

 private:
  struct Sample;
  struct Effort;
  ApproximateIndex(const Points& points, bool bytes, const Context& context);
  // A ranking has room for the row itself, and for those that rounding has put a little too low.
  int width_for(int k) const { return k + (rows_.in_bytes() ? 4 + k / 8 : 2); }
  int descent_width(int k) const { return Rankings::padded(std::max(width_for(k), k + 4)); }
  // The cost of probes past which an exact search is quicker.
  double probe_budget() const;
  Sample sample(int k, Index size, const Context& context) const;
  Sample sample(int k, const Context& context) const;
  Effort least_effort(const Sample& truth, double recall, double budget, Effort from,
                      const Context& context) const;
  Rankings probe(const RoundedRows& source, std::span<const int> homes,
                 std::span<const int> queries, int probes, int width, const Context& context) const;
  template <class Candidates>
  void measure(const Points& from, std::span<const int> queries, bool skip_self,
               Candidates candidates, Neighbors& result) const;
  Neighbors probe_only(const Points& points, const RoundedRows& source, std::span<const int> homes,
                       int k, int probes, Progress& progress, const Context& context) const;
  void probe_first(std::span<const int> queries, int probes, Rankings& best,
                   const Context& context) const;
  void probe_further(std::span<const int> queries, int probes, Rankings& best,
                     const Context& context) const;
  std::optional<Neighbors> probe_and_descend(Sample sample, double recall, Effort effort,
                                             double budget, Progress& progress,
                                             const Context& context) const;

  Points points_;
  Frame frame_;
  RoundedRows rows_;
  Cells cells_;
};

}  // namespace sigmapath
