#pragma once

#include <functional>

#include "reproduce/casting.hpp"

namespace rocelab::reproduce {

/// What a capture leaves open. A slow flow may be its application's choice or a device's doing, and
/// a loss, a mark or a pause may come from outside or from the devices themselves.
class Doubts {
 public:
  /// An answer for each doubt. 0 adds nothing to the bare flows.
  using Answers = std::vector<std::size_t>;

  /// Both must outlive it. Throws InputError as `cast_for` does.
  Doubts(const analysis::Analysis& capture, const Stage& stage);
  Doubts(const Doubts&) = delete;
  Doubts& operator=(const Doubts&) = delete;

  const Cast& cast() const { return cast_; }
  std::size_t size() const { return doubts_.size(); }
  std::size_t answers_to(std::size_t doubt) const { return doubts_[doubt].ways.size() + 1; }
  /// The likeliest by the capture alone; the same without paces and depths; and the bare flows.
  std::vector<Answers> guesses() const;
  /// How much better a draft must match the capture to be worth what these answers add.
  double price_of(const Answers& answers) const;
  Draft draft(const Answers& answers, Play play) const;

 private:
  using Way = std::function<void(Draft&)>;
  using Change = std::function<void(Shape&, const analysis::Flow&)>;
  struct Doubt {
    std::vector<Way> ways;
    std::size_t guess = 0;
    double price = 0;
  };

  /// Of a strand that is no witness.
  const analysis::Flow& flow_of(const Strand& strand) const {
    return capture_.flows[strand.flow.value_or(0)];
  }
  void add_cues(const std::vector<std::vector<Cue>>& ways, std::size_t guess);
  void add_restraints();
  /// Of the flows of one sort. They are `calm` if nothing but their applications can have paced
  /// them.
  void add_restraint(const std::vector<const analysis::Flow*>& flows, bool calm);
  Way for_each_of(const Sort& sort, const Change& change) const;
  void add_starts();
  void add_timeouts();
  void add_turns();
  void set_duration(Draft& draft) const;
  void add_witness(Draft& draft) const;
  void keep_what_the_stage_allows(Draft& draft) const;

  const analysis::Analysis& capture_;
  const Stage& stage_;
  Cast cast_;
  std::vector<Doubt> doubts_;
};

}  // namespace rocelab::reproduce
