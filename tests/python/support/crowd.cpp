// crowd STORE WORD... puts each word and flushes it, or runs gc for the word "gc". Its limits are
// so low that a few puts give the store pages, shards that are fanned out, and tables.
// make_released.py uses it, since Python cannot change the limits.

#include <cstdlib>
#include <string_view>

#include "shardwell/archive/store.hpp"
#include "shardwell/store/detail/session.hpp"

int main(int count, char** words) {
  using namespace shardwell;
  Store store =
      Store::open(words[1], {.password = [] { return std::getenv("SHARDWELL_PASSWORD"); }});
  detail::session_of(store)->pool().limits() = {.folder_records = 0,
                                                .page_records = 4,
                                                .flat_arenas = 0,
                                                .unrecorded_bytes = 0,
                                                .checkpoint_arenas = 0,
                                                .table_arenas = 2};
  for (const std::string_view word : std::span{words + 2, words + count}) {
    if (word == "gc") {
      store.gc();
    } else {
      store.put(as_block(word));
      store.flush();
    }
  }
}
