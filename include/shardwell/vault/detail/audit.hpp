#pragma once

// Checking the archives against each other and the index, and repairing what is wrong.

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "shardwell/codes/signature.hpp"
#include "shardwell/core/progress.hpp"
#include "shardwell/vault/detail/index.hpp"
#include "shardwell/vault/detail/rebuild.hpp"

namespace shardwell::detail::vault {

class Auditor {
 public:
  Auditor(Archives& archives, bool repair)
      : archives_{&archives},
        code_{archives.shape.code()},
        signer_{code_},
        challenge_{shuffled(archives.shape.block_bytes())},
        repair_{repair} {}

  VaultAudit run(const Index& index, Progress& progress) {
    const std::vector<FileRecord> files = index.files(archives_->shape);
    std::map<StripeId, Vouched> stripes;
    archives_->list_each([&](const Archive&, const std::vector<StripeId>& listed) {
      for (const StripeId& stripe : listed) stripes.try_emplace(stripe);
    });
    for (const Intent& intent : index.doomed()) {
      for (const StripeId& stripe : intent.stripes)
        report_.leftover_stripes += stripes.erase(stripe);
    }
    for (const FileRecord& file : files) {
      for (const auto& shard : file.shards) {
        if (shard) stripes[shard->stripe][shard->archive] = shard->digest;
      }
    }
    report_.missing = archives_->missing();
    report_.bad_blocks.resize(code_.n());
    progress.expect(stripes.size());
    for (const auto& [stripe, vouched] : stripes) {
      check(stripe, vouched);
      progress.advance(1);
    }
    for (const FileRecord& file : files) {
      const auto is_left = [&](const ShardRef& ref) {
        return !gone_.contains({ref.stripe, ref.archive});
      };
      if (!file.is_readable(archives_->shape.layout, is_left)) report_.lost.push_back(file.name);
    }
    return report_;
  }

 private:
  /// The digests that the index has for a stripe, by archive.
  using Vouched = std::map<std::size_t, Digest>;

  /// All that leaves an archive in an audit.
  struct Answer {
    Buffer signature{};
    Digest digest{};
    bool is_shard = false;
  };

  /// A fixed signature is easy to forge, so each audit has the bytes signed in a new random order.
  /// That order is the same for all archives, so their signatures still make a stripe.
  [[nodiscard]] std::optional<Answer> ask(const Archive& archive, const StripeId& stripe) const {
    if (archive.device) archive.device->uncache(Archive::name_of(stripe));
    const std::optional<Buffer> block = archive.read(stripe);
    if (!block) return std::nullopt;
    Buffer mixed(block->size());
    std::byte* to = mixed.data();
    const std::byte* from = block->data();
    for (const std::size_t place : challenge_) *to++ = from[place];
    return Answer{signer_.sign(mixed), digest_as<Digest>(*block),
                  ShardHead::decode(*block).has_value()};
  }

  void check(const StripeId& stripe, const Vouched& vouched) {
    std::vector<Answer> answers(code_.n());
    std::vector<std::size_t> lost;
    for (std::size_t i = 0; i < code_.n(); ++i) {
      std::optional<Answer> answer = ask(archives_->all[i], stripe);
      if (answer && (!vouched.contains(i) || vouched.at(i) == answer->digest)) {
        answers[i] = std::move(*answer);
      } else {
        lost.push_back(i);
      }
    }
    if (lost.size() > code_.m() && vouched.empty()) {
      ++report_.leftover_stripes;
      return;
    }
    ++report_.stripes;
    bool disputed = lost.size() < code_.m() && !find_liars(answers, vouched, lost);
    for (const std::size_t i : lost) {
      if (archives_->all[i].device) ++report_.bad_blocks[i];
    }
    if (disputed) ++report_.disputed_stripes;
    if (disputed && repair_ && lost.empty()) {
      lost = spare_blocks(answers, vouched);
      disputed = lost.empty();
    }
    if (!mend(stripe, vouched, lost) || disputed) ++report_.damaged_stripes;
  }

  /// Adds the archives that the signatures convict to `lost`. False if they still disagree.
  bool find_liars(const std::vector<Answer>& answers, const Vouched& vouched,
                  std::vector<std::size_t>& lost) const {
    std::vector<Block> signatures(answers.size());
    for (std::size_t i = 0; i < answers.size(); ++i) signatures[i] = answers[i].signature;
    if (signer_.verify(signatures, lost)) return true;
    try {
      const std::vector<std::size_t> liars = signer_.locate_corruption(signatures, lost);
      if (std::ranges::any_of(liars, [&](std::size_t i) { return vouched.contains(i); })) {
        return false;
      }
      lost.insert(lost.end(), liars.begin(), liars.end());
      return true;
    } catch (const Unrecoverable&) {
      return false;
    }
  }

  /// If the index vouches for every shard of a disputed stripe, a pad or parity is wrong, and it
  /// does not matter which: computing any m of them anew makes it a stripe again.
  [[nodiscard]] std::vector<std::size_t> spare_blocks(const std::vector<Answer>& answers,
                                                      const Vouched& vouched) const {
    std::vector<std::size_t> spare;
    for (std::size_t i = 0; i < answers.size(); ++i) {
      if (vouched.contains(i)) continue;
      if (answers[i].is_shard || vouched.empty()) return {};
      if (spare.size() < code_.m()) spare.push_back(i);
    }
    return spare;
  }

  /// Whether the archives that are present now have good blocks for all of `lost`.
  bool mend(const StripeId& stripe, const Vouched& vouched, const std::vector<std::size_t>& lost) {
    bool whole = true;
    for (const std::size_t i : lost) {
      const Archive& archive = archives_->all[i];
      if (lost.size() > code_.m()) gone_.insert({stripe, i});
      if (!archive.device) continue;
      if (!repair_ || lost.size() > code_.m()) {
        whole = false;
        continue;
      }
      const std::optional<Buffer> block = rebuild_block(*archives_, code_, stripe, i, lost);
      if (block && (!vouched.contains(i) || vouched.at(i) == digest_as<Digest>(*block))) {
        archive.write(stripe, *block);
        ++report_.repaired_blocks;
      } else {
        gone_.insert({stripe, i});
        whole = false;
      }
    }
    return whole;
  }

  Archives* archives_;
  Code code_;
  Signer signer_;
  std::vector<std::size_t> challenge_;
  bool repair_;
  VaultAudit report_;
  std::set<std::pair<StripeId, std::size_t>> gone_;  // Blocks that parity cannot give.
};

}  // namespace shardwell::detail::vault
