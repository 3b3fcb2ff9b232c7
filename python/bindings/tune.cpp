#include "support.hpp"

namespace shardwell::python {

void register_tune(py::module_ /*module*/) {}

}  // namespace shardwell::python
