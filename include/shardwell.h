// shardwell's C99 interface. Link with `pkg-config --libs shardwell`, or to shardwell::c in CMake.
// docs/guides/c.md is its guide. These rules hold throughout:
//
// - A function that can fail returns an sw_status, and sw_last_error() then says why. No exception
//   escapes, so C++ that is built with -fno-exceptions may use it too.
// - A handle comes from a function that ends in _new or _open, which sets it to NULL on failure.
//   Its _free or _close function accepts NULL. A handle may outlive those that it was made from.
// - Every buffer is the caller's, and is not used after the call returns, unless that is stated.
// - A pointer may be NULL if its length is zero, or where that is stated. Any other NULL gives
//   SW_INVALID_ARGUMENT or, from a function that returns no status, zero or NULL.
// - A list is returned in an array of `capacity` elements, and its length in `*count`. If it does
//   not fit, only `*count` is set, and the status is SW_BUFFER_TOO_SMALL.
// - A pointer to options may be NULL. That, like a member that is zero, means the default.
// - Many threads may use one handle at once, unless it is an sw_workspace or an sw_splitter.
// - A callback returns SW_OK to go on. Any other status ends the call, which then returns it. A
//   callback must not leave by longjmp, and a thread must not be cancelled during a call.

#ifndef SHARDWELL_H
#define SHARDWELL_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#if defined(__GNUC__) && !defined(_WIN32)
#pragma GCC visibility push(default)
#endif

// ---- Statuses and the library ----

/// SW_OK, or the kind of a failure. Later releases may add kinds.
typedef int sw_status;
enum {
  SW_OK = 0,
  SW_INVALID_ARGUMENT = 1,  ///< The call makes no sense. Nothing was changed.
  SW_UNRECOVERABLE = 2,     ///< Too few good blocks, shards or chunks are left.
  SW_NOT_FOUND = 3,         ///< There is no such content, object or file.
  SW_FORMAT_ERROR = 4,      ///< Stored bytes are damaged, or are of a newer format.
  SW_IO_ERROR = 5,          ///< The system, or a callback, could not read or write.
  SW_CONFLICT = 6,          ///< Another writer got in the way. Do it again.
  SW_CANCELLED = 7,         ///< A callback asked to stop.
  SW_OUT_OF_MEMORY = 8,
  SW_BUFFER_TOO_SMALL = 9,  ///< The length that is needed has been set.
  SW_UNSUPPORTED = 10,      ///< The library was built without this part. See sw_has_store().
  SW_ERROR = 11             ///< Any other failure.
};

/// The message of this thread's latest failure, or "". It is valid until this thread's next one.
const char* sw_last_error(void);
/// The name of a status, such as "SW_NOT_FOUND".
const char* sw_status_name(sw_status status);
/// The version of the library, such as "0.1.0".
const char* sw_version(void);
/// Whether shards, the chunk store and profiles were built in. They need Linux and some libraries.
int sw_has_store(void);
/// Gives the name of the instruction set in use, such as "avx2". SHARDWELL_ISA can choose it.
sw_status sw_active_isa(const char** name);

/// Receives bytes, which are valid only during the call.
typedef sw_status (*sw_bytes_fn)(void* context, const void* bytes, size_t size_bytes);
/// Receives a name, which is valid only during the call.
typedef sw_status (*sw_name_fn)(void* context, const char* name);

// ---- Galois fields ----

/// GF(2^4), GF(2^8), GF(2^16) or GF(2^32), and one way of computing in it.
typedef struct sw_field sw_field;

/// Creates GF(2^width). `backend` is a name such as "log", or NULL for the SIMD kernels.
/// `polynomial` includes its highest term, as in 0x11D, or is zero for the default.
sw_status sw_field_new(unsigned width, const char* backend, uint64_t polynomial, sw_field** field);
void sw_field_free(sw_field* field);
/// The number of bits in an element.
unsigned sw_field_width(const sw_field* field);

/// Arithmetic on elements. The sum of two is their XOR. Dividing by zero is SW_INVALID_ARGUMENT.
sw_status sw_field_mul(const sw_field* field, uint32_t a, uint32_t b, uint32_t* result);
sw_status sw_field_div(const sw_field* field, uint32_t a, uint32_t b, uint32_t* result);
sw_status sw_field_inv(const sw_field* field, uint32_t a, uint32_t* result);
sw_status sw_field_pow(const sw_field* field, uint32_t a, uint64_t exponent, uint32_t* result);

