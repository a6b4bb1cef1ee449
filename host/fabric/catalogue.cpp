#include "fabric/catalogue.hpp"

#include <algorithm>
#include <bit>
#include <filesystem>

#include "fabric/formats/formats.hpp"
#include "fabric/ston/as_topology.hpp"
#include "fabric/topology/clos.hpp"
#include "fabric/topology/graph.hpp"
#include "fabric/topology/grid.hpp"
#include "fabric/topology/zcube.hpp"

namespace rocelab::fabric {
namespace {

std::uint32_t whole(const std::string& text, std::uint32_t least, std::uint32_t most = most_gpus) {
  return static_cast<std::uint32_t>(parse_whole(text, least, most));
}

Blueprint torus(const Words& numbers, const LinkTerms& terms) {
  const Torus sides = Torus::parse(numbers[0]);
  return blueprint_of(
      Grid{{.size = sides.width(), .terms = terms}, {.size = sides.height(), .terms = terms}});
}

Blueprint hypercube(const Words& numbers, const LinkTerms& terms) {
  return blueprint_of(Grid(whole(numbers[0], 1, std::countr_zero(most_gpus)), {.terms = terms}));
}

Blueprint named_zcube(const Words& numbers, const LinkTerms& terms) {
  return zcube(whole(numbers[0], 2), whole(numbers[1], 1, 14), terms);
}

/// With fewer pods than ports, fewer cores take several cables from each.
Blueprint fat_tree(const Words& numbers, const LinkTerms& terms) {
  const std::uint32_t ports = whole(numbers[0], 2, 256);
  const std::uint32_t pods = numbers.size() > 1 ? whole(numbers[1], 2, ports) : ports;
  if (ports % 2 != 0) throw InputError("half of a switch's ports go up; give it an even number");
  if (ports % pods != 0 || pods % 2 != 0)
    throw InputError("the pods cannot share the cores evenly; use an even divisor of {}", ports);
  return blueprint_of(Clos{pods,
                           ports / 2,
                           ports / 2,
                           pods / 2,
                           ports / 2,
                           {terms, terms, terms},
                           {1, 1, ports / pods}});
}

Clos two_tiers(const Words& numbers, const LinkTerms& terms) {
  return {1, whole(numbers[0], 2), whole(numbers[1], 1),
          0, whole(numbers[2], 1), {terms, terms, terms}};
}

Blueprint leaf_spine(const Words& numbers, const LinkTerms& terms) {
  return blueprint_of(two_tiers(numbers, terms));
}

Blueprint rail(const Words& numbers, const LinkTerms& terms) {
  Clos clos = two_tiers(numbers, terms);
  clos.rails = numbers.size() > 3 ? whole(numbers[3], 1) : 8;
  if (clos.leaves_per_pod % clos.rails != 0)
    throw InputError("each of {0} rails needs its own leaves; use a multiple of {0}", clos.rails);
  return blueprint_of(clos);
}

Blueprint ston(const Words& numbers, const LinkTerms& terms) {
  const Hardware hardware = parse_hardware(numbers);
  return blueprint_of(hardware, first_wiring(hardware), terms);
}

struct Family {
  std::string_view name;
  std::size_t least_numbers;
  std::size_t most_numbers;
  std::string_view form;
  Blueprint (*build)(const Words&, const LinkTerms&);
};

constexpr auto families = std::to_array<Family>({
    {"torus", 1, 1, "two sides, as in torus:8x8", torus},
    {"hypercube", 1, 1, "its dimensions, as in hypercube:12", hypercube},
    {"zcube", 2, 2, "a base and its levels, as in zcube:32,2", named_zcube},
    {"fat-tree", 1, 2, "a switch's ports and perhaps the pods, as in fat-tree:16", fat_tree},
    {"leaf-spine", 3, 3, "the leaves, the spines and a leaf's GPUs, as in leaf-spine:32,16,16",
     leaf_spine},
    {"rail", 3, 4,
     "the leaves, the spines, a leaf's GPUs and perhaps the rails, as in rail:32,16,16,8", rail},
    {"ston", 1, 3, "the supernodes and perhaps their torus and ports, as in ston:38,8x8,16", ston},
});

std::pair<const Family*, Words> parse_name(const std::string& text) {
  Words names;
  for (const Family& family : families) names.emplace_back(family.name);
  const std::size_t colon = text.find(':');
  std::string name = lowercase(trim(text.substr(0, colon)));
  std::ranges::replace(name, '_', '-');
  const Family& family = families.at(choose(name, names));
  Words numbers = colon == std::string::npos ? Words() : split(text.substr(colon + 1), ',');
  if (numbers.size() < family.least_numbers || numbers.size() > family.most_numbers)
    throw InputError("write {}", family.form);
  return {&family, std::move(numbers)};
}

/// A file that holds a torus, a hypercube or a Clos has what is known of those.
void recognise(Blueprint& blueprint) {
  const Topology topology(blueprint);
  const auto adopt = [&](const Blueprint& known) {
    std::tie(blueprint.torus, blueprint.is_hypercube, blueprint.bisection_floor,
             blueprint.narrow_half) =
        std::tie(known.torus, known.is_hypercube, known.bisection_floor, known.narrow_half);
  };
  if (const std::optional<Grid> grid = as_grid(topology))
    adopt(blueprint_of(*grid));
  else if (const std::optional<Clos> clos = as_clos(topology))
    adopt(blueprint_of(*clos));
  else
    adopt({});
}

void check_whole(const Topology& topology) {
  if (topology.gpus() < 2) throw InputError("has {} GPUs; a fabric needs two", topology.gpus());
  if (topology.gpus() > most_gpus)
    throw InputError("is past the limit of {} GPUs; use a smaller topology", most_gpus);
  for (Node node = 0; node < topology.nodes(); ++node) {
    if (topology.exits(node).empty())
      throw InputError("{} has no cable; add one, or remove the node", topology[node].name);
    for (const Link link : topology.exits(node)) {
      if (topology.is_server_switch(node) && topology.end_of(link) >= topology.gpus())
        throw InputError(
            "cable {} joins a server's switch to another switch; cable it only to GPUs",
            topology.name_of(link));
    }
  }
  const std::vector<std::uint32_t> islands = Graph(topology, perfect_health(topology)).islands();
  if (std::ranges::all_of(std::span(islands).first(topology.gpus()),
                          [](auto one) { return one == 0; }))
    return;
  if (const auto apart = path_lengths(topology, perfect_health(topology)).apart) {
    throw InputError("{} cannot reach {}{}; add a cable between their parts",
                     topology[apart->first].name, topology[apart->second].name,
                     topology.blueprint().gpus_relay ? "" : ", as GPUs do not relay");
  }
}

Blueprint from_file(const std::string& path, const TopologyTerms& terms, const LinkTerms& usual) {
  Blueprint blueprint = read_blueprint(read_source(path), usual);
  for (Cable& cable : blueprint.cables) {
    if (blueprint.nodes[cable.a].kind == NodeKind::server_switch ||
        blueprint.nodes[cable.b].kind == NodeKind::server_switch)
      continue;
    cable.terms = {terms.rate.value_or(cable.terms.rate),
                   terms.latency.value_or(cable.terms.latency)};
  }
  blueprint.name = path;
  at_place(path, [&] { check_whole(Topology(blueprint)); });
  recognise(blueprint);
  return blueprint;
}

void add_servers(Blueprint& blueprint, const TopologyTerms& terms) {
  if (std::ranges::count(blueprint.nodes, NodeKind::server_switch, &NodeInfo::kind) > 0)
    throw InputError("has servers already; leave out --server-gpus");
  const auto gpus =
      static_cast<Gpu>(std::ranges::count(blueprint.nodes, NodeKind::gpu, &NodeInfo::kind));
  const Node first =
      blueprint.add_nodes(NodeKind::server_switch, "server", (gpus - 1) / terms.server_gpus + 1);
  for (Gpu gpu = 0; gpu < gpus; ++gpu)
    blueprint.join(gpu, first + gpu / terms.server_gpus, {terms.server_rate});
  blueprint.gpus_per_server = terms.server_gpus;
}

std::uint32_t root_above(std::uint32_t count, std::uint32_t power) {
  std::uint32_t root = 2;
  while ((power == 2 ? root * root : root * root * root) < count) ++root;
  return root;
}

std::string fat_tree_for(std::uint32_t gpus) {
  std::array<std::uint32_t, 3> best{most_gpus + 1};
  for (std::uint32_t ports = 4; ports <= 128; ports += 2) {
    for (std::uint32_t pods = 2; pods <= ports; pods += 2) {
      const std::uint32_t size = pods * ports * ports / 4;
      if (ports % pods == 0 && size >= gpus) best = std::min(best, {size, ports, pods});
    }
  }
  return best[1] == best[2] ? fmt::format("fat-tree:{}", best[1])
                            : fmt::format("fat-tree:{},{}", best[1], best[2]);
}

}  // namespace

bool is_topology_name(const std::string& text) {
  if (std::error_code absent; std::filesystem::exists(text, absent)) return false;
  return text.find('/') == std::string::npos &&
         (text.find(':') != std::string::npos ||
          std::ranges::count(families, lowercase(text), &Family::name) > 0);
}

Topology open_topology(const std::string& text, const TopologyTerms& terms) {
  const LinkTerms usual{terms.rate.value_or(LinkTerms().rate), terms.latency.value_or(Duration())};
  Blueprint blueprint =
      !is_topology_name(text) ? from_file(text, terms, usual) : at_place(text, [&] {
        const auto [family, numbers] = parse_name(text);
        Blueprint built = family->build(numbers, usual);
        built.name = fmt::format("{}:{}", family->name, join(numbers, ","));
        if (family->build == ston) check_whole(Topology(built));
        return built;
      });
  if (terms.server_gpus > 1) at_place(text, [&] { add_servers(blueprint, terms); });
  return Topology(std::move(blueprint));
}

std::optional<Hardware> ston_hardware_of(const std::string& text) {
  if (!is_topology_name(text)) return {};
  return at_place(text, [&]() -> std::optional<Hardware> {
    const auto [family, numbers] = parse_name(text);
    if (family->build != ston) return {};
    return parse_hardware(numbers);
  });
}

Words one_of_each(std::uint32_t gpus) {
  const std::uint32_t side = std::max(root_above(gpus, 2), 3U);
  const std::uint32_t leaves = (side + 7) / 8 * 8;
  Words names{fat_tree_for(gpus), fmt::format("rail:{0},{1},{1}", leaves, (gpus - 1) / leaves + 1),
              fmt::format("zcube:{},2", root_above(gpus, 2))};
  if (const std::uint32_t base = root_above(gpus, 3); base * base * base <= most_gpus)
    names.push_back(fmt::format("zcube:{},3", base));
  names.insert(names.end(), {fmt::format("hypercube:{}", std::bit_width(gpus - 1)),
                             fmt::format("torus:{}x{}", side, std::max((gpus - 1) / side + 1, 3U)),
                             fmt::format("ston:{}", (gpus + 63) / 64)});
  return names;
}

}  // namespace rocelab::fabric
