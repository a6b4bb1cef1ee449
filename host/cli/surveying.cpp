#include "cli/surveying.hpp"

#include <algorithm>
#include <regex>

#include <unistd.h>

#include "cli/terminal.hpp"
#include "probes/probe.hpp"
#include "qualify/checkpoint.hpp"

namespace rocelab::cli {
namespace {

/// A model's file, or a design's, can change while the bench's does not.
std::string digest_of(const Bench& bench) {
  std::string all = bench.text;
  for (const auto& [role, devices] : bench.devices) {
    for (const Device& device : devices) {
      if (const auto* const library = std::get_if<sim::DesignLibrary>(&device.kind))
        all += fmt::format(
            " {}", std::filesystem::last_write_time(library->path()).time_since_epoch().count());
      const auto* const model = std::get_if<sim::DeviceModel>(&device.kind);
      if (model == nullptr) continue;
      for (const Declaration& declared : declarations()) {
        const Value& value = model->personality[declared.trait];
        all += fmt::format(" {} {}", to_text(declared.trait, value), magnitude(value).value_or(0));
      }
    }
  }
  return rocelab::digest_of(all);
}

std::optional<std::string> checkpoint_path(const Invocation& invocation) {
  return invocation.out_path("checkpoint.json");
}

/// A run that is killed leaves the files that it had begun.
void remove_leftovers(const std::filesystem::path& folder) {
  const std::regex begun(
      "(result[.]json|checkpoint[.]json|junit[.]xml|report[.]html)[.]([0-9]+)[.]part");
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    const std::string name = entry.path().filename();
    std::smatch parts;
    if (std::regex_match(name, parts, begun) && parts[2] != std::to_string(::getpid()))
      std::filesystem::remove(entry.path(), ignored);
  }
}

void refuse_given_qps(const Campaign& campaign, const Bench& bench) {
  for (const Subject& subject : campaign.subjects) {
    const auto* const host =
        std::get_if<HostSettings>(&bench.device({subject.id.role, subject.index}).kind);
    if (host != nullptr && !host->given.empty())
      throw InputError("{}: probes need fresh QPs, and these are given; use launch instead of qp",
                       host->place);
  }
}

}  // namespace

std::vector<Option> survey_flags() {
  return {{"device", "NAME", "only the device of this name; may be repeated", 0, true},
          {"resume", "", "go on from the checkpoint that an interrupted run left under --out"}};
}

std::vector<Subject> subjects_of(const Bench& bench, const Invocation& invocation) {
  if (bench.devices.empty()) {
    throw InputError("{}: has nothing to test; add a [sender], [switch] or [receiver] table",
                     bench.place);
  }
  const Words wanted = invocation.flags("device");
  Words names;
  std::vector<Subject> subjects;
  for (const auto& [role, devices] : bench.devices) {
    for (std::size_t index = 0; index < devices.size(); ++index) {
      Subject subject{DeviceId::of(role, devices[index].name), index};
      names.push_back(subject.id.name);
      for (const Declaration& declared : declarations()) {
        if (declared.role == role) subject.traits.push_back(declared.trait);
      }
      if (wanted.empty() || has(wanted, subject.id.name)) subjects.push_back(std::move(subject));
    }
  }
  for (const std::string& name : wanted) {
    if (!has(names, name))
      throw InputError("--device: the bench has none named \"{}\"; {}", name, suggest(name, names));
  }
  return subjects;
}

Selection::Selection(const Invocation& invocation, const Bench& bench, const Campaign& campaign) {
  std::map<std::string, std::optional<Role>> roles;
  for (const Role role : all_roles) roles[name_of(role)] = role;
  for (const Declaration& declared : declarations()) roles[name_of(declared.trait)] = declared.role;
  for (const Trial& trial : campaign.trials) roles[lowercase(trial.name)];
  Words known;
  for (const auto& entry : roles) known.push_back(entry.first);

  for (const std::string& typed : std::span(invocation.operands()).subspan(1)) {
    const std::string& name = names_.emplace_back(lowercase(typed));
    if (!roles.contains(name)) {
      for (const std::string& full : known) {
        if (full.ends_with("." + name)) throw InputError("{} needs its role; use {}", typed, full);
      }
      throw InputError("{} is not a role or a trait{}; {}", typed,
                       campaign.trials.empty() ? "" : " or a scenario", suggest(name, known));
    }
    const std::optional<Role> role = roles.at(name);
    const auto of_role = [&](const Subject& subject) { return subject.id.role == role; };
    if (!role || std::ranges::any_of(campaign.subjects, of_role)) continue;
    if (bench.devices.contains(*role))
      throw InputError("{}: --device names no {}; remove one of them", typed, name_of(*role));
    throw InputError("{0}: has no {1} to probe; add a [{1}] table", bench.place, name_of(*role));
  }
}

