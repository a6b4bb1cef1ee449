#pragma once

#include "workflows/diagnosis/assessment.hpp"

namespace rocelab {

/// One of a bench's devices, with its measured and its expected traits.
struct DeviceUnderTest {
  DeviceId id;
  /// The device's index among those of its role.
  std::size_t index = 0;
  Fingerprint traits;
  Profile expected;
  /// Whether it is a host outside the simulation.
  bool is_real = false;
};

/// Returns, for example, "the sender and the switch".
std::string titles_of(std::span<const DeviceId> devices);

/// The justification for changing a trait.
enum class Basis : std::uint8_t {
  /// The measured value violates the trait's expectation.
  expected,
  /// The trait has no expectation, but a peer device that performs differently has the new value.
  peer,
  /// The trait has no expectation, so the reference value is only advice.
  reference,
};

/// A new value for one trait of one twin.
struct Change {
  /// An index into the list of DUTs, and so into a TwinSet.
  std::size_t dut = 0;
  Trait trait{};
  Value to;
  Basis basis = Basis::expected;
};

/// The twins of a bench: one personality for each DUT, in order.
using TwinSet = std::vector<Personality>;

/// The value to give a deviating trait: the reference value if that is acceptable, and otherwise
/// the nearest bound of the expected range.
Value restored_value(Trait trait, const Profile& expected);

/// A DUT's twin: a simulated device with its measured traits and the spreads of its delays. The
/// expected value is used for a trait that was not measured, or whose measurement cannot be told
/// from that value.
Personality twin_of(const DeviceUnderTest& dut);
/// The traits that were not measured well enough, so that the DUT's twin has to assume them.
TraitList assumed_traits(const DeviceUnderTest& dut);

TwinSet with_changes(TwinSet twins, std::span<const Change> changes);

/// A change that restores each deviating trait. A switch threshold that merely scales with
/// `pfc_xoff` gets no change of its own.
std::vector<Change> restorations(std::span<const DeviceUnderTest> duts);
/// Changes that make two DUTs agree in the traits that have no expectation. `worse` and `better`
/// are their indices, by performance. The DUT with the reference value keeps it. If neither has
/// that value, the better one keeps its own.
std::vector<Change> peer_changes(std::span<const DeviceUnderTest> duts, std::size_t worse,
                                 std::size_t better);
/// Changes that give the reference value to each trait that has no expectation, or only a limit.
/// Values that are common in devices are changed only `with_ordinary`.
std::vector<Change> reference_changes(std::span<const DeviceUnderTest> duts, bool with_ordinary);

}  // namespace rocelab
