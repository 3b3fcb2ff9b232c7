// Binds the queries about instruction sets.

#include <string_view>
#include <vector>

#include "shardwell/simd/dispatch.hpp"
#include "support.hpp"

namespace shardwell::python {

void register_simd(py::module_ module) {
  module.def("active_isa", [] { return simd::name(simd::active_isa()); });
  module.def("available_isas", [] {
    std::vector<std::string_view> names;
    for (const simd::Isa isa : simd::available_isas()) names.push_back(simd::name(isa));
    return names;
  });
}

}  // namespace shardwell::python
