#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

#include <rocelab/design.hpp>

#include "frame.hpp"

namespace independent_switch {

/// The AXI-Stream signals of one port, of which the first `width` bytes of data are used.
class Bus {
 public:
  explicit Bus(std::size_t width) : width_(width), keep_bytes_((width + 7) / 8) {}

  rocelab::design::Port signals() {
    return {.rx = {rx_valid_, first(rx_data_, width_), first(rx_keep_, keep_bytes_), rx_last_,
                   rx_user_},
            .tx = {tx_valid_, tx_ready_, first(tx_data_, width_), first(tx_keep_, keep_bytes_),
                   tx_last_}};
  }

  bool has_received_beat() const { return rx_valid_ != 0; }

  /// Appends the received beat to the frame.
  void receive(Frame& frame) const {
    std::size_t count = width_;
    if (rx_last_ != 0) {
      count = 0;
      for (std::size_t i = 0; i < keep_bytes_; ++i)
        count += static_cast<std::size_t>(std::countr_one(rx_keep_[i]));
      frame.is_complete = true;
      frame.has_bad_fcs = rx_user_ != 0;
    }
    frame.bytes.insert(frame.bytes.end(), rx_data_.data(), rx_data_.data() + count);
  }

  /// Whether the MAC takes the offered beat in this cycle.
  bool is_beat_taken() const { return tx_valid_ != 0 && tx_ready_ != 0; }
  bool is_last_beat() const { return tx_last_ != 0; }

  /// Offers the beat that starts at `offset`, and returns its length. If cut-through has run ahead
  /// of the arriving bytes, this leaves a hole for the MAC to report, and returns 0.
  std::size_t offer(const Frame& frame, std::size_t offset) {
    const std::size_t count = std::min(width_, frame.bytes.size() - offset);
    tx_valid_ = count > 0 ? 1 : 0;
    tx_last_ = frame.is_complete && offset + count == frame.bytes.size() ? 1 : 0;
    std::memcpy(tx_data_.data(), frame.bytes.data() + offset, count);
    if (count != tx_kept_) {
      tx_kept_ = count;
      tx_keep_.fill(0);
      std::fill_n(tx_keep_.begin(), count / 8, 0xFF);
      if (count % 8 != 0) tx_keep_[count / 8] = static_cast<std::uint8_t>((1U << count % 8) - 1);
    }
    return count;
  }

  void offer_nothing() { tx_valid_ = 0; }

 private:
  template <typename Array>
  static rocelab::design::Signal first(Array& array, std::size_t bytes) {
    rocelab::design::Signal signal(array);
    signal.bytes = bytes;
    return signal;
  }

  std::uint8_t rx_valid_ = 0;
  std::uint8_t rx_last_ = 0;
  std::uint8_t rx_user_ = 0;
  std::uint8_t tx_valid_ = 0;
  std::uint8_t tx_ready_ = 0;
  std::uint8_t tx_last_ = 0;
  std::size_t width_;
  std::size_t keep_bytes_;
  /// How many bytes `tx_keep_` marks.
  std::size_t tx_kept_ = 0;
  std::array<std::uint8_t, max_bus_bytes / 8> rx_keep_{};
  std::array<std::uint8_t, max_bus_bytes / 8> tx_keep_{};
  std::array<std::uint8_t, max_bus_bytes> rx_data_{};
  std::array<std::uint8_t, max_bus_bytes> tx_data_{};
};

}  // namespace independent_switch
