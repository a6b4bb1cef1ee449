#include "engine/dpdk/timing.hpp"

#include "common/error.hpp"

namespace rocelab {

Words pacing_names() { return {"scheduled", "filler", "tsc"}; }

Timing Timing::of(const NicFacts& nic, std::optional<Pacing> wanted, bool may_fill) {
  const bool physical = nic.kind == NicFacts::Kind::physical;
  const Pacing best = nic.has_tx_scheduling  ? Pacing::scheduled
                      : physical && may_fill ? Pacing::filler
                                             : Pacing::tsc;
  const Pacing pacing = wanted.value_or(best);
  if (pacing == Pacing::scheduled && !nic.has_tx_scheduling) {
    throw InputError(
        "tester.pacing: {} cannot hold frames until their time; remove the key, or on a ConnectX-6 "
        "Dx add tx_pp=500 to tester.device",
        nic.name);
  }
  if (pacing == Pacing::filler && !physical)
    throw InputError("tester.pacing: {} has no wire to fill; remove the key", nic.name);

  if (!physical) {
    const bool kernel = nic.kind == NicFacts::Kind::kernel;
    return {.lead = 5us,
            .resolution = 5us,
            .host_latency = 100us,
            .max_poll_gap = 50ms,
            .idle_sleep = kernel ? Duration(50us) : Duration()};
  }
  // A frame takes about a microsecond to cross PCIe. Only the NIC's own timestamps and scheduling
  // remove that uncertainty.
  const bool by_nic = nic.has_rx_timestamps && pacing == Pacing::scheduled;
  return {.pacing = pacing,
          .lead = pacing == Pacing::tsc ? 5us : 20us,
          .margin = pacing == Pacing::scheduled ? 5us : 0us,
          .resolution = by_nic ? Duration(1us) : Duration(2us),
          .host_latency = 10us,
          .max_poll_gap = 100us,
          .must_keep_rate = true,
          .max_filler_stream = 100ms};
}

}  // namespace rocelab
