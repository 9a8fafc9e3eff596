// A labeler whose scores come from a function, such as one written in Python.
#pragma once

#include <functional>

#include "labelers/labeler.hpp"

namespace sigmapath {

class CallbackLabeler : public SmoothLabeler {
 public:
  // Takes sigma and a tolerance, and gives every point's scores, which sum to 1.
  using Function = std::function<Table<double>(double, double)>;

  CallbackLabeler(Function function, std::span<const int> open_rows, int classes)
      : SmoothLabeler(classes), function_(std::move(function)) {
    open_rows_.assign(open_rows.begin(), open_rows.end());
  }

  Scores scores(double sigma, double tolerance, bool, const Context&) const override {
    return {function_(sigma, tolerance), {}};
  }

 private:
  Function function_;
};

}  // namespace sigmapath
