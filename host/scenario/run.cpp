#include "scenario/run.hpp"

#include <algorithm>

#include "base/interrupt.hpp"
#include "scenario/event_player.hpp"
#include "scenario/tally.hpp"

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

void note_traffic_class(const std::string& place, std::uint8_t asked, std::uint8_t sent,
                        Words& notes) {
  if (asked >> 2 != sent >> 2) {
    notes.push_back(fmt::format("{}: asks for DSCP {}, but the sender's frames came with DSCP {}.",
                                place, asked >> 2, sent >> 2));
  }
  const bool sent_capable = (sent & ecn::congested) != 0;
  if (((asked & ecn::congested) != 0) == sent_capable) return;
  notes.push_back(fmt::format(
      "{}: has ecn = {}, but the sender's frames were {}ECN-capable. Some NICs, such as mlx5, take "
      "only the DSCP from a QP's traffic class; set ECN on the host.",
      place, !sent_capable, sent_capable ? "" : "not "));
}

class Run {
 public:
  Run(const Scenario& scenario, const Plan& plan, Rig& rig, std::uint64_t seed)
      : scenario_(scenario),
        plan_(plan),
        rig_(rig),
        loop_(rig.loop()),
        wiring_(rig, plan, connect(), [this](const Sighting& sighting) { take(sighting); }),
        tally_(scenario, wiring_.circuits(), sees_at_sender()),
        events_(scenario.events, rig, wiring_, seed) {}

  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;

  /// It takes time on the Loop to end a real host's tool, so the tester's own traffic stops first.
  ~Run() {
    if (!rig_.live()) return;
    rig_.end_experiment();
    switch_.reset();
    for (Pair& pair : pairs_) {
      if (!pair.stream->sender) pair.sender.reset();
      if (!pair.stream->receiver) pair.receiver.reset();
    }
  }

  RunResult play() {
    start();
    try {
      await_end();
    } catch (const RunError&) {
      const std::optional<Time> first = tally_.first_frame();
      if (!is_interrupted() || !first) throw;
      // The engine is asked nothing more, since each question would be interrupted too.
      RunResult partial{
          .play = scenario_.play,
          .outcome = Outcome::invalid,
          .problems = {"the run was interrupted, and these figures are of what came before"},
          .notes = plan_.notes,
          .events = events_.results(first)};
      tally_.report(partial, std::clamp(loop_.now() - *first, Duration(1),
                                        std::max(scenario_.duration, Duration(1))));
      throw CutShort(std::move(partial));
    }
    return result();
  }

 private:
  struct Pair {
    const Stream* stream;
    std::unique_ptr<Job> sender;
    std::unique_ptr<Job> receiver;
  };

  bool plays(Play play) const { return scenario_.play == play; }
  bool sees_at_sender() const { return plays(Play::sender) || !rig_.live(); }

  /// Casts the tester, and connects every QP.
  std::vector<Circuit> connect() {
    const Line line = plan_.in_line ? rig_.line(0) : Line();
    // Between two ports, a host's only way to the tester's own exchange may lie through it.
    if (plan_.in_line && line.upstream != line.downstream)
      switch_.emplace(*line.upstream, *line.downstream, *plan_.in_line, plan_.network.max_rate,
                      std::nullopt);
    if (plays(Play::sender) || plays(Play::receiver)) {
      EndpointOptions options = plan_.endpoint;
      options.lag = [this] { return rig_.lag().sending; };
      tester_.emplace(rig_.port(0), std::move(options));
      // A real host sends bytes of its own, and so does a ping-pong.
      const auto ping_pong = [](const Stream& stream) { return stream.workload.ping_pong(); };
      rig_.port(0).record(
          {.check_payloads = !rig_.live() && std::ranges::none_of(plan_.streams, ping_pong)});
    }

    // The tester's QPs are opened before any that a tool needs, so that their numbers can be
    // foretold.
    for (const Stream& stream : plan_.streams)
      pairs_.push_back(
          {&stream, start_job(stream, Role::sender), start_job(stream, Role::receiver)});
    std::vector<Circuit> circuits;
    for (const auto& [stream, sender, receiver] : pairs_) {
      sender->pair_with(*receiver);
      for (std::size_t index = 0; index < stream->workload.qps; ++index)
        circuits.push_back({stream, sender->keys().at(index), receiver->keys().at(index)});
    }
    if (plan_.in_line && !switch_) {
      switch_.emplace(*line.upstream, *line.upstream, *plan_.in_line, plan_.network.max_rate,
                      Hairpin{circuits.front().sender.mac, circuits.front().receiver.mac});
    }
    return circuits;
  }