/// Sets `out` to `in` times `constant`. They are whole little-endian words, and may be the same.
sw_status sw_field_multiply(const sw_field* field, const void* in, uint32_t constant, void* out,
                            size_t size_bytes);
/// Adds `in` times `constant` to `out`.
sw_status sw_field_multiply_add(const sw_field* field, const void* in, uint32_t constant, void* out,
                                size_t size_bytes);

/// A matrix over a field, compiled for multiplying blocks.
typedef struct sw_matrix sw_matrix;

/// `entries` has `rows` times `columns` elements, row by row.
sw_status sw_matrix_new(const sw_field* field, const uint32_t* entries, size_t rows, size_t columns,
                        sw_matrix** matrix);
void sw_matrix_free(sw_matrix* matrix);
/// Sets each output r to the sum of entry (r, c) times input c. No output may overlap another
/// block.
sw_status sw_matrix_apply(const sw_matrix* matrix, const void* const* in, size_t in_count,
                          void* const* out, size_t out_count, size_t block_bytes);

// ---- Erasure codes ----

/// An erasure code. Blocks 0 to k-1 of a stripe are its data, and the other m of n its parity.
///
/// The blocks of one call have `block_bytes` each, which is a multiple of sw_code_word_bytes(), at
/// any alignment. No block that is written may overlap another. Up to 256 blocks,
/// sw_code_encode(), sw_plan_execute() and sw_workspace_repair() allocate nothing, except working
/// memory for a code that runs as an FFT.
typedef struct sw_code sw_code;

/// Creates the code that `spec` names, such as "rs:10+4" or "rs:10+4,matrix=isal-cauchy".
sw_status sw_code_new(const char* spec, sw_code** code);
/// The same, computing with the backend of `field`, which must be the field of the spec.
sw_status sw_code_new_in_field(const char* spec, const sw_field* field, sw_code** code);
void sw_code_free(sw_code* code);

/// The canonical spec. It is valid as long as the handle.
const char* sw_code_spec(const sw_code* code);
size_t sw_code_k(const sw_code* code);
size_t sw_code_m(const sw_code* code);
size_t sw_code_n(const sw_code* code);
/// The length of a block is a multiple of this.
size_t sw_code_word_bytes(const sw_code* code);
/// The code survives the loss of any `*distance` - 1 blocks.
sw_status sw_code_distance(const sw_code* code, size_t* distance);
/// Lists the coefficients of the parity, row by row: m rows of k, or for `less` a row and a column
/// for each sub-block.
sw_status sw_code_parity_matrix(const sw_code* code, uint32_t* entries, size_t capacity,
                                size_t* count);

/// Computes the m parity blocks of k data blocks.
sw_status sw_code_encode(const sw_code* code, const void* const* data, size_t data_count,
                         void* const* parity, size_t parity_count, size_t block_bytes);
/// Adds data block `index` to the parity. From zeros, adding each once, in any order, encodes. A
/// parity block that does not cover this block may be NULL.
sw_status sw_code_accumulate(const sw_code* code, size_t index, const void* block,
                             void* const* parity, size_t parity_count, size_t block_bytes);
/// Updates the parity for a change of data block `index`, without reading the other data. The rule
/// for NULL is that of sw_code_accumulate().
sw_status sw_code_update(const sw_code* code, size_t index, const void* old_block,
                         const void* new_block, void* const* parity, size_t parity_count,
                         size_t block_bytes);

/// Sets `*result` to whether the blocks that are not in `lost` determine all the data.
sw_status sw_code_can_recover(const sw_code* code, const size_t* lost, size_t lost_count,
                              int* result);
/// Rebuilds the blocks in `lost` from the others of the n `blocks`, in place. If they do not
/// suffice, it gives SW_UNRECOVERABLE and writes nothing.
sw_status sw_code_repair(const sw_code* code, void* const* blocks, size_t block_count,
                         size_t block_bytes, const size_t* lost, size_t lost_count);
/// Sets `*result` to whether the n `blocks` satisfy the parity. Those in `lost` may be NULL.
sw_status sw_code_verify(const sw_code* code, const void* const* blocks, size_t block_count,
                         size_t block_bytes, const size_t* lost, size_t lost_count, int* result);
