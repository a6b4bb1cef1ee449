#include "workflows/scenario/run.hpp"

#include <algorithm>

#include "common/interrupt.hpp"
#include "workflows/scenario/event_player.hpp"
#include "workflows/scenario/traffic_counter.hpp"

namespace rocelab {
namespace {

void judge_assertions(const Scenario& scenario, RunResult& result) {
  for (const Assertion& assertion : scenario.assertions) {
    const AssertionResult& judged = result.assertions.emplace_back(assertion.judge(result));
    if (judged.holds) continue;
    result.problems.push_back(judged.text);
    if (result.outcome == Outcome::complete) result.outcome = Outcome::failed;
  }
}

RunResult run_rping(const Plan& plan, Rig& rig) {
  const Stream& stream = plan.streams.front();
  RunResult result{.play = plan.cabling.play};
  result.elapsed = rig.host(0).rping(stream.workload_of(plan.cabling.seats.front().role));
  result.totals.messages = stream.workload.messages;
  result.totals.bytes = {stream.workload.messages * stream.workload.message_size.count};
  result.totals.completion = result.elapsed;
  result.totals.goodput = Rate::of(result.totals.bytes, result.elapsed);
  result.flows = {result.totals};
  result.qps = {{result.totals}};
  result.counters = rig.port(0).counters();
  result.notes = {"rping's messages are counted, and its packets are not."};
  return result;
}

/// Adds a note if a real sender's frames lack the DSCP or the ECN setting that the flow asked for.
void note_traffic_class(const std::string& place, std::uint8_t asked, std::uint8_t sent,
                        Words& notes) {
  if (asked >> 2 != sent >> 2) {
    notes.push_back(fmt::format("{}: asks for DSCP {}, but the sender's frames came with DSCP {}.",
                                place, asked >> 2, sent >> 2));
  }
  // `ecn::congested` serves as the mask of the two ECN bits.
  const bool sent_capable = (sent & ecn::congested) != 0;
  if (((asked & ecn::congested) != 0) == sent_capable) return;
  notes.push_back(
      fmt::format("{}: has ecn = {}, but the sender's frames were {}ECN-capable. Some NICs, such "
                  "as mlx5, take only the DSCP from a QP's traffic class; set ECN on the host.",
                  place, !sent_capable, sent_capable ? "" : "not "));
}

/// One run of a scenario: connects the QPs, starts the traffic, waits for its end, and collects the
/// results.
class Run {
 public:
  Run(const Scenario& scenario, const Plan& plan, Rig& rig, std::uint64_t seed)
      : scenario_(scenario),
        plan_(plan),
        rig_(rig),
        loop_(rig.loop()),
        wiring_(rig, plan, connect(), [this](const Observation& observed) { take(observed); }),
        traffic_(scenario, wiring_.qp_pairs(), observes_at_sender()),
        events_(scenario.events, rig, wiring_, seed) {}

  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;

  /// Stopping a real host's tool runs the event loop for a while, so stop the tester's own traffic
  /// first.
  ~Run() {
    if (!plan_.network.runs_perftest) return;
    rig_.end_experiment();
    switch_.reset();
    for (JobPair& pair : job_pairs_) {
      if (!pair.stream->sender) pair.sender.reset();
      if (!pair.stream->receiver) pair.receiver.reset();
    }
  }

  RunResult play() {
    start();
    try {
      await_end();
    } catch (const RunError&) {
      const std::optional<Time> first = traffic_.first_frame();
      if (!is_interrupted() || !first) throw;
      // Do not read the engine's counters, since those requests would be interrupted too.
      RunResult partial{
          .play = scenario_.play,
          .outcome = Outcome::invalid,
          .problems = {"the run was interrupted; the results cover only the time before that"},
          .notes = plan_.notes,
          .events = events_.results(first)};
      traffic_.report(partial, std::clamp(loop_.now() - *first, Duration(1),
                                          std::max(scenario_.duration, Duration(1))));
      throw RunInterrupted(std::move(partial));
    }
    return result();
  }

 private:
  /// The two ends of a stream. A Job runs one end's QPs, on the tester or on a device's host.
  struct JobPair {
    const Stream* stream;
    std::unique_ptr<Job> sender;
    std::unique_ptr<Job> receiver;
  };

  bool plays(Play play) const { return scenario_.play == play; }
  /// Whether frames are recorded at the sender's own port, which a real sender cannot do.
  bool observes_at_sender() const { return plays(Play::sender) || plan_.network.device_tap; }

