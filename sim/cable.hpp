#pragma once

#include <array>
#include <deque>
#include <functional>
#include <memory>

#include "engine/soft/link.hpp"
#include "sim/world.hpp"

namespace rocelab::sim {

/// A frame on a cable. A MAC may start a frame before it has all the bytes, and must then append
/// each byte before it is due on the wire. `whole` is false until the last byte has been added.
struct WireFrame {
  Frame bytes;
  bool whole = true;
  bool bad_fcs = false;
};

/// Called when a frame starts, with the time at which its first bit passes one end of the cable.
using WireFrameListener =
    std::function<void(const std::shared_ptr<const WireFrame>&, Time first_bit)>;

/// A full-duplex cable.
class Cable {
 public:
  class End {
   public:
    Rate rate() const { return cable_->rate_; }
    World& world() const { return cable_->world_; }

    /// Returns the time at which the inter-frame gap after this end's latest frame ends. That
    /// frame must be whole.
    Time free_at() const;

    /// Throws std::logic_error if the frame would start in the past or before `free_at`.
    void send(const std::shared_ptr<const WireFrame>& frame, Time first_bit);

    /// Drops every frame that starts from this end at or after `time`.
    void silence_from(Time time) { silent_from_ = time; }

    void on_incoming(WireFrameListener listener) { receiver_ = std::move(listener); }
    /// Sets a listener for the frames of both directions, timed as they pass this end.
    void watch(WireFrameListener listener) { watcher_ = std::move(listener); }

   private:
    friend class Cable;

    Cable* cable_ = nullptr;
    End* other_end_ = nullptr;
    std::shared_ptr<const WireFrame> last_frame_;
    Time last_frame_start_;
    Time silent_from_ = end_of_time;
    WireFrameListener receiver_;
    WireFrameListener watcher_;
  };

  Cable(World& world, Rate rate, Duration delay);
  Cable(const Cable&) = delete;
  Cable& operator=(const Cable&) = delete;

  End& near() { return ends_[0]; }
  End& far() { return ends_[1]; }

 private:
  World& world_;
  Rate rate_;
  Duration delay_;
  std::array<End, 2> ends_;
};

/// Every frame that arrives at `in` is sent from `out`, with no delay. If both are the same end,
/// this makes a loopback plug.
void relay(Cable::End& in, Cable::End& out);

/// Adapts a cable end to the Link interface, which sends and receives whole frames.
class CableLink final : public Link {
 public:
  /// When a received frame is delivered. With `once_whole`, a frame that is whole when it starts
  /// has no serialisation delay. One that a MAC is still filling waits for its last byte.
  enum class Handover : std::uint8_t { last_bit, once_whole };

  explicit CableLink(Cable::End& end, Handover handover = Handover::last_bit);
  ~CableLink() override { end_.on_incoming({}); }

  void transmit(Frame frame) override;
  void on_arrival(std::function<void(const Arrival&)> receiver) override {
    receiver_ = std::move(receiver);
  }

 private:
  Time handover_time(const WireFrame& frame, Time first_bit) const;
  void deliver();

  Cable::End& end_;
  Handover handover_;
  std::function<void(const Arrival&)> receiver_;
  /// Frames not yet delivered, each with the time at which its first bit arrives.
  std::deque<std::pair<std::shared_ptr<const WireFrame>, Time>> incoming_;
  Timer timer_;
};

}  // namespace rocelab::sim