/// Finds the blocks that are wrong, rebuilds them and those in `lost`, and lists them in `wrong`,
/// whose `capacity` must be at least m. The result is certain if twice their number, plus the
/// number lost, is below the distance.
sw_status sw_code_correct(const sw_code* code, void* const* blocks, size_t block_count,
                          size_t block_bytes, const size_t* lost, size_t lost_count, size_t* wrong,
                          size_t capacity, size_t* count);

// ---- Repair plans ----

/// The cheapest way to rebuild some blocks. It serves any number of stripes.
typedef struct sw_plan sw_plan;

typedef struct sw_plan_options {
  const size_t* unavailable;  ///< Blocks that must not be read, and need not be rebuilt.
  size_t unavailable_count;
  const double* costs;  ///< The cost of reading each of the n blocks. By default they are equal.
  size_t cost_count;
} sw_plan_options;

/// Consecutive bytes of one block.
typedef struct sw_range {
  size_t block;
  size_t offset;
  size_t size_bytes;
} sw_range;

/// Plans the repair of the blocks in `lost`, or gives SW_UNRECOVERABLE.
sw_status sw_plan_new(const sw_code* code, const size_t* lost, size_t lost_count,
                      const sw_plan_options* options, sw_plan** plan);
void sw_plan_free(sw_plan* plan);

/// Lists the blocks to read, in ascending order. There are fewer than n.
sw_status sw_plan_reads(const sw_plan* plan, size_t* blocks, size_t capacity, size_t* count);
/// Lists the blocks that it rebuilds, in the order in which they were asked for.
sw_status sw_plan_rebuilds(const sw_plan* plan, size_t* blocks, size_t capacity, size_t* count);
/// Lists the bytes that it needs of each block that it reads. Only `less` needs less than all.
sw_status sw_plan_ranges(const sw_plan* plan, size_t block_bytes, sw_range* ranges, size_t capacity,
                         size_t* count);

/// Rebuilds the blocks. `in` is in the order of sw_plan_reads(), and `out` of sw_plan_rebuilds().
sw_status sw_plan_execute(const sw_plan* plan, const void* const* in, size_t in_count,
                          void* const* out, size_t out_count, size_t block_bytes);
/// The same, but each of `in` holds only the bytes of its range.
sw_status sw_plan_execute_ranges(const sw_plan* plan, const void* const* in, size_t in_count,
                                 void* const* out, size_t out_count, size_t block_bytes);

/// Memory in which to plan, for one thread that meets new losses in every stripe, as with packets.
typedef struct sw_workspace sw_workspace;

sw_status sw_workspace_new(const sw_code* code, sw_workspace** workspace);
void sw_workspace_free(sw_workspace* workspace);
/// Like sw_code_repair(). The blocks in `unavailable` are missing but not wanted, and may be NULL.
sw_status sw_workspace_repair(sw_workspace* workspace, void* const* blocks, size_t block_count,
                              size_t block_bytes, const size_t* lost, size_t lost_count,
                              const size_t* unavailable, size_t unavailable_count);

// ---- The chunker ----

/// Cuts bytes where their content says, so that an edit changes only the chunks near it. The cuts
/// are the same on every CPU and in every release.
typedef struct sw_chunker sw_chunker;

/// The ways to cut.
enum {
  SW_CHUNKER_DEFAULT = 0,
  SW_CHUNKER_GEAR = 1,    ///< Where a rolling hash is below a threshold.
  SW_CHUNKER_FIXED = 2,   ///< At multiples of the mean size.
  SW_CHUNKER_MINIMUM = 3  ///< Where a hash of the last few bytes is least. The default.
};

/// `mean_bytes` is from 1 KiB to 1 MiB, or zero for 12 KiB. `algorithm` is an SW_CHUNKER_ constant.
sw_status sw_chunker_new(size_t mean_bytes, int algorithm, sw_chunker** chunker);
void sw_chunker_free(sw_chunker* chunker);
/// No chunk is longer than this.
size_t sw_chunker_max_bytes(const sw_chunker* chunker);
/// Gives the length of the first chunk of `bytes`. Unless they reach the end of their stream, there
/// must be at least sw_chunker_max_bytes() of them.
sw_status sw_chunker_cut(const sw_chunker* chunker, const void* bytes, size_t size_bytes,
                         size_t* chunk_bytes);
