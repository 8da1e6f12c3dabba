#include "simulator/engine/link_model.hpp"

#include <gtest/gtest.h>

namespace gangway::simulator {
namespace {

using namespace std::chrono_literals;

TEST(LinkModel, IsReadAsPeopleTypeIt) {
  const LinkModel model =
      LinkModel::parse(" Latency = 5 us, PINNED=43 GB/s ,pageable=2mib").value();
  EXPECT_DOUBLE_EQ(model.pinned_rate, 43e9);
  EXPECT_DOUBLE_EQ(model.pageable_rate, 2 << 20);
  EXPECT_EQ(model.latency, 5us);
  EXPECT_EQ(model.time_for(1 << 20, true), 500ms);
}

TEST(LinkModel, HasNoLimitWhereAPartIsLeftOut) {
  EXPECT_EQ(LinkModel::parse("pageable=200MB/s").value().time_for(1 << 30, false), 0s);
}

TEST(LinkModel, NamesThePartThatIsBad) {
  for (const auto &[text, complaint] : {std::pair{"43GB/s", "expected any of pinned=RATE"},
                                        {"speed=1G", "expected any of pinned=RATE"},
                                        {"pinned=43", "pinned: expected a rate"},
                                        {"pinned=43 bytes/s", "pinned: expected a rate"},
                                        {"pinned=", "pinned: expected a rate"},
                                        {"pageable=0GB/s", "pageable: expected a rate"},
                                        {"pageable=1GB/h", "pageable: expected a rate"},
                                        {"latency=5", "latency: expected"},
                                        {"pinned=1G,pinned=2G", "pinned is given twice"}}) {
    const auto model = LinkModel::parse(text);
    ASSERT_FALSE(model) << text;
    EXPECT_TRUE(model.error().starts_with(complaint)) << model.error();
  }
}

} // namespace
} // namespace gangway::simulator
