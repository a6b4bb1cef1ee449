#include "workflows/diagnosis/symptom.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace rocelab {
namespace {

/// The excess of a run that has no value for the metric, as when it never completes. An excess is
/// the natural logarithm of how many times worse one run is than another. Between runs that both
/// have values it is clamped to `missing_excess - 2`, so `missing_excess - 1` tells the cases
/// apart.
constexpr double missing_excess = 12;

}  // namespace

MetricList SymptomMetric::standard_metrics(std::optional<std::size_t> flow) {
  const auto unbounded = [&](const char* metric) {
    Assertion one = Assertion::on(metric);
    one.flow = flow;
    return one;
  };
  const double ten_percent_less = -std::log(0.9);
  const double ten_percent_more = std::log(1.1);
  return {{unbounded("goodput"), true, ten_percent_less},
          {unbounded("completion"), false, ten_percent_more},
          {unbounded("latency_p99"), false, ten_percent_more},
          {unbounded("fairness"), true, ten_percent_less}};
}

MetricList SymptomMetric::all_of(const Scenario& scenario, const RunResult& bench_run) {
  if (scenario.assertions.empty()) return standard_metrics({});
  MetricList metrics;
  metrics.reserve(scenario.assertions.size() + 1);
  for (const Assertion& assertion : scenario.assertions) {
    // More counts as better if there is no maximum, or if the bench fell below the minimum.
    const bool too_low = assertion.min && assertion.judge(bench_run).value < assertion.min;
    metrics.push_back({assertion, !assertion.max || too_low, 0});
  }
  // With this threshold, only a failure to complete is a symptom.
  metrics.push_back({Assertion::on("completion"), false, missing_excess - 1});
  return metrics;
}

MetricList SymptomMetric::of_each_flow(const Scenario& scenario) {
  MetricList metrics;
  for (std::size_t flow = 0; flow < scenario.flows.size(); ++flow) {
    if (scenario.flows.size() > 1)
      std::ranges::move(standard_metrics(flow), std::back_inserter(metrics));
    if (scenario.flows[flow].qps() == 1) continue;
    // Congestion control often starves one QP for a while, so only a halved goodput counts.
    SymptomMetric slowest(Assertion::on("goodput"), true, std::numbers::ln2);
    slowest.name_ = fmt::format("goodput of the slowest QP of flow {}", flow);
    slowest.reader_ = [flow](const RunResult& run) {
      Rate least{~std::uint64_t{0}};
      for (const QpResult& qp : run.qps)
        least = qp.flow == flow ? std::min(least, qp.goodput) : least;
      return static_cast<double>(least.bits_per_second);
    };
    metrics.push_back(std::move(slowest));
  }
  for (SymptomMetric& metric : metrics) {
    metric.quorum_ = Quorum::most_seeds_beyond_spread;
    // A latency must also be worse by more than `jitter_ns`. Twins have no jitter, whereas ordinary
    // jitter adds that much to a tail latency of a few microseconds.
    constexpr double jitter_ns = 2000;
    if (metric.bounds_.metric_name() == "latency_p99") metric.min_difference_ = jitter_ns;
  }
  return metrics;
}

