// sw_profile.

#include <cerrno>
#include <cstddef>
#include <string>

#include "arguments.hpp"
#include "shardwell/tune/profile_file.hpp"
#include "shardwell/tune/tuner.hpp"

using namespace shardwell;
using namespace shardwell::c;

struct sw_profile {
  tune::Profile value;
};

namespace {

std::string path_or_users(const char* path) {
  if (path != nullptr) return path;
  if (const auto users = tune::profile_path()) return *users;
  throw NotFound{"this user has no profile: SHARDWELL_PROFILE is none, or HOME is not set"};
}

tune::Options tune_options(const sw_tune_options* options) {
  const sw_tune_options given = or_default(options);
  tune::Options result{
      .widths = vector_of(given.widths, given.width_count, "widths"),
      .block_bytes = vector_of(given.block_bytes, given.block_bytes_count, "block_bytes")};
  if (given.spec_count != 0) result.codes.clear();
  for (const char* spec : array(given.specs, given.spec_count, "specs")) {
    result.codes.emplace_back(text(spec, "specs[i]"));
  }
  if (given.seconds != 0) result.seconds = given.seconds;
  return result;
}

}  // namespace

sw_status sw_profile_new(const sw_tune_options* options, sw_profile** profile) {
  return create(profile, "profile", [&] { return tune::run(tune_options(options)).profile; });
}

sw_status sw_profile_open(const char* path, sw_profile** profile) {
  return create(profile, "profile", [&] {
    const std::string file = path_or_users(path);
    try {
      return tune::read_profile(file);
    } catch (const FormatError& error) {
      throw FormatError{"cannot use the profile " + file + ": " + error.what()};
    } catch (const IoError& error) {
      if (error.number() == ENOENT) throw NotFound{error.what()};
      throw;
    }
  });
}

void sw_profile_free(sw_profile* profile) { delete profile; }

sw_status sw_profile_install(const sw_profile* profile) {
  return guard([&] { tune::install(need(profile, "profile").value); });
}

sw_status sw_profile_save(const sw_profile* profile, const char* path) {
  return guard([&] { tune::save_profile(need(profile, "profile").value, path_or_users(path)); });
}

sw_status sw_profile_backend(const sw_profile* profile, unsigned width, const char* workload,
                             char* backend, size_t capacity, size_t* count) {
  return guard([&] {
    gf::detail::check_width(width);
    const auto kind =
        workload == nullptr ? tune::Workload::kRegion : tune::parse_workload(workload);
    const std::string name = need(profile, "profile").value.backend(width, kind);
    ListResult{backend, capacity, count, "backend"}.set({name.c_str(), name.size() + 1});
  });
}
