#include "tests/driver_double/context.h"

#include <algorithm>
#include <cstdlib>
#include <random>
#include <string_view>

#include "tests/driver_double/tallies.h"

namespace frit::driver_double {
namespace {

using cuda::Result;

constexpr uint64_t kDefaultSharedBytes = 48 << 10;
constexpr std::string_view kCubinMark = "\177Frit's driver double\n";

void CheckLaunch(const Function& function, const Launch& launch) {
  const Program& program = function.program;
  const Entry& entry = *program.entry;
  const auto& [blocks, threads, shared_bytes, parameters] = launch;
  if (std::ranges::min(blocks) == 0 || blocks[0] > 0x7fffffff ||
      std::max(blocks[1], blocks[2]) > 0xffff) {
    Fail(Result::kInvalidValue, "a grid cannot have ", blocks[0], " by ", blocks[1], " by ",
         blocks[2], " blocks");
  }
  const int64_t count = int64_t{threads[0]} * threads[1] * threads[2];
  if (count <= 0 || count > entry.max_threads || threads[2] > 64 ||
      entry.required_threads.value_or(threads) != threads) {
    Fail(Result::kInvalidValue, entry.name, " cannot have ", threads[0], " by ", threads[1], " by ",
         threads[2], " threads");
  }
  if (shared_bytes >
      function.max_dynamic_shared_bytes.value_or(kDefaultSharedBytes - program.shared_bytes)) {
    Fail(Result::kInvalidValue, entry.name, " cannot have ", shared_bytes,
         " bytes of dynamic shared memory");
  }
  if (parameters.size() != program.parameter_bytes) {
    Fail(Result::kInvalidValue, entry.name, " takes ", program.parameter_bytes,
         " bytes of parameters, not ", parameters.size());
  }
}

}  // namespace

uint64_t Setting(const char* name, uint64_t fallback) {
  const char* value = std::getenv((std::string("FRIT_DOUBLE_") + name).c_str());
  return value != nullptr ? std::strtoull(value, nullptr, 0) : fallback;
}

void Context::Enqueue(cuda::Stream stream, Operation operation) {
  streams[stream]->queue.push_back(std::move(operation));
}

Event Context::Record(cuda::Stream stream) {
  const std::shared_ptr<Stream>& target = streams[stream];
  return {target, target->finished + target->queue.size()};
}

void Context::RunUntil(const Event& event) {
  while (event.stream != nullptr && event.stream->finished < event.position) {
    const Operation operation = std::move(event.stream->queue.front());
    event.stream->queue.pop_front();
    ++event.stream->finished;
    try {
      operation();
    } catch (const Fault& thrown) {
      fault = thrown;
      throw;
    }
  }
}

std::string Context::Compile(const char* ptx) {
  ++tallies.compilations;
  return std::string(kCubinMark) + ptx;
}

cuda::Module Context::LoadModule(const char* image) {
  const std::string_view text = image;
  if (text.starts_with("\177ELF")) Fail(Result::kNoBinaryForGpu, "the driver double runs only PTX");
  const std::string cubin = text.starts_with(kCubinMark) ? image : Compile(image);
  auto module = std::make_shared<Module>(
      Module{.syntax = ParsePtx(std::string_view(cubin).substr(kCubinMark.size()))});
  for (const Variable& variable : module->syntax.variables) {
    if (variable.space != Space::kGlobal) continue;
    const uint64_t address = module->globals[variable.name] = memory.Reserve(variable.bytes);
    memory.Commit(address);
    std::string bytes = variable.initializer;
    bytes.resize(variable.bytes);
    std::ranges::copy(bytes, memory.DeviceBytes(address, bytes.size()));
  }
  for (const Entry& entry : module->syntax.entries) {
    Program program = Decode(module->syntax, entry, module->globals);
    if (program.shared_bytes > kDefaultSharedBytes)
      RefusePtx(entry.name, " has too much static shared memory");
    if (program.parameter_bytes > 4096)
      RefusePtx(entry.name, " has more than 4096 bytes of parameters");
    module->functions[entry.name] = std::make_shared<Function>(Function{std::move(program)});
  }
  for (const auto& [name, function] : module->functions) functions.Add(function);
  return modules.Add(std::move(module));
}

void Context::UnloadModule(cuda::Module handle) {
  const std::shared_ptr<Module> module = modules.Remove(handle);
  for (const auto& [name, function] : module->functions) {
    functions.Remove(reinterpret_cast<cuda::Function>(function.get()));
  }
  for (const auto& [name, address] : module->globals) memory.Free(address);
}

void Context::EnqueueLaunch(cuda::Stream stream, cuda::Function handle, Launch launch) {
  CheckLaunch(*functions[handle], launch);
  Enqueue(stream, [this, weak = std::weak_ptr(functions[handle]), launch = std::move(launch)] {
    const std::shared_ptr<Function> function = weak.lock();
    if (function == nullptr) Fail(Result::kLaunchFailed, "a kernel was unloaded before it ran");
    RunGrid(function->program, launch, memory, seed++);
  });
}

void Context::EnqueueGraph(cuda::Stream stream, const Graph& graph) {
  std::mt19937_64 random(seed);
  std::vector<bool> is_queued(graph.nodes.size());
  const auto has_gone = [&](size_t node) -> bool { return is_queued[node]; };
  for (size_t left = graph.nodes.size(); left > 0; --left) {
    std::vector<size_t> ready;
    for (size_t i = 0; i < graph.nodes.size(); ++i) {
      if (!has_gone(i) && std::ranges::all_of(graph.nodes[i].before, has_gone)) ready.push_back(i);
    }
    const size_t next = ready[random() % ready.size()];
    is_queued[next] = true;
    EnqueueLaunch(stream, graph.nodes[next].function, graph.nodes[next].launch);
  }
}

}  // namespace frit::driver_double
