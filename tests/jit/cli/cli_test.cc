#include <gmock/gmock.h>
#include <sys/wait.h>

#include <algorithm>
#include <cmath>
#include <frit/frit.hpp>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "tests/jit/cli/text_graphs.h"
#include "tests/support/runtime/scratch_directory.h"

namespace frit {
namespace {

using ::testing::HasSubstr;
using Json = nlohmann::json;

std::string Contents(const std::string& path) {
  return (std::ostringstream() << std::ifstream(path).rdbuf()).str();
}

// Runs the program in a scratch directory that has copies of the example models.
class CliTest : public testing::Test {
 protected:
  CliTest() {
    std::filesystem::copy(FRIT_SOURCE_DIR "/examples/models", scratch_.root(),
                          std::filesystem::copy_options::recursive);
    WriteNpz(scratch_.Path("batch.npz"),
             {{"x", Tensor::Of<float>({1, 3}, {1, 2, 3})}, {"y", Tensor::Of<float>({1}, {10})}});
  }

  int Frit(const std::string& arguments, const std::string& environment = "") {
    const std::string command = "cd '" + scratch_.root() +
                                "' && FRIT_FLAGS='--cache_dir= " + environment +
                                "' '" FRIT_PROGRAM "' " + arguments + " >out 2>err";
    const int status = std::system(command.c_str());  // NOLINT(bugprone-command-processor)
    out_ = Contents(scratch_.Path("out"));
    err_ = Contents(scratch_.Path("err"));
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }

  Json Succeed(const std::string& arguments, const std::string& environment = "") {
    EXPECT_EQ(Frit(arguments + " --json", environment), 0) << err_;
    return Json::parse(out_);
  }

  void ExpectFailure(int status, const std::string& arguments, const std::string& mention) {
    EXPECT_EQ(Frit(arguments + " --json"), status) << arguments;
    EXPECT_THAT(Json::parse(out_)["error"]["message"].get<std::string>(), HasSubstr(mention));
    EXPECT_THAT(err_, HasSubstr(mention));
  }

  void ExpectTensorFlowsResult(const std::string& file) {
    const Tensor got = ReadNpz(scratch_.Path(file)).at("encoded");
    const Tensor expected = ReadNpz(scratch_.Path("encoder/expected.npz")).at("encoded");
    ASSERT_EQ(got.shape(), expected.shape());
    for (size_t i = 0; i < got.size(); ++i) {
      ASSERT_NEAR(got.values<float>()[i], expected.values<float>()[i], 1e-5) << i;
    }
  }

  // The contents of all such files in the dump directory.
  std::string Dumped(const std::string& extension) const {
    std::string text;
    for (const auto& file : std::filesystem::recursive_directory_iterator(scratch_.Path("dump"))) {
      if (file.path().extension() == extension) text += Contents(file.path());
    }
    return text;
  }

  float Loss(const std::string& arguments) {
    Succeed("run " + arguments + " --signature train --inputs batch.npz --outputs loss.npz");
    return ReadNpz(scratch_.Path("loss.npz")).at("loss").scalar<float>();
  }

