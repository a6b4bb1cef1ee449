#include "common/command/help.hpp"

#include <algorithm>
#include <set>

#include "common/command/invocation.hpp"

namespace rocelab::cli {
namespace {

constexpr const char* exit_status_legend =
    "0 healthy or done, 1 a fault, 2 bad usage or input, 3 inconclusive or not run";

Options shown_flags(const Program& program, const Command& command) {
  return command.flags + (command.uses_shared_flags ? program.shared_flags : Options()) +
         common_flags();
}

std::string synopsis_of(const Option& flag) {
  return std::string(
      trim(fmt::format("{}--{} {}", flag.letter == 0 ? "" : fmt::format("-{}, ", flag.letter),
                       flag.name, flag.value_name)));
}

/// Escapes text for roff. The leading zero-width character keeps a dot at the start of a line from
/// being read as a request.
std::string roff(std::string_view text) {
  std::string escaped = "\\&";
  for (const char letter : text)
    escaped += letter == '-' ? "\\-" : letter == '\\' ? "\\e" : std::string(1, letter);
  return escaped;
}

std::string roff_flags(const Options& flags) {
  std::string text;
  for (const Option& flag : flags)
    text += fmt::format(".TP\n.B {}\n{}\n", roff(synopsis_of(flag)), roff(flag.help));
  return text;
}

std::string manual_page(const Program& program) {
  std::string text = fmt::format(
      ".TH ROCELAB 1 \"\" \"rocelab {}\"\n.nh\n.ad l\n.SH NAME\nrocelab \\- {}\n.SH SYNOPSIS\n.B "
      "rocelab\nCOMMAND [OPERAND]... [FLAG]...\n"
      ".SH OPTIONS\nEvery command takes these.\n{}.SH COMMANDS\n",
      ROCELAB_VERSION, program.purpose, roff_flags(program.shared_flags + common_flags()));
  for (const Command& command : program.commands) {
    text += fmt::format(".SS {}\n{}\n{}.PP\nFor example:\n.B {}\n",
                        roff(command.name + " " + command.operands), roff(command.summary),
                        roff_flags(command.flags), roff(command.example));
  }
  return text + fmt::format(
                    ".SH EXIT STATUS\n{}.\n.SH ENVIRONMENT\n.TP\n.B NO_COLOR\nTurns colour "
                    "off.\n.SH SEE ALSO\n"
                    "The manual, in share/doc/rocelab beside the program's folder.\n",
                    roff(exit_status_legend));
}

std::string bash_completion(const Program& program) {
  // The words that may follow each group's name. The key "" holds the first words of all commands.
  std::map<std::string, std::set<std::string>> next_words;
  std::string flag_cases;
  for (const Command& command : program.commands) {
    const Words words = words_of(command.name);
    next_words[""].insert(words.front());
    if (words.size() > 1) next_words[words.front()].insert(words.back());
    Words names{"--help"};
    for (const Option& flag : shown_flags(program, command)) names.push_back("--" + flag.name);
    flag_cases += fmt::format("        '{} '*) words='{}' ;;\n", command.name, join(names, " "));
  }
  // The `case` branches for a word that is not a flag, matched against "POSITION:COMMAND".
  std::string cases;
  for (const auto& [group, members] : next_words)
    cases += fmt::format("        {}) words='{}' ;;\n", group.empty() ? "1:*" : "2:" + group,
                         join({members.begin(), members.end()}, " "));
  for (const auto& [pattern, words] : program.operand_completions)
    cases += fmt::format("        {}) words='{}' ;;\n", pattern, join(words, " "));
  std::string value_branches;
  for (const Option& flag : program.shared_flags) {
    if (flag.choices.empty()) continue;
    value_branches += fmt::format(
        "    elif [[ ${{COMP_WORDS[COMP_CWORD - 1]}} == --{} ]]; then\n        words='{}'\n",
        flag.name, join(flag.choices, " "));
  }
  return fmt::format(R"(# shellcheck shell=bash
_rocelab() {{
    local current=${{COMP_WORDS[COMP_CWORD]}} words=
    if [[ $current == -* ]]; then
        case "${{COMP_WORDS[*]:1}} " in
{}        *) words='--help --version' ;;
        esac
{}    else
        case $COMP_CWORD:${{COMP_WORDS[1]}} in
{}        esac
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}}
complete -o default -F _rocelab rocelab
)",
                     flag_cases, value_branches, cases);
}

template <std::string (*make)(const Program&)>
Status print(Invocation& invocation) {
  const std::string text = make(invocation.program());
  return invocation.publish(Document{.json = {{"text", text}}}.verbatim(text));
}

}  // namespace

std::string overview(const Program& program, const std::string& group) {
  std::vector<Command> commands = program.commands;
  // List only the commands of `group`, unless it has none.
  const auto is_outside = [&](const Command& command) {
    return !command.name.starts_with(group + " ");
  };
  if (!std::ranges::all_of(commands, is_outside)) std::erase_if(commands, is_outside);
  std::string text = fmt::format("rocelab {}.\n\n", program.purpose);
  for (const Command& command : commands)
    text += fmt::format("  rocelab {:<35} {}\n", command.name + " " + command.operands,
                        command.summary);
  return text + fmt::format(
                    "\nrocelab COMMAND --help has a command's flags and an example; rocelab "
                    "examples writes the files for those.\nExit status: {}.\n",
                    exit_status_legend);
}

std::string help_for(const Program& program, const Command& command) {
  std::string text = fmt::format("usage: rocelab {} [FLAG]...\n\n{}\n\n",
                                 trim(command.name + " " + command.operands), command.summary);
  for (const Option& flag : shown_flags(program, command))
    text += fmt::format("  {:<25} {}\n", synopsis_of(flag), flag.help);
  return text + fmt::format("\nexample: {}\n", command.example);
}

std::vector<Command> help_commands() {
  return {{.name = "completion",
           .summary = "Prints the completion for bash.",
           .example = "rocelab completion > rocelab.bash",
           .run = print<bash_completion>},
          {.name = "manual",
           .summary = "Prints the manual page.",
           .example = "rocelab manual > rocelab.1",
           .run = print<manual_page>}};
}

}  // namespace rocelab::cli
