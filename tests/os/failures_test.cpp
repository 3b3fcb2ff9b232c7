// Failures of the system that a store meets too seldom for a test of the store to arrange them.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "shardwell/os/detail/best_effort.hpp"
#include "shardwell/os/detail/exclusive_rename.hpp"
#include "shardwell/os/detail/locale.hpp"
#include "shardwell/os/detail/pending_file.hpp"
#include "shardwell/os/detail/shared_library.hpp"
#include "store/fixtures.hpp"

namespace shardwell::testing {
namespace {

TEST(TryValue, DoesNotTakeCancellingForAFailure) {
  EXPECT_THROW(detail::try_value([]() -> int { throw Cancelled{}; }), Cancelled);
}

TEST(CharacterSet, NamesALocaleThatIsMissing) {
  EXPECT_THAT([] { const detail::CharacterSet set{"absent"}; },
              ThrowsMessage<IoError>(HasSubstr("cannot load the locale absent")));
}

TEST(SharedLibrary, NamesAFunctionThatIsMissing) {
  const detail::SharedLibrary library{"libm.so.6", ""};
  EXPECT_THAT([&] { return library.find("absent_function"); },
              ThrowsMessage<Error>(HasSubstr("absent_function")));
}

TEST(RenameByClaim, WritesNothingIfAnotherClaimCannotBeRevoked) {
  const Scratch scratch;
  write_file(scratch / "own", "data");
  write_file(scratch / "rival.shardwell-claim", "other");
  fs::create_directory(scratch / "rival");
  EXPECT_THAT([&] { detail::rename_by_claim(scratch / "own", scratch / "file"); },
              ThrowsMessage<IoError>(HasSubstr("rival: Is a directory")));
  EXPECT_FALSE(fs::exists(scratch / "file"));
  EXPECT_FALSE(fs::exists(scratch / "own.shardwell-claim"));
}

TEST(PendingFile, WritesToNoOtherFileThatHasTakenItsTemporaryName) {
  const Scratch scratch;
  fs::create_directory(scratch / "out");
  write_file(scratch / "other", "other");
  detail::PendingFile pending{scratch / "out/file"};
  pending.close();
  fs::rename(scratch / "other", fs::directory_iterator{scratch / "out"}->path());
  EXPECT_THAT([&] { pending.reopen(); },
              ThrowsMessage<IoError>(HasSubstr("its temporary file was replaced")));
}

}  // namespace
}  // namespace shardwell::testing
