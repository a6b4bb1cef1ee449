#pragma once

#include <nlohmann/json.hpp>

#include "common/random.hpp"
#include "fabric/catalogue.hpp"
#include "support/checks.hpp"
#include "support/program.hpp"

namespace rocelab::fabric {

/// The result of `rocelab fabric` with these words, which must end with this status.
inline nlohmann::json ask(const std::string& words, int status = 0) {
  const test::Finished finished = test::rocelab(words_of("fabric " + words + " --json"));
  EXPECT_EQ(finished.status, status) << words << "\n" << finished.err;
  return finished.json();
}

inline std::string refusal_of(const std::string& words) { return ask(words, 2).dump(); }

/// Connected, with unlike rates and latencies, twin cables, and GPUs of one or two ports.
inline Topology random_topology(std::uint64_t seed) {
  Random random(seed);
  const auto below = [&](std::uint32_t end) {
    return static_cast<std::uint32_t>(random.next() % end);
  };
  const auto terms = [&] { return LinkSpec{gbps(25 << below(4)), below(3) * Duration(100ns)}; };
  Blueprint blueprint{.name = "random", .gpus_relay = seed % 3 == 0};
  const std::uint32_t gpus = 4 + below(10);
  const std::uint32_t switches = 2 + below(7);
  blueprint.add_nodes(NodeKind::gpu, "gpu", gpus);
  blueprint.add_nodes(NodeKind::fabric_switch, "switch", switches);
  for (Node node = 1; node < switches; ++node) {
    for (std::uint32_t cable = 0, count = 1 + below(3); cable < count; ++cable)
      blueprint.join(gpus + node, gpus + below(node), terms());
  }
  for (Gpu gpu = 0; gpu < gpus; ++gpu) {
    for (std::uint32_t cable = 0, count = 1 + below(2); cable < count; ++cable)
      blueprint.join(gpu, gpus + below(switches), terms());
  }
  return Topology(blueprint);
}

}  // namespace rocelab::fabric
