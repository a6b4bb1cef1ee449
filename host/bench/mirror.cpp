#include "bench/mirror.hpp"

#include "bench/card_host.hpp"
namespace rocelab {

bool Mirror::has_real_port(const Bench& bench) {
  return bench.engine == Engine::xrt || !bench.interfaces.empty() ||
         (bench.engine == Engine::dpdk && !bench.dpdk.devices.empty());
}

Mirror::Mirror(const Bench& bench, const TesterOptions& options, bool live, sim::Tap::Sink listener)
    : cable_(world_, bench.rate, Duration()), listener_(std::move(listener)) {
  if (bench.engine == Engine::xrt) check_card_cabling(live);
  // No host has this MAC address, so the engine never matches a frame to a connection.
  tester_ = Tester::make(bench, {{&cable_.near(), Mac{0x0272'ffff'fffe}}}, options, {.live = live});
  Port& port = tester_->port(0);
  port.record({.sent = RecordFilter::nothing(), .whole_frames = true});
  subscription_ = port.listen([this](const Record& record) { on_record(record); });
  loop().run_until(port.earliest(/*commands=*/1));
  origin_ = loop().now();
  if (live && tester_->io() == nullptr)
    wire_.emplace(world_).join(cable_.far(), bench.interfaces.at(0));
}

void Mirror::on_record(const Record& record) {
  if (!record.received()) return;
  received_ = record.number + 1;
  if (record.bytes.empty() || record.bad_fcs) return;
  ++delivered_;
  listener_(record.first_bit, record.bytes);
}

void Mirror::feed(Time time, Octets frame, const std::function<bool()>& done) {
  // The buffer that the simulated switch gives to its mirror port.
  constexpr std::uint64_t queue_bytes = 1 << 20;
  sim::Cable::End& end = cable_.far();
  const Time due = origin_ + time.time_since_epoch();
  if (end.free_at() - due > end.rate().time_of(queue_bytes)) {
    ++drops_.by_mirror;
    return;
  }
  // Schedule the frame well ahead, because time passes while the host reads a card's register.
  if (loop().run_until(done, due - 2ms)) return;
  end.send(std::make_shared<sim::WireFrame>(sim::WireFrame{{frame.begin(), frame.end()}}),
           std::max({due, end.free_at(), world_.now()}));
}

void Mirror::drain() {
  loop().run_until(std::max(cable_.far().free_at(), loop().now()) +
                   2 * tester_->port(0).round_trip() + 100us);
}

Mirror::Drops Mirror::drops(bool ask_engine) {
  Drops all = drops_;
  const std::uint64_t lost = ask_engine ? tester_->port(0).counters().lost_records : 0;
  all.by_engine = std::max(received_ - delivered_, lost);
  if (wire_) all.by_port = wire_->dropped();
  if (const std::optional<TimingQuality> timing = tester_->timing_quality())
    all.by_port = timing->missed + timing->empty_pool;
  return all;
}

}  // namespace rocelab
