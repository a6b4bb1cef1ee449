#pragma once

#include <rocelab/design.hpp>

#include "sim/mac_model.hpp"

namespace rocelab::sim {

/// A user's design, as a shared library that has been loaded. Copies share it.
class DesignLibrary {
 public:
  /// Throws InputError.
  explicit DesignLibrary(std::string path);

  const std::string& path() const { return path_; }
  std::unique_ptr<design::Design> make() const { return std::unique_ptr<design::Design>(make_()); }

 private:
  std::string path_;
  design::Design* (*make_)() = nullptr;
};

/// One instance of it, on its own clock, with a MAC for each port that is cabled. A design that
/// breaks a MAC's rule makes the world throw RunError.
class VendorDesign {
 public:
  /// Throws InputError.
  VendorDesign(World& world, const DesignLibrary& library);
  VendorDesign(const VendorDesign&) = delete;
  VendorDesign& operator=(const VendorDesign&) = delete;
  ~VendorDesign();

  const std::string& path() const { return path_; }
  /// Takes the next port. Throws InputError if there is none, or if it is too slow for the cable.
  MacModel& plug(Cable::End& end);
  std::size_t plugged() const { return sockets_.size(); }

  /// For a call that may give it work. It is brought up to date first, and runs again afterwards.
  design::Design& awake();
  /// For a call that only looks.
  design::Design& asleep() { return *design_; }

 private:
  class Socket;

  void catch_up();
  void run_cycle();
  void schedule();

  World& world_;
  std::string path_;
  std::unique_ptr<design::Design> design_;
  std::vector<design::Port> ports_;
  cycles::Clock clock_;
  std::vector<std::unique_ptr<Socket>> sockets_;
  /// The first cycle that has been neither run nor skipped; and the next that must be run.
  Cycle cycle_ = 0;
  Cycle wakes_ = 0;
  Timer timer_;
};

}  // namespace rocelab::sim
