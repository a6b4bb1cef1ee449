#include "workflows/probe/survey_runner.hpp"

#include <algorithm>
#include <filesystem>

#include "common/command/terminal.hpp"
#include "common/digest.hpp"
#include "common/interrupt.hpp"
#include "probing/probe.hpp"

namespace rocelab::cli {
namespace {

/// Identifies a bench for a checkpoint. The digest covers the devices too, since a model's file or
/// a design can change while the bench file does not.
std::string bench_digest(const Bench& bench) {
  std::string all = bench.text;
  for (const Seat& seat : bench.seats()) {
    const Device& device = bench.device(seat);
    if (const auto* const library = std::get_if<sim::DesignLibrary>(&device.kind))
      all += fmt::format(
          " {}", std::filesystem::last_write_time(library->path()).time_since_epoch().count());
    const auto* const model = std::get_if<sim::DeviceModel>(&device.kind);
    if (model == nullptr) continue;
    for (const Declaration& declared : all_traits()) {
      const Value value = model->personality[declared];
      all += fmt::format(" {} {}", to_text(declared, value), magnitude(value).value_or(0));
    }
  }
  return digest_of(all);
}

/// Frames have revealed a switch on the path, so the measurements so far are not valid.
struct SwitchFound : std::exception {};

/// Whether the checkpoint holds a device or a scenario that `result` lacks.
bool holds_more_than(const Survey& checkpoint, const Survey& result) {
  return std::ranges::any_of(
             checkpoint.devices,
             [&](const DeviceRecord& device) { return result.find(device.id) == nullptr; }) ||
         std::ranges::any_of(checkpoint.scenarios, [&](const ScenarioRecord& record) {
           return result.find(record.name, record.device) == nullptr;
         });
}

/// Throws InputError if a host uses QPs that the user's own program created (the `qp` key).
void refuse_given_qps(const Campaign& campaign, const Bench& bench) {
  for (const Subject& subject : campaign.subjects) {
    const auto* const host = bench.device(subject.seat()).real_host();
    if (host != nullptr && !host->given.empty())
      throw InputError(
          "{}: probes need fresh QPs, and these are given; use `launch` instead of `qp`",
          host->place);
  }
}

std::vector<Subject> every_subject(const Bench& bench) {
  std::vector<Subject> subjects;
  for (const Seat& seat : bench.seats()) {
    Subject& subject = subjects.emplace_back(Subject{bench.id_of(seat), seat.device});
    for (const Declaration& declared : all_traits()) {
      if (declared.role == seat.role) subject.traits.emplace_back(declared);
    }
  }
  return subjects;
}

}  // namespace

Options survey_flags() {
  return {
      {"device", "NAME", "only the device of this name; may be repeated", 0, true},
      {"resume", "", "go on from the checkpoint that an interrupted run left under --out"},
      {"dry-run", "", "list the experiments, their traffic and their commands, and send nothing"}};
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
  for (const Declaration& declared : all_traits()) roles[name_of(declared)] = declared.role;
  // A scenario's name is entered with no role.
  for (const TestCase& test : campaign.tests) roles[lowercase(test.name)];
  Words known;
  for (const auto& entry : roles) known.push_back(entry.first);

  for (const std::string& typed : std::span(invocation.operands()).subspan(1)) {
    const std::string& name = names_.emplace_back(lowercase(typed));
    if (!roles.contains(name)) {
      for (const std::string& full : known) {
        if (full.ends_with("." + name)) throw InputError("{} needs its role; use {}", typed, full);
      }
      throw InputError("{} is not a role or a trait{}; {}", typed,
                       campaign.tests.empty() ? "" : " or a scenario", suggest(name, known));
    }
    const std::optional<Role> role = roles.at(name);
    const auto of_role = [&](const Subject& subject) { return subject.id.role == role; };
    if (!role || std::ranges::any_of(campaign.subjects, of_role)) continue;
    if (bench.devices.contains(*role))
      throw InputError("{}: --device names no {}; remove one of them", typed, name_of(*role));
    throw InputError("{0}: has no {1} to probe; add a [{1}] table", bench.place, name_of(*role));
  }
}

bool Selection::is_named(const std::string& name) const { return has(names_, lowercase(name)); }

void Selection::narrow(Campaign& campaign) const {
  if (names_.empty()) return;
  std::erase_if(campaign.tests, [&](const TestCase& test) {
    return !is_named(test.name) && !(test.device && is_named(name_of(test.device->role)));
  });
  for (Subject& subject : campaign.subjects) {
    if (!is_named(name_of(subject.id.role)))
      std::erase_if(subject.traits, [&](Trait trait) { return !is_named(name_of(trait)); });
  }
  std::erase_if(campaign.subjects, [&](const Subject& subject) {
    const auto tests_subject = [&](const TestCase& test) { return test.device == subject.id; };
    return subject.traits.empty() && std::ranges::none_of(campaign.tests, tests_subject);
  });
}

SurveyRunner::SurveyRunner(Campaign campaign, BenchTestbed& testbed, TesterContext& tester)
    : campaign_(std::move(campaign)), testbed_(testbed), tester_(tester) {
  Invocation& invocation = tester.invocation();
  refuse_given_qps(campaign_, testbed.bench());
  for (const Subject& subject : campaign_.subjects) {
    const bool is_probed = subject.id.role != Role::network_switch || !testbed.in_place();
    if (is_probed) testbed.check(Cabling::alone(subject.id.role, subject.index));
  }
  if (invocation.flag("dry-run")) return;

  const std::optional<std::string> path = invocation.out_path("checkpoint.json");
  if (invocation.flag("resume") && !path)
    throw InputError("--resume needs the folder of the interrupted run; add --out DIR");
  if (!path) return;
  checkpoint_.emplace(*path, Checkpoint::Identity{{"bench", bench_digest(testbed.bench())},
                                                  {"engine", tester.provenance().engine},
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

Survey SurveyRunner::survey() {
  require_orderly_stop();
  const bool was_in_place = testbed_.in_place();
  // Returns whether frames have revealed a switch since this survey began, and if so removes the
  // checkpoint that this run wrote.
  const auto discard_if_switch_found = [&] {
    if (testbed_.in_place() == was_in_place) return false;
    if (checkpoint_ && has_saved_) checkpoint_->remove();
    return true;
  };

  Campaign campaign = campaign_;
  campaign.on_progress = [&](const Survey& progress) {
    if (discard_if_switch_found()) throw SwitchFound();
    if (checkpoint_) checkpoint_->save(progress);
    has_saved_ = true;
  };
  std::size_t steps = campaign.tests.size();
  for (const Subject& subject : campaign.subjects) steps += experiments_for(subject.traits).size();
  Progress progress;
  campaign.on_start = [&, done = std::size_t{0}](const std::string& step) mutable {
    progress.show(done++, steps, step);
  };
  try {
    return run_campaign(campaign, testbed_);
  } catch (const SwitchFound&) {
    return survey();
  } catch (const InputError&) {
    discard_if_switch_found();
    throw;
  }
}

Status SurveyRunner::publish(Document document, const Survey& survey) {
  const Status status = tester_.publish_measurement(std::move(document));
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
  return status;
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
    const Seat seat = subject.seat();
    const Requirements requirements{bench.expected(seat),
                                    bench.criteria.allowances(!bench.device(seat).is_model()),
                                    bench.criteria.baseline_of(subject.id)};
    std::ranges::move(judge_traits(*survey.find(subject.id), requirements),
                      std::back_inserter(findings));
  }
  return findings;
}

std::vector<Finding> left_out_of(const std::vector<Finding>& findings, const Bench& bench,
                                 const std::vector<TestCase>& tests) {
  std::vector<Finding> all;
  for (const Subject& subject : every_subject(bench)) {
    for (const Trait trait : subject.traits) all.push_back({name_of(trait), subject.id});
  }
  for (const TestCase& test : tests) all.push_back({test.name, test.device});
  std::erase_if(all, [&](const Finding& one) {
    return std::ranges::any_of(findings, [&](const Finding& finding) {
      return finding.name == one.name && finding.device == one.device;
    });
  });
  return all;
}

}  // namespace rocelab::cli
