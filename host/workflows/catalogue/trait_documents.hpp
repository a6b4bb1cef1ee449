#pragma once

#include "common/result/document.hpp"
#include "traits/trait.hpp"

// Descriptions of the traits, all generated from the traits' declarations.
namespace rocelab {

/// With `as_markdown`, the text is the table that docs/traits.md holds.
Document list_traits(const std::vector<Role>& roles, bool as_markdown);
Document explain_trait(Trait trait);

/// The files of examples/, by their paths in it. CMake generates this function.
std::map<std::string, std::string_view> built_in_examples();

/// A bench of simulated devices, with every other choice in comments.
std::string commented_bench();

}  // namespace rocelab
