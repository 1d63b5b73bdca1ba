#include "jit/engine/families.h"

#include <gmock/gmock.h>
#include <malloc.h>

#include "absl/strings/substitute.h"
#include "codegen/backends/backends.h"
#include "codegen/backends/cpu/cpu_target.h"
#include "codegen/evaluator/evaluator.h"
#include "codegen/from_tensorflow/lowering/lower_graph.h"
#include "jit/engine/entries/codec.h"
#include "jit/session/builtin_ops.h"
#include "runtime/device/cpu_device.h"
#include "tests/support/codegen/compiled_runner.h"
#include "tests/support/codegen/executables.h"
#include "tests/support/codegen/fuzz_options.h"
#include "tests/support/codegen/recorded_cases.h"
#include "tests/support/codegen/tensor_checks.h"
#include "tests/support/jit/test_session.h"
#include "tests/support/runtime/graph_text.h"
#include "tests/support/status_matchers.h"

namespace frit {
namespace {

// The families of one graph, kept as a launcher keeps them.
class Tracer {
 public:
  explicit Tracer(const Graph& graph)
      : front_end_{.lower = [&graph](const Signature& signature) {
          return LowerGraph(graph, signature);
        }} {}

  // Nothing if no family has the signature. Otherwise it must be the program that Compile gives.
  std::optional<Program> FillInChecked(const Signature& signature) {
    const std::optional<Families::Member> member = families_.Find(signature, /*may_assume=*/true);
    if (!member) return std::nullopt;
    absl::StatusOr<Lowered> lowered = front_end_.lower(signature);
    EXPECT_OK(lowered.status());
    if (!lowered.ok()) return std::nullopt;
    const Program direct = Compile(std::move(lowered->module), target_).value();
    Program filled = FillIn(member->family->outline, member->values, target_);
    EXPECT_TRUE(EncodeValue(filled) == EncodeValue(direct))
        << SignatureToString(signature) << "from\n"
        << SignatureToString(member->family->sample) << PlanText(filled, filled.script.plans[0])
        << "against\n"
        << PlanText(direct, direct.script.plans[0]);
    return filled;
  }

  // Unless `groups` says otherwise, with every number varying.
  bool Found(const Signature& signature, const std::vector<int>& groups = std::vector(1024, 1)) {
    absl::StatusOr<Family> family = Family::Compile(front_end_, signature, groups, target_, {});
    return family.ok() && families_.Add(*std::move(family));
  }

  void Meet(const Signature& stranger) {
    if (const auto groups = families_.NoteStranger(stranger)) Found(stranger, *groups);
  }

 private:
  const FrontEnd front_end_;
  const Target target_ = HostCpuTarget();
  Families families_;
};

// Changes some of its numbers, and equal ones alike, so that it often still fits its op.
Signature Resized(Signature signature, const std::function<int64_t(int64_t)>& resize) {
  for (ArgumentSpec& spec : signature) {
    if (spec.kind != ArgumentSpec::Kind::kConstant) {
      for (Extent& extent : spec.type.shape) extent = resize(extent);
    } else if (spec.type.dtype == DType::kInt32 || spec.type.dtype == DType::kInt64) {
      Dims numbers = spec.constant.ToDims();
      for (int64_t& number : numbers) number = number > 1 && number < 99 ? resize(number) : number;
      spec.constant = Tensor::FromIntegers(spec.type.dtype, spec.constant.shape(), numbers);
    }
  }
  return signature;
}

TEST(FamiliesTest, OfEveryOpAMembersProgramIsTheOneThatCompileGives) {
  const FuzzOptions options(/*usual_cases=*/1);
  const RecordedCaseRunner runner;
  int members = 0;
  for (int64_t seed = options.first_seed; seed < options.end_seed; ++seed) {
    Random random(seed);
    for (const std::filesystem::path& file : RecordedFiles()) {
      for (const RecordedCase& recorded : ReadRecordedCases(file)) {
        if (!runner.CanCompile(recorded) || recorded.error != absl::StatusCode::kOk) continue;
        SCOPED_TRACE(recorded.location);
        const auto [graph, given] = runner.GraphOf(recorded);
        Tracer tracer(graph);
        const int64_t scale = random.Among({1, 7, 20});
        for (int trial = 0; trial < 3 && !HasFailure(); ++trial) {
          std::map<int64_t, int64_t> sizes;
          const Signature signature = Resized(given, [&](int64_t size) {
            const int64_t other =
                size <= 1 || size > 30 ? size : (size * scale) + random.Between(-1, 2);
            return sizes.try_emplace(size, other).first->second;
          });
          if (tracer.FillInChecked(signature)) {
            ++members;
          } else {
            tracer.Found(signature);
          }
        }
      }
    }
  }
  EXPECT_GT(members, 1000);
}

// Each argument has two letters, n and m, or numbers for its extents.
struct Workload {
  friend void PrintTo(const Workload& workload, std::ostream* out) { *out << workload.name; }

