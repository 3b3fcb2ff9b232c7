#include "support.hpp"

namespace shardwell::python {

void register_store(py::module_ /*module*/) {}

}  // namespace shardwell::python
