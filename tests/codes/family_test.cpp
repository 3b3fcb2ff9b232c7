// Each family against its paper, its peers' published rows, and brute force.

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "codes/stripe.hpp"

namespace shardwell::codes_test {
namespace {

using Rows = std::vector<std::vector<std::uint32_t>>;

void expect_distance_by_brute_force(const std::string& spec) {
  const Code code{spec};
  EXPECT_EQ(count_fatal(code, code.distance() - 1), 0U) << spec;
  const std::vector<Mask> losses = subsets(code.n(), code.distance());
  EXPECT_FALSE(std::ranges::all_of(losses, [&](Mask lost) { return survives(code, lost); }))
      << spec;
  EXPECT_TRUE(code.distance_is_exact()) << spec;
}

TEST(Families, FlatXorCodesHaveTheDistanceThatTheyState) {
  for (std::size_t k = 1; k <= 16; ++k) {
    const std::string size = std::to_string(k);
    for (const char* family : {"spc:", "rdp:", "evenodd:", "xcode:", "star:", "stepped:", "hd:"}) {
      expect_distance_by_brute_force(family + size);
    }
    expect_distance_by_brute_force("stepped:" + size + ",d=4");
    expect_distance_by_brute_force("hd:" + size + ",d=4");
    if (k >= 3) expect_distance_by_brute_force("chain:" + size + ",d=3");
    if (k >= 4 && k <= 12) expect_distance_by_brute_force("chain:" + size + ",d=4");
    if (k >= 2 && k <= 6) expect_distance_by_brute_force("mirror:" + size);
  }
}

TEST(Families, ReedSolomonIsMdsWithEveryMatrixAndWidth) {
  for (const char* option : {"", ",w=4", ",w=16", ",w=32", ",matrix=isal", ",matrix=isal-cauchy",
                             ",matrix=backblaze", ",matrix=zfec", ",matrix=jerasure"}) {
    for (const char* shape : {"rs:1+1", "rs:1+4", "rs:6+1", "rs:5+5", "rs:8+3"}) {
      const Code code{std::string{shape} + option};
      EXPECT_EQ(code.distance(), code.m() + 1);
      expect_distance_by_brute_force(code.spec());
    }
  }
  expect_distance_by_brute_force("rs:12+4,w=4");
  expect_distance_by_brute_force("raid6:15,w=4");
  expect_distance_by_brute_force("raid6:40");
}

TEST(Families, ReedSolomonMatricesAreThoseOfThePeers) {
  const auto rows = [](const std::string& name) {
    return rows_of(Code{"rs:4+3,matrix=" + name}.parity_matrix());
  };
  EXPECT_EQ(rows("isal"), (Rows{{1, 1, 1, 1}, {1, 2, 4, 8}, {1, 4, 16, 64}}));
  EXPECT_EQ(rows("isal-cauchy"),
            (Rows{{71, 167, 122, 186}, {167, 71, 186, 122}, {122, 186, 71, 167}}));
  EXPECT_EQ(rows("backblaze"), (Rows{{27, 28, 18, 20}, {28, 27, 20, 18}, {18, 20, 27, 28}}));
  EXPECT_EQ(rows("klauspost"), rows("backblaze"));
  EXPECT_EQ(rows("zfec"), (Rows{{119, 64, 56, 14}, {199, 167, 13, 108}, {83, 2, 111, 63}}));
  EXPECT_EQ(rows("jerasure"), (Rows{{1, 1, 1, 1}, {1, 217, 92, 172}, {1, 70, 143, 200}}));
  EXPECT_EQ(rows_of(Code{"raid6:4"}.parity_matrix()), (Rows{{1, 1, 1, 1}, {1, 2, 4, 8}}));
}

TEST(Families, TheDefaultMatrixIsTheCauchyMatrixScaledToOnes) {
  for (const unsigned w : {4U, 8U, 16U, 32U}) {
    const gf::Matrix p = Code{ReedSolomon{10, 4, {.field = {.width = w}}}}.parity_matrix();
    for (std::uint32_t r = 0; r < 4; ++r) {
      for (std::uint32_t j = 0; j < 10; ++j) {
        // With c(r, j) = 1 / ((k + r) ^ j), the entry is c(r, j) c(0, 0) / (c(r, 0) c(0, j)).
        EXPECT_EQ(slow_product(p(r, j), slow_product((10 + r) ^ j, 10, w), w),
                  slow_product(10 + r, 10 ^ j, w));
      }
    }
  }
}

TEST(Families, TheIsalMatrixIsAcceptedExactlyWhereItIsMds) {
  for (const char* shape : {"21+4", "4+21", "5+5", "3+12", "30+3"}) {
    const Code code{std::string{"rs:"} + shape + ",matrix=isal"};
    EXPECT_EQ(count_fatal(code, code.m()), 0U) << shape;
  }
  for (const char* shape : {"22+4", "4+22", "6+5", "5+6"}) {
    const std::string spec = std::string{"rs:"} + shape + ",matrix=isal";
    EXPECT_THAT(message_of([&] { Code{spec}; }), testing::HasSubstr("allow=non-mds"));
    const Code code{spec + ",allow=non-mds"};
    EXPECT_GT(count_fatal(code, code.m()), 0U) << shape;
  }
  expect_distance_by_brute_force("rs:6+5,matrix=isal,allow=non-mds");
}

/// What any code of this layout could repair: one loss in each group, and one for each global.
bool layout_allows(const Code& code, std::size_t groups, Mask lost) {
  auto beyond_local = static_cast<std::size_t>(std::popcount(lost >> (code.k() + groups)));
  for (std::size_t group = 0, first = 0; group < groups; ++group) {
    const std::size_t size = (code.k() + groups - 1 - group) / groups;
    const Mask members = ((Mask{1} << size) - 1) << first | Mask{1} << (code.k() + group);
    beyond_local += static_cast<std::size_t>(std::max(std::popcount(lost & members), 1) - 1);
    first += size;
  }
  return beyond_local <= code.m() - groups;
}

TEST(Families, LocalReconstructionIsMaximallyRecoverable) {
  struct Shape {
    std::size_t k, m, groups;
    unsigned width;
  };
  for (const auto [k, m, groups, width] : {Shape{6, 2, 2, 8},
                                           {9, 4, 3, 8},
                                           {6, 4, 2, 8},
                                           {12, 4, 2, 8},
                                           {11, 5, 3, 8},
                                           {7, 3, 1, 8},
                                           {3, 6, 3, 8},
                                           {8, 5, 2, 8},
                                           {10, 5, 2, 16},
                                           {6, 6, 2, 8},
                                           {6, 7, 3, 8},
                                           {5, 7, 2, 16}}) {
    const Code code{LocalReconstruction{k, m, groups}};
    EXPECT_EQ(code.field().width, width) << code.spec();
    expect_distance_by_brute_force(code.spec());
    for (const Mask lost : subsets(code.n(), m)) {
      ASSERT_EQ(survives(code, lost), layout_allows(code, groups, lost)) << code.spec() << lost;
    }
  }
  expect_distance_by_brute_force("lrc:30+4,groups=2");
  expect_distance_by_brute_force("lrc:32+4,groups=2");
}

TEST(Families, WideLocalReconstructionRepairsSampledWorstCases) {
  struct Shape {
    std::size_t groups, size, globals;
    unsigned width;
  };
  std::mt19937 random{37};
  for (const auto [groups, size, globals, width] : {Shape{3, 255, 1, 8},
                                                    {14, 15, 2, 8},
                                                    {40, 16, 2, 16},
                                                    {2, 255, 2, 16},
                                                    {14, 15, 4, 16},
                                                    {3, 255, 4, 32},
                                                    {14, 15, 8, 32}}) {
    const Code code{LocalReconstruction{groups * size, groups + globals, groups}};
    EXPECT_EQ(code.field().width, width) << code.spec();
    for (int trial = 0; trial < 100; ++trial) {
      // Two groups each lose one block, and between them one more for each global parity.
      const std::size_t share = random() % (globals + 1);
      const Indices hit = random_subset(groups, 2, random);
      Indices lost;
      for (const std::size_t group : hit) {
        const std::size_t count = 1 + (group == hit[0] ? share : globals - share);
        for (const std::size_t i : random_subset(size + 1, count, random)) {
          lost.push_back(i < size ? group * size + i : code.k() + group);
        }
      }
      ASSERT_TRUE(code.can_recover(lost)) << code.spec();
    }
  }
}

TEST(Families, LocalReconstructionSurvivesThePublishedShareOfFourLosses) {
  EXPECT_EQ(count_fatal(Code{"lrc:6+4,groups=2"}, 4), 210U - 180U);
  EXPECT_EQ(count_fatal(Code{"lrc:12+4,groups=2"}, 4), 1820U - 1568U);
}

struct TableRow {
  const char* spec;
  std::size_t m;
  double overhead, small_write, recovery_size, read_load;
  std::size_t fatal_sets;
};

// Greenan, Li and Wylie, "Flat XOR-based erasure codes in storage systems", Table II.
TEST(Families, ReproduceTableTwoOfTheFlatXorPaper) {
  for (const TableRow& row : {TableRow{"stepped:15,d=3", 5, 1.33, 2.33, 6.45, 0.34, 43},
                              {"hd:15,d=3", 6, 1.40, 2.00, 5.00, 0.25, 35},
                              {"chain:15,d=3", 15, 2.00, 2.00, 2.00, 0.069, 15},
                              {"stepped:15,d=4", 6, 1.40, 3.00, 6.48, 0.32, 209},
                              {"hd:15,d=4", 6, 1.40, 3.00, 6.48, 0.32, 209},
                              {"chain:15,d=4", 15, 2.00, 3.00, 3.00, 0.10, 30}}) {
    SCOPED_TRACE(row.spec);
    const Code code{row.spec};
    const auto n = static_cast<double>(code.n());
    double ones = 0;
    for (const auto& line : rows_of(code.parity_matrix())) {
      ones += static_cast<double>(std::ranges::count(line, 1U));
    }
    double reads = 0;
    for (std::size_t block = 0; block < code.n(); ++block) {
      reads += static_cast<double>(code.plan_repair({block}).reads().size());
    }
    EXPECT_EQ(code.m(), row.m);
    EXPECT_NEAR(n / 15, row.overhead, 0.005);
    EXPECT_NEAR(ones / 15, row.small_write, 0.005);
    EXPECT_NEAR(reads / n, row.recovery_size, 0.005);
    EXPECT_NEAR(reads / n / (n - 1), row.read_load, 0.005);
    EXPECT_EQ(count_fatal(code, code.distance()), row.fatal_sets);
  }
}

// Greenan, Miller and Wylie, "Reliability of flat XOR-based erasure codes on heterogeneous
// devices".
TEST(Families, BitmapCodesLoseDataOnThePublishedNumberOfPatterns) {
  const std::vector<std::pair<const char*, Indices>> fatal_from_two = {
      {"xor:6,parity=15/51", {7}},
      {"xor:5,parity=7/11/29", {1, 16}},
      {"xor:4,parity=1/2/4/8", {4, 24, 54}},
      {"xor:10,parity=127/911", {18}},
      {"xor:9,parity=31/227/365", {5, 84}},
      {"xor:17,parity=1023/31775/105699", {19, 492}},
      {"xor:16,parity=511/7711/26215/43691", {5, 170, 2320}},
      {"xor:4,parity=12/9/3/6", {0, 4, 25}}};
  for (const auto& [spec, counts] : fatal_from_two) {
    const Code code{spec};
    for (std::size_t i = 0; i < counts.size(); ++i) {
      std::size_t fatal = 0;
      for (const Mask lost : subsets(code.n(), i + 2)) {
        fatal += code.can_recover(indices_of(lost)) ? 0U : 1U;
      }
      EXPECT_EQ(fatal, counts[i]) << spec;
    }
    expect_distance_by_brute_force(spec);
  }
}

TEST(Families, TheDistanceOfAUsersMatrixIsSearchedFor) {
  std::mt19937 random{7};
  for (int trial = 0; trial < 40; ++trial) {
    gf::Matrix rows(1 + random() % 5, 1 + random() % 6);
    for (std::size_t r = 0; r < rows.rows(); ++r) {
      for (std::uint32_t& entry : rows.row(r)) entry = random() % 4;
      rows(r, random() % rows.cols()) = 1;
    }
    const Code code{CustomMatrix{rows, {.width = 4}}};
    EXPECT_EQ(code.parity_matrix(), rows);
    if (code.distance() > 1) {
      expect_distance_by_brute_force(code.spec());
    } else {
      EXPECT_GT(count_fatal(code, 1), 0U);
    }
  }
}

TEST(Families, FlattenedRdpHasTheEquationLengthsOfThePaper) {
  // For the prime p, p parities cover p-1 data blocks and p-2 cover 2p-3.
  Indices lengths;
  for (const auto& row : rows_of(Code{"rdp:36"}.parity_matrix())) {
    lengths.push_back(static_cast<std::size_t>(std::ranges::count(row, 1U)));
  }
  EXPECT_EQ(lengths, (Indices{6, 6, 6, 6, 6, 6, 11, 11, 11, 11, 11, 6}));
}

// Flattening forgets what makes an array code right: that it survives the loss of whole columns.
TEST(Families, ArrayCodesSurviveTheLossOfWholeColumns) {
  struct Array {
    const char* spec;
    std::size_t data_columns, parity_columns;
  };
  for (const auto [spec, width, extra] : {Array{"rdp:16", 4, 2},
                                          {"rdp:36", 6, 2},
                                          {"evenodd:20", 5, 2},
                                          {"evenodd:42", 7, 2},
                                          {"star:20", 5, 3},
                                          {"star:42", 7, 3},
                                          {"xcode:15", 5, 0},
                                          {"xcode:35", 7, 0}}) {
    const Code code{spec};
    std::vector<Mask> columns(width + extra);
    for (std::size_t block = 0; block < code.n(); ++block) {
      const bool own_column = block >= code.k() && extra != 0;
      columns[own_column ? width + (block - code.k()) / (code.k() / width) : block % width] |=
          Mask{1} << block;
    }
    for (const Mask chosen : subsets(columns.size(), code.distance() - 1)) {
      Mask lost = 0;
      for (const std::size_t column : indices_of(chosen)) lost |= columns[column];
      EXPECT_TRUE(survives(code, lost)) << spec << " " << chosen;
    }
  }
}

// Stored parity depends on these, so they never change.
TEST(Families, MatricesArePinned) {
  const std::vector<std::pair<const char*, const char*>> pinned = {
      {"mirror:3", "xor:1,parity=1/1"},
      {"chain:5,d=3", "xor:5,parity=3/6/12/24/17"},
      {"chain:5,d=4", "xor:5,parity=7/14/28/25/19"},
      {"stepped:11,d=3", "xor:11,parity=1479/1753/1898/1972"},
      {"stepped:11,d=4", "xor:11,parity=1087/1479/1753/1898/1972"},
      {"hd:11,d=3", "xor:11,parity=31/481/1570/580/1160/272"},
      {"hd:11,d=4", "xor:11,parity=1023/1039/1137/1426/676/840"},
      {"spc:9", "xor:9,parity=7/56/448/73/146/292"},
      {"spc:5", "xor:5,parity=7/24/9/18/4"},
      {"rdp:16", "xor:16,parity=15/240/3840/61440/18673/36626/61732/4680"},
      {"rdp:6", "xor:6,parity=15/48/49/18/36/8"},
      {"evenodd:20", "xor:20,parity=31/992/31744/1015808/209681/348466/595284/104856"},
      {"evenodd:7", "xor:7,parity=31/96/17/50/84/24"},
      {"xcode:15", "xor:15,parity=16644/1544/2096/4161/8322/2184/4368/8705/16418/1092"},
      {"xcode:4", "xor:4,parity=4/8/1/2/8/1/2/4"},
      {"star:20",
       "xor:20,parity=31/992/31744/1015808/209681/348466/595284/104856/798915/665778/599690/"
       "582022"},
      {"star:7", "xor:7,parity=31/96/17/50/84/24/67/50/10/6"},
      {"rs:4+3", "matrix:4+3,rows=1.1.1.1/1.217.92.172/1.92.70.123"},
      {"rs:3+2,w=4", "matrix:3+2,w=4,rows=1.1.1/1.12.5"},
      {"rs:3+2,w=16", "matrix:3+2,w=16,rows=1.1.1/1.24578.40964"},
      {"rs:3+2,w=32", "matrix:3+2,w=32,rows=1.1.1/1.3439329276.1430257665"},
      {"rs:3+2,field=composite", "matrix:3+2,rows=1.1.1/1.12.5"},
      {"rs:3+2,w=16,field=composite", "matrix:3+2,w=16,rows=1.1.1/1.196.83"},
      {"rs:3+2,w=32,field=composite", "matrix:3+2,w=32,rows=1.1.1/1.24578.40964"},
      {"lrc:5+3,groups=2", "matrix:5+3,rows=1.1.1.0.0/0.0.0.1.1/1.254.227.1.254"},
      {"lrc:6+4,groups=2",
       "matrix:6+4,rows=1.1.1.0.0.0/0.0.0.1.1.1/32.169.87.11.217.137/4.146.55.42.172.77"},
      {"lrc:6+5,groups=2",
       "matrix:6+5,rows=1.1.1.0.0.0/0.0.0.1.1.1/246.187.243.135.230.25/120.101.168.223.79.156/"
       "180.215.230.175.46.233"},
      {"lrc:9+5,groups=2",
       "matrix:9+5,w=16,rows=1.1.1.1.1.0.0.0.0/0.0.0.0.0.1.1.1.1/"
       "26589.44401.55958.48102.51791.20054.64632.45719.28293/"
       "49549.41353.17414.8458.38458.4060.64016.50467.1108/"
       "51696.48001.19757.47329.18334.22248.19989.21768.29792"},
  };
  for (const auto& [spec, same] : pinned) {
    EXPECT_EQ(rows_of(Code{spec}.parity_matrix()), rows_of(Code{same}.parity_matrix())) << spec;
  }
}

}  // namespace
}  // namespace shardwell::codes_test
