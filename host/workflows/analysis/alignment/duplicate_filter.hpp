#pragma once

#include "workflows/analysis/alignment/path.hpp"

namespace rocelab::analysis {

/// A hash of the packet's fields that no switch changes.
std::uint64_t identity_of(const Dissection& frame);

/// Recognises a frame that its capture point recorded twice within a microsecond. Such duplicates
/// are removed first, since they would upset the count of copies by which taps are matched.
class DuplicateFilter {
 public:
  /// Whether the window's last sighting, which must have a path, is such a duplicate.
  bool ends_in_duplicate(Window& window);
  /// A host may itself repeat an ACK, a NAK or a CNP at once. So such repeats are removed only
  /// here, and only if other packets have had duplicates too. Returns their number.
  std::size_t remove_repeated_answers(Window& window) const;

 private:
  /// The requests and responses so far, and the duplicates of those.
  std::uint64_t packets_ = 0;
  std::uint64_t duplicates_ = 0;
  /// The identities and the stamps of the last two different NAKs, the older first.
  std::array<std::pair<std::uint64_t, Stamp>, 2> naks_{};
};

}  // namespace rocelab::analysis
