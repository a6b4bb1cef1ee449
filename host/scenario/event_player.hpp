#pragma once

#include <map>

#include "scenario/result.hpp"
#include "scenario/wiring.hpp"

namespace rocelab {

/// Carries out a scenario's events, and counts what each really did.
///
/// The engine's rules do all that they can. The host, a round trip later, sends the answers whose
/// frame cannot be known ahead, and renews long pauses.
class EventPlayer {
 public:
  /// Arms the events that have no time. Its arguments must outlive it.
  EventPlayer(const std::vector<Event>& events, Rig& rig, const Wiring& wiring, std::uint64_t seed);

  /// Arms those that have one, counting from `origin`.
  void begin(Time origin);
  void take(const Sighting& sighting);

  std::vector<EventResult> results(std::optional<Time> first_frame) const;
  /// The NAKs and CNPs that it has sent on a QP. Their records do not say what they are.
  const Traffic& forged(std::size_t qp) const { return forged_[qp]; }
  /// A line for each event that was not carried out as it is written.
  Words problems() const;

 private:
  /// A packet that is held until another of its QP has passed.
  struct Held {
    std::size_t qp;
    Psn psn;
    Time since;
    Time until;
  };
  /// One event on one Port.
  struct Post {
    std::size_t event;
    Port* port;
    RuleCounter counter;
    /// The engine has the rule; and the answer too.
    bool ruled;
    bool answered;
    std::vector<Held> held;
  };
  struct State {
    EventResult result;
    Time first_hit;
    bool too_soon = false;
  };

  std::vector<std::size_t> qps_of(const Event& event) const;
  Event::Aim aim_of(const Event& event) const;
  void arm(std::size_t index, Time origin);
  Rule rule_for(const Event& event, const Wiring::Passage& passage, Time origin);
  bool may_be_in_gap(const Event& event) const;
  Duration time_to_be_overtaken(const Event& event) const;
  void send_unprompted(std::size_t index, Time at);

  bool fires(Post& post, const Record& record) const;
  void act(Post& post, const Sighting& sighting, std::size_t qp);
  void count_hit(std::size_t index, Time time, std::optional<std::size_t> qp,
                 std::optional<Psn> psn);

  Frame answer_for(const Event& event, std::size_t qp, Psn psn) const;
  Frame pause_frame(const Event& event, const Port& port, Duration length) const;
  void renew_pause(const Event& event, Port& port, Time sent, Time end);
  /// Calls `action` one round trip before `time`.
  void ahead_of(Time time, std::function<void()> action);
  void run_agenda();

  const std::vector<Event>& events_;
  Rig& rig_;
  const Wiring& wiring_;
  Random random_;
  std::vector<Post> posts_;
  std::vector<State> states_;
  /// Of each QP, the first request that has not passed in order.
  std::vector<Psn> expected_;
  std::vector<Traffic> forged_;
  std::multimap<Time, std::function<void()>> agenda_;
  Timer timer_;
};

}  // namespace rocelab
