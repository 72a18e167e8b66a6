// What executors are told of where map outputs lie.
#include "driver/scheduler/outputs/location_log.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

namespace iskra::detail {
namespace {

class Locations : public testing::Test {
 protected:
  using Known = std::optional<LocationLog::Version>;

  // Makes a shuffle of outputs of `partitions` map partitions each, all on executor 1.
  void write(int outputs, int partitions = 1) {
    shuffle_.outputs.clear();
    shuffle_.records.clear();
    for (int map = 0; map < outputs * partitions; ++map) {
      shuffle_.outputs.emplace_back(MapOutput{ExecutorId{1}, AttemptId{map / partitions}});
      shuffle_.records.emplace_back();
      if (map % partitions == 0) shuffle_.records.back() = MapRecord{partitions};
    }
    take_next(shuffle_.epoch);
  }
  void move(int map, int executor) {
    shuffle_.outputs[map].value().executor = ExecutorId{executor};
    take_next(shuffle_.epoch);
  }

  EncodedMessage catch_up(Known& known) {
    wire::Peer peer;
    return log_.catch_up(ShuffleId{7}, shuffle_, known, [&](ExecutorId id) -> const wire::Peer& {
      peer.set_id(raw(id));
      return peer;
    });
  }

  // Such as "change: 0 on 2, 1 on 2, with 1 peers".
  std::string news(Known& known) {
    const EncodedMessage encoded = catch_up(known);
    if (!encoded) return "nothing";
    wire::ToExecutor message;
    wire::Locations where;
    EXPECT_TRUE(message.ParseFromString(*encoded) && where.ParseFromString(message.locations()));
    std::string text = where.is_change() ? "change: " : "table: ";
    for (int i = 0; i < where.maps_size(); ++i) {
      text += fmt::format("{} on {}, ", where.maps(i), where.executors(i));
    }
    return text + fmt::format("with {} peers", where.peers_size());
  }

  ShuffleState shuffle_;
  LocationLog log_;
  Known first_;
  Known second_;
};

TEST_F(Locations, AnExecutorGetsTheTableOnceAndThenOnlyChanges) {
  write(3);
  EXPECT_EQ(news(first_), "table: 0 on 1, 1 on 1, 2 on 1, with 1 peers");
  EXPECT_EQ(news(first_), "nothing");
  move(1, 2);
  EXPECT_EQ(news(first_), "change: 1 on 2, with 1 peers");
  EXPECT_EQ(news(second_), "table: 0 on 1, 1 on 2, 2 on 1, with 2 peers");
  move(1, 2);
  EXPECT_EQ(news(first_), "nothing");
}

TEST_F(Locations, ExecutorsShareOneCopyOfAMessage) {
  write(3);
  EXPECT_EQ(catch_up(first_), catch_up(second_));
  move(0, 2);
  EXPECT_EQ(catch_up(first_), catch_up(second_));
}

TEST_F(Locations, AnExecutorThatIsFarBehindGetsOneChangeWithTheLatestPlaces) {
  write(1000);
  catch_up(first_);
  for (int executor = 2; executor <= 100; ++executor) {
    move(executor % 2, executor);
    catch_up(second_);
  }
  EXPECT_EQ(news(first_), "change: 0 on 100, 1 on 99, with 2 peers");
}

TEST_F(Locations, NoMoreChangesAreKeptThanTheTableHasEntries) {
  write(2);
  catch_up(first_);
  for (int executor = 2; executor <= 9; ++executor) {
    move(0, executor);
    EXPECT_EQ(news(second_).starts_with("change"), executor > 2);
  }
  EXPECT_EQ(news(first_), "table: 0 on 9, 1 on 1, with 2 peers");
}

TEST_F(Locations, OutputsThatArePackedDifferentlyComeAsANewTable) {
  write(4);
  catch_up(first_);
  write(2, 2);
  EXPECT_EQ(news(first_), "table: 0 on 1, 2 on 1, with 1 peers");
}

}  // namespace
}  // namespace iskra::detail
