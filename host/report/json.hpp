#pragma once

#include "report/report.hpp"
#include "traits/survey_json.hpp"

namespace rocelab {

/// The keys that every result starts with.
Json header(const Provenance& provenance);

template <typename Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

}  // namespace rocelab
