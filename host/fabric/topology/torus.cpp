#include "fabric/topology/torus.hpp"

#include <algorithm>
#include <regex>

#include "common/error.hpp"
#include "common/text.hpp"

namespace rocelab::fabric {
namespace {

unsigned ring_distance(unsigned one, unsigned other, unsigned size) {
  const unsigned forward_hops = (other + size - one) % size;
  return std::min(forward_hops, size - forward_hops);
}

}  // namespace

Torus Torus::parse(std::string_view text) {
  const std::string size = lowercase(trim(text));
  std::smatch sides;
  if (!std::regex_match(size, sides, std::regex("([0-9]{1,5}) *(?:x|\\*|×) *([0-9]{1,5})")))
    throw InputError("\"{}\" is not a torus's size; write two sides, as in 8x8", text);
  const unsigned long width = std::stoul(sides[1]);
  const unsigned long height = std::stoul(sides[2]);
  if (std::min(width, height) < 3)
    throw InputError("a torus of {} would have parallel cables; use sides of 3 or more", size);
  if (width * height > max_gpus)
    throw InputError("a torus of {} is past the limit of {} GPUs; use a smaller one", size,
                     max_gpus);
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
  return ring_distance(from % width_, to % width_, width_) +
         ring_distance(from / width_, to / width_, height_);
}

Link Torus::next_link(Gpu from, Gpu at, Gpu to) const {
  const bool along_x = at % width_ != to % width_;
  const unsigned size = along_x ? width_ : height_;
  const unsigned forward_hops = along_x ? (to % width_ + size - at % width_) % size
                                        : (to / width_ + size - at / width_) % size;
  const bool ties_go_forward = (from % width_ + to / width_) % 2 == 0;
  const bool forward = 2 * forward_hops < size || (2 * forward_hops == size && ties_go_forward);
  return at * directions + (along_x ? 0 : 2) + (forward ? 0 : 1);
}

void Torus::route(Gpu from, Gpu to, std::vector<Link>& links) const {
  for (Gpu at = from; at != to;) at = end_of(links.emplace_back(next_link(from, at, to)));
}

}  // namespace rocelab::fabric
