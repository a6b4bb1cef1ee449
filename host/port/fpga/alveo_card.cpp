#include "port/fpga/alveo_card.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "port/cycles.hpp"
#include "port/fpga/fpga_engine.hpp"

namespace rocelab {
namespace {

constexpr Duration feeding = 50ms;
// That of the shell's 300 MHz. If Vitis has slowed that clock, the watchdog is slower too.
constexpr Duration bus_period(3333);

Word register_of(std::uint32_t value) { return Word().set({0, 32}, value); }

std::uint32_t from_gray(std::uint32_t code) {
  for (unsigned shift = 1; shift < 32; shift *= 2) code ^= code >> shift;
  return code;
}

}  // namespace

AlveoCard::AlveoCard(CardAccess& device, HostClock& host, const LinkSetup& links,
                     const std::function<void(std::size_t)>& identified)
    : device_(device), host_(host), links_(links) {
  const std::size_t count = check_design(*this);
  ports_ = choose_ports(count, links.first, links.ports);
  identified(count);
  device_.write(layout::reg_enable, 0);
  if (!await([&] { return register_of(read(layout::reg_status)).has(layout::status::quiet); },
             {})) {
    throw RunError(
        "the card's memory does not answer the design; reset the card with xbutil reset");
  }
  device_.write(layout::reg_open, 0);
  bring_up_links();

  std::uint32_t open = 0;
  for (const std::size_t port : ports_) open |= 1U << port;
  device_.write(layout::reg_open, open);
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
  // What PCIe gives for a device that is not there.
  constexpr std::uint32_t absent = ~0U;
  const std::uint32_t value = device_.read(offset);
  if (value == absent && device_.read(layout::reg_identity) == absent) {
    throw RunError(
        "the card has vanished: its registers read all ones; check its power and cooling, see "
        "dmesg, "
        "and reset it with xbutil reset");
  }
  return value;
}

bool AlveoCard::await(const std::function<bool()>& holds, Duration steadily) {
  const Duration deadline = host_.elapsed() + links_.patience;
  for (Duration failed_at = host_.elapsed(); failed_at < deadline; host_.idle(10ms)) {
    throw_if_interrupted();
    if (!holds())
      failed_at = host_.elapsed();
    else if (host_.elapsed() - failed_at >= steadily)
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
      Word().set(field::rs_fec, links_.fec == Fec::rs).set(field::loopback, links_.loopback);
  const auto off = static_cast<std::uint32_t>(control.get({0, 32}));
  const auto on = static_cast<std::uint32_t>(control.set(field::on, true).get({0, 32}));
  Duration settling{};
  for (const std::size_t port : ports_) {
    const std::uint32_t offset = registers_of(port) + layout::reg_link_control;
    const std::uint32_t before = read(offset);
    if (before == on && is_up(port)) continue;
    device_.write(offset, before & ~(on ^ off));
    device_.write(offset, off);
    await([&] { return read(offset) == off; }, 1ms);
    device_.write(offset, on);
    // A link may come and go while its two ends find each other.
    settling = 200ms;
  }
  const auto first_down = [&] {
    return std::ranges::find_if_not(ports_, [&](std::size_t port) { return is_up(port); });
  };
  if (!await([&] { return first_down() == ports_.end(); }, settling)) {
    const auto down = first_down();
    refuse_link(down == ports_.end() ? ports_.front() : *down);
  }
}

void AlveoCard::refuse_link(std::size_t port) {
  const Word status = register_of(read(registers_of(port) + layout::reg_link_status));
  if (!status.has(layout::link_status::clocked)) {
    throw RunError(
        "the MAC of port {} has no clock; check that the image is this card's, and power the card "
        "off "
        "and on",
        port);
  }
  if (links_.loopback) {
    throw RunError("port {} does not hear itself in loopback; check that the image is this card's",
                   port);
  }
  throw RunError(
      "the link on port {} is down: {}; check the cable and tester.port, and set the far end to "
      "100 Gb/s, with auto-negotiation off and FEC {}, as tester.fec says",
      port,
      status.has(layout::link_status::aligned) ? "the far end does not hear the card"
                                               : "the card hears nothing that it can lock to",
      links_.fec == Fec::rs ? "RS" : "off");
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
  // At worst a record just misses a turn, with its reads and syncs for both ports, and its own turn
  // is as long. The rest is the design's.
  std::ranges::sort(trials);
  timing_.round_trip = 10 * trials[trials.size() / 2] + 2us;
  timing_.command = 1us;
}

void AlveoCard::read_time() {
  const std::uint32_t ticks = from_gray(read(registers_of(ports_.front()) + layout::reg_time));
  ticks_ += ticks - static_cast<std::uint32_t>(ticks_);
  read_at_ = host_.elapsed();
}

void AlveoCard::feed_watchdog() {
  device_.write(layout::reg_watchdog, static_cast<std::uint32_t>(watchdog / bus_period));
  fed_at_ = host_.elapsed();
}

void AlveoCard::check() {
  // A shell whose firewall has tripped answers every read with one value.
  if (const std::uint32_t identity = read(layout::reg_identity); identity != layout::identity) {
    throw RunError(
        "the card has stopped answering: its identity reads {:#010x}; see dmesg, and reset it with "
        "xbutil reset",
        identity);
  }
  if (register_of(read(layout::reg_status)).has(layout::status::expired)) {
    throw RunError(
        "the card's watchdog stopped the traffic, because rocelab was held up for {}; run it again "
        "on "
        "a quieter machine",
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
  const Time read = cycles::start_of(ticks_ << layout::time_shift);
  return latest_ = std::max(latest_, read + (host_.elapsed() - read_at_));
}

void AlveoCard::advance(Time limit) {
  host_.idle(std::clamp(limit - now(), Duration::zero(), feeding));
  if (host_.elapsed() - fed_at_ >= feeding) {
    check();
    feed_watchdog();
  }
  now();
  read_time();
}

}  // namespace rocelab
