#include "runtime/checkpoints/checkpoint.h"

#include "runtime/checkpoints/sorted_table.h"
#include "runtime/files/bytes.h"
#include "runtime/files/crc32c.h"
#include "runtime/files/file_io.h"
#include "tests/support/runtime/scratch_directory.h"
#include "tests/support/runtime/tensor_text.h"
#include "tests/support/status_matchers.h"

namespace frit {
namespace {

using absl::StatusCode;
using testing::ElementsAre;

const std::string kPrefix = FRIT_SOURCE_DIR "/tests/runtime/formats/data/checkpoint";
const std::string kShard = ".data-00000-of-00001";

absl::StatusOr<Tensor> Read(const std::string& prefix, const std::string& key,
                            const std::string& slice = "") {
  FRIT_ASSIGN_OR_RETURN(const auto reader, CheckpointReader::Open(prefix));
  return slice.empty() ? reader->Read(key) : reader->ReadSlice(key, *ParseTensorSlice(slice));
}

CheckpointEntry Entry(const std::string& key, const char* tensor, const char* slice = nullptr) {
  CheckpointEntry entry = {key, TensorFromText(tensor)};
  if (slice != nullptr) entry.slice = *ParseTensorSlice(slice);
  return entry;
}

TEST(CheckpointTest, ReadsWhatTensorFlowWrites) {
  EXPECT_THAT(CheckpointReader::Open(kPrefix).value()->Keys(),
              ElementsAre("bfloat16", "bool", "matrix", "partial", "sliced", "strings"));
  EXPECT_THAT(Read(kPrefix, "bool").value(), IsTensor("bool[2](true, false)"));
  EXPECT_THAT(Read(kPrefix, "bfloat16").value(), IsTensor("bf16[1](1.5)"));
  EXPECT_THAT(Read(kPrefix, "strings").value(), IsTensor("string[3]('one', '', 'three')"));
  EXPECT_THAT(Read(kPrefix, "matrx"), FailsWith(StatusCode::kNotFound, "did you mean 'matrix'"));
}

TEST(CheckpointTest, AssemblesAndCutsSlices) {
  EXPECT_THAT(Read(kPrefix, "sliced").value(),
              IsTensor("i32[3,4](0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11)"));
  EXPECT_THAT(Read(kPrefix, "sliced", "3 4 1,2:0,2").value(), IsTensor("i32[2,2](4, 5, 8, 9)"));
  EXPECT_THAT(Read(kPrefix, "matrix", "3 4 -:3,1").value(), IsTensor("f32[3,1](3, 7, 11)"));
  EXPECT_THAT(Read(kPrefix, "strings", "3 1,2").value(), IsTensor("string[2]('', 'three')"));
  EXPECT_THAT(Read(kPrefix, "partial", "300 201,1").value(), IsTensor("i64[1](8)"));
  EXPECT_THAT(Read(kPrefix, "partial"), FailsWith(StatusCode::kInvalidArgument, "only part"));
  EXPECT_THAT(Read(kPrefix, "matrix", "4 4 -:-"), FailsWith(StatusCode::kInvalidArgument, "[3,4]"));
}

TEST(CheckpointTest, RejectsMalformedSlices) {
  for (const char* text : {"4", "4 3,2", "4 -:-", "4 -1,2", "x -", "4 1", "4 0,-1"}) {
    EXPECT_THAT(ParseTensorSlice(text), FailsWith(StatusCode::kInvalidArgument, text));
  }
}

TEST(CheckpointTest, WritesTheSameEntriesAndDataAsTensorFlow) {
  const ScratchDirectory scratch;
  const std::string prefix = scratch.Path("new/model");
  ASSERT_OK(WriteCheckpoint(
      prefix, {Entry("bool", "bool[2](true, false)"), Entry("bfloat16", "bf16[1](1.5)"),
               Entry("matrix", "f32[3,4](0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11)"),
               Entry("partial", "i64[2](7, 8)", "300 200,2"),
               Entry("sliced", "i32[2,4](0, 1, 2, 3, 4, 5, 6, 7)", "3 4 0,2:-"),
               Entry("sliced", "i32[1,1](8)", "3 4 2,1:0,1"),
               Entry("sliced", "i32[1,3](9, 10, 11)", "3 4 2,1:1,3"),
               Entry("strings", "string[3]('one', '', 'three')")}));
  EXPECT_EQ(ReadFile(prefix + kShard).value(), ReadFile(kPrefix + kShard).value());
  EXPECT_EQ(DecodeSortedTable(ReadFile(prefix + ".index").value()).value(),
            DecodeSortedTable(ReadFile(kPrefix + ".index").value()).value());
}

TEST(CheckpointTest, OldCheckpointSurvivesUntilTheIndexIsReplaced) {
  const ScratchDirectory scratch;
  const std::string prefix = scratch.Path("model");
  ASSERT_OK(WriteCheckpoint(prefix, {Entry("v", "i32[](1)")}));
  EXPECT_THAT(WriteCheckpoint(prefix, {Entry("v", "i32[](2)"), Entry("v", "i32[](2)")}),
              FailsWith(StatusCode::kInvalidArgument, "saved twice"));
  EXPECT_THAT(Read(prefix, "v").value(), IsTensor("i32[](1)"));

  // The new data takes another name, so no moment pairs it with the old index.
  ASSERT_OK(WriteCheckpoint(prefix, {Entry("v", "i32[](3)")}));
  EXPECT_FALSE(FileExists(prefix + kShard));
  EXPECT_THAT(Read(prefix, "v").value(), IsTensor("i32[](3)"));

  ASSERT_OK(WriteCheckpoint(prefix, {Entry("v", "i32[](4)")}));
  EXPECT_THAT(Read(prefix, "v").value(), IsTensor("i32[](4)"));
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(scratch.root()), {}), 2);
}

