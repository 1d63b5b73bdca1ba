#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "jit/jax/pjrt_slots.h"

// As much of PjRt's C interface as the device needs. Each struct has the name and the leading
// fields of one in xla/pjrt/c/pjrt_c_api.h, without "PJRT_", which tests/jax/abi_test.py checks.
namespace frit::jax::pjrt {

// The plugin's own.
struct Buffer;
struct Client;
struct Error;
struct Event;
struct Executable;

// It has one device and one memory, so each of those is its client.
using Device = Client;
using Memory = Client;

struct Text {
  const char* data;
  size_t size;
};

template <typename T>
struct List {
  const T* data;
  size_t size;
};

// How each call's arguments start.
struct Sized {
  size_t struct_size;
  void* extension_start;
};

// Most calls ask one object for one thing.
template <typename Object, typename Answer>
struct Question : Sized {
  Object* object;
  Answer answer;
};

template <typename Object>
struct Order : Sized {
  Object* object;
};

// clang-format off
struct Api_Version : Sized { int major_version; int minor_version; };
struct Api : Sized { Api_Version pjrt_api_version; std::array<void*, static_cast<size_t>(Slot::kCount)> slots; };

struct NamedValue : Sized { Text name; int type; const int64_t* int64_array_value; size_t value_size; };
inline constexpr int kInt64ListValue = 2;

struct Error_FunctionTable {
  size_t struct_size; size_t instance_size; void* extension_start;
  void (*destroy)(Error*);
  void (*message)(const Error*, const char**, size_t*);
  int (*get_code)(const Error*);
  void (*for_each_payload)(const Error*, void*, void*);
};
struct Memory_FunctionTable : Sized {
  size_t instance_struct_size;
  void* (*get_user_data)(Memory*, const void*);
  void (*set_user_data)(Memory*, const void*, void*, void (*)(void*));
};

struct Buffer_MemoryLayout_Tiled : Sized { List<int64_t> minor_to_major; const int64_t* tile_dims; const size_t* tile_dim_sizes; size_t num_tiles; };
struct Buffer_MemoryLayout : Sized { Buffer_MemoryLayout_Tiled tiled; int type; };
struct Program : Sized { Text code; Text format; };
struct ExecuteOptions : Sized { void* send_callbacks; void* recv_callbacks; size_t num_send_ops; size_t num_recv_ops; int launch_id; List<int64_t> non_donatable_input_indices; };
struct LogicalDeviceIds { int replica; int partition; };

struct Plugin_Attributes_Args : Sized { List<NamedValue> attributes; };
struct Event_OnReady_Args : Sized { Event* event; void (*callback)(Error*, void*); void* user_arg; };
struct Client_Create_Args : Sized { List<NamedValue> create_options; void* kv_get_callback; void* kv_get_user_arg; void* kv_put_callback; void* kv_put_user_arg; Client* client; };
struct Client_LookupDevice_Args : Sized { Client* client; int id; Device* device; };
struct Client_DefaultDeviceAssignment_Args : Sized { Client* client; int num_replicas; int num_partitions; size_t default_assignment_size; int* default_assignment; };
struct Client_Compile_Args : Sized { Client* client; const Program* program; Text compile_options; Executable* executable; };
struct Client_BufferFromHostBuffer_Args : Sized {
  Client* client; const void* data; int type; List<int64_t> dims; List<int64_t> byte_strides;
  int host_buffer_semantics; Device* device; Memory* memory; Buffer_MemoryLayout* device_layout;
  Event* done_with_host_buffer; Buffer* buffer;
};
struct DeviceDescription_Attributes_Args : Sized { Device* device_description; size_t num_attributes; const NamedValue* attributes; };
struct Device_GetAttributes_Args : Sized { Device* device; List<NamedValue> attributes; void* device_attributes; void (*attributes_deleter)(void*); };
struct Executable_OutputDimensions_Args : Sized { Executable* executable; size_t num_outputs; const int64_t* dims; const size_t* dim_sizes; };
struct Executable_OutputMemoryKinds_Args : Sized { Executable* executable; size_t num_outputs; const char* const* memory_kinds; const size_t* memory_kind_sizes; };
struct LoadedExecutable_GetDeviceAssignment_Args : Sized { Executable* executable; Text serialized_bytes; void* serialized_device_assignment; void (*serialized_device_assignment_deleter)(void*); };
struct LoadedExecutable_Execute_Args : Sized {
  Executable* executable; ExecuteOptions* options; Buffer* const* const* argument_lists;
  size_t num_devices; size_t num_args; Buffer** const* output_lists; Event** device_complete_events;
};
struct Buffer_ToHostBuffer_Args : Sized { Buffer* src; Buffer_MemoryLayout* host_layout; void* dst; size_t dst_size; Event* event; };
struct Buffer_CopyToMemory_Args : Sized { Buffer* buffer; Memory* dst_memory; Buffer* dst_buffer; };
// clang-format on

}  // namespace frit::jax::pjrt
