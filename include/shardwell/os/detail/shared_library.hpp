#pragma once

// Calls into a shared library that is loaded on first use, and so need not be linked.

#include <dlfcn.h>

#include <string>

#include "shardwell/core/error.hpp"

namespace shardwell::detail {

/// A shared library that stays loaded until the process ends.
class SharedLibrary {
 public:
  /// Throws Error if it cannot be loaded. The message is the cause, followed by `advice`.
  SharedLibrary(const char* file_name, const std::string& advice)
      : handle_{::dlopen(file_name, RTLD_NOW | RTLD_LOCAL)} {
    if (handle_ == nullptr) throw Error{std::string{::dlerror()} + ". " + advice};
  }

  /// Returns the address of `symbol`. Throws Error if the library has none of that name.
  [[nodiscard]] void* find(const char* symbol) const {
    void* const address = ::dlsym(handle_, symbol);
    if (address == nullptr) throw Error{::dlerror()};
    return address;
  }

 private:
  void* handle_;
};

template <class Signature>
class LibraryFunction;

/// A C function of a SharedLibrary. Nothing checks that the signature is the function's own.
template <class Result, class... Arguments>
class LibraryFunction<Result(Arguments...)> {
 public:
  LibraryFunction(const SharedLibrary& library, const char* symbol)
      : function_{reinterpret_cast<Result (*)(Arguments...)>(library.find(symbol))} {}

  Result operator()(Arguments... arguments) const { return function_(arguments...); }

 private:
  Result (*function_)(Arguments...);
};

}  // namespace shardwell::detail
