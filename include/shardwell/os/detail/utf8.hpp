#pragma once

// Names are bytes here, but some messages and formats need to know whether they are text.

#include <cwchar>
#include <locale>
#include <string>
#include <string_view>
#include <utility>

namespace shardwell::detail {

inline bool is_utf8(std::string_view text) {
  const std::u8string bytes{text.begin(), text.end()};
  std::mbstate_t state{};
  const auto& utf8 =
      std::use_facet<std::codecvt<char32_t, char8_t, std::mbstate_t>>(std::locale::classic());
  return std::cmp_equal(utf8.length(state, bytes.data(), bytes.data() + bytes.size(), bytes.size()),
                        bytes.size());
}

}  // namespace shardwell::detail
