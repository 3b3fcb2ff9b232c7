#pragma once

// Builds specs and error messages out of line, so that checks cost their callers little code.

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>

#include "shardwell/core/bytes.hpp"
#include "shardwell/core/detail/hints.hpp"
#include "shardwell/core/error.hpp"

namespace shardwell::detail {

/// One piece of a message: borrowed text, or a number to be written in decimal.
class Phrase {
 public:
  Phrase(const char* text) : text_{text} {}
  Phrase(std::string_view text) : text_{text} {}
  Phrase(const std::string& text) : text_{text} {}
  template <std::unsigned_integral Number>
  Phrase(Number number) : number_{number}, is_number_{true} {}

  void append_to(std::string& out) const {
    if (is_number_) {
      out += std::to_string(number_);
    } else {
      out += text_;
    }
  }

 private:
  std::string_view text_;
  std::uint64_t number_ = 0;
  bool is_number_ = false;
};

/// Concatenates `phrases`.
SHARDWELL_NOINLINE inline std::string join(std::initializer_list<Phrase> phrases) {
  std::string text;
  for (const Phrase& phrase : phrases) phrase.append_to(text);
  return text;
}

/// Throws InvalidArgument with `phrases` as its message.
[[noreturn]] SHARDWELL_NOINLINE SHARDWELL_COLD inline void refuse(
    std::initializer_list<Phrase> phrases) {
  throw InvalidArgument{join(phrases)};
}

/// Quotes untrusted text for a message. Long text is shortened, and anything but printable ASCII is
/// escaped.
inline std::string quote(std::string_view text) {
  constexpr std::size_t kLongest = 60;
  std::string out = "\"";
  for (const char letter : text.substr(0, kLongest)) {
    if (letter >= ' ' && letter <= '~') {
      out += letter;
    } else {
      out += join({"\\x", to_hex(as_block({&letter, 1}))});
    }
  }
  return out.append(text.size() > kLongest ? "...\"" : "\"");
}

/// Returns text such as "block 3" or "blocks 1, 4, 7". Indices after the first `most` are counted.
inline std::string name_indices(std::string_view noun, std::span<const std::size_t> indices,
                                std::size_t most) {
  std::string out = join({noun, indices.size() == 1 ? "" : "s"});
  for (std::size_t i = 0; i < indices.size() && i < most; ++i) {
    out += join({i == 0 ? " " : ", ", indices[i]});
  }
  if (indices.size() > most) out += join({" and ", indices.size() - most, " more"});
  return out;
}

inline std::string name_blocks(std::span<const std::size_t> blocks) {
  return name_indices("block", blocks, 20);
}

}  // namespace shardwell::detail
