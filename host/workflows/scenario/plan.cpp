#include "workflows/scenario/plan.hpp"

#include <algorithm>
#include <bit>
#include <map>

#include "mechanisms/cnp/traits.hpp"
#include "mechanisms/pfc/traits.hpp"

namespace rocelab {
namespace {

// Every RNIC supports at least this many outstanding READs.
constexpr std::uint32_t default_read_depth = 16;
constexpr std::uint32_t default_depth = 128;
// With real hosts, an unlimited flow has at most this many messages for each QP.
constexpr std::uint64_t max_real_messages = 100'000'000;

bool is_paced(const Workload& workload) { return !std::holds_alternative<LineRate>(workload.pace); }

/// Builds a Plan: assigns flows to devices, fills in defaults, and rejects what the bench cannot
/// do.
class PlanBuilder {
 public:
  PlanBuilder(const Scenario& scenario, const Testbed& testbed)
      : scenario_(scenario), testbed_(testbed) {}

  Plan make() {
    plan_.cabling = {
        .play = scenario_.play, .through_switch = true, .lines = !scenario_.events.empty()};
    for (const Flow& flow : scenario_.flows) at_place(flow.place, [&] { add_streams(flow); });
    testbed_.check(plan_.cabling);
    plan_.network = testbed_.network(plan_.cabling);
    plan_.rerouting = testbed_.rerouting(plan_.cabling);

    for (Stream& each : plan_.streams) at_place(each.flow->place, [&] { apply_defaults(each); });
    keep_under_max_rate();
    for (Stream& each : plan_.streams) at_place(each.flow->place, [&] { add_estimates(each); });
    stagger_paced_qps();
    set_ack_interval();
    at_place(scenario_.tester_place,
             [&] { plays(Play::network_switch) ? configure_switch() : configure_endpoint(); });
    for (const Event& event : scenario_.events) at_place(event.place, [&] { check(event); });
    return std::move(plan_);
  }

 private:
  /// The traffic that the streams so far put on one link.
  struct Load {
    /// The sum of the paced QPs' rates.
    Rate paced;
    /// The sum of all the QPs' rates, up to the link's rate.
    Rate demand;
    /// The wire bytes of the finite flows.
    Bytes bytes;
  };

  bool plays(Play play) const { return scenario_.play == play; }
  const Network& network() const { return plan_.network; }

  std::size_t device_named(Role role, const std::optional<std::string>& name,
                           const char* key) const {
    const Words names = testbed_.names(role);
    if (!name && names.size() > 1)
      throw InputError("the bench has {} {}s; set `{}` to {}", names.size(), name_of(role), key,
                       one_of(names));
    if (!name) return 0;
    const auto found = std::ranges::find(names, *name);
    if (found != names.end()) return static_cast<std::size_t>(found - names.begin());
    throw InputError(
        "`{}`: the bench has no {} named \"{}\"; {}", key, name_of(role), *name,
        names.front().empty() ? "give it that name, or remove this key" : suggest(*name, names));
  }

  /// Returns the index of the seat in the cabling, and adds the seat if it is new.
  std::size_t seat_for(const Seat& wanted) {
    std::vector<Seat>& seats = plan_.cabling.seats;
    const auto index = static_cast<std::size_t>(std::ranges::find(seats, wanted) - seats.begin());
    if (index == seats.size()) seats.push_back(wanted);
    return index;
  }

  /// Splits a flow into streams, and adds the devices that they need to the cabling.
  void add_streams(const Flow& flow) {
    for (std::size_t copy = flow.first_sender; copy < flow.first_sender + flow.senders; ++copy) {
      Stream stream{.flow = &flow,
                    .flow_index = static_cast<std::size_t>(&flow - scenario_.flows.data()),
                    .copy = copy,
                    .first_qp = qp_count_,
                    .workload = flow.workload};
      if (!plays(Play::sender))
        stream.sender =
            seat_for({Role::sender, device_named(Role::sender, flow.from, "from"), copy});
      if (!plays(Play::receiver))
        stream.receiver = seat_for({Role::receiver, device_named(Role::receiver, flow.to, "to")});
      qp_count_ += flow.workload.qps;
      plan_.streams.push_back(stream);
    }
  }

  /// The seat that transmits the payload, which for a READ is the receiver. Empty is the tester.
  static std::optional<std::size_t> source_of(const Stream& stream) {
    return stream.workload.verb == Verb::read ? stream.receiver : stream.sender;
  }

