
#include "fabric/results/documents.hpp"
#include "fabric/results/figures.hpp"
#include "fabric/results/topology_charts.hpp"

namespace rocelab::fabric {
namespace {

constexpr const char* assumptions =
    "The rules, the hardware and the traffic are rocelab's assumptions, and not those of STON's "
    "authors.";

std::string name_of(Phases phases) { return phases_names()[static_cast<std::size_t>(phases)]; }

Json json_of(const Performance& outcome) {
  return {
      {"jobs_finished", outcome.counts.finished},
      {"mean_fct_ns", ns(outcome.mean_fct)},
      {"p50_fct_ns", ns(outcome.p50_fct)},
      {"p95_fct_ns", ns(outcome.p95_fct)},
      {"p99_fct_ns", ns(outcome.p99_fct)},
      {"lower_bound_ns", ns(outcome.lower_bound)},
      {"mean_job_fct_ns", ns(outcome.mean_job_fct)},
      {"mean_wait_ns", ns(outcome.mean_wait)},
      {"max_wait_ns", ns(outcome.max_wait)},
      {"makespan_ns", outcome.makespan.count()},
      {"jobs_blocked", outcome.counts.blocked},
      {"reconfigurations", outcome.counts.reconfigurations},
      {"circuits_made", outcome.counts.circuits_made},
      {"fragmentation",
       {{"extra_supernodes", outcome.extra_supernodes}, {"stranded_gpus", outcome.stranded_gpus}}},
      {"use",
       {{"gpus", outcome.gpu_use},
        {"optical_ports", outcome.port_use},
        {"circuits", outcome.circuit_balance},
        {"torus_links", outcome.torus_balance}}}};
}

using TimeMetric = Nanoseconds Performance::*;

Nanoseconds mean_of(const std::vector<Performance>& outcomes, TimeMetric metric) {
  Nanoseconds sum{};
  for (const Performance& outcome : outcomes) sum += outcome.*metric;
  return sum / outcomes.size();
}

/// The positions of two policies in PolicyComparison::policies.
constexpr std::size_t ston_index = 2;
constexpr std::size_t best_index = 3;

/// The share of the gap between the policy `ston` and the lower bound that the policy `best`
/// closes.
std::optional<double> gap_closed(const PolicyComparison::Row& row) {
  const Nanoseconds ston = mean_of(row.outcomes[ston_index], &Performance::mean_fct);
  const Nanoseconds gap = ston - mean_of(row.outcomes[best_index], &Performance::lower_bound);
  if (gap <= Nanoseconds()) return {};
  return (ston - mean_of(row.outcomes[best_index], &Performance::mean_fct)) / gap;
}

/// A row for each workload and a column for each policy, with `metric` as a multiple of `unit`.
Table metric_table(const PolicyComparison& comparison, TimeMetric metric, Nanoseconds unit) {
  const bool has_bound = metric == &Performance::mean_fct;
  Table table{.head = {"", "phases"}};
  for (const Policy& policy : comparison.policies)
    table.head.push_back(policy.without != 0 ? "no " + join(policy.parts_left_out(), ", ")
                                             : policy.name());
  if (has_bound) table.head.insert(table.head.end(), {"bound", "gap closed"});
  for (const auto& row : comparison.rows) {
    table.add({row.workload, name_of(row.phases)});
    Words& cells = table.rows.back().cells;
    for (const std::vector<Performance>& outcomes : row.outcomes)
      cells.push_back(fmt::format("{:.3f}", mean_of(outcomes, metric) / unit));
    if (!has_bound) continue;
    const std::optional<double> closed = gap_closed(row);
    cells.push_back(
        fmt::format("{:.3f}", mean_of(row.outcomes[best_index], &Performance::lower_bound) / unit));
    cells.push_back(closed ? percent(*closed) : "");
  }
  return table;
}

Bars policy_chart(const PolicyComparison& comparison, Phases phases) {
  Bars bars{"Mean flow completion time, with phases " + name_of(phases), "", {"", "ns"}};
  for (const auto& row : comparison.rows) {
    if (row.phases != phases) continue;
    bars.rows.push_back(row.workload);
    for (std::size_t index = 0; index <= best_index; ++index)
      bars.add_value(comparison.policies[index].name(),
                     ns(mean_of(row.outcomes[index], &Performance::mean_fct)));
  }
  return bars;
}

}  // namespace

Document document_of(const Performance& outcome, const JobList& list, const Policy& policy,
                     const StonOptions& options) {
  Json json{{"workload", list.name},
            {"policy", policy.kind_name()},
            {"without", policy.parts_left_out()},
            {"phases", name_of(options.phases)}};
  json.update(json_of(outcome));
  json["rows_skipped"] = {{"no_gpu", list.without_gpus},
                          {"no_start_time", list.never_started},
                          {"no_run_time", list.without_run_time}};
  json["rows_unsorted"] = list.unsorted;

  const auto& [finished, reconfigurations, made, blocked] = outcome.counts;
  Document document{.json = json, .charts = {completion_chart(outcome.fct_quantiles)}};
  document.set_headline("{} jobs of {} under {}, with phases {}.", finished, list.name,
                        policy.name(), name_of(options.phases));
  document.section().facts(
      {{"flow completion",
        fmt::format("mean {}, median {}, p95 {}, p99 {}", text_of(outcome.mean_fct),
                    text_of(outcome.p50_fct), text_of(outcome.p95_fct), text_of(outcome.p99_fct))},
       {"lower bound",
        fmt::format("mean {}, from the capacity of ports and links", text_of(outcome.lower_bound))},
       {"by job", fmt::format("mean of the jobs' means {}", text_of(outcome.mean_job_fct))},
       {"queue wait", fmt::format("mean {}, longest {}; {} jobs waited for ports",
                                  text_of(outcome.mean_wait), text_of(outcome.max_wait), blocked)},
       {"fragmentation",
        fmt::format(
            "{:.2f} extra supernodes per job; {} of free GPUs are in partly used supernodes",
            outcome.extra_supernodes, percent(outcome.stranded_gpus))},
       {"reconfigurations", fmt::format("{}, which made {} circuits", reconfigurations, made)},
       {"in use", fmt::format("{} of GPUs, {} of optical ports", percent(outcome.gpu_use),
                              percent(outcome.port_use))},
       {"link use",
        fmt::format(
            "relative to a job's busiest link, its circuits carry {} and its torus links {}",
            percent(outcome.circuit_balance), percent(outcome.torus_balance))}});
  if (list.without_gpus + list.never_started + list.without_run_time + list.unsorted > 0) {
    document.section().paragraph(
        "Rows left out: {} with no GPU, {} with no start time, {} with no run time. Rows out of "
        "order: {}.",
        list.without_gpus, list.never_started, list.without_run_time, list.unsorted);
  }
  return document.section().paragraph("{}", assumptions);
}

Document document_of(const PolicyComparison& comparison) {
  Json rows = Json::array();
  for (const auto& row : comparison.rows) {
    Json& json = rows.emplace_back(Json{{"workload", row.workload},
                                        {"phases", name_of(row.phases)},
                                        {"gap_closed", or_null(gap_closed(row))}});
    for (std::size_t index = 0; index < comparison.policies.size(); ++index) {
      const std::vector<Performance>& outcomes = row.outcomes[index];
      Json& policy_json = json["policies"][comparison.policies[index].name()] = {
          {"mean_fct_ns", ns(mean_of(outcomes, &Performance::mean_fct))},
          {"p95_fct_ns", ns(mean_of(outcomes, &Performance::p95_fct))},
          {"mean_wait_ns", ns(mean_of(outcomes, &Performance::mean_wait))},
          {"lower_bound_ns", ns(mean_of(outcomes, &Performance::lower_bound))}};
      for (const Performance& outcome : outcomes) policy_json["runs"].push_back(json_of(outcome));
    }
  }
  Document document{.json = {{"comparisons", rows}},
                    .charts = {policy_chart(comparison, Phases::apart),
                               policy_chart(comparison, Phases::together)}};
  document.section(
      "Mean flow completion time, in ms. \"No ...\" is ston without that part. The gap is from "
      "ston to the bound.");
  document.table(metric_table(comparison, &Performance::mean_fct, 1ms));
  document.details("95th percentile, in ms");
  document.table(metric_table(comparison, &Performance::p95_fct, 1ms));
  document.section("Mean of the jobs' means, in ms");
  document.table(metric_table(comparison, &Performance::mean_job_fct, 1ms));
  document.section("Mean queue wait, in s");
  document.table(metric_table(comparison, &Performance::mean_wait, 1s));
  return document.section().paragraph("{}", assumptions);
}

}  // namespace rocelab::fabric
