#pragma once

#include <deque>
#include <list>
#include <unordered_map>

#include "transport/behaviour.hpp"

namespace rocelab {

/// An LRU cache of address translations, with one entry for each page.
class PageCache {
 public:
  static constexpr std::uint64_t page_bytes = 4096;

  explicit PageCache(Bytes span) : max_pages_(span.count / page_bytes) {}

  /// Accesses every page of an address range, and returns the number of cache misses.
  std::int64_t misses(std::uint64_t address, std::uint64_t length);

 private:
  std::size_t max_pages_;
  /// The most recently used page is first.
  std::list<std::uint64_t> pages_;
  std::unordered_map<std::uint64_t, std::list<std::uint64_t>::iterator> positions_;
};

/// Models a NIC whose receive path is slower than the wire. Each request keeps the pipeline busy
/// for a time that depends on the Faults. A request that finds the pipeline idle is not delayed.
/// Others wait in one buffer, which sends PFC pauses as it fills, and drops when it is full. Frames
/// that are not requests to this host bypass the buffer.
class ReceivePipeline final : public ReceiveStage {
 public:
  /// A receiver with none of these faults keeps up with any traffic, and needs no pipeline.
  struct Faults {
    std::optional<Rate> drain_rate;
    std::optional<Bytes> address_cache;
    bool rnr_stalls_port = false;
    bool migreq0_slow_path = false;
    friend bool operator==(const Faults&, const Faults&) = default;
  };

  /// The buffer's thresholds and its size count whole frames, with the FCS.
  static constexpr Bytes xon_threshold{192U << 10};
  static constexpr Bytes xoff_threshold{256U << 10};
  static constexpr Bytes capacity{512U << 10};
  /// The extra processing time for each address cache miss.
  static constexpr Duration miss_time = 2us;
  /// The extra processing time for each request with MigReq 0.
  static constexpr Duration slow_path_time = 1us;

  ReceivePipeline(Connections connections, const Faults& faults);
  ~ReceivePipeline() override { wire_.on_arrival({}); }

  void transmit(Frame frame) override { wire_.transmit(std::move(frame)); }
  void on_arrival(std::function<void(const Arrival&)> receiver) override {
    receiver_ = std::move(receiver);
  }
  void on_rnr_nak(Duration wait) override;

 private:
  struct BufferedFrame {
    Frame frame;
    Packet request;
    /// The time from the frame's first bit to its last.
    Duration duration;
  };

  void receive(const Arrival& arrival);
  void drain();
  Duration service_time(const Packet& request, std::size_t bytes);
  void refresh_pause();

  Scheduler& clock_;
  Link& wire_;
  Mac mac_;
  Rate line_rate_;
  Faults faults_;
  std::optional<PageCache> cache_;
  std::function<void(const Pause&)> send_pause_;
  /// The next stage, to which each frame is handed once it has left the buffer.
  std::function<void(const Arrival&)> receiver_;

  std::deque<BufferedFrame> buffer_;
  Bytes buffered_;
  Priorities paused_priorities_ = 0;
  Time busy_until_;
  /// The address of each QP's next WRITE packet. Only a message's first packet carries an address.
  std::unordered_map<Qpn, std::uint64_t> next_addresses_;
  Timer drain_timer_;
  Timer pause_timer_;
};

}  // namespace rocelab
