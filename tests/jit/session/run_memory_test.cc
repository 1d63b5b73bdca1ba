#include <string>

#include "absl/strings/str_cat.h"
#include "tests/support/jit/test_session.h"
#include "tests/support/runtime/graph_text.h"
#include "tests/support/status_matchers.h"

namespace frit {
namespace {

auto IsOver(const char* flag) { return FailsWith(absl::StatusCode::kResourceExhausted, flag); }

// Four tensors of 1 MiB, each made from the one before.
constexpr const char* kChain = R"(
  x = Placeholder() {dtype: f32}
  a = Neg(x)
  b = Exp(a)
  c = Sin(b)
  d = Cos(c))";

TEST(RunMemoryTest, BoundsWhatIsAliveAtOnce) {
  const NamedTensors feeds = {{"x", TensorFromText("f32[262144](1)")}};
  for (const char* mode : {"on", "off"}) {
    TestSession session(kChain, absl::StrCat("--max_run_bytes=3M --auto_jit=", mode));
    for (int run = 0; run < 5; ++run) EXPECT_OK(session.Run(feeds, {"d"}));
    EXPECT_THAT(session.Run(feeds, {"a", "b", "c", "d"}), IsOver("--max_run_bytes"));
  }
}

TEST(RunMemoryTest, AStringCannotDoubleForEver) {
  TestSession session(R"(
    func always(s: string) -> (b: bool = yes:output:0) { yes = Const() {value: bool[](1)} }
    func twice(s: string) -> (t: string = both:output:0) { both = StringJoin(s, s) {N: 2} }
    seed = Const() {value: string[]('ab')}
    loop = While(seed) {cond: @always, body: @twice})",
                      "--max_run_bytes=8M");
  EXPECT_THAT(session.Run({}, {"loop"}), IsOver("--max_run_bytes"));
}

TEST(RunMemoryTest, OneOpStopsBeforeItHasRepeatedAStringTooOften) {
  constexpr const char* kRepeats = R"(
    text = Placeholder() {dtype: string}
    count = Const() {value: i32[1](100000)}
    filled = Fill(count, text)
    blank = Const() {value: string[]('')}
    blanks = Fill(count, blank)
    added = Add(blanks, text)
    joined = StringJoin(blanks, text)
    short = Const() {value: string[]('aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa')}
    replaced = RegexReplace(short, blank, text))";
  const NamedTensors feeds = {{"text", Tensor::Scalar(std::string(1 << 20, 'a'))}};
  for (const char* flag : {"--max_run_bytes", "--max_tensor_bytes"}) {
    TestSession session(kRepeats, absl::StrCat(flag, "=32M"));
    for (const char* fetch : {"filled", "added", "joined", "replaced"}) {
      EXPECT_THAT(session.Run(feeds, {fetch}), IsOver(flag)) << fetch;
    }
  }
}

}  // namespace
}  // namespace frit
