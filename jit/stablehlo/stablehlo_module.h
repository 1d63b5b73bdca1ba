#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "codegen/from_stablehlo/lower_artifact.h"
#include "jit/engine/engine.h"
#include "jit/stablehlo/weight_finder.h"

namespace frit {

// A StableHLO module, and the code for it. Its shapes are fixed and nothing can stand in for it
// once it runs, so it has no use for a Launcher: it is compiled beforehand, and assumes nothing.
// Thread-safe.
class StablehloModule {
 public:
  struct Options {
    // Whether it is a launch node in XLA:CPU, which takes what Frit would not run sooner.
    bool is_inside_xla = false;
  };

  // Reads and lowers it. Ops that are declined are no error yet.
  static absl::StatusOr<std::shared_ptr<StablehloModule>> Read(std::shared_ptr<Engine> engine,
                                                               std::string bytes, Options options);

  const std::string& name() const { return artifact_->name; }
  const std::vector<stablehlo::Declined>& declined() const { return lowered_.declined; }

  // Once, however often it is called. The rest is for after it has succeeded.
  absl::Status Compile();

  const std::vector<stablehlo::Artifact::Input>& inputs() const { return inputs_; }
  const std::vector<stablehlo::ArrayType>& outputs() const { return outputs_; }
  // Whether a run is likely to take a millisecond or more.
  bool takes_long() const { return takes_long_; }
  int64_t byte_size() const;

  // On the caller's host memory. A donated input may have the address of its result.
  absl::Status RunInPlace(std::span<void* const> inputs, std::span<void* const> outputs,
                          const Cancellation* cancellation);
  // On tensors of the engine's device. It may overwrite a donated one that IsExclusive(). Weights
  // that come again and again are prepared once.
  absl::Status Run(std::span<Tensor> inputs, std::span<Tensor> outputs,
                   const Cancellation* cancellation);

 private:
  StablehloModule(std::shared_ptr<Engine> engine,
                  std::unique_ptr<const stablehlo::Artifact> artifact, Options options);

  absl::Status CompileFirst();
  void Report() const;
  absl::StatusOr<CompiledCluster> CompileFor(const std::vector<bool>& stable, ir::Module module);
  Executable& ExecutableFor(std::span<const Tensor> inputs);
  absl::Status Launch(Executable& executable, std::span<Tensor> inputs,
                      std::span<RefPtr<Buffer>> homes, std::span<Tensor> results,
                      const Cancellation* cancellation);

  const std::shared_ptr<Engine> engine_;
  const std::unique_ptr<const stablehlo::Artifact> artifact_;
  const stablehlo::LoweringOptions lowering_options_;
  const size_t key_;
  stablehlo::LoweredArtifact lowered_;

  std::once_flag compile_once_;
  absl::Status compiled_;
  Compiler* compiler_ = nullptr;
  std::vector<stablehlo::Artifact::Input> inputs_;
  std::vector<stablehlo::ArrayType> outputs_;
  std::shared_ptr<TimeSpent> time_spent_;
  CompiledCluster code_;
  bool takes_long_ = false;

  std::mutex weights_mutex_;
  WeightFinder weights_;
  std::map<std::vector<bool>, absl::StatusOr<CompiledCluster>> code_by_weights_;
};

}  // namespace frit
