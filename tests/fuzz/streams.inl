// For parsers.cpp: what comes from other programs, which is tar streams, packets, S3's answers and
// pyeclib's fragments.

/// Gives each tar header its right checksum, which no mutation would find.
Buffer with_tar_checksums(Block stream) {
  constexpr std::size_t kSumAt = 148, kSumBytes = 8;
  std::string bytes{as_text(stream)};
  for (std::size_t at = 0; at + kSectorBytes <= bytes.size(); at += kSectorBytes) {
    if (!tar::is_ustar(std::string_view{bytes}.substr(at))) continue;
    bytes.replace(at + kSumAt, kSumBytes, kSumBytes, ' ');
    unsigned sum = 0;
    for (std::size_t i = 0; i < kSectorBytes; ++i) sum += static_cast<unsigned char>(bytes[at + i]);
    std::snprintf(&bytes[at + kSumAt], kSumBytes, "%06o", sum);
  }
  return text(bytes);
}

void parse_tar(Block bytes) {
  const Buffer stream = with_tar_checksums(bytes);
  Block rest = stream;
  const StreamReader read = [&](MutableBlock out) {
    // An odd size, so that headers come in two pieces.
    const std::size_t count = std::min({rest.size(), out.size(), std::size_t{1999}});
    copy_bytes(rest.first(count), out.first(count));
    rest = rest.subspan(count);
    return count;
  };
  Progress progress;
  tar::Reader reader{read, progress};
  tar::MemberTree tree;
  tar::Origin origin{{}, "", {"sub/*.tmp"}};
  while (const std::optional<tar::Member> member = reader.next()) {
    const std::string name = tar::clean_name(*member);
    require(std::ranges::all_of(split_path(name), is_safe_name));
    tree.add(*member, name);
    origin.admit(*member, name);
    origin.is_left_out(join_path("/", name), member->is_folder());
    if (!member->hard_link.empty() || member->metadata.type != FileType::kFile) continue;
    std::uint64_t size_bytes = 0;
    reader.read_content(
        *member, [&](std::uint64_t hole) { size_bytes += hole; },
        [&](Block data) { size_bytes += data.size(); });
    require(size_bytes == member->size_bytes);
  }
}

const multicast::ImageKeys& image_keys() {
  static const multicast::ImageKeys keys{{}};
  return keys;
}

/// Passes each packet of `bytes`, in which each follows its length, with a right tag.
template <class Take>
void for_each_packet(Block bytes, Take take) {
  struct Raw {
    Block body;
    [[nodiscard]] Buffer encode() const { return to_buffer(body); }
  };
  static const multicast::PacketTags tags{image_keys(), {}};
  for (WireReader in{bytes, "packets"}; !in.done();) take(tags.write(Raw{as_block(in.text())}));
}

/// A data block and a parity block, which together give a piece.
Buffer deliveries() {
  Buffer bytes;
  for (const int index : {0, 3}) {
    const multicast::PieceBlock block{1, 8, static_cast<std::uint16_t>(index), as_block("abcd")};
    WireWriter{bytes}.text(as_text(multicast::Delivery{1, 1, block}.encode()));
  }
  return bytes;
}

void receive_packets(Block bytes) {
  static multicast::StripeCodes codes;
  multicast::Collector collector{image_keys(), {}, 1, 60};
  for (const std::uint32_t piece : {0U, 1U, 2U, 9U}) collector.want(piece);
  double now = 0;
  for_each_packet(bytes, [&](Block packet) {
    if (const auto stripe = collector.receive(packet))
      require(stripe->decode(codes).size() == stripe->shape().packed_bytes);
    if (const auto request = collector.next_request(now += 0.2)) {
      const Block body = Block{*request}.first(request->size() - multicast::PacketTags::kTagBytes);
      require(!failure_of([&] { multicast::Request::decode(body); }));
    }
  });
}

Buffer requests() {
  Buffer bytes;
  const multicast::Request request{.receiver = 1, .run = 1, .needs = {{0, 1}, {1, 9}}};
  WireWriter{bytes}.text(as_text(request.encode()));
  return bytes;
}

/// No request may make the sender fail.
void answer_requests(Block bytes) {
  static const multicast::PackedImage image{
      MemoryFile{text(std::string(3000, 'x'))}.file, {{0, 9}, {9, 2991}}, 1};
  multicast::Sender sender{image, image_keys(), {}, 1};
  double now = 0;
  for_each_packet(bytes, [&](Block packet) {
    require(!failure_of([&] {
      sender.receive(packet, now);
      for (int turn = 0; turn < 3; ++turn) sender.next_packet(now += 0.1);
    }));
  });
}

s3::HttpAnswer s3_answer(Block body) { return {200, "OK", {}, to_buffer(body)}; }

Buffer s3_listing() {
  return text(
      "<ListBucketResult xmlns='a'><IsTruncated>true</IsTruncated><EncodingType>url</EncodingType>"
      "<Contents><Key>top/a+b%20c</Key><Size>12</Size></Contents>"
      "<CommonPrefixes><Prefix>top/d/</Prefix></CommonPrefixes>"
      "<NextContinuationToken>next</NextContinuationToken></ListBucketResult>");
}

void parse_s3_listing(Block bytes) {
  s3::ListPosition position{"last"};
  require(!s3::read_listing(s3_answer(bytes), "top/", position).contains(""));
  require(position.is_at_end || (!position.token.empty() && position.token != "last"));
}

Buffer s3_deletion() {
  return text(
      "<DeleteResult><Error><Key>a</Key><Code>NoSuchKey</Code><Message>SlowDown</Message></Error>"
      "</DeleteResult>");
}

/// Whatever the answer names, only keys that were sent may be tried again.
void parse_s3_deletion(Block bytes) {
  std::vector<std::string> keys{"a", "b"};
  try {
    s3::check_deletion(s3_answer(bytes), keys);
  } catch (const Error&) {
    require(!keys.empty());
    for (const std::string& key : keys) require(key == "a" || key == "b");
    throw;
  }
}

namespace pyeclib = python::pyeclib;

const pyeclib::Backend& fragment_backend() {
  static const pyeclib::Backend backend{Code{"rs:2+2"}, 7, 1};
  return backend;
}

/// Three of four fragments, each after its length. They claim an early version of the library,
/// whose headers have no checksum to stop a mutation.
Buffer fragments() {
  constexpr std::size_t kVersionAt = pyeclib::Metadata::kBytes + 4;
  std::vector<Buffer> made(4, Buffer(pyeclib::kHeaderBytes + 3));
  fragment_backend().encode(as_block("abcde"), as_mutable_blocks(made),
                            {pyeclib::kCrc32, &pyeclib::Crc::standard()});
  Buffer bytes;
  for (Buffer& fragment : std::span{made}.subspan(1)) {
    pyeclib::FieldWriter{&fragment[kVersionAt]}(std::uint32_t{1});
    WireWriter{bytes}.text(as_text(fragment));
  }
  return bytes;
}

void parse_fragments(Block bytes) {
  std::vector<Buffer> copies;  // So that a read past the end of one is noticed.
  WireReader in{bytes, "fragments"};
  do {
    copies.push_back(text(in.text()));
  } while (!in.done());
  const std::vector<Block> given = as_blocks(copies);
  for (const bool is_strict : {true, false}) {
    pyeclib::Stripe stripe{fragment_backend(), given};
    Buffer object(stripe.object_bytes());
    try {
      is_strict ? stripe.accept_sound() : stripe.accept_all();
      stripe.decode(object);
    } catch (const pyeclib::BadChecksum&) {
      continue;
    }
  }
}
