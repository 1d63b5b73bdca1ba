// Runs a model with and without the JIT, and compares times and results.
//
//   demo examples/models/encoder

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <frit/frit.hpp>
#include <string>
#include <vector>

namespace {

struct Measurement {
  frit::Tensor result;
  double first_ms = 0;
  double warm_ms = 0;
};

Measurement Measure(const frit::Call& call, const frit::Tensor& input) {
  Measurement measurement;
  std::vector<double> times(101);
  for (double& ms : times) {
    const auto start = std::chrono::steady_clock::now();
    measurement.result = call.Run({input})[0];
    ms =
        std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
  }
  measurement.first_ms = times.front();
  std::ranges::sort(times);
  measurement.warm_ms = times[times.size() / 2];
  return measurement;
}

double LargestDifference(const frit::Tensor& a, const frit::Tensor& b) {
  double largest = 0;
  for (size_t i = 0; i < a.size(); ++i) {
    const double difference = std::abs(a.values<float>()[i] - b.values<float>()[i]);
    if (std::isnan(difference)) return difference;
    largest = std::max(largest, difference);
  }
  return largest;
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string model = argc > 1 ? argv[1] : "examples/models/encoder";
  const frit::Tensor tokens = frit::ReadNpz(model + "/inputs.npz").at("tokens");
  const frit::Tensor expected = frit::ReadNpz(model + "/expected.npz").at("encoded");

  const frit::Session plain(model, {.flags = {"--auto_jit=off"}});
  const frit::Session jit(model, {.flags = {"--auto_jit=on"}});
  const frit::Call compiled = jit.Prepare({.feeds = {"tokens"}});
  const Measurement off = Measure(plain.Prepare({.feeds = {"tokens"}}), tokens);
  const Measurement on = Measure(compiled, tokens);

  std::printf("One transformer layer, exported by TensorFlow as %.0f nodes.\n\n",
              jit.stats().at("nodes"));
  for (const frit::ClusterInfo& cluster : compiled.clusters()) {
    std::printf("%s: %zu nodes, reading %zu variables\n", cluster.name.c_str(),
                cluster.nodes.size(), cluster.variables);
  }
  std::printf("%.0f kernels compiled in %.0f ms\n\n", jit.stats().at("kernels_compiled"),
              jit.stats().at("compile_ms"));
  std::printf("          first run   later runs\n");
  std::printf("JIT off  %7.1f ms   %7.3f ms\n", off.first_ms, off.warm_ms);
  std::printf("JIT on   %7.1f ms   %7.3f ms   %.1f times as fast\n\n", on.first_ms, on.warm_ms,
              off.warm_ms / on.warm_ms);

  const double from_uncompiled = LargestDifference(on.result, off.result);
  const double from_tensorflow = LargestDifference(on.result, expected);
  std::printf("Largest difference: %.1e from the uncompiled result, %.1e from TensorFlow's.\n",
              from_uncompiled, from_tensorflow);
  return from_uncompiled < 1e-5 && from_tensorflow < 1e-5 ? 0 : 1;
} catch (const frit::Error& error) {
  std::fprintf(stderr, "%s: %s\n", error.code_name(), error.what());
  return 1;
}
