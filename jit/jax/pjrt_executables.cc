// Compiling and running.

#include <algorithm>
#include <span>

#include "absl/container/inlined_vector.h"
#include "jit/jax/pjrt_objects.h"

namespace frit::jax::pjrt {

struct Compiled {
  Client* client;
  OwnedModule module;
  FritModuleInfo info = FRIT_INIT(FritModuleInfo);
  std::vector<bool> is_donated;
  std::vector<std::shared_ptr<const ArrayType>> outputs;

  // In the forms that PjRt asks for.
  std::vector<int> element_types;
  std::vector<int64_t> extents;
  std::vector<size_t> ranks;
  std::vector<const char*> memory_kinds;
  std::vector<size_t> memory_kind_sizes;
};

namespace {

template <typename T>
using Few = absl::InlinedVector<T, 8>;

void Describe(Compiled& compiled) {
  FritModuleArrayInfo array = FRIT_INIT(FritModuleArrayInfo);
  for (size_t i = 0; i < compiled.info.input_count; ++i) {
    Check(frit_module_input(compiled.module.get(), i, &array));
    compiled.is_donated.push_back(array.is_donated != 0);
  }
  for (size_t i = 0; i < compiled.info.output_count; ++i) {
    Check(frit_module_output(compiled.module.get(), i, &array));
    const std::vector shape(array.shape, array.shape + array.rank);
    compiled.outputs.push_back(std::make_shared<const ArrayType>(array.dtype, shape));
    compiled.element_types.push_back(ToElementType(array.dtype));
    compiled.extents.insert(compiled.extents.end(), shape.begin(), shape.end());
    compiled.ranks.push_back(shape.size());
  }
  const size_t most = std::max(compiled.info.input_count, compiled.info.output_count);
  compiled.memory_kinds.assign(most, kMemoryKind.data());
  compiled.memory_kind_sizes.assign(most, kMemoryKind.size());
}

void CompileProgram(Client_Compile_Args& args) {
  const auto compiled = std::make_shared<Compiled>(args.client);
  const std::optional<Failure> failure = Attempt([&] {
    FritModule* module = nullptr;
    const Text code = args.program->code;
    Check(frit_module_read(args.client->engine, code.data, code.size, nullptr, &module));
    compiled->module.reset(module);
    Check(frit_module_compile(module, &compiled->info));
  });
  if (failure) {
    throw Failure(failure->code, std::string("Frit's device ") + failure->what() +
                                     ". With FRIT_FLAGS=--auto_jit=on in place of "
                                     "JAX_PLATFORMS=frit, XLA runs what Frit cannot");
  }
  Describe(*compiled);
  args.executable = new Executable{compiled};
}

// All that one run holds.
struct Run {
  void operator()(const FritCancellation* cancellation) const {
    for (const std::shared_ptr<Completion>& earlier : awaited) earlier->Wait();
    Few<FritDeviceTensor*> tensors;
    Few<uint8_t> gives;
    for (const std::shared_ptr<Storage>& input : inputs) {
      tensors.push_back(input->get());
      gives.push_back(input.use_count() == 1 ? 1 : 0);
    }
    // Whoever let go of one may have read it until then.
    std::atomic_thread_fence(std::memory_order_acquire);
    Few<FritDeviceTensor*> results(outputs.size());
    Check(frit_module_run(compiled->module.get(), tensors.data(), gives.data(), tensors.size(),
                          results.data(), results.size(), cancellation));
    for (size_t i = 0; i < results.size(); ++i) outputs[i]->reset(results[i]);
  }

