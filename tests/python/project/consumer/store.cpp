// Calls into each library that shardwell::store brings with it.

#include <openssl/crypto.h>
#include <xxhash.h>
#include <zstd.h>
#include <boost/version.hpp>

#include <cstdio>

int main() {
  std::printf("%u %u %u %d\n", OPENSSL_version_major(), XXH_versionNumber(), ZSTD_versionNumber(),
              BOOST_VERSION);
}
