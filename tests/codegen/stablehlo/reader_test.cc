#include <gmock/gmock.h>

#include "absl/strings/str_replace.h"
#include "codegen/from_stablehlo/lower_artifact.h"
#include "runtime/base/limits.h"
#include "tests/support/codegen/recorded_modules.h"
#include "tests/support/status_matchers.h"

namespace frit::stablehlo {
namespace {

using absl::StatusCode;

const std::string& BytesOf(const std::string& name) {
  return RecordedModules().at(name).artifact->bytes;
}

absl::Status ReadAndLower(const std::string& bytes) {
  FRIT_ASSIGN_OR_RETURN(const auto artifact, ReadArtifact(bytes));
  FRIT_ASSIGN_OR_RETURN(const LoweredArtifact lowered, LowerArtifact(*artifact));
  return lowered.status();
}

TEST(CursorTest, ReadsNumbersOfEveryLength) {
  EXPECT_EQ(Cursor("\xff").Number(), 127);
  EXPECT_EQ(Cursor("\x02\x02").Number(), 128);
  EXPECT_EQ(Cursor("\x80\xff\xff\xff\xff\xff\xff\xff").Number(), (uint64_t{1} << 56) - 1);
  EXPECT_EQ(Cursor({"\0\xff\xff\xff\xff\xff\xff\xff\xff", 9}).Signed(), INT64_MIN);
  EXPECT_THROW(Cursor("\x02").Number(), TypeError);
}

TEST(ReaderTest, GivesTheNameAndTheSignature) {
  const Artifact& artifact = *RecordedModules().at("dense").artifact;
  EXPECT_EQ(artifact.name, "jit__lambda");
  EXPECT_EQ(artifact.Inputs().at(1).type.ToString(), "f32[3,5]");
  EXPECT_FALSE(artifact.Inputs().at(1).is_donated);
  EXPECT_EQ(artifact.Outputs().at(0).ToString(), "f32[2,5]");
}

TEST(ReaderTest, RefusesEveryTruncation) {
  const std::string& bytes = BytesOf("donated_loop");
  for (size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_THAT(ReadAndLower(bytes.substr(0, size)), FailsWith(StatusCode::kInvalidArgument, ""))
        << size;
  }
}

TEST(ReaderTest, DeclinesAnotherVersionOfTheBytecode) {
  std::string bytes = BytesOf("dense");
  bytes[4] = (7 << 1) | 1;
  EXPECT_THAT(ReadAndLower(bytes), FailsWith(StatusCode::kUnimplemented, "version 7"));
}

TEST(ReaderTest, DeclinesALaterVersionOfAnOp) {
  EXPECT_THAT(
      ReadAndLower(absl::StrReplaceAll(BytesOf("dense"), {{"dot_general_v2", "dot_general_v9"}})),
      FailsWith(StatusCode::kUnimplemented, "dot_general_v9"));
}

TEST(ReaderTest, KeepsToTheLimits) {
  for (const auto& [limit, flag] : {std::pair{&Limits::nodes, "--max_nodes"},
                                    {&Limits::nesting, "--max_nesting"},
                                    {&Limits::call_depth, "--max_call_depth"},
                                    {&Limits::rank, "--max_rank"}}) {
    Limits limits;
    limits.*limit = 1;
    const std::string& bytes = BytesOf("scan_and_its_gradient");
    const ScopedLimits scoped(limits);
    EXPECT_THAT(ReadAndLower(bytes), FailsWith(StatusCode::kResourceExhausted, flag));
  }
}

}  // namespace
}  // namespace frit::stablehlo
