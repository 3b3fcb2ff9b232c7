// The extension shardwell._s3, which binds S3Device. It is apart from shardwell._core so that only
// those who use S3 need libcurl, and pay for loading it.

#include <chrono>
#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "../device_methods.hpp"
#include "../shared_object.hpp"
#include "../support.hpp"
#include "shardwell/device/detail/request.hpp"
#include "shardwell/device/s3.hpp"

namespace shardwell::python {
namespace s3_bindings {

/// Calls `Settings.fetch_keys` of shardwell/_remote/s3_settings.py, which says what it returns.
S3Credentials fetch_keys(py::handle function) {
  const py::object keys = function();
  const auto text = [&](const char* name) { return keys.attr(name).cast<std::string>(); };
  if (py::hasattr(keys, "cause")) {
    const int number = keys.attr("number").cast<int>();
    if (keys.attr("may_pass").cast<bool>()) throw detail::TransientError{text("cause"), number};
    throw IoError{text("cause"), number};
  }
  S3Credentials credentials{text("access_key"), text("secret_key"), text("token")};
  // botocore renews temporary keys by its own rules, so it is asked for each request.
  if (keys.attr("are_temporary").cast<bool>()) credentials.expires.emplace();
  return credentials;
}

S3Options options_from(py::handle settings) {
  const auto text = [&](const char* name) { return settings.attr(name).cast<std::string>(); };
  const bool is_in_host = settings.attr("bucket_is_in_host").cast<bool>();
  return {
      .fetch_credentials = [function = SharedObject{settings.attr("fetch_keys")}](
                               Text /*profile*/) { return function.with_gil(fetch_keys); },
      .anonymous = settings.attr("anonymous").cast<bool>(),
      .endpoint = text("endpoint"),
      .region = text("region"),
      .addressing = is_in_host ? S3Addressing::kVirtualHost : S3Addressing::kPath,
      .ca_bundle = text("ca_bundle"),
      .client_certificate = text("client_certificate"),
      .client_key = text("client_key"),
      .proxy = text("proxy"),
      .proxy_ca_bundle = text("proxy_ca_bundle"),
      .headers = settings.attr("headers").cast<std::map<std::string, std::string>>(),
      .check_cancelled = check_signals,
  };
}

void bind_device(const py::module_& module) {
  using Shared = std::shared_ptr<S3Device>;
  py::class_<S3Device, Shared> type{module, "S3Device"};
  type.def(py::init([](Text url, const py::object& settings) {
    return std::make_shared<S3Device>(url, options_from(settings));
  }));
  bind_device_methods(type);
  type.def("get_start", [](const S3Device& self, Text name, std::size_t most_bytes) {
    return py::bytes{as_text(without_gil([&] { return self.get_start(name, most_bytes); }))};
  });
  type.def(
      "remove_many", [](S3Device& self, const Texts& names) { self.remove_many(names); },
      WithoutGil{});
  type.def("keeps_removed", &S3Device::keeps_removed, WithoutGil{});
  type.def("lag_seconds", &S3Device::lag_seconds);
  type.def("capsule", [](const Shared& self) {
    return py::capsule{new std::shared_ptr<Device>{self}, kDeviceCapsule,
                       [](void* held) { delete static_cast<std::shared_ptr<Device>*>(held); }};
  });
}

}  // namespace s3_bindings
}  // namespace shardwell::python

PYBIND11_MODULE(_s3, module) {
  using namespace shardwell::python;
  register_errors(module);
  s3_bindings::bind_device(module);
  // This extension has an InterpreterGuard of its own. It closes with that of shardwell._core,
  // which is after the handlers that flush pending puts.
  py::module_::import("shardwell._core")
      .attr("device")
      .attr("at_close")
      .attr("append")(py::cpp_function{&InterpreterGuard::close, WithoutGil{}});
}
