#pragma once

// The handles and settings that more than one source file uses.

#include <optional>

#include "shardwell/codes/code.hpp"
#include "shardwell/dedup/format.hpp"
#include "shardwell/gf/any_field.hpp"

struct sw_code {
  shardwell::Code value;
};

struct sw_field {
  shardwell::gf::AnyField value;
};

namespace shardwell::c {

/// The algorithm that an SW_CHUNKER_ constant names, or nothing for the default.
std::optional<ChunkAlgorithm> chunk_algorithm(int constant);

}  // namespace shardwell::c
