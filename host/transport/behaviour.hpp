#pragma once

#include <memory>
#include <span>

#include "engine/port.hpp"
#include "engine/soft/link.hpp"
#include "engine/soft/port_hooks.hpp"
#include "transport/congestion_control.hpp"
#include "wire/jitter.hpp"

// The requester, the responder and the switch know nothing of traits. They run on the parameters
// and hooks below, which the model of each mechanism fills in. Any hook may be empty.
namespace rocelab {

/// A delay that host software times, and so cannot be shorter than its round trip to the engine.
struct HostDelay {
  /// The configured delay. It is empty if the device never reacts.
  std::optional<Duration> wanted;
  /// The trait's name, if the user stated this value. It is empty for a default.
  std::string stated_trait;

  /// Returns the delay that the host can keep on this Port. A default that is too short is raised
  /// to the round trip. A stated value that is too short throws RunError.
  std::optional<Duration> on(const Port& port) const;
};

/// When one QP times out, and when it fails, if it hears nothing.
struct RetryPlan {
  /// The first retransmission timeout. Empty means never.
  std::optional<Duration> first_timeout;
  /// Each consecutive timeout multiplies the next by this factor.
  double backoff = 1;
  /// How many timeouts end in a retransmission. The next fails the QP. Empty means unlimited.
  std::optional<std::int64_t> retries;
  /// A further factor on the timeout that fails the QP. If it is empty, the QP waits for ever.
  std::optional<double> last_factor = 1;
};

/// The rate at which one QP would send if nothing else limited it.
struct Demand {
  Priority priority = 0;
  Rate rate;
};

/// The receive buffers of one QP.
struct ReceiveQueue {
  /// The number of buffers. Empty means unlimited.
  std::optional<std::uint32_t> buffers;
  /// How long a used buffer takes to be posted again.
  Duration repost_time{};
  std::uint8_t rnr_timer_code = 0;
};

/// What a responder does with the requests that arrive past a gap in the PSNs.
struct Reordering {
  /// How many it keeps, to execute once the gap is filled. Empty means unlimited.
  std::optional<std::uint32_t> window = 0;
  /// Whether a request that it keeps draws a NAK, as one that it drops does.
  bool naks_kept_requests = true;
};

/// A stage between a simulated NIC's cable and its Port, in which requests can queue.
class ReceiveStage : public Link {
 public:
  /// What a stage is attached to: the clock, the cable, and the Port with its address and rate.
  struct Connections {
    Scheduler& clock;
    Link& wire;
    Mac mac;
    Rate rate;
    std::function<void(const Pause&)> send_pause;
  };

  /// Tells the stage that the responder has refused a request, and asked its sender to wait.
  virtual void on_rnr_nak(Duration wait) = 0;
};

struct NicBehaviour {
  /// The reactions that the engine times by itself.
  Reflexes reflexes;

  /// The delay from a sequence NAK to the retransmission.
  HostDelay nak_reaction;
  /// The delay from an answer that reveals a lost READ or atomic response, to the repeated request.
  HostDelay read_gap_reaction;
  bool selective_repeat = false;
  /// Returns the timeouts of a QP with this timeout code. Without this hook, no QP times out.
  std::function<RetryPlan(unsigned timeout_code)> plan_retries;
  /// For `retry_count`, `rnr_retries` and `messages_in_flight`, empty means unlimited.
  /// `retry_count` limits the consecutive retries that NAKs cause.
  std::optional<std::int64_t> retry_count;
  std::optional<std::uint32_t> rnr_retries;
  std::optional<std::uint32_t> messages_in_flight;
  /// AckReq is set on each data packet whose PSN is a multiple of this. The engine can do that for
  /// a power of two, and any other interval needs `port_hooks` as well.
  std::optional<std::uint32_t> ack_request_interval;
  /// The bytes of frames, with FCS, that leave back to back at a limited rate. Empty means that
  /// frames are evenly spaced. Only a simulated NIC may have this.
  std::optional<Bytes> pacing_burst;

  /// The delay from a CNP until the rate changes on the wire.
  HostDelay cnp_reaction;
  /// Makes the congestion control of one QP.
  std::function<std::unique_ptr<CongestionControl>(Rate line_rate)> make_congestion_control;
  /// Says whether a CNP for one QP also slows another, given the addresses of their peers.
  std::function<bool(const IpAddress& notified, const IpAddress& other)> shares_cnps;
  /// Divides the line rate among the QPs that are sending. Returns a rate limit for each Demand.
  std::function<std::vector<Rate>(std::span<const Demand>, Rate line_rate)> share_line;
  /// Called when one more QP starts to recover a lost READ response, with the number of QPs that
  /// are now recovering. Returns how long the other QPs stall, if they do.
  std::function<std::optional<Duration>(std::size_t recovering)> stall_for_recovery;

  HostDelay ack_delay;
  HostDelay nak_delay;
  bool acks_duplicates = true;
  /// Whether ECN-marked packets draw CNPs.
  bool notifies_marks = true;
  ReceiveQueue receive_queue;
  Reordering reordering;
  /// How many requests for an ACK one ACK may answer.
  std::uint32_t ack_coalescing = 1;
  /// How many READs one QP serves at once. Empty means unlimited.
  std::optional<std::uint32_t> read_depth;

  /// Only a simulated NIC uses `spreads`, `port_hooks` and `make_receive_stage`.
  DelaySpreads spreads;
  PortHooks port_hooks;
  std::function<std::unique_ptr<ReceiveStage>(ReceiveStage::Connections)> make_receive_stage;
};

struct SwitchBehaviour {
  /// The forwarding latency. It is empty if the switch forwards nothing.
  std::optional<Duration> latency;
  /// Only a simulated switch uses this.
  DelaySpreads spreads;
  std::optional<Marking> marking;
  std::optional<Pausing> pausing;
  /// The most bytes that the switch buffers for one ingress port.
  Bytes capacity;
  /// The PFC watchdog drops the frames of a queue that has been paused for this long.
  std::optional<Duration> watchdog;
  /// The DSCPs that PFC protects.
  Dscps lossless;
  /// Says whether a frame is dropped as it arrives. Only a simulated switch uses this.
  std::function<bool(Octets frame)> drops_at_ingress;
  /// Returns the DSCP with which a frame leaves. Only a simulated switch uses this.
  std::function<std::uint8_t(std::uint8_t dscp)> rewrite_dscp;
  /// Returns by how many bytes a port's PFC thresholds fall while the other ports hold `others`
  /// bytes of a shared buffer. Only a simulated switch uses this.
  std::function<Bytes(Bytes others)> threshold_drop;
};

struct Behaviour {
  NicBehaviour nic;
  SwitchBehaviour network_switch;
};

}  // namespace rocelab
