// The client, which is also its one device and that device's one memory.

#include "jit/jax/pjrt_objects.h"

namespace frit::jax::pjrt {
namespace {

constexpr Memory_FunctionTable kMemoryFunctions = {
    {sizeof(Memory_FunctionTable), nullptr},
    sizeof(void*),
    [](Memory* memory, const void* key) {
      const std::scoped_lock lock(memory->mutex);
      return memory->user_data[key].get();
    },
    [](Memory* memory, const void* key, void* data, void (*destroy)(void*)) {
      const std::scoped_lock lock(memory->mutex);
      memory->user_data[key] = std::shared_ptr<void>(data, destroy ? destroy : +[](void*) {});
    }};

void LookUpDevice(Client_LookupDevice_Args& args) {
  if (args.id != 0) throw Failure(FRIT_INVALID_ARGUMENT, "Frit has one device, whose id is 0");
  args.device = args.client;
}

void AssignDevices(Client_DefaultDeviceAssignment_Args& args) {
  if (args.num_replicas != 1 || args.num_partitions != 1 || args.default_assignment_size < 1) {
    throw Failure(FRIT_INVALID_ARGUMENT, "Frit has one device");
  }
  *args.default_assignment = 0;
}

}  // namespace

Client::Client() : vtable(&kMemoryFunctions) {
  Check(frit_jax_engine(&engine));
  Check(frit_engine_device(engine, &gpu));
  kind = gpu < 0 ? "cpu" : "gpu";
}

void AddClientSlots(SlotTable& table) {
  using enum Slot;
  table.Set<Client_Create_Args>(Client_Create, [](auto& args) { args.client = new Client; });
  table.Do<Client>(Client_Destroy, [](Client* client) { delete client; });
  table.Answer<Client>(Client_PlatformName, [](Client&) { return TextOf("frit"); });
  table.Answer<Client>(Client_PlatformVersion, [](Client&) { return TextOf(frit_version()); });
  for (const Slot slot : {Client_LookupDevice, Client_LookupAddressableDevice}) {
    table.Set<Client_LookupDevice_Args>(slot, [](auto& args) { LookUpDevice(args); });
  }
  table.Set<Client_DefaultDeviceAssignment_Args>(Client_DefaultDeviceAssignment,
                                                 [](auto& args) { AssignDevices(args); });

  for (const Slot slot : {Client_Devices, Client_AddressableDevices, Client_AddressableMemories,
                          Device_AddressableMemories, Memory_AddressableByDevices}) {
    table.Answer<Client>(slot, [](Client& client) { return List<Client*>{&client.self, 1}; });
  }
  for (const Slot slot : {Device_GetDescription, Device_DefaultMemory}) {
    table.Answer<Client>(slot, [](Client& client) { return &client; });
  }
  for (const Slot slot : {Client_ProcessIndex, DeviceDescription_Id, DeviceDescription_ProcessIndex,
                          Device_LocalHardwareId, Memory_Id, Memory_Kind_Id}) {
    table.Answer<Client>(slot, [](Client&) { return 0; });
  }
  for (const Slot slot : {DeviceDescription_DebugString, Memory_DebugString, Memory_ToString}) {
    table.Answer<Client>(slot, [](Client&) { return TextOf("frit:0"); });
  }
  table.Answer<Device>(DeviceDescription_ToString,
                       [](Device&) { return TextOf("FritDevice(id=0)"); });
  table.Answer<Device>(DeviceDescription_Kind, [](Device& device) { return TextOf(device.kind); });
  table.Answer<Device>(Device_IsAddressable, [](Device&) { return true; });
  table.Answer<Memory>(Memory_Kind, [](Memory&) { return TextOf(kMemoryKind); });
  table.Set<DeviceDescription_Attributes_Args>(DeviceDescription_Attributes, [](auto& args) {
    args.num_attributes = 0;
    args.attributes = nullptr;
  });
  table.Set<Device_GetAttributes_Args>(Device_GetAttributes, [](auto& args) {
    args.attributes = {};
    args.device_attributes = nullptr;
    args.attributes_deleter = [](void*) {};
  });
}

}  // namespace frit::jax::pjrt
