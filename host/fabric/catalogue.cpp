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

Blueprint torus(const Words& numbers, const LinkSpec& spec) {
  const Torus sides = Torus::parse(numbers[0]);
  return blueprint_of(
      Grid{{.size = sides.width(), .spec = spec}, {.size = sides.height(), .spec = spec}});
}

Blueprint hypercube(const Words& numbers, const LinkSpec& spec) {
  return blueprint_of(Grid(parse_count(numbers[0], 1, std::countr_zero(max_gpus)), {.spec = spec}));
}

Blueprint named_zcube(const Words& numbers, const LinkSpec& spec) {
  return zcube(parse_count(numbers[0], 2), parse_count(numbers[1], 1, std::countr_zero(max_gpus)),
               spec);
}

/// A fat-tree with fewer pods than ports has fewer cores, and parallel cables from each pod to each
/// core.
Blueprint fat_tree(const Words& numbers, const LinkSpec& spec) {
  const std::uint32_t ports = parse_count(numbers[0], 2, 256);
  const std::uint32_t pods = numbers.size() > 1 ? parse_count(numbers[1], 2, ports) : ports;
  if (ports % 2 != 0) throw InputError("half of a switch's ports are uplinks; use an even number");
  if (ports % pods != 0 || pods % 2 != 0)
    throw InputError("the pods cannot share the cores evenly; use an even divisor of {}", ports);
  // Pods, leaves and spines per pod, cores per plane, GPUs per leaf, link specs, and bundles.
  return blueprint_of(Clos{
      pods, ports / 2, ports / 2, pods / 2, ports / 2, {spec, spec, spec}, {1, 1, ports / pods}});
}

/// A leaf-spine network from the numbers "leaves,spines,GPUs per leaf".
Clos two_tiers(const Words& numbers, const LinkSpec& spec) {
  return {1, parse_count(numbers[0], 2), parse_count(numbers[1], 1),
          0, parse_count(numbers[2], 1), {spec, spec, spec}};
}

Blueprint leaf_spine(const Words& numbers, const LinkSpec& spec) {
  return blueprint_of(two_tiers(numbers, spec));
}

Blueprint rail(const Words& numbers, const LinkSpec& spec) {
  Clos clos = two_tiers(numbers, spec);
  clos.rails = numbers.size() > 3 ? parse_count(numbers[3], 1) : 8;
  if (clos.leaves_per_pod % clos.rails != 0)
    throw InputError("each of {0} rails needs its own leaves; use a multiple of {0}", clos.rails);
  return blueprint_of(clos);
}

Blueprint ston(const Words& numbers, const LinkSpec& spec) {
  const Hardware hardware = parse_hardware(numbers);
  return blueprint_of(hardware, initial_wiring(hardware), spec);
}

/// A built-in kind of topology, and the numbers that follow the colon in its name.
struct Family {
  std::string_view name;
  std::size_t min_numbers;
  std::size_t max_numbers;
  std::string_view usage;
  Blueprint (*build)(const Words&, const LinkSpec&);
};

constexpr auto families = std::to_array<Family>({
    {"torus", 1, 1, "two sides, as in torus:8x8", torus},
    {"hypercube", 1, 1, "its dimensions, as in hypercube:12", hypercube},
    {"zcube", 2, 2, "a base and its levels, as in zcube:32,2", named_zcube},
    {"fat-tree", 1, 2, "the ports per switch and optionally the pods, as in fat-tree:16", fat_tree},
    {"leaf-spine", 3, 3, "the leaves, spines and GPUs per leaf, as in leaf-spine:32,16,16",
     leaf_spine},
    {"rail", 3, 4, "the leaves, spines, GPUs per leaf and optional rails, as in rail:32,16,16,8",
     rail},
    {"ston", 1, 3, "the supernodes and optionally torus and ports, as in ston:38,8x8,16", ston},
});

std::pair<const Family*, Words> parse_name(const std::string& text) {
  Words names;
  for (const Family& family : families) names.emplace_back(family.name);
  const std::size_t colon = text.find(':');
  std::string name = lowercase(trim(text.substr(0, colon)));
  std::ranges::replace(name, '_', '-');
  const Family& family = families.at(choose(name, names));
  Words numbers = colon == std::string::npos ? Words() : split(text.substr(colon + 1), ',');
  if (numbers.size() < family.min_numbers || numbers.size() > family.max_numbers)
    throw InputError("write {}", family.usage);
  return {&family, std::move(numbers)};
}

/// If a file's topology is a torus, a hypercube or a Clos, gives it that family's routing rule and
/// known bisection.
void recognise_family(Blueprint& blueprint) {
  const Topology topology(blueprint);
  const auto adopt = [&](const Blueprint& known) {
    std::tie(blueprint.torus, blueprint.is_hypercube, blueprint.bisection_bound,
             blueprint.known_half) =
        std::tie(known.torus, known.is_hypercube, known.bisection_bound, known.known_half);
  };
  if (const std::optional<Grid> grid = as_grid(topology))
    adopt(blueprint_of(*grid));
  else if (const std::optional<Clos> clos = as_clos(topology))
    adopt(blueprint_of(*clos));
  else
    adopt({});
}

