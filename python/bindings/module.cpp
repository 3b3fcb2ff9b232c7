// The entry point of the extension, shardwell._core. Its type stubs are in python/shardwell/_core.

#include "support.hpp"

PYBIND11_MODULE(_core, module) {
  using namespace shardwell::python;
  register_errors(module);
  register_quantity(module.def_submodule("quantity"));
  register_files(module.def_submodule("files"));
  register_simd(module.def_submodule("simd"));
  register_gf(module.def_submodule("gf"));
  register_codes(module.def_submodule("codes"));
  register_shamir(module.def_submodule("shamir"));
  register_tune(module.def_submodule("tune"));
  register_analysis(module.def_submodule("analysis"));
  register_plan(module.def_submodule("plan"));
  register_simulate(module.def_submodule("simulate"));
  register_shard(module.def_submodule("shard"));
  register_content(module.def_submodule("content"));
  register_chunker(module.def_submodule("chunker"));
  register_store(module.def_submodule("store"));
  register_membership(module.def_submodule("membership"));
  register_volume(module.def_submodule("volume"));
  register_healing(module.def_submodule("healing"));
  register_browser(module.def_submodule("browser"));
  register_keys(module.def_submodule("keys"));
  register_store_images(module.def_submodule("images"));
  register_store_users(module.def_submodule("users"));
  register_store_device(module.def_submodule("device"));
  register_remote(module.def_submodule("remote"));
  register_vault(module.def_submodule("vault"));
}
