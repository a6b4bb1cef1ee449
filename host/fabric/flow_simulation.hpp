#pragma once

#include "fabric/flow_set.hpp"
#include "wire/units.hpp"

namespace rocelab::fabric {

/// Times are not whole picoseconds here, since a flow's rate is any fraction of its link's.
using Nanoseconds = std::chrono::duration<double, std::nano>;

struct Transfer {
  Gpu source = 0;
  Gpu destination = 0;
  Bytes size;
  Nanoseconds start{};
};

struct LinkTerms {
  Rate rate = gbps(200);
  /// It adds once for each link of a path, and changes no rate.
  Duration latency{};
};

/// Plays flows under max-min fair sharing, which is made anew whenever one starts or ends. Returns
/// the time from each one's start to its last byte. `paths` has the path of each transfer, in their
/// order, and none is empty.
std::vector<Nanoseconds> completion_times(std::span<const Transfer> transfers, const FlowSet& paths,
                                          std::size_t links, const LinkTerms& terms);

FlowSet paths_on(const Torus& torus, std::span<const Transfer> transfers);

/// One for each ordered pair. Throws InputError past the limit.
std::vector<Transfer> alltoall(std::uint32_t gpus, Bytes size);

}  // namespace rocelab::fabric
