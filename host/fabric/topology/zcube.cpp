#include "fabric/topology/zcube.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace rocelab::fabric {
namespace {

/// Finds the exact bisection of a two-level ZCube. Its GPUs form a square, with a switch for each
/// row and each column, so a cut is determined by how many row switches and column switches are on
/// the first side. All such pairs of counts are tried.
///
/// A row and a column on opposite sides cost two cables: the one between their switches, and one to
/// the GPU that they share. A GPU that must be moved away from both of its switches, to balance the
/// halves, also costs two.
void set_bisection(Blueprint& blueprint, std::int64_t side, Rate rate) {
  const std::int64_t half = side * side / 2;
  // The best cut's cables, rows and columns, compared in that order.
  std::array<std::int64_t, 3> best{2 * side * side};
  for (std::int64_t rows = 0; rows <= side; ++rows) {
    for (std::int64_t columns = 0; columns <= side; ++columns) {
      // The GPUs with both switches on the first side, those with both on the second, and those of
      // either kind that must change sides to balance the halves.
      const std::int64_t inside = rows * columns;
      const std::int64_t outside = (side - rows) * (side - columns);
      const auto moved = std::max({std::int64_t{0}, inside - half, outside - (side * side - half)});
      best = std::min(best, {2 * (side * side - inside - outside + moved), rows, columns});
    }
  }
  const auto [cables, rows, columns] = best;
  blueprint.bisection_bound = Rate{static_cast<std::uint64_t>(cables) * rate.bits_per_second};
  // List first the GPUs with both switches on the first side, then those with one, then the rest.
  for (const int switches_inside : {2, 1, 0}) {
    for (Gpu gpu = 0; gpu < side * side; ++gpu) {
      if ((gpu / side < rows ? 1 : 0) + (gpu % side < columns ? 1 : 0) == switches_inside)
        blueprint.known_half.push_back(gpu);
    }
  }
  blueprint.known_half.resize(static_cast<std::size_t>(half));
}

}  // namespace

Blueprint zcube(std::uint32_t base, std::uint32_t levels, const LinkSpec& spec) {
  std::uint64_t gpus = 1;
  for (std::uint32_t level = 0; level < levels; ++level)
    gpus = std::min<std::uint64_t>(gpus * base, max_gpus + 1);
  Blueprint blueprint;
  blueprint.add_nodes(NodeKind::gpu, "gpu", gpus);
  const auto level_switches = static_cast<std::uint32_t>(gpus / base);
  // `place_value` is `base` to the power of `level`.
  for (std::uint32_t level = 0, place_value = 1; level < levels; ++level, place_value *= base) {
    const Node first =
        blueprint.add_nodes(NodeKind::fabric_switch, fmt::format("level{}", level), level_switches);
    for (Gpu gpu = 0; gpu < gpus; ++gpu)
      blueprint.join(gpu, first + gpu / place_value / base * place_value + gpu % place_value, spec);
  }
  for (std::uint32_t level = 0, place_value = 1; level + 1 < levels; ++level, place_value *= base) {
    const auto first = static_cast<Node>(gpus) + level * level_switches;
    for (std::uint32_t index = 0; index < level_switches; ++index) {
      // The switch is cabled to `base` consecutive switches of the next level, starting at `above`.
      const Node above = first + level_switches + index / place_value / base * place_value * base +
                         index % place_value * base;
      for (Node other = above; other < above + base; ++other)
        blueprint.join(first + index, other, spec);
    }
  }
  if (levels == 2) set_bisection(blueprint, base, spec.rate);
  return blueprint;
}

}  // namespace rocelab::fabric