  /// Sets the tester up for its role, and connects every QP.
  std::vector<QpPair> connect() {
    const Line line = plan_.in_line ? rig_.line(0) : Line();
    // With two ports, start forwarding before connecting: a host's only route for exchanging QP
    // keys may lead through the tester.
    if (plan_.in_line && line.upstream != line.downstream)
      switch_.emplace(*line.upstream, *line.downstream, *plan_.in_line, plan_.network.max_rate,
                      std::nullopt);
    if (plays(Play::sender) || plays(Play::receiver)) {
      EndpointOptions options = plan_.endpoint;
      options.lag = [this] { return rig_.lag().sending; };
      tester_.emplace(rig_.port(0), std::move(options));
      // Payloads can be checked only if they hold the tester's pattern. Those of real hosts and of
      // ping-pongs do not.
      const auto ping_pong = [](const Stream& stream) { return stream.workload.ping_pong(); };
      rig_.port(0).record({.check_payloads = !plan_.network.runs_perftest &&
                                             std::ranges::none_of(plan_.streams, ping_pong)});
    }

    // Open the flows' QPs before any that a tool needs for itself, so that their numbers are
    // predictable.
    for (const Stream& stream : plan_.streams)
      job_pairs_.push_back(
          {&stream, start_job(stream, Role::sender), start_job(stream, Role::receiver)});
    std::vector<QpPair> qp_pairs;
    for (const auto& [stream, sender, receiver] : job_pairs_) {
      sender->pair_with(*receiver);
      for (std::size_t index = 0; index < stream->workload.qps; ++index)
        qp_pairs.push_back({stream, sender->keys().at(index), receiver->keys().at(index)});
    }
    if (plan_.in_line && !switch_) {
      switch_.emplace(*line.upstream, *line.upstream, *plan_.in_line, plan_.network.max_rate,
                      Hairpin{qp_pairs.front().sender.mac, qp_pairs.front().receiver.mac});
    }
    return qp_pairs;
  }

  std::unique_ptr<Job> start_job(const Stream& stream, Role role) {
    const Workload workload = stream.workload_of(role);
    const std::optional<std::size_t> seat = role == Role::sender ? stream.sender : stream.receiver;
    if (seat || !tester_) return rig_.host(seat.value_or(0)).start(workload);
    return tester_->start(workload,
                          rig_.address(role == Role::sender ? stream.copy : 0, workload.ip));
  }

  void take(const Observation& observed) {
    traffic_.take(observed);
    if (const std::optional<Time> first = traffic_.first_frame(); first && !events_armed_)
      arm_timed_events(*first);
    events_.take(observed);
  }

  void arm_timed_events(Time origin) {
    events_armed_ = true;
    events_.begin(origin);
  }

  /// The earliest time by which the engine can have taken this many commands.
  Time earliest(std::size_t commands) {
    if (plays(Play::none)) return loop_.now();
    const Line line =
        plays(Play::network_switch) ? rig_.line(0) : Line{&rig_.port(0), &rig_.port(0)};
    return std::max(line.upstream->earliest(commands), line.downstream->earliest(commands));
  }

  void start() {
    loop_.run_until(earliest(/*commands=*/0));
    for (const JobPair& pair : job_pairs_) pair.receiver->go(Time());
    // Leave the engine time to take the commands that start the QPs and arm the events. The
    // allowance is two commands for each QP, and six for each event.
    const Time origin = earliest(2 * (wiring_.qp_pairs().size() + 3 * scenario_.events.size()));
    // A real sender's start time cannot be controlled, so its events are timed from its first
    // frame.
    if (!plan_.network.runs_perftest || plays(Play::sender)) arm_timed_events(origin);
    for (const auto& [stream, sender, receiver] : job_pairs_)
      sender->go(origin + stream->flow->start + stream->offset);
  }

  /// Whether either end of any finite flow is in this state.
  bool any_job(Job::Progress progress) const {
    return std::ranges::any_of(job_pairs_, [&](const JobPair& pair) {
      return !pair.stream->flow->endless &&
             (pair.sender->progress() == progress || pair.receiver->progress() == progress);
    });
  }

  /// Checks only real hosts. The tester's failures already show in its jobs' progress, and are slow
  /// to query.
  bool a_real_host_failed() const {
    return plan_.network.runs_perftest && std::ranges::any_of(job_pairs_, [](const JobPair& pair) {
             return (pair.stream->sender && pair.sender->failure()) ||
                    (pair.stream->receiver && pair.receiver->failure());
           });
  }

  /// Whether a real host has failed, or the finite flows have ended. If a job cannot report its
  /// progress, the tester's records must show that the flows are complete.
  bool is_over() const {
    if (a_real_host_failed()) return true;
    return has_finite_flows_ && !any_job(Job::Progress::working) &&
           (traffic_.complete() || !any_job(Job::Progress::unknown));
  }

