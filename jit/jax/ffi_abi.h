#pragma once

#include <cstddef>
#include <cstdint>

// As much of XLA's foreign function interface as a launch node needs. Each struct has the name and
// the leading fields of one in jaxlib's xla/ffi/api/c_api.h, without "XLA_FFI_".
namespace frit::jax::ffi {

struct Error;

struct Api_Version {
  size_t struct_size;
  void* extension_start;
  int major_version;
  int minor_version;
};

struct Metadata {
  size_t struct_size;
  Api_Version api_version;
  uint32_t traits;
};

struct Extension {
  size_t struct_size;
  int type;
  Extension* next;
};
inline constexpr int kMetadataExtension = 1;

struct Metadata_Extension {
  Extension extension_base;
  Metadata* metadata;
};

struct Error_Create_Args {
  size_t struct_size;
  void* extension_start;
  const char* message;
  int errc;
};

struct Api {
  size_t struct_size;
  void* extension_start;
  Api_Version api_version;
  const void* internal_api;
  Error* (*XLA_FFI_Error_Create)(Error_Create_Args* args);
};

struct Buffer {
  size_t struct_size;
  void* extension_start;
  int dtype;
  void* data;
};

struct ByteSpan {
  const char* ptr;
  size_t len;
};

struct Args {
  size_t struct_size;
  void* extension_start;
  int64_t size;
  int* types;
  Buffer** args;
};

struct Rets {
  size_t struct_size;
  void* extension_start;
  int64_t size;
  int* types;
  Buffer** rets;
};

struct Attrs {
  size_t struct_size;
  void* extension_start;
  int64_t size;
  int* types;
  ByteSpan** names;
  void** attrs;
};
inline constexpr int kStringAttr = 4;

struct CallFrame {
  size_t struct_size;
  Extension* extension_start;
  const Api* api;
  void* ctx;
  int stage;
  Args args;
  Rets rets;
  Attrs attrs;
};

}  // namespace frit::jax::ffi
