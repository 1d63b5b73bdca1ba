#include "runtime/gpu/matrix_library.h"

#include <dlfcn.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <string_view>
#include <type_traits>
#include <utility>

#include "runtime/base/status.h"
#include "runtime/base/warning.h"
#include "runtime/gpu/exchange.h"

namespace frit {
namespace {

// What NVIDIA advises for Hopper.
constexpr uint64_t kWorkspaceBytes = 32 << 20;
constexpr uint32_t kOperandAlignment = 16;

template <typename Handle>
using Descriptor = std::unique_ptr<std::remove_pointer_t<Handle>, int (*)(Handle)>;

// A stand-in for the driver brings its own, as NVIDIA's would not know its addresses.
void* FindCublas(const cuda::Driver& driver) {
  constexpr int kMode = RTLD_NOW | RTLD_LOCAL;
  if (const char* chosen = std::getenv("FRIT_CUBLASLT"); chosen != nullptr && *chosen != 0) {
    if (std::string_view(chosen) == "off") return nullptr;
    void* library = dlopen(chosen, kMode);
    if (library == nullptr) Warn(absl::StrCat("FRIT_CUBLASLT: ", dlerror()));
    return library;
  }
  if (dlsym(driver.library, "cublasLtCreate") != nullptr) return driver.library;
  // One that a framework has loaded comes first. None may be newer than the driver.
  for (const int mode : {kMode | RTLD_NOLOAD, kMode}) {
    for (int release = std::min(driver.version / 1000, 13); release >= 12; --release) {
      if (void* library = dlopen(absl::StrCat("libcublasLt.so.", release).c_str(), mode))
        return library;
    }
  }
  return nullptr;
}

cublas::DataType DataTypeOf(DType dtype) {
  switch (dtype) {
    case DType::kFloat16: return cublas::DataType::kFloat16;
    case DType::kBFloat16: return cublas::DataType::kBFloat16;
    case DType::kFloat64: return cublas::DataType::kFloat64;
    default: return cublas::DataType::kFloat32;
  }
}

// How far two orders of summation may differ, as a share of the largest result.
double ToleranceOf(const MatrixProduct& product) {
  if (product.result_type == DType::kBFloat16) return 0x1p-6;
  if (product.result_type == DType::kFloat16 || product.rounds_to_tf32) return 0x1p-8;
  return product.result_type == DType::kFloat64 ? 0x1p-40 : 0x1p-12;
}

double LargestFinite(const Tensor& tensor) {
  double largest = 0;
  for (int64_t i = 0; i < tensor.size(); ++i) {
    const double magnitude = std::abs(tensor.DoubleAt(i));
    if (std::isfinite(magnitude)) largest = std::max(largest, magnitude);
  }
  return largest;
}

}  // namespace

// The library is column-major, so it computes the result's transpose, with the factors swapped.
class MatrixLibrary::Call {
 public:
  Call(const cublas::Functions& library, const MatrixProduct& described)
      : product(described),
        operation(nullptr, library.cublasLtMatmulDescDestroy),
        a(LayoutOf(library, product.factor_type, product.columns, product.depth, product.rhs)),
        b(LayoutOf(library, product.factor_type, product.depth, product.rows, product.lhs)),
        d(LayoutOf(library, product.result_type, product.columns, product.rows,
                   {false, product.columns, product.rows * product.columns})) {
    using cublas::Arithmetic;
    const Arithmetic single =
        product.rounds_to_tf32 ? Arithmetic::kTensorFloat : Arithmetic::kFloat32;
    cublas::Operation created = nullptr;
    Note(library.cublasLtMatmulDescCreate(
        &created, is_double() ? Arithmetic::kFloat64 : single,
        DataTypeOf(is_double() ? DType::kFloat64 : DType::kFloat32)));
    operation.reset(created);
    for (const auto& [attribute, factor] : {std::pair(cublas::kTransposesA, product.rhs),
                                            std::pair(cublas::kTransposesB, product.lhs)}) {
      Set(library.cublasLtMatmulDescSetAttribute, created, attribute,
          int32_t{factor.is_transposed ? 1 : 0});
    }
  }

