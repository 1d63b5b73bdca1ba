#include "runtime/arrays/npz.h"

#include <map>

#include "runtime/arrays/npy.h"
#include "runtime/files/bytes.h"
#include "runtime/files/file_io.h"
#include "tests/support/runtime/scratch_directory.h"
#include "tests/support/runtime/tensor_text.h"
#include "tests/support/status_matchers.h"

namespace frit {
namespace {

using absl::StatusCode;

const std::string kData = FRIT_SOURCE_DIR "/tests/runtime/formats/data/";

std::string Npy(const std::string& dictionary, const std::string& data) {
  return std::string("\x93NUMPY\1") + '\0' + static_cast<char>(dictionary.size()) + '\0' +
         dictionary + data;
}

TEST(NpzTest, ReadsWhatNumPyWrites) {
  ASSERT_OK_AND_ASSIGN(const NamedTensors list, ReadNpz(kData + "compressed.npz"));
  std::map<std::string, Tensor> arrays(list.begin(), list.end());
  EXPECT_THAT(arrays["plain"], IsTensor("f32[2,3](0, 1, 2, 3, 4, 5)"));
  EXPECT_THAT(arrays["fortran"], IsTensor("i16[2,3,2](0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11)"));
  EXPECT_THAT(arrays["big_endian"], IsTensor("f64[2,3](0, 1, 2, 3, 4, 5)"));
  EXPECT_EQ(arrays["big_endian_complex"].elements<std::complex<float>>()[0],
            std::complex<float>(1, 2));
  EXPECT_THAT(arrays["scope/x:0"], IsTensor("bool[](true)"));
  EXPECT_THAT(arrays["empty"], IsTensor("i64[0,3]()"));
  EXPECT_THAT(arrays["bytes"], IsTensor("string[3]('a', '', 'xyz')"));
  EXPECT_THAT(arrays["unicode"], IsTensor("string[2]('é', '€😀')"));
}

TEST(NpzTest, ReadsZip64AndSecondVersionHeaders) {
  ASSERT_OK_AND_ASSIGN(const NamedTensors arrays, ReadNpz(kData + "zip64.npz"));
  EXPECT_THAT(arrays.at(0).second, IsTensor("f32[2,3](0, 1, 2, 3, 4, 5)"));
}

TEST(NpzTest, WrittenArraysReadBack) {
  const std::vector<const char*> texts = {"bf16[2](1, 2)", "f16[](3)", "u64[1,1](9)",
                                          "c128[1](2)",    "i8[0]()",  "string[2,1]('ab', '')",
                                          "string[0]()"};
  NamedTensors arrays;
  arrays.reserve(texts.size());
  for (const char* text : texts) arrays.emplace_back(text, TensorFromText(text));
  const ScratchDirectory scratch;
  for (const bool compress : {false, true}) {
    ASSERT_OK(WriteNpz(arrays, scratch.Path("a.npz"), compress));
    ASSERT_OK_AND_ASSIGN(const NamedTensors read, ReadNpz(scratch.Path("a.npz")));
    ASSERT_EQ(read.size(), texts.size());
    for (const auto& [text, tensor] : read) EXPECT_THAT(tensor, IsTensor(text));
  }
  ASSERT_OK_AND_ASSIGN(const NpyParts parts, EncodeNpy(arrays[0].second));
  const std::string bytes = parts.header + std::string(RawBytes(parts.data));
  EXPECT_THAT(ReadNpy(scratch.Write("a.npy", bytes)).value(), IsTensor(texts[0]));
}

TEST(NpzTest, ArchiveMayBeEmpty) {
  const ScratchDirectory scratch;
  ASSERT_OK(WriteNpz({}, scratch.Path("a.npz")));
  EXPECT_TRUE(ReadNpz(scratch.Path("a.npz")).value().empty());
}

TEST(NpzTest, FailedWriteKeepsTheOldFile) {
  const ScratchDirectory scratch;
  const std::string path = scratch.Write("a.npz", "old");
  EXPECT_THAT(WriteNpz({{"h", *Tensor::Allocate(DType::kResource, {})}}, path),
              FailsWith(StatusCode::kInvalidArgument, "array 'h'"));
  EXPECT_EQ(ReadFile(path).value(), "old");
  EXPECT_THAT(WriteNpz({{"x", Tensor::Scalar(1)}}, scratch.Path("no/a.npz")).ToString(),
              testing::HasSubstr("no/a.npz"));
}

TEST(NpzTest, ErrorsNameTheFile) {
  const ScratchDirectory scratch;
  EXPECT_THAT(ReadNpz(scratch.Path("absent.npz")), FailsWith(StatusCode::kNotFound, "absent.npz"));
  EXPECT_THAT(ReadNpz(scratch.Write("text.npz", "hello")),
              FailsWith(StatusCode::kInvalidArgument, "text.npz' is not an .npz file"));
  EXPECT_THAT(ReadNpz(kData + "objects.npz"), FailsWith(StatusCode::kUnimplemented, "pickled"));
}

TEST(NpzTest, ChangedDataFailsItsChecksum) {
  std::string bytes = ReadFile(kData + "zip64.npz").value();
  bytes[bytes.find("PK\1\2") - 1] ^= 1;
  const ScratchDirectory scratch;
  EXPECT_THAT(ReadNpz(scratch.Write("a.npz", bytes)), FailsWith(StatusCode::kDataLoss, "CRC"));
}

TEST(NpyTest, HeaderMustDescribeTheData) {
  const ScratchDirectory scratch;
  for (const std::string fields :
       {"'<f4', 'shape': (2,)", "'<f4', 'shape': (1000000000000,)", "'<f4', 'shape': (-1, -1)",
        "'<f4', 'shape': (4294967296, 4294967296)", "'<f4', 'shape': (x,)", "'<f4'"}) {
    EXPECT_THAT(ReadNpy(scratch.Write("a.npy", Npy("{'descr': " + fields + "}", "1234"))),
                FailsWith(StatusCode::kDataLoss, "a.npy"))
        << fields;
  }
  EXPECT_THAT(ReadNpy(scratch.Write("a.npy", Npy("{'descr': '|S0', 'shape': (9999999999,)}", ""))),
              FailsWith(StatusCode::kDataLoss, "a.npy"));
  EXPECT_THAT(ReadNpy(scratch.Write("a.npy", Npy("{'descr': '<M8[s]', 'shape': ()}", ""))),
              FailsWith(StatusCode::kUnimplemented, "'<M8[s]'"));
}

}  // namespace
}  // namespace frit
