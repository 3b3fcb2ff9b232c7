#pragma once

// Timestamps and their stored form.

#include <compare>
#include <cstdint>

#include "shardwell/core/detail/wire.hpp"

namespace shardwell {

/// A moment, counted from the start of 1970 in UTC. Unlike a 64-bit count of nanoseconds, it can
/// hold any file's timestamp.
struct Time {
  std::int64_t seconds = 0;
  std::uint32_t nanoseconds = 0;

  friend auto operator<=>(const Time&, const Time&) = default;
};

namespace detail {

inline void write_time(WireWriter& out, Time time) {
  out.signed_varint(time.seconds);
  out.varint(time.nanoseconds);
}

inline Time read_time(WireReader& in) {
  const std::int64_t seconds = in.signed_varint();
  return {seconds, static_cast<std::uint32_t>(in.varint(999'999'999))};
}

}  // namespace detail
}  // namespace shardwell