  void check_fits_network(const Flow& flow) const {
    if (const auto dscp = network().dscp; dscp && flow.dscp && flow.dscp != dscp)
      throw InputError("the bench keeps the tester in DSCP {}; remove `dscp`", *dscp);
    if (const auto vlan = network().vlan; vlan && flow.workload.vlan && flow.workload.vlan != vlan)
      throw InputError("the bench puts the tester in VLAN {}; remove `vlan`", *vlan);
    if ((flow.workload.cm || flow.rping) &&
        (!network().runs_perftest || plays(Play::network_switch))) {
      throw InputError(
          "RDMA CM and rping join the tester to a real host; play sender or receiver, with a "
          "bench that has one");
    }
    if (network().runs_perftest && flow.start > Duration::zero() && !plays(Play::sender))
      throw InputError("a real sender cannot be told when to start; remove `start`");
    if (plays(Play::sender) && flow.first_sender + flow.senders > network().addresses) {
      throw InputError(
          "needs an address for each of {} senders, and the tester has {}; list more in "
          "tester.address",
          flow.first_sender + flow.senders, network().addresses);
    }
    if (flow.start >= scenario_.duration)
      throw InputError("starts after the run's duration; start it sooner");
  }

  /// Fills in the settings that the flow does not state, and checks that its pace fits the link.
  void apply_defaults(Stream& stream) {
    const Flow& flow = *stream.flow;
    check_fits_network(flow);
    Workload& workload = stream.workload;
    workload.role = Role::sender;
    workload.ip = flow.ip.value_or(network().ip.value_or(IpVersion::v4));
    // A UD message was checked against the default MTU, so that must not shrink.
    if (!flow.states_mtu && workload.service != Service::ud)
      workload.mtu = network().mtu(workload.mtu);
    if (!workload.vlan) workload.vlan = network().vlan;
    const unsigned dscp = flow.dscp.value_or(network().dscp.value_or(default_traffic_class >> 2));
    workload.traffic_class =
        static_cast<std::uint8_t>(flow.ecn_capable ? ecn_capable_class(dscp) : dscp << 2);
    workload.timeout_code = flow.timeout_code.value_or(
        network().runs_perftest ? real_host_timeout_code : standard_timeout_code);
    workload.depth = workload.latency                ? 1
                     : flow.depth                    ? flow.depth
                     : needs_response(workload.verb) ? default_read_depth
                     : stream.sender                 ? std::optional(default_depth)
                                                     : std::nullopt;
    if (flow.endless && network().runs_perftest)
      workload.messages = std::min(workload.messages, max_real_messages);

    const std::optional<std::size_t> source = source_of(stream);
    stream.line_rate = source ? testbed_.rate_of(plan_.cabling.seats[*source]) : network().rate;
    const TrainShape shape = workload.payload_shape(stream.line_rate);
    shape.check_pace();
    // Check the pace of the requests too, since a READ's requests are not its payload packets.
    TrainShape(train_of(workload, {}, {}, Time()),
               {.service = workload.service, .mtu = workload.mtu}, gbps(800))
        .check_pace();
    if (!is_paced(workload)) return;
    Rate& paced = loads_[source].paced;
    paced.bits_per_second += workload.qps * shape.mean_rate().bits_per_second;
    if (paced > stream.line_rate) {
      throw InputError("brings the paced QPs to {} in all, on a link of {}; slow them down",
                       to_text(paced), to_text(stream.line_rate));
    }
  }

  /// Enforces the bench's `max_rate`. Paced QPs keep their rates, and the unpaced QPs share the
  /// remainder equally.
  void keep_under_max_rate() {
    const std::optional<Rate> limit = network().max_rate;
    if (!limit || *limit >= network().rate || plays(Play::none) || plays(Play::network_switch))
      return;
    // As receiver, the tester sends payload only in answer to READs and ping-pongs.
    const auto tester_sends_payload = [&](const Stream& stream) {
      return plays(Play::sender) || stream.workload.verb == Verb::read ||
             stream.workload.ping_pong();
    };
    std::uint64_t paced_bps = 0;
    std::uint64_t unpaced_qps = 0;
    for (const Stream& stream : plan_.streams) {
      const Workload& workload = stream.workload;
      if (!tester_sends_payload(stream)) continue;
      if (is_paced(workload) && plays(Play::sender)) {
        paced_bps +=
            workload.qps * workload.payload_shape(stream.line_rate).mean_rate().bits_per_second;
      } else {
        unpaced_qps += workload.qps;
      }
      // Each unpaced QP must be left at least a tenth of Forwarding::min_rate.
      if (paced_bps + unpaced_qps * Forwarding::min_rate.bits_per_second / 10 >
          limit->bits_per_second) {
        throw InputError("{}: does not fit under the bench's max_rate of {}; slow the flows down",
                         stream.flow->place, to_text(*limit));
      }
    }
    if (unpaced_qps == 0) return;
    const Rate share{(limit->bits_per_second - paced_bps) / unpaced_qps};
    plan_.endpoint.reply_limit = share;
    for (Stream& stream : plan_.streams) {
      if (plays(Play::sender) && !is_paced(stream.workload)) stream.workload.pace = share;
    }
    plan_.notes.push_back(
        fmt::format("To keep under the bench's max_rate, each QP with no pace of its own has {}.",
                    to_text(share)));
  }

