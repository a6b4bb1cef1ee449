#include "cli/invocation.hpp"

namespace rocelab::cli {
namespace {

Status run_profiles(Invocation& invocation) {
  Words names;
  for (const ProfileFile& file : built_in_profiles()) names.push_back(file.name);
  std::vector<ProfileFile> chosen;
  for (const std::string& name : invocation.operands().empty() ? names : invocation.operands())
    chosen.push_back(built_in_profiles()[choose(name, names)]);
  invocation.open_result("");
  invocation.publish(to_text(chosen), to_json(chosen));
  return Status::done;
}

}  // namespace

Command profiles_command() {
  return {.name = "profiles",
          .operands = "[NAME]...",
          .takes_more_operands = true,
          .summary = "Lists the built-in profiles, which serve as models too.",
          .example = "rocelab profiles go-back-0",
          .run = run_profiles};
}

}  // namespace rocelab::cli
