#pragma once

#include <functional>

#include "engine/record.hpp"

namespace rocelab {

/// The points at which a mechanism's model can change what a software Port does. Only a simulated
/// NIC has any, since the tester must behave the same on every engine. Each may be empty.
struct PortHooks {
  /// May change the record of a RoCE frame that has arrived, before the Port acts on it.
  std::function<void(Record&)> on_arrival;
  /// May change a packet that is about to be sent.
  std::function<void(Packet&)> on_departure;
  /// Says whether a CNP follows this packet at once, whatever the CNP interval.
  std::function<bool(const Packet&)> is_followed_by_cnp;
  /// Maps a QP's peer to a key. QPs that have the same key share one CNP interval. Without this
  /// hook, each QP has its own.
  std::function<IpAddress(const IpAddress& peer)> cnp_interval_key;
};

}  // namespace rocelab
