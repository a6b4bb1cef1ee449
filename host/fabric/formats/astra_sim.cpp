#include <cmath>

#include <yaml-cpp/yaml.h>

#include "fabric/formats/topology_formats.hpp"
#include "fabric/topology/grid.hpp"

namespace rocelab::fabric {
namespace {

/// ASTRA-sim gives bandwidth in GB/s, where a GB is 2^30 bytes.
constexpr double bits_in_gb = 8.0 * (1 << 30);

Grid grid_in(const YAML::Node& file, const std::string& path) {
  Grid grid;
  const auto read = [&](const char* key, auto set_field) {
    const YAML::Node list = file[key];
    if (!list)
      throw InputError("{}: has no key \"{}\"; add a list with an entry for each dimension", path,
                       key);
    const std::string place = fmt::format("{}:{}: {}", path, list.Mark().line + 1, key);
    if (grid.empty()) grid.resize(list.size());
    if (!list.IsSequence() || list.size() != grid.size() || grid.empty())
      throw InputError("{}: must be a list in brackets, with an entry for each dimension", place);
    for (std::size_t index = 0; index < grid.size(); ++index)
      at_place(place, [&] { set_field(grid[index], list[index].Scalar()); });
  };
  read("topology", [](Dimension& axis, const std::string& text) {
    using enum Dimension::Shape;
    axis.shape = std::array{ring, star, full}[choose(text, {"ring", "switch", "fullyconnected"})];
  });
  read("npus_count", [](Dimension& axis, const std::string& text) {
    axis.size = parse_count(text, 1, max_gpus);
  });
  read("bandwidth", [](Dimension& axis, const std::string& text) {
    axis.spec.rate = {
        static_cast<std::uint64_t>(std::llround(parse_number(text, 1e-6, 1e4) * bits_in_gb))};
  });
  read("latency", [](Dimension& axis, const std::string& text) {
    axis.spec.latency = Duration(std::llround(parse_number(text, 0, 1e9) * 1000));
  });
  std::erase_if(grid, [](const Dimension& axis) { return axis.size == 1; });
  if (grid.empty())
    throw InputError("{}: \"npus_count\" gives only one GPU; a fabric needs two", path);
  return grid;
}

}  // namespace

Blueprint read_astra_sim(const Source& source) {
  try {
    const Grid grid = grid_in(YAML::Load(source.text), source.path);
    return at_place(source.path, [&] { return blueprint_of(grid); });
  } catch (const YAML::Exception& error) {
    throw InputError("{}:{}: is not YAML: {}; correct it", source.path, error.mark.line + 1,
                     error.msg);
  }
}

FormattedFile write_astra_sim(const Topology& topology) {
  const std::optional<Grid> grid = as_grid(topology);
  if (!grid || (!topology.blueprint().gpus_relay && grid->size() > 1))
    throw InputError(
        "{} is not a grid of rings, switches or cliques, as ASTRA-sim needs; write GraphML",
        topology.name());
  // The values of the four keys, in the order in which they are written.
  std::array<Words, 4> lists;
  for (const auto& [shape, size, spec] : *grid) {
    lists[0].emplace_back(
        std::array{"Ring", "Switch", "FullyConnected"}.at(static_cast<std::size_t>(shape)));
    lists[1].push_back(std::to_string(size));
    lists[2].push_back(
        fmt::format("{}", static_cast<double>(spec.rate.bits_per_second) / bits_in_gb));
    lists[3].push_back(in_ns(spec.latency));
  }
  return {fmt::format(
      "topology: [ {} ]\nnpus_count: [ {} ]\nbandwidth: [ {} ]  # 2^30 bytes a second\nlatency: [ "
      "{} ]  # ns\n",
      join(lists[0], ", "), join(lists[1], ", "), join(lists[2], ", "), join(lists[3], ", "))};
}

}  // namespace rocelab::fabric
