#include "fabric/flow_simulation.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_map>

#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "fabric/bottlenecks.hpp"
#include "fabric/sharing.hpp"

namespace rocelab::fabric {
namespace {

/// The time that a transfer takes with a link to itself.
Nanoseconds work_of(const Transfer& transfer, Rate rate) {
  return Nanoseconds(8e9 * static_cast<double>(transfer.size.count) /
                     static_cast<double>(rate.bits_per_second));
}

/// Equal flows that start together keep their first rates: the first to end are those that hold no
/// other back.
std::vector<Nanoseconds> times_of_equals(const FlowSet& paths, std::size_t links,
                                         Nanoseconds work) {
  Sharing sharing(links);
  const std::vector<Sharing::Tier>& tiers = sharing.share(std::array{Sharing::Party{&paths}});
  std::vector<Nanoseconds> times(paths.paths().size());
  for (std::size_t flow = 0; flow < times.size(); ++flow)
    times[flow] = work / tiers[sharing.tier_of(0, flow)].level;
  return times;
}

std::vector<Nanoseconds> times_by_events(std::span<const Transfer> transfers, const FlowSet& paths,
                                         std::size_t links, Rate rate) {
  std::vector<std::uint32_t> waiting(transfers.size());
  std::iota(waiting.rbegin(), waiting.rend(), 0);
  std::ranges::stable_sort(waiting, std::greater(),
                           [&](std::uint32_t flow) { return transfers[flow].start; });
  std::vector<Nanoseconds> times(transfers.size());
  Bottlenecks network(paths, links);
  for (Nanoseconds now{};;) {
    throw_if_interrupted();
    for (; !waiting.empty() && transfers[waiting.back()].start <= now; waiting.pop_back()) {
      const Transfer& transfer = transfers[waiting.back()];
      if (transfer.size > Bytes()) network.add(waiting.back(), work_of(transfer, rate).count());
    }
    const Nanoseconds to_end(network.share());
    if (waiting.empty() && std::isinf(to_end.count())) return times;
    const bool starts = !waiting.empty() && transfers[waiting.back()].start - now <= to_end;
    const Nanoseconds step = starts ? transfers[waiting.back()].start - now : to_end;
    now = starts ? transfers[waiting.back()].start : now + step;
    for (const std::uint32_t flow : network.advance(step.count()))
      times[flow] = now - transfers[flow].start;
  }
}

}  // namespace

std::vector<Nanoseconds> completion_times(std::span<const Transfer> transfers, const FlowSet& paths,
                                          std::size_t links, const LinkTerms& terms) {
  const auto differ = [](const Transfer& one, const Transfer& other) {
    return one.size != other.size || one.start != other.start;
  };
  std::vector<Nanoseconds> times =
      !transfers.empty() && std::ranges::adjacent_find(transfers, differ) == transfers.end()
          ? times_of_equals(paths, links, work_of(transfers.front(), terms.rate))
          : times_by_events(transfers, paths, links, terms.rate);
  for (std::size_t flow = 0; flow < times.size(); ++flow) {
    for (const FlowSet::Stretch stretch : paths.paths()[flow])
      times[flow] += paths.stretches()[stretch].size() * Nanoseconds(terms.latency);
  }
  return times;
}

FlowSet paths_on(const Torus& torus, std::span<const Transfer> transfers) {
  FlowSet paths;
  paths.reserve(transfers.size());
  // A straight run of links is known by its first and its length.
  std::unordered_map<std::uint64_t, FlowSet::Stretch> known;
  const auto stretch_of = [&](std::span<const Link> run) {
    if (run.empty()) return FlowSet::none;
    const auto [entry, is_new] = known.try_emplace(std::uint64_t{run.front()} << 32 | run.size());
    if (is_new) entry->second = paths.add_stretch(run);
    return entry->second;
  };
  std::vector<Link> links;
  for (const Transfer& transfer : transfers) {
    links.clear();
    torus.route(transfer.source, transfer.destination, links);
    const auto turn =
        std::ranges::partition_point(links, [](Link link) { return link % Torus::directions < 2; });
    paths.add_flow({stretch_of({links.begin(), turn}), stretch_of({turn, links.end()})});
  }
  paths.index();
  return paths;
}

std::vector<Transfer> alltoall(std::uint32_t gpus, Bytes size) {
  if (gpus > FlowSet::largest_alltoall) {
    throw InputError("an AlltoAll among {} GPUs is past the limit of {}; use a smaller topology",
                     gpus, FlowSet::largest_alltoall);
  }
  std::vector<Transfer> transfers;
  transfers.reserve(std::size_t{gpus} * gpus);
  for (Gpu source = 0; source < gpus; ++source) {
    for (Gpu destination = 0; destination < gpus; ++destination) {
      if (source != destination) transfers.push_back({source, destination, size});
    }
  }
  return transfers;
}

}  // namespace rocelab::fabric
