#include "mechanisms/congestion_control/probe/rate_control.hpp"
#include "mechanisms/congestion_control/traits.hpp"

namespace rocelab::dcqcn {
namespace {

constexpr std::size_t packets_per_message = 64;
/// The rate is measured within this time, which is less than the shortest increase_period.
constexpr Duration rate_window = 40us;

/// Whether a CNP to the first of three QPs slows the QP with index `sending_qp`. Only that QP
/// sends, because sharing the link with the others would hide a shallow cut.
Measurement is_slowed(Rig& sender, const Cuts& cuts, std::size_t sending_qp) {
  const std::size_t second_address = sender.capabilities().addresses > 1 ? 1 : 0;
  SenderStream stream(sender, {.qps = 3,
                               .addresses = {0, 0, second_address},
                               .stop_after = Bytes{packets_per_message * 256}});
  for (std::size_t qp = 0; qp < 3; ++qp) stream.await_frames(packets_per_message, qp);
  const Time at = sender.port(0).earliest(/*commands=*/6);
  stream.send_cnps(at);
  const Duration spread = cuts.max_reaction - cuts.min_reaction;
  // Let the QP send its second message only once the cut has certainly taken effect.
  stream.release(sending_qp, at + cuts.max_reaction - 2 * sender.cable_delay() + spread / 4 + 1us);
  stream.await_frames(2 * packets_per_message, sending_qp);

  // The frames of that second message, except its first.
  const std::span message = std::span(stream.frames(sending_qp)).subspan(packets_per_message + 1);
  const std::size_t early_frames =
      frames_between(message, Time(), message.front().at + rate_window).size();
  const RateFit fit(message.first(std::max<std::size_t>(early_frames, 2)));
  // The threshold is a third of the cut, since one increase may already have restored half of it.
  const bool slowed = fit.rate() < cuts.full_rate - (cuts.full_rate - cuts.cut_rate) / 3;
  return Measurement::exactly(Flag{slowed}, {evidence_of(stream.await_sent(at)),
                                             evidence_of(message[0]), evidence_of(message[1])});
}

/// Repeats `is_slowed` three times, and throws Unmeasurable unless the results agree.
Measurement is_slowed_repeatably(Rig& sender, const Cuts& cuts, std::size_t sending_qp) {
  Measurement first = is_slowed(sender, cuts, sending_qp);
  for (int repeat = 0; repeat < 2; ++repeat) {
    if (is_slowed(sender, cuts, sending_qp).value != first.value)
      throw Unmeasurable("a CNP to one QP slows another in only some trials",
                         Absence::unknown_behaviour);
  }
  return first;
}

}  // namespace

Measurement measure_rate_scope(Rig& sender, const Cuts& cuts) {
  const auto scope_is = [](std::string_view scope, Measurement result) {
    return Measurement::exactly(choice_named(trait::sender_rate_scope, scope),
                                std::move(result.evidence));
  };
  const Value yes = Flag{true};
  if (is_slowed_repeatably(sender, cuts, 0).value != yes)
    throw Unmeasurable("a CNP to an idle QP does not slow it", Absence::unknown_behaviour);
  if (const Measurement sibling = is_slowed_repeatably(sender, cuts, 1); sibling.value != yes)
    return scope_is("qp", sibling);
  if (sender.capabilities().addresses < 2)
    throw OutOfReach(
        "a CNP slows other QPs too; to tell \"destination\" from \"port\", give tester.address a "
        "second "
        "address");
  const Measurement other_address = is_slowed_repeatably(sender, cuts, 2);
  return scope_is(other_address.value == yes ? "port" : "destination", other_address);
}

}  // namespace rocelab::dcqcn
