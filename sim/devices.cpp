#include "sim/devices.hpp"

#include <fmt/core.h>

namespace rocelab::sim {

IpAddress simulated_address(std::uint16_t number, IpVersion version) {
  if (version == IpVersion::v6) return IpAddress::parse(fmt::format("2001:db8::{:x}", number));
  return IpAddress::parse(number < 256 ? fmt::format("192.0.2.{}", number)
                                       : fmt::format("198.18.{}.{}", number / 256, number % 256));
}

SimulatedHost::SimulatedHost(Cable::End& end, const DeviceModel& model, std::uint16_t number,
                             Random random)
    : host_number_(number),
      behaviour_(behaviour_of(model.personality).nic),
      link_(end),
      receive_stage_(make_receive_stage(end)),
      port_(end.world(), receive_stage_ ? static_cast<Link&>(*receive_stage_) : link_,
            {.mac = mac_for(simulated_address(number, IpVersion::v4)),
             .rate = end.rate(),
             .bounded = false,
             .numbering = number},
            Jitter(model.jitter, behaviour_.spreads, random.fork()), behaviour_.port_hooks),
      endpoint_(port_, {.personality = model.personality,
                        .answering = Answering::host,
                        .random = random.fork(),
                        .jitter = model.jitter}) {
  if (model.hang_after) end.silence_from(Time(*model.hang_after));
  if (!receive_stage_) return;
  rnr_nak_subscription_ = endpoint_.responder().on_not_ready(
      [this](Duration wait) { receive_stage_->on_rnr_nak(wait); });
}

std::unique_ptr<ReceiveStage> SimulatedHost::make_receive_stage(Cable::End& end) {
  if (!behaviour_.make_receive_stage) return {};
  const Mac own = mac_for(simulated_address(host_number_, IpVersion::v4));
  const auto send_pause = [this, own](const Pause& pause) {
    port_.send(build_pause(own, pause), port_.clock().now());
  };
  return behaviour_.make_receive_stage({end.world(), link_, own, end.rate(), send_pause});
}

std::unique_ptr<Job> SimulatedHost::start(const Workload& workload) {
  return endpoint_.start(workload, simulated_address(host_number_, workload.ip));
}

Duration SimulatedHost::rping(const Workload& /*workload*/) {
  throw std::logic_error("a simulated host runs no rping");
}

}  // namespace rocelab::sim
