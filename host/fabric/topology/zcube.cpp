#include "fabric/topology/zcube.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace rocelab::fabric {
namespace {

/// With two levels the GPUs make a square, with a switch for each row and each column. Put some
/// rows' and columns' switches on one side: a row and a column on unlike sides cost their own cable
/// and one of their GPU's, and each GPU that the balance takes from both its switches costs two.
void note_bisection(Blueprint& blueprint, std::int64_t side, Rate rate) {
  const std::int64_t half = side * side / 2;
  std::array<std::int64_t, 3> best{2 * side * side};
  for (std::int64_t rows = 0; rows <= side; ++rows) {
    for (std::int64_t columns = 0; columns <= side; ++columns) {
      const std::int64_t inside = rows * columns;
      const std::int64_t outside = (side - rows) * (side - columns);
      const auto taken = std::max({std::int64_t{0}, inside - half, outside - (side * side - half)});
      best = std::min(best, {2 * (side * side - inside - outside + taken), rows, columns});
    }
  }
  const auto [cables, rows, columns] = best;
  blueprint.bisection_floor = Rate{static_cast<std::uint64_t>(cables) * rate.bits_per_second};
  for (const int switches_inside : {2, 1, 0}) {
    for (Gpu gpu = 0; gpu < side * side; ++gpu) {
      if ((gpu / side < rows ? 1 : 0) + (gpu % side < columns ? 1 : 0) == switches_inside)
        blueprint.narrow_half.push_back(gpu);
    }
  }
  blueprint.narrow_half.resize(static_cast<std::size_t>(half));
}

}  // namespace

Blueprint zcube(std::uint32_t base, std::uint32_t levels, const LinkTerms& terms) {
  std::uint64_t gpus = 1;
  for (std::uint32_t level = 0; level < levels; ++level)
    gpus = std::min<std::uint64_t>(gpus * base, most_gpus + 1);
  Blueprint blueprint;
  blueprint.add_nodes(NodeKind::gpu, "gpu", gpus);
  const auto each = static_cast<std::uint32_t>(gpus / base);
  for (std::uint32_t level = 0, low = 1; level < levels; ++level, low *= base) {
    const Node first =
        blueprint.add_nodes(NodeKind::fabric_switch, fmt::format("level{}", level), each);
    for (Gpu gpu = 0; gpu < gpus; ++gpu)
      blueprint.join(gpu, first + gpu / low / base * low + gpu % low, terms);
  }
  for (std::uint32_t level = 0, low = 1; level + 1 < levels; ++level, low *= base) {
    const auto first = static_cast<Node>(gpus) + level * each;
    for (std::uint32_t own = 0; own < each; ++own) {
      const Node above = first + each + own / low / base * low * base + own % low * base;
      for (Node other = above; other < above + base; ++other)
        blueprint.join(first + own, other, terms);
    }
  }
  if (levels == 2) note_bisection(blueprint, base, terms.rate);
  return blueprint;
}

}  // namespace rocelab::fabric
