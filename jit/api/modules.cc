#include "absl/container/fixed_array.h"
#include "frit/stablehlo.h"
#include "jit/api/boundary.h"
#include "jit/api/handles.h"

struct FritModule {
  std::shared_ptr<frit::StablehloModule> module;
  // Where it is yet to be kept.
  std::shared_ptr<frit::ModuleCache> cache;
  std::string key;
};

namespace frit::api {
namespace {

absl::Status CompileAndKeep(FritModule& handle) {
  FRIT_RETURN_IF_ERROR(handle.module->Compile());
  if (handle.cache != nullptr) handle.cache->Insert(handle.key, handle.module);
  return absl::OkStatus();
}

absl::Status PrepareToRun(FritModule& handle, size_t inputs, size_t outputs) {
  FRIT_RETURN_IF_ERROR(CompileAndKeep(handle));
  const StablehloModule& module = *handle.module;
  if (inputs == module.inputs().size() && outputs == module.outputs().size()) {
    return absl::OkStatus();
  }
  return InvalidArgument("'", module.name(), "' has ", module.inputs().size(), " inputs and ",
                         module.outputs().size(), " outputs, not ", inputs, " and ", outputs);
}

absl::Status DescribeArray(const stablehlo::ArrayType& type, bool is_donated, int result,
                           FritModuleArrayInfo* info) {
  return WriteStruct({.dtype = ToApi(type.dtype),
                      .rank = type.rank(),
                      .shape = type.shape.data(),
                      .is_donated = is_donated,
                      .result = result},
                     info);
}

const Cancellation* CancellationOf(const FritCancellation* handle) {
  return handle == nullptr ? nullptr : &handle->cancellation;
}

}  // namespace
}  // namespace frit::api

using namespace frit;
using namespace frit::api;

FritError* frit_module_read(FritEngine* engine, const void* bytes, size_t size,
                            const FritModuleOptions* options, FritModule** module) {
  return Guard(__func__, {engine, bytes, module}, [&] {
    FRIT_ASSIGN_OR_RETURN(const FritModuleOptions given, ReadStruct(options));
    const absl::string_view key(given.key, given.key == nullptr ? 0 : given.key_size);
    auto handle = std::make_unique<FritModule>(key.empty() ? nullptr : engine->modules->Find(key));
    if (handle->module == nullptr) {
      FRIT_ASSIGN_OR_RETURN(
          handle->module,
          StablehloModule::Read(engine->engine, std::string(static_cast<const char*>(bytes), size),
                                {.is_inside_xla = given.is_inside_xla != 0}));
      if (!key.empty()) handle->cache = engine->modules;
      handle->key = std::string(key);
    }
    *module = handle.release();
    return absl::OkStatus();
  });
}

void frit_module_free(FritModule* module) { delete module; }

size_t frit_module_refusal_count(const FritModule* module) {
  return module ? module->module->declined().size() : 0;
}

FritError* frit_module_refusal(const FritModule* module, size_t refusal, FritRefusalInfo* info) {
  return Guard(__func__, {module, info}, [&] {
    FRIT_RETURN_IF_ERROR(CheckIndex("refusal", refusal, frit_module_refusal_count(module)));
    const auto& [origin, reason] = module->module->declined()[refusal];
    return WriteStruct(
        {.node = origin.node.c_str(), .op = origin.op.c_str(), .reason = reason.c_str()}, info);
  });
}

FritError* frit_module_compile(FritModule* module, FritModuleInfo* info) {
  return Guard(__func__, {module, info}, [&] {
    FRIT_RETURN_IF_ERROR(CompileAndKeep(*module));
    const StablehloModule& compiled = *module->module;
    return WriteStruct({.name = compiled.name().c_str(),
                        .input_count = compiled.inputs().size(),
                        .output_count = compiled.outputs().size(),
                        .takes_long = compiled.takes_long()},
                       info);
  });
}

FritError* frit_module_input(FritModule* module, size_t input, FritModuleArrayInfo* info) {
  return Guard(__func__, {module, info}, [&] {
    FRIT_RETURN_IF_ERROR(CompileAndKeep(*module));
    FRIT_RETURN_IF_ERROR(CheckIndex("input", input, module->module->inputs().size()));
    const auto& [type, is_donated, result] = module->module->inputs()[input];
    return DescribeArray(type, is_donated, result, info);
  });
}

