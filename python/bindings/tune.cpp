#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/tune.hpp"
#include "support.hpp"

namespace shardwell::python {
namespace {

py::list comparisons_as_tuples(const std::vector<tune::Comparison>& comparisons) {
  py::list cases;
  for (const auto& [label, measurements, chosen] : comparisons) {
    py::list rows;
    for (const auto& [name, speed, eligible] : measurements) {
      rows.append(py::make_tuple(name, speed, eligible));
    }
    cases.append(py::make_tuple(label, rows, chosen));
  }
  return cases;
}

py::tuple run_tuner(std::optional<std::vector<unsigned>> widths,
                    std::optional<std::vector<std::string>> codes,
                    std::vector<std::size_t> block_bytes, double seconds,
                    const py::object& observer) {
  tune::Options options{.block_bytes = std::move(block_bytes), .seconds = seconds};
  if (widths) options.widths = std::move(*widths);
  if (codes) options.codes = std::move(*codes);
  const tune::Report report =
      run_watched(observer, [&](Progress& progress) { return tune::run(options, &progress); });
  return py::make_tuple(report.profile, comparisons_as_tuples(report.backends),
                        comparisons_as_tuples(report.kernels));
}

/// Returns the profile or None, and the warning or None. Paths are bytes, and so are warnings.
py::tuple load_tuning_profile(const std::optional<std::string>& path) {
  py::object warning = py::none();
  const tune::Warn warn = [&](const std::string& message) { warning = py::bytes{message}; };
  const auto profile = path ? tune::load_profile(*path, warn) : tune::load_user_profile(warn);
  return py::make_tuple(profile, warning);
}

}  // namespace

void register_tune(py::module_ module) {
  py::class_<tune::Profile>{module, "Profile"}
      .def_readonly("cpu", &tune::Profile::cpu)
      .def_property_readonly("isa", [](const tune::Profile& self) { return simd::name(self.isa); })
      .def("backend",
           [](const tune::Profile& self, unsigned width, const std::string& workload) {
             gf::detail::check_width(width);
             return self.backend(width, tune::parse_workload(workload));
           })
      .def("install", &tune::install)
      .def("save", &tune::save_profile, py::call_guard<py::gil_scoped_release>{});

  module.attr("DEFAULT_SECONDS") = tune::Options{}.seconds;
  module.def("empty_profile", [] { return tune::Profile{}; });
  module.def("run", &run_tuner);
  module.def("load", &load_tuning_profile);
  module.def("isa_is_forced", &simd::isa_is_forced);
  module.def("profile_path", []() -> std::optional<py::bytes> {
    if (const auto path = tune::profile_path()) return py::bytes{*path};
    return std::nullopt;
  });
}

}  // namespace shardwell::python