TEST(CheckpointTest, MergesShardsAndTheirSlices) {
  const ScratchDirectory scratch;
  ASSERT_OK(WriteCheckpoint(scratch.Path("a"), {Entry("v", "i32[1](1)", "2 0,1")}));
  ASSERT_OK(WriteCheckpoint(scratch.Path("b"),
                            {Entry("w", "f32[](5)"), Entry("v", "i32[1](2)", "2 1,1")}));
  ASSERT_OK(MergeCheckpoints({scratch.Path("a"), scratch.Path("b")}, scratch.Path("both")));
  EXPECT_THAT(Read(scratch.Path("both"), "v").value(), IsTensor("i32[2](1, 2)"));
  EXPECT_THAT(Read(scratch.Path("both"), "w").value(), IsTensor("f32[](5)"));
}

TEST(CheckpointTest, EveryDamagedOrMissingDataByteIsNoticed) {
  const ScratchDirectory scratch;
  scratch.Write("c.index", ReadFile(kPrefix + ".index").value());
  const auto read_all = [&] {
    absl::Status status = Read(scratch.Path("c"), "partial", "300 200,2").status();
    for (const char* key : {"bool", "bfloat16", "matrix", "sliced", "strings"}) {
      status.Update(Read(scratch.Path("c"), key).status());
    }
    return status;
  };
  EXPECT_THAT(read_all(), FailsWith(StatusCode::kNotFound, "c" + kShard));
  const std::string data = ReadFile(kPrefix + kShard).value();
  for (size_t i = 0; i < data.size(); ++i) {
    std::string damaged = data;
    damaged[i] ^= 0x10;
    for (const std::string& contents : {damaged, data.substr(0, i)}) {
      scratch.Write("c" + kShard, contents);
      EXPECT_THAT(read_all(), FailsWith(StatusCode::kDataLoss, "c" + kShard)) << i;
    }
  }
}

TEST(SortedTableTest, DamageIsAnErrorOrHarmless) {
  const std::string file = ReadFile(kPrefix + ".index").value();
  const SortedTable expected = DecodeSortedTable(file).value();
  for (size_t i = 0; i < file.size(); ++i) {
    std::string damaged = file;
    damaged[i] ^= 0x41;
    EXPECT_EQ(DecodeSortedTable(damaged).value_or(expected), expected) << i;
    EXPECT_EQ(DecodeSortedTable(file.substr(0, i)).status().code(), StatusCode::kDataLoss) << i;
  }
}

TEST(SortedTableTest, LargeTableSpansBlocks) {
  SortedTable table;
  for (int i = 0; i < 2000; ++i) table[std::to_string(i)] = std::string(400, 'a' + i % 26);
  EXPECT_EQ(DecodeSortedTable(EncodeSortedTable(table)).value(), table);
}

TEST(SortedTableTest, ReadsSnappyBlocks) {
  std::string file;
  const auto add_block = [&](const std::string& key, const std::string& value) {
    std::string block = {0, static_cast<char>(key.size()), static_cast<char>(value.size())};
    block += key + value;
    AppendFixed<uint32_t>(block, 0);
    AppendFixed<uint32_t>(block, 1);
    // Its length, then one run of literal bytes; after it, the block's type.
    const std::string stored =
        std::string{static_cast<char>(block.size()), static_cast<char>((block.size() - 1) << 2)} +
        block;
    const std::string handle = {static_cast<char>(file.size()), static_cast<char>(stored.size())};
    file += stored + '\1';
    AppendFixed(file, MaskCrc(Crc32c(stored + '\1')));
    return handle;
  };
  std::string footer = std::string(2, '\0') + add_block("key", add_block("key", "value"));
  footer.resize(40);
  AppendFixed<uint64_t>(footer, 0xdb4775248b80fb57);
  EXPECT_EQ(DecodeSortedTable(file + footer).value(), (SortedTable{{"key", "value"}}));
}

TEST(Crc32cTest, MatchesTheStandardCheckValue) {
  EXPECT_EQ(Crc32c("123456789"), 0xe3069283);
  EXPECT_EQ(Crc32c("6789", Crc32c("12345")), 0xe3069283);
}

}  // namespace
}  // namespace frit
