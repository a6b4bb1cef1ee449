#include "probes/sender_dcqcn.hpp"

namespace rocelab::dcqcn {
namespace {

constexpr std::size_t frames = 64;
/// Within the shortest time between increases.
constexpr Duration soon = 40us;

/// Whether a CNP to the first of three QPs slows `other`. Only one QP sends at a time, so that even
/// a shallow cut shows, which a share of the link would hide.
Measurement slows(Rig& sender, const Cuts& cuts, std::size_t other) {
  const std::size_t second_address = sender.network().addresses > 1 ? 1 : 0;
  Outflow flow(sender,
               {.qps = 3, .addresses = {0, 0, second_address}, .held = Bytes{frames * 256}});
  for (std::size_t qp = 0; qp < 3; ++qp) flow.await_beats(frames, qp);
  const Time at = sender.port(0).earliest(6);
  flow.notify(at);
  const Duration spread = cuts.slowest - cuts.quickest;
  flow.release(other, at + cuts.slowest - 2 * sender.cable_delay() + spread / 4 + 1us);
  flow.await_beats(2 * frames, other);

  const std::span<const Beat> message = std::span(flow.beats(other)).subspan(frames + 1);
  const std::size_t early = beats_between(message, Time(), message.front().at + soon).size();
  const Slope line(message.first(std::max<std::size_t>(early, 2)));
  // One increase gives back half of the cut.
  const bool slowed = line.rate() < cuts.full_rate - (cuts.full_rate - cuts.cut_rate) / 3;
  return Measurement::exactly(Flag{slowed}, {evidence_of(flow.sent_from(at)),
                                             evidence_of(message[0]), evidence_of(message[1])});
}

Measurement always_slows(Rig& sender, const Cuts& cuts, std::size_t other) {
  Measurement first = slows(sender, cuts, other);
  for (int again = 0; again < 2; ++again) {
    if (slows(sender, cuts, other).value != first.value)
      throw Unmeasurable("a CNP to one QP slows another only now and then",
                         Absence::unknown_behaviour);
  }
  return first;
}

}  // namespace

Measurement measure_rate_scope(Rig& sender, const Cuts& cuts) {
  const auto as = [](Sharing scope, Measurement seen) {
    return Measurement::exactly(Choice{static_cast<std::size_t>(scope)}, std::move(seen.evidence));
  };
  const Value yes = Flag{true};
  if (always_slows(sender, cuts, 0).value != yes)
    throw Unmeasurable("a CNP to an idle QP does not slow it", Absence::unknown_behaviour);
  if (const Measurement same = always_slows(sender, cuts, 1); same.value != yes)
    return as(Sharing::qp, same);
  if (sender.network().addresses < 2)
    throw OutOfReach(
        "it slows other QPs, and telling a destination from the port takes a second "
        "tester.address");
  const Measurement elsewhere = always_slows(sender, cuts, 2);
  return as(elsewhere.value == yes ? Sharing::port : Sharing::address, elsewhere);
}

}  // namespace rocelab::dcqcn