  // Returns whether there is one.
  bool ChooseAlgorithm(const cublas::Functions& library, cublas::Handle handle) {
    cublas::Preference preference = nullptr;
    Note(library.cublasLtMatmulPreferenceCreate(&preference));
    const Descriptor<cublas::Preference> owned(preference, library.cublasLtMatmulPreferenceDestroy);
    const auto set = library.cublasLtMatmulPreferenceSetAttribute;
    Set(set, preference, cublas::kMostWorkspaceBytes, kWorkspaceBytes);
    Set(set, preference, cublas::kReductionSchemes, cublas::kReducesInWorkspace);
    for (const int attribute : cublas::kAlignmentsOfOperands)
      Set(set, preference, attribute, kOperandAlignment);
    int count = 0;
    return is_valid_ &&
           library.cublasLtMatmulAlgoGetHeuristic(handle, operation.get(), a.get(), b.get(),
                                                  d.get(), d.get(), preference, 1, &chosen,
                                                  &count) == cublas::kSuccess &&
           count == 1 && chosen.status == cublas::kSuccess;
  }

  bool is_double() const { return product.factor_type == DType::kFloat64; }
  Kind kind() const {
    return {product.factor_type, product.result_type,       product.rounds_to_tf32,
            product.batches > 1, product.lhs.is_transposed, product.rhs.is_transposed};
  }

 private:
  void Note(int status) { is_valid_ = is_valid_ && status == cublas::kSuccess; }

  template <typename Handle, typename T>
  void Set(int (*set)(Handle, int, const void*, size_t), Handle handle, int attribute, T value) {
    if (is_valid_) Note(set(handle, attribute, &value, sizeof(value)));
  }

  Descriptor<cublas::Layout> LayoutOf(const cublas::Functions& library, DType dtype, int64_t rows,
                                      int64_t columns, const MatrixProduct::Factor& factor) {
    if (factor.is_transposed) std::swap(rows, columns);
    cublas::Layout layout = nullptr;
    Note(library.cublasLtMatrixLayoutCreate(&layout, DataTypeOf(dtype), rows, columns,
                                            factor.pitch));
    const auto set = library.cublasLtMatrixLayoutSetAttribute;
    Set(set, layout, cublas::kBatchCount, static_cast<int32_t>(product.batches));
    Set(set, layout, cublas::kBatchStride, factor.batch_stride);
    return {layout, library.cublasLtMatrixLayoutDestroy};
  }

  bool is_valid_ = true;

