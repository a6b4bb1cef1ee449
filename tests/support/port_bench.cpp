#include "support/port_bench.hpp"

#include "wire/ethernet.hpp"

namespace rocelab::test {

Peer::Peer(sim::Cable::End& end) : end_(end), link_(end) {
  link_.on_arrival([this](const Arrival& arrival) {
    received.push_back({arrival.first_bit, arrival.last_bit,
                        Frame(arrival.frame.begin(), arrival.frame.end()), arrival.bad_fcs});
    if (on_frame) on_frame(received.back());
  });
}

Witnessed Peer::send(Frame frame, Time at, bool bad_fcs) {
  const Time first_bit = std::max({at, end_.free_at(), end_.world().now()});
  const Time last_bit = first_bit + ethernet::first_to_last_bit(frame.size(), end_.rate());
  end_.send(std::make_shared<sim::WireFrame>(sim::WireFrame{.bytes = frame, .bad_fcs = bad_fcs}),
            first_bit);
  return {first_bit, last_bit, std::move(frame), bad_fcs};
}

PortBench::PortBench(Engine engine, const BenchOptions& options) {
  std::vector<sim::Cable::End*> ends;
  std::vector<PortSetup> setups;
  for (std::size_t index = 0; index < options.ports; ++index) {
    sim::Cable& cable = cables_.emplace_back(world_, options.rate, Duration::zero());
    peers_.emplace_back(cable.far());
    ends.push_back(&cable.near());
    setups.push_back({.mac = route(index).source_mac, .rate = options.rate});
  }
  Card* card = nullptr;
  if (engine == Engine::rtl) {
    design_ = sim::make_engine(ends.size());
    verilated_ = std::make_unique<sim::VerilatedCard>(world_, *design_, ends, options.card);
    card = verilated_.get();
  } else if (engine == Engine::xrt) {
    card = &open_alveo(ends, options.card);
  }
  loop_ = std::make_unique<Loop>(alveo_ ? static_cast<TimeSource&>(*alveo_) : world_);
  if (card != nullptr) fpga_ = std::make_unique<FpgaEngine>(*loop_, *card, setups, options.rings);
  if (engine == Engine::dpdk)
    nics_ = std::make_unique<sim::RingNics>(*loop_, ends, setups, options.nic);
  for (std::size_t index = 0; index < options.ports; ++index) {
    ports_.push_back(fpga_   ? &fpga_->port(index)
                     : nics_ ? &nics_->engine().port(index)
                             : &soft_ports_.emplace_back(*loop_, links_.emplace_back(*ends[index]),
                                                         setups[index]));
    subscriptions_.push_back(ports_.back()->listen(
        [this, index](const Record& record) { records_[index].push_back(record); }));
  }
}

PortBench::~PortBench() {
  // A card's last frames leave as it is closed, when what the test gave may be gone.
  for (Peer& each : peers_) each.on_frame = nullptr;
}

Card& PortBench::open_alveo(const std::vector<sim::Cable::End*>& ends,
                            const sim::CardOptions& options) {
  const auto ignore = [](const auto&... /*what*/) {};
  stand_in_ = std::make_unique<XrtStandIn>(AlveoOptions{.card = options});
  plug_ = stand_in_->plug(ends, 0);
  device_ = AlveoDevice::open("", stand_in_->image(), ignore);
  alveo_ =
      std::make_unique<AlveoCard>(*device_, *stand_in_, LinkSetup{.ports = ends.size()}, ignore);
  alveo_->calibrate(MacDelay::ideal());
  return *alveo_;
}

std::vector<Record> PortBench::records(Direction direction, std::size_t index) const {
  std::vector<Record> found;
  for (const Record& record : records_.at(index)) {
    if (record.direction == direction) found.push_back(record);
  }
  return found;
}

Route PortBench::route(std::size_t index, IpVersion version) {
  const auto own = static_cast<std::uint8_t>(10 + index);
  const auto other = static_cast<std::uint8_t>(1 + index);
  return {.source_mac = mac_for(sim::simulated_address(own, IpVersion::v4)),
          .destination_mac = mac_for(sim::simulated_address(other, IpVersion::v4)),
          .source = sim::simulated_address(own, version),
          .destination = sim::simulated_address(other, version)};
}

Qpn PortBench::connect(Connection connection, std::size_t index) {
  const Qpn qp = port(index).open();
  if (connection.route == Route()) connection.route = route(index);
  if (connection.peer_qp == Qpn{}) connection.peer_qp = Qpn{number_of(qp) + 0x510000};
  port(index).connect(qp, connection);
  return qp;
}

Frame PortBench::frame_for(Qpn qp, Packet packet, std::size_t index) {
  Route back = port(index).connection(qp).route;
  std::swap(back.source_mac, back.destination_mac);
  std::swap(back.source, back.destination);
  packet.destination_qp = qp;
  return build_frame(back, packet);
}

Time PortBench::soon(std::size_t commands) {
  Time time;
  for (const Port* each : ports_) time = std::max(time, each->earliest(commands));
  return std::chrono::ceil<std::chrono::microseconds>(time + 1us);
}

void PortBench::run_past(Time time) { loop_->run_until(time + port().round_trip() + 1us); }

Packet write_only(std::uint32_t psn) {
  return {.opcode = Opcode::write_only,
          .psn = Psn(psn),
          .ack_request = true,
          .traffic_class = default_traffic_class,
          .reth = {.address = 0x1000, .rkey = 7, .length = 8},
          .payload_bytes = 8};
}

Packet read_request(std::uint32_t psn, std::uint32_t length) {
  return {.opcode = Opcode::read_request,
          .psn = Psn(psn),
          .traffic_class = default_traffic_class,
          .reth = {.length = length}};
}

Packet ack(std::uint32_t psn) {
  return {.opcode = Opcode::acknowledge, .psn = Psn(psn), .aeth = {Aeth::ack}};
}

Packet nak(std::uint32_t psn) {
  return {.opcode = Opcode::acknowledge, .psn = Psn(psn), .aeth = {Aeth::sequence_nak}};
}

Packet marked(Packet packet) {
  packet.traffic_class |= ecn::congested;
  return packet;
}

std::vector<std::uint32_t> psns_of(const std::vector<Witnessed>& frames) {
  std::vector<std::uint32_t> psns;
  psns.reserve(frames.size());
  for (const Witnessed& frame : frames) psns.push_back(frame.packet().psn.value());
  return psns;
}

Frame foreign_frame(std::size_t length, std::uint64_t seed) {
  Random random(seed + length);
  Frame frame = random_bytes(random, length);
  if (length >= ethernet::header) {
    frame[12] = 0x88;  // set aside for experiments
    frame[13] = 0xb5;
  }
  return frame;
}

}  // namespace rocelab::test
