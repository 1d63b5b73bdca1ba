// The custom call that stands for a module inside XLA:CPU. frit_plugin/_launch.py writes it.

#include <string_view>

#include "absl/container/inlined_vector.h"
#include "jit/jax/ffi_abi.h"
#include "jit/jax/shared_engine.h"

namespace frit::jax {
namespace {

// Each release since JAX 0.10 accepts 0.3, and a later version stops the older ones from starting.
int ffi_minor = 3;

std::string_view StringAttr(const ffi::Attrs& attrs, std::string_view name) {
  for (int64_t i = 0; i < attrs.size; ++i) {
    if (attrs.types[i] != ffi::kStringAttr) continue;
    const auto* value = static_cast<const ffi::ByteSpan*>(attrs.attrs[i]);
    if (std::string_view(attrs.names[i]->ptr, attrs.names[i]->len) == name) {
      return {value->ptr, value->len};
    }
  }
  return "";
}

FritError* RunLaunch(const ffi::CallFrame& frame) {
  FritEngine* engine = nullptr;
  if (FritError* error = frit_jax_engine(&engine)) return error;
  const std::string_view key = StringAttr(frame.attrs, "key");
  const std::string_view bytes = StringAttr(frame.attrs, "module");
  const FritModuleOptions options{.struct_size = sizeof(options),
                                  .is_inside_xla = 1,
                                  .key = key.data(),
                                  .key_size = key.size()};
  FritModule* module = nullptr;
  if (FritError* error = frit_module_read(engine, bytes.data(), bytes.size(), &options, &module)) {
    return error;
  }
  const OwnedModule owned(module);
  FritModuleInfo info = FRIT_INIT(FritModuleInfo);
  if (FritError* error = frit_module_compile(module, &info)) return error;

  // A further operand only makes XLA take the launch for long.
  absl::InlinedVector<void*, 64> inputs(std::min<size_t>(frame.args.size, info.input_count));
  absl::InlinedVector<void*, 64> outputs(frame.rets.size);
  for (size_t i = 0; i < inputs.size(); ++i) inputs[i] = frame.args.args[i]->data;
  for (size_t i = 0; i < outputs.size(); ++i) outputs[i] = frame.rets.rets[i]->data;
  return frit_module_run_in_place(module, inputs.data(), inputs.size(), outputs.data(),
                                  outputs.size(), nullptr);
}

}  // namespace
}  // namespace frit::jax

using namespace frit::jax;

extern "C" FRIT_API void frit_jax_set_ffi_minor(int minor) { ffi_minor = minor; }

extern "C" FRIT_API ffi::Error* frit_jax_launch(ffi::CallFrame* frame) {
  if (frame->extension_start != nullptr &&
      frame->extension_start->type == ffi::kMetadataExtension) {
    ffi::Metadata& metadata =
        *reinterpret_cast<ffi::Metadata_Extension*>(frame->extension_start)->metadata;
    metadata.api_version = {sizeof(ffi::Api_Version), nullptr, 0, ffi_minor};
    metadata.traits = 0;
    return nullptr;
  }
  const OwnedError error(RunLaunch(*frame));
  if (error == nullptr) return nullptr;
  ffi::Error_Create_Args args{sizeof(args), nullptr, frit_error_message(error.get()),
                              frit_error_code(error.get())};
  return frame->api->XLA_FFI_Error_Create(&args);
}
