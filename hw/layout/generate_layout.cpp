// generate_layout PACKAGE HEADER: writes the C++ view of layout_pkg.sv.
//
// It reads only what that package may use: unsigned constants, vector typedefs, enumerations with
// explicit values, and packed structs. Anything else is an error, so the two cannot drift apart.

#include <algorithm>
#include <cctype>
#include <fstream>
#include <iostream>
#include <map>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

struct Member {
  std::string name;
  /// In bits.
  unsigned width;
};

/// A scalar type is one member without a name.
using Members = std::vector<Member>;

std::vector<std::string> tokens_of(std::istream& input) {
  const auto in_word = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '\'';
  };
  std::vector<std::string> tokens;
  for (std::string line; std::getline(input, line);) {
    bool after_word_letter = false;
    for (const char letter : line.substr(0, line.find("//"))) {
      if (after_word_letter && in_word(letter)) {
        tokens.back() += letter;
      } else if (letter != ' ') {
        tokens.emplace_back(1, letter);
      }
      after_word_letter = in_word(letter);
    }
  }
  return tokens;
}

std::string snake_case(const std::string& name) {
  std::string result;
  for (const unsigned char letter : name) {
    if (std::isupper(letter) != 0 && !result.empty()) result += '_';
    result += static_cast<char>(std::tolower(letter));
  }
  return result;
}

/// A recursive-descent parser for the package, which writes the header as it goes.
class Translator {
 public:
  explicit Translator(std::istream& input) : tokens_(tokens_of(input)) {}

  std::string translate() {
    out_ << "// Generated from hw/layout/layout_pkg.sv, which documents these names.\n#pragma "
            "once\n\n"
            "#include <cstdint>\n\nnamespace rocelab::layout {\n\n"
            "struct Field {\n  unsigned offset;\n  unsigned width;\n};\n\n";
    expect({"package", "layout_pkg", ";"});
    while (!accept("endpackage")) {
      if (accept("localparam")) {
        expect({"int", "unsigned"});
        constant();
      } else {
        expect({"typedef"});
        type_definition();
      }
      expect({";"});
    }
    out_ << "\n}  // namespace rocelab::layout\n";
    return out_.str();
  }

 private:
  const std::string& next() { return tokens_.at(next_token_++); }

  bool accept(const std::string& token) {
    if (tokens_.at(next_token_) != token) return false;
    ++next_token_;
    return true;
  }

  void expect(const std::vector<std::string>& tokens) {
    for (const std::string& token : tokens) {
      if (!accept(token)) {
        throw std::runtime_error("expected " + token + " after " + tokens_.at(next_token_ - 1) +
                                 ", not " + next());
      }
    }
  }

  unsigned number() {
    const std::string& text = next();
    const bool hexadecimal = text.starts_with("'h");
    const std::string digits = text.substr(hexadecimal ? 2 : 0);
    std::size_t digits_read = 0;
    const auto value =
        static_cast<unsigned>(std::stoul(digits, &digits_read, hexadecimal ? 16 : 10));
    if (digits_read != digits.size())
      throw std::runtime_error(text + " is not a plain or 'h number");
    return value;
  }

  /// Translates `NAME = NUMBER`.
  void constant() {
    out_ << "inline constexpr std::uint32_t " << snake_case(next()) << " = ";
    expect({"="});
    out_ << number() << "U;\n";
  }

  /// Parses `logic`, `logic [N:0]` or the name of an earlier typedef.
  Members type() {
    if (!accept("logic")) {
      const auto known = types_.find(next());
      if (known == types_.end())
        throw std::runtime_error(tokens_.at(next_token_ - 1) + " is not a known type");
      return known->second;
    }
    if (!accept("[")) return {{"", 1}};
    const unsigned width = number() + 1;
    expect({":", "0", "]"});
    if (width > 64) throw std::runtime_error("a vector is wider than 64 bits");
    return {{"", width}};
  }

  Members enumeration() {
    Members base = type();
    expect({"{"});
    for (bool more = true; more; more = accept(",")) constant();
    expect({"}"});
    return base;
  }

  /// A nested struct's members are named outer_inner.
  Members structure() {
    expect({"packed", "{"});
    Members members;
    while (!accept("}")) {
      const Members parts = type();
      const std::string& name = next();
      expect({";"});
      for (const Member& part : parts)
        members.push_back({name + (part.name.empty() ? "" : "_") + part.name, part.width});
    }
    return members;
  }

  void type_definition() {
    const bool is_struct = accept("struct");
    Members members;
    if (is_struct) {
      members = structure();
    } else {
      members = accept("enum") ? enumeration() : type();
    }
    const std::string& name = next();
    types_[name] = members;
    if (!is_struct) return;

    // The last member of a packed struct holds its lowest bits.
    out_ << "\nnamespace " << name.substr(0, name.rfind("_t")) << " {\n";
    unsigned offset = 0;
    std::ranges::reverse(members);
    for (const Member& member : members) {
      out_ << "inline constexpr Field " << member.name << "{" << offset << ", " << member.width
           << "};\n";
      offset += member.width;
    }
    out_ << "}\n";
    if (offset > 512) throw std::runtime_error(name + " does not fit a 512-bit word");
  }

  std::vector<std::string> tokens_;
  std::size_t next_token_ = 0;
  std::map<std::string, Members> types_;
  std::ostringstream out_;
};

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: generate_layout PACKAGE HEADER\n";
    return 2;
  }
  try {
    std::ifstream package(argv[1]);
    const std::string header = Translator(package).translate();
    return (std::ofstream(argv[2]) << header).flush().good() ? 0 : 1;
  } catch (const std::exception& error) {
    std::cerr << argv[1] << ": " << error.what() << '\n';
    return 1;
  }
}