  void await_end() {
    // Wait for the run's first frame, from which the scenario's duration counts.
    const Duration last_start = std::ranges::max(scenario_.flows, {}, &Flow::start).start;
    const Duration timeout = any_job(Job::Progress::unknown) ? Duration(60s) : Duration(10s);
    rig_.await([&] { return traffic_.first_frame() || is_over(); }, last_start + timeout);
    const std::optional<Time> first = traffic_.first_frame();
    const Time deadline = first ? *first + scenario_.duration : loop_.now();
    // Wake up one round trip early, so that the stop command reaches the engine by the deadline.
    ended_in_time_ = loop_.run_until([&] { return is_over(); }, deadline - rig_.round_trip());
    if (ended_in_time_) {
      drain(deadline);
    } else {
      for (const JobPair& pair : job_pairs_) pair.sender->stop(deadline);
      loop_.run_until([&] { return traffic_.complete(); }, deadline + rig_.round_trip());
    }
    elapsed_ = first ? std::min(loop_.now(), deadline) - *first : Duration::zero();
    // Wait for the last ACK to cross the cable, and for the last records to reach the host.
    loop_.run_for(1us + 2 * rig_.cable_delay() + rig_.round_trip());
  }

  /// A UC or UD sender finishes while its last packets may still be queued, or may be lost. Wait
  /// until they have all arrived, or until no packet has been seen for 10 ms.
  void drain(Time deadline) {
    if (!failures().empty()) return;
    // `seen` starts unequal to the count, so that the loop waits at least once.
    for (std::uint64_t seen = ~traffic_.packets_seen();
         !traffic_.complete() && seen != traffic_.packets_seen() && loop_.now() < deadline;) {
      seen = traffic_.packets_seen();
      rig_.await([&] { return traffic_.complete(); },
                 std::min<Duration>(10ms, deadline - loop_.now()));
    }
    for (std::size_t qp = 0; qp < wiring_.qp_pairs().size(); ++qp) traffic_.complete_unreliable(qp);
  }

  Words failures() const {
    Words lines;
    for (const JobPair& pair : job_pairs_) {
      const std::string prefix = job_pairs_.size() > 1 ? pair.stream->flow->place + ": " : "";
      for (const Job* const job : {pair.sender.get(), pair.receiver.get()}) {
        const std::optional<std::string> failure = job->failure();
        if (failure) lines.push_back(prefix + *failure);
      }
    }
    return lines;
  }

  Words why_incomplete() const {
    Words lines = failures();
    if (!lines.empty()) return lines;
    if (!traffic_.first_frame() && !plan_.rerouting.set.empty())
      return {"no frame passed through the tester; point the hosts at it first:\n    " +
              join(plan_.rerouting.set, "\n    ")};
    if (!traffic_.first_frame()) return {"the sender sent no frame that reached the tester"};
    if (!has_finite_flows_ || traffic_.complete()) return {};
    return {ended_in_time_
                ? "the senders ended, but the tester did not see all their messages complete"
                : fmt::format("the flows did not complete within the duration of {}",
                              to_text(scenario_.duration))};
  }

  void add_counters(RunResult& result) {
    result.fabric = rig_.fabric();
    result.host_round_trip = rig_.round_trip();
    if (plays(Play::none)) return;
    result.counters = rig_.port(0).counters();
    result.round_trips = rig_.port(0).histogram(Latency::round_trip);
    if (!switch_) return;
    const Line line = rig_.line(0);
    FabricCounts counts = result.fabric.value_or(FabricCounts());
    counts += {result.counters.queue_drops, result.counters.queue_marks};
    if (line.downstream != line.upstream) {
      const Counters onward = line.downstream->counters();
      counts += {onward.queue_drops, onward.queue_marks};
    }
    result.fabric = counts;
  }

  void add_notes(RunResult& result) const {
    const auto is_host_answered = [&](const Stream& stream) {
      return !stream.receiver && Endpoint::needs_host(stream.workload, plan_.endpoint);
    };
    const bool host_answers = std::ranges::any_of(plan_.streams, is_host_answered);
    const auto reads = [](const Stream& stream) { return needs_response(stream.workload.verb); };
    const bool any_reads = std::ranges::any_of(plan_.streams, reads);
    // Whether the host had to react for the sending tester, to CNPs or to lost responses.
    const bool reacts = plays(Play::sender) &&
                        (result.totals.cnps > 0 || (any_reads && result.totals.retransmitted > 0));
    if ((host_answers || reacts) && rig_.round_trip() > Duration::zero()) {
      result.notes.push_back(
          fmt::format("The host timed the tester's {}, so they took up to {} and were slower than "
                      "the reference's.",
                      host_answers ? "answers" : "reactions to CNPs and to lost responses",
                      to_text(rig_.round_trip())));
    }
    if (plays(Play::receiver) && any_reads && !host_answers && result.counters.cnps > 0)
      result.notes.emplace_back(
          "The tester served READs by reflex, which CNPs do not slow; answers = \"host\" would.");
  }

