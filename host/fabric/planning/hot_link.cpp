#include "fabric/planning/hot_link.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/error.hpp"

namespace rocelab::fabric {
namespace {

/// Flows whose sizes, times and starts differ by less than `grain` make one stream.
std::vector<Stream> streams_of(const Played& played, double grain) {
  const Nanoseconds first = std::ranges::min(played.passers, {}, &Passer::start).start;
  struct Sums {
    std::uint32_t job = 0;
    double flows = 0;
    double bytes = 0;
    double bits_per_second = 0;
    Nanoseconds start{};
  };
  std::map<std::array<long, 4>, Sums> bands;
  for (const auto& [job, bytes, start, duration] : played.passers) {
    Sums& sums = bands[{std::lround((start - first) / played.makespan / grain), grain < 1 ? job : 0,
                        std::lround(std::log(bytes) / grain),
                        std::lround(std::log(duration.count()) / grain)}];
    sums = {job, sums.flows + 1, sums.bytes + bytes,
            sums.bits_per_second + 8e9 * bytes / duration.count(), sums.start + start - first};
  }
  std::vector<Stream> streams;
  streams.reserve(bands.size());
  for (const auto& [key, sums] : bands) {
    streams.push_back({played.jobs[sums.job].name,
                       static_cast<std::uint64_t>(sums.flows),
                       {static_cast<std::uint64_t>(std::llround(sums.bytes / sums.flows))},
                       sums.bits_per_second / sums.flows,
                       sums.start / sums.flows});
  }
  return streams;
}

}  // namespace

Exported export_link(const Topology& topology, const Demand& demand, PlayTerms terms, Link link,
                     Rate tester) {
  terms.simulation.watched = link;
  Played played = play(topology, demand, terms);
  std::erase_if(played.passers, [](const Passer& passer) {
    return passer.bytes < 1 || std::isinf(passer.duration.count());
  });
  if (played.passers.empty())
    throw InputError("no flow crosses {}; choose another link", topology.name_of(link));
  std::vector<Stream> streams;
  for (int coarseness = 0; streams.empty() || streams.size() > Exported::most_streams; ++coarseness)
    streams = streams_of(played, std::ldexp(1e-4, coarseness));
  return scenario_of(
      streams, fmt::format("The traffic on {} of {}", topology.name_of(link), topology.name()),
      tester);
}

}  // namespace rocelab::fabric
