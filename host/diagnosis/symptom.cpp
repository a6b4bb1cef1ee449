#include "diagnosis/symptom.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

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

std::vector<Gauge> Gauge::of_each_flow(const Scenario& scenario) {
  std::vector<Gauge> gauges;
  const auto add = [&](const char* metric, std::optional<std::size_t> flow,
                       std::optional<std::size_t> qp, double times) {
    Assertion figure = Assertion::on(metric);
    std::tie(figure.flow, figure.qp) = std::pair{flow, qp};
    gauges.push_back({figure, false, std::log(times)});
  };
  std::size_t first_qp = 0;
  for (std::size_t index = 0; index < scenario.flows.size(); ++index) {
    const Flow& flow = scenario.flows[index];
    if (!flow.endless) add("completion", index, {}, 1.25);
    add("latency_max", index, {}, 1.5);
    for (std::size_t qp = first_qp; qp < first_qp + flow.qps(); ++qp) {
      if (!flow.endless && flow.qps() > 1 &&
          std::ranges::count(scenario.events, qp, &Event::qp) > 0)
        add("completion", {}, qp, 1.25);
    }
    first_qp += flow.qps();
  }
  return gauges;
}

Gauge Gauge::of_count(std::string_view metric) {
  return {Assertion::on(metric), false, std::numbers::ln2};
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
