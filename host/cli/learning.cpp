#include "base/output_folder.hpp"
#include "cli/examples.hpp"
#include "cli/invocation.hpp"
#include "report/catalogue.hpp"
#include "report/json.hpp"
#include "report/table.hpp"

namespace rocelab::cli {
namespace {

Status say_written(Invocation& invocation, const std::string& path, const Words& next) {
  invocation.publish(
      printable(fmt::format("Wrote {}. Next, try:\n\n  {}\n", path, shell_line(next))),
      dump({{"format", format_version}, {"path", path}}));
  return Status::done;
}

Status init(Invocation& invocation) {
  if (invocation.operands().size() > 1) throw InputError("init writes one file; name only that");
  const std::string path = !invocation.operands().empty()
                               ? invocation.operands().front()
                               : invocation.flag("output").value_or("bench.toml");
  if (std::error_code absent; std::filesystem::exists(path, absent))
    throw InputError("{} is there already, and would be lost; name a new file", path);
  OutputFile file(path);
  invocation.open_result("");
  file.write(commented_bench());
  file.commit();
  return say_written(invocation, path, {"rocelab", "localize", path, "--engine", "model"});
}

Status write_examples(Invocation& invocation) {
  const std::string path = invocation.flag("output").value_or("examples");
  OutputFolder folder(path);
  invocation.open_result("");
  for (const auto& [name, text] : built_in_examples()) folder.write(name, text);
  folder.commit();
  return say_written(invocation, path,
                     {"rocelab", "localize", std::filesystem::path(path) / "slow-cnp.toml"});
}

Status list(Invocation& invocation) {
  Words names;
  for (const Role role : all_roles) names.push_back(name_of(role));
  std::vector<Role> roles;
  for (const std::string& name : invocation.operands().empty() ? names : invocation.operands())
    roles.push_back(all_roles.at(choose(name, names)));
  Document document = list_traits(roles);
  if (invocation.flag("markdown")) document.text = traits_in_markdown(roles);
  invocation.open_result("");
  invocation.publish(document);
  return Status::done;
}

/// No two roles have a key in common, so the role may be left out.
Status explain(Invocation& invocation) {
  const std::string typed = lowercase(trim(invocation.operands().front()));
  Words known;
  for (const Declaration& declared : declarations())
    known.push_back(typed.find('.') == std::string::npos ? std::string(declared.key)
                                                         : name_of(declared.trait));
  const Trait trait = declarations()[choose(typed, known)].trait;
  invocation.open_result("");
  invocation.publish(explain_trait(trait));
  return Status::done;
}

}  // namespace

std::vector<Command> learning_commands() {
  return {{.name = "init",
           .operands = "[BENCH]",
           .takes_more_operands = true,
           .summary = "Writes a bench to edit, with every choice in comments.",
           .example = "rocelab init my-bench.toml",
           .flags = {{"output", "BENCH", "the same as naming it; bench.toml by default", 'o'}},
           .run = init},
          {.name = "examples",
           .summary = "Writes the examples into a new folder.",
           .example = "rocelab examples -o my-examples",
           .flags = {{"output", "FOLDER", "examples by default", 'o'}},
           .run = write_examples},
          {.name = "traits",
           .operands = "[ROLE]...",
           .takes_more_operands = true,
           .summary = "Lists what can be measured.",
           .example = "rocelab traits receiver",
           .flags = {{"markdown", "", "as the manual's table"}},
           .run = list},
          {.name = "explain",
           .operands = "TRAIT",
           .first_operand = "a trait",
           .summary = "Says what a trait means, and what sets it.",
           .example = "rocelab explain receiver.cnp_interval",
           .run = explain}};
}

}  // namespace rocelab::cli
