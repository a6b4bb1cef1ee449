#include "cli/help.hpp"

#include <algorithm>
#include <set>

#include "cli/invocation.hpp"
#include "report/json.hpp"

namespace rocelab::cli {
namespace {

constexpr const char* purpose =
    "tests RoCEv2 senders, switches and receivers one at a time, and plans AI fabrics";
constexpr const char* statuses =
    "0 healthy or done, 1 a fault, 2 bad usage or input, 3 inconclusive or not run";

std::vector<Option> shown_flags(const Command& command) {
  return command.flags + (command.has_engine ? engine_flags() : std::vector<Option>()) +
         common_flags();
}

std::string form_of(const Option& flag) {
  return std::string(
      trim(fmt::format("{}--{} {}", flag.letter == 0 ? "" : fmt::format("-{}, ", flag.letter),
                       flag.name, flag.value_name)));
}

/// Every line that it starts is a request's argument or follows a zero-width mark.
std::string roff(std::string_view text) {
  std::string escaped = "\\&";
  for (const char letter : text)
    escaped += letter == '-' ? "\\-" : letter == '\\' ? "\\e" : std::string(1, letter);
  return escaped;
}

std::string roff_flags(const std::vector<Option>& flags) {
  std::string text;
  for (const Option& flag : flags)
    text += fmt::format(".TP\n.B {}\n{}\n", roff(form_of(flag)), roff(flag.help));
  return text;
}

std::string manual_page() {
  std::string text = fmt::format(
      ".TH ROCELAB 1 \"\" \"rocelab {}\"\n.nh\n.ad l\n.SH NAME\nrocelab \\- {}\n.SH SYNOPSIS\n.B "
      "rocelab\nCOMMAND [OPERAND]... [FLAG]...\n"
      ".SH OPTIONS\nEvery command takes these.\n{}.SH COMMANDS\n",
      ROCELAB_VERSION, purpose, roff_flags(engine_flags() + common_flags()));
  for (const Command& command : all_commands()) {
    text += fmt::format(".SS {}\n{}\n{}.PP\nFor example:\n.B {}\n",
                        roff(command.name + " " + command.operands), roff(command.summary),
                        roff_flags(command.flags), roff(command.example));
  }
  return text + fmt::format(
                    ".SH EXIT STATUS\n{}.\n.SH ENVIRONMENT\n.TP\n.B NO_COLOR\nTurns colour "
                    "off.\n.SH SEE ALSO\n"
                    "The manual, in share/doc/rocelab beside the program's folder.\n",
                    roff(statuses));
}

std::string bash_completion() {
  std::map<std::string, std::set<std::string>> next;
  Words traits;
  for (const Declaration& declared : declarations()) traits.push_back(name_of(declared.trait));
  std::string flags;
  for (const Command& command : all_commands()) {
    const Words words = words_of(command.name);
    next[""].insert(words.front());
    if (words.size() > 1) next[words.front()].insert(words.back());
    Words names{"--help"};
    for (const Option& flag : shown_flags(command)) names.push_back("--" + flag.name);
    flags += fmt::format("        '{} '*) words='{}' ;;\n", command.name, join(names, " "));
  }
  std::string commands;
  for (const auto& [group, members] : next)
    commands += fmt::format("        {}) words='{}' ;;\n", group.empty() ? "1:*" : "2:" + group,
                            join({members.begin(), members.end()}, " "));
  return fmt::format(R"(# shellcheck shell=bash
_rocelab() {{
    local current=${{COMP_WORDS[COMP_CWORD]}} words=
    if [[ $current == -* ]]; then
        case "${{COMP_WORDS[*]:1}} " in
{}        *) words='--help --version' ;;
        esac
    elif [[ ${{COMP_WORDS[COMP_CWORD - 1]}} == --engine ]]; then
        words='{}'
    else
        case $COMP_CWORD:${{COMP_WORDS[1]}} in
{}        2:explain | [3-9]:probe | [3-9]:qualify) words='{}' ;;
        esac
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}}
complete -o default -F _rocelab rocelab
)",
                     flags, join(engine_names(), " "), commands, join(traits, " "));
}

template <std::string (*make)()>
Status print(Invocation& invocation) {
  const std::string text = make();
  invocation.open_result("");
  invocation.publish(text, dump({{"format", format_version}, {"text", text}}));
  return Status::done;
}

}  // namespace

std::string overview(const std::string& group) {
  std::vector<Command> commands = all_commands();
  const auto is_outside = [&](const Command& command) {
    return !command.name.starts_with(group + " ");
  };
  if (!std::ranges::all_of(commands, is_outside)) std::erase_if(commands, is_outside);
  std::string text = fmt::format("rocelab {}.\n\n", purpose);
  for (const Command& command : commands)
    text += fmt::format("  rocelab {:<35} {}\n", command.name + " " + command.operands,
                        command.summary);
  return text + fmt::format(
                    "\nrocelab COMMAND --help has a command's flags and an example; rocelab "
                    "examples writes the files for those.\nExit status: {}.\n",
                    statuses);
}

std::string help_for(const Command& command) {
  std::string text = fmt::format("usage: rocelab {} [FLAG]...\n\n{}\n\n",
                                 trim(command.name + " " + command.operands), command.summary);
  for (const Option& flag : shown_flags(command))
    text += fmt::format("  {:<25} {}\n", form_of(flag), flag.help);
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