  std::unique_ptr<Job> start_job(const Stream& stream, Role role) {
    const Workload workload = stream.workload_of(role);
    const std::optional<std::size_t> seat = role == Role::sender ? stream.sender : stream.receiver;
    if (seat || !tester_) return rig_.host(seat.value_or(0)).start(workload);
    return tester_->start(workload,
                          rig_.address(role == Role::sender ? stream.copy : 0, workload.ip));
  }

  void take(const Sighting& sighting) {
    tally_.take(sighting);
    if (const std::optional<Time> first = tally_.first_frame(); first && !begun_) begin(*first);
    events_.take(sighting);
  }

  void begin(Time origin) {
    begun_ = true;
    events_.begin(origin);
  }

  Time earliest(std::size_t commands) {
    if (plays(Play::none)) return loop_.now();
    const Line line =
        plays(Play::network_switch) ? rig_.line(0) : Line{&rig_.port(0), &rig_.port(0)};
    return std::max(line.upstream->earliest(commands), line.downstream->earliest(commands));
  }

  void start() {
    loop_.run_until(earliest(0));
    for (const Pair& pair : pairs_) pair.receiver->go(Time());
    const Time origin = earliest(2 * (wiring_.circuits().size() + 3 * scenario_.events.size()));
    // A real sender starts in its own time.
    if (!rig_.live() || plays(Play::sender)) begin(origin);
    for (const auto& [stream, sender, receiver] : pairs_)
      sender->go(origin + stream->flow->start + stream->offset);
  }

  bool any_job(Job::Progress progress) const {
    return std::ranges::any_of(pairs_, [&](const Pair& pair) {
      return !pair.stream->flow->endless &&
             (pair.sender->progress() == progress || pair.receiver->progress() == progress);
    });
  }

  /// The tester's own failures show in its progress, and are slow to look for.
  bool a_real_host_failed() const {
    return rig_.live() && std::ranges::any_of(pairs_, [](const Pair& pair) {
             return (pair.stream->sender && pair.sender->failure()) ||
                    (pair.stream->receiver && pair.receiver->failure());
           });
  }

  bool over() const {
    if (a_real_host_failed()) return true;
    return finite_ && !any_job(Job::Progress::working) &&
           (tally_.complete() || !any_job(Job::Progress::unknown));
  }

  void await_end() {
    const Duration last_start = std::ranges::max(scenario_.flows, {}, &Flow::start).start;
    const Duration patience = any_job(Job::Progress::unknown) ? Duration(60s) : Duration(10s);
    rig_.await([&] { return tally_.first_frame() || over(); }, last_start + patience);
    const std::optional<Time> first = tally_.first_frame();
    const Time deadline = first ? *first + scenario_.duration : loop_.now();
    // Trains are told one round trip ahead, so that they stop on time.
    ended_ = loop_.run_until([&] { return over(); }, deadline - rig_.round_trip());
    if (ended_) {
      drain(deadline);
    } else {
      for (const Pair& pair : pairs_) pair.sender->stop(deadline);
      loop_.run_until([&] { return tally_.complete(); }, deadline + rig_.round_trip());
    }
    elapsed_ = first ? std::min(loop_.now(), deadline) - *first : Duration::zero();
    // The last ACK may still be on the cable, and the last records on their way.
    loop_.run_for(1us + 2 * rig_.cable_delay() + rig_.round_trip());
  }

  /// Without ACKs, a sender is done while its last packets may still be queued, or be lost.
  void drain(Time deadline) {
    if (!failures().empty()) return;
    for (std::uint64_t seen = ~tally_.sightings();
         !tally_.complete() && seen != tally_.sightings() && loop_.now() < deadline;) {
      seen = tally_.sightings();
      rig_.await([&] { return tally_.complete(); },
                 std::min<Duration>(10ms, deadline - loop_.now()));
    }
    for (std::size_t qp = 0; qp < wiring_.circuits().size(); ++qp) tally_.complete_unreliable(qp);
  }

