#include "traits/mechanism.hpp"

#include "mechanisms/pfc/traits.hpp"
#include "traits/personality_file.hpp"

namespace rocelab {
namespace {

void check_thresholds(const Setting& table, Role role, const Personality& personality) {
  if (role != Role::network_switch) return;
  check_depth_order(table, personality, trait::switch_pfc_xon, trait::switch_pfc_xoff, false);
}

/// An XON threshold that is not below XOFF is lowered to 95% of it.
void keep_xon_below_xoff(Personality& twin) {
  const std::optional<Bytes> xoff = twin.depth(trait::switch_pfc_xoff);
  if (xoff && twin.depth(trait::switch_pfc_xon) >= xoff)
    twin.set(trait::switch_pfc_xon, Bytes{xoff->count / 20 * 19});
}

}  // namespace

const Declaration trait::sender_pfc_reaction{
    .role = Role::sender,
    .key = "pfc_reaction",
    .meaning = "the time from a pause frame to the last moment at which it starts a frame",
    .reference = 1us,
    .range = {500ns, 100us},
    .range_includes_beyond = true,
    .tolerance = stream_tolerance,
    .quick = true};

const Declaration trait::switch_pfc_xoff{
    .role = Role::network_switch,
    .key = "pfc_xoff",
    .meaning = "the bytes buffered for a port at which it pauses that port's sender",
    .reference = kb(2000),
    .range = {kb(10), kb(16'000)},
    .range_includes_beyond = true,
    .hidden = {when(switch_lossless_dscp, Dscps{})},
    .tolerance = bytes_tolerance,
    .vendor_setting = "the share of the buffer that the lossless priority group has"};

const Declaration trait::switch_pfc_xon{
    .role = Role::network_switch,
    .key = "pfc_xon",
    .meaning = "the bytes buffered for a port at which it lets the sender resume",
    .reference = kb(1900),
    .range = {kb(0), kb(16'000)},
    .hidden = {when(switch_pfc_xoff, Beyond{}), when(switch_lossless_dscp, Dscps{})},
    .tolerance = bytes_tolerance,
    .scales_with = switch_pfc_xoff,
    .vendor_setting = "the share of the buffer that the lossless priority group has"};

const Declaration trait::switch_pfc_headroom{
    .role = Role::network_switch,
    .key = "pfc_headroom",
    .meaning = "the bytes that it accepts beyond pfc_xoff",
    .reference = kb(100),
    .range = {kb(0), kb(1000)},
    .hidden = {when(switch_pfc_xoff, Beyond{}), when(switch_lossless_dscp, Dscps{})},
    .tolerance = bytes_tolerance,
    .vendor_setting = "the lossless priority group's headroom"};

const Declaration trait::switch_pfc_watchdog{
    .role = Role::network_switch,
    .key = "pfc_watchdog",
    .meaning = "how long a queue may stay paused before it is flushed",
    .reference = 200ms,
    .range = {10ms, 1s},
    .range_includes_beyond = true,
    .hidden = {when(switch_lossless_dscp, Dscps{})},
    .tolerance = stream_tolerance,
    .vendor_setting = "the PFC watchdog's detection time"};

const Declaration trait::switch_lossless_dscp{
    .role = Role::network_switch,
    .key = "lossless_dscp",
    .meaning = "the DSCPs that it keeps lossless with PFC",
    .reference = Dscps{1U << 26},
    .range = {Dscps{}, Dscps{~std::uint64_t{0}}},
    .vendor_setting = "the map from DSCP to priority, and the priorities that have PFC"};

const Declaration trait::switch_buffer_alpha{
    .role = Role::network_switch,
    .key = "buffer_alpha",
    .meaning =
        "the multiple of the free shared buffer at which it pauses a port, or 0 if pfc_xoff is "
        "static",
    .reference = Share{0},
    .range = {Share{0}, Share{64}},
    .hidden = {when(switch_pfc_xoff, Beyond{}), when(switch_lossless_dscp, Dscps{})},
    .tolerance = {15, Share{0}},
    .simulated_only = true,
    .vendor_setting = "the dynamic threshold of the lossless buffer profile"};

Mechanism pfc_mechanism() {
  using namespace trait;
  return {.order = 80,
          .traits = {sender_pfc_reaction, switch_pfc_xoff, switch_pfc_xon, switch_pfc_headroom,
                     switch_pfc_watchdog, switch_lossless_dscp, switch_buffer_alpha},
          .check = check_thresholds,
          .reconcile = keep_xon_below_xoff};
}

}  // namespace rocelab