  std::shared_ptr<const Compiled> compiled;
  Few<std::shared_ptr<Completion>> awaited;
  Few<std::shared_ptr<Storage>> inputs;
  Few<std::shared_ptr<Storage>> outputs;
};

void Execute(LoadedExecutable_Execute_Args& args) {
  const Compiled& compiled = *args.executable->compiled;
  if (args.executable->is_deleted || args.num_devices != 1 ||
      args.num_args != compiled.info.input_count) {
    throw Failure(FRIT_INVALID_ARGUMENT, "the program is deleted, or takes other arguments");
  }
  const auto [kept_data, kept_count] = args.options->non_donatable_input_indices;
  const std::span kept(kept_data, kept_count);
  const std::span arguments(args.num_args == 0 ? nullptr : args.argument_lists[0], args.num_args);
  Run run{args.executable->compiled};
  for (Buffer* argument : arguments) {
    run.inputs.push_back(argument->Share());
    const std::shared_ptr<Completion>& earlier = argument->completion;
    if (earlier != nullptr && (run.awaited.empty() || run.awaited.back() != earlier)) {
      run.awaited.push_back(earlier);
    }
  }
  for (int64_t i = 0; i < std::ssize(arguments); ++i) {
    if (compiled.is_donated[i] && std::ranges::count(kept, i) == 0)
      arguments[i]->Share(/*donates=*/true);
  }
  for (size_t i = 0; i < compiled.outputs.size(); ++i)
    run.outputs.push_back(std::make_shared<Storage>());

  Few<std::shared_ptr<Storage>> outputs = run.outputs;
  std::shared_ptr<Completion> completion;
  // Handing a short run to another thread would take longer than it does.
  if (compiled.info.takes_long == 0 && std::ranges::all_of(run.awaited, &Completion::is_finished)) {
    run(nullptr);
  } else {
    completion = compiled.client->queue.Submit(std::move(run));
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    args.output_lists[0][i] =
        new Buffer{compiled.client, compiled.outputs[i], completion, {}, std::move(outputs[i])};
  }
  if (args.device_complete_events != nullptr) *args.device_complete_events = new Event{completion};
}

void ListMemoryKinds(Executable_OutputMemoryKinds_Args& args, size_t FritModuleInfo::* count) {
  const Compiled& compiled = *args.executable->compiled;
  args.num_outputs = compiled.info.*count;
  args.memory_kinds = compiled.memory_kinds.data();
  args.memory_kind_sizes = compiled.memory_kind_sizes.data();
}

void AddDescriptions(SlotTable& table) {
  using enum Slot;
  table.Answer<Executable>(Executable_Name,
                           [](Executable& it) { return TextOf(it.compiled->info.name); });
  for (const Slot slot : {Executable_NumReplicas, Executable_NumPartitions}) {
    table.Answer<Executable>(slot, [](Executable&) { return size_t{1}; });
  }
  table.Answer<Executable>(Executable_NumOutputs,
                           [](Executable& it) { return it.compiled->outputs.size(); });
  table.Answer<Executable>(Executable_SizeOfGeneratedCodeInBytes,
                           [](Executable&) { return int64_t{-1}; });
  table.Answer<Executable>(Executable_OutputElementTypes, [](Executable& it) {
    return List<int>{it.compiled->element_types.data(), it.compiled->element_types.size()};
  });
  table.Set<Executable_OutputDimensions_Args>(Executable_OutputDimensions, [](auto& args) {
    const Compiled& compiled = *args.executable->compiled;
    args.num_outputs = compiled.ranks.size();
    args.dims = compiled.extents.data();
    args.dim_sizes = compiled.ranks.data();
  });
  table.Set<Executable_OutputMemoryKinds_Args>(Executable_OutputMemoryKinds, [](auto& args) {
    ListMemoryKinds(args, &FritModuleInfo::output_count);
  });
  table.Set<Executable_OutputMemoryKinds_Args>(Executable_ParameterMemoryKinds, [](auto& args) {
    ListMemoryKinds(args, &FritModuleInfo::input_count);
  });
  table.Answer<Executable>(LoadedExecutable_AddressableDevices, [](Executable& it) {
    return List<Device*>{&it.compiled->client->self, 1};
  });
  table.Answer<Executable>(LoadedExecutable_AddressableDeviceLogicalIds, [](Executable&) {
    static constexpr LogicalDeviceIds kFirst = {0, 0};
    return List<LogicalDeviceIds>{&kFirst, 1};
  });
  table.Set<LoadedExecutable_GetDeviceAssignment_Args>(
      LoadedExecutable_GetDeviceAssignment, [](auto& args) {
        using std::operator""sv;
        // A DeviceAssignmentProto of one replica and one computation, on device 0.
        args.serialized_bytes = TextOf("\x08\x01\x10\x01\x1a\x03\x0a\x01\x00"sv);
        args.serialized_device_assignment = nullptr;
        args.serialized_device_assignment_deleter = [](void*) {};
      });
}

}  // namespace

void AddExecutableSlots(SlotTable& table) {
  using enum Slot;
  table.Set<Client_Compile_Args>(Client_Compile, [](auto& args) { CompileProgram(args); });
  table.Set<LoadedExecutable_Execute_Args>(LoadedExecutable_Execute,
                                           [](auto& args) { Execute(args); });
  for (const Slot slot : {Executable_Destroy, LoadedExecutable_Destroy}) {
    table.Do<Executable>(slot, [](Executable* it) { delete it; });
  }
  table.Answer<Executable>(LoadedExecutable_GetExecutable,
                           [](Executable& it) { return new Executable(it); });
  table.Do<Executable>(LoadedExecutable_Delete, [](Executable* it) { it->is_deleted = true; });
  table.Answer<Executable>(LoadedExecutable_IsDeleted,
                           [](Executable& it) { return it.is_deleted; });
  AddDescriptions(table);
}

}  // namespace frit::jax::pjrt
