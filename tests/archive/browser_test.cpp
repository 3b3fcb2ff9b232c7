// Random access with caches so small that spans are dropped while they are being fetched.

#include <thread>

#include "store/fixtures.hpp"

namespace shardwell::testing {
namespace {

TEST(Browser, ThreadsReadTheRightBytesWhateverTheCache) {
  const Scratch scratch;
  const std::string part = noise(300'001, 30);
  std::string content;
  while (content.size() < 9'000'000) content += part;
  write_file(scratch / "file", content);
  Store store = Store::create(scratch / "store", {}, {.threads = 3});
  store.backup({scratch / "file"});
  for (const std::size_t cache_bytes : {std::size_t{0}, std::size_t{8} << 20U}) {
    const Browser browser{store, cache_bytes};
    EXPECT_EQ(browser.entry("file").size_bytes, content.size());
    const FileReader file = browser.open("file");
    std::vector<std::jthread> readers;
    readers.reserve(3);
    for (const std::size_t start : {0U, 3'000'001U, 6'500'000U}) {
      readers.emplace_back([&, start] {
        Buffer piece(700'000);
        for (std::size_t at = start; at < start + 3'000'000; at += piece.size()) {
          const std::size_t count = file.read(at, piece);
          const auto expected =
              std::string_view{content}.substr(std::min(at, content.size()), piece.size());
          EXPECT_TRUE(as_text(Block{piece}.first(count)) == expected) << at;
        }
      });
    }
  }
}

}  // namespace
}  // namespace shardwell::testing
