#pragma once

#include <boost/container/small_vector.hpp>

#include "fabric/ston/policy.hpp"
#include "fabric/ston/wiring.hpp"

namespace rocelab::fabric {

/// A job's GPUs in one supernode, ascending.
struct Piece {
  Supernode supernode = 0;
  std::vector<Gpu> gpus;

  std::uint32_t size() const { return static_cast<std::uint32_t>(gpus.size()); }
};

/// By ascending supernodes.
using Placement = std::vector<Piece>;

std::vector<Supernode> supernodes_of(const Placement& placement);
std::uint32_t size_of(const Placement& placement);
/// `gpus` ascend.
Placement placement_of(std::span<const Gpu> gpus, const Hardware& hardware);

/// The switches that a flow goes through, one for each circuit. A wide job has tens of thousands of
/// these, which the heap would take milliseconds to gather up again.
using Route = boost::container::small_vector<std::uint8_t, 8>;

/// How a job's flows go from one of its pieces to another.
struct Passage {
  enum class Deal : std::uint8_t { in_turn, by_source, by_destination };

  /// Places in the Placement.
  std::uint32_t from = 0;
  std::uint32_t to = 0;
  /// Each carries some flow.
  std::vector<Route> routes;
  Deal deal = Deal::in_turn;
  /// Unless flows take the routes in turn: the route of each GPU at that end.
  std::vector<std::uint8_t> choices;

  /// The GPUs are counted within their pieces.
  std::size_t route_of(std::size_t source, std::size_t destination,
                       std::size_t destinations) const {
    if (deal == Deal::in_turn) return (source * destinations + destination) % routes.size();
    return choices[deal == Deal::by_source ? source : destination];
  }
  /// How many flows each route has.
  std::vector<std::uint32_t> flows_by_route(const Placement& placement) const;
};

struct Job {
  Placement placement;
  /// One for each ordered pair of pieces. None while a failure has the job cut apart.
  std::vector<Passage> passages;
};

struct Circuit {
  /// Never used twice.
  std::uint64_t number = 0;
  Ocs ocs = 0;
  /// The lower first.
  Supernode a = 0;
  Supernode b = 0;
};

/// The hardware, its circuits, and the jobs that run on it.
class Cluster {
 public:
  /// With no circuit.
  Cluster(Hardware hardware, const Policy& policy);

  const Hardware& hardware() const { return hardware_; }
  const Policy& policy() const { return policy_; }
  const Wiring& wiring() const { return wiring_; }
  const std::map<std::string, Job>& jobs() const { return jobs_; }

  /// They work, and no job has them.
  std::vector<Gpu> free_gpus(Supernode supernode) const;
  std::uint32_t free_in(Supernode supernode) const { return free_[supernode]; }
  std::uint32_t free() const;
  bool is_empty(Supernode supernode) const { return taken_in_[supernode] == 0; }
  /// It is on a running job's route.
  bool is_used(Supernode supernode, Ocs ocs) const {
    return users_[wiring_.port(supernode, ocs)] > 0;
  }
  /// What leaves by a port in one exchange of every job, as a multiple of what one GPU sends.
  double load_on(Supernode supernode, Ocs ocs) const;

  std::vector<Circuit> circuits() const;
  /// Those that a job's routes use, ascending by number.
  std::vector<Circuit> circuits_of(const Job& job) const;

  struct Rewiring {
    std::vector<Circuit> broken;
    std::vector<Circuit> made;
  };
  /// Throws std::logic_error if that would cut a circuit that is used.
  Rewiring rewire(const Wiring& wiring);
  void add(const std::string& id, Job job);
  Job remove(const std::string& id);
  /// Running jobs must have been taken off what no longer works.
  void replace_hardware(Hardware hardware);

  /// For a state that was stored.
  void restore(const Circuit& circuit);
  std::uint64_t next_circuit = 0;
  /// The most GPUs that were busy of late. It starts at all of them, and fades with each
  /// departure, as far as that leaves the cluster empty.
  double recent_peak = 0;

 private:
  /// Calls `visit(supernode, ocs, flows)` for each circuit of each route, with the end that it
  /// leaves.
  template <typename Visit>
  void for_each_hop(const Job& job, Visit visit) const;
  Circuit circuit_at(Supernode supernode, Ocs ocs) const;
  void account(const Job& job, int sign);

  Hardware hardware_;
  Policy policy_;
  Wiring wiring_;
  std::map<std::string, Job> jobs_;
  std::vector<std::uint8_t> taken_;
  std::vector<std::uint32_t> taken_in_;
  std::vector<std::uint32_t> free_;
  /// For each port. Loads are whole numbers, so that they depend on the jobs and not on their
  /// history.
  std::vector<std::uint64_t> numbers_;
  std::vector<std::int64_t> users_;
  std::vector<std::int64_t> loads_;
};

}  // namespace rocelab::fabric
