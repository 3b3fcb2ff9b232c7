// How numbers are read. tests/python/core/test_units.py covers the units.

#include "shardwell/core/detail/quantity.hpp"

#include <gtest/gtest.h>

namespace shardwell::detail::quantity {
namespace {

TEST(Quantity, ReadsEveryFormOfDecimalNumber) {
  EXPECT_EQ(plain_number("0.1", ""), 0.1);
  EXPECT_EQ(plain_number("+.5", ""), 0.5);
  EXPECT_EQ(plain_number("007.", ""), 7.0);
  EXPECT_EQ(plain_number("12.5E-3", ""), 0.0125);
  EXPECT_EQ(plain_number("1.25e+2", ""), 125.0);
  EXPECT_EQ(plain_number("0e99999999999999999999", ""), 0.0);
  EXPECT_EQ(size_bytes("1.5e3 kB"), 1'500'000U);
  EXPECT_EQ(duration("1d1.5h", kHourSeconds), 25.5);
}

TEST(Quantity, RefusesAnyOtherNumber) {
  for (const char* text : {"", ".", "e3", ".e3", "1e", "1e+", "1e--1", "-1", "1.2.3", "1,5", "0x10",
                           "inf", "nan", "1e201", "1e99999999999999999999", "1e-99999"}) {
    EXPECT_THROW(plain_number(text, "a number"), InvalidArgument) << text;
  }
}

}  // namespace
}  // namespace shardwell::detail::quantity
