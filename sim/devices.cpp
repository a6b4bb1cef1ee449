#include "sim/devices.hpp"

#include <fmt/core.h>

namespace rocelab::sim {
namespace {

Quirks quirks_of(const Personality& personality) {
  using enum Trait;
  return {
      .ignores_icrc = !personality.at<Flag>(receiver_checks_icrc).set,
      .cnp_limit = static_cast<Quirks::CnpLimit>(personality.at<Choice>(receiver_cnp_scope).index),
      .cnp_with_nak = personality.at<Flag>(receiver_cnp_on_loss).set,
      .sends_migreq0 = personality.tuning.sends_migreq0};
}

}  // namespace

IpAddress simulated_address(std::uint16_t number, IpVersion version) {
  if (version == IpVersion::v6) return IpAddress::parse(fmt::format("2001:db8::{:x}", number));
  return IpAddress::parse(number < 256 ? fmt::format("192.0.2.{}", number)
                                       : fmt::format("198.18.{}.{}", number / 256, number % 256));
}

SimulatedHost::SimulatedHost(Cable::End& end, const DeviceModel& model, std::uint16_t number,
                             Random random)
    : number_(number),
      link_(end),
      pipeline_(pipeline_for(end, model.personality)),
      port_(end.world(), pipeline_ ? static_cast<Link&>(*pipeline_) : link_,
            {.mac = mac_for(simulated_address(number, IpVersion::v4)),
             .rate = end.rate(),
             .bounded = false,
             .numbering = number},
            Jitter(model.jitter, random.fork()), quirks_of(model.personality)),
      endpoint_(port_, {.personality = model.personality,
                        .answering = Answering::host,
                        .random = random.fork(),
                        .jitter = model.jitter}) {
  if (model.hang_after) end.silence_from(Time(*model.hang_after));
  if (model.personality.at<Flag>(Trait::receiver_rnr_stalls_port).set)
    stalls_ = endpoint_.responder().on_not_ready([this](Duration wait) { pipeline_->stall(wait); });
}

std::unique_ptr<ReceivePipeline> SimulatedHost::pipeline_for(Cable::End& end,
                                                             const Personality& personality) {
  if (!ReceivePipeline::is_needed(personality)) return {};
  const Mac own = mac_for(simulated_address(number_, IpVersion::v4));
  return std::make_unique<ReceivePipeline>(
      end.world(), link_, own, end.rate(), personality,
      [this](const Pause& pause) { port_.send(build_pause(mac(), pause), port_.clock().now()); });
}

std::unique_ptr<Job> SimulatedHost::start(const Workload& workload) {
  return endpoint_.start(workload, simulated_address(number_, workload.ip));
}

Duration SimulatedHost::rping(const Workload& /*workload*/) {
  throw std::logic_error("a simulated host runs no rping");
}

}  // namespace rocelab::sim
