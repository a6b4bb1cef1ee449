#include "sim/ring_nics.hpp"

#include "engine/dpdk/poller.hpp"

namespace rocelab::sim {

NicModel NicModel::physical(Duration resolution) {
  NicModel model{.poll_period = 300ns, .is_imprecise = true};
  model.facts.kind = NicFacts::Kind::physical;
  model.facts.has_tx_scheduling = true;
  model.timing = Timing::of(model.facts, Pacing::scheduled, /*may_fill=*/false);
  model.timing.resolution = resolution;
  return model;
}

RingNics::RingNics(Loop& loop, const std::vector<Cable::End*>& cables,
                   std::vector<PortSetup> setups, NicModel model)
    : loop_(loop), model_(std::move(model)) {
  std::vector<DpdkPortSetup> ports;
  for (Cable::End* const cable : cables) {
    SimulatedNic& nic =
        nics_.emplace_back(*cable, open_ring(model_.facts, [this] { return now(); }));
    nic.link.on_arrival([this, &nic](const Arrival& arrival) {
      nic.ring->offer(arrival.frame, stamp_of(arrival.first_bit), arrival.bad_fcs);
      schedule_poll(now());
    });
    PortSetup& setup = setups.at(ports.size());
    setup.blank_payloads = model_.blank_payloads;
    ports.push_back({&nic.ring->nic(), setup, model_.timing});
  }
  engine_ = std::make_unique<DpdkEngine>(
      loop, static_cast<CoreClock&>(*this), ports,
      [this](bool host_waits) { host_waits ? poll() : schedule_poll(now()); });
  for (std::size_t index = 0; index < nics_.size(); ++index)
    engine_->poller(index).nic_clock().assume_picoseconds();
}

/// An imprecise NIC reads a clock that ticks once in each resolution, a quarter of a tick late.
Time RingNics::stamp_of(Time arrival) const {
  if (!model_.is_imprecise) return arrival;
  const Duration tick = model_.timing.resolution;
  return Time((arrival.time_since_epoch() + tick / 4) / tick * tick);
}

Duration RingNics::transmit_error() {
  return Duration(model_.is_imprecise ? random_.between(0, model_.timing.resolution.count()) : 0);
}

Time RingNics::first_poll_from(Time time) const {
  Duration elapsed = time.time_since_epoch();
  // Round up to a whole number of poll periods.
  if (const Duration period = model_.poll_period; period > Duration::zero())
    elapsed = (elapsed + period - Duration(1)) / period * period;
  // A poll that falls while the core is descheduled moves to the start of the next time slice.
  if (const Duration slice = model_.time_slice;
      slice > Duration::zero() && elapsed % slice > slice - model_.absence)
    elapsed += slice - elapsed % slice;
  return Time(elapsed);
}

void RingNics::schedule_poll(Time time) {
  if (time == end_of_time) return;
  const Time due = first_poll_from(std::max(time, now()));
  if (timer_.is_set() && next_poll_ <= due) return;
  timer_.set(next_poll_ = due);
}

void RingNics::poll() {
  const bool just_resumed = model_.time_slice > Duration::zero() &&
                            now().time_since_epoch() % model_.time_slice == Duration::zero();
  for (std::size_t index = 0; index < nics_.size(); ++index) {
    Poller& poller = engine_->poller(index);
    // Idle polls are not simulated. Tell the Poller when a real core would last have polled: one
    // poll period ago, or before it was descheduled.
    poller.skip_to(now() -
                   std::max(model_.poll_period, just_resumed ? model_.absence : Duration()));
    poller.poll();
    Cable::End& cable = nics_[index].cable;
    nics_[index].ring->collect([&](Octets frame, std::optional<Time> held_until) {
      const Time due = std::max(now(), held_until.value_or(Time())) + transmit_error();
      cable.send(std::make_shared<WireFrame>(WireFrame{Frame(frame.begin(), frame.end())}),
                 std::max(due, cable.free_at()));
    });
  }
  // A core that polls periodically cannot poll twice at the same instant.
  const Time earliest = now() + std::min(model_.poll_period, Duration(1));
  for (std::size_t index = 0; index < nics_.size(); ++index)
    schedule_poll(std::max(engine_->poller(index).next_poll(), earliest));
}

}  // namespace rocelab::sim