/// Lists the end offset of each chunk of `bytes`, which are a whole stream. Every chunk but the
/// last has at least half the mean size.
sw_status sw_chunker_cuts(const sw_chunker* chunker, const void* bytes, size_t size_bytes,
                          size_t* ends, size_t capacity, size_t* count);

/// Cuts a stream that arrives in pieces, as the chunker would cut the whole. After a failure of a
/// callback or of memory, it can only be freed.
typedef struct sw_splitter sw_splitter;

sw_status sw_splitter_new(const sw_chunker* chunker, sw_splitter** splitter);
void sw_splitter_free(sw_splitter* splitter);
/// Appends `bytes` to the stream, and calls `take` with each chunk whose end is now certain.
sw_status sw_splitter_write(sw_splitter* splitter, const void* bytes, size_t size_bytes,
                            sw_bytes_fn take, void* context);
/// Calls `take` with each chunk that is left. The next write starts another stream.
sw_status sw_splitter_finish(sw_splitter* splitter, sw_bytes_fn take, void* context);

// Everything below gives SW_UNSUPPORTED unless sw_has_store().

// ---- Shards ----
//
// An object of any length becomes n shards that describe and check themselves.

typedef struct sw_shard_options {
  /// 16 bytes that are never given to other content. By default the content decides the id.
  const uint8_t* object_id;
  size_t block_bytes;    ///< Each block has its own checksum. The default is at most 4 KiB.
  size_t segment_bytes;  ///< The most that lies in the data shards as one slice each: 64 MiB.
  /// Parity inside each shard, such as 62 and 2, which repairs a bad sector. By default, none.
  size_t inner_data_blocks;
  size_t inner_parity_blocks;
  int sign;  ///< Whether each shard ends with its algebraic signature.
} sw_shard_options;

/// Gives the length of each shard of an object of `size_bytes`.
sw_status sw_shard_bytes(const sw_code* code, uint64_t size_bytes, const sw_shard_options* options,
                         uint64_t* shard_bytes);
/// Encodes `data` into n buffers of exactly that length, which overlap neither it nor each other.
sw_status sw_shards_encode(const sw_code* code, const void* data, size_t size_bytes,
                           const sw_shard_options* options, void* const* shards, size_t shard_count,
                           size_t shard_bytes);

/// The shards of one object. It returns only verified bytes, and a bad block costs only itself.
typedef struct sw_shard_set sw_shard_set;

/// One shard, in memory or behind a callback. If both `bytes` and `read` are NULL, it is missing.
typedef struct sw_shard {
  const void* bytes;
  uint64_t size_bytes;
  /// Used if `bytes` is NULL. Fills all of `out` from `offset`, and is called by many threads at
  /// once. SW_CANCELLED and SW_OUT_OF_MEMORY end the call. After any other failure, the other
  /// shards are used instead.
  sw_status (*read)(void* context, uint64_t offset, void* out, size_t size_bytes);
  void* context;
} sw_shard;

typedef struct sw_object_info {
  uint8_t id[16];
  uint64_t size_bytes;   ///< The length of the object.
  uint64_t shard_bytes;  ///< The length of each shard.
  const char* spec;      ///< That of the code. It is valid as long as the set.
  size_t k;
  size_t n;
} sw_object_info;

/// Opens shards in any order. Duplicates and those of other objects are ignored. The bytes and
/// contexts must last as long as the set, but the array need not.
sw_status sw_shard_set_open(const sw_shard* shards, size_t shard_count, sw_shard_set** set);
void sw_shard_set_free(sw_shard_set* set);
/// Describes the object. It gives SW_UNRECOVERABLE if the shards are clearly too few to hold it.
sw_status sw_shard_set_info(const sw_shard_set* set, sw_object_info* info);
/// Fills `out` with the object's bytes from `offset`. After a failure its contents are undefined.
sw_status sw_shard_set_read(const sw_shard_set* set, uint64_t offset, void* out, size_t size_bytes);
/// Reads every shard in full, and lists the positions that have no flawless shard. Sets
/// `*recoverable` to whether the whole object can be read.
sw_status sw_shard_set_check(const sw_shard_set* set, size_t* faulty, size_t capacity,
                             size_t* count, int* recoverable);
/// Writes the shard at `position` as it was encoded, reading only what the repair needs. `out` may
/// be the damaged shard itself.
sw_status sw_shard_set_rebuild(const sw_shard_set* set, size_t position, void* out,
                               size_t shard_bytes);

