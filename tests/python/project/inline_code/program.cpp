#include <cstdio>

#include "shared.hpp"

int main() {
  const Derived own;
  const Base& made = make_in_library();
  std::printf("program: %s %s %s\n", own.constructor, own.method(), (*kTable.data())());
  std::printf("library: %s %s %s\n", dynamic_cast<const Derived&>(made).constructor, made.method(),
              (*table_in_library())());
  ++local_static();
  ++per_thread();
  try {
    count_and_throw_in_library();
  } catch (const Base&) {
    std::printf("shared: %d %d %d\n", variable, local_static(), per_thread());
  }
}
