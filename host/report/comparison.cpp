#include <algorithm>

#include "report/json.hpp"
#include "report/table.hpp"

namespace rocelab {
namespace {

std::string name_of(Relation relation) {
  return relation_names()[static_cast<std::size_t>(relation)];
}

/// A reason would stretch its column, and its first words say enough.
std::string cell_of(const Comparison::Row& row, std::size_t side) {
  const std::string& text = row.texts.at(side);
  const std::optional<Measurement>& measurement = row.measurements.at(side);
  if (measurement && !measurement->value) return text.substr(0, text.find_first_of(":,"));
  return text.empty() ? "-" : text;
}

Json subject_of(const std::optional<DeviceId>& device) {
  Json json = Json::object();
  if (device) json["role"] = name_of(device->role);
  if (device && device->named()) json["device"] = device->name;
  return json;
}

Json side_of(const Comparison::Row& row, std::size_t side) {
  const std::optional<Measurement>& measurement = row.measurements.at(side);
  if (!row.trait || !measurement)
    return row.texts.at(side).empty() ? Json() : Json(row.texts.at(side));
  Json json = json_of(*row.trait, *measurement);
  json.erase("evidence");
  json.erase("curve");
  return json;
}

}  // namespace

std::string to_text(const Comparison& comparison) {
  constexpr std::array marks{"same",      "DIFFERS",   "undecided",
                             "only in A", "only in B", "in neither"};
  std::vector<Words> rows{{"", "A", "B", ""}};
  for (const Comparison::Row& row : comparison.rows) {
    rows.push_back({title_of(row.name, row.device), cell_of(row, 0), cell_of(row, 1),
                    marks.at(static_cast<std::size_t>(row.relation))});
  }
  std::vector<Words> hosts;
  hosts.reserve(comparison.hosts.size());
  for (const auto& [device, name, texts] : comparison.hosts) {
    hosts.push_back({device.title() + ": " + name, texts[0].empty() ? "-" : texts[0],
                     texts[1].empty() ? "-" : texts[1]});
  }
  constexpr std::array headlines{"They are the same", "They differ", "It is undecided"};
  return printable(fmt::format(
      "{}: {} same, {} different, {} undecided, {} only in one.\n  A is {}\n  B is {}\n\n{}{}",
      headlines.at(static_cast<std::size_t>(comparison.overall())),
      comparison.count(Relation::same), comparison.count(Relation::differs),
      comparison.count(Relation::undecided),
      comparison.count(Relation::only_a) + comparison.count(Relation::only_b), comparison.paths[0],
      comparison.paths[1], table(rows),
      hosts.empty() ? "" : "\nThe hosts differ in:\n" + table(hosts)));
}

std::string to_json(const Comparison& comparison) {
  Json json{{"format", format_version},
            {"a", comparison.paths[0]},
            {"b", comparison.paths[1]},
            {"result", name_of(comparison.overall())}};
  for (const char* list : {"differences", "comparisons", "hosts"}) json[list] = Json::array();
  for (const Comparison::Row& row : comparison.rows) {
    Json entry = subject_of(row.device);
    entry[row.trait ? "trait" : "scenario"] = row.name;
    if (row.relation == Relation::differs) json["differences"].push_back(entry);
    entry.update(
        {{"result", name_of(row.relation)}, {"a", side_of(row, 0)}, {"b", side_of(row, 1)}});
    json["comparisons"].push_back(entry);
  }
  const auto or_null = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  for (const auto& [device, name, texts] : comparison.hosts) {
    Json entry = subject_of(device);
    entry.update({{"name", name}, {"a", or_null(texts[0])}, {"b", or_null(texts[1])}});
    json["hosts"].push_back(entry);
  }
  return dump(json);
}

}  // namespace rocelab