  /// Adds a stream's host commands to the plan, and its share to the estimates of traffic and time.
  void add_estimates(const Stream& stream) {
    const Flow& flow = *stream.flow;
    for (const auto& [role, seat] :
         {std::pair{Role::sender, stream.sender}, {Role::receiver, stream.receiver}}) {
      if (!seat) continue;
      std::ranges::copy(testbed_.commands(plan_.cabling.seats[*seat], stream.workload_of(role),
                                          stream.first_qp, flow.rping),
                        std::back_inserter(plan_.commands));
    }
    const Workload& workload = stream.workload;
    const TrainShape shape = workload.payload_shape(stream.line_rate);
    Load& load = loads_[source_of(stream)];
    const std::uint64_t demand =
        std::min(load.demand.bits_per_second + workload.qps * shape.mean_rate().bits_per_second,
                 stream.line_rate.bits_per_second);
    // The peak rate is the sum of all links' demands, so add what this link's demand has grown by.
    plan_.peak_rate.bits_per_second += demand - std::exchange(load.demand.bits_per_second, demand);
    plan_.max_time = scenario_.duration;
    if (flow.endless) {
      if (std::ranges::all_of(scenario_.flows, &Flow::endless)) plan_.min_time = scenario_.duration;
      return;
    }
    // A message's wire bytes are those of its First packet, its Middle packets, and its Last.
    const std::uint32_t last = shape.packets_per_message() - 1;
    const std::uint64_t message_bytes =
        shape.wire_bytes(/*position=*/0) +
        (last > 0 ? shape.wire_bytes(/*position=*/1) * (last - 1) + shape.wire_bytes(last) : 0);
    const std::uint64_t qp_bytes = message_bytes * workload.messages;
    plan_.packets += workload.qps * workload.messages * shape.packets_per_message();
    plan_.wire_bytes.count += workload.qps * qp_bytes;
    load.bytes.count += workload.qps * qp_bytes;
    // The run lasts at least until the link has carried all its bytes, and until a QP, at its own
    // pace, has started its last packet.
    plan_.min_time =
        std::max({plan_.min_time, time_of(load.bytes, stream.line_rate),
                  flow.start + time_of({qp_bytes - shape.wire_bytes(last)}, shape.mean_rate())});
  }

  /// The serialization time, capped at ten days so that it cannot overflow.
  static Duration time_of(Bytes bytes, Rate rate) {
    constexpr std::uint64_t ten_days_s = 864'000;
    return bytes.count / std::max<std::uint64_t>(rate.bits_per_second / 8, 1) > ten_days_s
               ? 240h
               : rate.time_of(bytes.count);
  }

  /// Offsets the start of each paced QP, so that QPs with the same pace never contend for the link.
  void stagger_paced_qps() {
    Duration offset{};
    for (Stream& stream : plan_.streams) {
      if (!is_paced(stream.workload)) continue;
      const TrainShape shape = stream.workload.payload_shape(stream.line_rate);
      stream.offset = offset;
      // Spread the QPs evenly over one inter-packet gap, but at most 8 frame times apart.
      stream.workload.stagger =
          std::min<Duration>(from_fine(shape.gap_after(0)) / static_cast<std::int64_t>(qp_count_),
                             8 * stream.line_rate.time_of(shape.wire_bytes(/*position=*/0)));
      offset += stream.workload.qps * stream.workload.stagger;
    }
  }

