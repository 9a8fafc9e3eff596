#include <cmath>

#include "intervals/panel.hpp"
#include "intervals/search.hpp"
#include "solver/system.hpp"

namespace sigmapath {
namespace {
constexpr double kWidestPanel = 2, kNarrowestPanel = 1e-3;
constexpr int kFirstDegree = 12, kHighestDegree = 96;
constexpr double kPanelBytes = 1e9;
// Even scores far from a tie must be this well resolved, or a narrow bump could hide in them.
constexpr double kLargestTail = 1e-4;
// The noise of the solves, as a rule and at worst.
constexpr double kUsualNoise = 2e-12, kWorstNoise = 1e-8;

// Errors fall geometrically with the degree, and each flip that they leave loose costs a solve.
// Three times the first degree is best where twice would leave many, and thrice few.
int next_degree(const Panel& panel, double tail) {
  if (panel.degree() != kFirstDegree || tail > 3e-3) return 2 * panel.degree();
  const auto flips = static_cast<double>(panel.changing_points());
  const auto loose = [&](int times) { return flips * std::min(1.0, std::pow(tail, times) / 5e-7); };
  return (loose(2) > kFirstDegree && loose(3) < kFirstDegree ? 3 : 2) * kFirstDegree;
}

Trace trace_halves(const SmoothLabeler& labeler, double low, double high, const Context& context) {
  const double sample_bytes =
      8.0 * static_cast<double>(labeler.open_rows().size()) * labeler.classes();
  Index solves = 0;
  {
    Panel panel(labeler, low, high);
    double earlier_tail = kInfinity;
    int degree = kFirstDegree;
    do {
      panel.refine(degree, context);
      Panel::Reading reading = panel.read(kUsualNoise, context);
      const bool only_noise = reading.tail < kWorstNoise && reading.tail > earlier_tail / 2;
      earlier_tail = reading.tail;
      degree = next_degree(panel, reading.tail);
      if ((reading.in_doubt || !reading.loose.empty()) && only_noise)
        reading = panel.read(kInfinity, context);
      if (reading.in_doubt || reading.tail > kLargestTail) continue;
      // A solve for each of a few loose flips costs less than twice the degree.
      if (std::ssize(reading.loose) >= panel.degree() || !panel.tighten(reading, context)) continue;
      reading.trace.score_error = panel.check(context);
      reading.trace.solves = panel.solves();
      if (reading.trace.score_error <= 3 * reading.tail + kUsualNoise)
        return std::move(reading.trace);
    } while (degree <= kHighestDegree && (degree + 1) * sample_bytes < kPanelBytes);
    solves = panel.solves();
  }
  if (high - low < kNarrowestPanel) {
    throw NotConverged("the scores do not vary smoothly enough with sigma to locate their flips");
  }
  Trace trace = trace_halves(labeler, low, (low + high) / 2, context);
  trace.append(trace_halves(labeler, (low + high) / 2, high, context));
  trace.solves += solves;
  return trace;
}
}  // namespace

Trace trace_flips(const SmoothLabeler& labeler, double low, double high, const Context& context) {
  const double panels = std::max(1.0, std::ceil((high - low) / kWidestPanel));
  const auto cut = [&](double i) { return i == panels ? high : low + (high - low) * i / panels; };
  Trace trace = trace_halves(labeler, low, cut(1), context);
  for (double i = 1; i < panels; ++i)
    trace.append(trace_halves(labeler, cut(i), cut(i + 1), context));
  return trace;
}

}  // namespace sigmapath
