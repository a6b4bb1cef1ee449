#pragma once

#include <any>
#include <map>
#include <stdexcept>
#include <typeindex>

#include "traits/trait.hpp"

namespace rocelab {

/// The configured behaviour of a simulated device, or of the tester in a role. It holds a value for
/// every trait (by default its derived or reference value), and each mechanism's other parameters.
class Personality {
 public:
  Value operator[](Trait trait) const;
  void set(Trait trait, const Value& value) { stated_[trait] = value; }
  /// Whether the trait has been set, even if to its reference value.
  bool is_set(Trait trait) const { return stated_.contains(trait); }

  /// By how much a delay varies around its value, in either direction. Only twins have a spread.
  Duration spread(Trait trait) const {
    const auto found = spreads_.find(trait);
    return found == spreads_.end() ? Duration() : found->second;
  }
  void set_spread(Trait trait, Duration spread) { spreads_[trait] = spread; }

  /// Returns a trait's value, or nothing if that is `never` or `unlimited`.
  template <typename Kind>
  std::optional<Kind> get(Trait trait) const {
    const Value value = (*this)[trait];
    return std::holds_alternative<Kind>(value) ? std::optional(std::get<Kind>(value))
                                               : std::nullopt;
  }
  /// Returns the value of a trait that cannot be `never` or `unlimited`.
  template <typename Kind>
  Kind at(Trait trait) const {
    return std::get<Kind>((*this)[trait]);
  }
  /// Maps the trait's current choice, by name, to a value of the caller's type. `meanings` must
  /// cover every choice. If its size is wrong this always throws, so that a new choice cannot be
  /// overlooked.
  template <typename Meaning>
  Meaning chosen(Trait trait, const std::map<std::string, Meaning>& meanings) const {
    if (meanings.size() != declaration(trait).choices.size())
      throw std::logic_error("a model does not handle every choice of " + name_of(trait));
    return meanings.at(to_text(trait, (*this)[trait]));
  }
  /// Returns a queue depth, or nothing for `never`. If the trait was not set, its default shrinks
  /// in proportion to the trait that `Declaration::scales_with` names.
  std::optional<Bytes> depth(Trait trait) const;

  /// Returns a mechanism's parameters that are not traits. Each mechanism has its own type for
  /// them.
  template <typename Parameters>
  Parameters parameters() const {
    const auto found = parameters_.find(typeid(Parameters));
    return found == parameters_.end() ? Parameters() : std::any_cast<Parameters>(found->second);
  }
  /// Like `parameters`, but returns a reference through which they can be changed.
  template <typename Parameters>
  Parameters& edit() {
    auto& stored = parameters_.try_emplace(typeid(Parameters), Parameters()).first->second;
    return std::any_cast<Parameters&>(stored);
  }

 private:
  /// Only the traits that were set.
  std::map<Trait, Value> stated_;
  std::map<Trait, Duration> spreads_;
  std::map<std::type_index, std::any> parameters_;
};

}  // namespace rocelab
