#include <algorithm>

#include "report/fabric.hpp"
#include "report/fabric_figures.hpp"
#include "report/table.hpp"

namespace rocelab {
namespace {

using fabric::Link;
using fabric::Nanoseconds;
using fabric::Played;
using fabric::Topology;

constexpr std::size_t most_rows = 12;

std::string name_of(fabric::RoutingKind kind) {
  return fabric::routing_names()[static_cast<std::size_t>(kind)];
}

Words nodes_of(const Topology& topology, const std::vector<Link>& cycle) {
  Words names;
  for (const Link link : cycle) names.push_back(topology[topology.start_of(link)].name);
  return names;
}

Json cycle_json(const Topology& topology, const std::vector<Link>& cycle) {
  return cycle.empty() ? Json() : Json(nodes_of(topology, cycle));
}

std::string first_few(Words names, const char* separator) {
  if (const std::size_t count = names.size(); count > most_rows) {
    names.resize(most_rows);
    names.back() = fmt::format("{} more", count - most_rows + 1);
  }
  return join(names, separator);
}

std::string cycle_text(const Topology& topology, const std::vector<Link>& cycle) {
  if (cycle.empty()) return "";
  const Words names = nodes_of(topology, cycle);
  return fmt::format(
      "\nThese routes make a cyclic buffer dependency, which can deadlock PFC on one priority:\n  "
      "{} > {}\n",
      first_few(names, " > "), names.front());
}

std::string what_befell(const fabric::Outage& outage) {
  return outage.share == 0   ? "fails"
         : outage.share == 1 ? "is repaired"
                             : "degrades to " + percent(outage.share);
}

void add_outages(const Topology& topology, const Played& played, Json& json, std::string& text) {
  json["failures"] = Json::array();
  for (const fabric::OutageReport& report : played.outages) {
    const fabric::Outage& outage = report.outage;
    Words jobs;
    for (const std::uint32_t job : report.jobs) jobs.push_back(played.jobs[job].name);
    json["failures"].push_back({{"part", name_of(topology, outage.part)},
                                {"at_ns", ns(outage.at)},
                                {"share", outage.share},
                                {"detection_ns", ns(report.detection)},
                                {"reconvergence_ns", ns(report.reconvergence)},
                                {"flows_affected", report.flows},
                                {"jobs_affected", jobs}});
    text += fmt::format("\n{} {} at {}.\n", name_of(topology, outage.part), what_befell(outage),
                        text_of(outage.at));
    std::vector<Words> rows{{"detection", report.detection ? text_of(*report.detection) + " later"
                                                           : "none: it was not noticed"}};
    if (report.reconvergence)
      rows.push_back({"reconvergence", text_of(*report.reconvergence) + " after that"});
    if (outage.share < 1)
      rows.push_back({"affected", jobs.empty() ? "no flow"
                                               : fmt::format("{} flows, of {}", report.flows,
                                                             first_few(jobs, ", "))});
    text += table(rows);
  }
}

void add_jobs(const Played& played, Json& json, std::string& text) {
  std::vector<Words> rows{{"job", "ends at", "longest stall"}};
  for (const auto& [name, finish, stall] : played.jobs) {
    json["jobs"].push_back({{"name", name}, {"finish_ns", ns(finish)}, {"stall_ns", ns(stall)}});
    rows.push_back(
        {name, finish ? text_of(*finish) : "never", stall > Nanoseconds() ? text_of(stall) : ""});
  }
  if (played.jobs.size() > 1 && played.jobs.size() <= most_rows) text += "\n" + table(rows);
}

}  // namespace

Document document_of(const Topology& topology, Played& played, const fabric::PlayTerms& terms,
                     bool listed) {
  const Link hottest = played.hottest(topology);
  fabric::Distribution& times = played.times;
  Json json{{"format", format_version},
            {"topology", topology.name()},
            {"routing", name_of(terms.routing)},
            {"seed", terms.simulation.seed},
            {"flows", played.flows},
            {"unfinished", played.unfinished},
            {"makespan_ns", ns(played.makespan)},
            {"mean_fct_ns", ns(times.mean())},
            {"p50_fct_ns", ns(times.quantile(0.5))},
            {"p95_fct_ns", ns(times.quantile(0.95))},
            {"p99_fct_ns", ns(times.quantile(0.99))},
            {"max_fct_ns", ns(times.quantile(1))},
            {"reroutes", played.reroutes},
            {"hottest_link",
             {{"link", topology.name_of(hottest)},
              {"use", played.use_of(topology, hottest)},
              {"bytes", std::round(played.carried[hottest])}}},
            {"buffer_cycle", cycle_json(topology, played.buffer_cycle)}};
  std::string text =
      played.unfinished == 0
          ? ""
          : fmt::format("{} flows never end, for want of a path. The times are of the others.\n\n",
                        played.unfinished);
  text += table(
      {{"flows", fmt::format("{} on {}, routed by {}", played.flows, topology.name(),
                             name_of(terms.routing))},
       {"makespan", text_of(played.makespan)},
       {"completion time", fmt::format("mean {}, median {}, p95 {}, p99 {}", text_of(times.mean()),
                                       text_of(times.quantile(0.5)), text_of(times.quantile(0.95)),
                                       text_of(times.quantile(0.99)))},
       {"hottest link", fmt::format("{}, in use for {} of that", topology.name_of(hottest),
                                    percent(played.use_of(topology, hottest)))}});
  add_jobs(played, json, text);
  add_outages(topology, played, json, text);
  for (std::size_t flow = 0; listed && flow < played.each.size(); ++flow)
    json["fct_ns"].push_back(ns(played.each[flow]));
  return {printable(text + cycle_text(topology, played.buffer_cycle)), dump(json)};
}

Document document_of(const Topology& topology, const fabric::RouteAudit& audit,
                     fabric::RoutingKind routing) {
  return {
      printable(
          table({{"routed", fmt::format("{} pairs by {}, with no loop and at most {} links",
                                        audit.routed, name_of(routing), audit.longest_links)},
                 {"cut off", fmt::format("{} pairs have no path", audit.cut_off)},
                 {"stranded", fmt::format("{} pairs have a path and no route", audit.stranded)}}) +
          (audit.buffer_cycle.empty() ? "\nThey make no cyclic buffer dependency.\n"
                                      : cycle_text(topology, audit.buffer_cycle))),
      dump({{"format", format_version},
            {"topology", topology.name()},
            {"routing", name_of(routing)},
            {"pairs_routed", audit.routed},
            {"pairs_cut_off", audit.cut_off},
            {"pairs_stranded", audit.stranded},
            {"longest_route_links", audit.longest_links},
            {"buffer_cycle", cycle_json(topology, audit.buffer_cycle)}})};
}

Document document_of(const Topology& topology, std::span<const fabric::Use> route) {
  Json links = Json::array();
  std::vector<Words> rows;
  for (const auto& [link, share] : route) {
    links.push_back({{"from", topology[topology.start_of(link)].name},
                     {"to", topology[topology.end_of(link)].name},
                     {"share", share}});
    rows.push_back({topology.name_of(link), fmt::format("{:.3g}%", 100 * share)});
  }
  return {route.empty() ? "There is no path.\n" : printable(table(rows)),
          dump({{"format", format_version}, {"topology", topology.name()}, {"route", links}})};
}

Document document_of(const Topology& topology, const fabric::Drill& drill) {
  using fabric::Trial;
  Json trials = Json::array();
  std::uint64_t stranded = 0;
  std::array<Words, 2> harmful;
  for (const auto& [part, detection, reconvergence, audit] : drill.trials) {
    trials.push_back({{"part", name_of(topology, part)},
                      {"detection_ns", ns(detection)},
                      {"reconvergence_ns", ns(reconvergence)},
                      {"pairs_cut_off", audit.cut_off},
                      {"pairs_stranded", audit.stranded},
                      {"buffer_cycle", cycle_json(topology, audit.buffer_cycle)}});
    stranded += audit.stranded;
    const bool is_gpu = part.is_node && part.number < topology.gpus();
    if (audit.cut_off > (is_gpu ? 2 * std::uint64_t{topology.gpus() - 1} : 0))
      harmful[0].push_back(name_of(topology, part));
    if (!audit.buffer_cycle.empty()) harmful[1].push_back(name_of(topology, part));
  }
  const auto span_of = [&](Nanoseconds Trial::* time) {
    const auto [least, most] = std::ranges::minmax(drill.trials, {}, time);
    return std::pair{least.*time, most.*time};
  };
  const auto such_as = [](const Words& parts) {
    return parts.empty() ? "none" : fmt::format("{}, such as {}", parts.size(), parts.front());
  };
  const auto [first_seen, last_seen] = span_of(&Trial::detection);
  const auto [quickest, slowest] = span_of(&Trial::reconvergence);
  return {
      printable(
          fmt::format("{} of the {} parts of {} failed, one at a time.\n{}\n\n",
                      drill.trials.size(), drill.parts, topology.name(),
                      stranded == 0 ? "Every pair that still had a path had a route."
                                    : fmt::format("{} pairs had a path and no route.", stranded)) +
          table({{"detection", fmt::format("{} to {}", text_of(first_seen), text_of(last_seen))},
                 {"reconvergence",
                  fmt::format("{} to {} after that", text_of(quickest), text_of(slowest))},
                 {"cut off a working GPU", such_as(harmful[0])},
                 {"leave a cyclic buffer dependency",
                  such_as(harmful[1]) +
                      (drill.had_buffer_cycle ? "; the whole fabric has one too" : "")}})),
      dump({{"format", format_version},
            {"topology", topology.name()},
            {"parts", drill.parts},
            {"pairs_stranded", stranded},
            {"max_detection_ns", ns(last_seen)},
            {"max_reconvergence_ns", ns(slowest)},
            {"had_buffer_cycle", drill.had_buffer_cycle},
            {"failures", trials}})};
}

Document document_of(const fabric::Exported& exported, const std::string& path,
                     const std::string& link) {
  Json json{{"format", format_version},      {"scenario", path},
            {"flows", exported.flows},       {"qps", exported.qps},
            {"bytes", exported.bytes.count}, {"rate_scale", exported.scale}};
  if (!link.empty()) json["link"] = link;
  return {
      printable(fmt::format(
          "{} has {} flows{} on {} QPs, {} in all, at {:.3g} times their rates in the fabric.\n",
          path, exported.flows, link.empty() ? "" : " of " + link, exported.qps,
          to_text(exported.bytes), exported.scale)),
      dump(json)};
}

}  // namespace rocelab
