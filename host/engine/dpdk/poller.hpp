#pragma once

#include "engine/dpdk/mailbox.hpp"
#include "engine/dpdk/pacer.hpp"
#include "engine/soft/soft_engine.hpp"

namespace rocelab {

/// Runs the software engine on a Nic from a polling core, and measures its own timing errors.
class Poller final : private EngineBackend {
 public:
  /// Every reference argument must outlive the Poller. If `has_tap` is set, it copies every frame
  /// to the host.
  Poller(Nic& nic, const CoreClock& clock, Workspace& workspace, const PortSetup& setup,
         const Timing& timing, bool has_tap);

  Mailbox& mailbox() { return mailbox_; }
  SoftEngine& engine() { return engine_; }
  NicClock& nic_clock() { return nic_clock_; }

  /// Calibrates the NIC's clock. In real time, call this before the first `poll`.
  void begin();
  /// One iteration: takes commands and a burst of frames, and sends what is due. Returns whether
  /// there was any work.
  bool poll();
  /// When `poll` must next be called, unless a command or a frame arrives first.
  Time next_poll() const;
  /// Lets a simulation skip idle iterations without their counting as time descheduled.
  void skip_to(Time time);

 private:
  bool receive(std::span<const Incoming> frames);
  /// Returns whether it sent anything.
  bool send();
  void note_lateness(Duration late);
  void write_report();
  /// Queues a record or a tapped frame for the host. If there is no room, it counts as lost.
  void post(Mailbox::QueuedRecord entry, Octets bytes);
  void tap(Octets frame, Time first_bit);

  void transmit(Frame& frame, Time first_bit) override;
  void transmit_prebuilt(std::span<const PrebuiltFrame> frames) override;
  void publish(Record& record, Octets bytes) override;
  void wake() override {}

  Nic& nic_;
  const CoreClock& clock_;
  Timing timing_;
  bool has_tap_;
  /// The time of one byte in picoseconds, with `fine_bits` fractional bits.
  std::uint64_t byte_time_;
  Mailbox mailbox_;
  NicClock nic_clock_;
  Pacer pacer_;
  SoftEngine engine_;
  std::array<Arrival, Nic::burst> arrivals_{};

  /// The core's time in this iteration.
  Time now_;
  /// The engine's time, which runs ahead of `now_` by up to Timing::lead.
  Time engine_time_;
  /// When the receive queue was last seen empty.
  Time empty_at_;
  /// When the newest frame's last bit arrived.
  Time last_arrival_;
  /// When the engine's next work was due, as of the last iteration.
  Time next_work_ = end_of_time;
  /// The scheduled time of the oldest frame that the NIC has not accepted yet.
  std::optional<Time> unsent_due_;
  /// How far the core has fallen behind the requested rate since it was last on time.
  Duration backlog_{};
  std::uint64_t lost_records_ = 0;
  /// The figures that `write_report` copies to the host.
  CoreReport measured_;
};

}  // namespace rocelab