/// Throws InputError unless the topology has a valid size and every GPU can reach every other.
void check_connected(const Topology& topology) {
  if (topology.gpus() < 2)
    throw InputError("has {} GPUs; a fabric needs at least two", topology.gpus());
  if (topology.gpus() > max_gpus)
    throw InputError("is past the limit of {} GPUs; use a smaller topology", max_gpus);
  for (Node node = 0; node < topology.nodes(); ++node) {
    if (topology.out_links(node).empty())
      throw InputError("{} has no cable; add one, or remove the node", topology[node].name);
    for (const Link link : topology.out_links(node)) {
      if (topology.is_server_switch(node) && topology.end_of(link) >= topology.gpus())
        throw InputError(
            "cable {} joins a server's switch to another switch; cable it only to GPUs",
            topology.name_of(link));
    }
  }
  // If GPUs relay and all are in one connected component, the costly all-pairs search is not
  // needed.
  const std::vector<std::uint32_t> components =
      Graph(topology, perfect_health(topology)).components();
  if (std::ranges::all_of(std::span(components).first(topology.gpus()),
                          [](auto component) { return component == 0; }))
    return;
  if (const auto disconnected = path_lengths(topology, perfect_health(topology)).disconnected) {
    throw InputError("{} cannot reach {}{}; add a cable to connect them",
                     topology[disconnected->first].name, topology[disconnected->second].name,
                     topology.blueprint().gpus_relay ? "" : ", since GPUs do not relay");
  }
}

Blueprint from_file(const std::string& path, const TopologyOptions& options,
                    const LinkSpec& default_link) {
  Blueprint blueprint = read_blueprint(read_source(path), default_link);
  for (Cable& cable : blueprint.cables) {
    if (blueprint.nodes[cable.a].kind == NodeKind::server_switch ||
        blueprint.nodes[cable.b].kind == NodeKind::server_switch)
      continue;
    cable.spec = {options.rate.value_or(cable.spec.rate),
                  options.latency.value_or(cable.spec.latency)};
  }
  blueprint.name = path;
  at_place(path, [&] { check_connected(Topology(blueprint)); });
  recognise_family(blueprint);
  return blueprint;
}

void add_servers(Blueprint& blueprint, const TopologyOptions& options) {
  if (std::ranges::count(blueprint.nodes, NodeKind::server_switch, &NodeInfo::kind) > 0)
    throw InputError("has servers already; leave out --server-gpus");
  const auto gpus =
      static_cast<Gpu>(std::ranges::count(blueprint.nodes, NodeKind::gpu, &NodeInfo::kind));
  const Node first =
      blueprint.add_nodes(NodeKind::server_switch, "server", (gpus - 1) / options.server_gpus + 1);
  for (Gpu gpu = 0; gpu < gpus; ++gpu)
    blueprint.join(gpu, first + gpu / options.server_gpus, {options.server_rate});
  blueprint.gpus_per_server = options.server_gpus;
}

/// The square or cube root of `count`, rounded up, and at least 2.
std::uint32_t ceil_root(std::uint32_t count, std::uint32_t power) {
  std::uint32_t root = 2;
  while ((power == 2 ? root * root : root * root * root) < count) ++root;
  return root;
}

/// The name of the smallest fat-tree with at least this many GPUs.
std::string fat_tree_for(std::uint32_t gpus) {
  // The best candidate's GPUs, ports and pods, compared in that order.
  std::array<std::uint32_t, 3> best{max_gpus + 1};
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
  if (std::error_code ignored; std::filesystem::exists(text, ignored)) return false;
  return text.find('/') == std::string::npos &&
         (text.find(':') != std::string::npos ||
          std::ranges::count(families, lowercase(text), &Family::name) > 0);
}

Topology open_topology(const std::string& text, const TopologyOptions& options) {
  const LinkSpec default_link{options.rate.value_or(LinkSpec().rate),
                              options.latency.value_or(Duration())};
  Blueprint blueprint =
      !is_topology_name(text) ? from_file(text, options, default_link) : at_place(text, [&] {
        const auto [family, numbers] = parse_name(text);
        Blueprint built = family->build(numbers, default_link);
        built.name = fmt::format("{}:{}", family->name, join(numbers, ","));
        if (family->build == ston) check_connected(Topology(built));
        return built;
      });
  if (options.server_gpus > 1) at_place(text, [&] { add_servers(blueprint, options); });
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

Words one_of_each_family(std::uint32_t gpus) {
  const std::uint32_t side = std::max(ceil_root(gpus, 2), 3U);
  // The leaves must be a multiple of the default 8 rails. A default STON supernode has 64 GPUs.
  const std::uint32_t leaves = (side + 7) / 8 * 8;
  Words names{fat_tree_for(gpus), fmt::format("rail:{0},{1},{1}", leaves, (gpus - 1) / leaves + 1),
              fmt::format("zcube:{},2", ceil_root(gpus, 2))};
  if (const std::uint32_t base = ceil_root(gpus, 3); base * base * base <= max_gpus)
    names.push_back(fmt::format("zcube:{},3", base));
  names.insert(names.end(), {fmt::format("hypercube:{}", std::bit_width(gpus - 1)),
                             fmt::format("torus:{}x{}", side, std::max((gpus - 1) / side + 1, 3U)),
                             fmt::format("ston:{}", (gpus + 63) / 64)});
  return names;
}

}  // namespace rocelab::fabric
