#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/gpu/cuda_api.h"

// The part of cuBLASLt's binary interface that Frit uses, which releases 12 and 13 share. Its
// matrices are column-major.
namespace frit::cublas {

using Handle = struct OpaqueHandle*;
using Layout = struct OpaqueLayout*;
using Operation = struct OpaqueOperation*;
using Preference = struct OpaquePreference*;

enum class DataType : int { kFloat32 = 0, kFloat64 = 1, kFloat16 = 2, kBFloat16 = 14 };
enum class Arithmetic : int { kFloat32 = 68, kFloat64 = 70, kTensorFloat = 77 };

inline constexpr int kSuccess = 0;
// Of an operation, each an int32.
inline constexpr int kTransposesA = 3;
inline constexpr int kTransposesB = 4;
// Of a layout: an int32 and an int64.
inline constexpr int kBatchCount = 5;
inline constexpr int kBatchStride = 6;
// Of a preference: a uint64, and then each a uint32.
inline constexpr int kMostWorkspaceBytes = 1;
inline constexpr int kReductionSchemes = 3;
inline constexpr int kAlignmentsOfOperands[] = {5, 6, 7, 8};
// Partial sums keep the accumulator's type, and meet in a fixed order.
inline constexpr uint32_t kReducesInWorkspace = 2;

struct Algorithm {
  uint64_t data[8];
};

struct Suggestion {
  Algorithm algorithm;
  size_t workspace_bytes;
  int status;
  float waves;
  int reserved[4];
};

// X(name, parameters). Each returns a status.
#define FRIT_CUBLAS_FUNCTIONS(X)                                                                \
  X(cublasLtCreate, (Handle * handle))                                                          \
  X(cublasLtDestroy, (Handle handle))                                                           \
  X(cublasLtMatmulDescCreate, (Operation * operation, Arithmetic arithmetic, DataType scale))   \
  X(cublasLtMatmulDescDestroy, (Operation operation))                                           \
  X(cublasLtMatmulDescSetAttribute,                                                             \
    (Operation operation, int attribute, const void* value, size_t bytes))                      \
  X(cublasLtMatrixLayoutCreate,                                                                 \
    (Layout * layout, DataType type, uint64_t rows, uint64_t columns, int64_t pitch))           \
  X(cublasLtMatrixLayoutDestroy, (Layout layout))                                               \
  X(cublasLtMatrixLayoutSetAttribute,                                                           \
    (Layout layout, int attribute, const void* value, size_t bytes))                            \
  X(cublasLtMatmulPreferenceCreate, (Preference * preference))                                  \
  X(cublasLtMatmulPreferenceDestroy, (Preference preference))                                   \
  X(cublasLtMatmulPreferenceSetAttribute,                                                       \
    (Preference preference, int attribute, const void* value, size_t bytes))                    \
  X(cublasLtMatmulAlgoGetHeuristic,                                                             \
    (Handle handle, Operation operation, Layout a, Layout b, Layout c, Layout d,                \
     Preference preference, int wanted, Suggestion* suggestions, int* count))                   \
  X(cublasLtMatmul,                                                                             \
    (Handle handle, Operation operation, const void* alpha, const void* a, Layout a_layout,     \
     const void* b, Layout b_layout, const void* beta, const void* c, Layout c_layout, void* d, \
     Layout d_layout, const Algorithm* algorithm, void* workspace, size_t workspace_bytes,      \
     cuda::Stream stream))

struct Functions {
// NOLINTNEXTLINE(bugprone-macro-parentheses): these are parts of a declarator.
#define FRIT_DECLARE(name, parameters) int(*name) parameters = nullptr;
  FRIT_CUBLAS_FUNCTIONS(FRIT_DECLARE)
#undef FRIT_DECLARE
};

}  // namespace frit::cublas
