#pragma once

#include <cstddef>

#include "runtime/gpu/cuda_api.h"

// The test device links the driver double, and calls it as any library would call libcuda.
namespace frit::cuda {

#define FRIT_DECLARE(name, suffix, parameters) extern "C" Result name##suffix parameters;
FRIT_CUDA_FUNCTIONS(FRIT_DECLARE)
#undef FRIT_DECLARE

}  // namespace frit::cuda

struct SP_Stream_st;

namespace frit::test_device {

// Each is done on return, and has waited for that stream alone. A fault ends the process.
void CopyToHost(SP_Stream_st* stream, void* to, const void* from, size_t bytes);
void CopyToDevice(SP_Stream_st* stream, void* to, const void* from, size_t bytes);

}  // namespace frit::test_device
