// The table of PjRt's functions, with those on errors and events.

#include "jit/jax/pjrt_objects.h"

namespace frit::jax::pjrt {
namespace {

constexpr Error_FunctionTable kErrorFunctions = {
    .struct_size = sizeof(Error_FunctionTable),
    .instance_size = sizeof(void*),
    .destroy = [](Error* error) { delete error; },
    .message =
        [](const Error* error, const char** message, size_t* size) {
          *message = error->failure.what();
          *size = std::string_view(*message).size();
        },
    .get_code = [](const Error* error) { return error->failure.code; },
    .for_each_payload = [](const Error*, void*, void*) {}};

// A null slot would crash the process.
void AddRefusals(SlotTable& table) {
#define FRIT_REFUSE(name)                                                 \
  table.Set<Sized>(Slot::name, [](Sized&) {                               \
    throw Failure(FRIT_UNIMPLEMENTED, "Frit's device lacks PJRT_" #name); \
  });
  FRIT_PJRT_SLOTS(FRIT_REFUSE)
#undef FRIT_REFUSE
}

void AddPluginSlots(SlotTable& table) {
  table.Set<Sized>(Slot::Plugin_Initialize, [](Sized&) {});
  table.Set<Plugin_Attributes_Args>(Slot::Plugin_Attributes, [](Plugin_Attributes_Args& args) {
    // Below this, the newest JAX cannot write `random.normal`. An older one writes its own.
    static constexpr std::array<int64_t, 3> kVersion = {1, 24, 0};
    static const NamedValue kAttribute = {{sizeof(NamedValue), nullptr},
                                          TextOf("stablehlo_current_version"),
                                          kInt64ListValue,
                                          kVersion.data(),
                                          kVersion.size()};
    args.attributes = {&kAttribute, 1};
  });
  table.Do<Error>(Slot::Error_Destroy, [](Error* error) { delete error; });
  table.Answer<Error>(Slot::Error_Message,
                      [](Error& error) { return TextOf(error.failure.what()); });
  table.Answer<Error>(Slot::Error_GetCode, [](Error& error) { return error.failure.code; });
  table.Do<Error>(Slot::Error_ForEachPayload, [](Error*) {});
}

void AddEventSlots(SlotTable& table) {
  const auto wait = [](Event* event) {
    if (event->completion != nullptr) event->completion->Wait();
  };
  table.Do<Event>(Slot::Event_Destroy, [](Event* event) { delete event; });
  table.Do<Event>(Slot::Event_Await, wait);
  table.Do<Event>(Slot::Event_Error, wait);
  table.Answer<Event>(Slot::Event_IsReady, [](Event& event) {
    return event.completion == nullptr || event.completion->is_finished();
  });
  table.Set<Event_OnReady_Args>(Slot::Event_OnReady, [](Event_OnReady_Args& args) {
    if (args.event->completion == nullptr) return args.callback(nullptr, args.user_arg);
    args.event->completion->Then([args](const std::optional<Failure>& failure) {
      args.callback(failure ? new Error(*failure) : nullptr, args.user_arg);
    });
  });
}

}  // namespace

Error::Error(Failure cause) : vtable(&kErrorFunctions), failure(std::move(cause)) {}

}  // namespace frit::jax::pjrt

using namespace frit::jax::pjrt;

extern "C" FRIT_API const Api* GetPjrtApi() {
  static const Api kApi = [] {
    Api api{{sizeof(Api), nullptr}, {{sizeof(Api_Version), nullptr}, 0, 115}};
    SlotTable table(api);
    for (const auto add : {AddRefusals, AddPluginSlots, AddEventSlots, AddClientSlots,
                           AddBufferSlots, AddExecutableSlots}) {
      add(table);
    }
    return api;
  }();
  return &kApi;
}
