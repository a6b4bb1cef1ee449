#pragma once

#include "port/fpga/card.hpp"
#include "port/fpga/word.hpp"
#include "port/port.hpp"

namespace rocelab {

/// Between a Port's commands and records, in time at the connector, and the design's words, in
/// cycles at the MAC.
class Codec {
 public:
  Codec(const PortSetup& setup, const CardTiming& timing) : setup_(setup), timing_(timing) {}

  Word settings(const Reflexes& reflexes, bool keep_whole_frames) const;
  static Word connection(Qpn qp, const std::optional<Connection>& connection);
  static Word rule(std::size_t index, const Rule& rule);
  static Word no_rules();
  Word train(TrainId id, const Train& train, const TrainShape& shape, std::uint32_t mtu) const;
  Word change(const TrainChange& change, const Train& train, const TrainShape& shape) const;
  Word raw(std::size_t length, Time at) const;

  /// All but the record's number, connection and bytes.
  Record record(const Word& word) const;

 private:
  FineTime at_mac(Time departure) const {
    return to_fine((departure - timing_.sending).time_since_epoch());
  }

  PortSetup setup_;
  CardTiming timing_;
};

}  // namespace rocelab
