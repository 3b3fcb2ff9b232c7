#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <utility>

#include "shardwell/catalog/detail/catalog_state.hpp"
#include "shardwell/pool/detail/coding.hpp"

namespace shardwell::detail {

/// Makes the code that a spec names.
using CodeFactory = std::function<Code(const std::string& spec)>;

/// The codes of one store. Each is built once, since that can be slow. Thread-safe.
class CodeCache {
 public:
  explicit CodeCache(CodeFactory make) : make_{std::move(make)} {}

  Code get(const std::string& spec) {
    const std::lock_guard lock{mutex_};
    const auto found = codes_.find(spec);
    return (found != codes_.end() ? found : codes_.emplace(spec, make_(spec)).first)->second;
  }

  /// Returns the code for a new arena. With devices missing, the strong code may survive less than
  /// the ordinary one, and is then not used even if `strong` asks for it.
  Code for_new_arena(const CatalogState& state, bool strong) {
    Code ordinary = get(state.config.code);
    if (!strong || state.config.strong_code.empty()) return ordinary;
    const Code other = get(state.config.strong_code);
    return is_as_strong(other, ordinary, state.members) ? other : ordinary;
  }

 private:
  CodeFactory make_;
  std::mutex mutex_;
  std::map<std::string, Code> codes_;
};

}  // namespace shardwell::detail
