#pragma once

#include <map>

#include "workflows/scenario/result.hpp"
#include "workflows/scenario/wiring.hpp"

namespace rocelab {

/// Carries out a scenario's events, and counts how often each actually fired (its hits).
///
/// Wherever possible an event becomes a rule in the engine, which acts on time. The host does the
/// rest, one round trip later: it injects the frames that cannot be built in advance, and refreshes
/// pauses that are too long for one pause frame.
class EventPlayer {
 public:
  /// Arms the events that have no `at` time. The arguments must outlive the player.
  EventPlayer(const std::vector<Event>& events, Rig& rig, const Wiring& wiring, std::uint64_t seed);

  /// Arms the events that have an `at` time, which is measured from `origin`.
  void begin(Time origin);
  /// Call this with every packet record of the run. It counts hits, and injects any replies.
  void take(const Observation& observed);

  /// One result for each event, with times measured from `first_frame`.
  std::vector<EventResult> results(std::optional<Time> first_frame) const;
  /// Counts of the NAKs and CNPs injected on a QP. The engine's records do not identify these.
  const Traffic& injected(std::size_t qp) const { return injected_[qp]; }
  /// One message for each event that could not be carried out as written.
  Words problems() const;

 private:
  /// A packet that a reorder event holds back from `since` to `until`. It counts as a hit only if
  /// another packet of its QP overtakes it in that time.
  struct Held {
    std::size_t qp;
    Psn psn;
    Time since;
    Time until;
  };
  /// An event as armed on one Port.
  struct ArmedEvent {
    /// An index into `events_` and `states_`.
    std::size_t event;
    Port* port;
    /// Repeats the engine's matching on the host, to tell which record the rule fired on.
    RuleCounter counter;
    /// Whether the rule is installed in the engine. If not, the host does the matching alone.
    bool has_rule;
    /// Whether the rule includes the frame to inject. If not, the host builds and sends it.
    bool has_frame;
    std::vector<Held> held;
  };
  struct EventState {
    EventResult result;
    Time first_hit;
    /// The event's `at` time came before a command from the host could reach the engine.
    bool too_early = false;
  };

  std::vector<std::size_t> qps_of(const Event& event) const;
  Event::Selector selector_of(const Event& event) const;
  void arm(std::size_t index, Time origin);
  Rule rule_for(const Event& event, const Wiring::RuleSite& rule_site, Time origin);
  bool may_follow_gap(const Event& event) const;
  Duration reorder_delay(const Event& event) const;
  void send_unsolicited(std::size_t index, Time at);

  bool fires(ArmedEvent& armed, const Record& record) const;
  void handle_hit(ArmedEvent& armed, const Observation& observed, std::size_t qp);
  void count_hit(std::size_t index, Time time, std::optional<std::size_t> qp,
                 std::optional<Psn> psn);

  Frame reply_frame(const Event& event, std::size_t qp, Psn psn) const;
  Frame pause_frame(const Event& event, const Port& port, Duration length) const;
  void renew_pause(const Event& event, Port& port, Time last_sent, Time end);
  /// Calls `action` one host round trip before `time`, so that its command reaches the engine in
  /// time.
  void schedule_for(Time time, std::function<void()> action);
  void run_schedule();

  const std::vector<Event>& events_;
  Rig& rig_;
  const Wiring& wiring_;
  Random random_;
  std::vector<ArmedEvent> armed_;
  std::vector<EventState> states_;
  /// For each QP, the PSN that its responder expects next.
  std::vector<Psn> next_psns_;
  /// For each QP, the NAKs and CNPs that events have injected.
  std::vector<Traffic> injected_;
  /// The pending actions of `schedule_for`, by the time at which the host must call them.
  std::multimap<Time, std::function<void()>> schedule_;
  Timer timer_;
};

}  // namespace rocelab
