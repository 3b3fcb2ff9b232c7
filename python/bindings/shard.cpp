#include "support.hpp"

namespace shardwell::python {

void register_shard(py::module_ /*module*/) {}

}  // namespace shardwell::python
