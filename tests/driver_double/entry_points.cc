// The functions that libcuda exports, as far as Frit uses them.

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <mutex>

#include "tests/driver_double/context.h"
#include "tests/driver_double/tallies.h"

namespace frit::cuda {

#define FRIT_DECLARE(name, suffix, parameters) \
  extern "C" __attribute__((visibility("default"))) Result name##suffix parameters;
FRIT_CUDA_FUNCTIONS(FRIT_DECLARE)
#undef FRIT_DECLARE

namespace {

namespace model = driver_double;
using model::Fail;
using model::InContext;
using model::tallies;

struct Process {
  std::mutex mutex;
  bool is_initialized = false;
  int context_references = 0;
  std::unique_ptr<model::Context> context;
};

// Never destroyed, since buffers may be freed while the process exits.
Process& GetProcess() {
  static Process& process = *new Process;
  return process;
}

thread_local int context_depth = 0;
// The real driver's explanations are fixed. These say what went wrong, and where.
thread_local char explanation[2048] = "";

template <typename Body>
Result Guarded(const Body& body) {
  Process& process = GetProcess();
  const std::lock_guard lock(process.mutex);
  try {
    if (!process.is_initialized) Fail(Result::kNotInitialized, "cuInit has not succeeded");
    body(process);
    return Result::kSuccess;
  } catch (const model::Fault& fault) {
    std::snprintf(explanation, sizeof(explanation), "%s", fault.message.c_str());
    return fault.result;
  }
}

using Resolver = uint8_t* (model::GlobalMemory::*)(uint64_t, uint64_t);
constexpr Resolver kOnDevice = &model::GlobalMemory::DeviceBytes;
constexpr Resolver kOnHost = &model::GlobalMemory::PinnedBytes;

Result Copy(Resolver to_side, Address to, Resolver from_side, Address from, size_t bytes,
            Stream stream) {
  return InContext([&](model::Context& context) {
    context.Enqueue(stream, [=, &memory = context.memory] {
      std::memmove((memory.*to_side)(to, bytes), (memory.*from_side)(from, bytes), bytes);
    });
  });
}

model::Launch LaunchOf(const KernelNodeParameters& given) {
  if (given.parameters != nullptr) Fail(Result::kInvalidValue, "parameters must come packed");
  const uint8_t* bytes = nullptr;
  size_t size = 0;
  for (void** item = given.extra; item != nullptr && *item != nullptr; item += 2) {
    const auto key = reinterpret_cast<uintptr_t>(item[0]);
    if (key == kLaunchParameterBuffer) bytes = static_cast<const uint8_t*>(item[1]);
    if (key == kLaunchParameterSize) size = *static_cast<const size_t*>(item[1]);
  }
  return {std::to_array(given.blocks),
          std::to_array(given.threads),
          given.shared_bytes,
          {bytes, bytes + size}};
}

// A node's handle is its position, counted from one.
size_t PositionOf(GraphNode node, const model::Graph& graph) {
  const size_t position = reinterpret_cast<uintptr_t>(node) - 1;
  if (position >= graph.nodes.size()) Fail(Result::kInvalidValue, "the graph has no such node");
  return position;
}

}  // namespace

Result cuDriverGetVersion(int* version) {
  *version = static_cast<int>(model::Setting("VERSION", 13000));
  return Result::kSuccess;
}

Result cuGetErrorName(Result /*error*/, const char** name) {
  *name = "an error of the driver double";
  return Result::kSuccess;
}

Result cuGetErrorString(Result /*error*/, const char** text) {
  *text = explanation;
  return Result::kSuccess;
}

Result cuInit(unsigned /*flags*/) {
  {
    const std::lock_guard lock(GetProcess().mutex);
    GetProcess().is_initialized = true;
  }
  return Guarded([](Process&) {
    if (model::Setting("HIDE_DEVICE", 0) != 0) Fail(Result::kNoDevice, "the device is hidden");
  });
}

Result cuDeviceGetCount(int* count) {
  return Guarded([&](Process&) { *count = 1; });
}

Result cuDeviceGet(int* device, int ordinal) {
  return Guarded([&](Process&) {
    if (ordinal != 0) Fail(Result::kInvalidDevice, "there is one device");
    *device = 0;
  });
}

Result cuDeviceGetName(char* name, int size, int /*device*/) {
  return Guarded([&](Process&) { std::snprintf(name, size, "Frit driver double"); });
}

Result cuDeviceGetAttribute(int* value, DeviceAttribute attribute, int /*device*/) {
  using enum DeviceAttribute;
  // An H100's, but with few multiprocessors, so that grids that are sized by them stay small.
  const std::map<DeviceAttribute, int> values = {
      {kMultiprocessorCount, 4},
      {kL2CacheSize, 50 << 20},
      {kComputeCapabilityMajor, 9},
      {kComputeCapabilityMinor, 0},
      {kMaxSharedMemoryPerBlockOptIn, model::Context::kMaxSharedBytes},
      {kMemoryPoolsSupported, 1}};
  return Guarded([&](Process&) {
    if (!values.contains(attribute)) Fail(Result::kInvalidValue, "unknown attribute");
    *value = values.at(attribute);
  });
}

Result cuDevicePrimaryCtxRetain(Context* context, int /*device*/) {
  return Guarded([&](Process& process) {
    if (process.context_references++ == 0) process.context = std::make_unique<model::Context>();
    *context = reinterpret_cast<Context>(process.context.get());
  });
}

Result cuDevicePrimaryCtxRelease_v2(int /*device*/) {
  return Guarded([](Process& process) {
    if (--process.context_references == 0) process.context.reset();
  });
}

Result cuCtxPushCurrent_v2(Context context) {
  return Guarded([&](Process& process) {
    if (context == nullptr || context != reinterpret_cast<Context>(process.context.get())) {
      Fail(Result::kInvalidContext, "the context does not exist");
    }
    ++context_depth;
  });
}

Result cuCtxPopCurrent_v2(Context* context) {
  return Guarded([&](Process& process) {
    if (context_depth == 0) Fail(Result::kInvalidContext, "the thread has no current context");
    --context_depth;
    *context = reinterpret_cast<Context>(process.context.get());
  });
}

Result cuCtxGetDevice(int* device) {
  return InContext([&](model::Context&) { *device = 0; });
}

// The legacy stream is that of the thread's context.
Result cuStreamGetCtx(Stream stream, Context* context) {
  return Guarded([&](Process& process) {
    if (process.context == nullptr ||
        (reinterpret_cast<uintptr_t>(stream) == 1 && context_depth == 0))
      Fail(Result::kInvalidContext, "the thread has no current context");
    process.context->streams[stream];
    *context = reinterpret_cast<Context>(process.context.get());
  });
}

Result cuMemGetInfo_v2(size_t* free, size_t* total) {
  return InContext([&](model::Context& context) {
    *total = context.capacity;
    *free = context.capacity - std::min(context.capacity, context.memory.used_bytes());
  });
}

Result cuMemPoolCreate(MemoryPool* pool, const MemoryPoolProperties* /*properties*/) {
  return InContext([&](model::Context& context) { *pool = context.pools.Add(); });
}

Result cuMemPoolDestroy(MemoryPool pool) {
  return InContext([&](model::Context& context) { context.pools.Remove(pool); });
}

Result cuMemPoolSetAttribute(MemoryPool pool, int /*attribute*/, void* /*value*/) {
  return InContext([&](model::Context& context) { context.pools[pool]; });
}

Result cuMemPoolTrimTo(MemoryPool pool, size_t /*bytes_to_keep*/) {
  return InContext([&](model::Context& context) { context.pools[pool]; });
}

Result cuMemAllocFromPoolAsync(Address* address, size_t bytes, MemoryPool pool, Stream stream) {
  return InContext([&](model::Context& context) {
    context.pools[pool];
    model::GlobalMemory& memory = context.memory;
    if (bytes > context.capacity || memory.used_bytes() > context.capacity - bytes) {
      Fail(Result::kOutOfMemory, "out of memory");
    }
    if (std::vector<Address>& freed = context.streams[stream]->freed[bytes]; freed.empty()) {
      *address = memory.Reserve(bytes);
    } else {
      memory.ReserveAgain(*address = freed.back());
      freed.pop_back();
    }
    context.Enqueue(stream, [&memory, reserved = *address] { memory.Commit(reserved); });
  });
}

Result cuMemFreeAsync(Address address, Stream stream) {
  return InContext([&](model::Context& context) {
    context.Enqueue(stream, [&context, address] { context.memory.Free(address); });
    context.streams[stream]->freed[context.memory.SizeAt(address)].push_back(address);
  });
}

Result cuMemHostAlloc(void** data, size_t bytes, unsigned /*flags*/) {
  return InContext([&](model::Context& context) {
    if (bytes > uint64_t{8} << 30) Fail(Result::kOutOfMemory, "out of memory");
    *data = context.memory.AllocatePinned(bytes);
  });
}

Result cuMemFreeHost(void* data) {
  return InContext([&](model::Context& context) { context.memory.FreePinned(data); });
}

Result cuMemcpyHtoDAsync_v2(Address to, const void* from, size_t bytes, Stream stream) {
  tallies.uploaded_bytes += bytes;
  return Copy(kOnDevice, to, kOnHost, reinterpret_cast<Address>(from), bytes, stream);
}

Result cuMemcpyDtoHAsync_v2(void* to, Address from, size_t bytes, Stream stream) {
  tallies.downloaded_bytes += bytes;
  return Copy(kOnHost, reinterpret_cast<Address>(to), kOnDevice, from, bytes, stream);
}

Result cuMemcpyDtoDAsync_v2(Address to, Address from, size_t bytes, Stream stream) {
  return Copy(kOnDevice, to, kOnDevice, from, bytes, stream);
}

Result cuMemsetD8Async(Address to, unsigned char value, size_t bytes, Stream stream) {
  return InContext([&](model::Context& context) {
    context.Enqueue(stream,
                    [=, &context] { std::fill_n(context.memory.Bytes(to, bytes), bytes, value); });
  });
}

Result cuStreamCreate(Stream* stream, unsigned /*flags*/) {
  return InContext([&](model::Context& context) { *stream = context.streams.Add(); });
}

Result cuStreamDestroy_v2(Stream stream) {
  return InContext([&](model::Context& context) {
    context.RunUntil(context.Record(stream));
    context.streams.Remove(stream);
  });
}

Result cuStreamSynchronize(Stream stream) {
  return InContext([&](model::Context& context) { context.RunUntil(context.Record(stream)); });
}

Result cuCtxSynchronize() {
  return InContext([](model::Context& context) {
    for (const auto& [handle, stream] : context.streams.all())
      context.RunUntil(context.Record(handle));
  });
}

Result cuStreamWaitEvent(Stream stream, Event event, unsigned /*flags*/) {
  return InContext([&](model::Context& context) {
    context.Enqueue(stream,
                    [&context, point = *context.events[event]] { context.RunUntil(point); });
  });
}

Result cuEventCreate(Event* event, unsigned /*flags*/) {
  return InContext([&](model::Context& context) { *event = context.events.Add(); });
}

Result cuEventDestroy_v2(Event event) {
  return InContext([&](model::Context& context) { context.events.Remove(event); });
}

Result cuEventRecord(Event event, Stream stream) {
  return InContext(
      [&](model::Context& context) { *context.events[event] = context.Record(stream); });
}

Result cuEventQuery(Event event) {
  bool is_pending = false;
  const Result result = InContext([&](model::Context& context) {
    const model::Event& point = *context.events[event];
    is_pending = point.stream != nullptr && point.stream->finished < point.position;
  });
  return is_pending ? Result::kNotReady : result;
}

Result cuEventSynchronize(Event event) {
  return InContext([&](model::Context& context) { context.RunUntil(*context.events[event]); });
}

// Each operation between the events counts as ten milliseconds, so that benchmarks repeat little.
Result cuEventElapsedTime(float* milliseconds, Event start, Event end) {
  return InContext([&](model::Context& context) {
    *milliseconds =
        10 * static_cast<float>(context.events[end]->position - context.events[start]->position);
  });
}

Result cuModuleLoadDataEx(Module* module, const void* image, unsigned /*count*/,
                          JitOption* /*options*/, void** /*values*/) {
  return InContext([&](model::Context& context) {
    *module = context.LoadModule(static_cast<const char*>(image));
  });
}

Result cuModuleUnload(Module module) {
  return InContext([&](model::Context& context) { context.UnloadModule(module); });
}

Result cuModuleGetFunction(Function* function, Module module, const char* name) {
  return InContext([&](model::Context& context) {
    const auto& functions = context.modules[module]->functions;
    if (!functions.contains(name)) Fail(Result::kNotFound, "the module has no entry ", name);
    *function = reinterpret_cast<Function>(functions.at(name).get());
  });
}

Result cuFuncSetAttribute(Function function, int attribute, int value) {
  return InContext([&](model::Context& context) {
    model::Function& kernel = *context.functions[function];
    if (attribute != kFunctionMaxDynamicSharedBytes || value < 0 ||
        kernel.program.shared_bytes + value > model::Context::kMaxSharedBytes) {
      Fail(Result::kInvalidValue, "attribute ", attribute, " cannot be ", value);
    }
    kernel.max_dynamic_shared_bytes = value;
  });
}

Result cuLaunchKernel(Function function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                      unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                      Stream stream, void** parameters, void** extra) {
  return InContext([&](model::Context& context) {
    context.EnqueueLaunch(stream, function,
                          LaunchOf({function,
                                    {grid_x, grid_y, grid_z},
                                    {block_x, block_y, block_z},
                                    shared_bytes,
                                    parameters,
                                    extra}));
  });
}

Result cuLinkCreate_v2(unsigned /*count*/, JitOption* /*options*/, void** /*values*/,
                       Linker* linker) {
  return InContext([&](model::Context& context) { *linker = context.linkers.Add(); });
}

Result cuLinkAddData_v2(Linker linker, int kind, void* data, size_t bytes, const char* /*name*/,
                        unsigned /*count*/, JitOption* /*options*/, void** /*values*/) {
  return InContext([&](model::Context& context) {
    const auto* ptx = static_cast<const char*>(data);
    if (kind != kInputIsPtx || bytes == 0 || ptx[bytes - 1] != 0)
      Fail(Result::kInvalidValue, "the input must be PTX that ends with a zero");
    *context.linkers[linker] = model::Context::Compile(ptx);
  });
}

Result cuLinkComplete(Linker linker, void** cubin, size_t* bytes) {
  return InContext([&](model::Context& context) {
    *cubin = context.linkers[linker]->data();
    *bytes = context.linkers[linker]->size();
  });
}

Result cuLinkDestroy(Linker linker) {
  return InContext([&](model::Context& context) { context.linkers.Remove(linker); });
}

Result cuGraphCreate(Graph* graph, unsigned /*flags*/) {
  return InContext([&](model::Context& context) { *graph = context.graphs.Add(); });
}

Result cuGraphAddKernelNode_v2(GraphNode* node, Graph graph, const GraphNode* before, size_t count,
                               const KernelNodeParameters* parameters) {
  return InContext([&](model::Context& context) {
    model::Graph& built = *context.graphs[graph];
    model::Graph::Node added{parameters->function, LaunchOf(*parameters)};
    for (size_t i = 0; i < count; ++i) added.before.push_back(PositionOf(before[i], built));
    built.nodes.push_back(std::move(added));
    *node = std::bit_cast<GraphNode>(built.nodes.size());
  });
}

Result cuGraphInstantiateWithFlags(GraphExec* executable, Graph graph, uint64_t /*flags*/) {
  ++tallies.graphs_built;
  return InContext([&](model::Context& context) {
    *executable = context.executables.Add(std::make_shared<model::Graph>(*context.graphs[graph]));
  });
}

Result cuGraphExecKernelNodeSetParams_v2(GraphExec executable, GraphNode node,
                                         const KernelNodeParameters* parameters) {
  return InContext([&](model::Context& context) {
    model::Graph& graph = *context.executables[executable];
    model::Graph::Node& changed = graph.nodes[PositionOf(node, graph)];
    changed.function = parameters->function;
    changed.launch = LaunchOf(*parameters);
  });
}

Result cuGraphLaunch(GraphExec executable, Stream stream) {
  return InContext([&](model::Context& context) {
    context.EnqueueGraph(stream, *context.executables[executable]);
  });
}

Result cuGraphDestroy(Graph graph) {
  return InContext([&](model::Context& context) { context.graphs.Remove(graph); });
}

Result cuGraphExecDestroy(GraphExec executable) {
  return InContext([&](model::Context& context) { context.executables.Remove(executable); });
}

#define FRIT_EXPORT(name)                                                           \
  extern "C" __attribute__((visibility("default"))) uint64_t frit_double_##name() { \
    return tallies.name;                                                            \
  }
FRIT_DOUBLE_TALLIES(FRIT_EXPORT)
#undef FRIT_EXPORT

}  // namespace frit::cuda

frit::cuda::Result frit::driver_double::InContext(const std::function<void(Context&)>& body) {
  return cuda::Guarded([&](cuda::Process& process) {
    if (cuda::context_depth == 0 || process.context == nullptr) {
      Fail(cuda::Result::kInvalidContext, "the thread has no current context");
    }
    if (const auto& fault = process.context->fault) Fail(fault->result, fault->message);
    body(*process.context);
  });
}
