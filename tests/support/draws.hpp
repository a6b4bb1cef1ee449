#pragma once

#include <cmath>

#include "common/random.hpp"
#include "mechanisms/acknowledgement/traits.hpp"
#include "mechanisms/congestion_signals/traits.hpp"
#include "mechanisms/ecn/traits.hpp"
#include "mechanisms/loss_recovery/traits.hpp"
#include "mechanisms/pacing/traits.hpp"
#include "mechanisms/pfc/traits.hpp"
#include "mechanisms/receive_path/traits.hpp"
#include "mechanisms/reordering/traits.hpp"
#include "mechanisms/timeouts/traits.hpp"
#include "traits/mechanism.hpp"

// Devices with traits drawn from the ranges that probes must cover.
namespace rocelab::test {

inline bool obeys_timeout_code(const Personality& sender) {
  return sender[trait::sender_timeout_rule] == trait::sender_timeout_rule.reference;
}

/// A simulated switch can be given more than a probe must cover. Its depths depend on each other.
/// A sender that times out whatever its code never shows a reaction that is slower than that.
inline Range probed_range(Trait trait, const Personality& so_far) {
  using namespace trait;
  const Bytes xoff = so_far.get<Bytes>(switch_pfc_xoff).value_or(Bytes{2'000'000});
  const Bytes kmin = so_far.get<Bytes>(switch_ecn_kmin).value_or(Bytes{20'000});
  std::map<Trait, Range> narrower{
      {switch_pfc_xoff, {kb(50), kb(16'000)}},
      {switch_pfc_xon, {Bytes{xoff.count / 2}, Bytes{xoff.count / 20 * 19}}},
      {switch_buffer_alpha, {Share{1.0 / 32}, Share{16}}},
      {switch_ecn_kmin, {kb(20), std::min(Bytes{1'000'000}, Bytes{xoff.count / 2})}},
      {switch_ecn_kmax, {Bytes{kmin.count / 2 * 3}, xoff}},
      {switch_ecn_pmax, {Share{0.05}, Share{1}}}};
  if (!obeys_timeout_code(so_far)) {
    const Value before_timeout = so_far.at<Duration>(sender_ack_timeout) * 3 / 4;
    for (const Trait reaction : TraitList{sender_nak_reaction, sender_read_gap_reaction}) {
      const Range& range = declaration(reaction).range;
      narrower[reaction] = {range.low, std::min(range.high, before_timeout)};
    }
  }
  return narrower.contains(trait) ? narrower.at(trait) : declaration(trait).range;
}

/// Spread evenly over the orders of magnitude, of which a range from zero has six. One draw in four
/// is an end of the range.
inline Value draw(Trait trait, const Range& range, Random& random) {
  const Declaration& declared = declaration(trait);
  if (declared.range_includes_beyond && random.between(0, 7) == 0) return Beyond{};
  if (has_type<ChoiceSet>(trait))
    return ChoiceSet{static_cast<std::uint32_t>(random.next() % (1U << declared.choices.size()))};
  if (has_type<Choice>(trait)) return Choice{random.next() % declared.choices.size()};
  if (std::holds_alternative<Dscps>(range.low)) {
    Dscps dscps;
    for (std::int64_t left = random.between(0, 4); left > 0; --left)
      dscps.bits |= std::uint64_t{1} << random.between(0, 63);
    return dscps;
  }
  const std::optional<double> high = magnitude(range.high);
  if (!high || random.between(0, 3) == 0) return random.between(0, 1) == 0 ? range.low : range.high;
  const bool count = std::holds_alternative<Count>(range.low);
  const double low = std::max(magnitude(range.low).value_or(0), count ? 1 : *high / 1e6);
  const double share = static_cast<double>(random.between(0, 10'000)) / 10'000;
  return with_magnitude(range.low, low * std::pow(*high / low, share));
}

/// Changes the traits that contradict others, or that others would keep off the wire.
inline void make_consistent(Personality& device) {
  using namespace trait;
  // With no limit on retries, an adaptive sender has no total time for its code to set.
  if (device[sender_timeout_rule] == Value(choice_named(sender_timeout_rule, "adaptive")) &&
      device[sender_retry_count] == Value(Beyond{}))
    device.set(sender_retry_count, sender_retry_count.range.high);
  // Requests share an ACK only if they come well within its delay. Each takes 98 bytes of wire.
  const Rate intake = std::min(gbps(25), device.get<Rate>(receiver_drain_rate).value_or(gbps(25)));
  if (device.is_set(receiver_ack_coalescing) &&
      device.at<Duration>(receiver_ack_delay) < 4 * intake.time_of(98))
    device.set(receiver_ack_coalescing, Count{1});
  // A burst is of whole frames, and the reference is one frame.
  if (device.is_set(sender_pacing_burst)) {
    const std::uint64_t frame = std::get<Bytes>(sender_pacing_burst.reference).count;
    const std::uint64_t burst = device.at<Bytes>(sender_pacing_burst).count;
    device.set(sender_pacing_burst, Bytes{burst / frame * frame});
  }
  for (const Mechanism& mechanism : mechanisms()) {
    if (mechanism.reconcile != nullptr) mechanism.reconcile(device);
  }
  // Only a packet past its window makes a receiver that keeps packets in silence send a NAK.
  if (device[receiver_out_of_order] == Value(choice_named(receiver_out_of_order, "accept")))
    device.set(receiver_reorder_window,
               std::min(device[receiver_reorder_window], Value(Count{4096})));
}

/// Gives each of a role's traits the value that `choose(trait, range)` picks, unless that is empty.
template <typename Choose>
Personality personality_with(Role role, Choose choose) {
  using namespace trait;
  // The ranges of other traits depend on these three.
  TraitList traits{switch_pfc_xoff, sender_timeout_rule, sender_ack_timeout};
  traits.insert(traits.end(), all_traits().begin(), all_traits().end());
  Personality personality;
  for (const Trait trait : traits) {
    if (declaration(trait).role != role || personality.is_set(trait)) continue;
    if (const std::optional<Value> value = choose(trait, probed_range(trait, personality)))
      personality.set(trait, *value);
  }
  make_consistent(personality);
  return personality;
}

/// A trait that switches the device to another family hides several others, so half of the draws
/// leave it as it is. They do the same with a trait that can follow from others.
inline Personality drawn_personality(Role role, Random& random) {
  using namespace trait;
  return personality_with(role, [&](Trait trait, const Range& range) -> std::optional<Value> {
    const bool is_optional = declaration(trait).derived || trait == sender_congestion_limit ||
                             trait == sender_pacing_burst || trait == switch_buffer_alpha;
    if (is_optional && random.between(0, 1) == 0) return {};
    return draw(trait, range, random);
  });
}

}  // namespace rocelab::test
