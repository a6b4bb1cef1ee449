#pragma once

#include <map>

#include "analysis/analysis.hpp"
#include "wire/pause.hpp"

namespace rocelab::analysis {

/// Follows the pause frames of each port and priority.
class PauseWatch {
 public:
  /// A quantum's length depends on the `link`'s rate. Returns false for a mirror's copy of the
  /// frame before.
  bool add(Mac source, const Pause& pause, const Moment& now, Rate link);

  /// Whether any priority was paused at or after this time.
  bool paused_since(Time time) const { return paused_until_ && *paused_until_ >= time; }
  void report(Analysis& analysis);

 private:
  /// Pauses that follow closely on one another.
  struct Train {
    Moment first;
    Moment last;
    std::uint64_t frames = 0;
    Time until;
    Duration paused{};
    /// The place of its latest pause in `spans_`.
    std::size_t span = 0;

    bool is_storm() const;
  };
  struct Watched {
    Train train;
    Train worst;
    std::uint64_t storms = 0;

    void end_train();
  };

  void follow(Watched& watched, Duration length, const Moment& now);

  std::map<std::pair<Mac, Priority>, Watched> watched_;
  std::optional<Time> paused_until_;
  std::vector<Span> spans_;
  std::pair<Mac, Pause> last_;
  Moment last_moment_;
};

}  // namespace rocelab::analysis
