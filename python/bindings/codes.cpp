#include "support.hpp"

namespace shardwell::python {

void register_codes(py::module_ /*module*/) {}

}  // namespace shardwell::python
