// Many threads run one session over many shapes, with caches that hold few of them. Each answer is
// checked, and memory must stay flat.
//
//   frit_soak [RUNS]

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <frit/frit.hpp>
#include <fstream>
#include <random>
#include <thread>

namespace {

constexpr int kThreads = 8;
constexpr int kSide = 100;  // Shapes go up to this many rows and columns.
constexpr int kRounds = 10;
constexpr int kRunsPerVisit = 10;
constexpr double kAllowedGrowth = 1.1;  // From the third round to the last.

// y[i] = sum over j of x[i,j] * x[i,j]
constexpr const char* kGraph = R"(
  node { name: 'x' op: 'Placeholder' attr { key: 'dtype' value { type: DT_FLOAT } } }
  node { name: 'square' op: 'Square' input: 'x' attr { key: 'T' value { type: DT_FLOAT } } }
  node { name: 'axis' op: 'Const' attr { key: 'dtype' value { type: DT_INT32 } }
         attr { key: 'value' value { tensor { dtype: DT_INT32 int_val: 1 } } } }
  node { name: 'y' op: 'Sum' input: ['square', 'axis'] attr { key: 'T' value { type: DT_FLOAT } } })";

double ResidentMebibytes() {
  int64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return static_cast<double>(pages * getpagesize()) / (1 << 20);
}

// Returns how many runs were wrong. Small whole numbers make every order of summing exact.
int Visit(const frit::Call& call, int shape, std::minstd_rand& random) {
  const int64_t rows = 1 + (shape / kSide);
  const int64_t columns = 1 + (shape % kSide);
  std::vector<float> x(rows * columns);
  std::vector<float> expected(rows);
  for (size_t i = 0; i < x.size(); ++i) {
    x[i] = static_cast<float>(random() % 16);
    expected[i / columns] += x[i] * x[i];
  }
  const frit::Tensor input = frit::Tensor::Of<float>({rows, columns}, x);
  int wrong = 0;
  for (int run = 0; run < kRunsPerVisit; ++run) {
    const frit::Tensor y = call.Run({input})[0];
    wrong += std::ranges::equal(y.values<float>(), expected) ? 0 : 1;
  }
  return wrong;
}

int Soak(int64_t runs) {
  const auto path =
      std::filesystem::temp_directory_path() / ("frit-soak-" + std::to_string(getpid()));
  std::ofstream(path) << kGraph;
  const frit::Session session(path, {.flags = {"--memory_cache_max_bytes=1M", "--cache_dir="}});
  std::filesystem::remove(path);
  const frit::Call call = session.Prepare({.feeds = {"x"}, .fetches = {"y"}});

  std::atomic<int64_t> visits = 0;
  std::atomic<int> wrong = 0;
  std::vector<double> memory;
  for (int round = 1; round <= kRounds; ++round) {
    const auto work = [&](unsigned seed) {
      std::minstd_rand random(seed);
      for (int64_t visit = 0; (visit = visits++) < runs * round / kRounds / kRunsPerVisit;) {
        // A stride that shares no factor with the number of shapes reaches them all.
        wrong += Visit(call, static_cast<int>(visit * 7919 % (int64_t{kSide} * kSide)), random);
      }
      --visits;
    };
    std::vector<std::jthread> threads(kThreads);
    for (int i = 0; i < kThreads; ++i) threads[i] = std::jthread(work, (round * kThreads) + i);
    threads.clear();
    memory.push_back(ResidentMebibytes());
    const frit::Stats stats = session.stats();
    std::printf("%8.0f runs, %7.0f plans, %5.0f kernels compiled, %d wrong, %6.1f MiB\n",
                stats.at("launches"), stats.at("plans"), stats.at("kernels_compiled"), wrong.load(),
                memory.back());
    std::fflush(stdout);
  }
  return wrong == 0 && memory.back() <= kAllowedGrowth * memory[2] ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return Soak(argc > 1 ? std::stoll(argv[1]) : 1'000'000);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return EXIT_FAILURE;
  }
}
