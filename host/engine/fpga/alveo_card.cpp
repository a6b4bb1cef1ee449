#include "engine/fpga/alveo_card.hpp"

#include <algorithm>

#include "common/error.hpp"
#include "common/interrupt.hpp"
#include "common/quantiles.hpp"
#include "engine/cycles.hpp"
#include "engine/fpga/fpga_engine.hpp"

namespace rocelab {
namespace {

/// How often the host checks the card and feeds its watchdog.
constexpr Duration watchdog_interval = 50ms;
// The period of the Alveo shell's 300 MHz clock. If Vitis has slowed it, the watchdog is slower
// too.
constexpr Duration bus_period(3333);

/// Wraps a register's value in a Word, so that its fields can be read.
Word register_of(std::uint32_t value) { return Word().set({0, 32}, value); }

bool uses_rs_fec(Fec fec) {
  switch (fec) {
    case Fec::rs: return true;
    case Fec::none: break;
  }
  return false;
}

std::uint32_t from_gray(std::uint32_t code) {
  for (unsigned shift = 1; shift < 32; shift *= 2) code ^= code >> shift;
  return code;
}

}  // namespace

AlveoCard::AlveoCard(CardAccess& device, HostClock& host, const LinkSetup& links,
                     const std::function<void(std::size_t)>& identified)
    : device_(device), host_(host), links_(links) {
  const std::size_t port_count = check_design(*this);
  ports_ = choose_ports(port_count, links.first, links.ports);
  identified(port_count);
  device_.write(layout::reg_enable, 0);
  if (!await([&] { return register_of(read(layout::reg_status)).has(layout::status::quiet); },
             {})) {
    throw RunError(
        "the card's memory does not answer the design; reset the card with xbutil reset");
  }
  device_.write(layout::reg_open, 0);
  bring_up_links();

  std::uint32_t open_mask = 0;
  for (const std::size_t port : ports_) open_mask |= 1U << port;
  device_.write(layout::reg_open, open_mask);
  measure_round_trip();
  read_time();
  feed_watchdog();
}

AlveoCard::~AlveoCard() {
  device_.write(layout::reg_watchdog, 0);
  if (!links_.loopback) return;
  for (const std::size_t port : ports_)
    device_.write(registers_of(port) + layout::reg_link_control, 0);
}

std::uint32_t AlveoCard::read(std::uint32_t offset) {
  // A PCIe read of a missing device returns all ones.
  constexpr std::uint32_t absent = ~0U;
  const std::uint32_t value = device_.read(offset);
  if (value == absent && device_.read(layout::reg_identity) == absent) {
    throw RunError(
        "the card has vanished: its registers read all ones; check its power and cooling, see "
        "dmesg, and reset it with xbutil reset");
  }
  return value;
}

bool AlveoCard::await(const std::function<bool()>& condition, Duration steady_for) {
  const Duration deadline = host_.elapsed() + links_.timeout;
  for (Duration failed_at = host_.elapsed(); failed_at < deadline; host_.idle(10ms)) {
    throw_if_interrupted();
    if (!condition())
      failed_at = host_.elapsed();
    else if (host_.elapsed() - failed_at >= steady_for)
      return true;
  }
  return false;
}

bool AlveoCard::is_up(std::size_t port) {
  const Word status = register_of(read(registers_of(port) + layout::reg_link_status));
  return status.has(layout::link_status::aligned) && !status.has(layout::link_status::remote_fault);
}

void AlveoCard::bring_up_links() {
  namespace field = layout::link_control;
  Word control =
      Word().set(field::rs_fec, uses_rs_fec(links_.fec)).set(field::loopback, links_.loopback);
  // The values of the link control register with the MAC off, and with it on.
  const auto off = static_cast<std::uint32_t>(control.get({0, 32}));
  const auto on = static_cast<std::uint32_t>(control.set(field::on, true).get({0, 32}));
  Duration settling_time{};
  for (const std::size_t port : ports_) {
    const std::uint32_t offset = registers_of(port) + layout::reg_link_control;
    const std::uint32_t old_control = read(offset);
    if (old_control == on && is_up(port)) continue;
    // The FEC and loopback bits may change only while the MAC is off, so clear its `on` bit first.
    device_.write(offset, old_control & ~(on ^ off));
    device_.write(offset, off);
    await([&] { return read(offset) == off; }, 1ms);
    device_.write(offset, on);
    // A link may flap while its two ends synchronise.
    settling_time = 200ms;
  }
  const auto first_down = [&] {
    return std::ranges::find_if_not(ports_, [&](std::size_t port) { return is_up(port); });
  };
  if (!await([&] { return first_down() == ports_.end(); }, settling_time)) {
    const auto down = first_down();
    throw_link_down(down == ports_.end() ? ports_.front() : *down);
  }
}

void AlveoCard::throw_link_down(std::size_t port) {
  const Word status = register_of(read(registers_of(port) + layout::reg_link_status));
  if (!status.has(layout::link_status::clocked)) {
    throw RunError(
        "the MAC of port {} has no clock; check that the image is this card's, and power the card "
        "off and on",
        port);
  }
  if (links_.loopback) {
    throw RunError("port {} receives nothing in loopback; check that the image is this card's",
                   port);
  }
  throw RunError(
      "the link on port {} is down: {}; check the cable and tester.port, and set the far end to "
      "100 Gb/s, with auto-negotiation off and FEC {}, as tester.fec says",
      port,
      status.has(layout::link_status::aligned) ? "the far end reports a remote fault"
                                               : "the card receives no signal that it can align to",
      uses_rs_fec(links_.fec) ? "RS" : "off");
}

void AlveoCard::measure_round_trip() {
  const std::unique_ptr<CardBuffer> buffer = device_.allocate(Word::size);
  std::array<Duration, 5> trials{};
  for (Duration& trial : trials) {
    const Duration start = host_.elapsed();
    read(layout::reg_identity);
    buffer->sync_from_card(0, Word::size);
    trial = host_.elapsed() - start;
  }
  // In the worst case a record just misses one iteration of the Loop, and waits through the next.
  // Each iteration has reads and syncs for both ports, so allow ten times the median of one read
  // and one sync. The 2 us are the design's own latency.
  timing_.round_trip = 10 * median(trials) + 2us;
  timing_.command = 1us;
}

void AlveoCard::read_time() {
  const std::uint32_t ticks = from_gray(read(registers_of(ports_.front()) + layout::reg_time));
  // Extend the 32-bit reading to 64 bits.
  ticks_ += ticks - static_cast<std::uint32_t>(ticks_);
  read_at_ = host_.elapsed();
}

void AlveoCard::feed_watchdog() {
  device_.write(layout::reg_watchdog, static_cast<std::uint32_t>(watchdog / bus_period));
  fed_at_ = host_.elapsed();
}

void AlveoCard::check() {
  // When the Alveo shell's AXI firewall has tripped, every read returns the same value.
  if (const std::uint32_t identity = read(layout::reg_identity); identity != layout::identity) {
    throw RunError(
        "the card has stopped answering: its identity reads {:#010x}; see dmesg, and reset it with "
        "xbutil reset",
        identity);
  }
  if (register_of(read(layout::reg_status)).has(layout::status::expired)) {
    throw RunError(
        "the card's watchdog stopped the traffic, because rocelab was held up for {}; run it again "
        "on a quieter machine",
        to_text(watchdog));
  }
  for (const std::size_t port : ports_) {
    namespace field = layout::link_status;
    const Word status = register_of(read(registers_of(port) + layout::reg_link_status));
    if (!status.has(field::aligned) || status.has(field::flapped)) {
      throw RunError(
          "the link on port {} went down during the run; check the cable and the far end", port);
    }
    if (status.has(field::underflowed)) {
      throw RunError(
          "the MAC of port {} ran out of bytes within a frame; check that the image met timing",
          port);
    }
  }
}

Time AlveoCard::now() const {
  const Time card_time = cycles::start_of(ticks_ << layout::time_shift);
  return latest_ = std::max(latest_, card_time + (host_.elapsed() - read_at_));
}

void AlveoCard::advance(Time limit) {
  host_.idle(std::clamp(limit - now(), Duration::zero(), watchdog_interval));
  if (host_.elapsed() - fed_at_ >= watchdog_interval) {
    check();
    feed_watchdog();
  }
  // `now` saves its result in `latest_`, so the new reading cannot move the time backwards.
  now();
  read_time();
}

}  // namespace rocelab
