#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "codegen/backends/cpu/cpu_target.h"
#include "codegen/kernel/kernel.h"
#include "jit/engine/cache/stand_in_targets.h"
#include "jit/engine/entries/codec.h"
#include "jit/engine/entries/entry.h"
#include "jit/engine/entries/kernel_source.h"
#include "jit/engine/entries/key.h"
#include "runtime/files/crc32c.h"
#include "runtime/files/file_io.h"
#include "tests/support/status_matchers.h"

namespace frit {
namespace {

using ::testing::ElementsAre;

struct Sample {
  int64_t number = 0;
  std::string text;
  std::variant<std::monostate, DType, std::vector<bool>> choice;
  std::vector<Sample> children;
  bool operator==(const Sample&) const = default;
};

const Sample kSample = {INT64_MIN, "a", std::vector{true, false}, {{.number = 7}}};

TEST(CodecTest, FindsEveryFieldOfAnAggregate) {
  Sample decoded;
  ASSERT_TRUE(DecodeValue(EncodeValue(kSample), decoded));
  EXPECT_EQ(decoded, kSample);
}

TEST(CodecTest, RefusesShortLongAndBottomlessBytes) {
  const std::string bytes = EncodeValue(kSample);
  Sample decoded;
  for (size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_FALSE(DecodeValue(bytes.substr(0, size), decoded)) << size;
  }
  EXPECT_FALSE(DecodeValue(bytes + "x", decoded));
  std::string nested;
  for (int i = 0; i < 100'000; ++i) nested.append("\0\0\0\0\0\2", 6);
  EXPECT_FALSE(DecodeValue(nested, decoded));
}

TEST(KeyTest, AKernelsKeyCoversItsCodeAndMachineAndNothingThatOnlyPlanningUses) {
  const Kernel kernel{.nodes = {{}}, .buffers = {{DType::kFloat32}}};
  const Target target = *NamedCpuTarget("x86-64-v3");
  const auto changes_key = [&](void (*change)(Kernel&, Target&)) {
    Kernel other_kernel = kernel;
    Target other_target = target;
    change(other_kernel, other_target);
    return KernelKey(KernelSource(kernel, target)) !=
           KernelKey(KernelSource(other_kernel, other_target));
  };
  EXPECT_TRUE(changes_key([](Kernel& k, Target&) { k.nodes[0].loops = 1; }));
  EXPECT_TRUE(changes_key([](Kernel& k, Target&) { k.schedule.lanes = 8; }));
  EXPECT_TRUE(changes_key([](Kernel&, Target& t) { t.features += ",-fma"; }));
  EXPECT_FALSE(changes_key([](Kernel& k, Target&) { k.buffers[0].elements = 5; }));
  EXPECT_FALSE(changes_key([](Kernel&, Target& t) { t.l2_bytes *= 2; }));
  EXPECT_NE(Digest({"ab", "c"}), Digest({"a", "bc"}));
}

// A released version wrote it, and every later one must read it.
std::string FirstFormat() {
  return *ReadFile(FRIT_SOURCE_DIR "/tests/jit/cache/data/version_1.frit");
}

TEST(EntryTest, ReadsTheFirstFormat) {
  ASSERT_OK_AND_ASSIGN(const CacheEntry entry, DecodeEntry(FirstFormat(), ""));
  EXPECT_EQ(entry.label.kind, "kernel");
  EXPECT_EQ(entry.label.target, "x86-64-v2");
  EXPECT_EQ(entry.label.model, "regression");
  EXPECT_GT(entry.label.compile_ns, 0);
  EXPECT_EQ(entry.section(kCodeSection).substr(1, 3), "ELF");
  EXPECT_EQ(DecodeEntry(EncodeEntry(entry), entry.label.key)->sections, entry.sections);
  EXPECT_THAT(DecodeEntry(FirstFormat(), Digest({})),
              FailsWith(absl::StatusCode::kDataLoss, "entry of"));
}

TEST(EntryTest, EveryTruncationAndEveryFlippedBitIsDamage) {
  const std::string intact = FirstFormat();
  for (size_t i = 0; i < intact.size(); ++i) {
    ASSERT_TRUE(absl::IsDataLoss(DecodeEntry(intact.substr(0, i), "").status())) << i;
    for (int bit = 0; bit < 8; ++bit) {
      std::string flipped = intact;
      flipped[i] = static_cast<char>(flipped[i] ^ (1 << bit));
      ASSERT_TRUE(absl::IsDataLoss(DecodeEntry(flipped, "").status())) << i;
    }
  }
}

TEST(EntryTest, ALaterFormatIsNotDamage) {
  const std::string head("\2\0\0\0 whatever comes next", 24);
  const uint32_t numbers[] = {Crc32c(head), 24};
  const std::string bytes =
      "FRITENT\n" + std::string(reinterpret_cast<const char*>(numbers), 8) + head;
  EXPECT_THAT(DecodeEntry(bytes, ""), FailsWith(absl::StatusCode::kUnimplemented, "later version"));
}

TEST(EntryTest, LongNamesStillFitALabel) {
  const std::string name(10'000, 'n');
  const std::string bytes = EncodeEntry({{Digest({}), name, name, name, name, name, name, name}});
  EXPECT_OK(DecodeLabel(bytes.substr(0, kMaxLabelBytes), ""));
}

std::vector<std::string> StandInsFor(const char* processor, const char* missing_features) {
  Target machine = *NamedCpuTarget(processor);
  machine.features += missing_features;
  std::vector<std::string> names;
  for (const Target& target : StandInTargets(machine)) names.push_back(target.processor);
  return names;
}

TEST(StandInTargetsTest, AreThoseAsFastWhoseInstructionsTheMachineHas) {
  EXPECT_THAT(StandInsFor("znver3", ",-pku"), ElementsAre("znver3", "x86-64-v3"));
  EXPECT_THAT(StandInsFor("znver4", ",-avx512bf16"), ElementsAre("x86-64-v4"));
  EXPECT_THAT(StandInsFor("haswell", ",-bmi2"), ElementsAre());
  EXPECT_THAT(StandInsFor("neoverse-n1", ""), ElementsAre("neoverse-n1"));
}

}  // namespace
}  // namespace frit
