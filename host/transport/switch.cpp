#include "transport/switch.hpp"

namespace rocelab {

/// Forwards in one direction, and runs the PFC watchdog of that direction's queue. The engine
/// cannot flush a queue. So during a pause storm, the queue drops new frames, ignores the pauses,
/// and sends the frames that it already holds.
class Switch::Forwarder : private boost::noncopyable {
 public:
  Forwarder(Port& ingress, Port& egress, const Forwarding& forwarding,
            const SwitchBehaviour& behaviour)
      : ingress_(ingress),
        egress_(egress),
        forwarding_(forwarding),
        lossless_(behaviour.lossless.priorities()),
        watchdog_timeout_(behaviour.watchdog),
        storm_end_(egress.clock(), [this] { set_storm(false); }),
        records_(egress.listen([this](const Record& record) { on_record(record); })) {
    set_storm(false);
  }
  ~Forwarder() { ingress_.stop_forwarding(); }

 private:
  void set_storm(bool storm) {
    Forwarding forwarding = forwarding_;
    if (storm) forwarding.capacity = Bytes();
    ingress_.forward_to(egress_, forwarding);
    Reflexes reflexes = egress_.reflexes();
    reflexes.pausable = storm ? 0 : lossless_;
    egress_.arm(reflexes);
    in_storm_ = storm;
  }

  void on_record(const Record& record) {
    const std::optional<Pause> pause = record.bad_fcs ? std::nullopt : parse_pause(record.bytes);
    if (!pause || !watchdog_timeout_) return;
    const Time time = record.last_bit;
    for (Priority priority = 0; priority < priority_count; ++priority) {
      if ((pause->priorities & lossless_ & only(priority)) == 0) continue;
      auto& [since, until] = pause_spans_[priority];
      if (until < time) since = time;
      until = time + egress_.rate().time_of(pause->quanta[priority] * Pause::quantum_bytes);
      if (time - since < *watchdog_timeout_) continue;
      if (!in_storm_) set_storm(true);
      storm_end_.set(until + egress_.round_trip());
    }
  }

  Port& ingress_;
  Port& egress_;
  Forwarding forwarding_;
  Priorities lossless_;
  std::optional<Duration> watchdog_timeout_;
  /// For each priority, when its current unbroken pause began and when it ends.
  std::array<std::pair<Time, Time>, priority_count> pause_spans_{};
  bool in_storm_ = false;
  Timer storm_end_;
  Subscription records_;
};

Switch::Switch(Port& first, Port& second, const SwitchBehaviour& behaviour,
               std::optional<Rate> rate, std::optional<Hairpin> hosts) {
  if (!behaviour.latency) return;
  const auto forwarder = [&](Port& ingress, Port& egress) {
    const Forwarding forwarding{.latency = *behaviour.latency,
                                .hairpin = hosts,
                                .rate = rate && *rate < egress.rate() ? rate : std::nullopt,
                                .capacity = behaviour.capacity,
                                .marking = behaviour.marking,
                                .pausing = behaviour.pausing};
    return std::make_unique<Forwarder>(ingress, egress, forwarding, behaviour);
  };
  forwarders_[0] = forwarder(first, second);
  if (!hosts) forwarders_[1] = forwarder(second, first);
}

Switch::~Switch() = default;

}  // namespace rocelab
