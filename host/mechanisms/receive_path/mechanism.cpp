#include "traits/mechanism.hpp"

#include "mechanisms/receive_path/parameters.hpp"
#include "mechanisms/receive_path/traits.hpp"
#include "traits/personality_file.hpp"

namespace rocelab {
namespace {

std::optional<std::uint32_t> count_or_unlimited(const Setting& setting, std::int64_t maximum) {
  if (lowercase(with_unit(setting, "")) == "unlimited") return {};
  return setting.integer(0, maximum);
}

std::vector<Mechanism::ModelSetting> receive_path_settings() {
  using Parameters = ReceivePathParameters;
  return {
      {Role::sender, "sends_migreq0",
       [](const Setting& value, Personality& device) {
         device.edit<Parameters>().sends_migreq0 = value.boolean();
       },
       /*is_preset=*/false,
       [](const Personality& device) { return device.parameters<Parameters>().sends_migreq0; }},
      {Role::sender, "rnr_retry",
       [](const Setting& value, Personality& device) {
         // As in InfiniBand, 7 means unlimited.
         const std::optional<std::uint32_t> retries = count_or_unlimited(value, 7);
         device.edit<Parameters>().rnr_retries = retries == 7U ? std::nullopt : retries;
       }},
      {Role::receiver, "receive_buffers",
       [](const Setting& value, Personality& device) {
         device.edit<Parameters>().receive_buffers = count_or_unlimited(value, 1 << 20);
       }},
      {Role::receiver, "receive_repost",
       [](const Setting& value, Personality& device) {
         device.edit<Parameters>().receive_repost = value.duration();
       }},
      {Role::receiver, "rnr_timer",
       [](const Setting& value, Personality& device) {
         device.edit<Parameters>().rnr_timer_code = static_cast<std::uint8_t>(value.integer(0, 31));
       }},
  };
}

}  // namespace

const Declaration trait::receiver_drain_rate{
    .role = Role::receiver,
    .key = "drain_rate",
    .meaning = "the wire rate that it sustains without pausing or dropping",
    .reference = Beyond{},
    .range = {gbps(1), gbps(95)},
    .range_includes_beyond = true,
    .tolerance = rate_tolerance,
    .simulated_only = true};

const Declaration trait::receiver_address_cache{
    .role = Role::receiver,
    .key = "address_cache",
    .meaning = "the span of WRITE addresses beyond which it slows",
    .reference = Beyond{},
    .range = {kb(1000), Bytes{256U << 20}},
    .range_includes_beyond = true,
    .tolerance = bytes_tolerance,
    .simulated_only = true,
    .vendor_setting = "the size of the pages that memory is registered in"};

const Declaration trait::receiver_rnr_stalls_port{
    .role = Role::receiver,
    .key = "rnr_stalls_port",
    .meaning = "whether a QP with no receive buffer stalls the others",
    .reference = Flag{false},
    .range = false_or_true,
    .simulated_only = true};

const Declaration trait::receiver_migreq0_slow_path{
    .role = Role::receiver,
    .key = "migreq0_slow_path",
    .meaning = "whether it slows or drops when MigReq is 0",
    .reference = Flag{false},
    .range = false_or_true,
    .simulated_only = true};

const Declaration trait::receiver_read_depth{
    .role = Role::receiver,
    .key = "read_depth",
    .meaning = "how many READs it serves at once on one QP",
    .reference = Beyond{},
    .range = {Count{1}, Count{128}},
    .range_includes_beyond = true,
    .vendor_setting = "the QP's max_dest_rd_atomic"};

Mechanism receive_path_mechanism() {
  using namespace trait;
  return {.order = 110,
          .traits = {receiver_drain_rate, receiver_address_cache, receiver_rnr_stalls_port,
                     receiver_migreq0_slow_path, receiver_read_depth},
          .settings = receive_path_settings()};
}

}  // namespace rocelab
