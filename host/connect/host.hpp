#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "port/train.hpp"
#include "roles/requester.hpp"

namespace rocelab {

/// What an operator can ask of a host: perftest's flags.
struct Workload {
  /// The host's role.
  Role role = Role::receiver;
  Verb verb = Verb::write;
  std::uint32_t qps = 1;
  /// For each QP.
  std::uint64_t messages = 5;
  Bytes message_size{8};
  std::uint32_t depth = 128;
  std::uint32_t mtu = 1024;
  std::uint8_t traffic_class = default_traffic_class;
  unsigned timeout_code = standard_timeout_code;
  IpVersion ip = IpVersion::v4;
  std::optional<std::uint16_t> vlan;

  /// A real sender cannot be told these two, so no probe uses them.
  Pace pace;
  std::optional<Psn> first_psn;
};

/// What one end of a connection tells the other.
struct QpKey {
  Qpn qp{};
  /// Of the first request that this end will send.
  Psn first_psn;
  std::uint32_t rkey = 0;
  std::uint64_t address = 0;
  IpAddress ip;

  friend bool operator==(const QpKey&, const QpKey&) = default;
};

/// A workload on a host, with its QPs connected. Destroying it ends the work at once.
class Job {
 public:
  virtual ~Job() = default;

  virtual const std::vector<QpKey>& keys() const = 0;
  /// Lets a sender start.
  virtual void go() = 0;
  /// Waits for an orderly end, once all messages are through. Throws RunError if there is none.
  virtual void finish() = 0;
  /// What went wrong, if the work is known to have ended badly.
  virtual std::optional<std::string> failure() const = 0;
};

/// A device under test, as far as a probe may know it. It must outlive its jobs.
class Host {
 public:
  virtual ~Host() = default;

  /// Throws InputError for a workload that this host cannot be told to run.
  virtual void check(const Workload& workload) const = 0;
  /// Where the tester sends frames for it. Throws RunError if it does not answer.
  virtual Mac mac() = 0;
  /// Connects one QP to each of the tester's. Throws RunError if that fails.
  virtual std::unique_ptr<Job> start(const Workload& workload,
                                     const std::vector<QpKey>& tester) = 0;
};

}  // namespace rocelab
