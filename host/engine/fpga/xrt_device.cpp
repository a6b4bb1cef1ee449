// The only file that calls XRT.

#include <cstring>
#include <filesystem>
#include <fstream>

#include <experimental/xrt_ip.h>
#include <experimental/xrt_system.h>
#include <experimental/xrt_xclbin.h>
#include <xrt/xrt_bo.h>
#include <xrt/xrt_device.h>

#include "common/error.hpp"
#include "common/files.hpp"
#include "engine/fpga/alveo_device.hpp"

namespace rocelab {
namespace {

constexpr const char* reset_advice = "reset the card with xbutil reset, and run rocelab doctor";

/// Runs an XRT call, and turns its exception into a RunError that names `failure` and `cure`. A
/// busy card gets its own message.
template <typename Call>
auto attempt(std::string_view failure, std::string_view cure, Call call) {
  try {
    return call();
  } catch (const std::exception& error) {
    const auto* const os_error = dynamic_cast<const std::system_error*>(&error);
    if (os_error != nullptr && std::abs(os_error->code().value()) == EBUSY) {
      throw RunError(
          "the card is busy: another program is using it ({}); end that, or choose another with "
          "tester.card",
          error.what());
    }
    throw RunError("{}: {}; {}", failure, error.what(), cure);
  }
}

/// Reads a property of the device, or "unknown" if the driver does not support it.
template <xrt::info::device Property>
std::string device_info(const xrt::device& device) {
  try {
    return device.get_info<Property>();
  } catch (const std::exception&) {
    return "unknown";
  }
}

/// XRT's emulation drivers list no devices, although they can open one.
bool is_emulated() {
  return std::getenv("XCL_EMULATION_MODE") != nullptr;  // NOLINT(concurrency-mt-unsafe)
}

xrt::device open_card(const std::string& card, unsigned count) {
  if (card.empty() && count > 1) {
    throw InputError(
        "there are {} cards; set tester.card to the PCI address of one that xbutil examine lists",
        count);
  }
  const std::string failure =
      fmt::format("tester.card: {} cannot be opened", card.empty() ? "0" : card);
  constexpr const char* cure = "name one that xbutil examine lists as ready";
  if (card.find(':') != std::string::npos) {
    return attempt(failure, cure, [&] { return xrt::device(card); });
  }
  const auto index = static_cast<unsigned>(card.empty() ? 0 : std::stoul(card));
  if (index >= count) throw RunError("{}: XRT sees only {}; {}", failure, count, cure);
  return attempt(failure, cure, [&] { return xrt::device(index); });
}

/// XRT trusts a file's table of sections, so a truncated file must be rejected before XRT reads it.
void check_xclbin(const std::string& path) {
  constexpr const char* cure = "set tester.image to an image that a bitstream target built";
  std::ifstream file(path, std::ios::binary);
  if (!file) throw RunError("{}: cannot be read: {}; {}", path, error_text(errno), cure);
  // The xclbin's header.
  axlf top{};
  file.read(reinterpret_cast<char*>(&top), sizeof top);
  if (!file || std::memcmp(top.m_magic, "xclbin2", sizeof top.m_magic) != 0) {
    throw RunError("{}: is not an xclbin; {}", path, cure);
  }
  if (const std::uintmax_t size = std::filesystem::file_size(path); size < top.m_header.m_length) {
    throw RunError("{}: is cut short, at {} of {} bytes; copy it again", path, size,
                   top.m_header.m_length);
  }
}

/// The memory bank that the kernel's only pointer argument is linked to.
xrt::memory_group bank_of(const xrt::xclbin& image, const std::string& path) {
  const xrt::xclbin::ip kernel =
      image.get_ip(fmt::format("{}:{}", AlveoDevice::kernel, AlveoDevice::instance));
  if (!kernel) {
    throw RunError("{}: is not rocelab's image, since it has no kernel {}; name the right one",
                   path, AlveoDevice::instance);
  }
  for (const xrt::xclbin::arg& argument : kernel.get_args()) {
    if (argument && !argument.get_mems().empty()) {
      return static_cast<xrt::memory_group>(argument.get_mems().front().get_index());
    }
  }
  throw RunError("{}: links its kernel to no memory; build it again", path);
}

// XRT hands a buffer's size to aligned_alloc, which takes only multiples of the alignment.
std::size_t whole_pages(std::size_t size) {
  constexpr std::size_t page = 4096;
  return (size + page - 1) / page * page;
}

class XrtBuffer final : public CardBuffer {
 public:
  XrtBuffer(const xrt::device& device, std::size_t size, xrt::memory_group bank)
      : buffer_(device, whole_pages(size), bank),
        host_copy_(buffer_.map<std::uint8_t*>(), size),
        address_(buffer_.address()) {}

