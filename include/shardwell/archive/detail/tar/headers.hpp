#pragma once

// Finds in a member's headers the few things that libarchive reads and does not report.

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <system_error>

#include "shardwell/archive/detail/tar/libarchive.hpp"

namespace shardwell::detail::tar {

/// Whether `block` is a header in the ustar, pax or GNU format.
inline bool is_ustar(std::string_view block) {
  constexpr std::size_t kMagicAt = 257;
  return block.size() >= kBlockBytes && block.substr(kMagicAt).starts_with("ustar");
}

/// What the headers of one member say. libarchive has judged them already, so whatever is malformed
/// is passed over.
struct RawHeaders {
  /// The keys and values of its pax header.
  std::map<std::string_view, std::string_view> records;
  /// libarchive 3.8 ignores this field if the member has an ACL, and so gives the mode 0 to a
  /// folder with only a default one.
  std::optional<std::uint32_t> mode;

  /// `bytes` start at the member's first header. The result refers to them.
  static RawHeaders parse(std::string_view bytes) {
    constexpr std::size_t kModeAt = 100, kModeBytes = 8, kSizeAt = 124, kSizeBytes = 12,
                          kTypeAt = 156;
    // The types of header that describe the next one, or the whole stream.
    constexpr std::string_view kPax = "xX", kOthers = "gAKLV";
    RawHeaders found;
    while (is_ustar(bytes)) {
      const std::string_view block = bytes.substr(0, kBlockBytes);
      bytes.remove_prefix(kBlockBytes);
      const bool is_pax = kPax.find(block[kTypeAt]) != std::string_view::npos;
      if (!is_pax && kOthers.find(block[kTypeAt]) == std::string_view::npos) {
        found.mode = number(block.substr(kModeAt, kModeBytes), 8);
        break;
      }
      const std::uint64_t size = number(block.substr(kSizeAt, kSizeBytes), 8).value_or(0);
      if (is_pax) found.add_records(bytes.substr(0, size));
      const std::uint64_t padded = (size + kBlockBytes - 1) / kBlockBytes * kBlockBytes;
      bytes.remove_prefix(std::min<std::uint64_t>(padded, bytes.size()));
    }
    return found;
  }

  /// The value of a record, which is empty if there is none.
  [[nodiscard]] std::string_view record(std::string_view key) const {
    const auto found = records.find(key);
    return found == records.end() ? std::string_view{} : found->second;
  }

 private:
  static std::optional<std::uint32_t> number(std::string_view text, int base) {
    text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
    std::uint32_t value = 0;
    const auto result = std::from_chars(text.data(), text.data() + text.size(), value, base);
    return result.ec == std::errc{} ? std::optional{value} : std::nullopt;
  }

  /// Each record is "LENGTH KEY=VALUE\n", where LENGTH counts all of that.
  void add_records(std::string_view text) {
    for (;;) {
      const std::size_t length = number(text, 10).value_or(0);
      if (length == 0 || length > text.size()) return;
      const std::string_view line = text.substr(0, length - 1);
      const std::size_t space = line.find(' ');
      const std::size_t equals = line.find('=', space);
      if (equals == std::string_view::npos) return;
      records[line.substr(space + 1, equals - space - 1)] = line.substr(equals + 1);
      text.remove_prefix(length);
    }
  }
};

}  // namespace shardwell::detail::tar
