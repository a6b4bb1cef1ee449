#include <fmt/format.h>

#include "fabric/ston/state_json.hpp"
#include "report/json.hpp"
#include "report/ston.hpp"
#include "report/table.hpp"

namespace rocelab {
namespace {

using fabric::Circuit;
using fabric::Gpu;

/// "0-5, 9".
std::string ranges_of(const std::vector<Gpu>& gpus) {
  Words ranges;
  for (std::size_t first = 0, last = 0; first < gpus.size(); first = ++last) {
    while (last + 1 < gpus.size() && gpus[last + 1] == gpus[last] + 1) ++last;
    ranges.push_back(first == last ? std::to_string(gpus[first])
                                   : fmt::format("{}-{}", gpus[first], gpus[last]));
  }
  return join(ranges, ", ");
}

std::string by_switch(const std::vector<Circuit>& circuits) {
  std::map<fabric::Ocs, Words> pairs;
  for (const Circuit& circuit : circuits)
    pairs[circuit.ocs].push_back(fmt::format("{}-{}", circuit.a, circuit.b));
  std::vector<Words> rows;
  rows.reserve(pairs.size());
  for (const auto& [ocs, own] : pairs) rows.push_back({fmt::format("OCS {}", ocs), join(own, " ")});
  return table(rows);
}

std::string routes_text(const std::string& id, const fabric::Job& job) {
  constexpr std::size_t most_rows = 12;
  constexpr std::size_t most_routes = 16;
  if (job.passages.empty()) return "";
  std::vector<Words> rows;
  for (const fabric::Passage& passage :
       std::span(job.passages).first(std::min(job.passages.size(), most_rows))) {
    Words routes;
    for (const fabric::Route& route :
         std::span(passage.routes).first(std::min(passage.routes.size(), most_routes)))
      routes.push_back(fmt::format("{}", fmt::join(route, ">")));
    rows.push_back({fmt::format("{} to {}", job.placement[passage.from].supernode,
                                job.placement[passage.to].supernode),
                    join(routes, " ") + (passage.routes.size() > most_routes ? " ..." : "")});
  }
  return fmt::format(
      "\nThen route job {}, through these switches:\n{}{}", id, table(rows),
      job.passages.size() > most_rows
          ? fmt::format("  and {} more, which --json lists\n", job.passages.size() - most_rows)
          : "");
}

/// Every way through a torus that differs from the usual one because a GPU has failed.
Json detours_of(const fabric::Hardware& hardware) {
  std::set<fabric::Supernode> damaged;
  for (const Gpu gpu : hardware.failed_gpus()) damaged.insert(hardware.supernode_of(gpu));
  Json detours = Json::array();
  const std::uint32_t each = hardware.gpus_each();
  for (const fabric::Supernode supernode : damaged) {
    for (std::uint32_t pair = 0; pair < each * each; ++pair) {
      std::vector<Gpu> way{supernode * each + pair / each};
      const Gpu to = supernode * each + pair % each;
      std::vector<fabric::Link> links;
      if (!hardware.works(way.front()) || !hardware.works(to) ||
          !hardware.add_leg(way.front(), to, links))
        continue;
      for (const fabric::Link link : links) way.push_back(hardware.end_of(link));
      detours.push_back(way);
    }
  }
  return detours;
}

Json job_json(const std::string& id, const fabric::Cluster& cluster) {
  const fabric::Job& job = cluster.jobs().at(id);
  Json circuits = Json::array();
  for (const Circuit& circuit : cluster.circuits_of(job)) circuits.push_back(circuit.number);
  return {{"job", id},
          {"gpus", gpus_json(job)},
          {"supernodes", supernodes_of(job.placement)},
          {"circuits", circuits},
          {"routes", routes_json(job)}};
}

std::string change_text(const ClusterChange& change, const fabric::Cluster& cluster) {
  const auto& [rewiring, rerouted, partitioned, evicted] = change.mending;
  std::string text;
  if (change.left)
    text += fmt::format("Job {} has left. Its circuits stay until another job wants their ports.\n",
                        *change.left);
  if (change.refusal) text += fmt::format("The job must wait: {}.\n", *change.refusal);
  for (const std::string& id : evicted)
    text += fmt::format("Job {} has lost a GPU, and is taken off the cluster.\n", id);
  for (const std::string& id : partitioned)
    text += fmt::format("Job {} is cut apart, and has no routes until a port is repaired.\n", id);
  if (change.arrived) {
    std::vector<Words> rows;
    for (const fabric::Piece& piece : cluster.jobs().at(*change.arrived).placement)
      rows.push_back(
          {fmt::format("supernode {}", piece.supernode), "GPUs " + ranges_of(piece.gpus)});
    text += fmt::format("Job {} is placed on:\n{}", *change.arrived, table(rows));
  }
  if (!rewiring.broken.empty())
    text += "\nFirst break these cross-connects, which no running job can use:\n" +
            by_switch(rewiring.broken);
  if (!rewiring.made.empty())
    text += "\nMake these, and wait until they carry light:\n" + by_switch(rewiring.made);
  for (const std::string& id : rerouted) text += routes_text(id, cluster.jobs().at(id));
  if (change.arrived) text += routes_text(*change.arrived, cluster.jobs().at(*change.arrived));
  return fmt::format(
      "{}{}{} jobs run, and {} GPUs are free. {}\n", text, text.empty() ? "" : "\n",
      cluster.jobs().size(), cluster.free(),
      change.path ? "The state is in " + *change.path + "." : "The stored state is unchanged.");
}

}  // namespace

Document document_of(const ClusterChange& change, const fabric::Cluster& cluster) {
  const auto& [rewiring, rerouted, partitioned, evicted] = change.mending;
  Json json{{"format", format_version},
            {"arrived", change.arrived ? job_json(*change.arrived, cluster) : Json()},
            {"left", or_null(change.left)},
            {"reason", or_null(change.refusal)},
            {"steps", Json::array()},
            {"rerouted", Json::array()},
            {"partitioned", partitioned},
            {"evicted", evicted},
            {"detours", detours_of(cluster.hardware())},
            {"jobs", cluster.jobs().size()},
            {"free_gpus", cluster.free()},
            {"state", or_null(change.path)}};
  for (const auto& [action, circuits] :
       {std::pair{"disconnect", &rewiring.broken}, {"connect", &rewiring.made}}) {
    for (const Circuit& circuit : *circuits)
      json["steps"].emplace_back(Json{{"action", action}}).update(json_of(circuit));
  }
  for (const std::string& id : rerouted) json["rerouted"].push_back(job_json(id, cluster));
  return {printable(change_text(change, cluster)), dump(json)};
}

}  // namespace rocelab
