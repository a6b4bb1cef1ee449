#include "scenario/run.hpp"

#include <bit>
#include <deque>

#include "connect/session.hpp"
#include "roles/responder.hpp"
#include "scenario/tally.hpp"

namespace rocelab {
namespace {

// 537 ms. A loaded software stack can take longer than the standard 67 ms to answer, and would
// then be sent duplicates although nothing was lost.
constexpr unsigned live_timeout_code = 17;

constexpr Role opposite(Role role) { return role == Role::sender ? Role::receiver : Role::sender; }

TrainShape shape_of(const Workload& workload, Rig& rig) {
  const Train train{
      .verb = workload.verb, .message_size = workload.message_size, .pace = workload.pace};
  const Connection connection{
      .route = {.vlan = workload.vlan, .source = rig.address(0, workload.ip)}, .mtu = workload.mtu};
  return {train, connection, rig.port(0).rate()};
}

class Run {
 public:
  Run(const Scenario& scenario, Rig& rig)
      : scenario_(scenario),
        rig_(rig),
        port_(rig.port(0)),
        data_(scenario.play == Role::sender ? Direction::sent : Direction::received),
        tally_(port_, data_, scenario.duration) {}

  RunResult play() {
    for (const Workload& workload : checked_workloads()) connect(workload);
    for (const Event& event : scenario_.events) arm(event);
    // A real host sends bytes of its own.
    port_.record({.check_payloads = !rig_.live()});
    start();
    await_end();
    return result();
  }

 private:
  unsigned timeout_code(const Flow& flow) const {
    return flow.timeout_code.value_or(rig_.live() ? live_timeout_code : standard_timeout_code);
  }

  std::vector<Workload> checked_workloads() const {
    std::vector<Workload> workloads;
    Rate paced;
    for (const Flow& flow : scenario_.flows) {
      Workload& workload = workloads.emplace_back(flow.workload);
      workload.role = opposite(scenario_.play);
      workload.timeout_code = timeout_code(flow);
      at_place(flow.place, [&] {
        rig_.host().check(workload);
        const TrainShape shape = shape_of(workload, rig_);
        shape.check_pace();
        if (std::holds_alternative<LineRate>(workload.pace)) return;
        paced.bits_per_second += workload.qps * shape.mean_rate().bits_per_second;
        if (paced > port_.rate()) {
          throw InputError("brings the paced QPs to {} in all, on a link of {}; slow them down",
                           to_text(paced), to_text(port_.rate()));
        }
      });
    }
    return workloads;
  }

  void connect(const Workload& workload) {
    const std::size_t flow = sessions_.size();
    for (const Session::Qp& qp : sessions_.emplace_back(rig_, workload).qps()) {
      qps_.push_back(qp);
      tally_.add_qp(qp.local, qp.first_psn, flow, workload);
    }
  }

  void arm(const Event& event) {
    Rule rule{.path = data_ == Direction::sent ? Path::sent : Path::received,
              .nth = event.nth,
              .repeats = !event.packet,
              .action = event.action,
              .after = event.delay};
    if (event.qp) {
      rule.qp = qps_[*event.qp].local;
      if (event.packet) rule.psn = qps_[*event.qp].first_psn + *event.packet;
    }
    port_.add_rule(rule);
    tally_.add_event(rule);
  }

  /// Paced QPs start one after another, so that those of one pace never contend for the wire.
  Duration stagger(const TrainShape& shape) const {
    if (!shape.paced()) return {};
    const Duration frame = port_.rate().time_of(shape.wire_bytes(0));
    return std::min<Duration>(from_fine(shape.gap_after(0)) / std::ssize(qps_), 8 * frame);
  }

