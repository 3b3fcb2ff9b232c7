// Binds the work on fragments for shardwell.compat.pyeclib, which checks the other arguments and
// gives the errors pyeclib's classes.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string_view>
#include <vector>

#include "blocks.hpp"
#include "pyeclib/backend.hpp"
#include "pyeclib/header.hpp"
#include "pyeclib/stripe.hpp"
#include "support.hpp"

namespace shardwell::python::pyeclib {
namespace {

/// Like liberasurecode, this looks at the environment on each call.
Checksums checksums_of(std::uint8_t type) {
  const char* const variable = std::getenv("LIBERASURECODE_WRITE_LEGACY_CRC");
  const std::string_view setting = variable == nullptr ? "" : variable;
  return {type, setting.empty() || setting == "0" ? &Crc::standard() : &Crc::legacy()};
}

PinnedBlocks<Block> pin(py::handle list) {
  PinnedBlocks<Block> pinned{list, {"fragments", "a fragment"}};
  if (pinned.blocks().empty()) throw InvalidArgument{"no fragment was given"};
  return pinned;
}

py::list encode(const Backend& backend, py::handle data, std::uint8_t checksum_type) {
  const Borrowed input{data, "the data"};
  const Code& code = backend.code();
  const std::size_t payload_bytes = backend.payload_bytes(input.bytes().size());
  const OutputBlocks fragments{py::none{}, code.n(), kHeaderBytes + payload_bytes};
  const Checksums checksums = checksums_of(checksum_type);
  {
    const ReleaseUnlessBrief release{code.k(), code.m(), payload_bytes};
    backend.encode(input.bytes(), fragments.blocks(), checksums);
  }
  return fragments.objects();
}

py::object decode(const Backend& backend, py::handle fragments, bool is_strict) {
  const PinnedBlocks<Block> given = pin(fragments);
  Stripe stripe{backend, given.blocks()};
  const NewBytes object{stripe.object_bytes()};
  {
    const ReleaseUnlessBrief release{given.blocks().size(), 1, stripe.payload_bytes()};
    is_strict ? stripe.accept_sound() : stripe.accept_all();
    stripe.decode(object.contents);
  }
  return object.object;
}

/// `wanted` ascends, and may have repeats. A fragment that was given is returned as it is.
py::list reconstruct(const Backend& backend, py::handle fragments, const IndexList& wanted,
                     std::uint8_t checksum_type) {
  const PinnedBlocks<Block> given = pin(fragments);
  Stripe stripe{backend, given.blocks()};
  stripe.accept_all();
  py::list result;
  IndexList lost;
  std::vector<MutableBlock> made;
  std::vector<MutableBlock> payloads;
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    if (i != 0 && wanted[i] == wanted[i - 1]) {
      result.append(result[i - 1]);
    } else if (const auto index = stripe.find(wanted[i])) {
      result.append(given.objects()[*index]);
    } else {
      const NewBytes fragment{kHeaderBytes + stripe.payload_bytes()};
      result.append(fragment.object);
      lost.push_back(wanted[i]);
      made.push_back(fragment.contents);
      payloads.push_back(fragment.contents.subspan(kHeaderBytes));
    }
  }
  const Checksums checksums = checksums_of(checksum_type);
  {
    const ReleaseUnlessBrief release{backend.code().k(), lost.size(), stripe.payload_bytes()};
    stripe.rebuild(lost, payloads);
    for (std::size_t i = 0; i < lost.size(); ++i) {
      backend.finish(made[i], lost[i], stripe.object_bytes(), checksums);
    }
  }
  return result;
}

/// Returns a fragment's metadata in this machine's byte order, with its payload's verdict.
py::object metadata_of(py::handle fragment) {
  const Borrowed input{fragment, "a fragment"};
  Metadata metadata = read_header(input.bytes());
  if (metadata.checksum_type == kCrc32) {
    const ReleaseUnlessBrief release{1, 1, input.bytes().size()};
    metadata.checksum_mismatch = payload_is_damaged(input.bytes(), metadata) ? 1 : 0;
  }
  const NewBytes packed{Metadata::kBytes};
  metadata.visit(FieldWriter{packed.contents.data()});
  return packed.object;
}

/// Each of `list` is a result of metadata_of().
void check_metadata(const Backend& backend, py::handle list) {
  const PinnedBlocks<Block> given = pin(list);
  std::vector<Metadata> all;
  for (const Block packed : given.blocks()) {
    if (packed.size() < Metadata::kBytes) {
      throw FormatError{
          detail::join({"a fragment's metadata must have ", Metadata::kBytes, " bytes"})};
    }
    all.emplace_back().visit(FieldReader{packed.data()});
    backend.check_belongs(all.back(), all.front().object_bytes);
  }
}

void bind(py::module_& module) {
  py::register_local_exception<BadChecksum>(module, "BadChecksum");
  py::class_<Backend>(module, "Backend")
      .def(py::init<Code, std::uint8_t, std::uint32_t>())
      .def("encode", encode)
      .def("decode", decode)
      .def("reconstruct", reconstruct)
      .def("check_metadata", check_metadata);
  module.def("metadata_of", metadata_of);
  module.attr("HEADER_BYTES") = kHeaderBytes;
  module.attr("LIBRARY_VERSION") = kLibraryVersion;
}

}  // namespace
}  // namespace shardwell::python::pyeclib

void shardwell::python::register_fragments(py::module_ module) { pyeclib::bind(module); }
