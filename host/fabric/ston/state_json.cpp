#include "fabric/ston/state_json.hpp"

#include <algorithm>

#include "common/error.hpp"

namespace rocelab::fabric {
namespace {

Words assignment_names() { return {"in-turn", "by-source", "by-destination"}; }

void require(bool condition, const std::string& what) {
  if (!condition)
    throw InputError("{}; restore it from a copy, or run rocelab ston init again", what);
}

std::uint32_t index_below(const Json& number, std::uint64_t limit, const char* what) {
  require(
      number.is_number_unsigned() && number.get<std::uint64_t>() < limit,
      fmt::format("{} is not a valid {}", number.is_primitive() ? number.dump() : "a list", what));
  return number.get<std::uint32_t>();
}

Hardware hardware_from(const Json& json) {
  constexpr std::uint64_t count_limit = 1U << 20;
  Hardware hardware(index_below(json.at("supernodes"), count_limit, "count"),
                    Torus::parse(json.at("torus").get<std::string>()),
                    index_below(json.at("optical_ports"), count_limit, "count"));
  for (const Json& gpu : json.at("failed_gpus"))
    hardware.set_failed(index_below(gpu, hardware.gpus(), "GPU"), true);
  for (const Json& port : json.at("failed_ports")) {
    hardware.set_failed(index_below(port.at("supernode"), hardware.supernodes(), "supernode"),
                        index_below(port.at("ocs"), hardware.ports(), "switch"), true);
  }
  return hardware;
}

Policy policy_from(const Json& json) {
  Policy policy{static_cast<Policy::Kind>(
      choose(json.at("policy").get<std::string>(), Policy::kind_names()))};
  policy.phases = static_cast<Phases>(choose(json.at("phases").get<std::string>(), phases_names()));
  for (const Json& part : json.at("without"))
    policy.leave_out(
        static_cast<Policy::Part>(choose(part.get<std::string>(), Policy::part_names())));
  return policy;
}

void restore_circuits(const Json& circuits, Cluster& cluster) {
  const Hardware& hardware = cluster.hardware();
  std::set<std::uint64_t> numbers;
  for (const Json& json : circuits) {
    const Circuit circuit{json.at("circuit").get<std::uint64_t>(),
                          index_below(json.at("ocs"), hardware.ports(), "switch"),
                          index_below(json.at("a"), hardware.supernodes(), "supernode"),
                          index_below(json.at("b"), hardware.supernodes(), "supernode")};
    const auto is_free = [&](Supernode end) {
      return cluster.wiring().peer(end, circuit.ocs) == Wiring::no_peer &&
             hardware.works(end, circuit.ocs);
    };
    require(circuit.a != circuit.b && is_free(circuit.a) && is_free(circuit.b),
            fmt::format("circuit {} has a port that is taken, or has failed", circuit.number));
    require(circuit.number < cluster.next_circuit && numbers.insert(circuit.number).second,
            fmt::format("circuit number {} is repeated or too high", circuit.number));
    cluster.restore(circuit);
  }
}

Route route_from(const Json& json, Supernode from, Supernode to, const Wiring& wiring) {
  Route route;
  std::set<Supernode> visited{from};
  for (const Json& ocs : json) {
    from = wiring.peer(from, route.emplace_back(index_below(ocs, wiring.ports(), "switch")));
    require(from != Wiring::no_peer && visited.insert(from).second,
            "a route uses a missing circuit, or loops");
  }
  require(from == to, "a route does not lead to its supernode");
  return route;
}

RouteGroup route_group_from(const Json& json, const Placement& placement, const Wiring& wiring) {
  const auto piece = [&](const char* key) {
    const auto found = std::ranges::find(
        placement, index_below(json.at(key), wiring.supernodes(), "supernode"), &Piece::supernode);
    require(found != placement.end(), "a route ends where the job has no GPU");
    return static_cast<std::uint32_t>(found - placement.begin());
  };
  RouteGroup group{piece("from"), piece("to")};
  for (const Json& route : json.at("paths"))
    group.routes.push_back(
        route_from(route, placement[group.from].supernode, placement[group.to].supernode, wiring));
  group.assignment = static_cast<RouteGroup::Assignment>(
      choose(json.at("deal").get<std::string>(), assignment_names()));
  for (const Json& choice : json.value("choices", Json::array()))
    group.choices.push_back(static_cast<std::uint8_t>(
        index_below(choice, std::min<std::size_t>(group.routes.size(), 255), "path")));
  using enum RouteGroup::Assignment;
  // Unless flows are assigned round robin, `choices` has an entry for each GPU of this piece.
  const Piece& chooser = placement[group.assignment == by_source ? group.from : group.to];
  const std::size_t choices = group.assignment == round_robin ? 0 : chooser.size();
  require(group.from != group.to && !group.routes.empty() && group.choices.size() == choices,
          "its routes do not cover its flows");
  return group;
}

Job job_from(const Json& json, const Cluster& cluster) {
  std::vector<Gpu> gpus;
  for (const Json& gpu : json.at("gpus"))
    gpus.push_back(index_below(gpu, cluster.hardware().gpus(), "GPU"));
  std::ranges::sort(gpus);
  Job job{placement_of(gpus, cluster.hardware())};
  require(!gpus.empty(), "has no GPU");
  for (const Piece& piece : job.placement)
    require(std::ranges::includes(cluster.free_gpus(piece.supernode), piece.gpus),
            "has a GPU that is in use or has failed");
  std::set<std::pair<std::uint32_t, std::uint32_t>> pairs;
  for (const Json& routes : json.at("routes")) {
    const RouteGroup& group =
        job.route_groups.emplace_back(route_group_from(routes, job.placement, cluster.wiring()));
    require(pairs.emplace(group.from, group.to).second, "repeats a pair of supernodes");
  }
  require(pairs.empty() || pairs.size() == job.placement.size() * (job.placement.size() - 1),
          "lacks the routes for some pair of supernodes");
  return job;
}

Cluster cluster_from(const Json& json) {
  if (!json.is_object() || !json.contains("circuits") || !json.contains("next_circuit"))
    throw InputError("is not a cluster's state; make one with rocelab ston init");
  if (json.at("format") != format_version)
    throw InputError("has a format that this release does not read; use a later rocelab");
  Cluster cluster(hardware_from(json), policy_from(json));
  cluster.next_circuit = json.at("next_circuit").get<std::uint64_t>();
  cluster.recent_peak = json.at("recent_peak").get<double>();
  restore_circuits(json.at("circuits"), cluster);
  for (const Json& job : json.at("jobs")) {
    const auto id = job.at("job").get<std::string>();
    at_place("job " + id, [&] {
      require(!cluster.jobs().contains(id), "is listed twice");
      cluster.add(id, job_from(job, cluster));
    });
  }
  return cluster;
}

}  // namespace

Json json_of(const Circuit& circuit) {
  return {{"circuit", circuit.number}, {"ocs", circuit.ocs}, {"a", circuit.a}, {"b", circuit.b}};
}

Json gpus_json(const Job& job) {
  std::vector<Gpu> gpus;
  for (const Piece& piece : job.placement)
    gpus.insert(gpus.end(), piece.gpus.begin(), piece.gpus.end());
  return gpus;
}

Json routes_json(const Job& job) {
  const Words names = assignment_names();
  Json list = Json::array();
  for (const RouteGroup& group : job.route_groups) {
    Json& json =
        list.emplace_back(Json{{"from", job.placement[group.from].supernode},
                               {"to", job.placement[group.to].supernode},
                               {"paths", group.routes},
                               {"deal", names[static_cast<std::size_t>(group.assignment)]}});
    if (!group.choices.empty()) json["choices"] = group.choices;
  }
  return list;
}

std::string state_text(const Cluster& cluster) {
  const Hardware& hardware = cluster.hardware();
  Json json{{"format", format_version},
            {"supernodes", hardware.supernodes()},
            {"torus", fmt::format("{0}x{0}", hardware.torus().width())},
            {"optical_ports", hardware.ports()},
            {"policy", cluster.policy().kind_name()},
            {"without", cluster.policy().parts_left_out()},
            {"phases", phases_names()[static_cast<std::size_t>(cluster.policy().phases)]},
            {"failed_gpus", hardware.failed_gpus()},
            {"failed_ports", Json::array()},
            {"recent_peak", cluster.recent_peak},
            {"next_circuit", cluster.next_circuit},
            {"circuits", Json::array()},
            {"jobs", Json::array()}};
  for (const auto& [supernode, ocs] : hardware.failed_ports())
    json["failed_ports"].push_back({{"supernode", supernode}, {"ocs", ocs}});
  for (const Circuit& circuit : cluster.circuits()) json["circuits"].push_back(json_of(circuit));
  for (const auto& [id, job] : cluster.jobs())
    json["jobs"].push_back({{"job", id}, {"gpus", gpus_json(job)}, {"routes", routes_json(job)}});
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

Cluster read_state(const std::string& path) {
  const Json json = read_json_file(path, "restore it from a copy");
  return at_place(path, [&] {
    try {
      return cluster_from(json);
    } catch (const Json::exception& error) {
      const std::string_view what = error.what();
      throw InputError("is not a cluster's state: {}; restore it from a copy",
                       what.substr(what.find(' ') + 1));
    }
  });
}

}  // namespace rocelab::fabric
