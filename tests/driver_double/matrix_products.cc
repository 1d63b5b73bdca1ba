// The functions that cuBLASLt exports, as far as Frit uses them. With FRIT_DOUBLE_WRONG_PRODUCTS=1,
// each product lacks its last term.

#include <cstring>
#include <map>
#include <numeric>
#include <utility>

#include "runtime/gpu/cublas_api.h"
#include "tests/driver_double/context.h"
#include "tests/driver_double/floats.h"

namespace frit::cublas {

#define FRIT_DECLARE(name, parameters) \
  extern "C" __attribute__((visibility("default"))) int name parameters;
FRIT_CUBLAS_FUNCTIONS(FRIT_DECLARE)
#undef FRIT_DECLARE

namespace {

namespace model = driver_double;

constexpr int kInvalidValue = 7;
constexpr size_t kWorkspaceBytes = 1024;

// Each attribute that it takes, with its width.
struct Attributes {
  int Set(int attribute, const void* value, size_t bytes) {
    if (!widths.contains(attribute) || widths.at(attribute) != bytes) return kInvalidValue;
    std::memcpy(&(values[attribute] = 0), value, bytes);
    return kSuccess;
  }

  std::map<int, size_t> widths;
  std::map<int, int64_t> values;
};

template <typename T>
int Destroy(T* object) {
  delete object;
  return kSuccess;
}

}  // namespace

struct OpaqueHandle {};

struct OpaqueOperation : Attributes {
  Arithmetic arithmetic;
};

struct OpaquePreference : Attributes {};

struct OpaqueLayout : Attributes {
  model::FloatCodec codec;
  int64_t rows;
  int64_t columns;
  int64_t pitch;

  uint8_t* At(model::GlobalMemory& memory, const void* base, int64_t batch, int64_t row,
              int64_t column) const {
    const int64_t element = batch * values.at(kBatchStride) + column * pitch + row;
    const int width = codec.type.bytes();
    return memory.DeviceBytes(reinterpret_cast<uint64_t>(base) + element * width, width);
  }