bool Selection::names(const std::string& name) const { return has(names_, lowercase(name)); }

void Selection::narrow(Campaign& campaign) const {
  if (names_.empty()) return;
  std::erase_if(campaign.trials, [&](const Trial& trial) {
    return !names(trial.name) && !(trial.device && names(name_of(trial.device->role)));
  });
  for (Subject& subject : campaign.subjects) {
    if (!names(name_of(subject.id.role)))
      std::erase_if(subject.traits, [&](Trait trait) { return !names(name_of(trait)); });
  }
  std::erase_if(campaign.subjects, [&](const Subject& subject) {
    const auto tries = [&](const Trial& trial) { return trial.device == subject.id; };
    return subject.traits.empty() && std::ranges::none_of(campaign.trials, tries);
  });
}

Survey survey(Campaign campaign, BenchTestbed& testbed, const Invocation& invocation) {
  refuse_given_qps(campaign, testbed.bench());
  const std::optional<std::string> path = checkpoint_path(invocation);
  if (invocation.flag("resume") && !path)
    throw InputError("--resume needs the folder of the interrupted run; add --out DIR");
  if (path) {
    const Checkpoint checkpoint(*path, {{"bench", digest_of(testbed.bench())},
                                        {"engine", invocation.provenance().engine},
                                        {"seed", std::to_string(testbed.seed())},
                                        {"release", ROCELAB_VERSION}});
    if (invocation.flag("resume") && checkpoint.exists()) campaign.resumed = checkpoint.load();
    if (invocation.flag("resume")) {
      remove_leftovers(std::filesystem::path(*path).parent_path());
    } else {
      // An older run's must not outlive the start of this one.
      checkpoint.remove();
    }
    campaign.keep = [checkpoint](const Survey& progress) { checkpoint.save(progress); };
  }
  std::size_t steps = campaign.trials.size();
  for (const Subject& subject : campaign.subjects) steps += count_experiments(subject.traits);
  Progress progress;
  campaign.starting = [&, done = std::size_t{0}](const std::string& step) mutable {
    progress.show(done++, steps, step);
  };
  return conduct(campaign, testbed);
}

void conclude(const Survey& survey, const Invocation& invocation) {
  const std::optional<std::string> path = checkpoint_path(invocation);
  if (!survey.interruption) {
    if (path) Checkpoint(*path, {}).remove();
    return;
  }
  fmt::print(stderr, "rocelab: {}\nThe result is partial. {}\n", *survey.interruption,
             path ? "To go on, repeat the command with --resume."
                  : "With --out DIR, a run can be resumed.");
}

void require_some_value(const Survey& survey) {
  if (!survey.interruption) return;
  for (const DeviceRecord& device : survey.devices) {
    for (const auto& entry : device.traits) {
      if (entry.second.value) return;
    }
  }
  throw RunError("{}", *survey.interruption);
}

std::vector<Finding> judge_subjects(const std::vector<Subject>& subjects, const Survey& survey,
                                    const Bench& bench) {
  std::vector<Finding> findings;
  for (const Subject& subject : subjects) {
    std::ranges::move(
        judge_traits(*survey.find(subject.id), bench.expected({subject.id.role, subject.index})),
        std::back_inserter(findings));
  }
  return findings;
}

Status status_of(Verdict verdict) {
  switch (verdict) {
    case Verdict::healthy: return Status::done;
    case Verdict::fault:
    case Verdict::interaction: return Status::fault;
    case Verdict::inconclusive: break;
  }
  return Status::inconclusive;
}

}  // namespace rocelab::cli