  ScratchDirectory scratch_;
  std::string out_, err_;
};

TEST_F(CliTest, RunsWithAndWithoutTheJit) {
  const std::string run = "run encoder --inputs encoder/inputs.npz --outputs=y.npz --cache_dir=";
  const Json on =
      Succeed(run + " --steps 2 --inputs encoder/inputs.npz --auto_jit on", "--auto_jit=off");
  ExpectTensorFlowsResult("y.npz");
  EXPECT_EQ(on["step_ms"].size(), 4);
  EXPECT_EQ(on["first_result_ms"], on["step_ms"][0]);
  EXPECT_EQ(on["stats"]["clusters"], 1);
  EXPECT_EQ(on["stats"]["launches"], 4);
  EXPECT_GT(on["stats"]["kernels_compiled"], 0);

  EXPECT_EQ(Succeed(run, "--auto_jit=off")["stats"]["clusters"], 0);
  ExpectTensorFlowsResult("y.npz");
}

TEST_F(CliTest, ExitsCleanlyWhileCompilingAndReports) {
  Succeed("run encoder --inputs encoder/inputs.npz --compile=async --report=stats.json --report");
  EXPECT_THAT(err_, HasSubstr("fallback_runs"));
  Succeed("run encoder --inputs encoder/inputs.npz --compile=async --report=stats.json");
  EXPECT_EQ(Json::parse(Contents(scratch_.Path("stats.json")))["fallback_runs"], 1);
}

TEST_F(CliTest, BenchGivesTimesAndAProfile) {
  const Json bench =
      Succeed("bench regression --signature train --inputs batch.npz --seconds 0.01 --profile");
  EXPECT_LE(bench["min_ms"], bench["median_ms"]);
  EXPECT_GT(bench["stats"]["launches"], bench["steps"]);
  EXPECT_EQ(bench["profile"]["nodes"][0]["op"], "_FritLaunch");
  EXPECT_EQ(bench["profile"]["kernels"][0]["launch"], bench["profile"]["nodes"][0]["node"]);
}

TEST_F(CliTest, ARewrittenModelRunsAsTheModelDoes) {
  EXPECT_EQ(Succeed("rewrite encoder -o graph.pbtxt")["stats"]["clusters"], 1);
  EXPECT_THAT(Contents(scratch_.Path("graph.pbtxt")), HasSubstr("_FritLaunch"));
  const Json run = Succeed("run graph.pbtxt --inputs encoder/inputs.npz --outputs y.npz");
  EXPECT_EQ(run["stats"]["launches"], 1);
  ExpectTensorFlowsResult("y.npz");

  Succeed("rewrite regression --signature train -o once.pb");
  EXPECT_EQ(Loss("once.pb --steps 3"), Loss("regression --steps 3"));
  Succeed("rewrite once.pb --signature train -o twice.pb");
  EXPECT_EQ(Contents(scratch_.Path("twice.pb")), Contents(scratch_.Path("once.pb")));
}

TEST_F(CliTest, TrainingResumesFromASavedCheckpoint) {
  Loss("regression --steps 2 --save saved/step");
  EXPECT_EQ(Loss("regression --restore saved/step"), Loss("regression --steps 3"));
}

TEST_F(CliTest, CompilesForAnotherProcessor) {
  const std::string compile = "compile regression --signature train --inputs batch.npz";
  const Json stats = Succeed(compile + " --arch=neoverse-n1 --dump_dir=dump")["stats"];
  EXPECT_EQ(stats["plans"], 1);
  EXPECT_EQ(stats["launches"], 0);
  EXPECT_THAT(Dumped(".ll"), HasSubstr("aarch64"));
  ExpectFailure(1, compile + " --arch=z80", "z80");
}

TEST_F(CliTest, CompilesForAGpuThatIsNotThere) {
  setenv("FRIT_CUDA_DRIVER", "/absent/libcuda.so", 1);
  const std::string arguments = " encoder --inputs encoder/inputs.npz --device=gpu";
  EXPECT_EQ(Succeed("compile" + arguments + " --arch=sm_90 --dump_dir=dump")["stats"]["plans"], 1);
  EXPECT_THAT(Dumped(".ptx"), HasSubstr(".target sm_90"));
  ExpectFailure(1, "run" + arguments, "driver");
}

TEST_F(CliTest, TrainsOnTheGpu) {
  const auto library =
      std::filesystem::read_symlink("/proc/self/exe").replace_filename("libfrit_driver_double.so");
  setenv("FRIT_CUDA_DRIVER", library.c_str(), 1);
  Loss("regression --device=gpu --steps 2 --save saved");
  EXPECT_FLOAT_EQ(Loss("regression --device=gpu --restore saved"), Loss("regression --steps 3"));
  ExpectFailure(1, "run regression --device=gpu:99", "99");
}

TEST_F(CliTest, AGpuRunsWhatWasCompiledForItsArchitecture) {
  const auto library =
      std::filesystem::read_symlink("/proc/self/exe").replace_filename("libfrit_driver_double.so");
  setenv("FRIT_CUDA_DRIVER", library.c_str(), 1);
  const std::string arguments =
      " regression --signature train --inputs batch.npz --device=gpu --cache_dir=";
  Succeed("compile" + arguments + "other --arch=sm_80");
  EXPECT_EQ(Succeed("run" + arguments + "other")["stats"]["kernels_from_disk"], 0);
  Succeed("compile" + arguments + "own --arch=sm_90");
  const Json stats = Succeed("run" + arguments + "own")["stats"];
  EXPECT_EQ(stats["kernels_compiled"], 0);
  EXPECT_GT(stats["kernels_from_disk"], 0);
}

TEST_F(CliTest, ExplainsClustersAndRefusals) {
  const Json explained = Succeed("explain encoder --cluster_exclude_ops=Softmax");
  EXPECT_EQ(explained["clusters"].size(), 2);
  EXPECT_THAT(explained["refusals"].dump(), HasSubstr("\"Softmax\""));
  // It is the rarest reason, but the one that splits the model.
  EXPECT_EQ(explained["reasons"][0]["ops"], Json({{"Softmax", 1}}));
  EXPECT_EQ(explained["reasons"][0]["between_clusters"], 1);
}

TEST_F(CliTest, ExplainsPortsKernelsAndGroupedReasonsAsAReportDoes) {
  const Json explained =
      Succeed("explain regression --signature train --shape x=5,3 --shape y=5 --report=all.json");
  const Json& cluster = explained["clusters"][0];
  EXPECT_EQ(cluster["variables_written"], Json({"weights", "bias"}));
  EXPECT_EQ(cluster["variables_read"], Json::array({"rate"}));
  EXPECT_EQ(cluster["ops"]["AssignSubVariableOp"], 2);
  EXPECT_GT(cluster["kernels"][0]["ms"], 0);
  size_t counted = 0;
  for (const Json& group : explained["reasons"]) counted += group["count"].get<size_t>();
  EXPECT_EQ(counted, explained["refusals"].size());
  EXPECT_LT(explained["reasons"].size(), counted);

  const Json reported = Json::parse(Contents(scratch_.Path("all.json")))["graphs"][0];
  EXPECT_EQ(reported["reasons"], explained["reasons"]);
  EXPECT_EQ(reported["clusters"][0]["kernels"].back()["nodes"], cluster["kernels"].back()["nodes"]);
}

TEST_F(CliTest, ExplainsAModelThatCannotRun) {
  const Json explained = Succeed("explain regression --signature train --shape x=5,3 --shape y=2");
  EXPECT_EQ(explained["run_error"]["code"], "INVALID_ARGUMENT");
  EXPECT_EQ(explained["clusters"].size(), 1);
  ExpectFailure(1, "explain encoder --no_run --html missing/page.html", "missing/page.html");
}

TEST_F(CliTest, AProfileCountsWorkAndATraceHoldsKernelsInsideTheirLaunch) {
  const Json bench =
      Succeed("bench encoder --shape tokens=16,32 --seconds 0.01 --profile --trace t.json");
  int64_t flops = 0;
  for (const Json& kernel : bench["profile"]["kernels"]) {
    flops += kernel["flops"].get<int64_t>();
    EXPECT_GT(kernel["bytes"], 0);
    EXPECT_FALSE(kernel["nodes"].empty());
  }
  constexpr int64_t kInProducts = 2 * 16 * 32 * (96 + 16 + 16 + 128 + 128);
  EXPECT_THAT(flops, testing::AllOf(testing::Ge(kInProducts), testing::Lt(2 * kInProducts)));

  const Json events = Json::parse(Contents(scratch_.Path("t.json")))["traceEvents"];
  const auto launch =
      std::ranges::find_if(events, [](const Json& event) { return event["name"] == "cluster_0"; });
  ASSERT_NE(launch, events.end());
  const Json& kernel = *std::prev(launch);
  EXPECT_EQ(kernel["cat"], "kernel");
  EXPECT_LE((*launch)["ts"], kernel["ts"]);
  EXPECT_GE((*launch)["dur"], kernel["dur"]);
}

TEST_F(CliTest, SeededInputsTakeShapesAndRefuseWrongOnes) {
  EXPECT_EQ(Succeed("explain encoder --no_run")["seeded_inputs"]["tokens"]["shape"], Json({1, 32}));
  EXPECT_TRUE(Succeed("explain encoder --no_run --seed=0").contains("seeded_inputs"));
  ExpectFailure(1, "bench encoder --shape tokens=4,31", "cannot be [4,31]");
  ExpectFailure(1, "bench encoder --shape token=4,32", "did you mean 'tokens'");
  ExpectFailure(1, "bench encoder --shape tokens=9999999999999999,32", "tokens");
  ExpectFailure(2, "bench encoder --shape tokens=4,-1", "such as");
  ExpectFailure(2, "bench encoder --shape tokens=4,32 --inputs batch.npz", "without --inputs");
}

TEST_F(CliTest, CheckPassesAndUnderAnImpossibleToleranceWritesAGraphThatFailsAgain) {
  EXPECT_EQ(Succeed("check regression --signature train --steps 3")["launches_checked"], 3);
  EXPECT_EQ(Succeed("check encoder --shape tokens=9,32")["ok"], true);

  ASSERT_EQ(Frit("check encoder --shape tokens=9,32 --tolerance 1e-30 --json"), 1) << err_;
  const Json found = Json::parse(out_)["difference"];
  EXPECT_LT(found["reproducer"]["nodes"], 20);
  std::string command;
  for (const Json& word : found["reproducer"]["command"]) command += word.get<std::string>() + " ";
  EXPECT_EQ(Frit(command), 1);
  EXPECT_THAT(out_,
              HasSubstr("the first node that differs is '" + found["node"].get<std::string>()));
}

TEST_F(CliTest, ShapesThatKeepChangingAreFilledInFromAFamily) {
  std::string run = "run regression";
  for (int64_t rows = 1; rows <= 60; ++rows) {
    const std::string file = std::to_string(rows) + ".npz";
    WriteNpz(scratch_.Path(file), {{"x", Tensor(DType::kFloat32, {rows + 100, 3})}});
    run += " --inputs " + file;
  }
  Succeed(run);
  EXPECT_THAT(out_, testing::ContainsRegex("plans_from_families[\": ]+5[0-7]"));
  EXPECT_EQ(err_, "");
}

TEST_F(CliTest, ListsOpsAsCompiledOrHost) {
  std::map<std::string, bool> compiled;
  const Json listed = Succeed("ops");
  for (const Json& op : listed["ops"]) compiled[op["name"]] = op["compiled"];
  EXPECT_TRUE(compiled.at("MatMul"));
  EXPECT_FALSE(compiled.at("RestoreV2"));
}

TEST_F(CliTest, TheOpsPageIsUpToDate) {
  EXPECT_EQ(Frit("ops --markdown"), 0);
  EXPECT_TRUE(out_ == Contents(FRIT_SOURCE_DIR "/docs/reference/ops.md")) << "Run `make docs`.";
}

TEST_F(CliTest, HelpAndDocsCoverEveryFlag) {
  EXPECT_EQ(Frit("--help"), 0);
  EXPECT_THAT(out_, HasSubstr("rewrite"));
  EXPECT_EQ(Frit("run --help"), 0);
  const std::string docs = Contents(FRIT_SOURCE_DIR "/docs/reference/flags.md") +
                           Contents(FRIT_SOURCE_DIR "/docs/reference/service.md");
  for (size_t i = 0; i < frit_flag_count(); ++i) {
    const std::string flag =
        std::string("--") + detail::Query<FritFlagInfo>(frit_flag_info, i).name;
    EXPECT_THAT(out_, HasSubstr(flag));
    EXPECT_NE(docs.find(flag), std::string::npos) << flag;
  }
}

TEST_F(CliTest, WrongUsageExitsWithTwo) {
  ExpectFailure(2, "rnu encoder", "did you mean 'run'");
  ExpectFailure(2, "run", "MODEL");
  ExpectFailure(2, "run encoder extra", "'extra'");
  ExpectFailure(2, "run encoder --input x.npz", "did you mean '--inputs'");
  ExpectFailure(2, "run encoder --treads=2", "did you mean '--threads'");
  ExpectFailure(2, "run encoder --inputs", "--inputs needs a value");
  ExpectFailure(2, "run encoder --steps 0", "--steps=0");
  ExpectFailure(2, "run encoder --compile=eager", "strict, lazy, async");
  ExpectFailure(2, "run encoder --remote_cache=somewhere", "expected redis://");
  ExpectFailure(2, "run encoder --ops_to_cluster=Mul,Matmul", "did you mean 'MatMul'");
  ExpectFailure(2, "bench encoder --seconds nan", "--seconds");
  ExpectFailure(2, "rewrite encoder", "-o GRAPH");
  ExpectFailure(2, "ops -x", "'-x'");
  EXPECT_EQ(Frit("run encoder", "--bogus"), 2);
  EXPECT_THAT(err_, HasSubstr("FRIT_FLAGS: --bogus"));
}

TEST_F(CliTest, BadFilesAndFeedsExitWithOne) {
  scratch_.Write("noise", "\xff\xfe not a model");
  WriteNpz(scratch_.Path("narrow.npz"), {{"tokens", Tensor(DType::kFloat32, {2, 31})}});
  ExpectFailure(1, "run absent", "absent");
  ExpectFailure(1, "run noise --fetch y", "noise");
  ExpectFailure(1, "run encoder --inputs noise", "noise");
  ExpectFailure(1, "run encoder", "'tokens' (float32[?,32])");
  ExpectFailure(1, "run encoder --inputs batch.npz", "'x' is neither");
  ExpectFailure(1, "run encoder --inputs narrow.npz",
                "must be float32[?,32], but is float32[2,31]");
  ExpectFailure(1, "run encoder --signature other", "serving_default");
  ExpectFailure(1, "run encoder --tags train", "serve");
  ExpectFailure(1, "run encoder --dump_dir noise/dump", "--dump_dir");
  ExpectFailure(1, "run encoder --inputs encoder/inputs.npz --outputs noise/y.npz", "noise/y.npz");
  std::filesystem::resize_file(scratch_.Path("encoder/variables/variables.data-00000-of-00001"),
                               99);
  ExpectFailure(1, "run encoder --inputs encoder/inputs.npz", "variables.data");
  EXPECT_EQ(Json::parse(out_)["error"]["code"], "DATA_LOSS");
}

// Two dense layers with a ReLU between them, and 16 rows to feed them.
class QuantizingCliTest : public CliTest {
 protected:
  QuantizingCliTest() {
    scratch_.Write("dense.pbtxt", Layers(1));
    WriteNpz(scratch_.Path("rows.npz"), {{"x", Tensor::Of({16, 128}, Waves(16 * 128, 5))}});
  }

