#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <filesystem>
#include <functional>
#include <nlohmann/json.hpp>
#include <random>
#include <set>
#include <thread>

#include "jit/cache_tools/request.h"
#include "jit/engine/disk/size_bound.h"
#include "jit/engine/disk/usage_log.h"
#include "jit/engine/entries/key.h"
#include "tests/support/runtime/scratch_directory.h"
#include "tests/support/status_matchers.h"

namespace frit {
namespace {

namespace fs = std::filesystem;
constexpr int64_t kBound = 400'000;

std::string KeyOf(int number) { return Digest({absl::StrCat(number)}); }

// From 1 to 9 KB that do not compress.
std::string EntryOf(int number) {
  std::mt19937 random(number);
  std::string code(1000 + (random() % 8000), '\0');
  for (char& byte : code) byte = static_cast<char>(random());
  return EncodeEntry({{.key = KeyOf(number), .kind = kKernelEntry}, {{kCodeSection, code}}});
}

pid_t InChild(const std::function<bool()>& work) {
  const pid_t child = fork();
  if (child == 0) _exit(work() ? 0 : 1);
  return child;
}

int Wait(pid_t child) {
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

class DirectoryTest : public testing::Test {
 protected:
  bool Write(int number) const {
    return WriteWithinBound(directory_, KeyOf(number), EntryOf(number), kBound).ok();
  }
  bool Has(int number) const { return directory_.Read(KeyOf(number)).ok(); }
  void Age(const std::string& path, int minutes) const {
    fs::last_write_time(path, fs::file_time_type::clock::now() - std::chrono::minutes(minutes));
  }

  int64_t BytesOnDisk() const {
    int64_t bytes = 0;
    for (const auto& file : fs::recursive_directory_iterator(directory_.path())) {
      if (file.is_regular_file()) bytes += static_cast<int64_t>(file.file_size());
    }
    return bytes;
  }

  absl::StatusOr<CacheAnswer> Run(const char* command, int64_t max_bytes = kBound) const {
    return RunCacheRequest(
        {.command = command, .flags = {.cache = {directory_.path(), max_bytes}}});
  }

  ScratchDirectory scratch_;
  CacheDirectory directory_ = *CacheDirectory::OpenOrCreate(scratch_.Path("a/cache"));
};

TEST_F(DirectoryTest, IsPrivate) {
  ASSERT_TRUE(Write(0));
  for (const auto& file : fs::recursive_directory_iterator(scratch_.root())) {
    EXPECT_EQ(file.status().permissions() & ~fs::perms::owner_all, fs::perms::none) << file;
  }
}

TEST_F(DirectoryTest, RefusesWhatOthersCouldHaveWritten) {
  constexpr auto kDenied = absl::StatusCode::kPermissionDenied;
  ASSERT_TRUE(Write(0));
  chmod(directory_.PathOf(KeyOf(0)).c_str(), 0666);
  EXPECT_THAT(directory_.Read(KeyOf(0)), FailsWith(kDenied, "other users"));
  for (const mode_t mode : {0770, 0707, 01777}) {
    chmod(directory_.path().c_str(), mode);
    EXPECT_THAT(CacheDirectory::OpenOrCreate(directory_.path()), FailsWith(kDenied, "other users"));
  }
  chmod(directory_.path().c_str(), 0755);
  EXPECT_OK(CacheDirectory::Open(directory_.path()));
  if (chown(directory_.path().c_str(), 12345, 0) != 0) return;  // Only root may.
  EXPECT_THAT(CacheDirectory::Open(directory_.path()), FailsWith(kDenied, "another user"));
}

TEST_F(DirectoryTest, StaysWithinATenthOfItsBoundUnderChurn) {
  for (int i = 0; i < 400; ++i) {
    ASSERT_TRUE(Write(i));
    ASSERT_LE(BytesOnDisk(), kBound);
    if (i > 120) ASSERT_GE(BytesOnDisk(), kBound * 9 / 10);
  }
}

TEST_F(DirectoryTest, TheLeastRecentlyUsedGo) {
  for (int i = 0; i < 50; ++i) {
    ASSERT_TRUE(Write(i));
    Age(directory_.PathOf(KeyOf(i)), 100 - i);
  }
  directory_.Touch(KeyOf(0));
  for (int i = 50; i < 100; ++i) ASSERT_TRUE(Write(i));
  EXPECT_TRUE(Has(0));
  EXPECT_FALSE(Has(1));
  EXPECT_TRUE(Has(49));
}

TEST_F(DirectoryTest, WritersKilledAtRandomPointsLeaveNoDamageAndNoLock) {
  std::mt19937 random(1);
  for (int round = 0; round < 40; ++round) {
    const std::string entry =
        EncodeEntry({{.key = KeyOf(round)}, {{kCodeSection, EntryOf(round)}}});
    const pid_t child = InChild([&] {
      while (WriteWithinBound(directory_, KeyOf(round), entry, kBound).ok()) continue;
      return false;
    });
    std::this_thread::sleep_for(std::chrono::microseconds(1000 + (random() % 5000)));
    kill(child, SIGKILL);
    ASSERT_TRUE(WIFSIGNALED(Wait(child)));
  }
  EXPECT_TRUE(Write(1000) && Has(1000));
  EXPECT_EQ(Run("verify")->problems, 0);

  const std::string leftover = directory_.PathOf(KeyOf(1000)) + ".0123456789abcdef";
  std::ofstream(leftover) << "half";
  ASSERT_OK(Run("prune"));
  EXPECT_TRUE(fs::exists(leftover)) << "its writer may be alive";
  Age(leftover, 60);
  ASSERT_OK(Run("prune"));
  EXPECT_FALSE(fs::exists(leftover));
}

TEST_F(DirectoryTest, EightProcessesFillAndPruneIt) {
  std::vector<pid_t> children(8);
  for (int process = 0; process < 8; ++process) {
    children[process] = InChild([&] {
      std::mt19937 random(process);
      for (int i = 0; i < 150; ++i) {
        const int number = static_cast<int>(random() % 400);
        const absl::StatusOr<std::string> found = directory_.Read(KeyOf(number));
        if (found.ok() ? *found != EntryOf(number) : !Write(number)) return false;
        if (i == 10 * process && !Run("prune", kBound / 2).ok()) return false;
      }
      return true;
    });
  }
  for (const pid_t child : children) EXPECT_EQ(Wait(child), 0);
  EXPECT_LE(BytesOnDisk(), kBound * 11 / 10);
  EXPECT_EQ(Run("verify")->problems, 0);
}

TEST_F(DirectoryTest, StaysWithinATenthOfItsBoundWhileEightProcessesOnlyFillIt) {
  for (int round = 0; round < 4; ++round) {
    std::vector<pid_t> children(8);
    for (int process = 0; process < 8; ++process) {
      children[process] = InChild([&] {
        const int first = ((8 * round) + process) * 40;
        for (int i = 0; i < 40; ++i) {
          if (!WriteWithinBound(directory_, KeyOf(first + i), EntryOf(first + i), 4 * kBound).ok())
            return false;
        }
        return true;
      });
    }
    for (const pid_t child : children) EXPECT_EQ(Wait(child), 0);
    EXPECT_LE(BytesOnDisk(), 4 * kBound * 11 / 10);
  }
}

TEST_F(DirectoryTest, ALongListingIsWholeAndInOrder) {
  std::set<std::string> keys;
  for (int i = 0; i < 512; ++i) {
    ASSERT_OK(directory_.Write(KeyOf(i), EncodeEntry({{.key = KeyOf(i), .model = "\"\xff"}})));
    keys.insert(KeyOf(i));
  }
  const absl::StatusOr<CacheAnswer> answer = RunCacheRequest(
      {.command = "ls", .flags = {.cache = {directory_.path()}}, .sort = "key", .json = true});
  ASSERT_OK(answer);
  const nlohmann::json listing = nlohmann::json::parse(answer->text);
  std::vector<std::string> listed(listing["entries"].size());
  for (size_t i = 0; i < listed.size(); ++i) listed[i] = listing["entries"][i]["key"];
  EXPECT_THAT(listed, testing::ElementsAreArray(keys));
}

TEST_F(DirectoryTest, ClearingRemovesOnlyWhatFritWrote) {
  ASSERT_TRUE(Write(0));
  const std::string key = KeyOf(0);
  const std::string shard = "a/cache/" + key.substr(0, 2) + "/";
  const std::string linked_key = std::string(kKeyLength, key[0] == '0' ? '1' : '0');
  const std::vector<std::string> others = {
      scratch_.Write("a/cache/notes.txt", "mine"),
      scratch_.Write("a/cache/" + key + ".frit", "mine"),
      scratch_.Write(shard + "photo.frit", "mine"),
      scratch_.Write(shard + key + ".frit.backup", "mine"),
      scratch_.Write("elsewhere/" + linked_key + ".frit", "mine")};
  fs::create_directory_symlink(scratch_.Path("elsewhere"),
                               scratch_.Path("a/cache/" + linked_key.substr(0, 2)));
  ASSERT_OK(Run("prune", 0));
  EXPECT_FALSE(Has(0));
  ASSERT_OK(Run("clear"));
  for (const std::string& path : others) EXPECT_TRUE(fs::exists(path)) << path;
}

TEST_F(DirectoryTest, UsageAddsUpInAFileThatStaysSmall) {
  for (int i = 0; i < 1000; ++i) RecordUsage(directory_, {1, 2, 3, 4, 5});
  EXPECT_EQ(ReadUsage(directory_), (CacheUsage{1000, 2000, 3000, 4000, 5000}));
  EXPECT_LT(BytesOnDisk(), 4096);
}

}  // namespace
}  // namespace frit
