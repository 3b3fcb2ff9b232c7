// A spec gives the same bytes on every platform. The expected hashes are those of Linux on x86-64,
// where tests/peers and tests/python compare the codes with other libraries.

#include <cstddef>
#include <cstdint>

#include "codes/stripe.hpp"

namespace shardwell::codes_test {
namespace {

struct PinnedCode {
  const char* spec;
  std::uint32_t hash;
};

constexpr PinnedCode kPinnedCodes[] = {
    {"rs:10+4", 0x1586ADD2},
    {"rs:5+3,w=4", 0x65FBCAC1},
    {"rs:5+3,w=16", 0xA08E5D5A},
    {"rs:5+3,w=32", 0x67D31699},
    {"rs:5+3,w=16,layout=planes", 0x7D37DC69},
    {"rs:5+3,w=32,layout=planes", 0x63EDCE48},
    {"rs:5+3,w=16,field=composite", 0xF55C9109},
    {"rs:5+3,w=32,field=composite", 0xDCDDFA35},
    {"rs:6+3,matrix=isal", 0x8825AB52},
    {"rs:6+3,matrix=zfec", 0x038BE847},
    {"rs:6+3,matrix=backblaze", 0x4974D189},
    {"rs:6+3,matrix=isal-cauchy", 0xB28A1E17},
    {"rs:6+3,matrix=jerasure", 0xBBFE73FD},
    {"rs:6+3,matrix=leopard", 0xEEFEEC47},
    {"rs:6+3,matrix=leopard,w=16", 0x1F1A4101},
    {"rs:6+3,matrix=rs-simd", 0x1F1A4101},
    {"rs:100+40", 0xE30C666E},
    {"rs:300+60", 0xCCE9DA57},
    {"raid6:6", 0xDB931B23},
    {"mirror:3", 0xF2373D45},
    {"lrc:12+4,groups=2", 0x3517092B},
    {"less:10+4", 0xC23BA5B4},
    {"chain:15,d=3", 0x159EA0A5},
    {"stepped:15,d=3", 0xFA8EAF76},
    {"hd:15,d=4", 0x234CEF88},
    {"spc:9", 0x6CBE65B7},
    {"rdp:16", 0x2F49A525},
    {"evenodd:20", 0xF733E4D3},
    {"xcode:15", 0x4998C496},
    {"star:20", 0x204FBD45},
    {"xor:5,parity=7/11/29", 0xF1C33B69},
    {"matrix:3+2,rows=1.1.1/1.2.4", 0xBC79D8DB},
};

std::uint32_t add_to_fnv1a(std::uint32_t hash, Block bytes) {
  for (const std::byte byte : bytes)
    hash = (hash ^ std::to_integer<std::uint32_t>(byte)) * 16777619U;
  return hash;
}

TEST(EveryPlatform, GivesTheSameParityAndSignatures) {
  for (const auto& [spec, expected] : kPinnedCodes) {
    const Code code{spec};
    const Stripe stripe{code, 70 * code.word_bytes()};
    std::uint32_t hash = 2166136261U;
    for (const Block block : stripe.view()) hash = add_to_fnv1a(hash, block);
    hash = add_to_fnv1a(hash, Signer{code}.sign(stripe.blocks.back()));
    EXPECT_EQ(hash, expected) << spec;
  }
}

}  // namespace
}  // namespace shardwell::codes_test
