#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "bench/bench.hpp"
#include "engine/cycles.hpp"
#include "engine/fpga/alveo_device.hpp"
#include "engine/fpga/fpga_engine.hpp"
#include "engine/soft/soft_port.hpp"
#include "sim/card/verilated_card.hpp"
#include "sim/ring_nics.hpp"
#include "support/checks.hpp"
#include "support/packets.hpp"
#include "support/xrt_stand_in.hpp"
#include "wire/frame.hpp"

namespace rocelab {

inline void PrintTo(const Counters& counters, std::ostream* out) {
  for (const auto& [name, member] : counter_fields())
    *out << name << ' ' << counters.*member << ", ";
}

}  // namespace rocelab

namespace rocelab::test {

inline constexpr Duration one_cycle = cycles::one;

/// A frame as the cable carried it.
struct Witnessed {
  Time first_bit;
  Time last_bit;
  Frame bytes;
  bool bad_fcs = false;

  Packet packet() const { return must(parse_frame(bytes)).packet; }
};

/// The far end of a cable with no delay: a script of frames to send, and a witness of what comes.
class Peer {
 public:
  explicit Peer(sim::Cable::End& end);

  /// At `at`, or as soon after it as the wire is free. Frames leave in the order given.
  Witnessed send(Frame frame, Time at, bool bad_fcs = false);

  std::vector<Witnessed> received;
  /// Called with each frame, after it is added to `received`.
  std::function<void(const Witnessed&)> on_frame;

 private:
  sim::Cable::End& end_;
  sim::CableLink link_;
};

struct BenchOptions {
  std::size_t ports = 1;
  Rate rate = gbps(100);
  sim::CardOptions card;
  RingSizes rings;
  sim::NicModel nic;
};

/// An engine, with a Peer on each port, and every record that it gave.
class PortBench {
 public:
  explicit PortBench(Engine engine, const BenchOptions& options = {});
  PortBench(const PortBench&) = delete;
  PortBench& operator=(const PortBench&) = delete;
  ~PortBench();

  Port& port(std::size_t index = 0) { return *ports_.at(index); }
  Peer& peer(std::size_t index = 0) { return peers_.at(index); }
  Loop& loop() { return *loop_; }
  sim::World& world() { return world_; }
  sim::VerilatedCard& card() { return stand_in_ ? stand_in_->card() : *verilated_; }
  DpdkEngine& dpdk() { return nics_->engine(); }
  std::vector<Record> records(Direction direction, std::size_t index = 0) const;

  /// A route from a port to its peer.
  static Route route(std::size_t index = 0, IpVersion version = IpVersion::v4);
  /// Opens and connects a QP. An unset route or peer QP is filled in.
  Qpn connect(Connection connection = {}, std::size_t index = 0);
  /// The frame in which the peer would send `packet` to `qp`.
  Frame frame_for(Qpn qp, Packet packet, std::size_t index = 0);

  /// A whole microsecond by which `commands` more commands will have taken effect.
  Time soon(std::size_t commands = 8);
  /// Runs to `time`, and on until the records of that time have come.
  void run_past(Time time);

 private:
  Card& open_alveo(const std::vector<sim::Cable::End*>& ends, const sim::CardOptions& options);

  sim::World world_;
  std::deque<sim::Cable> cables_;
  std::deque<Peer> peers_;
  std::unique_ptr<sim::Design> design_;
  std::unique_ptr<sim::VerilatedCard> verilated_;
  std::unique_ptr<XrtStandIn> stand_in_;
  Subscription plug_;
  std::unique_ptr<AlveoDevice> device_;
  std::unique_ptr<AlveoCard> alveo_;
  std::unique_ptr<Loop> loop_;
  std::deque<sim::CableLink> links_;
  std::deque<SoftPort> soft_ports_;
  std::unique_ptr<FpgaEngine> fpga_;
  std::unique_ptr<sim::RingNics> nics_;
  std::vector<Port*> ports_;
  std::array<std::vector<Record>, 2> records_;
  std::vector<Subscription> subscriptions_;
};

/// The base of the Port's contract suite, which every engine must pass.
class Contract : public testing::TestWithParam<Engine> {
 protected:
  PortBench bench{GetParam()};
  Port& port = bench.port();
  Peer& peer = bench.peer();
};

#define ROCELAB_ON_EVERY_ENGINE(Suite)                                                         \
  INSTANTIATE_TEST_SUITE_P(                                                                    \
      Contract, Suite, testing::Values(Engine::model, Engine::rtl, Engine::xrt, Engine::dpdk), \
      [](const auto& tested) { return engine_names()[static_cast<std::size_t>(tested.param)]; })

/// An 8-byte WRITE of one packet that asks for an ACK.
Packet write_only(std::uint32_t psn);
Packet read_request(std::uint32_t psn, std::uint32_t length);
Packet ack(std::uint32_t psn);
Packet nak(std::uint32_t psn);
Packet marked(Packet packet);

std::vector<std::uint32_t> psns_of(const std::vector<Witnessed>& frames);
/// A frame of no known protocol, whose bytes depend on `seed`.
Frame foreign_frame(std::size_t length, std::uint64_t seed = 0);

}  // namespace rocelab::test
