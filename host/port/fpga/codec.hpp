#pragma once

#include <vector>

#include "port/fpga/card.hpp"
#include "port/fpga/word.hpp"
#include "port/port.hpp"

namespace rocelab {

/// A port's two parts in forwarding. Each is empty until it is first played.
struct ForwardingParts {
  /// Of the frames that come in, and whether any still do.
  std::optional<Forwarding> intake;
  bool enabled = false;
  /// Of the queue that leaves by it.
  std::optional<Forwarding> outlet;
};

/// Between a Port's commands and records, in time at the connector, and the design's words, in
/// cycles at the MAC.
class Codec {
 public:
  /// Where the design's store begins to be the Port's.
  static constexpr std::size_t first_shared_word = layout::store_pause + 2;

  Codec(const PortSetup& setup, const MacDelay& mac) : setup_(setup), mac_(mac) {}

  Word settings(const Reflexes& reflexes, const Recording& recording) const;
  Word forwarding(const ForwardingParts& parts) const;
  static Word connection(Qpn qp, const std::optional<Connection>& connection);
  Word rule(std::size_t index, const Rule& rule, std::size_t stored) const;
  static Word no_rule(std::size_t index, Path path);
  static Word no_rules();
  /// Holds up the next command, so that a rule which it writes meets the frames from `time` on.
  Word wait_for_rule(Time time, Path path) const;
  static Word store(std::size_t address);
  /// For the trains that follow it.
  static Word pace(const TrainShape& shape);
  Word train(TrainId id, const Train& train, const TrainShape& shape, const Connection& connection,
             std::optional<std::size_t> stored) const;
  Word change(const TrainChange& change, const Train& train, const TrainShape& shape) const;
  Word raw(const RawFrames& raw) const;

  /// A train's given payload as the store holds it: each packet's where it lies in its frame.
  static Frame laid_out(const Train& train, const TrainShape& shape, const Connection& connection);

  /// All but the record's number, connection and bytes.
  Record record(const Word& word) const;

 private:
  FineTime at_mac(Time departure) const {
    return to_fine((departure - mac_.sending).time_since_epoch());
  }
  std::uint64_t start_of(Time departure) const;
  std::uint64_t between_stamps(Duration last_bit_to_first) const;

  PortSetup setup_;
  MacDelay mac_;
};

}  // namespace rocelab
