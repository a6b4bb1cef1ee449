#pragma once

#include <sstream>

#include <fmt/format.h>

#include "fabric/flow_simulation.hpp"
#include "support/program.hpp"

namespace rocelab::test {

struct SimGridRun {
  /// Of the simulation alone, without reading the flows or building the platform.
  double seconds = 0;
  std::vector<fabric::Nanoseconds> times;
};

inline SimGridRun in_simgrid(std::span<const fabric::Transfer> transfers,
                             const fabric::FlowSet& paths, Rate rate) {
  std::string text = fmt::format("{}\n", rate.bits_per_second / 8);
  for (std::size_t flow = 0; flow < transfers.size(); ++flow) {
    std::vector<fabric::Link> links;
    paths.for_each_link(flow, [&](fabric::Link link) { links.push_back(link); });
    const auto& [source, destination, size, start] = transfers[flow];
    text += fmt::format("g{} g{} {} {} {} {}\n", source, destination, start / 1s, size.count,
                        links.size(), fmt::join(links, " "));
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
