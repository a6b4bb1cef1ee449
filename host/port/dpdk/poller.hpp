#pragma once

#include "port/dpdk/mailbox.hpp"
#include "port/dpdk/pacer.hpp"
#include "port/soft/soft_engine.hpp"

namespace rocelab {

/// Runs the software engine on a Nic, and measures how late it is in doing so.
class Poller final : private Shell {
 public:
  /// All that it is given by reference must outlive it. If it `taps`, the host is sent every frame.
  Poller(Nic& nic, const CoreClock& clock, Workspace& workspace, const PortSetup& setup,
         const Timing& timing, bool taps);

  Mailbox& mailbox() { return mailbox_; }
  SoftEngine& engine() { return engine_; }
  NicClock& nic_clock() { return nic_clock_; }

  /// In real time, before the first turn: learns the rate of the NIC's clock.
  void begin();
  /// One turn: takes commands and a burst of frames, and sends what is due. Returns whether there
  /// was anything.
  bool poll();
  /// When the next turn is needed, unless a command or a frame comes first.
  Time next_turn() const;
  /// For a simulation, which leaves out the turns that would have found nothing.
  void skip_to(Time time);

 private:
  bool receive(std::span<const Incoming> frames);
  /// Returns whether it sent anything.
  bool send();
  void note_lateness(Duration late);
  void write_report();
  void post(Mailbox::Letter letter, Octets bytes);
  void tap(Octets frame, Time first_bit);

  void transmit(Frame& frame, Time first_bit) override;
  void print(std::span<const Impression> frames) override;
  void tell(Record& record, Octets bytes) override;
  void wake() override {}

  Nic& nic_;
  const CoreClock& clock_;
  Timing timing_;
  bool taps_;
  /// Picoseconds, with `fine_bits` binary places.
  std::uint64_t byte_time_;
  Mailbox mailbox_;
  NicClock nic_clock_;
  Pacer pacer_;
  SoftEngine engine_;
  std::array<Arrival, Nic::burst> arrivals_{};

  /// Of this turn.
  Time now_;
  /// The engine's own time, which runs ahead by up to the lead.
  Time reached_;
  /// When the receive queue was last found empty, and the last bit of the newest frame.
  Time drained_;
  Time last_arrival_;
  /// What the engine waited for after the last turn.
  Time awaited_ = end_of_time;
  /// The first time given to a frame that the NIC has not taken yet.
  std::optional<Time> unsent_;
  Duration backlog_{};
  std::uint64_t lost_records_ = 0;
  CoreReport measured_;
};

}  // namespace rocelab
