#pragma once

#include <functional>

#include "workflows/reproduce/flow_selection.hpp"

namespace rocelab::reproduce {

/// The search space for a scenario that reproduces a capture.
///
/// A capture leaves questions open. A flow may be slow because of its application or because of a
/// device. A loss, a mark or a pause may come from outside or from the bench's own devices. Each
/// question has a list of options, and one answer to every question yields a Draft.
class OpenQuestions {
 public:
  /// One answer for each question. 0 leaves the draft unchanged, and n applies the nth option.
  using Answers = std::vector<std::size_t>;

  /// Both arguments must outlive this object. Throws InputError as `select_flows` does.
  OpenQuestions(const analysis::Analysis& capture, const BenchInfo& bench);
  OpenQuestions(const OpenQuestions&) = delete;
  OpenQuestions& operator=(const OpenQuestions&) = delete;

  const FlowSelection& selection() const { return selection_; }
  std::size_t size() const { return questions_.size(); }
  std::size_t answer_count(std::size_t question) const {
    return questions_[question].options.size() + 1;
  }
  /// Three starting points: the likeliest answers given the capture, the same without rate and
  /// depth limits, and the plain flows with nothing added.
  std::vector<Answers> guesses() const;
  /// The cost of the answers' complexity. A draft must match the capture better by this much to be
  /// preferred to a plain one.
  double penalty_of(const Answers& answers) const;
  Draft draft(const Answers& answers, Play play) const;

 private:
  /// One possible answer to a question, as the edit that it makes to a draft.
  using Option = std::function<void(Draft&)>;
  /// An edit to one QP's settings, given the captured flow that the QP stands for.
  using Change = std::function<void(FlowSettings&, const analysis::Flow&)>;
  struct Question {
    std::vector<Option> options;
    /// The likeliest answer, numbered as in Answers.
    std::size_t guess = 0;
    /// What any answer but 0 adds to the cost of a draft.
    double penalty = 0;
  };

  /// The captured flow that a QP stands for. It must not be the QP that `add_victim` adds.
  const analysis::Flow& flow_of(const DraftQp& qp) const {
    return capture_.flows[qp.flow.value_or(0)];
  }
  /// Asks which of these alternative lists of events, if any, to add. `guess` is the likeliest
  /// answer.
  void add_event_question(const std::vector<std::vector<DraftEvent>>& options, std::size_t guess,
                          double penalty);
  void add_limit_questions();
  /// Asks whether the flows of one class were limited by a rate or by a queue depth. They are
  /// `uncongested` if only their applications can have paced them.
  void add_limit_question(const std::vector<const analysis::Flow*>& flows, bool uncongested);
  Option option_for_class(const FlowClass& flow_class, const Change& change) const;
  void add_start_question();
  void add_timeout_question();
  void add_device_question();
  void set_duration(Draft& draft) const;
  void add_victim(Draft& draft) const;
  /// Removes the events and flow settings that the bench cannot carry out.
  void drop_unsupported(Draft& draft) const;

  const analysis::Analysis& capture_;
  const BenchInfo& bench_;
  FlowSelection selection_;
  std::vector<Question> questions_;
};

}  // namespace rocelab::reproduce
