#include "support.hpp"

namespace shardwell::python {

void register_shamir(py::module_ /*module*/) {}

}  // namespace shardwell::python
