// simgrid_times FILE: plays flows in SimGrid, as an independent oracle of max-min sharing.
//
// The file starts with a link's bytes a second. Each flow then has its two ends, its start in
// seconds, its bytes, and the number and names of its links. Flows with the same ends have the same
// links. It prints the seconds that the simulation took, and then each flow's.

#include <chrono>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <set>

#include <simgrid/s4u.hpp>

namespace {

namespace s4u = simgrid::s4u;

struct Flow {
  s4u::Host* source = nullptr;
  s4u::Host* destination = nullptr;
  double start = 0;
  std::uint64_t bytes = 0;
  double end = 0;
};

std::vector<Flow> read_platform(std::istream& file) {
  s4u::NetZone* const zone = s4u::create_full_zone("fabric");
  double bandwidth = 0;
  file >> bandwidth;
  const auto host = [&](const std::string& name) {
    s4u::Host* const known = s4u::Host::by_name_or_null(name);
    return known != nullptr ? known : zone->create_host(name, 1e9)->seal();
  };
  std::vector<Flow> flows;
  std::set<std::pair<s4u::Host*, s4u::Host*>> routed;
  for (std::string source, destination; file >> source >> destination;) {
    Flow& flow = flows.emplace_back(Flow{host(source), host(destination)});
    std::size_t count = 0;
    file >> flow.start >> flow.bytes >> count;
    std::vector<s4u::LinkInRoute> route;
    for (std::string name; route.size() < count && file >> name;) {
      const s4u::Link* const known = s4u::Link::by_name_or_null(name);
      route.emplace_back(known != nullptr ? known : zone->create_link(name, bandwidth)->seal());
    }
    if (routed.emplace(flow.source, flow.destination).second)
      zone->add_route(flow.source->get_netpoint(), flow.destination->get_netpoint(), nullptr,
                      nullptr, route, false);
  }
  zone->seal();
  return flows;
}

}  // namespace

int main(int argc, char** argv) {
  const s4u::Engine engine(&argc, argv);
  std::ifstream file(argv[1]);
  std::vector<Flow> flows = read_platform(file);
  for (Flow& flow : flows) {
    s4u::Actor::create("flow", flow.source, [&flow] {
      s4u::this_actor::sleep_until(flow.start);
      s4u::Comm::sendto(flow.source, flow.destination, flow.bytes);
      flow.end = s4u::Engine::get_clock();
    });
  }
  const auto start = std::chrono::steady_clock::now();
  engine.run();
  std::cout << std::setprecision(15)
            << std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count()
            << "\n";
  for (const Flow& flow : flows) std::cout << flow.end - flow.start << "\n";
}
