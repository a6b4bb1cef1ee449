#include "fabric/topology/zcube.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace rocelab::fabric {
namespace {

/// Finds the exact bisection of a two-level ZCube. Its GPUs form a square of `base` by `base`, with
/// a switch for each row and each column. A cut is therefore determined by how many row switches
/// and column switches are in the first half. All such pairs of counts are tried.
///
/// A row and a column in opposite halves cost two cables: the one between their switches, and one
/// to the GPU that they share. A GPU that must be moved away from both of its switches, to balance
/// the halves, also costs two.
void set_bisection(Blueprint& blueprint, std::int64_t base, Rate rate) {
  const std::int64_t half = base * base / 2;
  // The best cut's cables, rows and columns, compared in that order.
  std::array<std::int64_t, 3> best{2 * base * base};
  for (std::int64_t rows = 0; rows <= base; ++rows) {
    for (std::int64_t columns = 0; columns <= base; ++columns) {
      // The GPUs with both switches in the first half, those with both in the second, and those of
      // either kind that must move to the other half to make the halves equal.
      const std::int64_t in_first = rows * columns;
      const std::int64_t in_second = (base - rows) * (base - columns);
      const auto moved =
          std::max({std::int64_t{0}, in_first - half, in_second - (base * base - half)});
      best = std::min(best, {2 * (base * base - in_first - in_second + moved), rows, columns});
    }
  }
  const auto [cables, rows, columns] = best;
  blueprint.bisection_bound = Rate{static_cast<std::uint64_t>(cables) * rate.bits_per_second};
  // Fill the best cut's first half: take the GPUs with both switches in it, then those with one,
  // then the rest, and keep the first `half` of them.
  for (const int switches_in_first : {2, 1, 0}) {
    for (Gpu gpu = 0; gpu < base * base; ++gpu) {
      if ((gpu / base < rows ? 1 : 0) + (gpu % base < columns ? 1 : 0) == switches_in_first)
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
  // The number of switches on each level.
  const auto level_size = static_cast<std::uint32_t>(gpus / base);
  // `place_value` is `base` to the power of `level`.
  for (std::uint32_t level = 0, place_value = 1; level < levels; ++level, place_value *= base) {
    const Node first =
        blueprint.add_nodes(NodeKind::fabric_switch, fmt::format("level{}", level), level_size);
    // The index of a GPU's switch is the GPU's index, in base `base`, without digit `level`.
    for (Gpu gpu = 0; gpu < gpus; ++gpu)
      blueprint.join(gpu, first + gpu / place_value / base * place_value + gpu % place_value, spec);
  }
  for (std::uint32_t level = 0, place_value = 1; level + 1 < levels; ++level, place_value *= base) {
    const auto first = static_cast<Node>(gpus) + level * level_size;
    for (std::uint32_t index = 0; index < level_size; ++index) {
      // The switch is cabled to `base` consecutive switches of the next level, from `above` on.
      // Their indices are `index` without digit `level`, followed by each possible lowest digit.
      const Node above = first + level_size + index / place_value / base * place_value * base +
                         index % place_value * base;
      for (Node other = above; other < above + base; ++other)
        blueprint.join(first + index, other, spec);
    }
  }
  if (levels == 2) set_bisection(blueprint, base, spec.rate);
  return blueprint;
}

}  // namespace rocelab::fabric
