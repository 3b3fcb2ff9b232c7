#pragma once

// Galois fields: every backend, by type and by name. It takes several seconds to compile, so a
// program that uses one backend does better to include that backend's header.

#include "shardwell/gf/any_field.hpp"
#include "shardwell/gf/backends.hpp"
#include "shardwell/gf/carryless.hpp"
#include "shardwell/gf/composite.hpp"
#include "shardwell/gf/field.hpp"
#include "shardwell/gf/log_table.hpp"
#include "shardwell/gf/matrix.hpp"
#include "shardwell/gf/polynomial.hpp"
#include "shardwell/gf/product_table.hpp"
#include "shardwell/gf/region_map.hpp"
#include "shardwell/gf/scalar.hpp"
#include "shardwell/gf/shift_add.hpp"
#include "shardwell/gf/simd.hpp"
