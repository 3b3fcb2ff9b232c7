#pragma once

// The backends by name, for binding files that should not instantiate all of them again.

#include <string>

#include "shardwell/gf/any_field.hpp"
#include "shardwell/gf/field.hpp"

namespace shardwell::python {

/// gf::make_field with the default polynomial.
gf::AnyField field_named(unsigned width, const std::string& name,
                         gf::Layout layout = gf::Layout::kStandard);

}  // namespace shardwell::python