  /// Goodput counts acknowledged bytes, and normally only the last packet of a message requests an
  /// ACK. If the run ends after a few long messages, much of the data would go uncounted. The
  /// tester then sets AckReq more often, so that less than 1% is left unacknowledged.
  void set_ack_interval() {
    if (!plays(Play::sender)) return;
    const Duration run_length = std::min(plan_.min_time, scenario_.duration);
    for (Stream& stream : plan_.streams) {
      Workload& workload = stream.workload;
      const bool is_cut_off = stream.flow->endless || plan_.min_time > scenario_.duration;
      if (!is_cut_off || workload.service != Service::rc || needs_response(workload.verb)) continue;
      const TrainShape shape = workload.payload_shape(stream.line_rate);
      const Rate qp_rate =
          std::min(shape.mean_rate(), Rate{stream.line_rate.bits_per_second / qp_count_});
      const std::int64_t packets =
          (run_length - stream.flow->start) / qp_rate.time_of(shape.wire_bytes(/*position=*/0));
      // A power of two, at most 1/128 of the packets that the QP sends.
      const auto interval = std::bit_floor(static_cast<std::uint64_t>(std::max(packets / 128, 1L)));
      if (interval < workload.packets_per_message())
        workload.ack_every = static_cast<std::uint32_t>(interval);
    }
  }

  void require_allow_stalls(const char* what) const {
    if (network().may_stall) return;
    throw InputError(
        "{} can stall a real port; if that is safe, add allow_stalls = true to the bench's "
        "[tester]",
        what);
  }

  void configure_endpoint() {
    EndpointOptions& options = plan_.endpoint;
    options.personality = scenario_.tester;
    options.answering = scenario_.answering;
    if (const std::optional<std::uint8_t> dscp = network().dscp) {
      const Trait trait = trait::receiver_cnp_dscp;
      if (options.personality.is_set(trait) && options.personality.at<Count>(trait).number != *dscp)
        throw InputError("the bench keeps the tester in DSCP {}; remove `cnp_dscp`", *dscp);
      options.personality.set(trait, Count{*dscp});
    }
    if (behaviour_of(options.personality).nic.receive_queue.buffers)
      require_allow_stalls("running out of receive buffers");
    for (const Stream& stream : plan_.streams) {
      if (!stream.receiver && options.answering == Answering::reflex &&
          Endpoint::needs_host(stream.workload, options))
        throw InputError("no reflex can answer the flow at {}; remove `answers`",
                         stream.flow->place);
    }
  }

  void configure_switch() {
    SwitchBehaviour& behaviour =
        plan_.in_line.emplace(behaviour_of(scenario_.tester).network_switch);
    if (testbed_.has(Role::network_switch) && plan_.cabling.seats.size() == 2)
      plan_.notes.emplace_back(
          "The tester stands in place of the bench's switch, with the traits of the scenario's "
          "[tester].");
    if (const std::optional<Rate> limit = network().max_rate; limit && *limit < plan_.peak_rate) {
      plan_.peak_rate = *limit;
      plan_.min_time = std::max(plan_.min_time, time_of(plan_.wire_bytes, *limit));
    }
    if (!behaviour.pausing || network().may_stall) return;
    if (scenario_.tester.is_set(trait::switch_pfc_xoff)) require_allow_stalls("a switch's PFC");
    behaviour.pausing.reset();
    plan_.notes.emplace_back(
        "The bench does not allow stalls, so the tester drops where it would pause.");
  }

  void check(const Event& event) const {
    if (event.action == EventAction::pause) require_allow_stalls("a pause frame");
    if (event.action == EventAction::rnr) require_allow_stalls("an RNR NAK");
    if (event.at >= scenario_.duration)
      throw InputError("is after the run's duration; make it sooner");
    const auto owns_event_qp = [&](const Stream& stream) {
      return event.qp.value_or(0) < stream.first_qp + stream.workload.qps;
    };
    const bool forward =
        event.selector(std::ranges::find_if(plan_.streams, owns_event_qp)->workload.verb).forward;
    const bool tester_is_source = forward ? plays(Play::sender) : plays(Play::receiver);
    if (tester_is_source && event.injects_frame() && event.action != EventAction::pause) {
      throw InputError("would answer packets that the tester itself sends; play {}, switch or none",
                       forward ? "receiver" : "sender");
    }
  }

  const Scenario& scenario_;
  const Testbed& testbed_;
  Plan plan_;
  std::size_t qp_count_ = 0;
  /// Keyed by the transmitting seat, as `source_of` returns it.
  std::map<std::optional<std::size_t>, Load> loads_;
};

}  // namespace

Workload Stream::workload_of(Role role) const {
  Workload own = workload;
  own.role = role;
  return own;
}

Plan make_plan(const Scenario& scenario, const Testbed& testbed) {
  return PlanBuilder(scenario, testbed).make();
}

}  // namespace rocelab
