#pragma once

#include <sstream>

#include <fmt/format.h>

#include "fabric/simulation/flow_simulation.hpp"
#include "support/shell.hpp"

namespace rocelab::test {

using LinkLists = std::vector<std::vector<fabric::Link>>;

inline fabric::Traffic in_one_stage(const std::vector<fabric::Transfer>& transfers) {
  return {transfers, {{static_cast<std::uint32_t>(transfers.size())}}, {"job"}};
}

/// SimGrid cannot split a flow, so the routing must not.
inline LinkLists links_of(fabric::Routing& routing, std::span<const fabric::Transfer> transfers) {
  LinkLists paths;
  for (const fabric::Transfer& flow : transfers) {
    paths.emplace_back();
    for (const fabric::LinkShare& use :
         routing.route({flow.source, flow.destination, flow.qp}).link_shares(flow.source))
      paths.back().push_back(use.link);
  }
  return paths;
}

struct SimGridRun {
  /// Of the simulation alone, without reading the flows or building the platform.
  double seconds = 0;
  std::vector<fabric::Nanoseconds> times;
};

inline SimGridRun in_simgrid(std::span<const fabric::Transfer> transfers, const LinkLists& paths,
                             Rate rate) {
  std::string text = fmt::format("{}\n", rate.bits_per_second / 8);
  for (std::size_t flow = 0; flow < transfers.size(); ++flow) {
    const fabric::Transfer& one = transfers[flow];
    text += fmt::format("g{} g{} {} {} {} {}\n", one.source, one.destination, one.start / 1s,
                        one.size.count, paths[flow].size(), fmt::join(paths[flow], " "));
  }
  const Scratch scratch;
  const Finished finished =
      execute({SIMGRID_TIMES, scratch.write("flows", text), "--cfg=network/model:CM02",
               "--cfg=network/crosstraffic:0", "--cfg=network/TCP-gamma:0",
               "--cfg=contexts/stack-size:128", "--cfg=contexts/guard-size:0"});
  SimGridRun run;
  std::istringstream lines(finished.out);
  lines >> run.seconds;
  for (double seconds = 0; lines >> seconds;) run.times.emplace_back(1e9 * seconds);
  if (run.times.size() != transfers.size())
    throw std::runtime_error("SimGrid failed: " + finished.err);
  return run;
}

}  // namespace rocelab::test
