#include <algorithm>

#include "fabric/results/documents.hpp"
#include "fabric/results/figures.hpp"

namespace rocelab::fabric {
namespace {

constexpr std::size_t max_listed = 12;

Words node_names_of(const Topology& topology, const std::vector<Link>& cycle) {
  Words names;
  for (const Link link : cycle) names.push_back(topology[topology.start_of(link)].name);
  return names;
}

Json cycle_json(const Topology& topology, const std::vector<Link>& cycle) {
  return cycle.empty() ? Json() : Json(node_names_of(topology, cycle));
}

std::string abbreviated_list(Words names, const char* separator) {
  if (const std::size_t count = names.size(); count > max_listed) {
    names.resize(max_listed);
    names.back() = fmt::format("{} more", count - max_listed + 1);
  }
  return join(names, separator);
}

void add_buffer_cycle(Document& document, const Topology& topology,
                      const std::vector<Link>& cycle) {
  if (cycle.empty()) return;
  const Words names = node_names_of(topology, cycle);
  document.section(
      "These routes make a cyclic buffer dependency, which can deadlock PFC on one priority:");
  document.item("{} > {}", abbreviated_list(names, " > "), names.front());
}

std::string outage_text(const Outage& outage) {
  return outage.share == 0   ? "fails"
         : outage.share == 1 ? "is repaired"
                             : "degrades to " + percent(outage.share);
}

void add_outages(Document& document, const Topology& topology, const SimulationResult& simulated) {
  document.json["failures"] = Json::array();
  for (const OutageReport& report : simulated.outages) {
    const Outage& outage = report.outage;
    Words jobs;
    for (const std::uint32_t job : report.jobs) jobs.push_back(simulated.jobs[job].name);
    document.json["failures"].push_back({{"part", name_of(topology, outage.part)},
                                         {"at_ns", ns(outage.at)},
                                         {"share", outage.share},
                                         {"detection_ns", ns(report.detection)},
                                         {"reconvergence_ns", ns(report.reconvergence)},
                                         {"flows_affected", report.flows.size()},
                                         {"jobs_affected", jobs}});
    document.section(fmt::format("{} {} at {}.", name_of(topology, outage.part),
                                 outage_text(outage), text_of(outage.at)));
    std::vector<Words> rows{{"detection", report.detection ? text_of(*report.detection) + " later"
                                                           : "none: it was not noticed"}};
    if (report.reconvergence)
      rows.push_back({"reconvergence", text_of(*report.reconvergence) + " after that"});
    if (outage.share < 1)
      rows.push_back({"affected", jobs.empty() ? "no flow"
                                               : fmt::format("{} flows, of {}", report.flows.size(),
                                                             abbreviated_list(jobs, ", "))});
    document.facts(rows);
  }
}

void add_jobs(Document& document, const SimulationResult& simulated) {
  Table table{{"job", "ends at", "longest stall"}};
  for (const auto& [name, finish, stall] : simulated.jobs) {
    document.json["jobs"].push_back(
        {{"name", name}, {"finish_ns", ns(finish)}, {"stall_ns", ns(stall)}});
    table.add(
        {name, finish ? text_of(*finish) : "never", stall > Nanoseconds() ? text_of(stall) : ""});
  }
  if (simulated.jobs.size() > 1 && simulated.jobs.size() <= max_listed)
    document.section().table(table);
}

}  // namespace

Document document_of(const Topology& topology, SimulationResult& simulated,
                     const SimulationOptions& options, bool list_flows) {
  const Link hottest = simulated.hottest_link(topology);
  Distribution& times = simulated.fct;
  Document document;
  document.json = {{"topology", topology.name()},
                   {"routing", name_of(options.routing)},
                   {"seed", options.simulation.seed},
                   {"flows", simulated.flows},
                   {"unfinished", simulated.unfinished},
                   {"makespan_ns", ns(simulated.makespan)},
                   {"mean_fct_ns", ns(times.mean())},
                   {"p50_fct_ns", ns(times.quantile(0.5))},
                   {"p95_fct_ns", ns(times.quantile(0.95))},
                   {"p99_fct_ns", ns(times.quantile(0.99))},
                   {"max_fct_ns", ns(times.quantile(/*share=*/1))},
                   {"reroutes", simulated.reroutes},
                   {"hottest_link",
                    {{"link", topology.name_of(hottest)},
                     {"use", simulated.utilization_of(topology, hottest)},
                     {"bytes", std::round(simulated.link_bytes[hottest])}}},
                   {"buffer_cycle", cycle_json(topology, simulated.buffer_cycle)}};
  if (simulated.unfinished > 0) {
    document.set_headline(
        "{} flows never complete, because they have no path. The times leave them out.",
        simulated.unfinished);
    document.tone = Tone::bad;
  }
  document.section().facts(
      {{"flows", fmt::format("{} on {}, routed by {}", simulated.flows, topology.name(),
                             name_of(options.routing))},
       {"makespan", text_of(simulated.makespan)},
       {"completion time", fmt::format("mean {}, median {}, p95 {}, p99 {}", text_of(times.mean()),
                                       text_of(times.quantile(0.5)), text_of(times.quantile(0.95)),
                                       text_of(times.quantile(0.99)))},
       {"hottest link", fmt::format("{}, at {} utilization", topology.name_of(hottest),
                                    percent(simulated.utilization_of(topology, hottest)))}});
  add_jobs(document, simulated);
  add_outages(document, topology, simulated);
  for (std::size_t flow = 0; list_flows && flow < simulated.fct_by_flow.size(); ++flow)
    document.json["fct_ns"].push_back(ns(simulated.fct_by_flow[flow]));
  add_buffer_cycle(document, topology, simulated.buffer_cycle);

  return document;
}

Document document_of(const Topology& topology, const RouteAudit& audit, RoutingPolicy routing) {
  const bool is_healthy = audit.buffer_cycle.empty() && audit.cut_off + audit.stranded == 0;
  Document document{.tone = is_healthy ? Tone::good : Tone::bad};
  document.facts({{"routed", fmt::format("{} pairs by {}, with no loop and at most {} links",
                                         audit.routed, name_of(routing), audit.max_route_links)},
                  {"cut off", fmt::format("{} pairs have no path", audit.cut_off)},
                  {"stranded", fmt::format("{} pairs have a path and no route", audit.stranded)}});
  add_buffer_cycle(document, topology, audit.buffer_cycle);
  if (audit.buffer_cycle.empty())
    document.section().paragraph("The routes make no cyclic buffer dependency.");
  document.json = {{"topology", topology.name()},
                   {"routing", name_of(routing)},
                   {"pairs_routed", audit.routed},
                   {"pairs_cut_off", audit.cut_off},
                   {"pairs_stranded", audit.stranded},
                   {"longest_route_links", audit.max_route_links},
                   {"buffer_cycle", cycle_json(topology, audit.buffer_cycle)}};
  return document;
}

Document document_of(const Topology& topology, std::span<const LinkShare> route) {
  Json links = Json::array();
  std::vector<Words> rows;
  for (const auto& [link, share] : route) {
    links.push_back({{"from", topology[topology.start_of(link)].name},
                     {"to", topology[topology.end_of(link)].name},
                     {"share", share}});
    rows.push_back({topology.name_of(link), fmt::format("{:.3g}%", 100 * share)});
  }
  Document document{.json = {{"topology", topology.name()}, {"route", links}}};
  if (route.empty()) {
    document.headline = "There is no path.";
    document.tone = Tone::bad;
  }
  return document.facts(rows);
}

Document document_of(const Topology& topology, const FailureSweep& sweep) {
  Json trials = Json::array();
  std::uint64_t stranded = 0;
  Words parts_cutting_off;
  Words parts_leaving_cycle;
  Points recoveries;
  for (const auto& [part, detection, reconvergence, audit] : sweep.trials) {
    trials.push_back({{"part", name_of(topology, part)},
                      {"detection_ns", ns(detection)},
                      {"reconvergence_ns", ns(reconvergence)},
                      {"pairs_cut_off", audit.cut_off},
                      {"pairs_stranded", audit.stranded},
                      {"buffer_cycle", cycle_json(topology, audit.buffer_cycle)}});
    recoveries.push_back({detection.count(), reconvergence.count()});
    stranded += audit.stranded;
    // A failed GPU always cuts off its own pairs, so those are not counted.
    const bool is_gpu = part.is_node && part.number < topology.gpus();
    if (audit.cut_off > (is_gpu ? 2 * std::uint64_t{topology.gpus() - 1} : 0))
      parts_cutting_off.push_back(name_of(topology, part));
    if (!audit.buffer_cycle.empty()) parts_leaving_cycle.push_back(name_of(topology, part));
  }
  const auto range_of = [&](Nanoseconds FailureTrial::* time) {
    const auto [min, max] = std::ranges::minmax(sweep.trials, {}, time);
    return std::pair{min.*time, max.*time};
  };
  const auto count_and_example = [](const Words& parts) {
    return parts.empty() ? "none" : fmt::format("{}, such as {}", parts.size(), parts.front());
  };
  const auto [min_detection, max_detection] = range_of(&FailureTrial::detection);
  const auto [min_reconvergence, max_reconvergence] = range_of(&FailureTrial::reconvergence);
  Document document{.tone = stranded == 0 ? Tone::good : Tone::bad};
  document.set_headline("{} of the {} parts of {} failed, one at a time.", sweep.trials.size(),
                        sweep.parts, topology.name());
  if (stranded == 0) document.paragraph("Every pair that still had a path had a route.");
  if (stranded > 0) document.paragraph("{} pairs had a path and no route.", stranded);
  document.section().facts(
      {{"detection", fmt::format("{} to {}", text_of(min_detection), text_of(max_detection))},
       {"reconvergence",
        fmt::format("{} to {} after that", text_of(min_reconvergence), text_of(max_reconvergence))},
       {"cut off a working GPU", count_and_example(parts_cutting_off)},
       {"leave a cyclic buffer dependency",
        count_and_example(parts_leaving_cycle) +
            (sweep.had_buffer_cycle ? "; the whole fabric has one too" : "")}});
  document.charts.emplace_back(Plot{"Detection and reconvergence",
                                    "One dot for each failure.",
                                    {"detection", "ns"},
                                    {"reconvergence", "ns"},
                                    {{"failure", recoveries, "dots"}}});
  document.json = {{"topology", topology.name()},
                   {"parts", sweep.parts},
                   {"pairs_stranded", stranded},
                   {"max_detection_ns", ns(max_detection)},
                   {"max_reconvergence_ns", ns(max_reconvergence)},
                   {"had_buffer_cycle", sweep.had_buffer_cycle},
                   {"failures", trials}};
  return document;
}

Document document_of(const ExportedScenario& exported, const std::string& path,
                     const std::string& link) {
  Json json{{"scenario", path},
            {"flows", exported.flows},
            {"qps", exported.qps},
            {"bytes", exported.bytes.count},
            {"rate_scale", exported.scale}};
  if (!link.empty()) json["link"] = link;
  return {.headline = fmt::format(
              "{} has {} flows{} on {} QPs, {} in all, at {:.3g} times their rates in the fabric.",
              path, exported.flows, link.empty() ? "" : " of " + link, exported.qps,
              to_text(exported.bytes), exported.scale),
          .json = json};
}

}  // namespace rocelab::fabric
