#include "workflows/scenario/assertion.hpp"

#include <algorithm>
#include <cmath>

namespace rocelab {
namespace {

using Unit = Assertion::Unit;
/// The finest level at which a metric is kept. A metric is also kept at every coarser level.
enum class Scope : std::uint8_t { run, flow, qp };
using Number = std::optional<double>;

struct Metric {
  std::string name;
  Unit unit;
  Scope scope;
  std::function<Number(const Figures&, const RunResult&)> read;
};

// Metrics are plain numbers: times in ns, and rates in bit/s.
double number_of(Duration time) { return std::chrono::duration<double, std::nano>(time).count(); }
double number_of(Rate rate) { return static_cast<double>(rate.bits_per_second); }

template <typename Value>
Number number_of(const std::optional<Value>& value) {
  return value ? Number(number_of(*value)) : Number();
}

template <auto Member>
Number value_of(const Figures& figures, const RunResult& /*run*/) {
  return number_of(figures.*Member);
}

template <auto Member>
Number switch_count(const Figures& /*figures*/, const RunResult& run) {
  return run.fabric ? Number(*run.fabric.*Member) : Number();
}

std::vector<Metric> make_metrics() {
  std::vector<Metric> all{
      {"goodput", Unit::rate, Scope::qp, value_of<&Figures::goodput>},
      {"steady_goodput", Unit::rate, Scope::qp, value_of<&Figures::steady_goodput>},
      {"completion", Unit::time, Scope::qp, value_of<&Figures::completion>},
      {"fairness", Unit::share, Scope::flow,
       [](const Figures& figures, const RunResult&) { return figures.fairness; }},
      {"switch_dropped", Unit::count, Scope::run, switch_count<&FabricCounts::dropped>},
      {"switch_marked", Unit::count, Scope::run, switch_count<&FabricCounts::marked>},
      {"switch_pauses", Unit::count, Scope::run, [](const Figures&, const RunResult& run) {
         return run.fabric && run.play != Play::network_switch ? Number(run.fabric->pauses)
                                                               : Number();
       }}};
  for (const auto& percentile : {std::pair{"p50", &Latencies::p50},
                                 {"p90", &Latencies::p90},
                                 {"p99", &Latencies::p99},
                                 {"p999", &Latencies::p999},
                                 {"max", &Latencies::max}}) {
    all.push_back({fmt::format("latency_{}", percentile.first), Unit::time, Scope::flow,
                   [member = percentile.second](const Figures& of, const RunResult&) {
                     return of.latency ? Number(number_of(*of.latency.*member)) : Number();
                   }});
  }
  for (const TrafficField& field : traffic_fields()) {
    all.push_back(
        {field.name, Unit::count, Scope::qp,
         [field](const Figures& of, const RunResult&) { return Number(of.*field.member); }});
  }
  return all;
}

const std::vector<Metric>& metrics() {
  static const std::vector<Metric> all = make_metrics();
  return all;
}

double read_bound(const Setting& setting, Unit unit) {
  switch (unit) {
    case Unit::rate: return number_of(setting.rate());
    case Unit::time: return number_of(setting.duration());
    case Unit::share: return setting.share();
    case Unit::count: break;
  }
  // A double holds every whole number up to 2^53 exactly.
  return static_cast<double>(setting.integer(0, std::int64_t{1} << 53));
}

}  // namespace

Assertion Assertion::on(std::string_view metric) {
  return {.metric = static_cast<std::size_t>(std::ranges::find(metrics(), metric, &Metric::name) -
                                             metrics().begin())};
}

Unit Assertion::unit() const { return metrics()[metric].unit; }

const std::string& Assertion::metric_name() const { return metrics()[metric].name; }

std::string Assertion::text_of(double value) const {
  switch (unit()) {
    case Unit::rate: return to_text(Rate{static_cast<std::uint64_t>(value)});
    case Unit::time: return to_text(Duration(std::llround(value * 1000)));
    case Unit::share: return fmt::format("{:.4g}", value);
    case Unit::count: break;
  }
  return fmt::format("{:.0f}", value);
}

std::string Assertion::traffic() const {
  return qp ? fmt::format("QP {}", *qp) : flow ? fmt::format("flow {}", *flow) : "";
}

std::string Assertion::subject() const {
  return metric_name() + (qp || flow ? " of " + traffic() : "");
}

std::string Assertion::bounds() const {
  Words both;
  if (min) both.push_back("at least " + text_of(*min));
  if (max) both.push_back("at most " + text_of(*max));
  return join(both, " and ");
}

AssertionResult Assertion::judge(const RunResult& result) const {
  const Metric& asked = metrics()[metric];
  const Figures& figures = qp ? result.qps.at(*qp) : flow ? result.flows.at(*flow) : result.totals;
  const Number value = asked.read(figures, result);
  return {asked.name, value, value && allows(*value),
          fmt::format("{}: {} {}, and must be {}", place, subject(),
                      value ? "is " + text_of(*value) : "has no value in this run", bounds())};
}

Assertion read_assertion(const Setting& table, std::size_t flows, std::size_t qps) {
  table.allow_only({"metric", "min", "max", "flow", "qp"});
  Words names;
  for (const Metric& metric : metrics()) names.push_back(metric.name);
  Assertion assertion{.place = table.place(),
                      .metric = table.require("metric", "\"goodput\"").choice(names)};
  const Metric& metric = metrics()[assertion.metric];
  if (const auto min = table.find("min")) assertion.min = read_bound(*min, metric.unit);
  if (const auto max = table.find("max")) assertion.max = read_bound(*max, metric.unit);
  if (!assertion.min && !assertion.max) table.refuse("has no bound; add `min` or `max`");
  if (assertion.max && assertion.min > assertion.max)
    table.refuse("has its `min` above its `max`; swap them");

  table.read("flow", assertion.flow, 0, static_cast<std::int64_t>(flows) - 1);
  table.read("qp", assertion.qp, 0, static_cast<std::int64_t>(qps) - 1);
  if (assertion.flow && assertion.qp) table.refuse("has both `flow` and `qp`; keep one");
  if ((assertion.qp && metric.scope != Scope::qp) ||
      (assertion.flow && metric.scope == Scope::run)) {
    const char* const key = assertion.qp ? "qp" : "flow";
    table.refuse("{} is not kept for each {}; remove `{}`", metric.name,
                 assertion.qp ? "QP" : "flow", key);
  }
  return assertion;
}

}  // namespace rocelab
