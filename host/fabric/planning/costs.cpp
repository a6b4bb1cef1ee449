#include "fabric/planning/costs.hpp"

#include "config/document.hpp"

namespace rocelab::fabric {

Prices read_prices(const Source& source) {
  const Setting file = Setting::parse(source.text, source.path);
  check_format(file);
  Words keys = Prices::part_names();
  keys.insert(keys.end(), {"format", "currency"});
  file.allow_only(keys);
  Prices prices{source.path, file.require("currency", "\"USD\"").text()};
  for (std::size_t part = 0; part < prices.parts.size(); ++part) {
    const Setting table = file.require(keys[part], "{ cost = 100, watts = 1 }");
    table.allow_only({"cost", "watts", "cost_per_100g", "watts_per_100g"});
    const auto number = [&](const char* key) {
      const std::optional<Setting> value = table.find(key);
      return value ? value->parsed(
                         [](const std::string& text) { return parse_number(text, 0, 1e12); })
                   : 0;
    };
    prices.parts.at(part) = {{number("cost"), number("watts")},
                             {number("cost_per_100g"), number("watts_per_100g")}};
  }
  return prices;
}

Bill bill_for(const Topology& topology, const Prices& prices) {
  using Part = Prices::Part;
  Bill bill;
  const auto add = [&](Part part, double hundreds) {
    const auto& [each, per_100g] = prices.parts.at(static_cast<std::size_t>(part));
    bill.cost += each.cost + per_100g.cost * hundreds;
    bill.watts += each.watts + per_100g.watts * hundreds;
  };
  for (Node node = 0; node < topology.nodes(); ++node) {
    double all_ports = 0;
    for (const Link link : topology.exits(node)) {
      if (topology.is_in_server(link)) continue;
      const double hundreds = bytes_per_ns(topology.terms_of(link).rate) / bytes_per_ns(gbps(100));
      all_ports += hundreds;
      add(node < topology.gpus() ? Part::gpu_port : Part::switch_port, hundreds);
      if (link % 2 == 0) add(Part::cable, hundreds);
      if (topology.cables()[link / 2].through_ocs) add(Part::ocs_port, hundreds);
    }
    if (topology[node].kind == NodeKind::fabric_switch) add(Part::network_switch, all_ports);
  }
  return bill;
}

}  // namespace rocelab::fabric
