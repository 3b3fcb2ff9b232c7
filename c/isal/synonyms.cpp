// The names that ISA-L has for each instruction set. Here each is the plain function.
//
// That includes names which ISA-L exports but does not declare. When this library is preloaded, the
// real one may call them, and none of its kernels must be given our tables.

#include <isa-l/erasure_code.h>
#include <isa-l/raid.h>

// NOLINTBEGIN(bugprone-macro-parentheses)

#define FOR_CLASSIC_SETS(DEFINE) DEFINE(sse) DEFINE(avx) DEFINE(avx2) DEFINE(avx512)
#define FOR_GFNI_SETS(DEFINE) DEFINE(avx2_gfni) DEFINE(avx512_gfni)

#define CODING(set)                                                                               \
  void ec_encode_data_##set(int size, int k, int rows, unsigned char* tables, unsigned char** in, \
                            unsigned char** out) {                                                \
    ec_encode_data(size, k, rows, tables, in, out);                                               \
  }                                                                                               \
  void ec_encode_data_update_##set(int size, int k, int rows, int column, unsigned char* tables,  \
                                   unsigned char* in, unsigned char** out) {                      \
    ec_encode_data_update(size, k, rows, column, tables, in, out);                                \
  }                                                                                               \
  void gf_vect_dot_prod_##set(int size, int k, unsigned char* tables, unsigned char** in,         \
                              unsigned char* out) {                                               \
    gf_vect_dot_prod(size, k, tables, in, out);                                                   \
  }                                                                                               \
  void gf_vect_mad_##set(int size, int k, int column, unsigned char* tables, unsigned char* in,   \
                         unsigned char* out) {                                                    \
    gf_vect_mad(size, k, column, tables, in, out);                                                \
  }

#define ENCODE_ROWS(rows, set)                                                                    \
  void gf_##rows##vect_dot_prod_##set(int size, int k, unsigned char* tables, unsigned char** in, \
                                      unsigned char** out) {                                      \
    ec_encode_data(size, k, rows, tables, in, out);                                               \
  }
#define UPDATE_ROWS(rows, set)                                                       \
  void gf_##rows##vect_mad_##set(int size, int k, int column, unsigned char* tables, \
                                 unsigned char* in, unsigned char** out) {           \
    ec_encode_data_update(size, k, rows, column, tables, in, out);                   \
  }
#define ROWS(rows, set) ENCODE_ROWS(rows, set) UPDATE_ROWS(rows, set)
#define UP_TO_SIX_ROWS(set) ROWS(2, set) ROWS(3, set) ROWS(4, set) ROWS(5, set) ROWS(6, set)

#define SCALE(set)                                                             \
  int gf_vect_mul_##set(int size, unsigned char* table, void* in, void* out) { \
    return gf_vect_mul(size, table, in, out);                                  \
  }
#define INIT(set)                                                                            \
  void gf_vect_mul_init_##set(unsigned char constant, unsigned char* table) {                \
    gf_vect_mul_init(constant, table);                                                       \
  }                                                                                          \
  void ec_init_tables_##set(int k, int rows, unsigned char* matrix, unsigned char* tables) { \
    ec_init_tables(k, rows, matrix, tables);                                                 \
  }
#define RAID(name, set) \
  int name##_##set(int count, int size, void** blocks) { return name(count, size, blocks); }

// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
CODING(base) FOR_CLASSIC_SETS(CODING) FOR_GFNI_SETS(CODING)
FOR_CLASSIC_SETS(UP_TO_SIX_ROWS) UP_TO_SIX_ROWS(avx512_gfni)
ROWS(2, avx2_gfni) ROWS(3, avx2_gfni) UPDATE_ROWS(4, avx2_gfni) UPDATE_ROWS(5, avx2_gfni)
SCALE(sse) SCALE(avx) SCALE(avx2_gfni)
INIT(base) INIT(gfni)
RAID(xor_gen, base) RAID(xor_gen, sse) RAID(xor_gen, avx) RAID(xor_gen, avx512)
RAID(xor_check, base) RAID(xor_check, sse)
RAID(pq_gen, avx) RAID(pq_gen, avx2) RAID(pq_gen, avx512)
RAID(pq_gen, avx2_gfni) RAID(pq_gen, avx512_gfni)
RAID(pq_check, sse)

int gf_vect_mul_base(int size, unsigned char* table, unsigned char* in, unsigned char* out) {
  return gf_vect_mul(size, table, in, out);
}
// clang-format on
