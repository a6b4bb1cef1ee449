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
    : number_(number),
      link_(end),
      port_(end.world(), link_,
            {.mac = mac_for(simulated_address(number, IpVersion::v4)),
             .rate = end.rate(),
             .bounded = false,
             .numbering = number},
            Jitter(model.jitter, random.fork())),
      endpoint_(port_, {.personality = model.personality,
                        .answering = Answering::host,
                        .random = random.fork(),
                        .jitter = model.jitter}) {}

std::unique_ptr<Job> SimulatedHost::start(const Workload& workload) {
  return endpoint_.start(workload, simulated_address(number_, workload.ip));
}

Duration SimulatedHost::rping(const Workload& /*workload*/) {
  throw std::logic_error("a simulated host runs no rping");
}

}  // namespace rocelab::sim
