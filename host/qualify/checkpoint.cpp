#include "qualify/checkpoint.hpp"

#include <filesystem>

#include <boost/crc.hpp>

#include "base/error.hpp"
#include "base/files.hpp"
#include "traits/survey_json.hpp"

namespace rocelab {

std::string digest_of(std::string_view text) {
  boost::crc_optimal<64, 0x42f0'e1eb'a9ea'3693, ~std::uint64_t{0}, ~std::uint64_t{0}, true, true>
      crc;
  crc.process_bytes(text.data(), text.size());
  return fmt::format("{:016x}", crc.checksum());
}

bool Checkpoint::exists() const {
  std::error_code ignored;
  return std::filesystem::exists(path_, ignored);
}

void Checkpoint::check_writable() const {
  const OutputFile trial(path_, FileKind::checkpoint, Writing::update);
}

Survey Checkpoint::load() const {
  constexpr const char* cure = "remove the file to start afresh";
  Json json;
  try {
    json = read_json_file(path_);
  } catch (const InputError&) {
    throw InputError("{}: is damaged or cannot be read; {}", path_, cure);
  }
  if (!json.is_object() || !json["checkpoint"].is_object())
    throw InputError("{}: is no checkpoint of probe, localize or qualify; {}", path_, cure);
  for (const auto& [what, value] : identity_) {
    if (json["checkpoint"][what] != value)
      throw InputError("{0}: was made with another {1}; use the same {1}, or {2}", path_, what,
                       cure);
  }
  return at_place(path_, [&] { return survey_from(json); });
}

void Checkpoint::save(const Survey& progress) const {
  Json json{{"format", format_version}, {"checkpoint", identity_}};
  json.update(json_of(progress));
  // So that it is never taken for a whole fingerprint.
  json["error"] = "this is a checkpoint";
  OutputFile file(path_, FileKind::checkpoint, Writing::update);
  file.write(dump(json));
  file.commit();
}

void Checkpoint::remove() const {
  std::error_code ignored;
  std::filesystem::remove(path_, ignored);
}

}  // namespace rocelab
