// Requester against responder, over a wire that loses, repeats and reorders frames at random.

#include "bench/tester.hpp"
#include "mechanisms/models.hpp"
#include "support/checks.hpp"
#include "transport/requester.hpp"
#include "transport/responder.hpp"

namespace rocelab {
namespace {

/// Each is per thousand frames.
struct Impairments {
  std::int64_t loss, duplication, reordering;
};

/// One direction of the wire.
class ImpairingRelay {
 public:
  ImpairingRelay(sim::CableLink& in, sim::CableLink& link, sim::Cable::End& out,
                 Impairments impairments, Random random)
      : link_(link), out_(out), random_(random), timer_(out.world(), [this] { send(); }) {
    in.on_arrival([this, impairments](const Arrival& arrival) {
      const auto happens = [&](std::int64_t chance) { return random_.between(0, 999) < chance; };
      for (int copies = happens(impairments.loss)          ? 0
                        : happens(impairments.duplication) ? 2
                                                           : 1;
           copies > 0; --copies) {
        const Duration late(happens(impairments.reordering) ? random_.between(0, 20'000'000) : 0);
        waiting_.emplace(arrival.last_bit + late,
                         Frame(arrival.frame.begin(), arrival.frame.end()));
      }
      wake();
    });
  }

 private:
  void wake() {
    if (!waiting_.empty()) timer_.set(std::max(waiting_.begin()->first, out_.free_at()));
  }
  void send() {
    link_.transmit(std::move(waiting_.extract(waiting_.begin()).mapped()));
    wake();
  }

  sim::CableLink& link_;
  sim::Cable::End& out_;
  Random random_;
  std::multimap<Time, Frame> waiting_;
  Timer timer_;
};

/// The engine under test is one end, and the software engine the other.
class Exchange {
 public:
  Exchange(Engine engine, bool engine_requests, std::uint64_t seed)
      : random_(seed),
        impairments_{pick(0, 3) == 0 ? 0 : pick(0, seed % 8 == 0 ? 600 : 100), pick(0, 100),
                     pick(0, 100)},
        tester_(Tester::make(Bench{.engine = engine}, {{&near_.near(), Mac{1}}}, {.seed = seed})),
        asking_(engine_requests ? tester_->port(0) : other_),
        answering_(engine_requests ? other_ : tester_->port(0)),
        behaviour_(draw_behaviour()),
        requester_(asking_, behaviour_),
        responder_(answering_, behaviour_),
        messages_(responder_.on_message(
            [this](Qpn qp, const Message& message) { find(qp).delivered.push_back(message); })),
        responses_(requester_.on_response([this](const Record& record) {
          find(must(record.connection)).responses.push_back(record);
        })) {
    for (Port* const port : {&asking_, &answering_}) {
      port->arm(behaviour_.reflexes);
      port->record({.check_payloads = true});
    }
    for (Qp& qp : qps_) connect(qp);
    tester_->loop().run_until(tester_->port(0).earliest(0));
    for (Qp& qp : qps_) post(qp);
  }

  /// Returns how many QPs failed.
  int check() {
    EXPECT_TRUE(tester_->loop().run_until([&] { return requester_.active() == 0; }, Time(60s)));
    tester_->loop().run_for(100us);
    int failed = 0;
    for (const Qp& qp : qps_) failed += check(qp) ? 0 : 1;
    EXPECT_EQ(invalidity_of(tester_->port(0)), std::nullopt);
    return failed;
  }

 private:
  struct Qp {
    Qpn asking, answering;
    bool by_host;
    Psn first_psn;
    std::vector<Message> posted, delivered;
    std::vector<Record> responses;
  };

  std::int64_t pick(std::int64_t least, std::int64_t most) { return random_.between(least, most); }
  Qp& find(Qpn number) { return qps_.at(Port::index_of(number)); }

  NicBehaviour draw_behaviour() {
    NicBehaviour behaviour = behaviour_of({}).nic;
    if (pick(0, 3) == 0) behaviour.reflexes.recovery = Recovery::go_back_0;
    behaviour.receive_queue = {.repost_time = 15us, .rnr_timer_code = 1};
    if (pick(0, 1) == 0) behaviour.receive_queue.buffers = pick(1, 3);
    return behaviour;
  }

  void connect(Qp& qp) {
    qp = {asking_.open(), answering_.open(), pick(0, 1) == 0, Psn(0) - pick(0, 40)};
    const auto towards = [&](Port& from, Port& to, Qpn peer) {
      return Connection{.route = {from.mac(), to.mac()},
                        .peer_qp = peer,
                        .mtu = 256,
                        .expected_psn = qp.first_psn};
    };
    asking_.connect(qp.asking, towards(asking_, answering_, qp.answering));
    answering_.connect(qp.answering, towards(answering_, asking_, qp.asking));
    responder_.accept(qp.answering,
                      {.writes = true,
                       .reads = true,
                       .atomics = true,
                       .length = {4096},
                       .receive_size = Bytes{4096},
                       .reads_in_flight = 4},
                      qp.by_host ? Answering::host : Answering::reflex);
  }

