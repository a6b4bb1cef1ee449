#pragma once

#include <rocelab/design.hpp>

#include "common/config/setting.hpp"
#include "testbed/capabilities.hpp"
#include "traits/trait.hpp"

namespace rocelab::sim {

/// A loaded shared library that holds a user's design, with the parameters that the bench gives it.
/// Copies refer to the same library.
class DesignLibrary {
 public:
  struct Instance {
    std::unique_ptr<design::Design> design;
    /// The same object, or null if the design has only the basic interface.
    design::ConfigurableDesign* configurable = nullptr;
  };

  /// Loads the library that `path` names, relative to `folder`. It then makes a few instances, to
  /// check the parameters and to learn a NIC's limits. Throws InputError.
  DesignLibrary(const Setting& path, const std::string& folder, std::optional<Setting> parameters,
                Role role);

  const std::string& path() const { return path_; }
  /// Returns a new, configured instance. Throws InputError.
  Instance make(std::uint64_t seed) const;
  /// Lowers a bench's capabilities to what the design can do.
  void narrow(Capabilities& bench) const;

 private:
  void load();
  void learn_limits(Role role);
  /// Returns how many QPs with this MTU a new instance opens, up to `wanted`.
  std::uint32_t count_qps(Role role, std::uint32_t mtu, std::uint32_t wanted) const;

  std::string path_;
  /// Where the bench gives the parameters, or else the library, for messages.
  std::string place_;
  std::optional<Setting> parameters_;
  design::Design* (*make_)() = nullptr;
  design::ConfigurableDesign* (*make_configurable_)() = nullptr;
  design::ConfigurableDesign::Capabilities limits_;
};

}  // namespace rocelab::sim
