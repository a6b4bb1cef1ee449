#include "sim/card/verilated_card.hpp"

#include <algorithm>
#include <stdexcept>

#include "port/cycles.hpp"

namespace rocelab::sim {
namespace {

// What PCIe 3.0 x16 carries after its overheads.
constexpr Rate pcie_rate = gbps(104);
}  // namespace

class VerilatedCard::Buffer final : public CardBuffer {
 public:
  Buffer(VerilatedCard& card, std::size_t size)
      : card_(card), address_(card.memory_.allocate(size)), host_copy_(size) {}
  ~Buffer() override { card_.memory_.release(address_); }

  std::span<std::uint8_t> host_copy() override { return host_copy_.bytes(); }
  std::uint64_t address() const override { return address_; }

  void sync_to_card(std::size_t offset, std::size_t size) override {
    const std::span<std::uint8_t> source = part(offset, size);
    transfer(size);
    card_.memory_.write(address_ + offset, source);
  }

  void sync_from_card(std::size_t offset, std::size_t size) override {
    card_.memory_.read(address_ + offset, part(offset, size));
    transfer(size);
  }

 private:
  std::span<std::uint8_t> part(std::size_t offset, std::size_t size) {
    if (offset + size > host_copy().size()) throw std::logic_error("a sync runs past its buffer");
    return host_copy().subspan(offset, size);
  }

  void transfer(std::size_t size) {
    card_.wait(2 * card_.options_.pcie_latency + pcie_rate.time_of(size));
  }

  VerilatedCard& card_;
  std::uint64_t address_;
  Pages host_copy_;
};

VerilatedCard::VerilatedCard(World& world, const std::vector<Cable::End*>& cables,
                             const CardOptions& options)
    : world_(world),
      options_(options),
      design_(make_engine(options.waves)),
      pins_(design_->control()),
      registers_(design_->registers()),
      memory_(design_->memory(), options.seed, options.stall_percent) {
  if (world.now() != Time() || cables.size() > 2) {
    throw std::logic_error("a card needs a new world, and has two ports");
  }
  for (Cable::End* end : cables) macs_.emplace_back(design_->mac(macs_.size()), *end);
  pins_.reset = 1;
  pins_.port_resets = clocked_ports_;
  for (int cycle = 0; cycle < 4; ++cycle) clock();
  // A port with no cable stays in reset, and without its clock costs no time.
  clocked_ports_ = static_cast<std::uint8_t>((1U << cables.size()) - 1);
  pins_.reset = 0;
  pins_.port_resets &= ~clocked_ports_;
  world.set_clocked(this);
}

VerilatedCard::~VerilatedCard() { world_.set_clocked(nullptr); }

Cycle VerilatedCard::arrival_cycle() const {
  return cycles::first_from(world_.now() + options_.pcie_latency);
}

void VerilatedCard::wait(Duration duration) {
  const Time end = world_.now() + duration;
  while (world_.now() < end) world_.advance(end);
}

std::uint32_t VerilatedCard::read(std::uint32_t offset) {
  registers_.read(arrival_cycle(), offset);
  while (!registers_.idle()) world_.advance(end_of_time);
  wait(options_.pcie_latency);
  return registers_.last_read();
}

void VerilatedCard::write(std::uint32_t offset, std::uint32_t value) {
  registers_.write(arrival_cycle(), offset, value);
}

std::unique_ptr<CardBuffer> VerilatedCard::allocate(std::size_t size) {
  return std::make_unique<Buffer>(*this, size);
}

bool VerilatedCard::may_have_records() { return pins_.interrupt != 0; }

CardTiming VerilatedCard::timing() const {
  // At worst a record just misses a poll of both ports, each with a read and three syncs, and its
  // own poll is as long. The rest is the design's.
  return {.round_trip = 32 * options_.pcie_latency + 2us,
          .sending = {},
          .receiving = cycles::one * 3 / 2};
}

Time VerilatedCard::next_edge() {
  if (!options_.skip_idle || pins_.idle == 0) return cycles::start_of(cycle_);
  Cycle next = std::min({pins_.wake == ControlPins::never ? no_cycle : Cycle{pins_.wake},
                         registers_.next_work(), memory_.next_work()});
  for (const MacModel& mac : macs_) next = std::min(next, mac.next_work());
  return next == no_cycle ? end_of_time : cycles::start_of(std::max(next, cycle_));
}

void VerilatedCard::run_edge() {
  const auto drive = [&] {
    registers_.drive(cycle_);
    memory_.drive(cycle_);
    for (MacModel& mac : macs_) mac.drive(cycle_);
  };
  // One idle cycle carries the counter over all that were skipped.
  if (const Cycle present = cycles::first_from(world_.now()); present > cycle_) {
    drive();
    pins_.skip = present - cycle_ - 1;
    clock();
    pins_.skip = 0;
    cycle_ = present;
  }
  drive();
  clock();
  ++cycle_;
}

void VerilatedCard::clock() {
  const Time edge = cycles::start_of(cycle_ + 1);
  pins_.clock = pins_.port_clocks = 0;
  design_->evaluate(edge - cycles::one / 2);
  pins_.clock = 1;
  pins_.port_clocks = clocked_ports_;
  design_->evaluate(edge);
  ++cycles_simulated_;
}

}  // namespace rocelab::sim
