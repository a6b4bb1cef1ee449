#include "engine/dpdk/poller.hpp"

#include "common/error.hpp"
#include "wire/ethernet.hpp"

namespace rocelab {
namespace {

/// Limits on the work of one iteration, so that commands and received frames do not wait long.
constexpr std::size_t max_frames_per_poll = 512;
constexpr std::size_t max_commands_per_poll = 16;

}  // namespace

Poller::Poller(Nic& nic, const CoreClock& clock, Workspace& workspace, const PortSetup& setup,
               const Timing& timing, bool has_tap)
    : nic_(nic),
      clock_(clock),
      timing_(timing),
      has_tap_(has_tap),
      byte_time_(static_cast<std::uint64_t>(fine_time_of(1, setup.rate))),
      nic_clock_(clock, [&nic] { return nic.facts().has_clock() ? nic.read_clock() : 0; }),
      pacer_(nic, nic_clock_, timing, setup.rate, setup.mac),
      engine_(*this, workspace, setup) {}

void Poller::begin() {
  while (nic_.facts().has_clock() && !nic_clock_.ready()) {
    if (clock_.now() > Time(10s))
      throw RunError("tester.device: the clock of {} does not advance; reset the NIC",
                     nic_.facts().name);
    nic_clock_.resample(clock_.now());
  }
  nic_.clear();
  skip_to(clock_.now());
}

void Poller::skip_to(Time time) {
  now_ = std::max(now_, time);
  empty_at_ = std::max(empty_at_, time);
}

bool Poller::poll() {
  bool had_work = false;
  for (std::size_t left = max_commands_per_poll; left > 0 && mailbox_.commands.read_available() > 0;
       --left, had_work = true) {
    engine_.execute(std::move(mailbox_.commands.front()));
    mailbox_.commands.pop();
  }

  const Time previous_poll = now_;
  const std::span<const Incoming> frames = nic_.receive();
  now_ = std::max(now_, clock_.now());
  const Duration poll_gap = now_ - previous_poll;
  if (poll_gap > timing_.max_poll_gap) [[unlikely]] {
    ++measured_.quality.descheduled;
    if (!frames.empty() || next_work_ < now_ || unsent_due_)
      measured_.descheduled_while_busy = std::max(measured_.descheduled_while_busy, poll_gap);
  }
  measured_.quality.longest_absence = std::max(measured_.quality.longest_absence, poll_gap);

  had_work |= receive(frames);
  // The queue was empty at some moment after `previous_poll`. That may be long before `now_`.
  if (frames.size() < Nic::burst) empty_at_ = std::max(empty_at_, previous_poll);
  had_work |= send();
  nic_clock_.resample(now_);

  if (mailbox_.wants_report.load(std::memory_order_acquire) &&
      mailbox_.commands.read_available() == 0) [[unlikely]]
    write_report();
  mailbox_.progress.store(now_, std::memory_order_release);
  return had_work;
}

bool Poller::receive(std::span<const Incoming> frames) {
  if (frames.empty()) return false;
  // The time that this many bytes take on the wire, rounded to the nearest picosecond.
  const auto time_of = [this](std::size_t bytes) {
    return Duration((bytes * byte_time_ + (1U << (fine_bits - 1))) >> fine_bits);
  };
  // A frame with no NIC timestamp gets the latest time at which it can have arrived: the burst is
  // assumed to have come back to back, ending now.
  bool any_time_estimated = false;
  Time latest = now_;
  for (std::size_t index = frames.size(); index-- > 0;) {
    const auto& [frame, ticks, bad_fcs] = frames[index];
    const Duration wire_time = time_of(ethernet::preamble + frame.size() + ethernet::fcs);
    Time last_bit = latest;
    if (ticks) {
      last_bit = nic_clock_.time_of(*ticks) + wire_time;
      // Ignore a timestamp outside the possible arrival interval; it must be from another clock.
      constexpr Duration slack = 100us;
      if (last_bit > now_ + slack || last_bit < empty_at_ - slack) [[unlikely]] {
        last_bit = latest;
        any_time_estimated = true;
      }
    } else {
      any_time_estimated = true;
    }
    last_bit = std::max(last_bit, last_arrival_);
    // Assign field by field: building a temporary and copying it stalls the processor for 10 ns.
    Arrival& arrival = arrivals_[index];
    arrival.frame = frame;
    arrival.first_bit = last_bit - wire_time;
    arrival.last_bit = last_bit;
    arrival.bad_fcs = bad_fcs;
    latest = std::min(latest, last_bit - time_of(ethernet::wire_bytes(frame.size())));
  }
  const std::span<const Arrival> arrivals = std::span(arrivals_).first(frames.size());
  last_arrival_ = arrivals.back().last_bit;
  if (any_time_estimated) {
    raise(mailbox_.receiving_lag, now_ - empty_at_);
    measured_.quality.stamp_lateness = std::max(measured_.quality.stamp_lateness, now_ - empty_at_);
  }
  if (has_tap_) [[unlikely]] {
    for (const Arrival& arrival : arrivals) tap(arrival.frame, arrival.first_bit);
  }
  engine_.receive(arrivals);
  return true;
}

void Poller::note_lateness(Duration late) {
  if (late <= Duration::zero()) return;
  raise(mailbox_.sending_lag, late);
  measured_.quality.lateness = std::max(measured_.quality.lateness, late);
}

/// Runs the engine up to Timing::lead ahead of real time. With TSC pacing the NIC sends each frame
/// at once, so only frames that follow back to back may be passed early.
bool Poller::send() {
  if (unsent_due_ && !nic_.flush()) return true;
  note_lateness(now_ - unsent_due_.value_or(now_));
  unsent_due_.reset();
  const Time earliest_start = pacer_.begin_poll(now_);
  if (earliest_start == end_of_time) return false;
  engine_time_ = std::max(engine_time_, earliest_start);
  // How long the engine's next work has been due without being done.
  const Duration overdue = next_work_ < engine_time_ ? engine_time_ - next_work_ : Duration();
  backlog_ += overdue;

  const bool gapless = timing_.pacing == Pacing::tsc;
  const Time horizon = now_ + timing_.lead;
  std::size_t count = 0;
  while ((next_work_ = engine_.next_work()) <= horizon && count < max_frames_per_poll) {
    const Time time = std::max(next_work_, engine_time_);
    if (time > horizon || (gapless && time > std::max(now_, engine_.wire_free()))) break;
    const std::span<const PrebuiltFrame> burst = engine_.send_burst(time, horizon, gapless);
    if (burst.empty()) engine_.work(time);
    engine_time_ = burst.empty() ? time : burst.back().first_bit;
    count += std::max<std::size_t>(burst.size(), 1);
    if (burst.size() >= Nic::burst && !nic_.flush()) break;
  }
  next_work_ = std::max(next_work_, engine_time_);
  pacer_.fill_until(next_work_, horizon);

  const bool flushed = nic_.flush();
  if (unsent_due_ && flushed) {
    const Time due = *unsent_due_;
    unsent_due_.reset();
    note_lateness(overdue + std::max(clock_.now() - due, {}));
  }
  // The core has caught up if it was on time and stayed within its limit of frames, or if the next
  // work is due only after the wire goes idle.
  if (count < max_frames_per_poll && overdue == Duration::zero()) backlog_ = {};
  if (next_work_ > std::max(now_, engine_.wire_free())) backlog_ = {};
  measured_.backlog = std::max(measured_.backlog, backlog_);
  return count > 0;
}

Time Poller::next_poll() const {
  const Time work = engine_.next_work();
  if (unsent_due_ || mailbox_.commands.read_available() > 0) return now_;
  if (work == end_of_time) return work;
  // Filler pacing needs continuous polling.
  if (timing_.pacing == Pacing::filler) return now_;
  // A frame can go to the NIC early if the NIC holds it until its time, or if it follows the
  // previous frame back to back.
  const bool sends_early = timing_.pacing == Pacing::scheduled || work <= engine_.wire_free();
  return sends_early ? work - timing_.lead : work;
}

void Poller::write_report() {
  measured_.statistics = static_cast<const EngineStatistics&>(engine_.statistics());
  measured_.statistics.counters.lost_records = lost_records_;
  mailbox_.report = measured_;
  mailbox_.wants_report.store(false, std::memory_order_release);
}

void Poller::post(Mailbox::QueuedRecord entry, Octets bytes) {
  if (mailbox_.records.write_available() == 0 || mailbox_.bytes.write_available() < bytes.size()) {
    ++lost_records_;
    return;
  }
  entry.at = now_;
  entry.length = bytes.size();
  if (!bytes.empty()) mailbox_.bytes.push(bytes.data(), bytes.size());
  mailbox_.records.push(entry);
}

void Poller::tap(Octets frame, Time first_bit) {
  post({.record = {.first_bit = first_bit}, .tapped = true}, frame);
}

void Poller::publish(Record& record, Octets bytes) { post({.record = record}, bytes); }

void Poller::transmit(Frame& frame, Time first_bit) {
  unsent_due_ = unsent_due_.value_or(first_bit);
  if (has_tap_) tap(frame, first_bit);
  pacer_.send(frame, first_bit);
}

void Poller::transmit_prebuilt(std::span<const PrebuiltFrame> frames) {
  unsent_due_ = unsent_due_.value_or(frames.front().first_bit);
  pacer_.send(frames);
}

}  // namespace rocelab
