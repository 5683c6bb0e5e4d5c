#include "exporter/http/allow_list.h"

#include <gtest/gtest.h>

namespace exporter {
namespace {

TEST(AllowList, GoesByWholeBitsOfEitherFamily) {
  const auto list = AllowList::Parse({"10.128.0.0/9", "192.0.2.7", "fd00::/8"}).value();
  for (const char* address : {"10.255.0.1", "192.0.2.7", "::ffff:192.0.2.7", "fd12::1"})
    EXPECT_TRUE(list.Allows(address)) << address;
  for (const char* address : {"10.127.0.1", "192.0.2.6", "fe80::1", ""})
    EXPECT_FALSE(list.Allows(address)) << address;
  for (const char* text : {"10.0.0.0/33", "10.0.0/8", "10.0.0.0/", "abcd", ""})
    EXPECT_FALSE(AllowList::Parse({text}).ok()) << text;
}

}  // namespace
}  // namespace exporter
