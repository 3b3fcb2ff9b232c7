// A libFuzzer program for the parsers of stored, received and typed bytes. A parser may throw an
// Error; anything else is a fault. tests/python/project/fuzzing.py builds and runs it.
//
// SHARDWELL_FUZZ_PARSER may name the only parser to run. An input's first byte picks one of the
// targets that are run. The last argument is the corpus folder, to which a valid input for each of
// them is first added.

#include <sys/mman.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <random>

#include "../../python/bindings/pyeclib/stripe.hpp"
#include "shardwell/archive/detail/backup/excludes.hpp"
#include "shardwell/archive/detail/backup/file_cache.hpp"
#include "shardwell/archive/detail/series_note.hpp"
#include "shardwell/archive/detail/tar/member_tree.hpp"
#include "shardwell/archive/detail/tar/origin.hpp"
#include "shardwell/archive/detail/tar/reader.hpp"
#include "shardwell/archive/retention.hpp"
#include "shardwell/codes/block_lists.hpp"
#include "shardwell/codes/shamir.hpp"
#include "shardwell/dedup/bloom_filter.hpp"
#include "shardwell/dedup/detail/backed/ledger.hpp"
#include "shardwell/dedup/detail/backed/notice.hpp"
#include "shardwell/dedup/detail/backed/settings.hpp"
#include "shardwell/device/detail/s3/operations.hpp"
#include "shardwell/image/detail/allocation_map.hpp"
#include "shardwell/image/detail/files/file_tree.hpp"
#include "shardwell/image/detail/files/lznt1.hpp"
#include "shardwell/image/detail/files/partition_choice.hpp"
#include "shardwell/image/detail/layout.hpp"
#include "shardwell/multicast/detail/collector.hpp"
#include "shardwell/multicast/detail/manifest.hpp"
#include "shardwell/multicast/detail/sender.hpp"
#include "shardwell/pool/detail/seen_entries.hpp"
#include "shardwell/pool/detail/store_file.hpp"
#include "shardwell/reliability/distribution.hpp"
#include "shardwell/sharing/detail/key_text.hpp"
#include "shardwell/sharing/detail/private_root.hpp"
#include "shardwell/sharing/detail/tree.hpp"
#include "shardwell/store/detail/purge_note.hpp"
#include "shardwell/store/detail/puts.hpp"
#include "shardwell/tune/detail/profile_text.hpp"
#include "shardwell/vault/detail/archives.hpp"
#include "shardwell/vault/detail/index.hpp"
#include "shardwell/vault/detail/split.hpp"
#include "shardwell/volume/detail/expiry.hpp"
#include "shardwell/volume/detail/index_records.hpp"
#include "shardwell/volume/detail/pieces.hpp"
#include "shardwell/volume/detail/records.hpp"

namespace {

using namespace shardwell;
using namespace shardwell::detail;

// clang-format off: each uses those before it.
#include "samples.inl"
#include "disks.inl"
#include "streams.inl"
#include "targets.inl"
// clang-format on

const std::vector<Target> kChosen = [] {
  const char* const parser = std::getenv("SHARDWELL_FUZZ_PARSER");
  std::vector<Target> chosen;
  for (const Target& target : kTargets) {
    if (parser == nullptr || split_once(target.name, "/").first == parser) chosen.push_back(target);
  }
  return chosen;
}();

/// Whether the parser rejects `valid` once its version is raised past the newest. Formats without a
/// binary magic number pass, as do caches, which are rebuilt instead.
bool refuses_the_next_version(const Target& target, Buffer valid) {
  const std::string_view start = as_text(valid);
  const std::size_t at = start.starts_with("SW") ? 4 : 2;
  constexpr std::array<std::string_view, 4> kOfVersion2{"SWCF", "SWAR", "SWCP", "SWSN"};
  const char newest = std::ranges::count(kOfVersion2, start.substr(0, 4)) != 0 ? 2 : 1;
  if (!start.starts_with('S') || start.size() <= at || start[at] > newest) return true;
  if (target.parse == parse_fragments) return true;  // Its first byte is a length.
  if (start.starts_with("SWFS") || start.starts_with("SWHL") || start.starts_with("SWCK"))
    return true;
  if (target.parse == parse_shard)
    return true;  // The checksum fails first. The label's target covers the version.
  valid[at] = static_cast<std::byte>(newest + 1);
  try {
    target.parse(valid);
  } catch (const NewerFormat&) {
    return true;
  } catch (const Error&) {
    return false;
  }
  return false;
}

/// Adds the target's valid input to `corpus`, and returns whether the parser treats it rightly.
bool add_seed(std::size_t number, const std::string& corpus) {
  const Target& target = kChosen[number];
  const Buffer valid = target.valid();
  PendingFile seed{join_path(corpus, "seed-" + std::to_string(number))};
  seed.file().write(std::array{static_cast<std::byte>(number)});
  seed.file().write(valid);
  seed.commit_unsynced();
  try {
    target.parse(valid);
  } catch (const Error& error) {
    std::fprintf(stderr, "its valid input is refused: %s\n", error.what());
    return false;
  }
  if (refuses_the_next_version(target, valid)) return true;
  std::fprintf(stderr, "its next version is not refused by name\n");
  return false;
}

}  // namespace

// NOLINTNEXTLINE(readability-non-const-parameter): libFuzzer fixes the signature.
extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
  const std::string corpus = (*arguments)[*count - 1];
  const auto status = status_of(corpus);
  bool is_sound = !kChosen.empty();
  for (std::size_t i = 0; i < kChosen.size(); ++i) {
    std::fprintf(stderr, "target %zu: %s\n", i, std::string{kChosen[i].name}.c_str());
    if (status && S_ISDIR(status->st_mode) && kChosen[i].valid != nullptr)
      is_sound = add_seed(i, corpus) && is_sound;
  }
  require(is_sound);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size == 0 || data[0] >= kChosen.size()) return 0;
  try {
    kChosen[data[0]].parse(std::as_bytes(std::span{data + 1, size - 1}));
  } catch (const Error&) {
    return 0;
  }
  return 0;
}

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t most);

/// A disk or a tar stream is made of sectors, which a change of length would all shift. So most
/// mutations of those overwrite a few bytes, at a place that is in use.
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t most, unsigned seed) {
  constexpr std::size_t kWindow = 16;
  std::minstd_rand random{seed};
  const bool has_sectors =
      size > kSectorBytes && data[0] < kChosen.size() && kChosen[data[0]].valid == nullptr;
  if (!has_sectors || random() % 16 == 0) return LLVMFuzzerMutate(data, size, most);
  const auto any_place = [&] { return std::span{data + 1 + random() % (size - kWindow), kWindow}; };
  std::span<std::uint8_t> place = any_place();
  // Structures have some zeros, where file data has none and padding has nothing else.
  for (int tries = 0; tries < 4 && std::ranges::count(place, 0) % std::ssize(place) == 0; ++tries)
    place = any_place();
  LLVMFuzzerMutate(place.data(), place.size(), place.size());
  return size;
}
