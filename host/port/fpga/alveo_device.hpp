#pragma once

#include <functional>
#include <string>

#include "port/fpga/card.hpp"

namespace rocelab {

/// Told of each step of opening a card as it succeeds: its name, and what was found.
using Passed = std::function<void(const std::string& step, const std::string& found)>;

/// An Alveo card through XRT, with an image loaded and its kernel held against all other users.
class AlveoDevice : public CardAccess {
 public:
  /// The kernel's instance, as the image's link configuration names it.
  static constexpr const char* kernel = "rocelab_kernel";
  static constexpr const char* instance = "rocelab_kernel_1";

  /// How many cards XRT sees. Throws RunError if there are none, or this build lacks XRT.
  static unsigned count();

  /// `card` is an index or a PCI address, and may be empty if there is only one. The steps are
  /// "driver", "card" and "image". Throws RunError, or InputError if either name is missing.
  static std::unique_ptr<AlveoDevice> open(const std::string& card, const std::string& image,
                                           const Passed& passed);

  /// The card's PCI address, and the image's UUID.
  virtual std::string address() const = 0;
  virtual std::string image_id() const = 0;
};

}  // namespace rocelab
