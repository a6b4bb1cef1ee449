#include "sim/devices.hpp"

#include <fmt/core.h>

#include "connect/session.hpp"

namespace rocelab::sim {
namespace {

PortSetup device_port(const Cable::End& end, Mac mac = {}) {
  return {.mac = mac, .rate = end.rate(), .bounded = false};
}

}  // namespace

IpAddress simulated_address(std::uint8_t number, IpVersion version) {
  return IpAddress::parse(version == IpVersion::v4 ? fmt::format("192.0.2.{}", number)
                                                   : fmt::format("2001:db8::{:x}", number));
}

class SimulatedHost::SimulatedJob final : public Job {
 public:
  SimulatedJob(SimulatedHost& host, const Workload& workload, std::vector<QpKey> tester)
      : host_(host), workload_(workload), tester_(std::move(tester)) {
    Port& port = host.port_;
    for (const QpKey& peer : tester_) {
      const QpKey& own = keys_.emplace_back(
          QpKey{.qp = port.open(),
                .first_psn = workload.first_psn.value_or(Psn(host.random_.next())),
                .rkey = static_cast<std::uint32_t>(host.random_.next()),
                .address = host.random_.next() >> 29 << 12,
                .ip = simulated_address(host.number_, workload.ip)});
      port.connect(own.qp, connection_to(peer, host.tester_mac_, own, port, workload));
      if (workload.role == Role::receiver) host.responder_.accept(own.qp);
    }
  }

  ~SimulatedJob() override {
    for (const QpKey& own : keys_) {
      host_.requester_.remove(own.qp);
      host_.port_.close(own.qp);
    }
  }

  const std::vector<QpKey>& keys() const override { return keys_; }

  void go() override {
    if (workload_.role != Role::sender) return;

    for (std::size_t index = 0; index < keys_.size(); ++index) {
      Train train = train_of(workload_, keys_[index], tester_[index], host_.port_.earliest(0));
      train.depth = workload_.depth;
      host_.requester_.post(train, workload_.timeout_code);
    }
    sending_ = true;
  }

  void finish() override {}

  std::optional<std::string> failure() const override {
    for (std::size_t index = 0; sending_ && index < keys_.size(); ++index) {
      if (const auto& failure = host_.requester_.status(keys_[index].qp).failure) {
        return fmt::format("the sender's QP {} failed: {}", index, *failure);
      }
    }
    return {};
  }

 private:
  SimulatedHost& host_;
  Workload workload_;
  std::vector<QpKey> tester_;
  std::vector<QpKey> keys_;
  bool sending_ = false;
};

SimulatedHost::SimulatedHost(Cable::End& end, const DeviceModel& model, std::uint8_t number,
                             Mac tester_mac, Random random)
    : number_(number),
      tester_mac_(tester_mac),
      random_(random),
      link_(end),
      port_(end.world(), link_, device_port(end, mac_for(simulated_address(number, IpVersion::v4))),
            Jitter(model.jitter, random_.fork())),
      requester_(port_, model.personality, Jitter(model.jitter, random_.fork())),
      responder_(port_, model.personality) {}

std::unique_ptr<Job> SimulatedHost::start(const Workload& workload,
                                          const std::vector<QpKey>& tester) {
  return std::make_unique<SimulatedJob>(*this, workload, tester);
}

SimulatedSwitch::SimulatedSwitch(Cable::End& first, Cable::End& second, const DeviceModel& model,
                                 Random random)
    : first_link_(first),
      second_link_(second),
      first_port_(first.world(), first_link_, device_port(first),
                  Jitter(model.jitter, random.fork())),
      second_port_(second.world(), second_link_, device_port(second),
                   Jitter(model.jitter, random.fork())),
      role_(first_port_, second_port_, model.personality) {}

}  // namespace rocelab::sim