MetricList SymptomMetric::of_captured_flows(const Scenario& scenario) {
  MetricList metrics;
  const auto add = [&](const char* metric, std::optional<std::size_t> flow,
                       std::optional<std::size_t> qp, double max_factor) {
    Assertion unbounded = Assertion::on(metric);
    std::tie(unbounded.flow, unbounded.qp) = std::pair{flow, qp};
    metrics.push_back({unbounded, false, std::log(max_factor)});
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
  return metrics;
}

SymptomMetric SymptomMetric::of_halved_goodput() {
  return {Assertion::on("goodput"), true, std::numbers::ln2};
}

SymptomMetric SymptomMetric::of_count(std::string_view metric) {
  return {Assertion::on(metric), false, std::numbers::ln2};
}

MetricList SymptomMetric::of_waste() {
  MetricList metrics{of_count("retransmitted"), of_count("switch_dropped"),
                     of_count("switch_pauses")};
  for (SymptomMetric& metric : metrics) {
    metric.quorum_ = Quorum::most_seeds_beyond_spread;
    metric.is_waste_ = true;
    // A switch without counters gives no value, which must not count as a symptom.
    metric.reader_ = [unbounded = metric.bounds_](const RunResult& run) {
      return unbounded.judge(run).value.value_or(0);
    };
  }
  return metrics;
}

SymptomMetric SymptomMetric::of_failures(std::string name, Reader count) {
  // "dropped" only supplies the unit, a count. The name and the reader are replaced.
  SymptomMetric metric = of_count("dropped").on_any_seed();
  metric.bounds_.max = 0;
  metric.name_ = std::move(name);
  metric.reader_ = std::move(count);
  return metric;
}

SymptomMetric SymptomMetric::of_failed_qps(const Scenario& scenario) {
  std::vector<bool> endless;
  std::ranges::transform(scenario.flows, std::back_inserter(endless), &Flow::endless);
  return of_failures("failed_qps", [endless](const RunResult& run) {
    if (run.outcome != Outcome::incomplete) return 0.0;
    const auto unfinished = std::ranges::count_if(
        run.qps, [&](const QpResult& qp) { return !qp.completion && !endless[qp.flow]; });
    // An incomplete run counts as at least one failure, even if no finite QP is unfinished.
    return std::max(static_cast<double>(unfinished), 1.0);
  });
}

SymptomMetric SymptomMetric::of_lossless_drops(std::vector<std::size_t> lossless_flows) {
  return of_failures(lossless_drops, [flows = std::move(lossless_flows)](const RunResult& run) {
    if (run.fabric) return static_cast<double>(run.fabric->lossless_dropped);
    double naks = 0;
    for (const std::size_t flow : flows) naks += static_cast<double>(run.flows[flow].sequence_naks);
    return naks;
  });
}

SymptomMetric SymptomMetric::on_any_seed() const {
  SymptomMetric metric = *this;
  metric.quorum_ = Quorum::any_seed;
  return metric;
}

std::optional<double> SymptomMetric::value_in(const RunResult& run) const {
  return reader_ ? reader_(run) : bounds_.judge(run).value;
}

std::string SymptomMetric::text_of(std::optional<double> value) const {
  if (value) return bounds_.text_of(*value);
  return is_completion_time() ? "never" : "no value";
}

double SymptomMetric::log_ratio(double value, double other) const {
  // Add 1 to both values, so that a count of zero can be compared. The only share, fairness, is
  // never zero, and adding 1 would distort it.
  const double offset = unit() == Assertion::Unit::share ? 0 : 1;
  return std::log((value + offset) / (other + offset));
}

double SymptomMetric::excess(const RunResult& run, const RunResult& other) const {
  const std::optional<double> own = value_in(run);
  const std::optional<double> theirs = value_in(other);
  if (!own || !theirs) return own ? -missing_excess : theirs ? missing_excess : 0;
  const double ln_ratio = log_ratio(*own, *theirs);
  return std::clamp(more_is_better_ ? -ln_ratio : ln_ratio, 2 - missing_excess, missing_excess - 2);
}

double SymptomMetric::severity_of(double excess) const {
  // A whole run's speed is predicted best. Tails, shares and counts swing with small differences in
  // congestion control, and counts by far the most.
  if (name_ == "goodput" || name_ == "completion") return excess / std::log(1.5);
  return excess / std::log(unit() == Assertion::Unit::count ? 30.0 : 3.0);
}

bool SymptomMetric::is_worse(const RunResult& run, const RunResult& expected) const {
  if (excess(run, expected) <= max_excess_) return false;
  if (min_difference_ > 0 && value_in(run) && value_in(expected))
    return value_in(run).value_or(0) - value_in(expected).value_or(0) > min_difference_;
  if (!is_waste_) return true;
  const double expected_count = value_in(expected).value_or(0);
  return expected_count == 0 ||
         value_in(run).value_or(0) - expected_count > static_cast<double>(run.totals.packets) / 10;
}

double SymptomMetric::violation(const RunResult& run) const {
  const std::optional<double> value = value_in(run);
  if (!value || bounds_.allows(*value)) return 0;
  const double bound = std::clamp(*value, bounds_.min.value_or(0), bounds_.max.value_or(HUGE_VAL));
  return std::abs(log_ratio(*value, bound));
}

bool SymptomMetric::is_out_of_bounds(const RunResult& run) const {
  const std::optional<double> value = value_in(run);
  return !value || !bounds_.allows(*value);
}

}  // namespace rocelab