  static std::vector<float> Waves(int count, double pitch) {
    std::vector<float> values(count);
    for (int i = 0; i < count; ++i) values[i] = static_cast<float>(std::sin(pitch * i * i));
    return values;
  }

  static std::string Layers(double pitch) {
    using namespace pbtxt;
    std::string values;
    for (const float value : Waves(128 * 128, pitch))
      values += " float_val: " + std::to_string(value);
    return Input("x") + Const("w", "FLOAT", {128, 128}, values) +
           Node("first", "MatMul", {"x", "w"}, Type("T")) +
           Node("relu", "Relu", {"first"}, Type("T")) +
           Node("y", "MatMul", {"relu", "w"}, Type("T"));
  }

  const std::string model_ = " dense.pbtxt --inputs rows.npz --fetch y ";
};

TEST_F(QuantizingCliTest, CalibratesAndReportsWhatItCosts) {
  EXPECT_EQ(Succeed("calibrate" + model_ + "-o ranges.json")["ranges"], 2);
  const Json ranges = Json::parse(Contents(scratch_.Path("ranges.json")))["ranges"];
  EXPECT_NEAR(ranges["first"][0].get<double>(), -1, 1e-3);
  EXPECT_EQ(ranges["y"][0], 0);
  for (const char* flags :
       {"--quantize=static8 --calibration=ranges.json", "--quantize=dynamic8"}) {
    const Json report = Succeed("check" + model_ + flags);
    const double error = report["outputs"].front()["error"];
    EXPECT_GT(error, 1e-3);
    EXPECT_LT(error, 0.03);
    EXPECT_GT(report["outputs"].front()["top1_agreement"], 0.8);
    EXPECT_LT(report["bytes"].get<double>(), 0.27 * report["float_bytes"].get<double>());
    EXPECT_GE(report["layers"][0]["error"], report["layers"][1]["error"]);
  }
}

TEST_F(QuantizingCliTest, ThePageShowsEachLayerAndKeepsNamesAsText) {
  scratch_.Write("<b>.pbtxt", Layers(1));
  Succeed("check '<b>.pbtxt' --inputs rows.npz --fetch y --quantize=dynamic8 --html page.html");
  const std::string page = Contents(scratch_.Path("page.html"));
  EXPECT_THAT(page, HasSubstr("<h1>Quantising &lt;b&gt;.pbtxt</h1>"));
  EXPECT_THAT(page, HasSubstr("<td>16896</td><td>65536</td><td>first</td>"));
}

TEST_F(QuantizingCliTest, AnAheadOfTimeBuildIsQuantisedToo) {
  const Json floats = Succeed("compile" + model_ + "--aot built");
  EXPECT_GT(Succeed("compile" + model_ + "--aot built --quantize=dynamic8")["kernels"],
            floats["kernels"]);
}

TEST_F(QuantizingCliTest, KeepsTheWorstLayersInFloatToMeetABound) {
  const std::string check = "check" + model_ + "--quantize=dynamic8 --max_error ";
  const Json loose = Succeed(check + "0.5");
  EXPECT_EQ(loose["keep_float"], "");
  const double bound = 0.9 * loose["outputs"].front()["error"].get<double>();
  const Json tighter = Succeed(check + std::to_string(bound));
  EXPECT_EQ(tighter["keep_float"], loose["layers"][0]["node"]);
  EXPECT_LT(tighter["outputs"].front()["error"], bound);
  EXPECT_EQ(Succeed(check + "1e-9")["outputs"].front()["error"], 0);
}

TEST_F(QuantizingCliTest, RangesMustBeThereAndBeTheModelsOwn) {
  const std::string run = "run" + model_ + "--quantize=static8 ";
  ExpectFailure(1, run, "needs --calibration");
  ExpectFailure(2, run + "--calibration=absent.json", "absent.json");
  ExpectFailure(2, run + "--calibration=rows.npz", "not a file of ranges");
  ExpectFailure(1, "calibrate" + model_ + "-o rows.npz", "would destroy the inputs");
  Succeed("calibrate" + model_ + "-o ranges.json");
  scratch_.Write("dense.pbtxt", Layers(2));
  ExpectFailure(1, run + "--calibration=ranges.json", "ranges of another model");
}

TEST_F(QuantizingCliTest, TheCacheTellsModesAndRangesApart) {
  Succeed("calibrate" + model_ + "-o ranges.json");
  Json wider = Json::parse(Contents(scratch_.Path("ranges.json")));
  wider["ranges"]["first"][1] = 9;
  scratch_.Write("wider.json", wider.dump());
  std::set<std::string> results;
  for (const char* flags :
       {"off", "dynamic8", "dynamic8 --keep_float=y", "static8 --calibration=ranges.json",
        "static8 --calibration=wider.json"}) {
    Succeed("run" + model_ + "--outputs y.npz --cache_dir=cache --quantize=" + flags);
    const Tensor y = ReadNpz(scratch_.Path("y.npz")).begin()->second;
    EXPECT_TRUE(results
                    .emplace(reinterpret_cast<const char*>(y.values<float>().data()),
                             y.size() * sizeof(float))
                    .second)
        << flags;
  }
}

}  // namespace
}  // namespace frit
