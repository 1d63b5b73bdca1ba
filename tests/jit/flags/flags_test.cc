#include "jit/engine/options/flags.h"

#include <cstdlib>

#include "jit/engine/options/flag_text.h"
#include "tests/support/runtime/scratch_directory.h"
#include "tests/support/status_matchers.h"

namespace frit {
namespace {

using ::testing::ElementsAre;
using Mode = ClusterMode;
constexpr auto kInvalid = absl::StatusCode::kInvalidArgument;

absl::StatusOr<Flags> Resolve(const std::string& environment,
                              const std::vector<std::string>& overrides = {}) {
  setenv("FRIT_FLAGS", environment.c_str(), 1);
  return ResolveFlags(overrides);
}

TEST(FlagsTest, EachFlagSetsItsField) {
  ASSERT_OK_AND_ASSIGN(const Flags flags,
                       Resolve("--auto_jit=fusible --min_cluster_size=2 --max_cluster_size=3 "
                               "--ops_to_cluster=A,B --cluster_exclude_ops=C --clustering_fuel=5 "
                               "--compile=async --threads=7 --device=gpu:1 --dump_dir=d "
                               "--memory_cache_max_bytes=3M --report=r.json"));
  EXPECT_EQ(flags.clustering.mode, Mode::kFusible);
  EXPECT_EQ(flags.clustering.min_cluster_size, 2);
  EXPECT_EQ(flags.clustering.max_cluster_size, 3);
  EXPECT_THAT(flags.clustering.ops_to_cluster, ElementsAre("A", "B"));
  EXPECT_THAT(flags.clustering.excluded_ops, ElementsAre("C"));
  EXPECT_EQ(flags.clustering.fuel, 5);
  EXPECT_EQ(flags.compile, CompileMode::kAsync);
  EXPECT_EQ(flags.threads, 7);
  EXPECT_EQ(flags.device, DeviceKind::kGpu);
  EXPECT_EQ(flags.device_ordinal, 1);
  EXPECT_EQ(flags.dump_dir, "d");
  EXPECT_EQ(flags.memory_cache_max_bytes, 3 << 20);
  EXPECT_EQ(flags.report, "r.json");
}

TEST(FlagsTest, LastRepeatWinsAndOptionsOverrideTheEnvironment) {
  EXPECT_EQ(Resolve("--threads=1 --threads=2")->threads, 2);
  EXPECT_EQ(Resolve("--threads=1", {"--threads=3"})->threads, 3);
}

TEST(FlagsTest, TakesTensorFlowsSpellings) {
  EXPECT_EQ(Resolve("--tf_xla_auto_jit=-1")->clustering.mode, Mode::kOff);
  EXPECT_EQ(Resolve("--auto_jit=off --tf_xla_auto_jit=2")->clustering.mode, Mode::kOn);
  EXPECT_EQ(Resolve("--tf_xla_min_cluster_size=9")->clustering.min_cluster_size, 9);
  EXPECT_EQ(Resolve("--tf_xla_enable_lazy_compilation")->compile, CompileMode::kLazy);
  EXPECT_EQ(Resolve("--tf_xla_async_compilation=TRUE")->compile, CompileMode::kAsync);
  EXPECT_OK(Resolve("--tf_xla_persistent_cache_directory="));
}

TEST(FlagsTest, OtherTensorFlowFlagsGetOneNotice) {
  testing::internal::CaptureStderr();
  EXPECT_OK(Resolve("--tf_xla_cpu_global_jit --tf_xla_enable_xla_devices=false"));
  const std::string notices = testing::internal::GetCapturedStderr();
  EXPECT_THAT(notices, testing::HasSubstr("--tf_xla_cpu_global_jit"));
  EXPECT_EQ(std::ranges::count(notices, '\n'), 1);
}

TEST(FlagsTest, MistakesNameTheFlagAndTheNearestValidOne) {
  EXPECT_THAT(
      Resolve("--treads=2"),
      FailsWith(kInvalid, "FRIT_FLAGS: --treads=2: unknown flag; did you mean '--threads'"));
  EXPECT_THAT(Resolve("", {"--compile=stric"}), FailsWith(kInvalid, "did you mean 'strict'"));
  EXPECT_THAT(Resolve("--threads"), FailsWith(kInvalid, "--threads=N"));
  EXPECT_THAT(Resolve("--threads=2 lazy"), FailsWith(kInvalid, "'lazy' is not a flag"));
  for (const char* flag : {"--threads=-1", "--threads=2x", "--threads=99999999999", "--device=tpu",
                           "--device=gpu:x", "--max_cluster_size=0", "--memory_cache_max_bytes=K",
                           "--memory_cache_max_bytes=9999999999999G", "--auto_jit=3",
                           "--tf_xla_async_compilation=perhaps"}) {
    EXPECT_THAT(Resolve(flag), FailsWith(kInvalid, absl::StrCat(flag, ": expected")));
  }
}

TEST(FlagsTest, ARemoteNeedsTrustedKeys) {
  EXPECT_OK(
      Resolve("--remote_cache= --compile_service= --trusted_keys= --signing_key= --token_file="));
  for (const char* flag :
       {"--remote_cache=redis://127.0.0.1", "--compile_service=http://127.0.0.1"}) {
    EXPECT_THAT(Resolve(flag), FailsWith(kInvalid, "needs --trusted_keys"));
  }
}

TEST(FlagsTest, MistakesDoNotQuotePasswords) {
  for (const char* flags :
       {"--remote_cache=redis://:hunter2@host:port", "--remote_cache=:hunter2@host",
        "--remote_cach=redis://u:hunter2@host", "--threads=1 redis://:hunter2@host",
        "--remote_cache='redis://:hunter2@host", "remote_cache=redis://:hunter2@host"}) {
    const std::string message(Resolve(flags).status().message());
    EXPECT_THAT(message, testing::AllOf(testing::HasSubstr("FRIT_FLAGS"),
                                        testing::Not(testing::HasSubstr("hunter2"))));
  }
}

TEST(FlagsTest, TheCacheIsUnderTheXdgDirectoryUnlessItIsMoved) {
  setenv("HOME", "/home/u", 1);
  setenv("XDG_CACHE_HOME", "/xdg", 1);
  EXPECT_EQ(Resolve("")->cache.directory, "/xdg/frit");
  setenv("XDG_CACHE_HOME", "relative", 1);
  EXPECT_EQ(Resolve("")->cache.directory, "/home/u/.cache/frit");
  EXPECT_EQ(Resolve("--cache_dir=~/c")->cache.directory, "/home/u/c");
  EXPECT_EQ(Resolve("--cache_dir=c")->cache.directory, std::filesystem::current_path() / "c");
  EXPECT_EQ(Resolve("--tf_xla_persistent_cache_directory=/c")->cache.directory, "/c");
  EXPECT_EQ(Resolve("--cache_dir=")->cache.directory, "");
  unsetenv("HOME");
  EXPECT_EQ(Resolve("")->cache.directory, "");
}

TEST(FlagsTest, SwitchesTakeAnOptionalValue) {
  EXPECT_FALSE(Resolve("")->cache.read_only);
  EXPECT_TRUE(Resolve("--cache_read_only")->cache.read_only);
  EXPECT_TRUE(Resolve("--tf_xla_persistent_cache_read_only=true")->cache.read_only);
  EXPECT_FALSE(Resolve("--cache_read_only --cache_read_only=off")->cache.read_only);
  EXPECT_FALSE(Resolve("--winograd=off")->winograd);
  EXPECT_THAT(Resolve("--winograd=maybe"), FailsWith(kInvalid, "expected on or off"));
}

TEST(FlagsTest, ReadsAFileOfFlags) {
  const ScratchDirectory scratch;
  EXPECT_EQ(Resolve(scratch.Write("flags", "# --threads=1\n--threads=5\n"))->threads, 5);
  EXPECT_THAT(Resolve(scratch.Path("absent")), FailsWith(kInvalid, "absent"));
  EXPECT_THAT(Resolve(scratch.root()), FailsWith(kInvalid, "readable file"));
}

TEST(FlagsTest, QuotesKeepSpaces) {
  EXPECT_THAT(*SplitFlags(R"( --a='x \y'  --b="p \"q\"" --c= )"),
              ElementsAre(R"(--a=x \y)", R"(--b=p "q")", "--c="));
  EXPECT_THAT(SplitFlags("--a='x"), FailsWith(kInvalid, "never closed"));
}

}  // namespace
}  // namespace frit
