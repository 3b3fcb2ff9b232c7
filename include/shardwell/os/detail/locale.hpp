#pragma once

// Runs C libraries under a known character set, whatever the program's locale is.

#include <cerrno>
#include <clocale>
#include <string>

#include "shardwell/core/detail/pinned.hpp"
#include "shardwell/core/error.hpp"

namespace shardwell::detail {

/// The character set of a named locale, such as "C" or "C.UTF-8".
class CharacterSet : Pinned {
 public:
  /// Throws IoError if the system lacks the locale.
  explicit CharacterSet(const std::string& name)
      : locale_{::newlocale(LC_CTYPE_MASK, name.c_str(), nullptr)} {
    if (locale_ == nullptr) throw IoError{"cannot load the locale " + name, errno};
  }
  ~CharacterSet() { ::freelocale(locale_); }

  /// Returns `call()`, which must not throw. Only this thread's locale changes meanwhile.
  template <class Call>
  [[nodiscard]] auto during(Call call) const noexcept {
    auto* const previous = ::uselocale(locale_);
    const auto result = call();
    ::uselocale(previous);
    return result;
  }

 private:
  locale_t locale_;
};

}  // namespace shardwell::detail
