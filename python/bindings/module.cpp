// The entry point of the extension, shardwell._core. Its type stubs are in python/shardwell/_core.

#include "shardwell/shard/info.hpp"
#include "support.hpp"

namespace shardwell::python {
namespace {

#ifdef SHARDWELL_WITHOUT_STORE

constexpr bool kWithStore = false;

/// `Code` has methods for shards in every build, so their submodule exists and refuses each use.
void register_system_parts(py::module_& module) {
  py::module_ shard = module.def_submodule("shard");
  shard.attr("SEGMENT_BYTES") = ShardOptions{}.segment_bytes;
  shard.def("__getattr__", [](Text name) {
    if (name.starts_with('_')) throw py::attribute_error{name};
    const py::object error = py::module_::import("shardwell._errors")
                                 .attr("needs_store")("the self-checking shard format",
                                                      "For raw blocks, use Code.encode_blocks");
    py::set_error(py::type::handle_of(error), error);
    throw py::error_already_set{};
  });
}

#else

constexpr bool kWithStore = true;

/// Defines the submodules that need Linux or the store's libraries.
void register_system_parts(py::module_& module) {
  register_files(module.def_submodule("files"));
  register_tune(module.def_submodule("tune"));
  register_plan(module.def_submodule("plan"));
  register_simulate(module.def_submodule("simulate"));
  register_shard(module.def_submodule("shard"));
  register_content(module.def_submodule("content"));
  register_store(module.def_submodule("store"));
  register_membership(module.def_submodule("membership"));
  register_volume(module.def_submodule("volume"));
  register_healing(module.def_submodule("healing"));
  register_browser(module.def_submodule("browser"));
  register_keys(module.def_submodule("keys"));
  register_store_images(module.def_submodule("images"));
  register_store_users(module.def_submodule("users"));
  register_store_tar(module.def_submodule("tar"));
  register_store_multicast(module.def_submodule("multicast"));
  register_store_device(module.def_submodule("device"));
  register_remote(module.def_submodule("remote"));
  register_vault(module.def_submodule("vault"));
}

#endif

}  // namespace
}  // namespace shardwell::python

PYBIND11_MODULE(_core, module) {
  using namespace shardwell::python;
  module.attr("WITH_STORE") = kWithStore;
  register_errors(module);
  register_quantity(module.def_submodule("quantity"));
  register_simd(module.def_submodule("simd"));
  register_gf(module.def_submodule("gf"));
  register_codes(module.def_submodule("codes"));
  register_shamir(module.def_submodule("shamir"));
  register_fragments(module.def_submodule("fragments"));
  register_analysis(module.def_submodule("analysis"));
  register_chunker(module.def_submodule("chunker"));
  register_system_parts(module);
}
