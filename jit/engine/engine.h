#pragma once

#include <functional>
#include <memory>
#include <mutex>

#include "jit/engine/compiler.h"
#include "jit/engine/product_survey.h"
#include "jit/engine/weights/weight_shelf.h"
#include "runtime/device/cpu_device.h"

namespace frit {

class GpuDevice;

// The flags, counters, threads and caches that some launchers share. It knows no framework.
// Thread-safe.
class Engine {
 public:
  // Stands in for the back end that the flags choose.
  using BackendFactory = std::function<absl::StatusOr<std::unique_ptr<Backend>>(CpuDevice& host)>;

  static absl::StatusOr<std::shared_ptr<Engine>> Create(Flags flags,
                                                        BackendFactory create_backend = {});

  const Flags& flags() const { return flags_; }
  Stats& stats() { return stats_; }
  CpuDevice& host() { return host_; }
  WeightShelf& shelf() { return *shelf_; }
  ProductSurvey& survey() { return survey_; }

  // Each is made on first use, so that an engine which only rewrites opens no device. Where the
  // chosen device is the host, they are the same.
  absl::StatusOr<Compiler*> compiler();
  absl::StatusOr<Compiler*> host_compiler();
  // For the chosen device, as if the flags said --tf32=off.
  absl::StatusOr<Compiler*> exact_compiler();

 private:
  Engine(Flags flags, BackendFactory create_backend);

  absl::StatusOr<std::unique_ptr<Backend>> CreateBackend();

  const Flags flags_;
  const BackendFactory create_backend_;
  Stats stats_{&Stats::Process()};
  CpuDevice host_;
  ProductSurvey survey_{flags_.quantization};
  const std::shared_ptr<WeightShelf> shelf_ = std::make_shared<WeightShelf>();
  std::mutex mutex_;
  std::shared_ptr<GpuDevice> gpu_;  // With a stream that no other engine has.
  std::unique_ptr<Compiler> compiler_;
  std::unique_ptr<Compiler> host_compiler_;  // Only beside an accelerator.
  Flags exact_flags_;
  std::unique_ptr<Compiler> exact_compiler_;
};

}  // namespace frit
