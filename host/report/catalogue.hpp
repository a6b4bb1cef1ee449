#pragma once

#include "report/document.hpp"
#include "traits/trait.hpp"

// What is said of traits, all from their declarations.
namespace rocelab {

Document list_traits(const std::vector<Role>& roles);
/// As a table in Markdown, for the manual.
std::string traits_in_markdown(const std::vector<Role>& roles);
Document explain_trait(Trait trait);

/// A bench of simulated devices, with every other choice in comments.
std::string commented_bench();

}  // namespace rocelab
