#pragma once

#include <bit>
#include <deque>
#include <functional>
#include <memory>
#include <optional>

#include "tests/driver_double/fault.h"
#include "tests/driver_double/program.h"

namespace frit::driver_double {

// Reads FRIT_DOUBLE_<name> from the environment:
//   SEED            chooses the order of blocks and warps
//   MEMORY          bytes of device memory, by default 8 GiB
//   VERSION         the CUDA version that it reports, by default 13000
//   HIDE_DEVICE     1 makes it find no GPU
//   WRONG_PRODUCTS  1 makes its cuBLASLt give wrong results
uint64_t Setting(const char* name, uint64_t fallback);

using Operation = std::function<void()>;

// Nothing runs until the host waits for it, directly or through events. Work that lacks a wait
// therefore always runs too early or too late.
struct Stream {
  std::deque<Operation> queue;
  uint64_t finished = 0;
  // By size. As in a real pool, an allocation takes the address that its stream freed last.
  std::map<uint64_t, std::vector<uint64_t>> freed;
};

struct Event {
  std::shared_ptr<Stream> stream;  // Null until it is recorded.
  uint64_t position = 0;
};

struct Function {
  Program program;
  std::optional<uint64_t> max_dynamic_shared_bytes;
};

struct Module {
  PtxModule syntax;
  std::map<std::string, uint64_t> globals;
  std::map<std::string, std::shared_ptr<Function>> functions;
};

struct Graph {
  struct Node {
    cuda::Function function;
    Launch launch;
    std::vector<size_t> before;
  };

  std::vector<Node> nodes;
};

// The objects of one kind that the client holds handles to.
template <typename Handle, typename Object>
class Handles {
 public:
  Handle Add(std::shared_ptr<Object> object = std::make_shared<Object>()) {
    const auto handle = reinterpret_cast<Handle>(object.get());
    objects_[handle] = std::move(object);
    return handle;
  }
  // One that CUDA itself names by a number.
  void AddBuiltIn(uintptr_t number) {
    objects_[std::bit_cast<Handle>(number)] = std::make_shared<Object>();
  }
  const std::shared_ptr<Object>& operator[](Handle handle) const {
    const auto found = objects_.find(handle);
    if (found == objects_.end())
      Fail(cuda::Result::kInvalidHandle, "the handle is stale or made up");
    return found->second;
  }
  std::shared_ptr<Object> Remove(Handle handle) {
    std::shared_ptr<Object> object = (*this)[handle];
    objects_.erase(handle);
    return object;
  }

  const auto& all() const { return objects_; }

 private:
  std::map<Handle, std::shared_ptr<Object>> objects_;
};

// The one device's primary context.
struct Context {
  static constexpr uint64_t kMaxSharedBytes = 227 << 10;

  // To streams that do not block, as Frit's, the legacy default stream is like any other.
  Context() { streams.AddBuiltIn(1); }

  void Enqueue(cuda::Stream stream, Operation operation);
  Event Record(cuda::Stream stream);
  // A fault spoils the context for good, as on a GPU.
  void RunUntil(const Event& event);

  // Its "cubin" is the PTX behind a mark.
  static std::string Compile(const char* ptx);
  cuda::Module LoadModule(const char* image);
  void UnloadModule(cuda::Module handle);
  void EnqueueLaunch(cuda::Stream stream, cuda::Function handle, Launch launch);
  // In an order that only the nodes' dependencies restrict.
  void EnqueueGraph(cuda::Stream stream, const Graph& graph);

  uint64_t capacity = Setting("MEMORY", uint64_t{8} << 30);
  uint64_t seed = Setting("SEED", 0);
  std::optional<Fault> fault;
  GlobalMemory memory;
  Handles<cuda::Stream, Stream> streams;
  Handles<cuda::Event, Event> events;
  Handles<cuda::Module, Module> modules;
  Handles<cuda::Function, Function> functions;
  Handles<cuda::Graph, Graph> graphs;
  Handles<cuda::GraphExec, Graph> executables;
  Handles<cuda::Linker, std::string> linkers;
  Handles<cuda::MemoryPool, int> pools;
};

// Runs `body` under the double's lock, if the thread has a context that no fault has spoilt.
cuda::Result InContext(const std::function<void(Context&)>& body);

}  // namespace frit::driver_double
