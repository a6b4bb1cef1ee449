#pragma once

#include <string>

namespace rocelab {

/// A result in both its forms. Each ends with a newline.
struct Document {
  std::string text;
  std::string json;
};

}  // namespace rocelab