  const char* name;
  std::vector<std::pair<DType, std::vector<int64_t>>> arguments;
  const char* graph;
  int most_families;  // Of the larger sizes.
};

constexpr int64_t kN = -1;
constexpr int64_t kM = -2;

const Workload kWorkloads[] = {
    {"Attention",
     {{DType::kFloat32, {kN, 16}}, {DType::kFloat32, {kM, 16}}},
     R"(
        q = _Arg() {T: f32}
        k = _Arg() {T: f32}
        scores = MatMul(q, k) {transpose_b: true}
        weights = Softmax(scores)
        mixed = MatMul(weights, k)
        both = Const() {value: i32[2](0, 1)}
        mean = Mean(mixed, both)
        centred = Sub(mixed, mean)
        result = _Retval(centred))",
     12},
    {"Messages",
     {{DType::kFloat32, {kN, 8}}, {DType::kInt32, {kM}}},
     R"(
        x = _Arg() {T: f32}
        raw = _Arg() {T: i32}
        zero = Const() {value: i32[](0)}
        shape = Shape(x)
        count = GatherV2(shape, zero, zero)
        edges = FloorMod(raw, count)
        sent = GatherV2(x, edges, zero)
        active = Tanh(sent)
        back = Const() {value: i32[1](0)}
        targets = ReverseV2(edges, back)
        summed = UnsortedSegmentSum(active, targets, count)
        size = Cast(count) {DstT: f32}
        root = Rsqrt(size)
        scaled = Mul(summed, root)
        result = _Retval(scaled))",
     4},
    {"Positions",
     {{DType::kFloat32, {kN, 8}}, {DType::kFloat32, {400, 8}}},
     R"(
        x = _Arg() {T: f32}
        table = _Arg() {T: f32}
        zero = Const() {value: i32[](0)}
        one = Const() {value: i32[](1)}
        shape = Shape(x)
        length = GatherV2(shape, zero, zero)
        places = Range(zero, length, one)
        learnt = GatherV2(table, places, zero)
        sum = AddV2(x, learnt)
        running = Cumsum(sum, zero)
        joined = ConcatV2(running, x, zero)
        result = _Retval(joined))",
     2},
    {"Images",
     {{DType::kFloat32, {1, kN, kM, 3}}, {DType::kFloat32, {3, 3, 3, 8}}},
     R"(
        image = _Arg() {T: f32}
        filter = _Arg() {T: f32}
        size = Const() {value: i32[2](24, 24)}
        features = Conv2D(image, filter) {strides: [1, 2, 2, 1], padding: 'SAME'}
        small = ResizeBilinear(features, size) {half_pixel_centers: true}
        result = _Retval(small))",
     40},
    {"Backbone",
     {{DType::kFloat32, {1, kN, kM, 16}}, {DType::kFloat32, {3, 3, 16, 16}}},
     R"(
        image = _Arg() {T: f32}
        weights = _Arg() {T: f32}
        scale = Const() {value: f32[](0.0625)}
        filter = Mul(weights, scale)
        half = Conv2D(image, filter) {strides: [1, 2, 2, 1], padding: 'SAME'}
        quarter = Conv2D(half, filter) {strides: [1, 2, 2, 1], padding: 'SAME'}
        eighth = Conv2D(quarter, filter) {strides: [1, 2, 2, 1], padding: 'SAME'}
        result = _Retval(eighth))",
     16},
    {"CausalMask",
     {{DType::kFloat32, {kN, kM}}},
     R"(
        scores = _Arg() {T: f32}
        all = Const() {value: i64[](-1)}
        none = Const() {value: i64[](0)}
        past = MatrixBandPart(scores, all, none)
        result = _Retval(past))",
     4},
    {"ShortSide",
     {{DType::kFloat32, {kN, kM}}},
     R"(
        x = _Arg() {T: f32}
        zero = Const() {value: i32[](0)}
        shape = Shape(x)
        sides = Cast(shape) {DstT: f32}
        shortest = Min(sides, zero)
        side = Cast(shortest) {DstT: i32}
        square = Pack(side, side)
        corner = Const() {value: i32[2](0, 0)}
        part = Slice(x, corner, square)
        result = _Retval(part))",
     6},
};

class WorkloadTest : public testing::TestWithParam<Workload> {
 protected:
  static Signature SignatureFor(int64_t n, int64_t m) {
    Signature signature;
    for (const auto& [dtype, extents] : GetParam().arguments) {
      ir::Type& type = signature.emplace_back(ArgumentSpec{.type = {dtype}}).type;
      for (const int64_t extent : extents)
        type.shape.push_back(extent == kN ? n : extent == kM ? m : extent);
    }
    return signature;
  }

  const Graph graph_ = ResolvedGraphFromText(GetParam().graph, BuiltinOps());
  Tracer tracer_{graph_};
};

