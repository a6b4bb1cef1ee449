#include "fabric/torus.hpp"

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
  constexpr unsigned most_gpus = 16'384;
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

Torus parse_topology(std::string_view text) {
  const std::size_t colon = text.find(':');
  if (colon == std::string_view::npos || lowercase(trim(text.substr(0, colon))) != "torus")
    throw InputError("\"{}\" is not a topology that this release has; use a torus, as in torus:8x8",
                     text);
  return Torus::parse(text.substr(colon + 1));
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

void Torus::route(Gpu from, Gpu to, std::vector<Link>& links) const {
  const bool ties_go_up = (from % width_ + to / width_) % 2 == 0;
  Gpu at = from;
  const auto walk = [&](unsigned here, unsigned there, unsigned size, unsigned direction) {
    const unsigned upward = (there + size - here) % size;
    const bool up = 2 * upward < size || (2 * upward == size && ties_go_up);
    for (unsigned left = apart(here, there, size); left > 0; --left)
      at = end_of(links.emplace_back(at * directions + direction + (up ? 0 : 1)));
  };
  walk(from % width_, to % width_, width_, 0);
  walk(from / width_, to / width_, height_, 2);
}

Description Torus::describe() const {
  Description description{.gpus = gpus(), .cables = links() / 2};
  std::uint64_t sum = 0;
  // Every GPU sees the same.
  for (Gpu to = 1; to < gpus(); ++to) {
    sum += distance(0, to);
    description.diameter_links =
        std::max<std::uint64_t>(description.diameter_links, distance(0, to));
  }
  description.mean_path_links = static_cast<double>(sum) / (gpus() - 1);
  return description;
}

}  // namespace rocelab::fabric
