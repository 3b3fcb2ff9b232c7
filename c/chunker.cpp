// sw_chunker and sw_splitter.

#include "shardwell/dedup/chunker.hpp"

#include <cstddef>
#include <optional>
#include <string>

#include "arguments.hpp"
#include "handles.hpp"

using namespace shardwell;
using namespace shardwell::c;

struct sw_chunker {
  Chunker value;
};

struct sw_splitter {
  ChunkSplitter value;
  bool is_broken = false;

  /// Runs `step`, unless an earlier one was cut short and so left chunks out.
  template <class Step>
  void run(const Step& step) {
    if (is_broken) detail::refuse({"this splitter's stream has failed. Free it, and start again"});
    is_broken = true;
    step(value);
    is_broken = false;
  }
};

std::optional<ChunkAlgorithm> c::chunk_algorithm(int constant) {
  if (constant == SW_CHUNKER_DEFAULT) return std::nullopt;
  if (constant == SW_CHUNKER_GEAR) return ChunkAlgorithm::kGear;
  if (constant == SW_CHUNKER_FIXED) return ChunkAlgorithm::kFixed;
  if (constant == SW_CHUNKER_MINIMUM) return ChunkAlgorithm::kMinimum;
  detail::refuse({std::to_string(constant), " is not an SW_CHUNKER_ constant"});
}

sw_status sw_chunker_new(size_t mean_bytes, int algorithm, sw_chunker** chunker) {
  return create(chunker, "chunker", [&] {
    return Chunker{mean_bytes == 0 ? Chunker::kDefaultMeanBytes : mean_bytes,
                   chunk_algorithm(algorithm).value_or(ChunkFormat{}.chunker)};
  });
}

void sw_chunker_free(sw_chunker* chunker) { delete chunker; }

size_t sw_chunker_max_bytes(const sw_chunker* chunker) {
  return chunker == nullptr ? 0 : chunker->value.max_bytes();
}

sw_status sw_chunker_cut(const sw_chunker* chunker, const void* bytes, size_t size_bytes,
                         size_t* chunk_bytes) {
  return guard([&] {
    const Chunker& self = need(chunker, "chunker").value;
    need(chunk_bytes, "chunk_bytes") = self.cut(bytes_of(bytes, size_bytes, "bytes"));
  });
}

sw_status sw_chunker_cuts(const sw_chunker* chunker, const void* bytes, size_t size_bytes,
                          size_t* ends, size_t capacity, size_t* count) {
  return guard([&] {
    const Chunker& self = need(chunker, "chunker").value;
    ListResult{ends, capacity, count, "ends"}.set(self.cuts(bytes_of(bytes, size_bytes, "bytes")));
  });
}

sw_status sw_splitter_new(const sw_chunker* chunker, sw_splitter** splitter) {
  return create(splitter, "splitter",
                [&] { return ChunkSplitter{need(chunker, "chunker").value}; });
}

void sw_splitter_free(sw_splitter* splitter) { delete splitter; }

sw_status sw_splitter_write(sw_splitter* splitter, const void* bytes, size_t size_bytes,
                            sw_bytes_fn take, void* context) {
  return guard([&] {
    const Block piece = bytes_of(bytes, size_bytes, "bytes");
    const auto receiver = bytes_receiver(take, context, "take");
    need(splitter, "splitter").run([&](ChunkSplitter& self) { self.write(piece, receiver); });
  });
}

sw_status sw_splitter_finish(sw_splitter* splitter, sw_bytes_fn take, void* context) {
  return guard([&] {
    const auto receiver = bytes_receiver(take, context, "take");
    need(splitter, "splitter").run([&](ChunkSplitter& self) { self.finish(receiver); });
  });
}
