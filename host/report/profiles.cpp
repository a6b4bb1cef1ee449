#include "report/json.hpp"
#include "report/table.hpp"

namespace rocelab {

std::string to_text(const std::vector<ProfileFile>& profiles) {
  Words parts;
  for (const ProfileFile& file : profiles) {
    std::vector<Words> rows;
    for (const auto& [trait, expectation] : file.stated) {
      Words& row = rows.emplace_back(Words{name_of(trait), to_text(trait, expectation.range)});
      if (expectation.at_link_rate) row.back() += " at " + to_text(*expectation.at_link_rate);
      if (expectation.limit_source) row.push_back(*expectation.limit_source);
    }
    if (!file.source.empty()) rows.push_back({"Source: " + file.source});
    parts.push_back(fmt::format("{}: {}\n{}", file.name, file.summary, table(rows)));
  }
  return join(parts, "\n") +
         "\nA fault's values show its behaviour, and are no measurements of any product.\n";
}

std::string to_json(const std::vector<ProfileFile>& profiles) {
  Json json{{"format", format_version}};
  for (const ProfileFile& file : profiles) {
    Json traits = Json::object();
    for (const auto& [trait, expectation] : file.stated) {
      Json& entry = traits[name_of(trait)] = json_of(trait, expectation.range);
      if (expectation.at_link_rate)
        entry["at_link_rate_bps"] = expectation.at_link_rate->bits_per_second;
      if (expectation.limit_source) entry["source"] = *expectation.limit_source;
    }
    json["profiles"][file.name] = {{"summary", file.summary},
                                   {"source", file.source},
                                   {"traits", traits},
                                   {"others", file.others_are_reference ? "reference" : "any"}};
  }
  return dump(json);
}

}  // namespace rocelab
