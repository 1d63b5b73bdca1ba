#pragma once

#include <sched.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <cmath>
#include <complex>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "jit/aot/runtime/compiled.h"
#include "jit/aot/runtime/samples.h"

namespace frit::aot {

// What a model's generated test and benchmark share: their options, buffers and verdicts.
class Harness {
 public:
  // Ends the process on wrong usage.
  Harness(const std::byte* data, int argc, char** argv)
      : data_(data),
        sample_(ReadDescription<SampleRun>(data)),
        settings_(ParseSettings(argc, argv)),
        threads_(static_cast<int>(settings_.threads)),
        results_(sample_.results.size()) {}

  Options options() { return {&threads_, {}, nullptr, 0}; }

  template <typename T>
  std::span<const T> Argument(size_t index) const {
    return Elements<T>(sample_.arguments[index]);
  }

  template <typename T>
  std::span<T> Result(size_t index) {
    const int64_t bytes = sample_.results[index].bytes;
    if (!results_[index]) Require(pool_.Take(bytes, results_[index]));
    return {static_cast<T*>(results_[index]->data()), static_cast<size_t>(bytes) / sizeof(T)};
  }

  static void Require(const Status& status) {
    if (status.ok()) return;
    std::fprintf(stderr, "error %d: %s\n", static_cast<int>(status.code), status.message);
    std::exit(1);
  }

  template <typename T>
  void CompareResult(size_t index) {
    Compare<T>("result", sample_.results[index], Result<T>(index));
  }

  template <typename T>
  void CompareVariable(size_t index, std::span<const T> actual) {
    Compare<T>("variable", sample_.variables[index], actual);
  }

  // The exit status.
  int Verdict() const {
    std::puts(has_failed_ ? "FAILED" : "passed");
    return has_failed_ ? 1 : 0;
  }

  // Prints the time of `step`, which returns a Status, as JSON.
  template <typename Step>
  void Time(const Step& step) const {
    const double first_ms = Repeat(step, 0)[0];
    Repeat(step, settings_.seconds / 5);
    std::vector<double> ms = Repeat(step, settings_.seconds);
    std::ranges::sort(ms);
    std::printf(
        "{\"first_ms\": %.6g, \"median_ms\": %.6g, \"min_ms\": %.6g, \"steps\": %zu, "
        "\"threads\": %d}\n",
        first_ms, ms[ms.size() / 2], ms[0], ms.size(), threads_.size());
  }

 private:
  struct Settings {
    double threads = 1;
    double seconds = 1;
    double tolerance = 0;  // Zero chooses it by type.
    std::string outputs;   // A prefix of file names.
  };

  static Settings ParseSettings(int argc, char** argv) {
    constexpr double kLargest = 4096;
    Settings settings;
    if (cpu_set_t cpus; sched_getaffinity(0, sizeof(cpus), &cpus) == 0) {
      settings.threads = CPU_COUNT(&cpus);
    }
    for (int i = 1; i < argc; ++i) {
      const std::string word = argv[i];
      const std::string name = word.substr(0, word.find('='));
      if (name == "--outputs" && word.size() > name.size() + 1) {
        settings.outputs = word.substr(name.size() + 1);
        continue;
      }
      double* setting = name == "--threads"     ? &settings.threads
                        : name == "--seconds"   ? &settings.seconds
                        : name == "--tolerance" ? &settings.tolerance
                                                : nullptr;
      char* end = nullptr;
      const double value = name == word ? 0 : std::strtod(argv[i] + name.size() + 1, &end);
      if (setting == nullptr || !(value > 0 && value <= kLargest) || *end != '\0') {
        std::fprintf(stderr,
                     "%s: expected --threads=N, --seconds=S, --tolerance=T or --outputs=PREFIX\n",
                     argv[i]);
        std::exit(2);
      }
      *setting = value;
    }
    return settings;
  }

  template <typename Step>
  static std::vector<double> Repeat(const Step& step, double seconds) {
    using Clock = std::chrono::steady_clock;
    constexpr size_t kMaxSteps = 10'000'000;
    std::vector<double> ms;
    const auto end = Clock::now() + std::chrono::duration<double>(seconds);
    do {
      const Clock::time_point start = Clock::now();
      Require(step());
      ms.push_back(std::chrono::duration<double, std::milli>(Clock::now() - start).count());
    } while (Clock::now() < end && ms.size() < kMaxSteps);
    return ms;
  }

  template <typename T>
  std::span<const T> Elements(const SampleRun::Value& value) const {
    return {reinterpret_cast<const T*>(data_ + value.offset),
            static_cast<size_t>(value.bytes) / sizeof(T)};
  }

  static std::complex<double> Widen(std::complex<double> value) { return value; }
  static std::complex<double> Widen(BFloat16Bits value) {
    return std::bit_cast<float>(uint32_t{value.bits} << 16);
  }
  static std::complex<double> Widen(Float16Bits value) {
    const int exponent = (value.bits >> 10) & 31;
    const int fraction = value.bits & 1023;
    const double magnitude = exponent == 31  ? (fraction == 0 ? INFINITY : NAN)
                             : exponent == 0 ? std::ldexp(fraction, -24)
                                             : std::ldexp(fraction + 1024, exponent - 25);
    return (value.bits >> 15) != 0 ? -magnitude : magnitude;
  }

  // In the L2 norm. It is infinite unless integers, NaNs and infinities are all the same.
  template <typename T>
  static double RelativeError(std::span<const T> actual, std::span<const T> expected) {
    if constexpr (std::is_integral_v<T>) {
      return std::ranges::equal(actual, expected) ? 0 : INFINITY;
    } else {
      double error = 0;
      double norm = 0;
      const auto add = [&](double got, double wanted) {
        if (std::isfinite(got) && std::isfinite(wanted)) {
          error = std::hypot(error, got - wanted);
          norm = std::hypot(norm, wanted);
        } else if (got != wanted && !(std::isnan(got) && std::isnan(wanted))) {
          error = INFINITY;
        }
      };
      for (size_t i = 0; i < actual.size(); ++i) {
        add(Widen(actual[i]).real(), Widen(expected[i]).real());
        add(Widen(actual[i]).imag(), Widen(expected[i]).imag());
      }
      return norm > 0 ? error / norm : error;
    }
  }

  void Write(const std::string& path, std::span<const std::byte> bytes) {
    std::ofstream file(path, std::ios::binary);
    file.write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
    if (file.flush()) return;
    std::fprintf(stderr, "cannot write '%s'\n", path.c_str());
    has_failed_ = true;
  }

  template <typename T>
  void Compare(const char* role, const SampleRun::Value& expected, std::span<const T> actual) {
    const double by_type = sizeof(T) == 2 ? 3e-2 : 1e-3;
    const double error = RelativeError(actual, Elements<T>(expected));
    const bool agrees = error <= (settings_.tolerance > 0 ? settings_.tolerance : by_type);
    has_failed_ |= !agrees;
    if (!settings_.outputs.empty())
      Write(settings_.outputs + role + "_" + expected.name, std::as_bytes(actual));
    std::printf("%s %s: relative error %.2g%s\n", role, expected.name.c_str(), error,
                agrees ? "" : ", which is too large");
  }

  const std::byte* data_;
  const SampleRun sample_;
  const Settings settings_;
  Threads threads_;
  MemoryPool pool_;
  std::vector<RefPtr<Chunk>> results_;
  bool has_failed_ = false;
};

}  // namespace frit::aot
