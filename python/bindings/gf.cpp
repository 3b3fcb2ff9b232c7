#include "support.hpp"

namespace shardwell::python {

void register_gf(py::module_ /*module*/) {}

}  // namespace shardwell::python
