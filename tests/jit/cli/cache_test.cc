#include <gmock/gmock.h>
#include <linux/capability.h>
#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <list>
#include <random>
#include <thread>

#include "tests/jit/cli/process.h"

namespace frit {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::HasSubstr;

class CacheCommandTest : public ProgramTest {
 protected:
  Json Entries(const std::string& options = "") { return Ask("cache ls " + options)["entries"]; }
  std::string Directory() const { return scratch_.Path("xdg/frit"); }
};

TEST_F(CacheCommandTest, ASecondProcessNeitherPlansNorCompiles) {
  const Json first = Run();
  const Json second = Run("--threads=1");
  EXPECT_GT(first["kernels_compiled"], 0);
  EXPECT_EQ(second["kernels_compiled"], 0);
  EXPECT_EQ(second["kernels_from_disk"], first["kernels_compiled"]);
  EXPECT_EQ(second["plans_from_disk"], first["plans"]);
  EXPECT_EQ(err_, "");

  const Json stats = Ask("cache stats");
  EXPECT_EQ(stats["location"], Directory());
  EXPECT_EQ(stats["hits"], stats["entries"]);
  EXPECT_EQ(stats["misses"], stats["entries"]);
  EXPECT_GT(stats["saved_ms"], 0);
  EXPECT_EQ(Ask("cache clear")["removed"], stats["entries"]);
  EXPECT_EQ(Ask("cache stats")["hits"], 0);
}

TEST_F(CacheCommandTest, ListsFiltersSortsAndShows) {
  EXPECT_EQ(Entries().size(), 0);
  const Json stats = Run("--model_name=$(printf 'net\\033[2J')");
  const Json kernels = Entries("--kind kernel --sort size");
  ASSERT_EQ(kernels.size(), stats["kernels_compiled"]);
  EXPECT_GE(kernels.front()["bytes"], kernels.back()["bytes"]);
  EXPECT_EQ(kernels[0]["bytes"], fs::file_size(kernels[0]["path"]));
  EXPECT_EQ(Entries("--model net --op Softmax --kind plan").size(), 1);
  EXPECT_EQ(Entries("--target sm_90").size(), 0);
  EXPECT_EQ(Entries("--limit 2").size(), 2);

  const std::string key = kernels[0]["key"].get<std::string>().substr(0, 8);
  ASSERT_EQ(Frit("cache ls " + key), 0);
  EXPECT_THAT(out_, AllOf(HasSubstr("net?[2J"), HasSubstr("1 entry")));
  const Json shown = Ask("cache show " + key);
  for (const auto& [part, text] : {std::pair{"signature", "0: f32["},
                                   {"nodes", "node '"},
                                   {"ir", "kernel("},
                                   {"llvm_ir", "define void"},
                                   {"assembly", ".text"}}) {
    EXPECT_THAT(shown[part].get<std::string>(), HasSubstr(text));
  }
  EXPECT_EQ(Ask("cache show 0000000000", 1)["error"]["code"], "NOT_FOUND");
  for (const char* mistake :
       {"", "lss", "show", "ls --sort x", "prune --older_than 3", "prune --max_bytes x"}) {
    EXPECT_EQ(Frit(std::string("cache ") + mistake), 2) << mistake;
  }
}

TEST_F(CacheCommandTest, DamagedEntriesAreMissesThatVerifyFinds) {
  const Json first = Run();
  const Json entries = Entries();
  for (size_t i = 0; i < entries.size(); ++i) {
    std::string bytes = FileText(entries[i]["path"]);
    if (i % 4 == 0) bytes.pop_back();
    if (i % 4 == 1) bytes[bytes.size() / 2] ^= 4;
    if (i % 4 == 2) bytes.clear();
    if (i % 4 == 3) bytes = FileText(FRIT_SOURCE_DIR "/tests/jit/cache/data/version_1.frit");
    std::ofstream(entries[i]["path"].get<std::string>()) << bytes;
  }
  EXPECT_EQ(Ask("cache verify", 1)["damaged"].size(), entries.size());
  EXPECT_EQ(Run()["kernels_compiled"], first["kernels_compiled"]);
  EXPECT_EQ(Ask("cache verify")["checked"], entries.size());

  fs::resize_file(entries[0]["path"], 100);
  Ask("cache verify --remove", 1);
  EXPECT_EQ(Ask("cache verify")["checked"], entries.size() - 1);
}

TEST_F(CacheCommandTest, EightProcessesShareADirectoryThatIsTooSmall) {
  std::list<Process> processes;
  for (int i = 0; i < 8; ++i) {
    processes.emplace_back(scratch_.root(), kProgram + RunCommand(std::to_string(i) + ".npz") +
                                                "--cache_max_bytes=30K");
  }
  for (int i = 0; Process& process : processes) {
    Ask("cache prune --max_bytes 10K");
    EXPECT_EQ(process.Wait(), 0);
    EXPECT_EQ(process.err(), "");
    ExpectRightAnswer(std::to_string(i++) + ".npz");
  }
  Ask("cache verify");
}

TEST_F(CacheCommandTest, ProcessesKilledWhileTheyWriteLeaveACacheThatWorks) {
  std::mt19937 random(1);
  for (int round = 0; round < 4; ++round) {
    fs::remove_all(Directory());
    Process writer(scratch_.root(), kProgram + RunCommand("killed.npz") + "--threads=1");
    // The plan goes first, and all of the kernels soon after the first of them.
    const auto shards = [&] {
      std::error_code absent;
      return std::ranges::count_if(fs::directory_iterator(Directory(), absent),
                                   [](const auto& item) { return item.is_directory(); });
    };
    while (shards() < 2 && writer.out().empty() && writer.err().empty()) {
      std::this_thread::sleep_for(std::chrono::microseconds(100));
    }
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 500));
    writer.Signal(SIGKILL);
    writer.Wait();
    Ask("cache verify");
    Run();
    EXPECT_EQ(err_, "");
    EXPECT_EQ(Run()["kernels_compiled"], 0);
  }
}

