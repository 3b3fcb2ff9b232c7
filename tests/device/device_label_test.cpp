// The record framing and the label probe that stores and vaults share.

#include "shardwell/device/detail/device_label.hpp"

#include <gtest/gtest.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "shardwell/device/memory.hpp"

namespace shardwell::detail {
namespace {

struct NumberLabel {
  static constexpr std::array kNames{"first", "second"};
  static constexpr std::string_view kWhat = "test label";
  static constexpr std::size_t kMaxBytes = 64;

  std::uint64_t number = 0;

  [[nodiscard]] Buffer encode() const {
    return make_checked_record("TEST", [&](WireWriter& out) { out.varint(number); });
  }

  static NumberLabel decode(WireReader in) {
    in.expect_format("TEST", kRecordVersion);
    return {in.varint()};
  }
};

TEST(DeviceLabel, EachCopyIsMagicVersionFieldsAndTheStartOfTheirSha256) {
  MemoryDevice device;
  write_device_label(device, NumberLabel{7});
  // The checksum is from Python's hashlib.
  using RecordBytes = Id<struct RecordBytesTag, 22>;
  const auto expected = RecordBytes::from_hex("544553540107b951b19d56196cf183dfc85cd92d1cb4");
  for (const char* name : NumberLabel::kNames) {
    EXPECT_EQ(as_text(device.get_start(name, 64)), as_text(expected.value_or(RecordBytes{}).bytes));
  }
  EXPECT_FALSE(probe_device_label<NumberLabel>(device).has_bad_copy);
}

TEST(DeviceLabel, AnAbsentLabelIsNeitherCorruptNorAnError) {
  const auto probe = probe_device_label<NumberLabel>(MemoryDevice{});
  EXPECT_FALSE(probe.label);
  EXPECT_TRUE(probe.has_bad_copy);
  EXPECT_FALSE(probe.has_corrupt_copy);
  EXPECT_EQ(probe.error, "");
}

TEST(DeviceLabel, EitherCopyOutlivesDamageToAnyByteOfTheOther) {
  for (const char* name : NumberLabel::kNames) {
    for (std::size_t at = 0; at < 22; ++at) {
      MemoryDevice device;
      write_device_label(device, NumberLabel{7});
      Buffer bytes = device.get_start(name, 64);
      bytes[at] ^= std::byte{2};
      device.put(name, bytes);
      const auto probe = probe_device_label<NumberLabel>(device);
      EXPECT_EQ(probe.label.value_or(NumberLabel{}).number, 7U);
      EXPECT_TRUE(probe.has_bad_copy && probe.has_corrupt_copy);
      EXPECT_EQ(probe.error, "bad test label: its checksum is wrong");
    }
  }
}

TEST(DeviceLabel, AnIntactLabelOfANewerVersionIsNotTakenForDamage) {
  MemoryDevice device;
  device.put("first", append_checksum(to_buffer(as_block("TEST\x02\x07"))));
  EXPECT_THROW(probe_device_label<NumberLabel>(device), NewerFormat);
}

}  // namespace
}  // namespace shardwell::detail
