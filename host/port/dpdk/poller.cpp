#include "port/dpdk/poller.hpp"

#include "base/error.hpp"
#include "wire/ethernet.hpp"

namespace rocelab {
namespace {

/// Commands and arrivals wait for no longer than these many frames take to be sent.
constexpr std::size_t frames_in_turn = 512;
constexpr std::size_t commands_in_turn = 16;

}  // namespace

Poller::Poller(Nic& nic, const CoreClock& clock, Workspace& workspace, const PortSetup& setup,
               const Timing& timing, bool taps)
    : nic_(nic),
      clock_(clock),
      timing_(timing),
      taps_(taps),
      byte_time_(static_cast<std::uint64_t>(fine_time_of(1, setup.rate))),
      nic_clock_(clock,
                 [&nic, has_clock = nic.facts().stamps || nic.facts().schedules] {
                   return has_clock ? nic.read_clock() : 0;
                 }),
      pacer_(nic, nic_clock_, timing, setup.rate, setup.mac),
      engine_(*this, workspace, setup) {}

void Poller::begin() {
  while ((nic_.facts().stamps || nic_.facts().schedules) && !nic_clock_.ready()) {
    if (clock_.now() > Time(10s))
      throw RunError("tester.device: the clock of {} stands still; reset the NIC",
                     nic_.facts().name);
    nic_clock_.follow(clock_.now());
  }
  nic_.clear();
  skip_to(clock_.now());
}

void Poller::skip_to(Time time) {
  now_ = std::max(now_, time);
  drained_ = std::max(drained_, time);
}

bool Poller::poll() {
  bool any = false;
  for (std::size_t left = commands_in_turn; left > 0 && mailbox_.commands.read_available() > 0;
       --left, any = true) {
    engine_.obey(std::move(mailbox_.commands.front()));
    mailbox_.commands.pop();
  }

  const Time before = now_;
  const std::span<const Incoming> frames = nic_.receive();
  now_ = std::max(now_, clock_.now());
  const Duration absence = now_ - before;
  if (absence > timing_.longest_absence) [[unlikely]] {
    ++measured_.descheduled;
    if (!frames.empty() || awaited_ < now_ || unsent_)
      measured_.harmful_absence = std::max(measured_.harmful_absence, absence);
  }
  measured_.longest_absence = std::max(measured_.longest_absence, absence);

  any |= receive(frames);
  // The queue was looked at after the turn before read the clock, and maybe long before this one.
  if (frames.size() < Nic::burst) drained_ = std::max(drained_, before);
  any |= send();
  nic_clock_.follow(now_);

  if (mailbox_.wants_report.load(std::memory_order_acquire) &&
      mailbox_.commands.read_available() == 0) [[unlikely]]
    write_report();
  mailbox_.progress.store(now_, std::memory_order_release);
  return any;
}

bool Poller::receive(std::span<const Incoming> frames) {
  if (frames.empty()) return false;
  const auto time_of = [this](std::size_t bytes) {
    return Duration((bytes * byte_time_ + (1U << (fine_bits - 1))) >> fine_bits);
  };
  // With no stamp, a frame is given the latest time that it can have had.
  bool guessed = false;
  Time latest = now_;
  for (std::size_t index = frames.size(); index-- > 0;) {
    const auto& [frame, ticks, bad_fcs] = frames[index];
    const Duration length = time_of(ethernet::preamble + frame.size() + ethernet::fcs);
    Time last_bit = latest;
    if (ticks) {
      last_bit = nic_clock_.time_of(*ticks) + length;
      // A stamp from outside the time in which the frame can have come is from another clock.
      constexpr Duration slack = 100us;
      if (last_bit > now_ + slack || last_bit < drained_ - slack) [[unlikely]] {
        last_bit = latest;
        guessed = true;
      }
    } else {
      guessed = true;
    }
    last_bit = std::max(last_bit, last_arrival_);
    // Field by field: built whole and then copied, it stalls the processor for 10 ns.
    Arrival& arrival = arrivals_[index];
    arrival.frame = frame;
    arrival.first_bit = last_bit - length;
    arrival.last_bit = last_bit;
    arrival.bad_fcs = bad_fcs;
    latest = std::min(latest, last_bit - time_of(ethernet::wire_bytes(frame.size())));
  }
  const std::span<const Arrival> arrivals = std::span(arrivals_).first(frames.size());
  last_arrival_ = arrivals.back().last_bit;
  if (guessed) {
    raise(mailbox_.receiving_lag, now_ - drained_);
    measured_.most_stamp_late = std::max(measured_.most_stamp_late, now_ - drained_);
  }
  if (taps_) [[unlikely]] {
    for (const Arrival& arrival : arrivals) tap(arrival.frame, arrival.first_bit);
  }
  engine_.receive(arrivals);
  return true;
}

void Poller::note_lateness(Duration late) {
  if (late <= Duration::zero()) return;
  raise(mailbox_.sending_lag, late);
  measured_.most_late = std::max(measured_.most_late, late);
}

bool Poller::send() {
  if (unsent_ && !nic_.flush()) return true;
  note_lateness(now_ - unsent_.value_or(now_));
  unsent_.reset();
  const Time opening = pacer_.open(now_);
  if (opening == end_of_time) return false;
  reached_ = std::max(reached_, opening);
  // The wire stood idle for this long, although the engine had work.
  const Duration overdue = awaited_ < reached_ ? reached_ - awaited_ : Duration();
  backlog_ += overdue;

  const bool gapless = timing_.pacing == Pacing::tsc;
  const Time horizon = now_ + timing_.lead;
  std::size_t count = 0;
  while ((awaited_ = engine_.next_work()) <= horizon && count < frames_in_turn) {
    const Time time = std::max(awaited_, reached_);
    if (time > horizon || (gapless && time > std::max(now_, engine_.wire_free()))) break;
    const std::span<const Impression> burst = engine_.print_burst(time, horizon, gapless);
    if (burst.empty()) engine_.work(time);
    reached_ = burst.empty() ? time : burst.back().first_bit;
    count += std::max<std::size_t>(burst.size(), 1);
    if (burst.size() >= Nic::burst && !nic_.flush()) break;
  }
  awaited_ = std::max(awaited_, reached_);
  pacer_.await(awaited_, horizon);

  const bool taken = nic_.flush();
  if (unsent_ && taken) {
    const Time due = *unsent_;
    unsent_.reset();
    note_lateness(overdue + std::max(clock_.now() - due, {}));
  }
  if (count < frames_in_turn && overdue == Duration::zero()) backlog_ = {};
  if (awaited_ > std::max(now_, engine_.wire_free())) backlog_ = {};
  measured_.backlog = std::max(measured_.backlog, backlog_);
  return count > 0;
}

Time Poller::next_turn() const {
  const Time work = engine_.next_work();
  if (unsent_ || mailbox_.commands.read_available() > 0) return now_;
  if (work == end_of_time) return work;
  // Fillers are sent all the while.
  if (timing_.pacing == Pacing::filler) return now_;
  const bool ahead = timing_.pacing == Pacing::scheduled || work <= engine_.wire_free();
  return ahead ? work - timing_.lead : work;
}

void Poller::write_report() {
  const SoftStatistics& statistics = engine_.statistics();
  measured_.counters = statistics.counters;
  measured_.counters.lost_records = lost_records_;
  measured_.round_trips = statistics.histogram(Latency::round_trip);
  measured_.lateness = statistics.histogram(Latency::lateness);
  mailbox_.report = measured_;
  mailbox_.wants_report.store(false, std::memory_order_release);
}

void Poller::post(Mailbox::Letter letter, Octets bytes) {
  if (mailbox_.letters.write_available() == 0 || mailbox_.bytes.write_available() < bytes.size()) {
    ++lost_records_;
    return;
  }
  letter.at = now_;
  letter.length = bytes.size();
  if (!bytes.empty()) mailbox_.bytes.push(bytes.data(), bytes.size());
  mailbox_.letters.push(letter);
}

void Poller::tap(Octets frame, Time first_bit) {
  post({.record = {.first_bit = first_bit}, .tapped = true}, frame);
}

void Poller::tell(Record& record, Octets bytes) { post({.record = record}, bytes); }

void Poller::transmit(Frame& frame, Time first_bit) {
  unsent_ = unsent_.value_or(first_bit);
  if (taps_) tap(frame, first_bit);
  pacer_.send(frame, first_bit);
}

void Poller::print(std::span<const Impression> frames) {
  unsent_ = unsent_.value_or(frames.front().first_bit);
  pacer_.send(frames);
}

}  // namespace rocelab
