// The parity of RAID 5 and RAID 6.

#include <isa-l/raid.h>

#include <cstddef>
#include <cstdint>

#include "product.hpp"

namespace shardwell::isal {
namespace {

enum class Action : bool { kWrite, kCheck };

/// Writes or checks the last `rows` of the blocks, which are P or else P and Q.
int parity(Action action, std::size_t rows, int count, int size, void** blocks) {
  if (size < 0) return 1;
  if (size == 0) return 0;
  const std::size_t columns = static_cast<std::size_t>(count) - rows;
  const auto constant = [](std::size_t r, std::size_t c) { return power_of_two(r * c); };
  const Product all{
      constant, rows, columns, blocks, blocks + columns, static_cast<std::size_t>(size)};
  if (action == Action::kCheck) return all.holds() ? 0 : 1;
  all.write();
  return 0;
}

}  // namespace
}  // namespace shardwell::isal

using namespace shardwell::isal;

int xor_gen(int count, int size, void** blocks) {
  return count < 3 ? 1 : parity(Action::kWrite, 1, count, size, blocks);
}

int xor_check(int count, int size, void** blocks) {
  return count < 2 ? 1 : parity(Action::kCheck, 1, count, size, blocks);
}

int pq_gen_base(int count, int size, void** blocks) {
  return count < 4 ? 1 : parity(Action::kWrite, 2, count, size, blocks);
}

int pq_check_base(int count, int size, void** blocks) {
  return count < 4 ? 1 : parity(Action::kCheck, 2, count, size, blocks);
}

int pq_gen(int count, int size, void** blocks) {
  return size % 32 != 0 ? 1 : pq_gen_base(count, size, blocks);
}

int pq_gen_sse(int count, int size, void** blocks) {
  return size % 16 != 0 ? 1 : pq_gen_base(count, size, blocks);
}

int pq_check(int count, int size, void** blocks) {
  return size % 16 != 0 ? 1 : pq_check_base(count, size, blocks);
}
