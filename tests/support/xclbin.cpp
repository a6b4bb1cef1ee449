#include "support/xclbin.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

#include <fmt/core.h>
#include <xclbin.h>

namespace rocelab::test {
namespace {

template <typename Struct>
std::string bytes_of(const Struct& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

template <typename Field>
void set_text(Field& field, const std::string& text) {
  std::memcpy(&field, text.data(), std::min(text.size(), sizeof field));
}

std::string memories() {
  std::string bytes = bytes_of(std::uint64_t{xclbin_bank + 1});
  for (unsigned bank = 0; bank <= xclbin_bank; ++bank) {
    mem_data memory{.m_type = MEM_HBM, .m_used = static_cast<std::uint8_t>(bank == xclbin_bank)};
    memory.m_size = 256 << 10;  // in KiB
    memory.m_base_address = std::uint64_t{bank} << 28;
    set_text(memory.m_tag, fmt::format("HBM[{}]", bank));
    bytes += bytes_of(memory);
  }
  return bytes;
}

std::string metadata(const std::string& kernel) {
  return fmt::format(R"(<project><platform><device><core target="bitstream">
    <kernel name="{0}" hwControlProtocol="user_managed">
      <port name="s_axi_control" mode="slave" range="0x1000" dataWidth="32" portType="addressable"/>
      <port name="m_axi" mode="master" range="0xFFFFFFFF" dataWidth="512" portType="addressable"/>
      <arg name="rings" addressQualifier="1" id="0" port="m_axi" size="0x8" offset="0x100"
           hostOffset="0x0" hostSize="0x8" type="void*"/>
      <instance name="{0}_1"><addrRemap base="0x800000" port="s_axi_control"/></instance>
    </kernel></core></device></platform></project>)",
                     kernel);
}

}  // namespace

std::string make_xclbin(const std::string& kernel, char serial) {
  ip_layout ips{.m_count = 1};
  ips.m_ip_data[0].m_type = IP_KERNEL;
  ips.m_ip_data[0].properties = AP_CTRL_NONE << IP_CONTROL_SHIFT;
  ips.m_ip_data[0].m_base_address = 0x800000;
  set_text(ips.m_ip_data[0].m_name, fmt::format("{0}:{0}_1", kernel));
  const connectivity links{1, {{0, 0, xclbin_bank}}};
  const std::vector<std::pair<axlf_section_kind, std::string>> sections{
      {IP_LAYOUT, bytes_of(ips)},
      {MEM_TOPOLOGY, memories()},
      {CONNECTIVITY, bytes_of(links)},
      {EMBEDDED_METADATA, metadata(kernel)}};

  const std::size_t table_at = offsetof(axlf, m_sections);
  const std::size_t body_at = table_at + sections.size() * sizeof(axlf_section_header);
  std::string table;
  std::string body;
  for (const auto& [kind, bytes] : sections) {
    table += bytes_of(axlf_section_header{.m_sectionKind = kind,
                                          .m_sectionOffset = body_at + body.size(),
                                          .m_sectionSize = bytes.size()});
    body += bytes;
  }
  axlf top{.m_magic = "xclbin2", .m_signature_length = -1};
  top.m_header.m_length = body_at + body.size();
  top.m_header.m_numSections = static_cast<std::uint32_t>(sections.size());
  set_text(top.m_header.m_platformVBNV, "xilinx_u55c_gen3x16_xdma_3_202210_1");
  set_text(top.m_header.uuid, std::string(sizeof top.m_header.uuid, serial));
  return bytes_of(top).substr(0, table_at) + table + body;
}

}  // namespace rocelab::test
