#include <gmock/gmock.h>

#include <thread>

#include "jit/session/session.h"
#include "jit/session/stablehlo_model.h"
#include "jit/stablehlo/module_cache.h"
#include "tests/support/codegen/recorded_modules.h"
#include "tests/support/codegen/tensor_checks.h"
#include "tests/support/runtime/scratch_directory.h"
#include "tests/support/status_matchers.h"

namespace frit {
namespace {

using ir::TensorsAgree;

constexpr double kTolerance = 1e-5;

class StablehloModuleTest : public testing::Test {
 protected:
  std::shared_ptr<StablehloModule> Compiled(const std::string& name) {
    auto module =
        StablehloModule::Read(engine_, RecordedModules().at(name).artifact->bytes, {}).value();
    EXPECT_OK(module->Compile());
    return module;
  }

  // As XLA would: a donated input is in the memory of its result.
  static std::vector<Tensor> RunInPlace(StablehloModule& module, std::vector<Tensor> inputs) {
    std::vector<Tensor> outputs;
    for (const auto& [dtype, shape] : module.outputs())
      outputs.push_back(*Tensor::Zeros(dtype, shape));
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (module.inputs()[i].result >= 0) outputs[module.inputs()[i].result] = inputs[i];
    }
    const auto addresses = [](std::vector<Tensor>& tensors) {
      std::vector<void*> data(tensors.size());
      std::ranges::transform(tensors, data.begin(), &Tensor::mutable_data);
      return data;
    };
    EXPECT_OK(module.RunInPlace(addresses(inputs), addresses(outputs), nullptr));
    return outputs;
  }

  static std::vector<Tensor> Run(StablehloModule& module, std::vector<Tensor> inputs) {
    std::vector<Tensor> outputs(module.outputs().size());
    EXPECT_OK(module.Run(inputs, outputs, nullptr));
    return outputs;
  }

  std::shared_ptr<Engine> engine_ = *Engine::Create({.memory_cache_max_bytes = 1});
};

TEST_F(StablehloModuleTest, RunsInTheCallersMemoryWhereverItsResultsComeFrom) {
  for (const char* name :
       {"dense", "donated_swap", "donated_loop", "loops_and_branches", "complex_numbers"}) {
    const RecordedModule& recorded = RecordedModules().at(name);
    const auto module = Compiled(name);
    const std::vector<Tensor> inputs = recorded.Inputs();
    const std::vector<Tensor> expected = AsStored(recorded.Outputs());
    EXPECT_TRUE(TensorsAgree(AsStored(RunInPlace(*module, inputs)), expected, kTolerance)) << name;
    EXPECT_TRUE(TensorsAgree(AsStored(Run(*module, recorded.Inputs())), expected, kTolerance))
        << name;
    for (size_t i = 0; i < inputs.size(); ++i) {
      EXPECT_TRUE(module->inputs()[i].is_donated || inputs[i].IsIdenticalTo(recorded.Inputs()[i]));
    }
  }
}

TEST_F(StablehloModuleTest, LeavesADonatedTensorThatSomebodyElseHolds) {
  const RecordedModule& recorded = RecordedModules().at("donated_loop");
  const std::vector<Tensor> held = recorded.Inputs();
  EXPECT_TRUE(TensorsAgree(Run(*Compiled("donated_loop"), held), recorded.Outputs()));
  EXPECT_TRUE(TensorsAgree(held, recorded.Inputs()));
}

TEST_F(StablehloModuleTest, PreparesAWeightThatStaysAndFollowsOneThatChanges) {
  const RecordedModule& recorded = RecordedModules().at("dense");
  const auto module = Compiled("dense");
  std::vector<Tensor> inputs = recorded.Inputs();
  for (int run = 0; run < 20; ++run) {
    EXPECT_TRUE(TensorsAgree(Run(*module, inputs), recorded.Outputs(), kTolerance));
  }
  EXPECT_EQ(engine_->stats().Get(Counter::kPlans), 2);
  inputs[1] = *Tensor::Zeros(DType::kFloat32, {3, 5});
  for (int run = 0; run < 20; ++run) {
    EXPECT_TRUE(TensorsAgree(Run(*module, inputs)[0], *Tensor::Zeros(DType::kFloat32, {2, 5})));
  }
  EXPECT_EQ(engine_->stats().Get(Counter::kPlans), 2);
}

TEST_F(StablehloModuleTest, ManyThreadsRunOneModule) {
  const RecordedModule& recorded = RecordedModules().at("dense");
  const auto module = Compiled("dense");
  const std::vector<Tensor> inputs = recorded.Inputs();
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int run = 0; run < 50; ++run) {
        EXPECT_TRUE(TensorsAgree(Run(*module, inputs), recorded.Outputs(), kTolerance));
      }
    });
  }
}

TEST_F(StablehloModuleTest, RefusesAnInputOfAnotherShape) {
  std::vector<Tensor> inputs(2, *Tensor::Zeros(DType::kFloat32, {2, 3}));
  std::vector<Tensor> outputs(1);
  EXPECT_THAT(Compiled("dense")->Run(inputs, outputs, nullptr),
              FailsWith(absl::StatusCode::kInvalidArgument,
                        "input 1 of 'jit__lambda' must be float32[3,5]"));
}

TEST_F(StablehloModuleTest, ACacheThatIsFullKeepsOnlyTheNewest) {
  ModuleCache cache(engine_);
  const auto module = Compiled("dense");
  cache.Insert("old", module);
  EXPECT_EQ(cache.Find("old"), module);
  cache.Insert("new", module);
  EXPECT_EQ(cache.Find("old"), nullptr);
  EXPECT_EQ(cache.Find("new"), module);
}

TEST(StablehloModelTest, AFileIsAModelWhoseOneNodeIsCompiled) {
  const ScratchDirectory scratch;
  for (const char* name : {"complex_numbers", "loops_and_branches"}) {
    const RecordedModule& recorded = RecordedModules().at(name);
    const std::string path = scratch.Write(name, recorded.artifact->bytes);
    ASSERT_TRUE(IsStablehloFile(path));
    ASSERT_OK_AND_ASSIGN(const auto session, Session::Create(*LoadStablehloModel(path), {}));
    ASSERT_OK_AND_ASSIGN(const Call* call, session->Prepare({.feeds = {"arg0", "arg1"}}));
    const std::vector<Tensor> inputs = recorded.Inputs();
    std::vector<Tensor> outputs(call->output_names().size());
    ASSERT_OK(call->Run(std::array{inputs.data(), &inputs[1]}, outputs));
    EXPECT_TRUE(TensorsAgree(AsStored(outputs), AsStored(recorded.Outputs()), kTolerance)) << name;
    EXPECT_EQ(session->stats().Get(Counter::kLaunches), 1);
  }
}

TEST(StablehloModelTest, AnOpThatFritLacksIsNamedWithItsFile) {
  const ScratchDirectory scratch;
  const std::string path =
      scratch.Write("m.mlirbc", RecordedModules().at("declined_fft").artifact->bytes);
  EXPECT_THAT(LoadStablehloModel(path),
              FailsWith(absl::StatusCode::kUnimplemented, "m.mlirbc': node"));
}

}  // namespace
}  // namespace frit
