#include "mechanisms/reordering/traits.hpp"
#include "probing/capacity_search.hpp"
#include "probing/experiment.hpp"
#include "probing/psn_gaps.hpp"

namespace rocelab {
namespace {

/// Searches for the most packets past a gap that need no retransmission once the gap is filled.
Measurement measure_reorder_window(ReceiverLink& link) {
  std::vector<Evidence> evidence;
  const std::uint32_t window =
      search_capacity(/*first=*/1, most_packets_past_gap(), [&](std::uint32_t packets) {
        KeptPackets kept = count_kept(link, packets);
        evidence = std::move(kept.evidence);
        return kept.packets;
      });
  if (window == most_packets_past_gap()) return Measurement::exactly(Beyond{}, evidence);
  return Measurement::exactly(Count{window}, evidence);
}

/// Leaves a gap open, and waits for a NAK. Several packets follow the gap, since a receiver may
/// tolerate a little reordering, but too few to fill the window, which draws a NAK from any
/// receiver.
Measurement classify_gap_handling(ReceiverLink& link, const Measurement& window) {
  constexpr std::int64_t most_packets = 16;
  constexpr int trials = 3;
  const auto* const count = std::get_if<Count>(&window.interval.low);
  const bool keeps = count == nullptr || count->number > 0;
  const auto packets = static_cast<std::uint32_t>(
      keeps && count != nullptr ? std::clamp<std::int64_t>(count->number / 2, 1, most_packets)
                                : most_packets);
  std::vector<Evidence> evidence = window.evidence;
  const auto result = [&](std::string_view name) {
    return Measurement::exactly(choice_named(trait::receiver_out_of_order, name), evidence);
  };
  for (int trial = 0; trial < trials; ++trial) {
    const GapTrial gap = open_gap(link, packets);
    link.recover_losses();
    if (!gap.nak) continue;
    evidence.push_back(evidence_of(gap.first_past_gap));
    evidence.push_back(evidence_of(*gap.nak));
    return result(keeps ? "keep" : "drop");
  }
  if (keeps) return result("accept");
  throw Unmeasurable("the receiver drops the packets past a gap, and sends no NAK for them",
                     if_device_is_cause(link.rig(), Absence::unknown_behaviour));
}

Fingerprint measure_reordering(Rig& receiver) {
  ReceiverLink link(receiver, {});
  link.warm_up();
  const Measurement window = measure_reorder_window(link);
  const Measurement handling = attempt([&] { return classify_gap_handling(link, window); });
  link.finish();
  return {{trait::receiver_out_of_order, handling}, {trait::receiver_reorder_window, window}};
}

}  // namespace

std::vector<Experiment> reordering_experiments() {
  return {{.traits = {trait::receiver_out_of_order, trait::receiver_reorder_window},
           .perform = measure_reordering,
           .traffic = "The tester skips a PSN, sends up to 4,097 small WRITEs, and then fills the "
                      "gap."}};
}

}  // namespace rocelab
