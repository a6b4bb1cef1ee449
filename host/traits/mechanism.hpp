#pragma once

#include "common/config/setting.hpp"
#include "generated/mechanism_functions.hpp"
#include "traits/fingerprint.hpp"

namespace rocelab {

/// The descriptor of one mechanism of RoCEv2, such as ECN marking or loss recovery. Each folder of
/// host/mechanisms defines one, and every list of traits and of bench keys is derived from these.
struct Mechanism {
  /// A key of a bench or scenario that configures the model, and that no probe measures.
  struct ModelSetting {
    Role role;
    std::string_view key;
    void (*read)(const Setting& value, Personality& personality);
    /// A preset gives several traits and settings their defaults, and so is read before them.
    bool is_preset = false;
    /// Whether the setting has a value that only a simulated device can have, and not the tester.
    /// It may be null.
    bool (*needs_simulation)(const Personality& personality) = nullptr;
  };

  /// Within a role, the traits of a mechanism with a lower number are measured and listed first.
  int order = 0;
  TraitList traits;
  std::vector<ModelSetting> settings;
  /// Throws InputError if keys in a device's TOML table contradict each other. It may be null.
  void (*check)(const Setting& table, Role role, const Personality& personality) = nullptr;
  /// Gives a twin values for traits that were not measured, where the reference would be wrong. It
  /// may be null.
  void (*complete_twin)(const Fingerprint& measured, Personality& twin) = nullptr;
  /// Adjusts a twin's traits that contradict each other, after diagnosis has changed one of them.
  /// It may be null.
  void (*reconcile)(Personality& twin) = nullptr;
};

/// Returns all the descriptors. The build generates this from the names of the folders.
const std::vector<Mechanism>& mechanisms();

}  // namespace rocelab

// Shorthands for the declarations of traits.
namespace rocelab::trait {

constexpr Value mbps(std::uint64_t count) { return Rate{count * 1'000'000}; }
constexpr Value kb(std::uint64_t count) { return Bytes{count * 1000}; }

inline constexpr Range false_or_true{Flag{false}, Flag{true}};
/// The approximate size of a frame with 1 KiB of payload, which is the step in which queues are
/// probed.
inline constexpr Bytes one_frame{1100};

/// A Tolerance is {percent, fixed margin}.
inline constexpr Tolerance delay_tolerance{2, 50ns};
/// The tolerance for a time that shows only as a change in a stream of frames, and so is known only
/// to within a frame or two.
inline constexpr Tolerance stream_tolerance{2, 200ns};
inline constexpr Tolerance rate_tolerance{5, Rate()};
inline constexpr Tolerance bytes_tolerance{5, one_frame};
inline constexpr Tolerance share_tolerance{0, Share{0.02}};

/// Returns a rule that hides a trait whenever the trait `by` has this value.
inline Hiding when(Trait by, const Value& value) {
  return {{by}, [value](std::span<const Value> values) { return values[0] == value; }};
}

}  // namespace rocelab::trait
