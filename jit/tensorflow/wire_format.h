#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// The few messages that the plugin reads and writes, by hand, so that it needs no protobuf.
namespace frit::plugin {

// Zero if the message lacks it.
int IntegerField(std::string_view message, uint64_t field);
// Each string or message with this number.
std::vector<std::string_view> BytesFields(std::string_view message, uint64_t field);

std::string Field(int number, int64_t value);
std::string Field(int number, const std::string& bytes);

}  // namespace frit::plugin
