#pragma once

// What every Device must do. One source file of a program includes this, and instantiates the suite
// for its kinds of device.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <functional>
#include <memory>
#include <ostream>
#include <string>
#include <thread>
#include <vector>

#include "shardwell/core/error.hpp"
#include "shardwell/device/device.hpp"

namespace shardwell::testing {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::UnorderedElementsAre;
using ::testing::UnorderedElementsAreArray;

struct DeviceKind {
  std::string name;
  /// Returns a device with nothing on it.
  std::function<std::shared_ptr<Device>()> make;

  friend void PrintTo(const DeviceKind& kind, std::ostream* out) { *out << kind.name; }
};

class AnyDevice : public ::testing::TestWithParam<DeviceKind> {
 protected:
  AnyDevice() {
    device_->prepare();
    device_->put("label", as_block("0123456789"));
  }

  std::string whole(const std::string& name) {
    return std::string{as_text(device_->get_start(name, 1 << 20))};
  }

  std::shared_ptr<Device> device_ = GetParam().make();
};

// NOLINTBEGIN(misc-definitions-in-headers)
TEST_P(AnyDevice, ReadsRangesAndRefusesThosePastTheEnd) {
  Buffer out(4);
  device_->get("label", 6, out);
  EXPECT_EQ(as_text(out), "6789");
  EXPECT_EQ(device_->size_bytes("label"), 10);
  EXPECT_THROW(device_->get("label", 7, out), IoError);
}

TEST_P(AnyDevice, SaysNotFoundForAnAbsentObject) {
  Buffer out(1);
  EXPECT_THROW(device_->get("arenas/x", 0, out), NotFound);
  EXPECT_THROW((void)device_->size_bytes("x"), NotFound);
  EXPECT_NO_THROW(device_->remove("arenas/x"));
  EXPECT_THAT(device_->list("arenas"), IsEmpty());
}

TEST_P(AnyDevice, PutReplacesAndCreateDoesNot) {
  EXPECT_TRUE(device_->create("f/x", as_block("first")));
  EXPECT_FALSE(device_->create("f/x", as_block("second")));
  EXPECT_EQ(whole("f/x"), "first");
  device_->put("f/x", {});
  EXPECT_EQ(whole("f/x"), "");
}

TEST_P(AnyDevice, ListsOneFolder) {
  for (const char* name : {"f/x", "f/y", "fg/z"}) device_->put(name, as_block(name));
  EXPECT_THAT(device_->list(""), UnorderedElementsAre("label", "f", "fg"));
  device_->remove("f/x");
  EXPECT_THAT(device_->list("f"), ElementsAre("y"));
}

TEST_P(AnyDevice, LetsOneOfManyCreatorsWin) {
  std::atomic<int> winners = 0;
  std::vector<std::jthread> threads;
  for (char letter = 'a'; letter < 'i'; ++letter) {
    threads.emplace_back([&, letter] {
      winners += device_->create("f/x", as_block(std::string(9999, letter))) ? 1 : 0;
    });
  }
  threads.clear();
  EXPECT_EQ(winners, 1);
  EXPECT_EQ(whole("f/x"), std::string(9999, whole("f/x").front()));
}

TEST_P(AnyDevice, KeepsInnerFolders) {
  device_->put("f/ab/x", as_block("put"));
  EXPECT_TRUE(device_->create("g/cd/3/y", as_block("created")));
  device_->put("f/z", {});
  EXPECT_EQ(whole("f/ab/x"), "put");
  EXPECT_THAT(device_->list(""), UnorderedElementsAre("label", "f", "g"));
  EXPECT_THAT(device_->list("f"), UnorderedElementsAre("ab", "z"));
  EXPECT_THAT(device_->list("g/cd/3"), ElementsAre("y"));
  EXPECT_EQ(device_->size_bytes("g/cd/3/y"), 7);
  EXPECT_THAT(device_->list("f/cd"), IsEmpty());
  EXPECT_THAT(device_->list("h/ab"), IsEmpty());
  EXPECT_THROW((void)device_->size_bytes("f/cd/x"), NotFound);
  device_->sweep("f");
  device_->remove("f/ab/x");
  EXPECT_THAT(device_->list("f/ab"), IsEmpty());
}

TEST_P(AnyDevice, RemovesManyAndPassesOverTheAbsent) {
  for (const char* name : {"f/x", "f/y", "f/<&>", "f/ab/x", "g/z"}) device_->put(name, {});
  (void)device_->list("f");
  device_->remove_many({});
  device_->remove_many(
      std::vector<std::string>{"f/x", "f/absent", "f/<&>", "f/ab/x", "h/x", "f/x"});
  for (const char* name : {"f/x", "f/<&>", "f/ab/x"})
    EXPECT_THROW((void)device_->size_bytes(name), NotFound) << name;
  for (const char* name : {"f/y", "g/z"}) EXPECT_EQ(device_->size_bytes(name), 0) << name;
}

TEST_P(AnyDevice, ListsAndRemovesAFolderOfSeveralPages) {
  std::vector<std::string> names;
  for (int i = 0; i < 1100; ++i)  // More than one page of S3's.
    device_->put("f/" + names.emplace_back(std::to_string(i)), as_block("four"));
  EXPECT_THAT(device_->list("f"), UnorderedElementsAreArray(names));

  for (std::string& name : names) EXPECT_EQ(device_->size_bytes(name.insert(0, "f/")), 4);
  device_->remove_many(names);
  EXPECT_THAT(device_->list("f"), IsEmpty());
}
// NOLINTEND(misc-definitions-in-headers)

}  // namespace shardwell::testing
