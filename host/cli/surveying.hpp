#pragma once

#include "cli/invocation.hpp"
#include "qualify/campaign.hpp"

// What probe, localize and qualify share.
namespace rocelab::cli {

/// `--device` and `--resume`.
std::vector<Option> survey_flags();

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

/// Conducts the campaign, naming each step on a terminal, and keeping a checkpoint under `--out`.
/// A run that is cut short still gives a survey.
Survey survey(Campaign campaign, BenchTestbed& testbed, const Invocation& invocation);
/// Once the result is out: removes the checkpoint, or says why the run was cut short.
void conclude(const Survey& survey, const Invocation& invocation);
/// Throws the interruption as a RunError if it came before any value.
void require_some_value(const Survey& survey);

/// The findings of every subject's traits.
std::vector<Finding> judge_subjects(const std::vector<Subject>& subjects, const Survey& survey,
                                    const Bench& bench);
Status status_of(Verdict verdict);

}  // namespace rocelab::cli
