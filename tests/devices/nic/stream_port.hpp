#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include <rocelab/design.hpp>

namespace independent_nic {

/// Turns AXI-Stream beats into whole frames and back. Its outputs are registered, so a frame that
/// is presented in one cycle moves its first beat in the next.
class StreamPort {
 public:
  explicit StreamPort(std::size_t bus_bytes) : bus_bytes_(bus_bytes) {}

  rocelab::design::Port signals() {
    rocelab::design::Port port{{rx_.valid, rx_.data, rx_.keep, rx_.last, rx_bad_fcs_},
                               {tx_.valid, tx_ready_, tx_.data, tx_.keep, tx_.last}};
    port.rx.tdata.bytes = port.tx.tdata.bytes = bus_bytes_;
    port.rx.tkeep.bytes = port.tx.tkeep.bytes = bus_bytes_ / 8;
    return port;
  }

  /// Takes this cycle's received beat. If that completes a good frame, it returns the frame.
  std::span<const std::uint8_t> receive() {
    if (rx_.valid == 0) return {};
    if (received_ <= longest_frame) std::memcpy(&rx_frame_[received_], rx_.data.data(), bus_bytes_);
    if (rx_.last == 0) {
      received_ += bus_bytes_;
      return {};
    }
    std::size_t length = received_;
    for (std::size_t i = 0; i < bus_bytes_ / 8; ++i)
      length += static_cast<std::size_t>(std::popcount(rx_.keep[i]));
    received_ = 0;
    if (rx_bad_fcs_ != 0 || length > longest_frame) return {};
    return {rx_frame_.data(), length};
  }

  /// Moves on if the MAC takes this cycle's beat. It returns true when that was a frame's last.
  bool transmit() {
    if (tx_.valid == 0 || tx_ready_ == 0) return false;
    if (tx_.last != 0) {
      tx_.valid = 0;
      return true;
    }
    load_beat();
    return false;
  }

  /// Where the next frame is built, while none is being sent.
  std::uint8_t* frame_buffer() { return tx_frame_.data(); }
  void present(std::size_t length) {
    tx_length_ = length;
    loaded_ = 0;
    tx_.valid = 1;
    tx_.keep.fill(0xff);
    load_beat();
  }

  bool is_sending() const { return tx_.valid != 0; }
  bool is_receiving() const { return received_ != 0; }

 private:
  static constexpr std::size_t widest_bus = 256;
  static constexpr std::size_t longest_frame = 4352;

  struct Beat {
    std::uint8_t valid = 0;
    std::uint8_t last = 0;
    alignas(8) std::array<std::uint8_t, widest_bus / 8> keep{};
    alignas(64) std::array<std::uint8_t, widest_bus> data{};
  };

  void load_beat() {
    const std::size_t left = tx_length_ - loaded_;
    std::memcpy(tx_.data.data(), &tx_frame_[loaded_], bus_bytes_);
    loaded_ += bus_bytes_;
    tx_.last = left <= bus_bytes_ ? 1 : 0;
    if (left >= bus_bytes_) return;
    tx_.keep.fill(0);
    std::fill_n(tx_.keep.begin(), left / 8, 0xff);
    tx_.keep[left / 8] = static_cast<std::uint8_t>((1U << left % 8) - 1);
  }

  Beat rx_;
  Beat tx_;
  std::uint8_t rx_bad_fcs_ = 0;
  std::uint8_t tx_ready_ = 0;
  std::size_t bus_bytes_;
  std::size_t received_ = 0;
  std::size_t loaded_ = 0;
  std::size_t tx_length_ = 0;
  std::array<std::uint8_t, longest_frame + widest_bus> rx_frame_{};
  std::array<std::uint8_t, longest_frame + widest_bus> tx_frame_{};
};

}  // namespace independent_nic
