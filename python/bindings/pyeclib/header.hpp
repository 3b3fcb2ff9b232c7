#pragma once

// The 80 bytes that liberasurecode puts in front of each fragment's payload: 59 bytes of metadata,
// a magic number, the library's version, a checksum of the metadata, and zeros. The numbers are in
// the byte order of the machine that wrote them.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <type_traits>

#include "crc.hpp"
#include "shardwell/codes/detail/message.hpp"
#include "shardwell/core/bytes.hpp"
#include "shardwell/core/error.hpp"

namespace shardwell::python::pyeclib {

inline constexpr std::size_t kHeaderBytes = 80;
inline constexpr std::uint32_t kLibraryVersion = 0x010800;
/// The value of Metadata::checksum_type for a payload that has a Crc.
inline constexpr std::uint8_t kCrc32 = 2;

enum class ByteOrder : bool { kOurs, kOpposite };

/// Reads the fields of a record one after another. The caller has checked its length.
struct FieldReader {
  template <class... Fields>
  void operator()(Fields&... fields) {
    (read(fields), ...);
  }

  template <class Field>
  void read(Field& field) {
    std::memcpy(&field, at, sizeof field);
    at += sizeof field;
    if (std::is_integral_v<Field> && order == ByteOrder::kOpposite) {
      std::ranges::reverse(std::as_writable_bytes(std::span{&field, 1}));
    }
  }

  const std::byte* at;
  ByteOrder order = ByteOrder::kOurs;
};

/// Writes them, in this machine's byte order.
struct FieldWriter {
  template <class... Fields>
  void operator()(const Fields&... fields) {
    ((std::memcpy(at, &fields, sizeof fields), at += sizeof fields), ...);
  }

  std::byte* at;
};

struct Metadata {
  static constexpr std::size_t kBytes = 59;

  /// Passes the fields to a FieldReader or a FieldWriter, in their stored order.
  template <class Visitor>
  void visit(Visitor visitor) {
    visitor(position, payload_bytes, backend_metadata_bytes, object_bytes, checksum_type, checksum,
            checksum_rest, checksum_mismatch, backend_id, backend_version);
  }

  std::uint32_t position = 0;
  std::uint32_t payload_bytes = 0;
  std::uint32_t backend_metadata_bytes = 0;
  std::uint64_t object_bytes = 0;
  std::uint8_t checksum_type = 0;
  std::uint32_t checksum = 0;
  std::array<std::byte, 28> checksum_rest{};
  std::uint8_t checksum_mismatch = 0;
  std::uint8_t backend_id = 0;
  std::uint32_t backend_version = 0;
};

inline constexpr std::uint32_t kFragmentMagic = 0x0B0C5ECC;

/// Throws FormatError unless `fragment` starts with an intact header.
inline Metadata read_header(Block fragment) {
  constexpr std::uint32_t kFirstVersionWithChecksum = 0x010200;
  if (fragment.size() < kHeaderBytes) {
    throw FormatError{detail::join({"a fragment has a header of ", kHeaderBytes,
                                    " bytes, but this one has ", fragment.size()})};
  }
  for (const ByteOrder order : {ByteOrder::kOurs, ByteOrder::kOpposite}) {
    std::uint32_t magic = 0;
    std::uint32_t version = 0;
    std::uint32_t checksum = 0;
    FieldReader{&fragment[Metadata::kBytes], order}(magic, version, checksum);
    if (magic != kFragmentMagic || version == 0) continue;
    if (version >= kFirstVersionWithChecksum &&
        !Crc::matches(checksum, fragment.first(Metadata::kBytes))) {
      throw FormatError{"a fragment's header is damaged: it fails its checksum"};
    }
    Metadata metadata;
    metadata.visit(FieldReader{fragment.data(), order});
    return metadata;
  }
  throw FormatError{"this is not a fragment, or its header is damaged"};
}

/// Writes the header of `fragment`, whose payload is in place. Takes any checksum with `crc`.
inline void write_header(Metadata metadata, const Crc& crc, MutableBlock fragment) {
  if (metadata.checksum_type == kCrc32) metadata.checksum = crc.of(fragment.subspan(kHeaderBytes));
  std::memset(fragment.data(), 0, kHeaderBytes);
  metadata.visit(FieldWriter{fragment.data()});
  FieldWriter{&fragment[Metadata::kBytes]}(kFragmentMagic, kLibraryVersion,
                                           crc.of(fragment.first(Metadata::kBytes)));
}

/// Whether the payload, or what there is of it, fails its checksum. False if it has none.
inline bool payload_is_damaged(Block fragment, const Metadata& metadata) {
  const Block rest = fragment.subspan(kHeaderBytes);
  const Block payload = rest.first(std::min<std::size_t>(rest.size(), metadata.payload_bytes));
  return metadata.checksum_type == kCrc32 && !Crc::matches(metadata.checksum, payload);
}

}  // namespace shardwell::python::pyeclib