 public:
  const MatrixProduct product;
  Descriptor<cublas::Operation> operation;
  const Descriptor<cublas::Layout> a;
  const Descriptor<cublas::Layout> b;
  const Descriptor<cublas::Layout> d;
  cublas::Suggestion chosen{};
};

std::unique_ptr<MatrixLibrary> MatrixLibrary::Load(const cuda::Connection& connection) {
  void* const file = FindCublas(connection.driver);
  if (file == nullptr) return nullptr;
  std::unique_ptr<MatrixLibrary> library(new MatrixLibrary(connection));
  cublas::Functions& functions = library->functions_;
#define FRIT_RESOLVE(name, parameters)                                             \
  functions.name = reinterpret_cast<decltype(functions.name)>(dlsym(file, #name)); \
  if (functions.name == nullptr) library->SwitchOff("it lacks " #name);
  FRIT_CUBLAS_FUNCTIONS(FRIT_RESOLVE)
#undef FRIT_RESOLVE
  if (library->is_off_) return nullptr;
  const cuda::ScopedContext context(connection);
  if (const int status = functions.cublasLtCreate(&library->handle_); status != cublas::kSuccess) {
    library->SwitchOff(absl::StrCat("cublasLtCreate gave status ", status));
    return nullptr;
  }
  return library;
}

MatrixLibrary::~MatrixLibrary() {
  const cuda::ScopedContext context(connection_);
  if (handle_ != nullptr) functions_.cublasLtDestroy(handle_);
}

std::shared_ptr<const MatrixLibrary::Call> MatrixLibrary::Prepare(const MatrixProduct& product) {
  if (is_off_) return nullptr;
  const cuda::ScopedContext context(connection_);
  auto call = std::make_shared<Call>(functions_, product);
  return call->ChooseAlgorithm(functions_, handle_) ? call : nullptr;
}

absl::Status MatrixLibrary::Run(const Call& call, GpuDevice& device, const Addresses& addresses,
                                absl::FunctionRef<absl::Status()> own_kernel) {
  if (is_off_) return own_kernel();
  std::unique_lock lock(mutex_);
  const bool is_trusted = trusted_.contains(call.kind());
  lock.unlock();
  FRIT_RETURN_IF_ERROR(is_trusted ? Enqueue(call, device, addresses)
                                  : RunAndCompare(call, device, addresses, own_kernel));
  return is_off_ ? own_kernel() : absl::OkStatus();
}

absl::Status MatrixLibrary::Enqueue(const Call& call, GpuDevice& device,
                                    const Addresses& addresses) {
  static constexpr float kSingles[] = {1, 0};
  static constexpr double kDoubles[] = {1, 0};
  const auto scale = [&](int i) {
    return call.is_double() ? static_cast<const void*>(&kDoubles[i]) : &kSingles[i];
  };
  const size_t bytes = call.chosen.workspace_bytes;
  RefPtr<Buffer> workspace;
  if (bytes > 0) {
    FRIT_ASSIGN_OR_RETURN(workspace, device.Allocate(static_cast<int64_t>(bytes)));
  }
  device.Count(&GpuCounters::library_calls);
  const cuda::ScopedContext context(connection_);
  const int status = functions_.cublasLtMatmul(
      handle_, call.operation.get(), scale(0), addresses.rhs, call.a.get(), addresses.lhs,
      call.b.get(), scale(1), addresses.result, call.d.get(), addresses.result, call.d.get(),
      &call.chosen.algorithm, workspace ? workspace->data() : nullptr, bytes,
      device.stream().handle());
  if (status != cublas::kSuccess) SwitchOff(absl::StrCat("cublasLtMatmul gave status ", status));
  return absl::OkStatus();
}

// The library goes last, so that this run has the same bits as later ones.
absl::Status MatrixLibrary::RunAndCompare(const Call& call, GpuDevice& device,
                                          const Addresses& addresses,
                                          absl::FunctionRef<absl::Status()> own_kernel) {
  const MatrixProduct& product = call.product;
  FRIT_ASSIGN_OR_RETURN(
      const Tensor result,
      BorrowDeviceMemory(device, product.result_type,
                         {product.batches, product.rows, product.columns}, addresses.result));
  FRIT_RETURN_IF_ERROR(own_kernel());
  FRIT_ASSIGN_OR_RETURN(const Tensor ours, TransferToHost(result));
  // With NaN, or a call that wrote nothing would pass.
  FRIT_RETURN_IF_ERROR(device.stream().Fill(addresses.result, 0xff, result.byte_size()));
  FRIT_RETURN_IF_ERROR(Enqueue(call, device, addresses));
  FRIT_ASSIGN_OR_RETURN(const Tensor theirs, TransferToHost(result));

  const double largest = LargestFinite(ours);
  const double allowance = largest * ToleranceOf(product);
  for (int64_t i = 0; i < ours.size(); ++i) {
    const double expected = ours.DoubleAt(i);
    const double actual = theirs.DoubleAt(i);
    if (!std::isfinite(expected) || std::abs(actual - expected) <= allowance) continue;
    SwitchOff(absl::StrCat("it gave ", actual, " for ", expected, " in a product of ",
                           ours.TypeToString()));
    return absl::OkStatus();
  }
  // Zeros say nothing of the layouts, so the next call is compared too.
  const std::scoped_lock lock(mutex_);
  if (largest > 0) trusted_.insert(call.kind());
  return absl::OkStatus();
}

void MatrixLibrary::SwitchOff(const std::string& cause) {
  if (!is_off_.exchange(true)) Warn("Frit's own kernels replace cuBLASLt, since " + cause);
}

}  // namespace frit
