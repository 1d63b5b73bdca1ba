#include "runtime/base/wire_fields.h"

#include <gmock/gmock.h>

namespace frit::wire {
namespace {

using namespace std::string_literals;

TEST(WireFieldsTest, WritesProtobufsBytes) {
  EXPECT_EQ(Integer(1, 150), "\x08\x96\x01");
  EXPECT_EQ(Integer(19, -1), "\x98\x01\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01");
  EXPECT_EQ(Bytes(2, "hi"), "\x12\x02hi");
}

TEST(WireFieldsTest, ReadsPastFieldsOfOtherTypes) {
  const std::string fixed = "\x25"s + "1234" + "\x29" + "12345678";
  const std::string message = Integer(1, 7) + Bytes(2, "a") + fixed + Bytes(2, "") + Integer(1, -3);
  EXPECT_EQ(ReadInteger(message, 1), -3);
  EXPECT_EQ(ReadInteger(message, 9), 0);
  EXPECT_THAT(ReadAll(message, 2), testing::ElementsAre("a", ""));
  EXPECT_THAT(ReadAll(message, 4), testing::IsEmpty());
}

TEST(WireFieldsTest, RefusesWhatIsMalformed) {
  for (const std::string& bytes :
       {"\x08"s, "\x08\x80"s, "\x12\x03hi"s, "\x25xyz"s, "\x0b\x01"s, "\x00\x01"s,
        "\x12" + Varint(~uint64_t{0}), std::string(12, '\xff')}) {
    std::string_view message = bytes;
    EXPECT_FALSE(TakeField(message).has_value()) << testing::PrintToString(bytes);
  }
}

}  // namespace
}  // namespace frit::wire