  void start() {
    if (scenario_.play == Role::receiver) {
      Responder responder(port_, Personality());
      for (const Session::Qp& qp : qps_) responder.accept(qp.local);
    }
    rig_.loop().run_until(port_.earliest(0));
    for (const Session& session : sessions_) session.job().go();
    if (scenario_.play == Role::receiver) return;

    Requester& requester =
        requester_.emplace(port_, Personality(), Jitter(), [this] { return rig_.lag().sending; });
    const Time start = port_.earliest(2 * qps_.size());
    Duration offset{};
    for (std::size_t index = 0; index < sessions_.size(); ++index) {
      const Flow& flow = scenario_.flows[index];
      const Duration step = stagger(shape_of(flow.workload, rig_));
      for (const Session::Qp& qp : sessions_[index].qps()) {
        Train train = sessions_[index].train(qp, start + offset);
        offset += step;
        train.window = flow.window;
        // A window that is shorter than a message must still draw ACKs.
        if (flow.window) train.ack_every = std::bit_floor(std::max(*flow.window / 2, 1U));
        requester.post(train, timeout_code(flow));
      }
    }
  }

  bool over() const {
    const auto failed = [](const Session& session) { return session.job().failure().has_value(); };
    return tally_.complete() || (requester_ && requester_->active() == 0) ||
           (rig_.live() && std::ranges::any_of(sessions_, failed));
  }

  void await_end() {
    Loop& loop = rig_.loop();
    rig_.await([&] { return tally_.first_frame() || over(); }, 10s);
    const std::optional<Time> first = tally_.first_frame();
    const Time deadline = first ? *first + scenario_.duration : loop.now();
    // Trains are told one round trip ahead, so that they stop on time.
    if (!loop.run_until([&] { return over(); }, deadline - port_.round_trip())) {
      for (const Session::Qp& qp : qps_) {
        if (requester_) requester_->cancel(qp.local, deadline);
      }
      loop.run_until([&] { return tally_.complete(); }, deadline + port_.round_trip());
    }
    elapsed_ = first ? std::min(loop.now(), deadline) - *first : Duration::zero();
    // The last ACK may still be on the cable.
    if (tally_.complete()) loop.run_for(1us + 2 * rig_.cable_delay());
  }

  std::vector<std::string> failures() const {
    std::vector<std::string> lines;
    for (const Session& session : sessions_) {
      if (auto failure = session.job().failure()) lines.push_back(std::move(*failure));
    }
    for (std::size_t index = 0; requester_ && index < qps_.size(); ++index) {
      const std::optional<std::string>& failure = requester_->status(qps_[index].local).failure;
      if (failure) lines.push_back(fmt::format("QP {}: {}", index, *failure));
    }
    if (!lines.empty()) return lines;
    if (!tally_.first_frame()) return {"the sender sent no frame that reached the tester"};
    return {fmt::format("the flows did not complete within the duration of {}",
                        to_text(scenario_.duration))};
  }

  RunResult result() {
    RunResult result{.play = scenario_.play,
                     .qps = tally_.qps(),
                     .event_hits = tally_.event_hits(),
                     .counters = port_.counters(),
                     .round_trips = port_.histogram(Latency::round_trip)};
    for (std::size_t index = 0; index < qps_.size(); ++index) {
      QpResult& qp = result.qps[index];
      if (requester_) qp.traffic.timeouts = requester_->status(qps_[index].local).timeouts;
      result.totals += qp.traffic;
      result.elapsed = std::max(result.elapsed, qp.completion.value_or(elapsed_));
    }
    if (const std::optional<std::string> reason = rig_.invalidity()) {
      result.outcome = Outcome::invalid;
      result.problems = {*reason};
    } else if (!tally_.complete()) {
      result.outcome = Outcome::incomplete;
      result.problems = failures();
    } else {
      for (const Session& session : sessions_) session.job().finish();
      for (std::size_t index = 0; index < result.event_hits.size(); ++index) {
        if (result.event_hits[index] > 0) continue;
        result.outcome = Outcome::not_met;
        result.problems.push_back(scenario_.events[index].place + ": its packet never came");
      }
    }
    return result;
  }

  const Scenario& scenario_;
  Rig& rig_;
  Port& port_;
  Direction data_;
  Tally tally_;
  std::deque<Session> sessions_;
  std::vector<Session::Qp> qps_;
  std::optional<Requester> requester_;
  Duration elapsed_{};
};

}  // namespace

RunResult run_scenario(const Scenario& scenario, Testbed& testbed) {
  const std::unique_ptr<Rig> rig =
      testbed.cable({.device = opposite(scenario.play), .through_switch = true});
  return Run(scenario, *rig).play();
}

}  // namespace rocelab
