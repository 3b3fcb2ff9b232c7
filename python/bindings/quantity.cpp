// Binds the parsers of sizes, shares and durations.

#include "shardwell/core/detail/quantity.hpp"

#include <optional>
#include <string>
#include <utility>

#include "support.hpp"

namespace shardwell::python {

void register_quantity(py::module_ module) {
  module.attr("YEAR_SECONDS") = detail::quantity::kYearSeconds;
  module.def("plain_number", detail::quantity::plain_number);
  module.def("size_bytes", detail::quantity::size_bytes);
  module.def("share", detail::quantity::share);
  module.def("afr", detail::quantity::afr);
  module.def("duration", detail::quantity::duration);
  module.def("bytes_in", detail::quantity::bytes_in);
  module.def("term", [](const std::string& text, const std::string& bare) {
    const auto found = detail::quantity::term(text, bare);
    return found ? std::optional{std::pair{found->number, found->unit}} : std::nullopt;
  });
}

}  // namespace shardwell::python