  /// Adds notes where a real sender departed from the flow's settings.
  void add_sender_notes(RunResult& result) const {
    for (const auto& [stream, sender, receiver] : job_pairs_) {
      if (!plan_.network.runs_perftest || !stream->sender) continue;
      const Workload& asked = stream->workload;
      const std::string& place = stream->flow->place;
      const std::uint32_t max_reads = sender->keys().front().reads;
      if (needs_response(asked.verb) && max_reads > 0 && max_reads < asked.depth) {
        result.notes.push_back(fmt::format(
            "{}: the sender's NIC allows {} READs or atomics at once, so that was the depth.",
            place, max_reads));
      }
      if (const std::optional<std::uint8_t> sent = result.qps.at(stream->first_qp).traffic_class)
        note_traffic_class(place, asked.traffic_class, *sent, result.notes);
    }
  }

  RunResult result() {
    RunResult result{.play = scenario_.play,
                     .notes = plan_.notes,
                     .events = events_.results(traffic_.first_frame())};
    for (const auto& [stream, sender, receiver] : job_pairs_) {
      for (std::size_t index = 0; index < stream->workload.qps; ++index) {
        const std::size_t qp = stream->first_qp + index;
        traffic_.add(qp, {.timeouts = sender->timeouts(index)});
        if (!observes_at_sender()) traffic_.add(qp, events_.injected(qp));
      }
    }
    traffic_.report(result, elapsed_);
    add_counters(result);
    add_notes(result);
    add_sender_notes(result);
    // If the rig is invalid, the hosts may never finish, so do not wait for them.
    if (rig_.invalidity()) return result;
    result.problems = why_incomplete();
    const Words unmet = events_.problems();
    result.outcome = !result.problems.empty() ? Outcome::incomplete
                     : unmet.empty()          ? Outcome::complete
                                              : Outcome::not_met;
    if (result.outcome != Outcome::incomplete) finish();
    result.problems.insert(result.problems.end(), unmet.begin(), unmet.end());
    return result;
  }

  /// Stops the unlimited flows, and waits for the other flows' jobs to shut down cleanly.
  void finish() {
    for (const auto& [stream, sender, receiver] : job_pairs_) {
      if (stream->flow->endless) sender->stop(loop_.now());
    }
    for (const auto& [stream, sender, receiver] : job_pairs_) {
      if (stream->flow->endless) continue;
      sender->finish();
      // perftest would wait for ever for SENDs that were lost.
      if (stream->workload.service == Service::rc || !is_send(stream->workload.verb))
        receiver->finish();
    }
  }

  const Scenario& scenario_;
  const Plan& plan_;
  Rig& rig_;
  Loop& loop_;
  bool has_finite_flows_ = !std::ranges::all_of(scenario_.flows, &Flow::endless);
  /// The tester in its role: `switch_` if it plays the switch, `tester_` if it plays a NIC.
  std::optional<Switch> switch_;
  std::optional<Endpoint> tester_;
  std::vector<JobPair> job_pairs_;
  Wiring wiring_;
  TrafficCounter traffic_;
  EventPlayer events_;
  bool events_armed_ = false;
  /// Whether the traffic ended or failed by itself, before the scenario's duration ran out.
  bool ended_in_time_ = false;
  Duration elapsed_{};
};

}  // namespace

RunResult run_plan(const Scenario& scenario, const Plan& plan, Rig& rig, std::uint64_t seed) {
  // The run is destroyed after the validity check below. Records that the engine loses while the
  // hosts' tools are being stopped then do not invalidate the result.
  std::optional<Run> run;
  RunResult result = scenario.flows.front().rping ? run_rping(plan, rig)
                                                  : run.emplace(scenario, plan, rig, seed).play();
  if (const std::optional<std::string> reason = rig.invalidity()) {
    result.outcome = Outcome::invalid;
    result.problems = {*reason};
  } else {
    judge_assertions(scenario, result);
  }
  return result;
}

RunResult run_scenario(const Scenario& scenario, Testbed& testbed) {
  const Plan plan = make_plan(scenario, testbed);
  return run_plan(scenario, plan, *testbed.cable(plan.cabling), testbed.seed());
}

}  // namespace rocelab