TEST_P(WorkloadTest, EachMemberAgreesWithTheEvaluatorBetweenGuardPages) {
  const FuzzOptions options(/*usual_cases=*/40);
  CpuDevice host(2);
  const std::unique_ptr<Backend> backend = CreateCpuBackend(host).value();
  KernelsByText kernels;
  int ran = 0;
  for (int64_t seed = options.first_seed; seed < options.end_seed && !HasFailure(); ++seed) {
    Random random(seed);
    const auto size = [&] {
      return random.OneIn(4) ? random.Between(0, 2) : random.Between(3, 150);
    };
    const Signature signature = SignatureFor(size(), size());
    SCOPED_TRACE(SignatureToString(signature));
    const absl::StatusOr<Lowered> lowered = LowerGraph(graph_, signature);
    std::optional<Program> program = tracer_.FillInChecked(signature);
    if (!program) {
      ASSERT_EQ(tracer_.Found(signature), lowered.ok());
      if (!lowered.ok()) continue;
      program = tracer_.FillInChecked(signature);
    }
    ASSERT_TRUE(program.has_value());
    const std::vector<Tensor> arguments = RandomArguments(lowered->module.function, seed);
    const auto expected = Evaluate(lowered->module.function, arguments);
    const auto executable =
        LoadProgram(std::move(program).value_or(Program()), *backend, &kernels).value();
    const auto actual = ir::RunFenced(*executable, host, arguments, 1);
    ASSERT_EQ(actual.status().code(), expected.status().code());
    if (!expected.ok()) continue;
    EXPECT_TRUE(ir::TensorsAgree(*actual, *expected, 1e-4));
    ++ran;
  }
  EXPECT_GT(ran, 25);
}

TEST_P(WorkloadTest, FewFamiliesCoverManySizes) {
  Random random(1);
  int families = 0;
  for (int trial = 0; trial < 150 && !HasFailure(); ++trial) {
    const Signature signature = SignatureFor(random.Between(100, 300), random.Between(100, 300));
    if (!tracer_.FillInChecked(signature)) families += tracer_.Found(signature) ? 1 : 0;
  }
  EXPECT_THAT(families, testing::AllOf(testing::Ge(1), testing::Le(GetParam().most_families)));
}

INSTANTIATE_TEST_SUITE_P(, WorkloadTest, testing::ValuesIn(kWorkloads),
                         [](const auto& info) { return info.param.name; });

TEST(FamiliesTest, SizesThatAreEqualByChanceShareAFamily) {
  constexpr int kFeatures = 12;
  std::string text = R"(
      two = Const() {value: f32[](2)}
      zero = Const() {value: i32[](0)})";
  for (int i = 0; i < kFeatures; ++i) {
    absl::SubstituteAndAppend(&text, R"(
        x$0 = _Arg() {T: f32}
        rows$0 = Maximum(x$0, two)
        mean$0 = Mean(rows$0, zero)
        result$0 = _Retval(mean$0))",
                              i);
  }
  const Graph graph = ResolvedGraphFromText(text, BuiltinOps());
  Tracer tracer(graph);
  Random random(1);
  int strangers = 0;
  for (int trial = 0; trial < 40 && !HasFailure(); ++trial) {
    Signature signature;
    for (int i = 0; i < kFeatures; ++i)
      signature.push_back({.type = {DType::kFloat32, {random.Between(70, 90), 8}}});
    if (tracer.FillInChecked(signature)) continue;
    ++strangers;
    tracer.Meet(signature);
  }
  EXPECT_LE(strangers, 6);
}

TEST(FamiliesTest, TracesThatFindNoMembersBecomeRare) {
  Families families;
  int traces = 0;
  for (int stranger = 0; stranger < 1000; ++stranger) traces += families.AffordsTrace() ? 1 : 0;
  EXPECT_THAT(traces, testing::AllOf(testing::Gt(50), testing::Lt(100)));
}

size_t AllocatedBytes() {
#if __GLIBC_PREREQ(2, 33)
  return mallinfo2().uordblks;
#else
  return mallinfo().uordblks;
#endif
}

TEST(FamiliesTest, MemoryIsFlatOverManyShapes) {
  TestSession session(R"(
      x = Placeholder() {dtype: f32}
      size = Placeholder() {dtype: i32}
      begin = Const() {value: i32[2](0, 0)}
      part = Slice(x, begin, size)
      y = Neg(part))");
  const Tensor x = TensorFromText("f32[340,340](1)");
  // Each part has sizes from the whole range, since a larger plan has more shares.
  const auto run = [&](int32_t part) {
    for (int32_t rows = 20 + part; rows < 340; rows += 8) {
      for (int32_t columns = 20; columns < 340; ++columns) {
        const NamedTensors feeds = {{"size", Tensor::Of<int32_t>({2}, {rows, columns})}, {"x", x}};
        ASSERT_EQ(session.Run(feeds, {"y"}).value()[0].dim(1), columns);
      }
    }
  };
  run(0);
  const size_t before = AllocatedBytes();
  for (int32_t part = 1; part < 8; ++part) run(part);
  EXPECT_LT(AllocatedBytes(), before + (size_t{1} << 20));
  EXPECT_GT(session.count(Counter::kPlansFromFamilies), 100'000);
}

}  // namespace
}  // namespace frit