FritError* frit_module_output(FritModule* module, size_t output, FritModuleArrayInfo* info) {
  return Guard(__func__, {module, info}, [&] {
    FRIT_RETURN_IF_ERROR(CompileAndKeep(*module));
    FRIT_RETURN_IF_ERROR(CheckIndex("output", output, module->module->outputs().size()));
    return DescribeArray(module->module->outputs()[output], false, -1, info);
  });
}

FritError* frit_module_run_in_place(FritModule* module, void* const* inputs, size_t input_count,
                                    void* const* outputs, size_t output_count,
                                    const FritCancellation* cancellation) {
  return Guard(__func__, {module}, [&] {
    FRIT_RETURN_IF_ERROR(
        PrepareToRun(*module, inputs ? input_count : 0, outputs ? output_count : 0));
    return module->module->RunInPlace({inputs, inputs ? input_count : 0},
                                      {outputs, outputs ? output_count : 0},
                                      CancellationOf(cancellation));
  });
}

FritError* frit_module_run(FritModule* module, FritDeviceTensor* const* inputs,
                           const uint8_t* gives, size_t input_count, FritDeviceTensor** outputs,
                           size_t output_count, const FritCancellation* cancellation) {
  return Guard(__func__, {module}, [&] {
    absl::FixedArray<Tensor, 8> arguments(inputs ? input_count : 0);
    absl::FixedArray<Tensor, 8> results(outputs ? output_count : 0);
    FRIT_RETURN_IF_ERROR(PrepareToRun(*module, arguments.size(), results.size()));
    for (size_t i = 0; i < arguments.size(); ++i) {
      if (inputs[i] == nullptr || !inputs[i]->value.valid()) {
        return InvalidArgument("inputs[", i, "] is NULL, or was given up");
      }
      arguments[i] = inputs[i]->value;
    }
    for (size_t i = 0; gives != nullptr && i < arguments.size(); ++i) {
      if (gives[i] != 0) inputs[i]->value = Tensor();
    }
    // All or, if memory runs out, none.
    absl::FixedArray<std::unique_ptr<FritDeviceTensor>, 8> made(results.size());
    FRIT_RETURN_IF_ERROR(module->module->Run({arguments.data(), arguments.size()},
                                             {results.data(), results.size()},
                                             CancellationOf(cancellation)));
    for (size_t i = 0; i < made.size(); ++i) {
      made[i] = std::make_unique<FritDeviceTensor>(std::move(results[i]));
    }
    for (std::unique_ptr<FritDeviceTensor>& tensor : made) *outputs++ = tensor.release();
    return absl::OkStatus();
  });
}

FritError* frit_engine_device(FritEngine* engine, int* ordinal) {
  return Guard(__func__, {engine, ordinal}, [&] {
    FRIT_ASSIGN_OR_RETURN(Compiler* const compiler, engine->engine->compiler());
    const bool is_host = compiler->device().kind() == DeviceKind::kCpu;
    *ordinal = is_host ? -1 : engine->engine->flags().device_ordinal;
    return absl::OkStatus();
  });
}

FritError* frit_engine_upload(FritEngine* engine, const FritTensor* host,
                              FritDeviceTensor** tensor) {
  return Guard(__func__, {engine, host, tensor}, [&] {
    const ScopedLimits limits(engine->engine->flags().limits);
    FRIT_ASSIGN_OR_RETURN(Compiler* const compiler, engine->engine->compiler());
    FRIT_ASSIGN_OR_RETURN(const Tensor copy, host->value.Clone());
    FRIT_ASSIGN_OR_RETURN(Tensor value, TransferTo(compiler->device(), copy));
    *tensor = new FritDeviceTensor{std::move(value)};
    return absl::OkStatus();
  });
}

FritError* frit_engine_synchronize(FritEngine* engine) {
  return Guard(__func__, {engine}, [&] {
    FRIT_ASSIGN_OR_RETURN(Compiler* const compiler, engine->engine->compiler());
    return compiler->device().stream().Synchronize();
  });
}
