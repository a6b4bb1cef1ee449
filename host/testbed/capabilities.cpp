#include "testbed/capabilities.hpp"

#include <algorithm>

namespace rocelab {
namespace {

struct Requirement {
  bool is_met = false;
  const char* reason = "";
};

Requirement requirement_of(Need need, const Capabilities& bench) {
  switch (need) {
    case Need::any_dscp:
      return {!bench.dscp, "the experiment uses several DSCPs; remove tester.dscp if that is safe"};
    case Need::direct_cable:
      return {bench.direct_cable,
              "a switch on the path hides the device's behaviour; cable it straight to the tester"};
    case Need::precise_timestamps:
      return {bench.precise_timestamps,
              "too coarse a clock: through a Linux interface, the tester cannot time its frames "
              "closely enough; use a card"};
    case Need::pause_frames:
      return {bench.pause_frames, "the tester's NIC does not pass on pause frames; use a card"};
    case Need::jumbo_frames:
      return {bench.jumbo_frames,
              "a Linux interface may itself refuse the largest frames; use a card, or a NIC that "
              "DPDK drives"};
    case Need::full_rate_sender:
      return {bench.direct_cable || (bench.precise_timestamps && bench.may_stall &&
                                     bench.max_rate.value_or(bench.rate) >= bench.rate),
              "the sender would stream at its line rate through the shared switch; cable it "
              "straight to the tester, or use a card or DPDK with allow_stalls = true and max_rate "
              "= \"unlimited\""};
    case Need::stalls:
      return {bench.may_stall,
              "the experiment can make a real port pause; if that is safe, add allow_stalls = true "
              "to the bench's [tester]"};
  }
  return {};
}

}  // namespace

std::uint32_t Capabilities::mtu(std::uint32_t wanted) const {
  const auto found = std::ranges::lower_bound(mtus, wanted);
  return found != mtus.end() ? *found : mtus.back();
}

std::optional<std::string> unmet_need(std::span<const Need> needs, const Capabilities& bench) {
  for (const Need need : needs) {
    const auto [is_met, reason] = requirement_of(need, bench);
    if (!is_met) return reason;
  }
  return {};
}

}  // namespace rocelab
