#include "shared.hpp"

const Base& make_in_library() {
  static const Derived derived;
  return derived;
}

const Function* table_in_library() { return kTable.data(); }

void count_and_throw_in_library() {
  ++local_static();
  ++per_thread();
  throw Derived{};
}
