#include "shardwell/gf/simd.hpp"
#include "simd/program/check.hpp"

bool is_right_in_other_file() {
  return is_right<shardwell::gf::Simd<8>>() && is_right<shardwell::gf::Simd<32>>();
}
