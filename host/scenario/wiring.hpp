#pragma once

#include <unordered_map>

#include "scenario/plan.hpp"

namespace rocelab {

/// One of a run's QPs.
struct Circuit {
  const Stream* stream = nullptr;
  QpKey sender;
  QpKey receiver;
};

/// A record, and what it is to the run.
struct Sighting {
  const Record& record;
  /// Null for a simulated host's own.
  Port* port = nullptr;
  /// Empty if it is not one of the run's packets.
  std::optional<std::size_t> qp;
  /// From the sender to the receiver.
  bool forward = false;
  /// Whose view it gives. The tester's stands for that of a real host, and as sender, for the
  /// receiver's.
  bool of_sender = true;
  bool of_receiver = true;

  /// It went on, or will. A forwarded frame that is delayed has no second record.
  bool passed() const {
    return record.forwarded ? !record.dropped && !record.corrupted : record.got_through();
  }
};

/// Where a run's packets pass, whatever the tester plays.
class Wiring {
 public:
  /// Where rules meet one direction of a QP, and the QP's number there.
  struct Passage {
    Port* port;
    Path path;
    Qpn qp;
  };

  Wiring(Rig& rig, const Plan& plan, std::vector<Circuit> circuits,
         std::function<void(const Sighting&)> listener);

  const std::vector<Circuit>& circuits() const { return circuits_; }
  Passage passage(std::size_t qp, bool forward) const;
  /// The headers of a frame that travels one way on a QP, as if from that end.
  Connection forged(std::size_t qp, bool forward) const;

 private:
  std::optional<std::size_t> find(Role end, Qpn qp) const;
  Sighting at_end(Role end, const Record& record) const;
  void watch_line(Line line);
  void in_line(Port& port, std::optional<bool> forward, const Record& record) const;

  Rig& rig_;
  Play play_;
  std::vector<Circuit> circuits_;
  std::function<void(const Sighting&)> listener_;
  std::unordered_map<Qpn, std::size_t> by_sender_;
  std::unordered_map<Qpn, std::size_t> by_receiver_;
  std::vector<Subscription> subscriptions_;
};

}  // namespace rocelab
