// Runs every pipeline of a store on several threads, and several of them at once, for
// ThreadSanitizer to watch. It works in the current folder, and takes a password or none.

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <functional>
#include <future>
#include <random>
#include <string>
#include <vector>

#include "shardwell/volume.hpp"

namespace {

using namespace shardwell;

std::string noise(std::size_t words, unsigned seed) {
  std::mt19937_64 random{seed};
  std::vector<std::uint64_t> values(words);
  for (std::uint64_t& value : values) value = random();
  return {reinterpret_cast<const char*>(values.data()), words * sizeof(std::uint64_t)};
}

void require_file(const std::string& path, const std::string& content) {
  std::string found(content.size(), '\0');
  std::ifstream{path, std::ios::binary}.read(found.data(), std::ssize(found));
  if (found != content) throw Error{path + " is wrong"};
}

void at_once(const std::vector<std::function<void()>>& jobs) {
  std::vector<std::future<void>> running;
  for (const auto& job : jobs) running.push_back(std::async(std::launch::async, job));
  for (auto& job : running) job.get();
}

void run(const std::string& password) {
  const std::string large = noise(700'000, 0);
  std::filesystem::create_directory("source");
  std::ofstream{"source/large"} << large;
  for (unsigned i = 1; i <= 40; ++i) std::ofstream{"source/" + std::to_string(i)} << noise(500, i);

  StoreLayout layout;
  StoreOptions options{.threads = 4};
  if (!password.empty()) layout.encryption = KeyOptions{"", 1};
  options.password = [&] { return password; };
  Store store = Store::create("store", layout, options);
  Store other = Store::create("other", layout, options);
  const std::string first = store.backup({"source"}, {.estimate_total = true}).id;
  const std::string image = backup_image(store, "source/large").id;
  Volume volume{store, "work"};
  const auto write = [&] {
    for (int i = 0; i < 4; ++i) volume.write("file", as_block(noise(100, 1)), std::nullopt);
    volume.pack();
  };
  const FileReader file = Browser{store}.open(image);
  const auto read = [&] {
    Buffer piece(std::size_t{1} << 19U);
    for (std::uint64_t at = 0; file.read(at, piece) != 0;) at += piece.size();
  };

  at_once({[&] { store.backup({"source"}); }, [&] { store.restore(first, "beside"); },
           [&] { store.gc(); }, [&] { store.scrub(); }, write, write});
  at_once({[&] { store.copy_to(other); }, [&] { deploy(store, image, {"one", "two"}); },
           [&] { static_cast<void>(store.get(store.put(as_block(noise(9000, 50))))); },
           [&] { static_cast<void>(store.status()); }, read, read});

  std::filesystem::remove_all("store/devices/1");
  std::filesystem::remove_all("store/devices/2/arenas");
  store.restore(first, "degraded");
  at_once({[&] { replace_device(store, "1", DeviceSpec::parse("new")); }, read});
  store.scrub({.repair = true});
  at_once({[&] { recode(store, {.code = "rs:3+3"}); }, [&] { store.restore(first, "recoded"); }});
  for (const char* path : {"beside/large", "degraded/large", "recoded/large", "one", "two"})
    require_file(path, large);

  // These make `other` large, with pages of records and shards that are fanned out.
  const auto put = [&](unsigned count) {
    return [&, count] {
      for (unsigned seed = 0; seed < count; ++seed) {
        const std::string name = other.put(as_block(noise(count, seed)));
        other.flush();
        if (seed % 4 == 3) other.release(name);
      }
    };
  };
  put(60)();
  at_once({put(8), put(9), put(10), [&] { other.gc(); }, [&] { other.backup({"source"}); },
           [&] { static_cast<void>(other.status()); }});
}

}  // namespace

int main(int count, char** arguments) {
  try {
    run(count > 1 ? arguments[1] : "");
  } catch (const Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return EXIT_FAILURE;
  }
}
