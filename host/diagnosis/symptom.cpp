#include "diagnosis/symptom.hpp"

#include <algorithm>
#include <cmath>

namespace rocelab {
namespace {

/// The excess of a figure that a run lacks, as when it never completes.
constexpr double lacking = 12;

}  // namespace

std::vector<Gauge> Gauge::all_of(const Scenario& scenario, const RunResult& seen) {
  const double less = -std::log(0.9);
  const double more = std::log(1.1);
  if (scenario.assertions.empty()) {
    return {{Assertion::on("goodput"), true, less},
            {Assertion::on("completion"), false, more},
            {Assertion::on("latency_p99"), false, more},
            {Assertion::on("fairness"), true, less}};
  }
  std::vector<Gauge> gauges;
  gauges.reserve(scenario.assertions.size() + 1);
  for (const Assertion& assertion : scenario.assertions) {
    const bool too_low = assertion.min && assertion.judge(seen).value < assertion.min;
    gauges.push_back({assertion, !assertion.max || too_low, 0});
  }
  gauges.push_back({Assertion::on("completion"), false, lacking - 1});
  return gauges;
}

std::string Gauge::text_of(std::optional<double> value) const {
  return value ? figure_.text_of(*value) : "none";
}

double Gauge::excess(const RunResult& run, const RunResult& other) const {
  const std::optional<double> own = value_in(run);
  const std::optional<double> theirs = value_in(other);
  if (!own || !theirs) return own ? -lacking : theirs ? lacking : 0;
  // One more of everything lets a count of zero be compared; a share never is zero.
  const double one = figure_.is_share() ? 0 : 1;
  const double ratio = std::log((*own + one) / (*theirs + one));
  return std::clamp(more_is_better_ ? -ratio : ratio, 2 - lacking, lacking - 2);
}

bool Gauge::is_ill(const RunResult& run, const RunResult& expected) const {
  return assertion() != nullptr ? !figure_.judge(run).holds : excess(run, expected) > allowed_;
}

}  // namespace rocelab