  void post(Qp& qp) {
    Psn psn = qp.first_psn;
    for (std::uint32_t count = 0; count < 8; ++count) {
      // A reflex cannot answer an atomic, or withhold a buffer.
      const Verb verb = qp.by_host        ? static_cast<Verb>(pick(0, 6))
                        : pick(0, 1) == 0 ? Verb::write
                                          : Verb::read;
      const std::array<std::int64_t, 4> sizes{0, pick(1, 255), 256 * pick(1, 4), pick(257, 1500)};
      const Train train{
          .connection = qp.asking,
          .verb = verb,
          .first_psn = psn,
          .messages = static_cast<std::uint64_t>(pick(1, 8)),
          .message_size = {is_atomic(verb) ? 8 : static_cast<std::uint64_t>(sizes.at(pick(0, 3)))},
          .immediate = count + 1,
          .swap_or_add = 1,
          .start = asking_.earliest(2),
          .depth = pick(1, needs_response(verb) ? 4 : 9)};
      requester_.post(train, 6);
      const bool immediate = info(opcode_of(verb, true, true)).immediate;
      for (std::uint64_t each = 0; each < train.messages; ++each) {
        qp.posted.push_back({verb, psn, train.message_size, immediate ? train.immediate : 0});
        psn = psn + packets_in(train.message_size, 256);
      }
    }
  }

  static std::vector<std::string> described(std::span<const Message> messages) {
    std::vector<std::string> lines;
    for (const Message& each : messages) {
      lines.push_back(fmt::format("verb {} at {}: {}B, {}, intact {}", static_cast<int>(each.verb),
                                  each.first_psn.value(), each.size.count, each.immediate,
                                  each.intact));
    }
    return lines;
  }

  /// What was delivered and answered is all that was posted; or, if the QP ran out of retries, a
  /// start of it.
  bool check(const Qp& qp) {
    const Requester::Status& status = requester_.status(qp.asking);
    EXPECT_NE(status.complete, status.failure.has_value());
    EXPECT_THAT(status.failure.value_or("after 7 retries"), testing::HasSubstr("after 7 retries"));
    EXPECT_EQ(responder_.failure(qp.answering), std::nullopt);
    const std::size_t due =
        status.complete ? qp.posted.size() : std::min(qp.delivered.size(), qp.posted.size());
    EXPECT_EQ(described(qp.delivered), described(std::span(qp.posted).first(due)));

    std::vector<std::tuple<std::uint32_t, std::uint64_t, bool>> wanted;
    std::uint64_t added = 0;
    for (const Message& message : qp.posted) {
      for (std::uint32_t packet = 0;
           needs_response(message.verb) && packet < packets_in(message.size, 256); ++packet)
        wanted.emplace_back((message.first_psn + packet).value(),
                            is_atomic(message.verb) ? added++ : 0, false);
    }
    decltype(wanted) found;
    for (const Record& record : qp.responses)
      found.emplace_back(must(record.packet).psn.value(), must(record.packet).original,
                         record.bad_payload);
    if (!status.complete) wanted.resize(std::min(wanted.size(), found.size()));
    EXPECT_EQ(found, wanted);
    // With no loss, only late and repeated NAKs can use up the retries, and they are too few.
    EXPECT_TRUE(status.complete || impairments_.loss > 0) << status.failure.value_or("");
    return status.complete;
  }

  Random random_;
  Impairments impairments_;
  sim::World world_;
  sim::Cable near_{world_, gbps(100), 100ns};
  sim::Cable far_{world_, gbps(100), 100ns};
  sim::CableLink near_link_{near_.far()};
  sim::CableLink far_link_{far_.near()};
  ImpairingRelay onward_{near_link_, far_link_, far_.near(), impairments_, random_.fork()};
  ImpairingRelay back_{far_link_, near_link_, near_.far(), impairments_, random_.fork()};
  sim::CableLink other_link_{far_.far()};
  SoftPort other_{world_, other_link_, {.mac = Mac{2}, .bounded = false}};
  std::unique_ptr<Tester> tester_;
  Port& asking_;
  Port& answering_;
  NicBehaviour behaviour_;
  Requester requester_;
  Responder responder_;
  std::array<Qp, 3> qps_{};
  Subscription messages_;
  Subscription responses_;
};

void expect_exactly_once(Engine engine, std::uint64_t count) {
  int failed = 0;
  for (std::uint64_t seed = 0; seed < count && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    failed += Exchange(engine, seed / 8 % 2 == 0, seed).check();
  }
  // Both ends of the property are met: most QPs get through, and some do not.
  EXPECT_GT(failed, 0);
  EXPECT_LT(failed, static_cast<int>(count) / 2);
}

TEST(Transport, DeliversEachMessageOnceInOrderAndIntactOrFailsOnModel) {
  expect_exactly_once(Engine::model, seeds(400));
}
TEST(Transport, DeliversEachMessageOnceInOrderAndIntactOrFailsOnRtl) {
  expect_exactly_once(Engine::rtl, seeds(32));
}

}  // namespace
}  // namespace rocelab