TEST_F(CacheCommandTest, AFullDiskGivesOneWarning) {
  prepare_ = [] {
    const rlimit bytes = {1000, 1000};
    setrlimit(RLIMIT_FSIZE, &bytes);
  };
  // A build that counts lines could not write its counts either.
  environment_ = "LLVM_PROFILE_FILE=/dev/null ";
  const std::string run = "run encoder --inputs encoder/inputs.npz";
  ASSERT_EQ(Frit(run + " --cache_dir="), 0);
  const std::string answer = out_.substr(0, out_.find('\n'));
  ASSERT_EQ(Frit(run), 0);
  EXPECT_THAT(out_, HasSubstr(answer));
  EXPECT_EQ(Warnings(), 1) << err_;
  EXPECT_EQ(Ask("cache verify")["checked"], 0);
}

TEST_F(CacheCommandTest, AReadOnlyDirectoryServesWhatItHas) {
  Run();
  fs::remove(Entries("--kind kernel")[0]["path"]);
  const Json before = Entries("--sort key");
  EXPECT_EQ(Run("--cache_read_only")["kernels_compiled"], 1);
  EXPECT_EQ(err_, "");
  EXPECT_EQ(Entries("--sort key"), before);

  Process(scratch_.root(), "chmod -R a-w xdg").Wait();
  prepare_ = [] { prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE); };  // So that root must obey.
  EXPECT_EQ(Run()["kernels_compiled"], 1);
  EXPECT_EQ(Warnings(), 1) << err_;
  Process(scratch_.root(), "chmod -R u+w xdg").Wait();
}

TEST_F(CacheCommandTest, ADirectoryThatOthersCanWriteIsRefused) {
  Run();
  fs::permissions(Directory(), fs::perms::all);
  EXPECT_EQ(Run()["kernels_from_disk"], 0);
  EXPECT_EQ(Warnings(), 1);
  EXPECT_THAT(err_, HasSubstr("other users can write"));
  EXPECT_EQ(Ask("cache clear", 1)["error"]["code"], "PERMISSION_DENIED");
}

