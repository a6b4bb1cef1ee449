#include "support/random_commands.hpp"

namespace rocelab::test {
namespace {

class Script {
 public:
  Script(PortBench& bench, std::uint64_t seed, Watch watch)
      : bench_(bench), random_(seed), watch_(watch) {}

  void play() {
    for (int episode = 1; episode <= 12; ++episode) {
      side_ = pick(0, 1);
      start_ = Time(episode * 2ms + Duration(pick(0, 100'000)));
      bench_.loop().run_until(start_ - 500us);
      arm();
      (this->*std::array{&Script::steer_one_train, &Script::crowd_the_wire,
                         &Script::forward}[episode % 3])();
      bench_.loop().run_until(start_ + 1ms);
      for (const TrainId train : std::exchange(trains_, {})) port().stop(train, start_ + 1ms);
      for (const Qpn qp : std::exchange(qps_, {})) port().close(qp);
      port().clear_rules();
      rules_ = 0;
      port().stop_forwarding();
    }
  }

 private:
  std::uint32_t pick(std::uint32_t least, std::uint32_t most) {
    return static_cast<std::uint32_t>(random_.between(least, most));
  }
  bool one_in(std::uint32_t count) { return pick(1, count) == 1; }
  Duration up_to(Duration most) { return Duration(random_.between(0, most.count())); }
  Port& port() { return bench_.port(side_); }
  Peer& peer() { return bench_.peer(side_); }

  void arm() {
    port().arm({.ack_delay = 150ns + up_to(2us),
                .nak_delay = 150ns + up_to(2us),
                .cnp_delay = 150ns + up_to(2us),
                .cnp_interval = one_in(2) ? 0s : 1s,
                .cnp_traffic_class = static_cast<std::uint8_t>(pick(0, 255)),
                .rewind_delay = Reflexes::window_delay,
                .recovery = one_in(2) ? Recovery::go_back_n : Recovery::go_back_0,
                .read_delay = 200ns + up_to(2us),
                .pausable = all_priorities});
    port().record({.whole_frames = one_in(2), .check_payloads = true});
    if (watch_ == Watch::nothing) port().record({RecordFilter::nothing(), RecordFilter::nothing()});
  }

  Qpn connect() {
    Route route = PortBench::route(side_, one_in(2) ? IpVersion::v4 : IpVersion::v6);
    if (one_in(2)) route.vlan = pick(0, 0xffff);
    route.udp_source_port = static_cast<std::uint16_t>(pick(0, 0xffff));
    return qps_.emplace_back(
        bench_.connect({.route = route,
                        .traffic_class = static_cast<std::uint8_t>(pick(0, 255)),
                        .mtu = 256U << pick(0, 4),
                        .expected_psn = Psn(0) - pick(0, 9),
                        .acknowledge = !one_in(8),
                        .nak_gaps = !one_in(8),
                        .notify_marks = !one_in(8),
                        .serve_reads = one_in(2)},
                       side_));
  }

  Train train_on(Qpn qp, Verb last_verb) {
    const std::uint32_t mtu = port().connection(qp).mtu;
    Train train{.connection = qp,
                .verb = static_cast<Verb>(pick(0, static_cast<std::uint32_t>(last_verb))),
                .first_psn = Psn(0) - pick(0, 20),
                .messages = pick(1, 6),
                .message_size = {one_in(3) ? pick(0, 100) : pick(0, 4 * mtu)},
                .address = random_.next(),
                .rkey = pick(0, ~0U),
                .immediate = pick(0, ~0U),
                .swap_or_add = random_.next(),
                .compare = random_.next(),
                .aeth = {static_cast<std::uint8_t>(pick(0, 0x63)), pick(0, 99)},
                .original = random_.next(),
                .start = start_,
                .ack_last = !one_in(4)};
    if (one_in(3)) train.ack_every = 1U << pick(0, 3);
    if (train.verb <= Verb::send && train.message_size.count < 3000 && one_in(2)) {
      train.payload = random_bytes(random_, train.message_size.count);
    }
    return train;
  }

  void add_rule(Rule rule, Action last_action) {
    rule.nth = pick(1, 4);
    rule.repeats = one_in(2);
    rule.action = static_cast<Action>(pick(0, static_cast<std::uint32_t>(last_action)));
    if (rule.action == Action::answer) rule.answer = foreign_frame(pick(14, 300), random_.next());
    if (rules_++ < Rule::max_random && one_in(3)) {
      rule.nth = pick(1, Rule::largest_nth);
      rule.seed = pick(0, Psn::modulus - 1);
    }
    if (rule.path == Path::received && one_in(6)) rule.action = Action::refuse;
    port().add_rule(rule);
  }

  /// Its gaps are whole ticks. Each event has a phase of its own within a tick, and the train may
  /// take that phase on. Phases fall, so that no NAK comes just before a frame leaves: the RTL
  /// would count that frame as sent.
  void steer_one_train() {
    constexpr Duration tick = 4us;
    const Qpn qp = connect();
    Train train = train_on(qp, Verb::read_response);
    train.messages += 8;
    train.pace = tick;
    train.rewind_on_nak = true;
    if (one_in(2)) (one_in(2) ? train.window : train.depth) = pick(1, 5);
    const std::uint64_t packets = TrainShape(train, port().connection(qp), port().rate()).packets();
    for (int count = 0; count < 2; ++count) {
      add_rule({.qp = qp, .after = pick(0, 3) * tick + 2us + count * 500ns}, Action::answer);
    }
    const TrainId id = trains_.emplace_back(port().start(train));
    std::uint32_t acknowledged = 0;
    Time time = start_;
    for (int event = 0; event < 10; ++event) {
      time += pick(1, 6) * tick - 120ns;
      const auto arrive = [&](const Frame& frame, Duration delay) {
        peer().send(frame, time - delay - 8ns);
      };
      const std::uint32_t psn = train.first_psn.value();
      switch (pick(0, 6)) {
        case 0: port().rewind(id, random_.next() % packets, time); break;
        case 1: port().repace(id, pick(1, 3) * tick, time); break;
        case 2:
          arrive(bench_.frame_for(qp, nak(psn + acknowledged), side_), Reflexes::window_delay);
          break;
        case 3:
          arrive(build_pause(Mac{2}, Pause::of(static_cast<Priorities>(pick(0, 255)), 786)),
                 Reflexes::min_reaction_delay);
          time += tick;
          break;
        case 4:
          arrive(bench_.frame_for(
                     qp, {.opcode = Opcode::read_response_only, .psn = Psn(psn + acknowledged++)},
                     side_),
                 Reflexes::window_delay);
          break;
        default:
          arrive(bench_.frame_for(qp, ack(psn + (acknowledged += pick(0, 4))), side_),
                 Reflexes::window_delay);
      }
    }
    if (one_in(2)) {
      port().stop(id, time + tick - 120ns);
      trains_.pop_back();
    }
  }

  void request(Qpn qp, Psn& next, Time at) {
    Packet packet = random_packet(random_, static_cast<std::uint16_t>(pick(0, 256)));
    packet.psn = one_in(4) ? next + pick(0, 6) - 3 : next;
    if (packet.opcode == Opcode::read_request) packet.reth.length = pick(0, 3000);
    if (packet.opcode < Opcode::read_request && one_in(10)) {
      packet.opcode = one_in(3) ? Opcode::datagram_immediate
                                : static_cast<Opcode>(0x20 | static_cast<int>(packet.opcode));
    } else if (packet.is_from_requester() && packet.psn == next) {
      next = next + psns_of(packet, port().connection(qp).mtu);
    }
    Frame frame = bench_.frame_for(qp, packet, side_);
    if (one_in(20)) frame[pick(0, 59)] ^= 4;
    if (one_in(20)) frame.resize(one_in(2) ? pick(1, 100) : pick(9590, 9600));
    peer().send(frame, at, one_in(30));
  }

  void crowd_the_wire() {
    std::vector<Psn> next;
    for (std::uint32_t count = pick(1, 24); count > 0; --count) {
      const Qpn qp = connect();
      next.push_back(port().connection(qp).expected_psn);
      // A train of answers would contend with the reflexes for the order of its own kind.
      Train train = train_on(qp, Verb::compare_swap);
      train.start += up_to(100us);
      if (one_in(2)) train.pace = 400ns + up_to(5us);
      if (one_in(2)) train.pace = gbps(pick(2, 100));
      trains_.push_back(port().start(train));
      add_rule({.path = one_in(2) ? Path::sent : Path::received,
                .kind = static_cast<PacketKind>(one_in(2) ? 0 : pick(0, 5)),
                .qp = qp},
               Action::corrupt);
    }
    Time time = start_;
    for (int count = 0; count < 150; ++count) {
      const std::size_t index = random_.next() % qps_.size();
      request(qps_[index], next[index], time += one_in(2) ? 0us : up_to(3us));
      if (one_in(30))
        port().send(foreign_frame(pick(14, 2000), count), time + up_to(1us),
                    {.frames = pick(1, 3), .pace = 200ns});
    }
  }

  void forward() {
    Forwarding forwarding{.latency = Forwarding::min_latency + up_to(1us)};
    if (one_in(2)) forwarding.rate = gbps(pick(20, 90));
    port().forward_to(bench_.port(1 - side_), forwarding);
    add_rule({.path = Path::forwarded}, Action::corrupt);
    add_rule({.path = Path::forwarded, .kind = PacketKind::response, .after = 300us + up_to(1us)},
             Action::answer);
    Time time = start_;
    for (int count = 0; count < 100; ++count) {
      Route route = PortBench::route(2, one_in(2) ? IpVersion::v4 : IpVersion::v6);
      if (one_in(2)) route.vlan = 9;
      Packet packet =
          random_packet(random_, static_cast<std::uint16_t>(pick(0, one_in(2) ? 100 : 4096)));
      packet.destination_qp = Qpn{1};
      peer().send(one_in(8) ? foreign_frame(pick(50, 200), count) : build_frame(route, packet),
                  time += up_to(2us), one_in(30));
    }
  }

  PortBench& bench_;
  Random random_;
  Watch watch_;
  std::size_t side_ = 0;
  std::size_t rules_ = 0;
  Time start_;
  std::vector<Qpn> qps_;
  std::vector<TrainId> trains_;
};

}  // namespace

void play_random_commands(PortBench& bench, std::uint64_t seed, Watch watch) {
  Script(bench, seed, watch).play();
}

}  // namespace rocelab::test
