#include "common/command/invocation.hpp"
#include "traits/survey_json.hpp"
#include "workflows/commands.hpp"
#include "workflows/diagnosis/assessment.hpp"
#include "workflows/diagnosis/comparison.hpp"
#include "workflows/diagnosis/responses.hpp"
#include "workflows/probe/survey_document.hpp"

namespace rocelab::cli {
namespace {

struct RelationStyle {
  const char* json_name;
  const char* table_mark;
  Tone tone;
};

RelationStyle style_of(Relation relation) {
  switch (relation) {
    case Relation::same: return {"same", "same", Tone::good};
    case Relation::differs: return {"differs", "DIFFERS", Tone::bad};
    case Relation::undecided: return {"undecided", "undecided", Tone::warning};
    case Relation::only_a: return {"only-a", "only in A", Tone::plain};
    case Relation::only_b: return {"only-b", "only in B", Tone::plain};
    case Relation::neither: break;
  }
  return {"neither", "in neither", Tone::plain};
}

/// The reason for a missing value is left out, since it would make the column too wide.
std::string cell_of(const Comparison::Row& row, std::size_t side) {
  const std::string& text = row.texts.at(side);
  const std::optional<Measurement>& measurement = row.measurements.at(side);
  if (measurement && !measurement->value) return label_of(measurement->absence);
  return text.empty() ? "-" : text;
}

/// Says how B's response curves differ from A's, if they do.
std::optional<std::string> response_difference(const Comparison::Row& row) {
  const auto& [a, b] = row.measurements;
  return a && b ? rocelab::response_difference(b->responses, a->responses) : std::nullopt;
}

Json subject_of(const std::optional<DeviceId>& device) {
  Json json = Json::object();
  if (device) json["role"] = name_of(device->role);
  if (device && device->named()) json["device"] = device->name;
  return json;
}

/// The row's result in one survey. `side` is 0 for A and 1 for B.
Json side_of(const Comparison::Row& row, std::size_t side) {
  const std::optional<Measurement>& measurement = row.measurements.at(side);
  if (!row.trait || !measurement) return unless_empty(row.texts.at(side));
  Json json = json_of(*row.trait, *measurement);
  json.erase("evidence");
  json.erase("curve");
  json.erase("responses");
  return json;
}

Json comparison_json(const Comparison& comparison) {
  Json json{{"a", comparison.paths[0]},
            {"b", comparison.paths[1]},
            {"result", style_of(comparison.overall()).json_name}};
  for (const char* list : {"differences", "comparisons", "hosts"}) json[list] = Json::array();
  for (const Comparison::Row& row : comparison.rows) {
    Json entry = subject_of(row.device);
    entry[row.trait ? "trait" : "scenario"] = row.name;
    if (const auto difference = response_difference(row)) entry["response"] = *difference;
    if (row.relation == Relation::differs) json["differences"].push_back(entry);
    entry.update({{"result", style_of(row.relation).json_name},
                  {"a", side_of(row, 0)},
                  {"b", side_of(row, 1)}});
    json["comparisons"].push_back(entry);
  }

  for (const auto& [device, name, texts] : comparison.hosts) {
    Json entry = subject_of(device);
    entry.update({{"name", name}, {"a", unless_empty(texts[0])}, {"b", unless_empty(texts[1])}});
    json["hosts"].push_back(entry);
  }
  return json;
}

Document comparison_document(const Comparison& comparison) {
  // The overall result is one of the first three values of Relation.
  constexpr std::array headlines{"They are the same", "They differ", "It is undecided"};
  Document document{.tone = style_of(comparison.overall()).tone,
                    .json = comparison_json(comparison)};
  document.set_headline("{}: {} same, {} different, {} undecided, {} only in one.",
                        headlines.at(static_cast<std::size_t>(comparison.overall())),
                        comparison.count(Relation::same), comparison.count(Relation::differs),
                        comparison.count(Relation::undecided),
                        comparison.count(Relation::only_a) + comparison.count(Relation::only_b));
  document.item("A is {}", comparison.paths[0]).item("B is {}", comparison.paths[1]);

  Table table{.head = {"", "A", "B", ""}, .status_column = 3};
  Bars ratios = ratio_chart("B against A", "its value in A");
  for (const Comparison::Row& row : comparison.rows) {
    const std::string title = title_of(row.name, row.device);
    const RelationStyle style = style_of(row.relation);
    table.add({title, cell_of(row, 0), cell_of(row, 1), style.table_mark}, style.tone);
    if (const auto& [a, b] = row.measurements; a && b && a->value)
      add_ratio(ratios, title, *b, *a->value, style.tone);
  }
  document.charts.emplace_back(ratios);
  for (const Comparison::Row& row : comparison.rows) {
    const auto& [a, b] = row.measurements;
    const std::optional<std::string> difference = response_difference(row);
    if (!a || !b || !difference) continue;
    document.item("{} in B: {}.", title_of(row.name, row.device), *difference);
    for (const ResponseCurve& response : b->responses)
      document.charts.emplace_back(response_chart(response, row.device, "B", a->responses, "A"));
  }
  document.details().table(table);

  Table hosts;
  for (const auto& [device, name, texts] : comparison.hosts) {
    hosts.add({device.title() + ": " + name, texts[0].empty() ? "-" : texts[0],
               texts[1].empty() ? "-" : texts[1]});
  }
  return document.section("The hosts differ in:").table(hosts);
}

Status run_compare(Invocation& invocation) {
  const Words& paths = invocation.operands();
  if (paths.size() != 2)
    throw InputError("compare takes two files, and has {}; see rocelab compare --help",
                     paths.size());
  const Survey first = read_survey(paths[0]);
  Comparison comparison = compare(first, read_survey(paths[1]));
  comparison.paths = {paths[0], paths[1]};
  return invocation.publish(comparison_document(comparison));
}

}  // namespace

Command compare_command() {
  return {.name = "compare",
          .operands = "A B",
          .first_operand = "two fingerprints",
          .takes_more_operands = true,
          .summary = "Shows where two fingerprints or results differ.",
          .example = "rocelab compare old.json new.json",
          .run = run_compare};
}

}  // namespace rocelab::cli
