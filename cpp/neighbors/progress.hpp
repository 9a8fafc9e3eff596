// Tells the caller, on its own thread, what share of a search is done.
#pragma once

#include "support/context.hpp"

namespace sigmapath {

class Progress {
 public:
  explicit Progress(std::function<void(double)> report = {}) : report_(std::move(report)) {}

  // The next `steps` steps do this share of what is left.
  void stage(double share, Index steps) {
    begin_ = end_;
    end_ += share * (1 - end_);
    steps_ = steps;
    done_ = 0;
  }

  // Any thread may call this.
  void step() {
    if (!report_) return;
    const double done = static_cast<double>(++done_) / static_cast<double>(steps_);
    const double share = begin_ + (end_ - begin_) * done;
    if (std::this_thread::get_id() == caller_ && share > reported_ + 0.005)
      report_(reported_ = share);
  }

 private:
  std::function<void(double)> report_;
  std::thread::id caller_ = std::this_thread::get_id();
  double begin_ = 0, end_ = 0, reported_ = 0;
  Index steps_ = 1;
  std::atomic<Index> done_ = 0;
};

}  // namespace sigmapath