  // One matrix, with the elements of each row or each column together.
  std::vector<double> Read(model::GlobalMemory& memory, const void* base, int64_t batch,
                           bool by_rows) const {
    std::vector<double> elements(rows * columns);
    for (int64_t i = 0; i < rows * columns; ++i) {
      uint64_t bits = 0;
      std::memcpy(&bits,
                  At(memory, base, batch, by_rows ? i / columns : i % rows,
                     by_rows ? i % columns : i / rows),
                  codec.type.bytes());
      elements[i] = codec.Read(bits);
    }
    return elements;
  }
};

int cublasLtCreate(Handle* handle) {
  *handle = new OpaqueHandle;
  return kSuccess;
}

int cublasLtMatmulDescCreate(Operation* operation, Arithmetic arithmetic, DataType scale) {
  if ((arithmetic == Arithmetic::kFloat64) != (scale == DataType::kFloat64)) return kInvalidValue;
  *operation = new OpaqueOperation{
      {{{kTransposesA, 4}, {kTransposesB, 4}}, {{kTransposesA, 0}, {kTransposesB, 0}}}, arithmetic};
  return kSuccess;
}

int cublasLtMatrixLayoutCreate(Layout* layout, DataType type, uint64_t rows, uint64_t columns,
                               int64_t pitch) {
  if (std::cmp_less(pitch, rows)) return kInvalidValue;
  const model::Type element{
      type == DataType::kBFloat16 ? model::Type::kBFloat : model::Type::kFloat,
      type == DataType::kFloat64   ? 64
      : type == DataType::kFloat32 ? 32
                                   : 16};
  *layout = new OpaqueLayout{
      {{{kBatchCount, 4}, {kBatchStride, 8}}, {{kBatchCount, 1}, {kBatchStride, 0}}},
      {element},
      static_cast<int64_t>(rows),
      static_cast<int64_t>(columns),
      pitch};
  return kSuccess;
}

int cublasLtMatmulPreferenceCreate(Preference* preference) {
  *preference = new OpaquePreference{{{{kMostWorkspaceBytes, 8}, {kReductionSchemes, 4}}}};
  for (const int attribute : kAlignmentsOfOperands) (*preference)->widths[attribute] = 4;
  return kSuccess;
}

int cublasLtDestroy(Handle handle) { return Destroy(handle); }
int cublasLtMatmulDescDestroy(Operation operation) { return Destroy(operation); }
int cublasLtMatrixLayoutDestroy(Layout layout) { return Destroy(layout); }
int cublasLtMatmulPreferenceDestroy(Preference preference) { return Destroy(preference); }

int cublasLtMatmulDescSetAttribute(Operation operation, int attribute, const void* value,
                                   size_t bytes) {
  return operation->Set(attribute, value, bytes);
}

int cublasLtMatrixLayoutSetAttribute(Layout layout, int attribute, const void* value,
                                     size_t bytes) {
  return layout->Set(attribute, value, bytes);
}

int cublasLtMatmulPreferenceSetAttribute(Preference preference, int attribute, const void* value,
                                         size_t bytes) {
  return preference->Set(attribute, value, bytes);
}

int cublasLtMatmulAlgoGetHeuristic(Handle /*handle*/, Operation operation, Layout a, Layout b,
                                   Layout /*c*/, Layout d, Preference /*preference*/,
                                   int /*wanted*/, Suggestion* suggestions, int* count) {
  const auto shape = [&](Layout layout, int attribute) {
    return operation->values.at(attribute) != 0 ? std::pair(layout->columns, layout->rows)
                                                : std::pair(layout->rows, layout->columns);
  };
  const auto [rows, depth] = shape(a, kTransposesA);
  if (rows != d->rows || shape(b, kTransposesB) != std::pair(depth, d->columns))
    return kInvalidValue;
  *suggestions = {.workspace_bytes = kWorkspaceBytes};
  *count = 1;
  return kSuccess;
}

int cublasLtMatmul(Handle /*handle*/, Operation operation, const void* alpha, const void* a,
                   Layout a_layout, const void* b, Layout b_layout, const void* beta,
                   const void* /*c*/, Layout /*c_layout*/, void* d, Layout d_layout,
                   const Algorithm* /*algorithm*/, void* workspace, size_t workspace_bytes,
                   cuda::Stream stream) {
  const auto scale = [&](const void* value) {
    return operation->arithmetic == Arithmetic::kFloat64 ? *static_cast<const double*>(value)
                                                         : *static_cast<const float*>(value);
  };
  if (scale(alpha) != 1 || scale(beta) != 0 || workspace_bytes < kWorkspaceBytes)
    return kInvalidValue;
  const auto lost_terms = static_cast<int64_t>(model::Setting("WRONG_PRODUCTS", 0));
  const auto multiply = [=, transposes = operation->values, left = *a_layout, right = *b_layout,
                         result = *d_layout](model::GlobalMemory& memory) {
    memory.DeviceBytes(reinterpret_cast<uint64_t>(workspace), kWorkspaceBytes);
    const int64_t depth = left.rows * left.columns / result.rows;
    for (int64_t batch = 0; batch < result.values.at(kBatchCount); ++batch) {
      const std::vector rows = left.Read(memory, a, batch, transposes.at(kTransposesA) == 0);
      const std::vector columns = right.Read(memory, b, batch, transposes.at(kTransposesB) != 0);
      for (int64_t i = 0; i < result.rows * result.columns; ++i) {
        const auto row = rows.begin() + i % result.rows * depth;
        const uint64_t bits = result.codec.Write(std::inner_product(
            row, row + depth - lost_terms, columns.begin() + i / result.rows * depth, 0.0));
        std::memcpy(result.At(memory, d, batch, i % result.rows, i / result.rows), &bits,
                    result.codec.type.bytes());
      }
    }
  };
  const cuda::Result queued = model::InContext([&](model::Context& context) {
    context.Enqueue(stream, [multiply, &context] { multiply(context.memory); });
  });
  return queued == cuda::Result::kSuccess ? kSuccess : kInvalidValue;
}

}  // namespace frit::cublas
