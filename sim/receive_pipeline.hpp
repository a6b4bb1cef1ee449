#pragma once

#include <deque>
#include <list>
#include <unordered_map>

#include "port/scheduler.hpp"
#include "port/soft/link.hpp"
#include "traits/personality.hpp"
#include "wire/packet.hpp"
#include "wire/pause.hpp"

namespace rocelab::sim {

/// The translations of the pages that were used last.
class PageCache {
 public:
  static constexpr std::uint64_t page_bytes = 4096;

  explicit PageCache(Bytes span) : capacity_(span.count / page_bytes) {}

  /// Uses every page of a range, and returns how many were missing.
  std::int64_t misses(std::uint64_t address, std::uint64_t length);

 private:
  std::size_t capacity_;
  /// The newest is first.
  std::list<std::uint64_t> pages_;
  std::unordered_map<std::uint64_t, std::list<std::uint64_t>::iterator> places_;
};

/// The way from a NIC's connector to its transport, where that can fall behind the wire. A request
/// passes as soon as those before it have been dealt with, so a lone one is never delayed. The rest
/// wait in one buffer, which pauses the sender and then drops. Other frames, and those for
/// other hosts, pass it by.
class ReceivePipeline final : public Link {
 public:
  /// Whole frames, with FCS.
  static constexpr Bytes resume_at{192U << 10};
  static constexpr Bytes pause_at{256U << 10};
  static constexpr Bytes capacity{512U << 10};
  /// Of each page that is not in the address cache, and of each request on MigReq 0's slow path.
  static constexpr Duration miss_time = 2us;
  static constexpr Duration slow_path_time = 1us;

  /// Whether such a receiver can fall behind at all.
  static bool is_needed(const Personality& personality);

  /// `send_pause` is to put a pause frame on `wire`, whose rate is `rate`.
  ReceivePipeline(Scheduler& clock, Link& wire, Mac mac, Rate rate, const Personality& personality,
                  std::function<void(const Pause&)> send_pause);
  ~ReceivePipeline() override { wire_.on_arrival({}); }

  void transmit(Frame frame) override { wire_.transmit(std::move(frame)); }
  void on_arrival(std::function<void(const Arrival&)> receiver) override {
    receiver_ = std::move(receiver);
  }

  /// No request passes for this long.
  void stall(Duration span);

 private:
  struct Waiting {
    Frame frame;
    Packet request;
    /// From its first bit to its last.
    Duration length;
  };

  void receive(const Arrival& arrival);
  void drain();
  Duration work_for(const Packet& request, std::size_t length);
  void keep_paused();

  Scheduler& clock_;
  Link& wire_;
  Mac mac_;
  Rate rate_;
  std::optional<Rate> drain_rate_;
  std::optional<PageCache> cache_;
  bool slow_path_;
  std::function<void(const Pause&)> send_pause_;
  std::function<void(const Arrival&)> receiver_;

  std::deque<Waiting> buffer_;
  Bytes held_;
  Priorities paused_ = 0;
  Time busy_until_;
  /// Where each QP's next packet goes, since only the first of a WRITE says.
  std::unordered_map<Qpn, std::uint64_t> targets_;
  Timer next_;
  Timer renewal_;
};

}  // namespace rocelab::sim