  std::span<std::uint8_t> host_copy() override { return host_copy_; }
  std::uint64_t address() const override { return address_; }

  void sync_to_card(std::size_t offset, std::size_t size) override {
    sync(XCL_BO_SYNC_BO_TO_DEVICE, offset, size);
  }
  void sync_from_card(std::size_t offset, std::size_t size) override {
    sync(XCL_BO_SYNC_BO_FROM_DEVICE, offset, size);
  }

 private:
  void sync(xclBOSyncDirection direction, std::size_t offset, std::size_t size) {
    attempt("the card has stopped answering, and a transfer failed", reset_advice,
            [&] { buffer_.sync(direction, size, offset); });
  }

  xrt::bo buffer_;
  std::span<std::uint8_t> host_copy_;
  std::uint64_t address_;
};

class XrtDevice final : public AlveoDevice {
 public:
  XrtDevice(xrt::device device, const xrt::uuid& image, xrt::memory_group bank)
      : device_(std::move(device)),
        image_(image),
        bank_(bank),
        kernel_(device_, image, fmt::format("{}:{{{}}}", kernel, instance)) {}

  std::uint32_t read(std::uint32_t offset) override {
    return attempt("a register cannot be read", reset_advice,
                   [&] { return kernel_.read_register(offset); });
  }

  /// This must not throw, because destructors call it. Whatever makes a write fail will also make
  /// the next read fail.
  void write(std::uint32_t offset, std::uint32_t value) override {
    try {
      kernel_.write_register(offset, value);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    }
  }

  std::unique_ptr<CardBuffer> allocate(std::size_t size) override {
    return attempt("a buffer cannot be allocated in the card's memory",
                   "end other programs that use it",
                   [&] { return std::make_unique<XrtBuffer>(device_, size, bank_); });
  }

  std::string address() const override { return device_info<xrt::info::device::bdf>(device_); }
  std::string image_id() const override { return image_.to_string(); }

 private:
  xrt::device device_;
  xrt::uuid image_;
  xrt::memory_group bank_;
  xrt::ip kernel_;
};

/// The folder for XILINX_XRT. An installed program uses its own, since the build tree may be gone.
std::filesystem::path xrt_root() {
  std::error_code ignored;
  const std::filesystem::path installed =
      std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path() / "../lib/rocelab/xrt";
  return std::filesystem::exists(installed, ignored) ? installed : ROCELAB_XRT_ROOT;
}

}  // namespace

unsigned AlveoDevice::count() {
  // XRT finds its driver library only through this variable, even in Debian's package.
  ::setenv("XILINX_XRT", xrt_root().c_str(), 0);  // NOLINT(concurrency-mt-unsafe)
  const unsigned cards = attempt("XRT cannot be started", "check that XILINX_XRT names its folder",
                                 [] { return xrt::system::enumerate_devices(); });
  if (cards > 0) return cards;
  if (is_emulated()) return 1;
  throw RunError(
      "no Alveo card was found; {}, or use --engine rtl",
      std::filesystem::exists("/sys/module/xocl")
          ? "check that lspci -d 10ee: lists one and that xbutil examine calls it ready"
          : "the driver xocl is not loaded, so install XRT's drivers and run modprobe xocl");
}

std::unique_ptr<AlveoDevice> AlveoDevice::open(const std::string& card, const std::string& image,
                                               const StepCallback& on_step) {
  const unsigned cards = count();
  on_step("driver", fmt::format("XRT sees {} card{}", cards, cards == 1 ? "" : "s"));
  xrt::device device = open_card(card, cards);
  const std::string shell = device_info<xrt::info::device::name>(device);
  on_step("card",
          fmt::format("{}, with the shell {}", device_info<xrt::info::device::bdf>(device), shell));

  if (image.empty()) throw InputError("the xrt engine needs an image; set tester.image in a bench");
  check_xclbin(image);
  const auto contents =
      attempt(image + ": is damaged", "build it again", [&] { return xrt::xclbin(image); });
  const xrt::memory_group bank = bank_of(contents, image);
  const xrt::uuid id = attempt(
      image + ": cannot be loaded",
      fmt::format("it was built for {} and the card runs {}; if they differ, use the image of this "
                  "card or flash that shell, and otherwise see dmesg",
                  contents.get_xsa_name(), shell),
      [&] { return device.load_xclbin(contents); });
  auto opened = attempt("the kernel cannot be opened", "end any other program that uses the card",
                        [&] { return std::make_unique<XrtDevice>(device, id, bank); });
  on_step("image", id.to_string());
  return opened;
}

}  // namespace rocelab
