#include "common/command/invocation.hpp"
#include "common/output_folder.hpp"
#include "traits/survey_json.hpp"
#include "workflows/catalogue/trait_documents.hpp"
#include "workflows/commands.hpp"
#include "workflows/diagnosis/assessment.hpp"

namespace rocelab::cli {
namespace {

void add_profile(Document& document, const ProfileFile& file) {
  Table table;
  Json traits = Json::object();
  for (const auto& [trait, expectation] : file.stated) {
    Words row{name_of(trait), to_text(trait, expectation.range)};
    Json& entry = traits[name_of(trait)] = json_of(trait, expectation.range);
    if (expectation.at_link_rate) {
      row.back() += " at " + to_text(*expectation.at_link_rate);
      entry["at_link_rate_bps"] = expectation.at_link_rate->bits_per_second;
    }
    if (expectation.limit_source) {
      row.push_back(*expectation.limit_source);
      entry["source"] = *expectation.limit_source;
    }
    table.add(row);
  }
  document.section().paragraph("{}: {}", file.name, file.summary).table(table);
  if (!file.source.empty()) document.item("Source: {}", file.source);
  document.json["profiles"][file.name] = {
      {"summary", file.summary},
      {"source", file.source},
      {"traits", traits},
      {"others", file.others_are_reference ? "reference" : "any"}};
}

Status run_profiles(Invocation& invocation) {
  Words names;
  for (const ProfileFile& file : built_in_profiles()) names.push_back(file.name);
  Document document;

  for (const std::string& name : invocation.operands().empty() ? names : invocation.operands())
    add_profile(document, built_in_profiles()[choose(name, names)]);
  document.section().paragraph(
      "A fault's values show its behaviour, and are no measurements of any product.");

  return invocation.publish(document);
}

Status report_written(Invocation& invocation, const std::string& path, const Words& next_command) {
  Document document{.json = {{"path", path}}};
  document.set_headline("Wrote {}. Next, try:", path);
  return invocation.publish(document.section().commands({shell_line(next_command)}));
}

Status run_init(Invocation& invocation) {
  if (invocation.operands().size() > 1) throw InputError("init writes one file; name only that");
  const std::string path = !invocation.operands().empty()
                               ? invocation.operands().front()
                               : invocation.flag("output").value_or("bench.toml");
  if (std::error_code ignored; std::filesystem::exists(path, ignored))
    throw InputError("{} is there already, and would be lost; name a new file", path);
  OutputFile file(path);
  invocation.open_result();
  file.write(commented_bench());
  file.commit();
  return report_written(invocation, path, {"rocelab", "localize", path, "--engine", "model"});
}

Status run_examples(Invocation& invocation) {
  const std::string path = invocation.flag("output").value_or("examples");
  OutputFolder folder(path);
  invocation.open_result();
  for (const auto& [name, text] : built_in_examples()) folder.write(name, text);
  folder.commit();
  return report_written(invocation, path,
                        {"rocelab", "localize", std::filesystem::path(path) / "slow-cnp.toml"});
}

Status run_traits(Invocation& invocation) {
  Words names;
  for (const Role role : all_roles) names.push_back(name_of(role));
  std::vector<Role> roles;
  for (const std::string& name : invocation.operands().empty() ? names : invocation.operands())
    roles.push_back(all_roles.at(choose(name, names)));
  return invocation.publish(list_traits(roles, invocation.flag("markdown").has_value()));
}

/// The user may leave the role out of the trait's name, since no two roles have a key in common.
Status run_explain(Invocation& invocation) {
  const std::string typed = lowercase(trim(invocation.operands().front()));
  Words known;
  for (const Declaration& declared : all_traits())
    known.push_back(typed.find('.') == std::string::npos ? std::string(declared.key)
                                                         : name_of(declared));
  const Trait trait = all_traits()[choose(typed, known)];
  return invocation.publish(explain_trait(trait));
}

}  // namespace

std::vector<Command> catalogue_commands() {
  return {{.name = "profiles",
           .operands = "[NAME]...",
           .takes_more_operands = true,
           .summary = "Lists the built-in profiles, which serve as models too.",
           .example = "rocelab profiles go-back-0",
           .run = run_profiles},
          {.name = "init",
           .operands = "[BENCH]",
           .takes_more_operands = true,
           .summary = "Writes a bench to edit, with every choice in comments.",
           .example = "rocelab init my-bench.toml",
           .flags = {{"output", "BENCH", "the same as naming it; bench.toml by default", 'o'}},
           .run = run_init},
          {.name = "examples",
           .summary = "Writes the examples into a new folder.",
           .example = "rocelab examples -o my-examples",
           .flags = {{"output", "FOLDER", "the new folder; examples by default", 'o'}},
           .run = run_examples},
          {.name = "traits",
           .operands = "[ROLE]...",
           .takes_more_operands = true,
           .summary = "Lists what can be measured.",
           .example = "rocelab traits receiver",
           .flags = {{"markdown", "", "print the manual's table, in Markdown"}},
           .run = run_traits},
          {.name = "explain",
           .operands = "TRAIT",
           .first_operand = "a trait",
           .summary = "Says what a trait means, and what sets it.",
           .example = "rocelab explain receiver.cnp_interval",
           .run = run_explain}};
}

}  // namespace rocelab::cli
