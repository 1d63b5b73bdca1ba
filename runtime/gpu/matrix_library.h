#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <set>
#include <tuple>

#include "absl/functional/function_ref.h"
#include "runtime/gpu/cublas_api.h"
#include "runtime/gpu/driver.h"
#include "runtime/tensor/tensor.h"

namespace frit {

class GpuDevice;

// result[batch, row, column] = the sum over the depth of lhs * rhs. The result is dense.
struct MatrixProduct {
  // Row-major, as [rows, depth] or [depth, columns], unless it is transposed. Strides count
  // elements.
  struct Factor {
    bool is_transposed = false;
    int64_t pitch = 0;
    int64_t batch_stride = 0;
  };

  DType factor_type = DType::kInvalid;
  DType result_type = DType::kInvalid;
  bool rounds_to_tf32 = false;
  int64_t batches = 1;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t depth = 0;
  Factor lhs;
  Factor rhs;
};

// cuBLASLt, on one GPU. Its interface is declared by hand and loaded at run time, so it is trusted
// with a kind of product only once it has agreed with Frit's own kernel. Thread-safe.
class MatrixLibrary {
 public:
  // A product, with the algorithm that the library's rules choose for it.
  class Call;

  struct Addresses {  // Each is aligned to 16 bytes.
    const void* lhs;
    const void* rhs;
    void* result;
  };

  // Takes the library that $FRIT_CUBLASLT names, or else the system's. Null if there is none, or
  // that variable says "off".
  static std::unique_ptr<MatrixLibrary> Load(const cuda::Connection& connection);
  ~MatrixLibrary();

  // Null if the library has no algorithm for it.
  std::shared_ptr<const Call> Prepare(const MatrixProduct& product);

  // Queues the product on the device's stream. `own_kernel` queues Frit's way of computing it,
  // which stands in for good after a failure or a mismatch, with one warning.
  absl::Status Run(const Call& call, GpuDevice& device, const Addresses& addresses,
                   absl::FunctionRef<absl::Status()> own_kernel);

 private:
  using Kind = std::tuple<DType, DType, bool, bool, bool, bool>;

  explicit MatrixLibrary(const cuda::Connection& connection) : connection_(connection) {}

  absl::Status Enqueue(const Call& call, GpuDevice& device, const Addresses& addresses);
  absl::Status RunAndCompare(const Call& call, GpuDevice& device, const Addresses& addresses,
                             absl::FunctionRef<absl::Status()> own_kernel);
  void SwitchOff(const std::string& cause);

  const cuda::Connection& connection_;
  cublas::Functions functions_;
  cublas::Handle handle_ = nullptr;
  std::atomic<bool> is_off_ = false;
  std::mutex mutex_;
  std::set<Kind> trusted_;
};

}  // namespace frit
