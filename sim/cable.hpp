#pragma once

#include <array>
#include <deque>
#include <functional>
#include <memory>

#include "port/soft/link.hpp"
#include "sim/world.hpp"

namespace rocelab::sim {

/// A frame on a cable. A MAC starts one before it has all of it, and adds each byte before that
/// byte is due on the wire.
struct Transit {
  Frame bytes;
  bool whole = true;
  bool bad_fcs = false;
};

/// Told of a frame as it starts, with the time at which its first bit passes one end of the cable.
using TransitListener = std::function<void(const std::shared_ptr<const Transit>&, Time first_bit)>;

/// A full-duplex cable.
class Cable {
 public:
  class End {
   public:
    Rate rate() const { return cable_->rate_; }
    World& world() const { return cable_->world_; }

    /// When the gap after this end's last frame is over. That frame must be whole.
    Time free_at() const;

    /// Throws std::logic_error if the frame would start in the past or before `free_at`.
    void send(const std::shared_ptr<const Transit>& transit, Time first_bit);

    /// Frames that start here from then on are lost.
    void silence_from(Time time) { silent_from_ = time; }

    void on_incoming(TransitListener listener) { incoming_ = std::move(listener); }
    /// Sees both directions, as they pass this end.
    void watch(TransitListener listener) { watcher_ = std::move(listener); }

   private:
    friend class Cable;

    Cable* cable_ = nullptr;
    End* far_ = nullptr;
    std::shared_ptr<const Transit> last_;
    Time last_first_bit_;
    Time silent_from_ = end_of_time;
    TransitListener incoming_;
    TransitListener watcher_;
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

/// Sends on by `out` whatever comes in at `in`, as it comes. They may be one end.
void relay(Cable::End& in, Cable::End& out);

/// A cable's end, for whatever takes whole frames.
class CableLink final : public Link {
 public:
  /// At its first bit, a frame counts as taking no time, and must be whole already.
  enum class Handover : std::uint8_t { last_bit, first_bit };

  explicit CableLink(Cable::End& end, Handover handover = Handover::last_bit);
  ~CableLink() override { end_.on_incoming({}); }

  void transmit(Frame frame) override;
  void on_arrival(std::function<void(const Arrival&)> receiver) override {
    receiver_ = std::move(receiver);
  }

 private:
  Time handover_of(const Transit& transit, Time first_bit) const;
  void deliver();

  Cable::End& end_;
  Handover handover_;
  std::function<void(const Arrival&)> receiver_;
  std::deque<std::pair<std::shared_ptr<const Transit>, Time>> incoming_;
  Timer timer_;
};

}  // namespace rocelab::sim
