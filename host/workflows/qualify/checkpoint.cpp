#include "workflows/qualify/checkpoint.hpp"

#include <filesystem>

#include "common/error.hpp"
#include "common/files.hpp"
#include "traits/survey_json.hpp"

namespace rocelab {

bool Checkpoint::exists() const {
  std::error_code ignored;
  return std::filesystem::exists(path_, ignored);
}

void Checkpoint::check_writable() const {
  const OutputFile discarded(path_, FileKind::checkpoint, WriteMode::update);
}

Survey Checkpoint::load() const {
  constexpr const char* remedy = "remove the file to start afresh";
  Json json;
  try {
    json = read_json_file(path_);
  } catch (const InputError&) {
    throw InputError("{}: is damaged or cannot be read; {}", path_, remedy);
  }
  if (!json.is_object() || !json["checkpoint"].is_object())
    throw InputError("{}: is not a checkpoint of probe, localize or qualify; {}", path_, remedy);
  for (const auto& [what, value] : identity_) {
    if (json["checkpoint"][what] != value)
      throw InputError("{0}: was made with another {1}; use the same {1}, or {2}", path_, what,
                       remedy);
  }
  return at_place(path_, [&] { return survey_from(json); });
}

void Checkpoint::save(const Survey& progress) const {
  Json json{{"format", format_version}, {"checkpoint", identity_}};
  json.update(json_of(progress));
  // This key keeps a checkpoint from being read as a complete fingerprint.
  json["error"] = "this is a checkpoint";
  OutputFile file(path_, FileKind::checkpoint, WriteMode::update);
  file.write(dump(json));
  file.commit();
}

void Checkpoint::remove() const {
  std::error_code ignored;
  std::filesystem::remove(path_, ignored);
}

}  // namespace rocelab
