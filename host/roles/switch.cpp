#include "roles/switch.hpp"

namespace rocelab {
namespace {

Priorities priorities_of(Dscps dscps) {
  Priorities priorities = 0;
  for (unsigned dscp = 0; dscp < 64; ++dscp) {
    if (dscps.has(dscp)) priorities |= only(priority_of(ecn_capable_class(dscp)));
  }
  return priorities;
}

}  // namespace

SwitchTerms::SwitchTerms(const Personality& personality)
    : latency(personality.get<Duration>(Trait::switch_latency)),
      watchdog(personality.get<Duration>(Trait::switch_pfc_watchdog)),
      lossless(personality.at<Dscps>(Trait::switch_lossless_dscp)) {
  using enum Trait;
  if (const std::optional<Bytes> kmin = personality.depth(switch_ecn_kmin)) {
    marking = Marking{*kmin, personality.depth(switch_ecn_kmax).value_or(*kmin),
                      personality.at<Share>(switch_ecn_pmax).value,
                      personality.at<Choice>(switch_ecn_point).index == 1};
  }
  const std::optional<Bytes> xoff = personality.depth(switch_pfc_xoff);
  if (xoff && lossless != Dscps())
    pausing = Pausing{*xoff, personality.depth(switch_pfc_xon).value_or(Bytes()),
                      priorities_of(lossless)};
  capacity = xoff.value_or(std::get<Bytes>(declaration(switch_pfc_xoff).reference));
  // Only a pause threshold may cut the marking curve short.
  if (marking && !pausing)
    capacity = std::max(capacity, Bytes{marking->kmax.count + marking->kmax.count / 8});
  capacity.count += personality.at<Bytes>(switch_pfc_headroom).count;
}

/// One direction, and the watchdog of its queue. The engine cannot flush, so during a storm the
/// queue takes no frame, and lets out those that it has.
class Switch::Way {
 public:
  Way(Port& ingress, Port& egress, const Forwarding& forwarding, const SwitchTerms& terms)
      : ingress_(ingress),
        egress_(egress),
        forwarding_(forwarding),
        lossless_(priorities_of(terms.lossless)),
        watchdog_(terms.watchdog),
        calm_(egress.clock(), [this] { set_storm(false); }),
        records_(egress.listen([this](const Record& record) { on_record(record); })) {
    set_storm(false);
  }
  Way(const Way&) = delete;
  Way& operator=(const Way&) = delete;
  ~Way() { ingress_.stop_forwarding(); }

 private:
  void set_storm(bool storm) {
    Forwarding forwarding = forwarding_;
    if (storm) forwarding.capacity = Bytes();
    ingress_.forward_to(egress_, forwarding);
    Reflexes reflexes = egress_.reflexes();
    reflexes.pausable = storm ? 0 : lossless_;
    egress_.arm(reflexes);
    storm_ = storm;
  }

  void on_record(const Record& record) {
    const std::optional<Pause> pause = record.bad_fcs ? std::nullopt : parse_pause(record.bytes);
    if (!pause || !watchdog_) return;
    const Time time = record.last_bit;
    for (Priority priority = 0; priority < priority_count; ++priority) {
      if ((pause->priorities & lossless_ & only(priority)) == 0) continue;
      auto& [since, until] = paused_[priority];
      if (until < time) since = time;
      until = time + egress_.rate().time_of(pause->quanta[priority] * Pause::quantum_bytes);
      if (time - since < *watchdog_) continue;
      if (!storm_) set_storm(true);
      calm_.set(until + egress_.round_trip());
    }
  }

  Port& ingress_;
  Port& egress_;
  Forwarding forwarding_;
  Priorities lossless_;
  std::optional<Duration> watchdog_;
  std::array<std::pair<Time, Time>, priority_count> paused_{};
  bool storm_ = false;
  Timer calm_;
  Subscription records_;
};

Switch::Switch(Port& first, Port& second, const SwitchTerms& terms, std::optional<Rate> rate,
               std::optional<Hairpin> hosts) {
  if (!terms.latency) return;
  const auto way = [&](Port& ingress, Port& egress) {
    const Forwarding forwarding{.latency = *terms.latency,
                                .hairpin = hosts,
                                .rate = rate && *rate < egress.rate() ? rate : std::nullopt,
                                .capacity = terms.capacity,
                                .marking = terms.marking,
                                .pausing = terms.pausing};
    return std::make_unique<Way>(ingress, egress, forwarding, terms);
  };
  ways_[0] = way(first, second);
  if (!hosts) ways_[1] = way(second, first);
}

Switch::~Switch() = default;

}  // namespace rocelab
