#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "jit/jax/completion.h"
#include "jit/jax/pjrt_abi.h"
#include "jit/jax/shared_engine.h"

// What PjRt's handles are. The functions that fill its slots throw Failure.
namespace frit::jax::pjrt {

struct Error {
  explicit Error(Failure cause);

  const Error_FunctionTable* vtable;
  Failure failure;
};

struct Event {
  std::shared_ptr<Completion> completion;  // Null if it is ready.
};

struct Client {
  Client();

  const Memory_FunctionTable* vtable;
  Client* const self = this;
  FritEngine* engine = nullptr;
  int gpu = -1;
  std::string kind;
  std::mutex mutex;
  std::map<const void*, std::shared_ptr<void>> user_data;
  RunQueue queue;
};

// Where a run leaves a result.
using Storage = std::unique_ptr<FritDeviceTensor, Freer<frit_device_tensor_free>>;

struct ArrayType {
  FritDType dtype;
  std::vector<int64_t> shape;
};

struct Buffer {
  // Throws if it has been deleted. With `donates`, it is deleted from now on.
  std::shared_ptr<Storage> Share(bool donates = false);

  Client* client;
  std::shared_ptr<const ArrayType> type;
  std::shared_ptr<Completion> completion;  // Of the run that fills it, unless that had ended.
  std::mutex mutex;                        // Guards the rest.
  std::shared_ptr<Storage> storage;
  // While NumPy looks at the memory, this shares it, and so no run overwrites it.
  OwnedTensor lent;
  int borrowers = 0;
};

struct Compiled;
// Loaded or not.
struct Executable {
  std::shared_ptr<const Compiled> compiled;
  bool is_deleted = false;
};

inline constexpr std::string_view kMemoryKind = "device";

// Between PjRt's element types and Frit's.
FritDType FromElementType(int type);
int ToElementType(FritDType dtype);
size_t ElementBytes(FritDType dtype);

// Fills in slots, with functions that each take one struct and may throw.
class SlotTable {
 public:
  explicit SlotTable(Api& api) : api_(api) {}

  template <typename Args, typename Body>
  void Set(Slot slot, Body /*body*/) {
    Error* (*const function)(Args*) = [](Args* args) -> Error* {
      std::optional<Failure> failure = Attempt([&] { Body()(*args); });
      return failure ? new Error(*std::move(failure)) : nullptr;
    };
    api_.slots[static_cast<size_t>(slot)] = reinterpret_cast<void*>(function);
  }

  template <typename Object, typename Body>
  void Do(Slot slot, Body /*body*/) {
    Set<Order<Object>>(slot, [](Order<Object>& args) { Body()(args.object); });
  }

  // `body` gives the answer to a question about one object.
  template <typename Object, typename Body>
  void Answer(Slot slot, Body /*body*/) {
    using Args = Question<Object, std::invoke_result_t<Body, Object&>>;
    Set<Args>(slot, [](Args& args) { args.answer = Body()(*args.object); });
  }

 private:
  Api& api_;
};

inline Text TextOf(std::string_view text) { return {text.data(), text.size()}; }

void AddClientSlots(SlotTable& table);
void AddBufferSlots(SlotTable& table);
void AddExecutableSlots(SlotTable& table);

}  // namespace frit::jax::pjrt
