#pragma once

#include <gmock/gmock.h>

#include <string>

#include "codegen/ir/ir.h"

namespace frit::ir {

// Throws on bad text, which fails the test.
Function ParseOrThrow(const std::string& text);

// Matches IR text that `pass` turns into `expected`, apart from names and the order of independent
// instructions. The pass must report a change, and the result must verify and must agree with the
// original on random arguments, with and without NaN and infinities.
testing::Matcher<std::string> RewritesTo(bool (*pass)(Function&), const std::string& expected);

// Matches IR text that `pass` leaves as it is, and says so.
testing::Matcher<std::string> IsKeptBy(bool (*pass)(Function&));

// Matches IR text whose results `pass` keeps, and in which it leaves no `opcode`.
testing::Matcher<std::string> LosesOpcode(bool (*pass)(Function&), Opcode opcode);

}  // namespace frit::ir
