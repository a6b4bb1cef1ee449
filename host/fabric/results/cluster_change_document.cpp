#include <fmt/format.h>

#include "fabric/results/documents.hpp"
#include "fabric/ston/state_json.hpp"

namespace rocelab::fabric {
namespace {

/// Writes sorted numbers as ranges, such as "0-5, 9".
std::string ranges_of(const std::vector<Gpu>& gpus) {
  Words ranges;
  for (std::size_t first = 0, last = 0; first < gpus.size(); first = ++last) {
    while (last + 1 < gpus.size() && gpus[last + 1] == gpus[last] + 1) ++last;
    ranges.push_back(first == last ? std::to_string(gpus[first])
                                   : fmt::format("{}-{}", gpus[first], gpus[last]));
  }
  return join(ranges, ", ");
}

Table circuits_by_switch(const std::vector<Circuit>& circuits) {
  std::map<Ocs, Words> pairs;
  for (const Circuit& circuit : circuits)
    pairs[circuit.ocs].push_back(fmt::format("{}-{}", circuit.a, circuit.b));
  Table table;
  for (const auto& [ocs, names] : pairs) table.add({fmt::format("OCS {}", ocs), join(names, " ")});
  return table;
}

void add_routes(Document& document, const std::string& id, const Job& job) {
  constexpr std::size_t max_rows = 12;
  constexpr std::size_t max_routes = 16;
  Table table;
  for (const RouteGroup& route_group : job.route_groups) {
    Words routes;
    for (const Route& route :
         std::span(route_group.routes).first(std::min(route_group.routes.size(), max_routes)))
      routes.push_back(fmt::format("{}", fmt::join(route, ">")));
    table.add({fmt::format("{} to {}", job.placement[route_group.from].supernode,
                           job.placement[route_group.to].supernode),
               join(routes, " ") + (route_group.routes.size() > max_routes ? " ..." : "")});
  }
  table.truncate(max_rows);
  document.section(fmt::format("Then route job {}, through these switches:", id)).table(table);
}

/// Every path through a torus that differs from the usual one because a GPU has failed.
Json detours_of(const Hardware& hardware) {
  std::set<Supernode> damaged;
  for (const Gpu gpu : hardware.failed_gpus()) damaged.insert(hardware.supernode_of(gpu));
  Json detours = Json::array();
  const std::uint32_t supernode_gpus = hardware.supernode_gpus();
  for (const Supernode supernode : damaged) {
    for (std::uint32_t pair = 0; pair < supernode_gpus * supernode_gpus; ++pair) {
      std::vector<Gpu> path{supernode * supernode_gpus + pair / supernode_gpus};
      const Gpu to = supernode * supernode_gpus + pair % supernode_gpus;
      std::vector<Link> links;
      if (!hardware.works(path.front()) || !hardware.works(to) ||
          !hardware.add_torus_path(path.front(), to, links))
        continue;
      for (const Link link : links) path.push_back(hardware.end_of(link));
      detours.push_back(path);
    }
  }
  return detours;
}

Json job_json(const std::string& id, const Cluster& cluster) {
  const Job& job = cluster.jobs().at(id);
  Json circuits = Json::array();
  for (const Circuit& circuit : cluster.circuits_of(job)) circuits.push_back(circuit.number);
  return {{"job", id},
          {"gpus", gpus_json(job)},
          {"supernodes", supernodes_of(job.placement)},
          {"circuits", circuits},
          {"routes", routes_json(job)}};
}

Document describe_change(const ClusterChange& change, const Cluster& cluster) {
  const auto& [rewiring, rerouted, partitioned, evicted] = change.response;
  Document document;
  if (change.left)
    document.paragraph("Job {} has left. Its circuits stay until another job wants their ports.",
                       *change.left);
  if (change.refusal) document.paragraph("The job must wait: {}.", *change.refusal);
  for (const std::string& id : evicted)
    document.paragraph("Job {} has lost a GPU, and is taken off the cluster.", id);
  for (const std::string& id : partitioned)
    document.paragraph("Job {} is partitioned, and has no routes until a port is repaired.", id);
  if (change.arrived) {
    Table table;
    for (const Piece& piece : cluster.jobs().at(*change.arrived).placement)
      table.add({fmt::format("supernode {}", piece.supernode), "GPUs " + ranges_of(piece.gpus)});
    document.section(fmt::format("Job {} is placed on:", *change.arrived)).table(table);
  }
  document.details("First break these cross-connects, which no running job can use:");
  document.table(circuits_by_switch(rewiring.broken));
  document.section("Make these, and wait until they carry light:");
  document.table(circuits_by_switch(rewiring.made));
  for (const std::string& id : rerouted) add_routes(document, id, cluster.jobs().at(id));
  if (change.arrived) add_routes(document, *change.arrived, cluster.jobs().at(*change.arrived));
  return document.section().paragraph(
      "{} jobs run, and {} GPUs are free. {}", cluster.jobs().size(), cluster.free(),
      change.path ? "The state is in " + *change.path + "." : "The stored state is unchanged.");
}

}  // namespace

Document document_of(const ClusterChange& change, const Cluster& cluster) {
  const auto& [rewiring, rerouted, partitioned, evicted] = change.response;
  Document document = describe_change(change, cluster);
  if (!evicted.empty() || !partitioned.empty()) document.tone = Tone::bad;
  if (change.refusal) document.tone = Tone::warning;
  document.json = {{"arrived", change.arrived ? job_json(*change.arrived, cluster) : Json()},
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
      document.json["steps"].emplace_back(Json{{"action", action}}).update(json_of(circuit));
  }
  for (const std::string& id : rerouted) document.json["rerouted"].push_back(job_json(id, cluster));

  return document;
}

}  // namespace rocelab::fabric
