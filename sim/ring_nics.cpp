#include "sim/ring_nics.hpp"

#include "port/dpdk/poller.hpp"

namespace rocelab::sim {

RingNics::RingNics(Loop& loop, const std::vector<Cable::End*>& cables,
                   std::vector<PortSetup> setups, NicModel model)
    : loop_(loop), model_(std::move(model)) {
  std::vector<DpdkPortSetup> ports;
  for (Cable::End* const cable : cables) {
    Hardware& nic = nics_.emplace_back(*cable, open_ring(model_.facts, [this] { return now(); }));
    nic.link.on_arrival([this, &nic](const Arrival& arrival) {
      nic.ring->offer(arrival.frame, arrival.first_bit, arrival.bad_fcs);
      wake(now());
    });
    PortSetup& setup = setups.at(ports.size());
    setup.blank_payloads = model_.blank_payloads;
    ports.push_back({&nic.ring->nic(), setup, model_.timing});
  }
  engine_ = std::make_unique<DpdkEngine>(loop, static_cast<CoreClock&>(*this), ports,
                                         [this](bool waits) { waits ? turn() : wake(now()); });
  for (std::size_t index = 0; index < nics_.size(); ++index)
    engine_->poller(index).nic_clock().assume_picoseconds();
}

Time RingNics::poll_from(Time time) const {
  Duration since = time.time_since_epoch();
  if (const Duration period = model_.poll_period; period > Duration::zero())
    since = (since + period - Duration(1)) / period * period;
  if (const Duration slice = model_.time_slice;
      slice > Duration::zero() && since % slice > slice - model_.absence)
    since += slice - since % slice;
  return Time(since);
}

void RingNics::wake(Time time) {
  if (time == end_of_time) return;
  const Time turn = poll_from(std::max(time, now()));
  if (timer_.is_set() && next_turn_ <= turn) return;
  timer_.set(next_turn_ = turn);
}

void RingNics::turn() {
  const bool is_back = model_.time_slice > Duration::zero() &&
                       now().time_since_epoch() % model_.time_slice == Duration::zero();
  for (std::size_t index = 0; index < nics_.size(); ++index) {
    Poller& poller = engine_->poller(index);
    poller.skip_to(now() - std::max(model_.poll_period, is_back ? model_.absence : Duration()));
    poller.poll();
    Cable::End& cable = nics_[index].cable;
    nics_[index].ring->collect([&](Octets frame, std::optional<Time> held_until) {
      cable.send(std::make_shared<Transit>(Transit{Frame(frame.begin(), frame.end())}),
                 std::max({now(), cable.free_at(), held_until.value_or(Time())}));
    });
  }
  // A core that polls by the clock cannot do so twice at one time.
  const Time soonest = now() + std::min(model_.poll_period, Duration(1));
  for (std::size_t index = 0; index < nics_.size(); ++index)
    wake(std::max(engine_->poller(index).next_turn(), soonest));
}

}  // namespace rocelab::sim
