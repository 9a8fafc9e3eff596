// Each query's nearest rows so far, by their gaps.
#pragma once

#include "neighbors/rounded.hpp"

namespace sigmapath {

// A gap, a row and a mark in the bits of one positive double, so that vector instructions can
// order entries by gap and then by row.
struct Ranked {
  Ranked(float gap = 3e38f, int row = -1, bool fresh = false)
      : key(std::bit_cast<double>(std::uint64_t{std::bit_cast<std::uint32_t>(gap)} << 32 |
                                  static_cast<std::uint32_t>(2 * row + fresh))) {}

  float gap() const { return std::bit_cast<float>(static_cast<std::uint32_t>(bits() >> 32)); }
  int row() const { return static_cast<std::int32_t>(bits()) >> 1; }
  bool fresh() const { return bits() & 1; }
  std::uint64_t bits() const { return std::bit_cast<std::uint64_t>(key); }

  double key;
};

class Rankings {
 public:
  Rankings(Index queries, int width) : width_(width), entries_(queries, 1 + padded(width)) {
    // Insertion reads one entry before the first.
    for (Index query = 0; query < queries; ++query) entries_[query][0].key = 0;
  }

  static int padded(int width) { return (width + 7) / 8 * 8; }
  int width() const { return width_; }
  // Nearest first. Row -1 fills the rest.
  std::span<Ranked> operator[](Index query) {
    return {entries_[query] + 1, static_cast<std::size_t>(width_)};
  }
  std::span<const Ranked> operator[](Index query) const {
    return {entries_[query] + 1, static_cast<std::size_t>(width_)};
  }
  float bound(Index query) const { return entries_[query][width_].gap(); }

  // Without a branch: each place takes the middle one of its entry, the one before and the new one.
  void insert(Index query, Ranked entry) {
    using namespace Eigen::internal;
    using Doubles = packet_traits<double>::type;
    constexpr int lanes = packet_traits<double>::size;
    double* keys = &entries_[query][1].key;
    const Doubles key = pset1<Doubles>(entry.key);
    for (Index at = entries_.cols - 1 - lanes; at >= 0; at -= lanes) {
      pstoreu(keys + at,
              pmax(ploadu<Doubles>(keys + at - 1), pmin(ploadu<Doubles>(keys + at), key)));
    }
  }

  void insert_if_new(Index query, Ranked entry) {
    int listed = 0;
    for (const Ranked& other : (*this)[query]) listed += other.row() == entry.row();
    if (!listed) insert(query, entry);
  }

 private:
  int width_;
  Table<Ranked> entries_;
};

}  // namespace sigmapath
