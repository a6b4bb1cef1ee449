#pragma once

#include <functional>
#include <string>

#include "engine/fpga/card.hpp"

namespace rocelab {

/// Called after each successful step of opening a card, with the step's name and what it found.
using StepCallback = std::function<void(const std::string& step, const std::string& found)>;

/// An Alveo card opened through XRT, with an image loaded and exclusive access to its kernel.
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
                                           const StepCallback& on_step);

  /// The card's PCI address, and the image's UUID.
  virtual std::string address() const = 0;
  virtual std::string image_id() const = 0;
};

}  // namespace rocelab
