#include "testpmd.hpp"

#include <thread>

#include <fmt/core.h>

#include "engine/dpdk/nic.hpp"

namespace rocelab::test {

Testpmd::Testpmd(const std::string& device, const std::string& mode, std::size_t length,
                 unsigned core)
    : counter_(mode == "txonly" ? "Tx-pps:" : "Rx-pps:") {
  const std::string command = fmt::format(
      "exec stdbuf -o0 dpdk-testpmd --no-huge --no-pci --no-shconf --no-telemetry -m 512 "
      "--lcores=0@{0},1@{0} --vdev '{1}' -- -i --total-num-mbufs=8192 --mbuf-size=8192 "
      "--no-flush-rx --disable-link-check --burst={2} --forward-mode={3} --txpkts={4} >'{5}' 2>&1",
      core, device, Nic::burst, mode, length, scratch_.write("out", ""));
  commands_.reset(::popen(command.c_str(), "w"));
  await_prompt();
}

std::string Testpmd::await_prompt() {
  ++prompts_;
  std::string out;
  for (int left = 3000; left > 0; --left) {
    out = contents_of(scratch_.path("out"));
    std::size_t seen = 0;
    for (std::size_t at = 0; (at = out.find("testpmd> ", at)) != std::string::npos; ++at) ++seen;
    if (seen >= prompts_) return out;
    std::this_thread::sleep_for(10ms);
  }
  throw std::runtime_error("dpdk-testpmd does not answer:\n" + out);
}

std::string Testpmd::say(const std::string& command) {
  fmt::print(commands_.get(), "{}\n", command);
  std::fflush(commands_.get());
  return await_prompt();
}

double Testpmd::packets_per_second(std::chrono::milliseconds span) {
  say("show port stats 0");
  std::this_thread::sleep_for(span);
  const std::string out = say("show port stats 0");
  return std::stod(out.substr(out.rfind(counter_) + counter_.size()));
}

}  // namespace rocelab::test
