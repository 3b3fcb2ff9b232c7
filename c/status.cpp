// Statuses, their messages, and what the library says of itself.

#include "status.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstddef>
#include <exception>
#include <new>
#include <stdexcept>
#include <string>

#include "arguments.hpp"
#include "shardwell/simd/dispatch.hpp"

namespace shardwell::c {
namespace {

/// Fixed in size, so that it can report a lack of memory.
thread_local std::array<char, 2048> last_error{};

}  // namespace

sw_status fail(sw_status status, std::string_view message) noexcept {
  std::size_t size = std::min(message.size(), last_error.size() - 1);
  // A message that is too long is cut between two characters of UTF-8.
  while (size != 0 && size < message.size() && (message[size] & 0xC0) == 0x80) --size;
  last_error[message.copy(last_error.data(), size)] = '\0';
  return status;
}

sw_status fail_with_current_exception() noexcept {
  try {
    throw;
  } catch (const StatusError& error) {
    return fail(error.status(), error.what());
  } catch (const InvalidArgument& error) {
    return fail(SW_INVALID_ARGUMENT, error.what());
  } catch (const Unrecoverable& error) {
    return fail(SW_UNRECOVERABLE, error.what());
  } catch (const NotFound& error) {
    return fail(SW_NOT_FOUND, error.what());
  } catch (const FormatError& error) {
    return fail(SW_FORMAT_ERROR, error.what());
  } catch (const IoError& error) {
    return fail(error.number() == ENOMEM ? SW_OUT_OF_MEMORY : SW_IO_ERROR, error.what());
  } catch (const Conflict& error) {
    return fail(SW_CONFLICT, error.what());
  } catch (const Cancelled& error) {
    return fail(SW_CANCELLED, error.what());
  } catch (const std::bad_alloc&) {
    return fail(SW_OUT_OF_MEMORY, "there is not enough memory");
  } catch (const std::length_error&) {
    return fail(SW_OUT_OF_MEMORY, "that needs more memory than can be addressed");
  } catch (const std::exception& error) {
    return fail(SW_ERROR, error.what());
  } catch (...) {
    return fail(SW_ERROR, "a callback threw an exception");
  }
}

void check_callback(sw_status status, const char* action, std::string_view object) {
  if (status == SW_OK) return;
  const std::string message =
      detail::join({"the callback to ", action, object.empty() ? "" : " ", object, " returned ",
                    sw_status_name(status), " (", std::to_string(status), ")"});
  // The engine acts on these kinds, so each must arrive as its own exception.
  if (status == SW_NOT_FOUND) throw NotFound{message};
  if (status == SW_IO_ERROR) throw IoError{message, EIO};
  if (status == SW_CANCELLED) throw Cancelled{};
  if (status == SW_OUT_OF_MEMORY) throw std::bad_alloc{};
  throw StatusError{status, message};
}

}  // namespace shardwell::c

using namespace shardwell;
using namespace shardwell::c;

const char* sw_last_error() { return last_error.data(); }

const char* sw_status_name(sw_status status) {
  static constexpr std::array kNames{"SW_OK",
                                     "SW_INVALID_ARGUMENT",
                                     "SW_UNRECOVERABLE",
                                     "SW_NOT_FOUND",
                                     "SW_FORMAT_ERROR",
                                     "SW_IO_ERROR",
                                     "SW_CONFLICT",
                                     "SW_CANCELLED",
                                     "SW_OUT_OF_MEMORY",
                                     "SW_BUFFER_TOO_SMALL",
                                     "SW_UNSUPPORTED",
                                     "SW_ERROR"};
  const auto index = static_cast<std::size_t>(status);
  return index < kNames.size() ? kNames[index] : "an unknown status";
}

const char* sw_version() { return SHARDWELL_VERSION; }

sw_status sw_active_isa(const char** name) {
  // The names are string literals, so each is followed by a NUL.
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage)
  return guard([&] { need(name, "name") = simd::name(simd::active_isa()).data(); });
}
