#pragma once

#include "port/fpga/codec.hpp"
#include "port/fpga/rings.hpp"
#include "port/loop.hpp"

namespace rocelab {

struct RingSizes {
  /// In words; each a power of two from 64. The records of 7 ms of the shortest frames, both ways
  /// at line rate, can wait in card memory for the host.
  std::uint32_t commands = 1U << 13;
  std::uint32_t records = 1U << 20;
};

/// One port of the design. Commands go out, and records come in, as the Loop turns.
class FpgaPort final : public Port {
 public:
  FpgaPort(Loop& loop, Card& card, std::size_t index, const PortSetup& setup,
           const RingSizes& sizes);

  Duration round_trip() const override { return card_.timing().round_trip; }
  Duration resolution() const override;
  Time earliest(std::size_t commands) const override;
  Counters counters() override;
  Histogram histogram(Latency latency) override;

 private:
  void apply_connection(Qpn qp, const std::optional<Connection>& connection) override;
  void apply_settings() override;
  void apply_rule(std::size_t index, const Rule& rule, std::size_t stored) override;
  void apply_no_rules() override;
  void apply_train(TrainId id, const Running& running) override;
  void apply_change(const TrainChange& change, const Running& running) override;
  void apply_raw(RawFrames raw) override;
  void apply_forwarding(Port* egress, const Forwarding& forwarding) override;

  void command(const Word& word);
  void write_rule_at(Time time, Path path, const Word& word);
  void store(std::size_t address, Octets bytes);
  std::uint64_t ask(std::uint32_t question, std::size_t index);
  void poll();
  bool deliver_next();
  void deliver_record(const Word& word, Frame bytes);

  Card& card_;
  std::uint32_t registers_;
  Codec codec_;
  CommandRing commands_;
  RecordRing records_;
  /// When the design will have worked through the commands given so far.
  Time commands_done_;
  Word last_pace_;
  ForwardingParts forwarding_;
  /// For rules that have yet to begin or end.
  std::deque<Timer> rule_timers_;
  std::uint8_t query_serial_ = 0;
  std::deque<Word> fetched_;
  std::array<std::uint64_t, 2> next_number_{};
  Subscription poller_;
};

}  // namespace rocelab
