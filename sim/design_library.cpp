#include "sim/design_library.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <limits>

#include <dlfcn.h>

#include "common/error.hpp"
#include "common/file_guard.hpp"

namespace rocelab::sim {
namespace {

/// Serves a design's requests for parameters from the bench, and remembers the keys that it asked
/// for.
class BenchParameters final : public design::ConfigurableDesign::Parameters {
 public:
  explicit BenchParameters(const std::optional<Setting>& table) : table_(table) {}
  BenchParameters(const BenchParameters&) = delete;
  BenchParameters& operator=(const BenchParameters&) = delete;
  virtual ~BenchParameters() = default;

  bool flag(const std::string& key, bool otherwise) override {
    const std::optional<Setting> value = find(key);
    return value ? value->boolean() : otherwise;
  }
  std::int64_t integer(const std::string& key, std::int64_t otherwise) override {
    using Limits = std::numeric_limits<std::int64_t>;
    const std::optional<Setting> value = find(key);
    return value ? value->integer(Limits::min(), Limits::max()) : otherwise;
  }
  double number(const std::string& key, double otherwise) override {
    const std::optional<Setting> value = find(key);
    if (!value) return otherwise;
    return value->parsed([](const std::string& text) {
      const std::optional<double> number = try_parse<double>(trim(text));
      if (!number || !std::isfinite(*number))
        throw InputError(R"("{}" is not a number; write one, as in 0.5)", text);
      return *number;
    });
  }
  std::string text(const std::string& key, const std::string& otherwise) override {
    const std::optional<Setting> value = find(key);
    return value ? value->parsed([](const std::string& text) { return text; }) : otherwise;
  }
  std::uint64_t picoseconds(const std::string& key, std::uint64_t otherwise) override {
    const std::optional<Setting> value = find(key);
    return value ? static_cast<std::uint64_t>(value->duration().count()) : otherwise;
  }
  std::uint64_t bytes(const std::string& key, std::uint64_t otherwise) override {
    const std::optional<Setting> value = find(key);
    return value ? value->bytes().count : otherwise;
  }
  std::uint64_t bits_per_second(const std::string& key, std::uint64_t otherwise) override {
    const std::optional<Setting> value = find(key);
    return value ? value->rate().bits_per_second : otherwise;
  }

  /// Throws InputError if the bench has a key that the design did not ask for.
  void refuse_unread_keys() const {
    if (table_) table_->allow_only(keys_, "a parameter of this design");
  }

 private:
  std::optional<Setting> find(const std::string& key) {
    if (!has(keys_, key)) keys_.push_back(key);
    return table_ ? table_->find(key) : std::nullopt;
  }

  const std::optional<Setting>& table_;
  Words keys_;
};

}  // namespace

DesignLibrary::DesignLibrary(const Setting& path, const std::string& folder,
                             std::optional<Setting> parameters, Role role)
    : path_(std::filesystem::path(folder) / path.text()),
      place_(parameters.value_or(path).place()),
      parameters_(std::move(parameters)) {
  at_place(path.place(), [&] { load(); });
  learn_limits(role);
}

void DesignLibrary::load() {
  FileGuard::note_input(path_);
  // The library is never unloaded, because Verilator's runtime leaves objects in thread-local
  // storage.
  void* const library = ::dlopen(std::filesystem::absolute(path_).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr)
    throw InputError("{}; build it with rocelab_add_design, and give its path from the bench",
                     ::dlerror());  // NOLINT(concurrency-mt-unsafe)
  // ROCELAB_DESIGN defines these factory functions. Each suffix is an interface's version.
  make_ = reinterpret_cast<decltype(make_)>(::dlsym(library, "rocelab_design_1"));
  make_configurable_ = reinterpret_cast<decltype(make_configurable_)>(
      ::dlsym(library, "rocelab_configurable_design_1"));
  if (make_ == nullptr)
    throw InputError("{} has no design that this release knows; name its class in ROCELAB_DESIGN",
                     path_);
}

DesignLibrary::Instance DesignLibrary::make(std::uint64_t seed) const {
  design::ConfigurableDesign* const configurable =
      make_configurable_ != nullptr ? make_configurable_() : nullptr;
  Instance instance{
      std::unique_ptr<design::Design>(configurable != nullptr ? configurable : make_()),
      configurable};
  if (configurable == nullptr) {
    if (!parameters_) return instance;
    parameters_->refuse(
        "{} takes no parameters; remove them, or derive its class from ConfigurableDesign", path_);
  }
  BenchParameters parameters(parameters_);
  try {
    configurable->configure(parameters, seed);
  } catch (const InputError&) {
    throw;
  } catch (const std::exception& refusal) {
    throw InputError("{}: {}", place_, refusal.what());
  }
  parameters.refuse_unread_keys();
  return instance;
}

std::uint32_t DesignLibrary::count_qps(Role role, std::uint32_t mtu, std::uint32_t wanted) const {
  const Instance instance = make(/*seed=*/0);
  std::vector<design::Qp> opened;
  while (opened.size() < wanted) {
    design::Qp qp{.own = {.number = static_cast<std::uint32_t>(0x1000 + opened.size())},
                  .is_requester = role == Role::sender,
                  .traffic_class = default_traffic_class,
                  .mtu = mtu,
                  .timeout_code = standard_timeout_code,
                  .messages = 1,
                  .message_bytes = mtu,
                  .depth = 1};
    if (!instance.design->open(qp)) break;
    opened.push_back(qp);
  }
  for (const design::Qp& qp : opened) instance.design->close(qp);
  return static_cast<std::uint32_t>(opened.size());
}

/// Takes the limits that the design states, and finds the others by opening QPs for WRITEs. If the
/// design declines all of those, nothing is learnt, and each experiment reports its own refusal.
void DesignLibrary::learn_limits(Role role) {
  if (const Instance instance = make(/*seed=*/0); instance.configurable != nullptr)
    limits_ = instance.configurable->capabilities();
  if (role == Role::network_switch) return;

  const std::vector<std::uint32_t> all_mtus = Capabilities().mtus;
  for (const std::uint32_t mtu : limits_.mtus) {
    if (!std::ranges::binary_search(all_mtus, mtu))
      throw InputError("{}: states an MTU of {}; use 256, 512, 1024, 2048 or 4096", path_, mtu);
  }
  if (limits_.mtus.empty()) {
    std::ranges::copy_if(all_mtus, std::back_inserter(limits_.mtus),
                         [&](std::uint32_t mtu) { return count_qps(role, mtu, 1) == 1; });
  }
  if (limits_.qps == 0 && !limits_.mtus.empty()) {
    // No probe needs this many QPs, so a design that opens them all has no limit that matters.
    constexpr std::uint32_t plenty = 256;
    limits_.qps = count_qps(role, limits_.mtus.front(), plenty) % plenty;
  }
}

void DesignLibrary::narrow(Capabilities& bench) const {
  std::vector<std::uint32_t> shared_mtus = bench.mtus;
  std::erase_if(shared_mtus,
                [&](std::uint32_t mtu) { return std::ranges::count(limits_.mtus, mtu) == 0; });
  if (!shared_mtus.empty()) bench.mtus = std::move(shared_mtus);
  if (limits_.qps > 0) bench.qps = std::min(bench.qps, limits_.qps);
  if (limits_.message_bytes > 0)
    bench.largest_message = std::min(bench.largest_message, Bytes{limits_.message_bytes});
}

}  // namespace rocelab::sim
