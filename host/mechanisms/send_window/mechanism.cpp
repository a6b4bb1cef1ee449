#include "traits/mechanism.hpp"

#include <bit>

#include "mechanisms/congestion_signals/controller_kind.hpp"
#include "mechanisms/send_window/ack_interval.hpp"
#include "mechanisms/send_window/traits.hpp"

namespace rocelab {
namespace {

/// A window advances, and delay is measured, only when an ACK arrives. A sender that has either
/// must request an ACK at least once in this many packets.
constexpr Count longest_feedback_interval{64};

/// Such a sender usually has every packet acknowledged. With fewer ACKs, a slow flow hears less
/// often than a fast one, and TIMELY then shares a link unfairly.
Value usual_ack_interval(const Personality& sender) {
  const ControllerKind kind = ControllerKind::of(sender);
  return kind.window || kind.delay ? Value(Count{1}) : Beyond{};
}

bool starves_congestion_control(const Personality& sender) {
  return usual_ack_interval(sender) != Value(Beyond{}) &&
         sender[trait::sender_ack_request_interval] > Value(longest_feedback_interval);
}

void check_ack_interval(const Setting& table, Role role, const Personality& sender) {
  if (role != Role::sender || !starves_congestion_control(sender)) return;
  if (const auto interval = table.find("ack_request_interval")) {
    interval->refuse(
        "gives too few ACKs to a sender that limits a window or reacts to delay; use {} or less",
        longest_feedback_interval.number);
  }
}

void reconcile_ack_interval(Personality& twin) {
  if (starves_congestion_control(twin))
    twin.set(trait::sender_ack_request_interval, usual_ack_interval(twin));
}

/// The tester's engine can request ACKs only at intervals that are powers of two.
bool ack_interval_needs_simulation(const Personality& sender) {
  return !std::has_single_bit(ack_interval_in_use(sender).value_or(1));
}

}  // namespace

std::optional<std::uint32_t> ack_interval_in_use(const Personality& sender) {
  const Value interval = starves_congestion_control(sender)
                             ? usual_ack_interval(sender)
                             : sender[trait::sender_ack_request_interval];
  const auto* count = std::get_if<Count>(&interval);
  if (count == nullptr) return {};
  return static_cast<std::uint32_t>(std::clamp<std::int64_t>(count->number, 1, Psn::modulus / 2));
}

const Declaration trait::sender_messages_in_flight{
    .role = Role::sender,
    .key = "messages_in_flight",
    .meaning = "how many small messages it leaves unacknowledged, on a QP of depth 128",
    .reference = Count{128},
    .range = {Count{1}, Count{128}},
    .hidden = {when(sender_congestion_limit, Choice{1})},
    .quick = true};

const Declaration trait::sender_ack_request_interval{
    .role = Role::sender,
    .key = "ack_request_interval",
    .meaning = "the number of packets from one AckReq bit to the next in a long message",
    .reference = Beyond{},
    .range = {Count{1}, Count{4096}},
    .range_includes_beyond = true,
    .derived = Derivation{{sender_congestion_signals, sender_congestion_limit, sender_cnp_reaction},
                          usual_ack_interval},
    .vendor_setting = "NVIDIA's log_ack_req_freq"};

Mechanism send_window_mechanism() {
  using namespace trait;
  return {.order = 30,
          .traits = {sender_messages_in_flight, sender_ack_request_interval},
          // The trait has already been read. This entry only says which values the tester lacks.
          .settings = {{.role = Role::sender,
                        .key = "ack_request_interval",
                        .read = [](const Setting& /*value*/, Personality& /*sender*/) {},
                        .needs_simulation = ack_interval_needs_simulation}},
          .check = check_ack_interval,
          .complete_twin = [](const Fingerprint& /*measured*/,
                              Personality& twin) { reconcile_ack_interval(twin); },
          .reconcile = reconcile_ack_interval};
}

}  // namespace rocelab
