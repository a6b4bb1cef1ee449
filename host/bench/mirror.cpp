#include "bench/mirror.hpp"

namespace rocelab {

bool Mirror::has_real_port(const Bench& bench) {
  return bench.engine == Engine::xrt || !bench.interfaces.empty() ||
         (bench.engine == Engine::dpdk && !bench.dpdk.devices.empty());
}

Mirror::Mirror(const Bench& bench, const TesterOptions& options, bool live, sim::Tap::Sink listener)
    : cable_(world_, bench.rate, Duration()), listener_(std::move(listener)) {
  if (!live && bench.engine == Engine::xrt && options.stand_in == nullptr)
    throw InputError("a card cannot be cabled to a simulated mirror; use --engine rtl");
  // No host has this address, so no frame is taken for one of a connection.
  tester_ = Tester::make(bench, {{&cable_.near(), Mac{0x0272'ffff'fffe}}}, options, {.live = live});
  Port& port = tester_->port(0);
  port.record({.sent = RecordFilter::nothing(), .whole_frames = true});
  subscription_ = port.listen([this](const Record& record) { take(record); });
  loop().run_until(port.earliest(1));
  origin_ = loop().now();
  if (live && tester_->io() == nullptr)
    wire_.emplace(world_).join(cable_.far(), bench.interfaces.at(0));
}

void Mirror::take(const Record& record) {
  if (!record.received()) return;
  numbered_ = record.number + 1;
  if (record.bytes.empty() || record.bad_fcs) return;
  ++given_;
  listener_(record.first_bit, record.bytes);
}

void Mirror::feed(Time time, Octets frame, const std::function<bool()>& done) {
  // What a switch's buffer lends to a mirror.
  constexpr std::uint64_t queue_bytes = 1 << 20;
  sim::Cable::End& end = cable_.far();
  const Time due = origin_ + time.time_since_epoch();
  if (end.free_at() - due > end.rate().time_of(queue_bytes)) {
    ++drops_.by_mirror;
    return;
  }
  // Well ahead, since a card's host lets time pass while it reads a register.
  if (loop().run_until(done, due - 2ms)) return;
  end.send(std::make_shared<sim::Transit>(sim::Transit{{frame.begin(), frame.end()}}),
           std::max({due, end.free_at(), world_.now()}));
}

void Mirror::drain() {
  loop().run_until(std::max(cable_.far().free_at(), loop().now()) +
                   2 * tester_->port(0).round_trip() + 100us);
}

Mirror::Drops Mirror::drops(bool ask_engine) {
  Drops all = drops_;
  const std::uint64_t lost = ask_engine ? tester_->port(0).counters().lost_records : 0;
  all.by_engine = std::max(numbered_ - given_, lost);
  if (wire_) all.by_port = wire_->dropped();
  if (const std::optional<Exactness> kept = tester_->exactness())
    all.by_port = kept->missed + kept->empty_pool;
  return all;
}

}  // namespace rocelab