TEST_F(CacheCommandTest, AnotherMachinesEntriesAreMisses) {
  for (const char* machine :
       {"--arch=sapphirerapids", "--arch=neoverse-v1", "--device=gpu --arch=sm_90"}) {
    Ask(std::string("compile encoder --inputs encoder/inputs.npz ") + machine);
  }
  const std::string gpu_key = Entries("--target sm_90 --kind kernel")[0]["key"];
  EXPECT_THAT(Ask("cache show " + gpu_key)["ptx"].get<std::string>(), HasSubstr(".target sm_90"));
  const Json stats = Run();
  const std::string here = Entries("--sort created")[0]["target"];
  if (here == "sapphirerapids" || here == "neoverse-v1") GTEST_SKIP() << "this is that machine";
  EXPECT_EQ(stats["kernels_from_disk"], 0);
  EXPECT_EQ(Ask("cache why")["misses"][0]["differences"][0]["what"], "cpu");
}

TEST_F(CacheCommandTest, AnotherBuildsEntriesAreMissesAndCanBePruned) {
  Run();
  const size_t entries = Entries().size();
  BecomeAnotherBuild();
  EXPECT_EQ(Run()["kernels_from_disk"], 0);
  EXPECT_EQ(Ask("cache why")["misses"][0]["differences"][0]["what"], "version");
  EXPECT_EQ(Ask("cache prune --other_compilers --dry-run")["removed"], entries);
  EXPECT_EQ(Ask("cache prune --other_compilers")["removed"], entries);
  EXPECT_EQ(Run()["kernels_compiled"], 0);
}

TEST_F(CacheCommandTest, PrunesByAgeAndSize) {
  Run();
  const Json entries = Entries();
  fs::last_write_time(entries[0]["path"], fs::file_time_type::clock::now() - std::chrono::days(3));
  EXPECT_EQ(Ask("cache prune --older_than 4d")["removed"], 0);
  EXPECT_EQ(Ask("cache prune --older_than 2d")["keys"], Json::array({entries[0]["key"]}));
  Ask("cache prune --max_bytes 12K");
  EXPECT_THAT(Ask("cache stats")["bytes"].get<int>(), AllOf(testing::Gt(0), testing::Le(12 << 10)));
}

TEST_F(CacheCommandTest, AnImageCompiledForThisProcessorElsewhereIsWarm) {
  Run("--cache_dir=probe");
  const std::string here = Entries("--cache_dir=probe")[0]["target"];
  for (const std::string& arch : {here, std::string("x86-64-v3"), std::string("x86-64-v4")}) {
    Ask("compile encoder --inputs encoder/inputs.npz --cache_dir=builder --arch=" + arch);
  }
  const Json exported = Ask("cache export warm.frits --cache_dir=builder");
  EXPECT_EQ(Ask("cache import warm.frits")["imported"], exported["exported"]);
  const Json stats = Run("--cache_read_only");
  EXPECT_EQ(stats["kernels_compiled"], 0);
  EXPECT_EQ(stats["plans_from_disk"], 1);
}

TEST_F(CacheCommandTest, ImportsTheFirstFormatAndNothingDamaged) {
  std::string archive = FileText(FRIT_SOURCE_DIR "/tests/jit/cache/data/version_1.frits");
  scratch_.Write("whole", archive);
  const int entries = Ask("cache import whole")["imported"];
  EXPECT_EQ(Entries("--model regression").size(), entries);
  EXPECT_THAT(Ask("cache show " + Entries("--kind plan")[0]["key"].get<std::string>())["ir"]
                  .get<std::string>(),
              HasSubstr("reduce"));

  scratch_.Write("cut", archive.substr(0, archive.size() - 9));
  EXPECT_EQ(Ask("cache import cut", 1)["error"]["code"], "DATA_LOSS");
  archive[200] ^= 1;
  scratch_.Write("flipped", archive);
  EXPECT_EQ(Ask("cache import flipped", 1)["imported"], entries - 1);
  EXPECT_EQ(Ask("cache import encoder/inputs.npz", 1)["error"]["code"], "INVALID_ARGUMENT");
}

}  // namespace
}  // namespace frit
