#pragma once

// Writing gauges in Prometheus' text exposition format, version 0.0.4.

#include <array>
#include <charconv>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "shardwell/os/detail/utf8.hpp"

namespace shardwell::detail {

/// Returns `name="value"`. The format is UTF-8, so in a value that is not, each byte beyond ASCII
/// is spelled out as \xNN.
inline std::string metric_label(std::string_view name, std::string_view value) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  const bool is_text = is_utf8(value);
  std::string text = std::string{name} + "=\"";
  for (const char c : value) {
    const auto byte = static_cast<unsigned char>(c);
    if (c == '\n') {
      text += "\\n";
    } else if (byte >= 0x80 && !is_text) {
      text += {'\\', '\\', 'x', kDigits[byte / 16], kDigits[byte % 16]};
    } else {
      if (c == '\\' || c == '"') text += '\\';
      text += c;
    }
  }
  return text + '"';
}

/// Collects samples in any order, and groups them by metric, as the format requires.
class Gauges {
 public:
  /// Each sample gets the label `common`, and each metric's name gets the `prefix`.
  Gauges(std::string prefix, std::string common)
      : prefix_{std::move(prefix)}, common_{std::move(common)} {}

  /// `labels` is empty, or results of `metric_label` with commas between them.
  template <class Number>
  void add(const char* name, const char* help, Number value, const std::string& labels = "") {
    std::array<char, 32> digits{};
    const auto written = std::to_chars(digits.data(), digits.data() + digits.size(), +value);
    add_sample(prefix_ + name, help, labels, {digits.data(), written.ptr});
  }

  [[nodiscard]] std::string text() const {
    std::string all;
    for (const auto& [name, lines] : metrics_) all += lines;
    return all;
  }

 private:
  void add_sample(const std::string& name, const char* help, const std::string& labels,
                  const std::string& value) {
    std::string& lines = metrics_[name];
    if (lines.empty()) lines = "# HELP " + name + " " + help + "\n# TYPE " + name + " gauge\n";
    lines += name + "{" + common_ + (labels.empty() ? "" : ",") + labels + "} " + value + "\n";
  }

  std::string prefix_;
  std::string common_;
  std::map<std::string, std::string> metrics_;
};

}  // namespace shardwell::detail
