#include "tests/support/runtime/graph_runner.h"
#include "tests/support/runtime/results_matcher.h"
#include "tests/support/runtime/scratch_directory.h"
#include "tests/support/status_matchers.h"

namespace frit {
namespace {

using absl::StatusCode;

// Runs one op on the table `t`, whose other inputs are the constants `a` and `b`.
class TableTest : public testing::Test {
 protected:
  absl::StatusOr<std::vector<Tensor>> Run(const std::string& op, const std::string& a = "i32[](0)",
                                          const std::string& b = "i32[](0)", int results = 0) {
    std::string graph =
        table_ + " a = Const() {value: " + a + "} b = Const() {value: " + b + "} op = " + op;
    for (int i = 0; i < results; ++i) absl::StrAppend(&graph, " r", i, " = _Retval(op:", i, ")");
    return runner_.Run(graph);
  }
  auto Find(const std::string& keys, const std::string& fallback) {
    return Run("LookupTableFindV2(t, a, b)", keys, fallback, 1);
  }
  auto Import(const std::string& keys, const std::string& values) {
    return Run("LookupTableImportV2(t, a, b)", keys, values);
  }
  auto ImportFile(const std::string& contents, const std::string& attrs) {
    return Run("InitializeTableFromTextFileV2(t, a) {" + attrs + "}",
               "string[]('" + scratch_.Write("words.txt", contents) + "')");
  }

  std::string table_ = "t = HashTableV2() {key_dtype: string, value_dtype: i64}";
  GraphRunner runner_;
  ScratchDirectory scratch_;
};

TEST_F(TableTest, ImmutableTableIsFilledOnce) {
  EXPECT_THAT(Find("string[]('a')", "i64[](-1)"),
              FailsWith(StatusCode::kFailedPrecondition, "not initialized"));
  EXPECT_THAT(Import("string[2]('a')", "i64[2](1, 2)"),
              FailsWith(StatusCode::kFailedPrecondition, "same key"));
  for (int i = 0; i < 2; ++i) ASSERT_OK(Import("string[2]('a', '')", "i64[2](1, 2)"));
  EXPECT_THAT(Import("string[1]('c')", "i64[1](3)"),
              FailsWith(StatusCode::kFailedPrecondition, "different data"));
  EXPECT_THAT(Run("LookupTableInsertV2(t, a, b)", "string[]('c')", "i64[](3)"),
              FailsWith(StatusCode::kUnimplemented, "changed"));
  EXPECT_THAT(Find("string[3,1]('', 'c', 'a')", "i64[](-1)"), Gives("i64[3,1](2, -1, 1)"));
  EXPECT_THAT(Find("i64[](1)", "i64[](-1)"),
              FailsWith(StatusCode::kInvalidArgument, "maps string to int64"));
}

TEST_F(TableTest, FirstVersionTakesAReference) {
  table_ = "t = HashTable() {key_dtype: i64, value_dtype: string}";
  ASSERT_OK(Run("InitializeTable(t, a, b)", "i64[1](7)", "string[1]('seven')"));
  EXPECT_THAT(Run("LookupTableFind(t, a, b)", "i64[2](7, 8)", "string[]('?')", 1),
              Gives("string[2]('seven', '?')"));
}

TEST_F(TableTest, MutableTableReusesRemovedRows) {
  table_ =
      "t = MutableHashTableOfTensorsV2() {key_dtype: i32, value_dtype: f32, value_shape: shape[2]}";
  ASSERT_OK(Run("LookupTableInsertV2(t, a, b)", "i32[2](1, 2)", "f32[2,2](1, 2, 3, 4)"));
  ASSERT_OK(Run("LookupTableRemoveV2(t, a)", "i32[2](1, 9)"));
  ASSERT_OK(Run("LookupTableInsertV2(t, a, b)", "i32[3](3, 2, 4)", "f32[3,2](5, 6, 7, 8, 9, 0)"));
  EXPECT_THAT(Find("i32[2](1, 2)", "f32[2](-1, -2)"), Gives("f32[2,2](-1, -2, 7, 8)"));
  EXPECT_THAT(Run("LookupTableSizeV2(t)", "i32[](0)", "i32[](0)", 1), Gives("i64[](3)"));
  EXPECT_THAT(Run("LookupTableExportV2(t) {Tkeys: i32, Tvalues: f32}", "i32[](0)", "i32[](0)", 2),
              Gives("i32[3](3, 2, 4)", "f32[3,2](5, 6, 7, 8, 9, 0)"));
  EXPECT_THAT(Import("i32[1](1)", "f32[1](1)"), FailsWith(StatusCode::kInvalidArgument, "[1,2]"));
}

TEST_F(TableTest, DenseTableImportsOnlyItsUsedBuckets) {
  table_ = R"(empty = Const() {value: i64[](-1)}  deleted = Const() {value: i64[](-2)}
              t = MutableDenseHashTableV2(empty, deleted) {value_dtype: f32})";
  ASSERT_OK(Import("i64[4,1](-1, 5, -2, -1)", "f32[4,1](0, 7, 3, 0)"));
  EXPECT_THAT(Run("LookupTableSizeV2(t)", "i32[](0)", "i32[](0)", 1), Gives("i64[](1)"));
  EXPECT_THAT(Find("i64[2](5, 6)", "f32[](9)"), Gives("f32[2](7, 9)"));
}

TEST_F(TableTest, VocabularyFileNumbersItsLines) {
  ASSERT_OK(ImportFile("a b\r\nc\nd", "key_index: -2, value_index: -1, vocab_size: 2, offset: 10"));
  EXPECT_THAT(Find("string[3]('a b', 'c', 'd')", "i64[](-1)"), Gives("i64[3](10, 11, -1)"));
}

TEST_F(TableTest, BadVocabularyFileNamesItsLine) {
  const std::string columns = "key_index: 1, value_index: 0, delimiter: ','";
  const auto fails_with = [](const char* text) {
    return FailsWith(StatusCode::kInvalidArgument, text);
  };
  EXPECT_THAT(ImportFile("1,a\n2\n", columns), fails_with("words.txt': line 2 has no column 1"));
  EXPECT_THAT(ImportFile("x,a\n", columns), fails_with("'x' in line 1 is not a valid int64"));
  EXPECT_THAT(ImportFile("1,a\n\n", columns), fails_with("line 2 is empty"));
  EXPECT_THAT(ImportFile("1,a\n", columns + ", vocab_size: 2"), fails_with("vocab_size is 2"));
  ASSERT_OK(ImportFile("4,a\n", columns));
  EXPECT_THAT(Find("string[]('a')", "i64[](-1)"), Gives("i64[](4)"));
}

}  // namespace
}  // namespace frit
