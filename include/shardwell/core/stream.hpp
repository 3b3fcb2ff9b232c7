#pragma once

// A source of bytes whose length is not known in advance.

#include <cstddef>
#include <functional>
#include <optional>

#include "shardwell/core/bytes.hpp"
#include "shardwell/core/error.hpp"

namespace shardwell {

/// The source of `put_stream` and `backup_stream`. It writes bytes to the start of its argument and
/// returns their number, which is zero at the end of the stream. It returns nothing if no bytes are
/// ready yet, and is then called again. If it throws, nothing of the stream is kept.
using StreamReader = std::function<std::optional<std::size_t>(MutableBlock)>;

namespace detail {

/// Calls `read` once. Throws InvalidArgument if it claims more bytes than fit in `room`.
inline std::optional<std::size_t> read_into(const StreamReader& read, MutableBlock room) {
  const std::optional<std::size_t> count = read(room);
  if (count > room.size())
    throw InvalidArgument{"the stream gave more bytes than it was asked for"};
  return count;
}

}  // namespace detail
}  // namespace shardwell
