// Encoding shards, and sw_shard_set.

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <vector>

#include "arguments.hpp"
#include "handles.hpp"
#include "shardwell/shard/encode.hpp"
#include "shardwell/shard/shard_set.hpp"

using namespace shardwell;
using namespace shardwell::c;

struct sw_shard_set {
  ShardSet value;
};

namespace {

ShardOptions shard_options(const sw_shard_options* options) {
  const sw_shard_options given = or_default(options);
  ShardOptions result{.inner_parity = {given.inner_data_blocks, given.inner_parity_blocks},
                      .sign = given.sign != 0};
  if (given.object_id != nullptr) {
    auto& id = result.object_id.emplace().bytes;
    std::memcpy(id.data(), given.object_id, id.size());
  }
  if (given.block_bytes != 0) result.block_bytes = given.block_bytes;
  if (given.segment_bytes != 0) result.segment_bytes = given.segment_bytes;
  return result;
}

class CallbackShard final : public ShardSource {
 public:
  explicit CallbackShard(const sw_shard& shard) noexcept : shard_{shard} {}

  [[nodiscard]] std::uint64_t size_bytes() const override { return shard_.size_bytes; }

  void read(std::uint64_t offset, MutableBlock out) const override {
    // The callback is spared the check.
    if (offset > size_bytes() || out.size() > size_bytes() - offset) {
      throw FormatError{"it ends too early"};
    }
    check_callback(shard_.read(shard_.context, offset, out.data(), out.size()), "read the shard");
  }

 private:
  sw_shard shard_;
};

std::shared_ptr<const ShardSource> source_of(const sw_shard& shard) {
  if (shard.bytes != nullptr) {
    const auto size_bytes = static_cast<std::size_t>(shard.size_bytes);
    return std::make_shared<MemoryShard>(bytes_of(shard.bytes, size_bytes, "bytes"));
  }
  return shard.read == nullptr ? nullptr : std::make_shared<CallbackShard>(shard);
}

}  // namespace

sw_status sw_shard_bytes(const sw_code* code, uint64_t size_bytes, const sw_shard_options* options,
                         uint64_t* shard_bytes) {
  return guard([&] {
    need(shard_bytes, "shard_bytes") =
        shardwell::shard_bytes(need(code, "code").value, size_bytes, shard_options(options));
  });
}

sw_status sw_shards_encode(const sw_code* code, const void* data, size_t size_bytes,
                           const sw_shard_options* options, void* const* shards, size_t shard_count,
                           size_t shard_bytes) {
  return guard([&] {
    const Code& self = need(code, "code").value;
    const Block in = bytes_of(data, size_bytes, "data");
    const Outputs out{shards, shard_count, self.n(), shard_bytes, "shards"};
    detail::check_disjoint({&in, 1}, *out);
    encode_shards_into(self, in, *out, shard_options(options));
  });
}

sw_status sw_shard_set_open(const sw_shard* shards, size_t shard_count, sw_shard_set** set) {
  return create(set, "set", [&] {
    ShardSources sources;
    for (const sw_shard& shard : array(shards, shard_count, "shards")) {
      sources.push_back(source_of(shard));
    }
    return ShardSet{std::move(sources)};
  });
}

void sw_shard_set_free(sw_shard_set* set) { delete set; }

sw_status sw_shard_set_info(const sw_shard_set* set, sw_object_info* info) {
  return guard([&] {
    const ShardSet& self = need(set, "set").value;
    // The caller will allocate this length, and a label can claim any.
    self.require_range(0, self.size_bytes());
    const ObjectInfo& object = self.object();
    need(info, "info") = {{},       object.size_bytes, self.shard_bytes(), object.code.c_str(),
                          object.k, object.n};
    std::memcpy(info->id, object.id.bytes.data(), sizeof info->id);
  });
}

sw_status sw_shard_set_read(const sw_shard_set* set, uint64_t offset, void* out,
                            size_t size_bytes) {
  return guard([&] { need(set, "set").value.read(offset, bytes_of(out, size_bytes, "out")); });
}

sw_status sw_shard_set_check(const sw_shard_set* set, size_t* faulty, size_t capacity,
                             size_t* count, int* recoverable) {
  return guard([&] {
    const ListResult result{faulty, capacity, count, "faulty"};
    int& verdict = need(recoverable, "recoverable");
    const ShardCheck check = need(set, "set").value.check();
    std::ranges::transform(check.faults, result.take(check.faults.size()).begin(),
                           &ShardFault::position);
    verdict = check.recoverable;
  });
}

sw_status sw_shard_set_rebuild(const sw_shard_set* set, size_t position, void* out,
                               size_t shard_bytes) {
  return guard([&] {
    const ShardSet& self = need(set, "set").value;
    const MutableBlock shard = bytes_of(out, shard_bytes, "out");
    if (shard_bytes != self.shard_bytes()) {
      detail::refuse({"these shards have ", self.shard_bytes(), " bytes, not ", shard_bytes});
    }
    // `out` may be a source, whose good blocks must survive a rebuild that fails.
    detail::copy_bytes(self.rebuild(position), shard);
  });
}
