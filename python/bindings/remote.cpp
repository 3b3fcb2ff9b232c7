// Binds what all remote devices share: the parser of their URLs, and the runner of their requests.

#include <cstddef>
#include <cstdint>
#include <future>
#include <memory>
#include <string>
#include <utility>

#include "shardwell/device/detail/request_runner.hpp"
#include "shardwell/device/detail/url.hpp"
#include "shardwell/os/detail/per_process.hpp"
#include "shared_object.hpp"
#include "support.hpp"

namespace shardwell::python {
namespace remote_bindings {

/// How the Python thread that makes an attempt reports its end to the thread that waits.
class Attempt {
 public:
  void answered(std::size_t read_bytes) { end_.set_value(read_bytes); }
  void failed(int number, Text cause) {
    end_.set_exception(std::make_exception_ptr(detail::TransientError{cause, number}));
  }

  /// Calls `start(attempt)` and waits for the end, or until `watch` throws. Python's clients cannot
  /// be interrupted, so `start` must do the work on another thread, which may then be abandoned.
  static std::size_t make(const SharedObject& start, detail::Watch& watch) {
    const auto attempt = std::make_shared<Attempt>();
    std::future<std::size_t> end = attempt->end_.get_future();
    start.with_gil([&](py::handle function) { function(attempt); });
    while (end.wait_for(detail::kWatchInterval) != std::future_status::ready) watch.check();
    return end.get();
  }

 private:
  std::promise<std::size_t> end_;
};

using Runner = detail::PerProcess<detail::RequestRunner>;

std::unique_ptr<Runner> make_runner(py::object start_probe, double timeout_seconds,
                                    std::size_t parallel) {
  const auto probe = [start = SharedObject{std::move(start_probe)}](detail::Watch& watch) {
    Attempt::make(start, watch);
  };
  const detail::RunnerOptions options{probe, timeout_seconds, parallel, check_signals};
  return std::make_unique<Runner>(
      [options](const auto*) { return std::make_shared<detail::RequestRunner>(options); });
}

/// Returns None once an attempt is answered, or the errno and the cause if the runner gives up.
py::object run(const Runner& runner, py::object start, std::uint64_t size_bytes, bool is_read) {
  const SharedObject shared{std::move(start)};
  const auto request = [&](detail::Watch& watch) { return Attempt::make(shared, watch); };
  try {
    without_gil([&] {
      if (is_read) return runner.get().read(request, size_bytes);
      runner.get().run(request, size_bytes);
    });
  } catch (const detail::TransientError& error) {
    return py::make_tuple(error.number(), to_text(detail::cause_of(error)));
  }
  return py::none{};
}

py::tuple parse_url(Text text) {
  const detail::DeviceUrl url = detail::parse_device_url(text);
  py::dict options;
  for (const auto& [key, value] : url.options) options[to_text(key)] = to_text(value);
  return py::make_tuple(url.protocol, to_text(url.path), options, url.timeout_seconds);
}

}  // namespace remote_bindings

void register_remote(py::module_ module) {
  using remote_bindings::Attempt;
  using remote_bindings::Runner;
  py::class_<Attempt, std::shared_ptr<Attempt>>{module, "Attempt"}
      .def("answered", &Attempt::answered)
      .def("failed", &Attempt::failed);
  py::class_<Runner>{module, "RequestRunner"}
      .def(py::init(&remote_bindings::make_runner))
      .def("run", &remote_bindings::run)
      .def("lag_seconds", [](const Runner& self) { return self.get().lag_seconds(); });
  module.def("parse_url", &remote_bindings::parse_url);
}

}  // namespace shardwell::python