  Words failures() const {
    Words lines;
    for (const Pair& pair : pairs_) {
      for (const Job* const job : {pair.sender.get(), pair.receiver.get()}) {
        const std::optional<std::string> failure = job->failure();
        if (failure)
          lines.push_back(pairs_.size() > 1 ? pair.stream->flow->place + ": " + *failure
                                            : *failure);
      }
    }
    return lines;
  }

  Words why_incomplete() const {
    Words lines = failures();
    if (!lines.empty()) return lines;
    if (!tally_.first_frame() && !plan_.rerouting.set.empty())
      return {"no frame passed through the tester; point the hosts at it first:\n    " +
              join(plan_.rerouting.set, "\n    ")};
    if (!tally_.first_frame()) return {"the sender sent no frame that reached the tester"};
    if (!finite_ || tally_.complete()) return {};
    return {ended_ ? "the senders ended, but the tester did not see all their messages complete"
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
    const auto by_host = [&](const Stream& stream) {
      return !stream.receiver && Endpoint::needs_host(stream.workload, plan_.endpoint);
    };
    const bool answers = std::ranges::any_of(plan_.streams, by_host);
    const auto reads = [](const Stream& stream) { return needs_response(stream.workload.verb); };
    const bool any_reads = std::ranges::any_of(plan_.streams, reads);
    const bool reacts = plays(Play::sender) &&
                        (result.totals.cnps > 0 || (any_reads && result.totals.retransmitted > 0));
    if ((answers || reacts) && rig_.round_trip() > Duration::zero()) {
      result.notes.push_back(
          fmt::format("The host timed the tester's {}, which therefore took up to {} where the "
                      "reference is quicker.",
                      answers ? "answers" : "reactions to CNPs and to lost responses",
                      to_text(rig_.round_trip())));
    }
    if (plays(Play::receiver) && any_reads && !answers && result.counters.cnps > 0)
      result.notes.emplace_back(
          "The tester served READs by reflex, which CNPs do not slow; answers = \"host\" would.");
  }

  /// A real sender may not do quite what its flow says.
  void add_sender_notes(RunResult& result) const {
    for (const auto& [stream, sender, receiver] : pairs_) {
      if (!rig_.live() || !stream->sender) continue;
      const Workload& asked = stream->workload;
      const std::string& place = stream->flow->place;
      const std::uint32_t reads = sender->keys().front().reads;
      if (needs_response(asked.verb) && reads > 0 && reads < asked.depth) {
        result.notes.push_back(fmt::format(
            "{}: the sender's NIC allows {} READs or atomics at once, so that was the depth.",
            place, reads));
      }
      if (const std::optional<std::uint8_t> sent = result.qps.at(stream->first_qp).traffic_class)
        note_traffic_class(place, asked.traffic_class, *sent, result.notes);
    }
  }

  RunResult result() {
    RunResult result{.play = scenario_.play,
                     .notes = plan_.notes,
                     .events = events_.results(tally_.first_frame())};
    for (const auto& [stream, sender, receiver] : pairs_) {
      for (std::size_t index = 0; index < stream->workload.qps; ++index) {
        const std::size_t qp = stream->first_qp + index;
        tally_.add(qp, {.timeouts = sender->timeouts(index)});
        if (!sees_at_sender()) tally_.add(qp, events_.forged(qp));
      }
    }
    tally_.report(result, elapsed_);
    add_counters(result);
    add_notes(result);
    add_sender_notes(result);
    // The hosts may then never finish.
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

  void finish() {
    for (const auto& [stream, sender, receiver] : pairs_) {
      if (stream->flow->endless) sender->stop(loop_.now());
    }
    for (const auto& [stream, sender, receiver] : pairs_) {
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
  bool finite_ = !std::ranges::all_of(scenario_.flows, &Flow::endless);
  std::optional<Switch> switch_;
  std::optional<Endpoint> tester_;
  std::vector<Pair> pairs_;
  Wiring wiring_;
  Tally tally_;
  EventPlayer events_;
  bool begun_ = false;
  bool ended_ = false;
  Duration elapsed_{};
};

}  // namespace

RunResult run_plan(const Scenario& scenario, const Plan& plan, Rig& rig, std::uint64_t seed) {
  // It outlives the check below, since what the engine loses while tools are ended spoils nothing.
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
