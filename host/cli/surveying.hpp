#pragma once

#include "cli/invocation.hpp"
#include "qualify/campaign.hpp"
#include "qualify/checkpoint.hpp"

// What probe, localize and qualify share.
namespace rocelab::cli {

/// `--device`, `--resume` and `--dry-run`.
std::vector<Option> survey_flags();

/// Every device of the bench, with all its traits.
std::vector<Subject> every_subject(const Bench& bench);
/// Every device of the bench, or those of `--device`, with all its traits. Throws InputError if
/// there is none.
std::vector<Subject> subjects_of(const Bench& bench, const Invocation& invocation);

/// The roles, traits and scenarios that the operands after the bench name. None means all.
class Selection {
 public:
  /// Throws InputError for a name that is unknown, or of a role that no subject has.
  Selection(const Invocation& invocation, const Bench& bench, const Campaign& campaign);

  bool names(const std::string& name) const;
  /// Removes the rest.
  void narrow(Campaign& campaign) const;

 private:
  Words names_;
};

/// Conducts a campaign, naming each step on a terminal, and keeping a checkpoint under `--out`.
class Surveyor {
 public:
  /// Sends nothing. Throws InputError for a device that the engine cannot be cabled to, and for a
  /// checkpoint that would be lost or cannot be resumed.
  Surveyor(Campaign campaign, BenchTestbed& testbed, Invocation& invocation);

  /// A run that is cut short still gives a survey. If frames show a switch on the way, it starts
  /// again.
  Survey survey();
  /// Once the result is out: removes the checkpoint, or says why the run was cut short.
  void conclude(const Survey& survey) const;

 private:
  Campaign campaign_;
  BenchTestbed& testbed_;
  std::optional<Checkpoint> checkpoint_;
  bool has_saved_ = false;
};

/// Throws the interruption as a RunError if it came before any value.
void require_some_value(const Survey& survey);

/// The findings of every subject's traits.
std::vector<Finding> judge_subjects(const std::vector<Subject>& subjects, const Survey& survey,
                                    const Bench& bench);
/// The bench's traits, and those of `trials`, that have no finding.
std::vector<Finding> left_out_of(const std::vector<Finding>& findings, const Bench& bench,
                                 const std::vector<Trial>& trials = {});

Status status_of(Verdict verdict);

}  // namespace rocelab::cli
