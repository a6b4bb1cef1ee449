#include "cli/surveying.hpp"

#include <algorithm>
#include <filesystem>

#include "base/interrupt.hpp"
#include "cli/terminal.hpp"
#include "probes/experiments.hpp"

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

std::optional<std::string> checkpoint_path(Invocation& invocation) {
  return invocation.out_path("checkpoint.json");
}

/// Frames have shown a switch on the way, which what was measured so far did not allow for.
struct FoundInPlace : std::exception {};

/// Whether a checkpoint holds a device or a scenario that a run with fewer of them leaves out.
bool holds_more_than(const Survey& checkpoint, const Survey& result) {
  return std::ranges::any_of(
             checkpoint.devices,
             [&](const DeviceRecord& device) { return result.find(device.id) == nullptr; }) ||
         std::ranges::any_of(checkpoint.scenarios, [&](const ScenarioRecord& record) {
           return result.find(record.name, record.device) == nullptr;
         });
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
  return {
      {"device", "NAME", "only the device of this name; may be repeated", 0, true},
      {"resume", "", "go on from the checkpoint that an interrupted run left under --out"},
      {"dry-run", "", "list the experiments, their traffic and their commands, and send nothing"}};
}

std::vector<Subject> every_subject(const Bench& bench) {
  std::vector<Subject> subjects;
  for (const auto& [role, devices] : bench.devices) {
    for (std::size_t index = 0; index < devices.size(); ++index) {
      Subject& subject =
          subjects.emplace_back(Subject{DeviceId::of(role, devices[index].name), index});
      for (const Declaration& declared : declarations()) {
        if (declared.role == role) subject.traits.push_back(declared.trait);
      }
    }
  }
  return subjects;
}

std::vector<Subject> subjects_of(const Bench& bench, const Invocation& invocation) {
  if (bench.devices.empty()) {
    throw InputError("{}: has nothing to test; add a [sender], [switch] or [receiver] table",
                     bench.place);
  }
  std::vector<Subject> subjects = every_subject(bench);
  const Words wanted = invocation.flags("device");
  Words names;
  for (const Subject& subject : subjects) names.push_back(subject.id.name);
  for (const std::string& name : wanted) {
    if (!has(names, name))
      throw InputError("--device: the bench has none named \"{}\"; {}", name, suggest(name, names));
  }
  std::erase_if(subjects, [&](const Subject& subject) {
    return !wanted.empty() && !has(wanted, subject.id.name);
  });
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

Surveyor::Surveyor(Campaign campaign, BenchTestbed& testbed, Invocation& invocation)
    : campaign_(std::move(campaign)), testbed_(testbed) {
  refuse_given_qps(campaign_, testbed.bench());
  for (const Subject& subject : campaign_.subjects) {
    const bool is_probed = subject.id.role != Role::network_switch || !testbed.in_place();
    if (is_probed) testbed.check(Cabling::alone(subject.id.role, subject.index));
  }
  if (invocation.flag("dry-run")) return;

  const std::optional<std::string> path = checkpoint_path(invocation);
  if (invocation.flag("resume") && !path)
    throw InputError("--resume needs the folder of the interrupted run; add --out DIR");
  if (!path) return;
  checkpoint_.emplace(*path, Checkpoint::Identity{{"bench", digest_of(testbed.bench())},
                                                  {"engine", invocation.provenance().engine},
                                                  {"seed", std::to_string(testbed.seed())},
                                                  {"release", ROCELAB_VERSION}});
  checkpoint_->check_writable();
  if (!checkpoint_->exists()) return;
  if (!invocation.flag("resume")) {
    throw InputError(
        "{}: holds the measurements of an unfinished run; add --resume, or remove it to start "
        "afresh",
        *path);
  }
  campaign_.resumed = checkpoint_->load();
}

Survey Surveyor::survey() {
  require_orderly_stop();
  const bool was_in_place = testbed_.in_place();
  const auto forget_if_in_place = [&] {
    if (testbed_.in_place() == was_in_place) return false;
    if (checkpoint_ && has_saved_) checkpoint_->remove();
    return true;
  };

  Campaign campaign = campaign_;
  campaign.keep = [&](const Survey& progress) {
    if (forget_if_in_place()) throw FoundInPlace();
    if (checkpoint_) checkpoint_->save(progress);
    has_saved_ = true;
  };
  std::size_t steps = campaign.trials.size();
  for (const Subject& subject : campaign.subjects) steps += experiments_for(subject.traits).size();
  Progress progress;
  campaign.starting = [&, done = std::size_t{0}](const std::string& step) mutable {
    progress.show(done++, steps, step);
  };
  try {
    return conduct(campaign, testbed_);
  } catch (const FoundInPlace&) {
    return survey();
  } catch (const InputError&) {
    forget_if_in_place();
    throw;
  }
}

void Surveyor::conclude(const Survey& survey) const {
  if (survey.interruption) {
    fmt::print(stderr, "rocelab: {}\nThe result is partial. {}\n", *survey.interruption,
               checkpoint_ ? "To go on, repeat the command with --resume."
                           : "With --out DIR, a run can be resumed.");
  } else if (checkpoint_ && holds_more_than(campaign_.resumed, survey)) {
    fmt::print(stderr, "{} is kept, since it holds measurements that this run left out.\n",
               checkpoint_->path());
  } else if (checkpoint_) {
    checkpoint_->remove();
  }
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
    const Seat seat{subject.id.role, subject.index};
    const Requirements requirements{bench.expected(seat),
                                    bench.criteria.allowances(!bench.device(seat).is_model()),
                                    bench.criteria.baseline_of(subject.id)};
    std::ranges::move(judge_traits(*survey.find(subject.id), requirements),
                      std::back_inserter(findings));
  }
  return findings;
}

std::vector<Finding> left_out_of(const std::vector<Finding>& findings, const Bench& bench,
                                 const std::vector<Trial>& trials) {
  std::vector<Finding> all;
  for (const Subject& subject : every_subject(bench)) {
    for (const Trait trait : subject.traits) all.push_back({name_of(trait), subject.id});
  }
  for (const Trial& trial : trials) all.push_back({trial.name, trial.device});
  std::erase_if(all, [&](const Finding& one) {
    return std::ranges::any_of(findings, [&](const Finding& made) {
      return made.name == one.name && made.device == one.device;
    });
  });
  return all;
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