// ---- The chunk store ----

/// Deduplicated, compressed content under its *name*, which is its SHA-256 in hexadecimal. Threads
/// and processes may share the storage. Every byte that is read is verified. The child of a fork
/// may go on using a handle, but does not inherit its unflushed puts.
typedef struct sw_chunk_store sw_chunk_store;

enum {
  SW_NAME_BYTES = 65,     ///< The room for a name and its NUL.
  SW_CHUNK_ID_BYTES = 32  ///< A chunk's id is the SHA-256 of its bytes.
};

/// A new store saves the first four. In one that exists, zero means the saved value.
typedef struct sw_chunk_store_options {
  size_t chunk_bytes;        ///< The mean size of a chunk.
  int chunker;               ///< An SW_CHUNKER_ constant.
  int compression;           ///< zstd's level from 1 to 19, or -1 for none.
  int deltas;                ///< 1 keeps near-copies as differences, as by default. -1 does not.
  size_t threads;            ///< By default, one for each core.
  uint64_t memory_bytes;     ///< For the index and the caches: at least 16 MiB, by default 512.
  const char* cache_folder;  ///< Where to keep the index. By default, each handle builds it anew.
} sw_chunk_store_options;

/// Storage of your own: objects with names such as "a" or "a/b/c". Each function must be safe to
/// call from many threads, and must see the changes that were finished before it began. Return
/// SW_NOT_FOUND only for an object that is certainly absent, and SW_IO_ERROR for other failures.
typedef struct sw_backing {
  void* context;
  /// Stores or replaces an object, atomically, and durably on return.
  sw_status (*put)(void* context, const char* name, const void* bytes, size_t size_bytes);
  /// Fills all of `out` from `offset`, or fails.
  sw_status (*get)(void* context, const char* name, uint64_t offset, void* out, size_t size_bytes);
  sw_status (*size)(void* context, const char* name, uint64_t* size_bytes);
  /// Calls `visit(visitor, name)` for each object and folder directly in `folder`, without the
  /// prefix. The top level is "", and an absent folder is empty.
  sw_status (*list)(void* context, const char* folder, sw_name_fn visit, void* visitor);
  /// Deletes an object, durably on return. An absent one is no failure.
  sw_status (*remove)(void* context, const char* name);
  int is_remote;  ///< Whether each call is a network round trip.
} sw_backing;

/// Opens the store in `folder`, and first makes it if it is absent.
sw_status sw_chunk_store_open(const char* folder, const sw_chunk_store_options* options,
                              sw_chunk_store** store);
/// The same in `backing`, which is copied. Its context is used until the store and all its contents
/// are closed, or else until the program has exited.
sw_status sw_chunk_store_open_backing(const sw_backing* backing,
                                      const sw_chunk_store_options* options,
                                      sw_chunk_store** store);
/// Flushes, and frees the handle whatever the status is.
sw_status sw_chunk_store_close(sw_chunk_store* store);

/// Stores `bytes` and writes their name. They are durable after a flush, and are kept until they
/// have been released once for each put.
sw_status sw_chunk_store_put(sw_chunk_store* store, const void* bytes, size_t size_bytes,
                             char name[SW_NAME_BYTES]);
/// Writes up to `capacity` bytes to `out`, and their number to `*count`, which is zero at the end.
typedef sw_status (*sw_read_fn)(void* context, void* out, size_t capacity, size_t* count);
/// Like sw_chunk_store_put() for all that `read` gives, in bounded memory.
sw_status sw_chunk_store_put_stream(sw_chunk_store* store, sw_read_fn read, void* context,
                                    char name[SW_NAME_BYTES]);
/// Makes every put so far durable. If it fails, some are lost, and later flushes and
/// sw_chunk_store_close() fail too until those have been put again.
sw_status sw_chunk_store_flush(sw_chunk_store* store);

/// Copies the whole content to `out`, and sets `*count` to its length.
sw_status sw_chunk_store_get(const sw_chunk_store* store, const char* name, void* out,
                             size_t capacity, size_t* count);
/// Passes the content to `sink`, in order, on this thread and in bounded memory.
sw_status sw_chunk_store_get_to(const sw_chunk_store* store, const char* name, sw_bytes_fn sink,
                                void* context);
