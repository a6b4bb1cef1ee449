#include "sim/card/verilated_card.hpp"

#include <algorithm>
#include <stdexcept>

#include "engine/cycles.hpp"

namespace rocelab::sim {
namespace {

// The throughput of PCIe 3.0 x16 after its overheads.
constexpr Rate pcie_rate = gbps(104);

/// Gives one rising edge to the AXI clock if `clock_bus`, and to each port in the mask `ports`.
void clock(Design& design, const ControlPins& pins, bool clock_bus, unsigned ports, Time edge) {
  pins.clock = pins.port_clocks = 0;
  design.evaluate(edge - cycles::one / 2);
  pins.clock = clock_bus ? 1 : 0;
  pins.port_clocks = static_cast<std::uint8_t>(ports);
  design.evaluate(edge);
}

constexpr unsigned port_mask(std::size_t count) { return (1U << count) - 1; }

}  // namespace

void reset(Design& design, std::size_t ports) {
  const ControlPins pins = design.control();
  pins.port_resets = port_mask(2);
  // Run eight cycles in reset and eight more, since its release takes cycles to reach the ports.
  for (const int in_reset : {1, 0}) {
    pins.reset = static_cast<std::uint8_t>(in_reset);
    for (int cycle = 0; cycle < 8; ++cycle) clock(design, pins, true, port_mask(2), Time());
  }
  pins.port_resets &= static_cast<std::uint8_t>(~port_mask(ports));
}

class VerilatedCard::Buffer final : public CardBuffer {
 public:
  Buffer(VerilatedCard& card, std::size_t size)
      : card_(card), address_(card.memory_.allocate(size)), host_copy_(size) {}
  ~Buffer() override { card_.memory_.release(address_); }

  std::span<std::uint8_t> host_copy() override { return host_copy_.bytes(); }
  std::uint64_t address() const override { return address_; }

  void sync_to_card(std::size_t offset, std::size_t size) override {
    const std::span<std::uint8_t> source = host_range(offset, size);
    wait_for_dma(size);
    card_.memory_.write(address_ + offset, source);
  }

  void sync_from_card(std::size_t offset, std::size_t size) override {
    card_.memory_.read(address_ + offset, host_range(offset, size));
    wait_for_dma(size);
  }

 private:
  std::span<std::uint8_t> host_range(std::size_t offset, std::size_t size) {
    if (offset + size > host_copy().size()) throw std::logic_error("a sync runs past its buffer");
    return host_copy().subspan(offset, size);
  }

  void wait_for_dma(std::size_t size) {
    card_.wait(2 * card_.options_.pcie_latency + pcie_rate.time_of(size));
  }

  VerilatedCard& card_;
  std::uint64_t address_;
  Pages host_copy_;
};

VerilatedCard::VerilatedCard(World& world, Design& design, const std::vector<Cable::End*>& cables,
                             const CardOptions& options)
    : world_(world),
      options_(options),
      design_(design),
      pins_(design.control()),
      registers_(design.registers()),
      memory_(design.memory(), options.seed, options.stall_percent) {
  if (world.now() != Time() || cables.size() > 2) {
    throw std::logic_error("a card needs a new world, and has two ports");
  }
  for (Cable::End* end : cables) macs_.emplace_back(design.mac(macs_.size()), *end);
  world.set_clocked(this);
}

Time VerilatedCard::bus_cycle_start(Cycle cycle) const {
  if (cycle == no_cycle) return end_of_time;
  return options_.bus_period ? Time(static_cast<std::int64_t>(cycle) * *options_.bus_period)
                             : cycles::start_of(cycle);
}

Cycle VerilatedCard::first_bus_cycle_from(Time time) const {
  if (!options_.bus_period) return cycles::first_from(time);
  return (time.time_since_epoch() + *options_.bus_period - Duration(1)) / *options_.bus_period;
}

void VerilatedCard::wait_for(const std::function<bool()>& done, Time limit) {
  host_waits_ = true;
  while (!done()) world_.advance(limit);
  host_waits_ = false;
}

void VerilatedCard::wait(Duration duration) {
  const Time end = world_.now() + duration;
  wait_for([&] { return world_.now() >= end; }, end);
}

std::uint32_t VerilatedCard::read(std::uint32_t offset) {
  registers_.read(first_bus_cycle_from(world_.now() + options_.pcie_latency), offset);
  wait_for([&] { return registers_.idle(); }, end_of_time);
  wait(options_.pcie_latency);
  return registers_.last_read();
}

void VerilatedCard::write(std::uint32_t offset, std::uint32_t value) {
  registers_.write(first_bus_cycle_from(world_.now() + options_.pcie_latency), offset, value);
}

std::unique_ptr<CardBuffer> VerilatedCard::allocate(std::size_t size) {
  return std::make_unique<Buffer>(*this, size);
}

CardTiming VerilatedCard::timing() const {
  // In the worst case a record just misses one poll of both ports, and waits through the next. Each
  // port's poll has a read and three syncs, and each of those crosses PCIe twice: 2 * 2 * 4 * 2
  // crossings. The 2 us are the design's own latency.
  return {.round_trip = 32 * options_.pcie_latency + 2us, .mac = MacDelay::ideal()};
}

Time VerilatedCard::next_edge() {
  const Time earliest = options_.bus_period
                            ? std::min(cycles::start_of(mac_cycle_), bus_cycle_start(bus_cycle_))
                            : cycles::start_of(mac_cycle_);
  if (!options_.skip_idle || pins_.idle == 0) return earliest;
  Cycle next = pins_.wake == ControlPins::never ? no_cycle : Cycle{pins_.wake};
  // If records are unread and the host is free, run an edge now. That returns control to the host,
  // which would otherwise not poll again until its next timer.
  if (pins_.interrupt != 0 && !host_waits_) next = cycles::first_from(world_.now());
  for (const MacModel& mac : macs_) next = std::min(next, mac.next_work());
  // Wake a few cycles before a register access, so that each port's time and link state have
  // reached the registers.
  const Cycle access = registers_.next_work();
  const Cycle before_access = access == no_cycle ? access : access - std::min<Cycle>(access, 5);
  return std::max(earliest,
                  std::min(next == no_cycle ? end_of_time : cycles::start_of(next),
                           bus_cycle_start(std::min(before_access, memory_.next_work()))));
}

void VerilatedCard::run_edge() {
  const Time now = world_.now();
  // One idle cycle advances the time counters over all the skipped cycles.
  if (const Cycle present = cycles::first_from(now); present > mac_cycle_) {
    pins_.skip = present - mac_cycle_ - 1;
    run_cycle(true, true);
    pins_.skip = 0;
    mac_cycle_ = present;
  }
  if (!options_.bus_period) {
    bus_cycle_ = mac_cycle_;
    run_cycle(true, true);
    return;
  }
  bus_cycle_ = std::max(bus_cycle_, first_bus_cycle_from(now));
  run_cycle(cycles::start_of(mac_cycle_) <= now, bus_cycle_start(bus_cycle_) <= now);
}

void VerilatedCard::run_cycle(bool clock_macs, bool clock_bus) {
  if (clock_bus) {
    registers_.drive(bus_cycle_);
    memory_.drive(bus_cycle_++);
  }
  if (clock_macs) {
    for (MacModel& mac : macs_) mac.drive(mac_cycle_);
    ++mac_cycle_;
    ++cycles_simulated_;
  }
  clock(design_, pins_, clock_bus, clock_macs ? port_mask(macs_.size()) : 0,
        cycles::start_of(mac_cycle_));
}

}  // namespace rocelab::sim
