#pragma once

#include <deque>

#include "connect/session.hpp"
#include "probes/stairs.hpp"
#include "probes/trace.hpp"

namespace rocelab {

/// Fresh QPs on which a sender WRITEs as fast as it will, and the frames that the tester sends to
/// slow them. Only one that sends such frames may exist at a time.
class Outflow {
 public:
  struct Terms {
    std::uint32_t qps = 1;
    std::uint32_t mtu = 256;
    /// For each QP, as a Session's.
    std::vector<std::size_t> addresses;
    std::uint8_t traffic_class = default_traffic_class;
    /// Each QP sends one message of this size, and no more until it is released. Otherwise the
    /// messages are so long that a sender which waits between them seldom does.
    std::optional<Bytes> held;
  };

  /// Waits for every QP's first frame. Throws Wedged if one sends none.
  Outflow(Rig& sender, const Terms& terms);
  Outflow(const Outflow&) = delete;
  Outflow& operator=(const Outflow&) = delete;

  const std::vector<Beat>& beats(std::size_t qp = 0) const { return beats_[qp]; }
  /// Waits for a QP to have sent so many frames in all. Throws Wedged if it stops.
  void await_beats(std::size_t count, std::size_t qp = 0);
  /// Runs until the records of all frames up to `time` have come.
  void watch_until(Time time);

  /// Lets the first QP settle, and returns its line. The `noise` is known from then on.
  Slope settle();
  /// How far apart the errors on two of its frames' times may be.
  Duration noise() const;

  /// Sends the first QP a CNP at `at`, and then one in each `gap` for `span`. Returns the time
  /// after the last.
  Time notify(Time at, Duration span = {}, Duration gap = 500ns);
  void pause(Time at, std::uint16_t quanta);
  /// Acknowledges all that a held QP has sent.
  void release(std::size_t qp, Time at);
  /// The first of the frames above that left at `from` or later, which it waits for.
  Seen sent_from(Time from);

 private:
  void on_record(const Record& record);

  Rig& sender_;
  Port& port_;
  Session session_;
  std::vector<std::vector<Beat>> beats_;
  std::vector<std::int64_t> bytes_;
  /// The first and last bits of the tester's frames.
  std::deque<std::pair<Time, Time>> sent_;
  Duration roughness_{};
  Subscription records_;
};

}  // namespace rocelab
