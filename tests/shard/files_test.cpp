#include <cstdlib>
#include <filesystem>

#include "shard/shard_fixtures.hpp"

namespace shardwell::shard_test {
namespace {

class ShardFiles : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_NE(::mkdtemp(folder_.data()), nullptr);
    for (int i = 0; i < 6; ++i) paths_.push_back(path("shard" + std::to_string(i)));
  }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  [[nodiscard]] std::string path(const std::string& name) const { return folder_ + "/" + name; }
  [[nodiscard]] std::size_t file_count() const { return detail::list_folder(folder_).size(); }

  static Buffer load(const std::string& path) { return detail::File::open(path).read_all(1 << 24); }
  static void save(const std::string& path, Block bytes) {
    detail::File::open(path, O_WRONLY | O_CREAT | O_TRUNC).write(bytes);
  }
  void save_shards() const {
    for (std::size_t i = 0; i < 6; ++i) save(paths_[i], stored_.disks[i]->bytes);
  }

  std::string folder_ = testing::TempDir() + "shard-files-XXXXXX";
  std::vector<std::string> paths_;
  Stored stored_{"rs:4+2", 1000, kTiny};
};

TEST_F(ShardFiles, AStreamInAnyPiecesGivesTheShardsOfMemory) {
  for (const std::size_t size : {0U, 1U, 255U, 256U, 257U, 512U, 1000U}) {
    const Buffer data = noise(size);
    ShardFileWriter writer{stored_.code, paths_, IfExists::kOverwrite, kTiny};
    for (std::size_t at = 0, piece = 1; at < size; at += piece, piece *= 5) {
      writer.write(Block{data}.subspan(at, std::min(piece, size - at)));
    }
    EXPECT_EQ(writer.finish().size_bytes, size);
    const auto expected = encode_shards(stored_.code, data, kTiny);
    for (std::size_t i = 0; i < 6; ++i) EXPECT_EQ(load(paths_[i]), expected[i]) << size;
    EXPECT_THROW(writer.write(data), InvalidArgument);
  }
  EXPECT_EQ(file_count(), 6);
}

TEST_F(ShardFiles, DecodesAFileOrARangeOfIt) {
  save(path("in"), stored_.data);
  encode_file(stored_.code, path("in"), paths_, IfExists::kRefuse, kTiny);
  std::filesystem::remove(paths_[0]);
  save(paths_[3], as_block("not a shard"));
  const ShardSet set{file_shards(paths_)};
  decode_file(set, path("all"));
  decode_file(set, path("part"), {.offset = 250, .size_bytes = 300});
  EXPECT_EQ(load(path("all")), stored_.data);
  EXPECT_EQ(load(path("part")), slice(stored_.data, 250, 300));
  ASSERT_EQ(set.rejections().size(), 2);
  EXPECT_THAT(set.rejections()[0].reason, HasSubstr("No such file"));
}

TEST_F(ShardFiles, ADecodeThatFailsLateLeavesTheOldFile) {
  for (std::size_t i = 0; i < 3; ++i) stored_.rot(i, 15);
  save_shards();
  save(path("out"), as_block("old"));
  const ShardSet set{file_shards(paths_)};
  EXPECT_THROW(decode_file(set, path("out"), {.if_exists = IfExists::kOverwrite}), Unrecoverable);
  EXPECT_EQ(as_text(load(path("out"))), "old");
  EXPECT_EQ(file_count(), 7);
}

TEST_F(ShardFiles, OverwritesNothingUnaskedEvenIfItAppearsMeanwhile) {
  {
    ShardFileWriter writer{stored_.code, paths_};
    save(paths_[4], as_block("mine"));
    EXPECT_THROW(writer.finish(), IoError);
  }
  EXPECT_THROW((ShardFileWriter{stored_.code, paths_}), IoError);
  EXPECT_EQ(as_text(load(paths_[4])), "mine");
  EXPECT_EQ(file_count(), 1);
}

TEST_F(ShardFiles, RefusesPathsThatCannotWork) {
  EXPECT_THROW((ShardFileWriter{stored_.code, {paths_[0]}}), InvalidArgument);
  paths_[5] = paths_[0];
  EXPECT_THROW((ShardFileWriter{stored_.code, paths_}), InvalidArgument);
  ASSERT_EQ(::mkfifo(path("pipe").c_str(), 0600), 0);
  EXPECT_THROW(decode_file(stored_.open(), path("pipe"), {.if_exists = IfExists::kOverwrite}),
               IoError);
  EXPECT_THROW(inspect_shard(FileShard{path("pipe")}), FormatError);
}

TEST_F(ShardFiles, RefusesTwoSpellingsOfOneOutput) {
  std::filesystem::create_directory_symlink(folder_, path("alias"));
  for (const char* name : {"./shard0", "alias/shard0"}) {
    paths_[5] = path(name);
    EXPECT_THROW((ShardFileWriter{stored_.code, paths_, IfExists::kOverwrite}), InvalidArgument);
  }
}

TEST_F(ShardFiles, NeverReplacesASymbolicLink) {
  save(path("target"), as_block("old"));
  std::filesystem::create_symlink(path("target"), path("link"));
  EXPECT_THROW(decode_file(stored_.open(), path("link"), {.if_exists = IfExists::kOverwrite}),
               IoError);
  EXPECT_TRUE(std::filesystem::is_symlink(path("link")));
}

TEST_F(ShardFiles, CancellingLeavesNothing) {
  Progress progress;
  progress.cancel();
  EXPECT_THROW(ShardFileWriter(stored_.code, paths_).finish(&progress), Cancelled);
  EXPECT_THROW(decode_file(stored_.open(), path("out"), {}, &progress), Cancelled);
  EXPECT_EQ(file_count(), 0);
}

TEST_F(ShardFiles, RepairsEveryShardInPlaceFromTheirGoodBlocks) {
  std::map<std::size_t, std::string> targets;
  for (std::size_t i = 0; i < 6; ++i) {
    stored_.rot(i, i / 2);
    targets[i] = paths_[i];
  }
  save_shards();
  rebuild_files(ShardSet{file_shards(paths_)}, targets, IfExists::kOverwrite);
  for (std::size_t i = 0; i < 6; ++i) EXPECT_EQ(load(paths_[i]), stored_.shards[i]);
}

}  // namespace
}  // namespace shardwell::shard_test
