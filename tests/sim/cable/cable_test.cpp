#include "sim/cable.hpp"

#include "sim/tap.hpp"
#include "support/port_bench.hpp"

namespace rocelab::test {
namespace {

class Cables : public testing::Test {
 protected:
  sim::World world;
  Loop loop{world};
  sim::Cable cable{world, gbps(100), 25ns};
  Peer near_peer{cable.near()};
  Peer far_peer{cable.far()};
};

TEST_F(Cables, KeepTheByteTimeAndTheirDelay) {
  near_peer.send(foreign_frame(60), Time(1us));
  near_peer.send(foreign_frame(60), Time(1us));
  loop.run_for(2us);

  ASSERT_EQ(far_peer.received.size(), 2U);
  EXPECT_EQ(far_peer.received[0].first_bit, Time(1025ns));
  EXPECT_EQ(far_peer.received[0].last_bit, Time(1025ns + Duration(72 * 80)));
  EXPECT_EQ(far_peer.received[1].first_bit, Time(1025ns + Duration(84 * 80)));
}

TEST_F(Cables, RefuseAFrameWhileBusy) {
  near_peer.send(foreign_frame(1000), Time());
  EXPECT_THROW(cable.near().send(std::make_shared<sim::WireFrame>(), Time(50ns)), std::logic_error);
}

TEST_F(Cables, AreTappedInTheOrderOfFirstBits) {
  std::vector<std::pair<Time, std::size_t>> seen;
  sim::Tap tap(cable.near(),
               [&](Time time, Octets frame) { seen.emplace_back(time, frame.size()); });
  far_peer.send(foreign_frame(70), Time());
  near_peer.send(foreign_frame(9000), Time(10ns));
  loop.run_for(2us);
  tap.flush();
  EXPECT_THAT(seen, testing::ElementsAre(std::pair(Time(10ns), 9000), std::pair(Time(25ns), 70)));
}

}  // namespace
}  // namespace rocelab::test
