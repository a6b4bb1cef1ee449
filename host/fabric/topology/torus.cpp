#include "fabric/topology/torus.hpp"

#include <algorithm>
#include <regex>

#include "base/error.hpp"
#include "base/text.hpp"

namespace rocelab::fabric {
namespace {

unsigned apart(unsigned one, unsigned other, unsigned size) {
  const unsigned upward = (other + size - one) % size;
  return std::min(upward, size - upward);
}

}  // namespace

Torus Torus::parse(std::string_view text) {
  const std::string typed = lowercase(trim(text));
  std::smatch sides;
  if (!std::regex_match(typed, sides, std::regex("([0-9]{1,5}) *(?:x|\\*|×) *([0-9]{1,5})")))
    throw InputError("\"{}\" is not a torus's size; write two sides, as in 8x8", text);
  const unsigned long width = std::stoul(sides[1]);
  const unsigned long height = std::stoul(sides[2]);
  if (std::min(width, height) < 3)
    throw InputError("a torus of {} would cable some pair twice; use sides of 3 or more", typed);
  if (width * height > most_gpus)
    throw InputError("a torus of {} is past the limit of {} GPUs; use a smaller one", typed,
                     most_gpus);
  return {static_cast<unsigned>(width), static_cast<unsigned>(height)};
}

Gpu Torus::end_of(Link link) const {
  const unsigned x = link / directions % width_;
  const unsigned y = link / directions / width_;
  switch (link % directions) {
    case 0: return y * width_ + (x + 1) % width_;
    case 1: return y * width_ + (x + width_ - 1) % width_;
    case 2: return (y + 1) % height_ * width_ + x;
    default: return (y + height_ - 1) % height_ * width_ + x;
  }
}

unsigned Torus::distance(Gpu from, Gpu to) const {
  return apart(from % width_, to % width_, width_) + apart(from / width_, to / width_, height_);
}

Link Torus::next_link(Gpu from, Gpu at, Gpu to) const {
  const bool along_x = at % width_ != to % width_;
  const unsigned size = along_x ? width_ : height_;
  const unsigned upward = along_x ? (to % width_ + size - at % width_) % size
                                  : (to / width_ + size - at / width_) % size;
  const bool ties_go_up = (from % width_ + to / width_) % 2 == 0;
  const bool up = 2 * upward < size || (2 * upward == size && ties_go_up);
  return at * directions + (along_x ? 0 : 2) + (up ? 0 : 1);
}

void Torus::route(Gpu from, Gpu to, std::vector<Link>& links) const {
  for (Gpu at = from; at != to;) at = end_of(links.emplace_back(next_link(from, at, to)));
}

}  // namespace rocelab::fabric
