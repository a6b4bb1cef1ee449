#include "report/ston.hpp"

#include <cmath>

#include "report/fabric_figures.hpp"
#include "report/json.hpp"
#include "report/table.hpp"

namespace rocelab {
namespace {

using fabric::Nanoseconds;
using fabric::Performance;

constexpr const char* assumptions =
    "The rules, the hardware and the traffic are rocelab's assumptions, and not those of STON's "
    "authors.\n";

std::string name_of(fabric::Phases phases) {
  return fabric::phases_names()[static_cast<std::size_t>(phases)];
}

Json json_of(const Performance& outcome) {
  return {{"jobs_finished", outcome.counts.finished},
          {"mean_fct_ns", ns(outcome.mean_fct)},
          {"p50_fct_ns", ns(outcome.p50_fct)},
          {"p95_fct_ns", ns(outcome.p95_fct)},
          {"p99_fct_ns", ns(outcome.p99_fct)},
          {"lower_bound_ns", ns(outcome.lower_bound)},
          {"mean_job_fct_ns", ns(outcome.mean_job_fct)},
          {"mean_wait_ns", ns(outcome.mean_wait)},
          {"max_wait_ns", ns(outcome.longest_wait)},
          {"makespan_ns", outcome.makespan.count()},
          {"jobs_blocked", outcome.counts.blocked},
          {"reconfigurations", outcome.counts.reconfigurations},
          {"circuits_made", outcome.counts.circuits_made},
          {"fragmentation",
           {{"extra_supernodes", outcome.extra_supernodes}, {"stranded_gpus", outcome.stranded}}},
          {"use",
           {{"gpus", outcome.gpu_use},
            {"optical_ports", outcome.port_use},
            {"circuits", outcome.circuit_balance},
            {"torus_links", outcome.torus_balance}}}};
}

using Figure = Nanoseconds Performance::*;

Nanoseconds mean_of(const std::vector<Performance>& outcomes, Figure figure) {
  Nanoseconds sum{};
  for (const Performance& outcome : outcomes) sum += outcome.*figure;
  return sum / outcomes.size();
}

constexpr std::size_t ston_place = 2;
constexpr std::size_t best_place = 3;

/// How much of the way from `ston` down to the bound `best` has gone.
std::optional<double> gap_closed(const fabric::PolicyComparison::Row& row) {
  const Nanoseconds ston = mean_of(row.outcomes[ston_place], &Performance::mean_fct);
  const Nanoseconds gap = ston - mean_of(row.outcomes[best_place], &Performance::lower_bound);
  if (gap <= Nanoseconds()) return {};
  return (ston - mean_of(row.outcomes[best_place], &Performance::mean_fct)) / gap;
}

std::string figure_table(const fabric::PolicyComparison& comparison, Figure figure,
                         Nanoseconds unit) {
  const bool bounded = figure == &Performance::mean_fct;
  std::vector<Words> rows{{"", "phases"}};
  for (const fabric::Policy& policy : comparison.policies)
    rows[0].push_back(policy.without != 0 ? "no " + join(policy.parts_left_out(), ", ")
                                          : policy.name());
  if (bounded) rows[0].insert(rows[0].end(), {"bound", "gap closed"});
  for (const auto& row : comparison.rows) {
    Words& cells = rows.emplace_back(Words{row.workload, name_of(row.phases)});
    for (const std::vector<Performance>& outcomes : row.outcomes)
      cells.push_back(fmt::format("{:.3f}", mean_of(outcomes, figure) / unit));
    if (!bounded) continue;
    const std::optional<double> closed = gap_closed(row);
    cells.push_back(
        fmt::format("{:.3f}", mean_of(row.outcomes[best_place], &Performance::lower_bound) / unit));
    cells.push_back(closed ? percent(*closed) : "");
  }
  return table(rows);
}

}  // namespace

Document document_of(const Performance& outcome, const fabric::JobList& list,
                     const fabric::Policy& policy, const fabric::Terms& terms) {
  Json json{{"format", format_version},
            {"workload", list.name},
            {"policy", policy.kind_name()},
            {"without", policy.parts_left_out()},
            {"phases", name_of(terms.phases)}};
  json.update(json_of(outcome));
  json["rows_skipped"] = {{"no_gpu", list.without_gpus},
                          {"no_start_time", list.never_started},
                          {"no_run_time", list.without_run_time}};
  json["rows_unsorted"] = list.unsorted;

  const auto& [finished, reconfigurations, made, blocked] = outcome.counts;
  std::string text = fmt::format("{} jobs of {} under {}, with phases {}.\n\n", finished, list.name,
                                 policy.name(), name_of(terms.phases));
  text += table(
      {{"flow completion",
        fmt::format("mean {}, median {}, p95 {}, p99 {}", text_of(outcome.mean_fct),
                    text_of(outcome.p50_fct), text_of(outcome.p95_fct), text_of(outcome.p99_fct))},
       {"lower bound",
        fmt::format("mean {}, from the capacity of ports and links", text_of(outcome.lower_bound))},
       {"by job", fmt::format("mean of the jobs' means {}", text_of(outcome.mean_job_fct))},
       {"queue wait",
        fmt::format("mean {}, longest {}; {} jobs waited for ports", text_of(outcome.mean_wait),
                    text_of(outcome.longest_wait), blocked)},
       {"fragmentation",
        fmt::format("{:.2f} supernodes a job more than needed; {} of free GPUs beside busy ones",
                    outcome.extra_supernodes, percent(outcome.stranded))},
       {"reconfigurations", fmt::format("{}, which made {} circuits", reconfigurations, made)},
       {"in use", fmt::format("{} of GPUs, {} of optical ports", percent(outcome.gpu_use),
                              percent(outcome.port_use))},
       {"link use",
        fmt::format("a job's circuits carry {} of what its busiest link does, its torus links {}",
                    percent(outcome.circuit_balance), percent(outcome.torus_balance))}});
  if (list.without_gpus + list.never_started + list.without_run_time + list.unsorted > 0) {
    text += fmt::format(
        "\nRows left out: {} with no GPU, {} with no start time, {} with no run time. Rows out of "
        "order: {}.\n",
        list.without_gpus, list.never_started, list.without_run_time, list.unsorted);
  }
  return {printable(text + "\n" + assumptions), dump(json)};
}

Document document_of(const fabric::PolicyComparison& comparison) {
  Json rows = Json::array();
  for (const auto& row : comparison.rows) {
    Json& json = rows.emplace_back(Json{{"workload", row.workload},
                                        {"phases", name_of(row.phases)},
                                        {"gap_closed", or_null(gap_closed(row))}});
    for (std::size_t index = 0; index < comparison.policies.size(); ++index) {
      const std::vector<Performance>& outcomes = row.outcomes[index];
      Json& own = json["policies"][comparison.policies[index].name()] = {
          {"mean_fct_ns", ns(mean_of(outcomes, &Performance::mean_fct))},
          {"p95_fct_ns", ns(mean_of(outcomes, &Performance::p95_fct))},
          {"mean_wait_ns", ns(mean_of(outcomes, &Performance::mean_wait))},
          {"lower_bound_ns", ns(mean_of(outcomes, &Performance::lower_bound))}};
      for (const Performance& outcome : outcomes) own["runs"].push_back(json_of(outcome));
    }
  }
  return {
      printable(fmt::format("Mean flow completion time, in ms. \"No ...\" is ston without that "
                            "part. The gap is from ston to the bound.\n{}\n"
                            "95th percentile, in ms\n{}\nMean of the jobs' means, in ms\n{}\nMean "
                            "queue wait, in s\n{}\n{}",
                            figure_table(comparison, &Performance::mean_fct, 1ms),
                            figure_table(comparison, &Performance::p95_fct, 1ms),
                            figure_table(comparison, &Performance::mean_job_fct, 1ms),
                            figure_table(comparison, &Performance::mean_wait, 1s), assumptions)),
      dump({{"format", format_version}, {"comparisons", rows}})};
}

}  // namespace rocelab
