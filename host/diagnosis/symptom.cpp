#include "diagnosis/symptom.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace rocelab {
namespace {

/// The excess of a figure that a run lacks, as when it never completes.
constexpr double lacking = 12;

}  // namespace

std::vector<Gauge> Gauge::usual_figures(std::optional<std::size_t> flow) {
  const auto figure = [&](const char* metric) {
    Assertion one = Assertion::on(metric);
    one.flow = flow;
    return one;
  };
  const double less = -std::log(0.9);
  const double more = std::log(1.1);
  return {{figure("goodput"), true, less},
          {figure("completion"), false, more},
          {figure("latency_p99"), false, more},
          {figure("fairness"), true, less}};
}

std::vector<Gauge> Gauge::all_of(const Scenario& scenario, const RunResult& seen) {
  if (scenario.assertions.empty()) return usual_figures({});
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
  for (std::size_t flow = 0; flow < scenario.flows.size(); ++flow) {
    if (scenario.flows.size() > 1)
      std::ranges::move(usual_figures(flow), std::back_inserter(gauges));
    if (scenario.flows[flow].qps() == 1) continue;
    // Congestion control is often unfair to one QP for a while, so this must be halved.
    Gauge slowest(Assertion::on("goodput"), true, std::numbers::ln2);
    slowest.name_ = fmt::format("goodput of the slowest QP of flow {}", flow);
    slowest.reader_ = [flow](const RunResult& run) {
      Rate least{~std::uint64_t{0}};
      for (const QpResult& qp : run.qps)
        least = qp.flow == flow ? std::min(least, qp.goodput) : least;
      return static_cast<double>(least.bits_per_second);
    };
    gauges.push_back(std::move(slowest));
  }
  for (Gauge& gauge : gauges) {
    gauge.quorum_ = Quorum::most_seeds_beyond_spread;
    // Twins have no jitter, and ordinary jitter adds this much to the tail of a few microseconds.
    constexpr double jitter_ns = 2000;
    if (gauge.name_.starts_with("latency")) gauge.least_difference_ = jitter_ns;
  }
  return gauges;
}

std::vector<Gauge> Gauge::of_captured_flows(const Scenario& scenario) {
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

std::vector<Gauge> Gauge::of_waste() {
  std::vector<Gauge> gauges{of_count("retransmitted"), of_count("switch_dropped"),
                            of_count("switch_pauses")};
  for (Gauge& gauge : gauges) {
    gauge.quorum_ = Quorum::most_seeds_beyond_spread;
    gauge.is_waste_ = true;
    // A switch with no counters gives no figure, which is no reason to call it ill.
    gauge.reader_ = [figure = gauge.figure_](const RunResult& run) {
      return figure.judge(run).value.value_or(0);
    };
  }
  return gauges;
}

Gauge Gauge::of_harm(std::string name, Reader count) {
  Gauge gauge = of_count("dropped").on_any_seed();
  gauge.figure_.max = 0;
  gauge.name_ = std::move(name);
  gauge.reader_ = std::move(count);
  return gauge;
}

Gauge Gauge::of_failed_qps(const Scenario& scenario) {
  std::vector<bool> endless;
  std::ranges::transform(scenario.flows, std::back_inserter(endless), &Flow::endless);
  return of_harm("failed_qps", [endless](const RunResult& run) {
    if (run.outcome != Outcome::incomplete) return 0.0;
    const auto unfinished = std::ranges::count_if(
        run.qps, [&](const QpResult& qp) { return !qp.completion && !endless[qp.flow]; });
    return std::max(static_cast<double>(unfinished), 1.0);
  });
}

Gauge Gauge::of_lossless_drops(std::vector<std::size_t> lossless_flows) {
  return of_harm(lossless_drops, [flows = std::move(lossless_flows)](const RunResult& run) {
    if (run.fabric) return static_cast<double>(run.fabric->lossless_dropped);
    double gaps = 0;
    for (const std::size_t flow : flows) gaps += static_cast<double>(run.flows[flow].sequence_naks);
    return gaps;
  });
}

Gauge Gauge::on_any_seed() const {
  Gauge gauge = *this;
  gauge.quorum_ = Quorum::any_seed;
  return gauge;
}

std::optional<double> Gauge::value_in(const RunResult& run) const {
  return reader_ ? reader_(run) : figure_.judge(run).value;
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

bool Gauge::is_worse(const RunResult& run, const RunResult& expected) const {
  if (excess(run, expected) <= allowed_) return false;
  if (least_difference_ > 0 && value_in(run) && value_in(expected))
    return value_in(run).value_or(0) - value_in(expected).value_or(0) > least_difference_;
  if (!is_waste_) return true;
  const double usual = value_in(expected).value_or(0);
  return usual == 0 ||
         value_in(run).value_or(0) - usual > static_cast<double>(run.totals.packets) / 10;
}

bool Gauge::is_out_of_bounds(const RunResult& run) const {
  const std::optional<double> value = value_in(run);
  return !value || *value < figure_.min.value_or(*value) || *value > figure_.max.value_or(*value);
}

}  // namespace rocelab
