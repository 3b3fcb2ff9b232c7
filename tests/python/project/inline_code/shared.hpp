#pragma once

// Inline code that tells whether the copy that runs was optimised, and state that must be shared.

#include <array>
#include <exception>

#ifdef __OPTIMIZE__
#define COPY "optimised"
#else
#define COPY "plain"
#endif

using Function = const char* (*)();

inline const char* function() { return COPY; }

inline constexpr std::array<Function, 1> kTable{function};

struct Base : std::exception {
  [[nodiscard]] virtual const char* method() const = 0;
};

struct Derived : Base {
  Derived() { constructor = function(); }
  [[nodiscard]] const char* method() const override { return COPY; }
  const char* constructor = nullptr;
};

inline int variable = 0;

inline int& local_static() {
  static int count = ++variable;  // Counts how often it is initialised, too.
  return count;
}

inline int& per_thread() {
  thread_local int count = 0;
  return count;
}

const Base& make_in_library();
const Function* table_in_library();
void count_and_throw_in_library();
