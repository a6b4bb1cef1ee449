#pragma once

#include "engine/fpga/codec.hpp"
#include "engine/fpga/rings.hpp"
#include "engine/loop.hpp"

namespace rocelab {

struct RingSizes {
  /// Sizes in words, each a power of two and at least 64. The default record ring holds 7 ms of
  /// minimum-size frames in both directions at line rate.
  std::uint32_t commands = 1U << 13;
  std::uint32_t records = 1U << 20;
};

/// A Port on the RTL. Each iteration of the Loop sends its commands and fetches its records.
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
  void apply_rule(std::size_t index, const Rule& rule, std::size_t store_address) override;
  void apply_no_rules() override;
  void apply_train(TrainId id, const Running& running) override;
  void apply_change(const TrainChange& change, const Running& running) override;
  void apply_raw(RawFrames raw) override;
  void apply_forwarding(Port* egress, const Forwarding& forwarding) override;

  void command(const Word& word);
  void write_rule_at(Time time, Path path, const Word& word);
  /// Writes `bytes` to the design's store, from the word at `address` on.
  void store(std::size_t address, Octets bytes);
  /// Reads one counter or histogram bucket through the query registers.
  std::uint64_t query(std::uint32_t query_kind, std::size_t index);
  void poll();
  bool deliver_next();
  void deliver_record(const Word& word, Frame bytes);

  Card& card_;
  std::uint32_t port_base_;
  Codec codec_;
  CommandRing commands_;
  RecordRing records_;
  /// When the design will have finished the commands given so far.
  Time commands_done_;
  /// The latest pace command, which need not be repeated for a train with the same pace.
  Word last_pace_;
  ForwardingParts forwarding_;
  /// Timers that write or erase the rules whose `from` or `until` is in the future.
  std::deque<Timer> rule_timers_;
  /// The number of the latest query. The design echoes it, which shows that the reply is ready.
  std::uint8_t query_serial_ = 0;
  /// Words that have been read from the record ring, and not yet decoded.
  std::deque<Word> fetched_;
  /// The next Record::number of each Direction.
  std::array<std::uint64_t, 2> next_record_number_{};
  Subscription poller_;
};

}  // namespace rocelab
