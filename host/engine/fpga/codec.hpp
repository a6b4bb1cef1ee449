#pragma once

#include "engine/fpga/card.hpp"
#include "engine/fpga/word.hpp"
#include "engine/port.hpp"

namespace rocelab {

/// A port's two roles in forwarding. Each is empty until the port first takes that role.
struct ForwardingParts {
  /// The settings for frames that this port receives.
  std::optional<Forwarding> intake;
  /// Whether this port still forwards the frames that it receives.
  bool enabled = false;
  /// The settings of the queue that sends on this port.
  std::optional<Forwarding> outlet;
};

/// Encodes a Port's commands as the design's 512-bit words, and decodes its records. It also
/// converts between times at the connector and cycles at the MAC.
class Codec {
 public:
  /// The design's store is its RAM for host-supplied bytes. This is the first word of it that the
  /// class Store allocates. The words before it hold raw frames, and the two frames that pause and
  /// resume a peer.
  static constexpr std::size_t first_shared_word = layout::store_pause + 2;

  Codec(const PortSetup& setup, const MacDelay& mac) : setup_(setup), mac_(mac) {}

  Word settings(const Reflexes& reflexes, const Recording& recording) const;
  Word forwarding(const ForwardingParts& parts) const;
  static Word connection(Qpn qp, const std::optional<Connection>& connection);
  /// `store_address` is the Store address of the rule's answer frame.
  Word rule(std::size_t index, const Rule& rule, std::size_t store_address) const;
  /// Writes a disabled rule at `index` of the table for `path`.
  static Word no_rule(std::size_t index, Path path);
  static Word no_rules();
  /// A command that stalls the one after it, which writes a rule, so that the rule takes effect at
  /// `time`.
  Word wait_for_rule(Time time, Path path) const;
  /// Writes the next word of the command ring to the design's store.
  static Word store(std::size_t address);
  /// Sets the pace of the trains that are started after this command.
  static Word pace(const TrainShape& shape);
  Word train(TrainId id, const Train& train, const TrainShape& shape, const Connection& connection,
             std::optional<std::size_t> store_address) const;
  Word change(const TrainChange& change, const Train& train, const TrainShape& shape) const;
  Word raw(const RawFrames& raw) const;

  /// Lays out a host-supplied payload for the store, with each packet's part at its offset in the
  /// frame.
  static Frame payload_layout(const Train& train, const TrainShape& shape,
                              const Connection& connection);

  /// Decodes every field of a record except `number`, `connection` and `bytes`.
  Record record(const Word& word) const;

 private:
  /// When a frame must leave the design in order to be at the connector at `departure`.
  FineTime at_mac(Time departure) const {
    return to_fine((departure - mac_.sending).time_since_epoch());
  }
  /// The encoded start time of a frame that must leave the connector at `departure`.
  std::uint64_t start_of(Time departure) const;
  /// Converts a delay between two frames at the connector into cycles between their timestamps.
  std::uint64_t between_stamps(Duration last_bit_to_first) const;

  PortSetup setup_;
  MacDelay mac_;
};

}  // namespace rocelab