sw_status sw_chunk_store_contains(const sw_chunk_store* store, const char* name, int* result);
/// Calls `visit` with the name of all that is kept, in ascending order.
sw_status sw_chunk_store_names(const sw_chunk_store* store, sw_name_fn visit, void* context);

/// One chunk of some content.
typedef struct sw_chunk {
  uint8_t id[SW_CHUNK_ID_BYTES];
  uint64_t offset;
  uint64_t size_bytes;
} sw_chunk;

/// Lists the chunks of the content, without reading their bytes.
sw_status sw_chunk_store_chunks(const sw_chunk_store* store, const char* name, sw_chunk* chunks,
                                size_t capacity, size_t* count);
/// Lists, once each, those of `ids` that the store lacks. Both lists are ids back to back, and
/// their lengths count ids.
sw_status sw_chunk_store_missing(const sw_chunk_store* store, const uint8_t* ids, size_t id_count,
                                 uint8_t* missing, size_t capacity, size_t* count);
/// Points `*bytes` at the chunk with this id. They must last until it is next called, or the put
/// returns.
typedef sw_status (*sw_supply_fn)(void* context, const uint8_t* id, const void** bytes,
                                  size_t* size_bytes);
/// Stores the content that consists of the chunks `ids`, asking `supply` for those that it lacks.
sw_status sw_chunk_store_put_chunks(sw_chunk_store* store, const uint8_t* ids, size_t id_count,
                                    sw_supply_fn supply, void* context, char name[SW_NAME_BYTES]);

/// Undoes one put, durably.
sw_status sw_chunk_store_release(sw_chunk_store* store, const char* name);

typedef struct sw_gc_options {
  double max_unused;      ///< The share of the store that may stay unused: 0.05. Negative for none.
  int64_t grace_seconds;  ///< How long unfinished puts are spared: 3600. Negative for not at all.
  int dry_run;            ///< Only estimates, and changes nothing.
} sw_gc_options;

/// Frees the space that no content needs. `freed_bytes` may be NULL.
sw_status sw_chunk_store_gc(sw_chunk_store* store, const sw_gc_options* options,
                            int64_t* freed_bytes);

/// Content that is open for reading at any offset.
typedef struct sw_content sw_content;

sw_status sw_content_open(const sw_chunk_store* store, const char* name, sw_content** content);
void sw_content_free(sw_content* content);
uint64_t sw_content_size_bytes(const sw_content* content);
/// Reads from `offset`. `*count` is less than `size_bytes` only at the end of the content.
sw_status sw_content_read(const sw_content* content, uint64_t offset, void* out, size_t size_bytes,
                          size_t* count);

// ---- Tuning profiles ----

/// The kernels and backends that measured best on one model of CPU. They change only speed.
typedef struct sw_profile sw_profile;

typedef struct sw_tune_options {
  const char* const* specs;  ///< The codes to tune. By default, some common ones.
  size_t spec_count;
  const size_t* block_bytes;  ///< The lengths to tune for. By default, from packets to 8 MiB.
  size_t block_bytes_count;
  const unsigned* widths;  ///< The fields whose backends are compared. By default, none.
  size_t width_count;
  double seconds;  ///< The time to aim for. The default is 40.
} sw_tune_options;

/// Measures this CPU, on the calling thread. Nothing is installed or saved.
sw_status sw_profile_new(const sw_tune_options* options, sw_profile** profile);
/// Reads the profile at `path`, or for NULL the user's, which `shardwell tune` saves. It gives
/// SW_NOT_FOUND if there is none.
sw_status sw_profile_open(const char* path, sw_profile** profile);
void sw_profile_free(sw_profile* profile);
/// Makes every code of this process use the profile, which must be of this CPU. Safe while other
/// threads encode.
sw_status sw_profile_install(const sw_profile* profile);
/// Writes the profile to `path`, or for NULL as the user's. Those of other CPUs there are kept.
sw_status sw_profile_save(const sw_profile* profile, const char* path);
/// Gives the name of the best backend for sw_field_new(), with its NUL. `workload` is a name such
/// as "uniform", or NULL for "region".
sw_status sw_profile_backend(const sw_profile* profile, unsigned width, const char* workload,
                             char* backend, size_t capacity, size_t* count);

#if defined(__GNUC__) && !defined(_WIN32)
#pragma GCC visibility pop
#endif
#ifdef __cplusplus
}
#endif

#endif
