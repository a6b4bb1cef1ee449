#pragma once

#include "probes/receiver_link.hpp"
#include "probes/samples.hpp"

// What the experiments that make a receiver fall behind have in common.
namespace rocelab {

/// Throws OutOfReach where such an experiment would show nothing, or is not allowed.
void require_leave_to_strain(const Rig& rig);

/// From a packet's last bit to its ACK's first, at the tester. The path is left in, since it is the
/// same for the two lags that are compared.
Sample lag_of(const Seen& request, const Seen& ack);

/// Small WRITEs as raw frames, for what trains cannot vary: the address and MigReq.
class Volley {
 public:
  /// As many as an engine holds, and few enough for any receiver's buffer.
  static constexpr std::size_t most_packets = 192;

  explicit Volley(ReceiverLink& link) : link_(link) {}

  /// Adds a QP's next packet, `offset` into its buffer.
  void add(std::size_t qp, std::uint64_t offset, bool migreq0 = false);
  /// Sends them as closely as it may, each QP's last asking for an ACK. Returns the lag of the last
  /// ACK, or nothing if a packet was lost; the QPs have then caught up.
  std::optional<Sample> fire();

 private:
  ReceiverLink& link_;
  std::vector<std::pair<std::size_t, Packet>> packets_;
};

/// Whether `trial(true)` lags by more than `margin` beyond `trial(false)`, as a Flag. They take
/// turns until the medians' intervals decide it: a false means less than twice the margin. Throws
/// if noise never lets them.
Measurement lags_more(ReceiverLink& link, Duration margin,
                      const std::function<std::optional<Sample>(bool suspect)>& trial);

/// Throws OutOfReach if the tester is held to a rate at which a slow path would keep up anyway.
void require_dense_volleys(const ReceiverLink& link);

}  // namespace rocelab
