// Fourier transforms over the last one, two or three axes, computed in double precision.

#include <algorithm>
#include <deque>

#include "runtime/device/thread_pool.h"
#include "runtime/host_ops/arrays.h"
#include "runtime/host_ops/families.h"
#include "runtime/host_ops/signal_transform.h"

namespace frit {
namespace {

// Below this, a task costs more than it saves.
constexpr int64_t kElementsPerTask = 1 << 13;

struct Kind {
  int axes;
  bool inverse;
  bool real;  // On the side of time; the spectrum then has only its non-redundant half.
};

// The extents of one signal: as transformed, as given, and as returned.
struct Geometry {
  Shape lengths;
  Shape input;
  Shape output;
  Shape used;  // The corner of the input that counts.
};

absl::StatusOr<Geometry> Measure(const Kind& kind, std::span<const Tensor> inputs) {
  FRIT_RETURN_IF_ERROR(RequireMinimumRank(inputs[0], kind.axes, "input"));
  const Shape given = WithTrailingAxes({}, inputs[0], inputs[0].rank() - kind.axes);
  if (!kind.real) return Geometry{given, given, given, given};
  FRIT_RETURN_IF_ERROR(RequireShape(inputs[1], {kind.axes}, "fft_length"));
  const Shape lengths = inputs[1].ToDims();
  if (!CheckedNumElements(lengths))
    return InvalidArgument("fft_length cannot be ", DimsToString(lengths));
  Shape half = lengths;
  if (half.back() > 0) half.back() = half.back() / 2 + 1;
  Geometry geometry = {lengths, given, kind.inverse ? lengths : half,
                       kind.inverse ? half : lengths};
  for (int axis = 0; axis < kind.axes; ++axis) {
    if (given[axis] == 0 || given[axis] >= geometry.used[axis]) continue;
    return InvalidArgument("Input dimension ", inputs[0].rank() - kind.axes + axis,
                           " must have length of at least ", geometry.used[axis],
                           " but got: ", given[axis]);
  }
  return geometry;
}

// Where the row number `row` of the box `corner` starts in an array of the extents `whole`.
int64_t RowStart(int64_t row, const Shape& corner, const Shape& whole) {
  int64_t start = 0;
  int64_t stride = whole.back();
  for (int axis = static_cast<int>(whole.size()) - 2; axis >= 0; stride *= whole[axis--]) {
    start += row % corner[axis] * stride;
    row /= corner[axis];
  }
  return start;
}

// Calls `visit` with a pointer to the first element, of a real or complex floating type.
template <typename Visitor>
void VisitElements(const Tensor& tensor, const Visitor& visit) {
  void* data = tensor.buffer()->data();
  switch (tensor.dtype()) {
    case DType::kFloat32: return visit(static_cast<float*>(data));
    case DType::kFloat64: return visit(static_cast<double*>(data));
    case DType::kComplex64: return visit(static_cast<std::complex<float>*>(data));
    default: return visit(static_cast<Complex*>(data));
  }
}

// Transforms one signal after another.
class Transformer {
 public:
  Transformer(const Kind& kind, const Geometry& geometry)
      : kind_(kind), geometry_(geometry), work_(NumElements(geometry.lengths)) {
    for (const int64_t length : geometry.lengths) transforms_.emplace_back(length, kind.inverse);
  }

  void Run(const Tensor& input, Tensor& output, int64_t signal) {
    VisitElements(input,
                  [&](const auto* data) { Load(data + signal * NumElements(geometry_.input)); });
    const Dims strides = RowMajorStrides(geometry_.lengths);
    for (int axis = 0; axis < kind_.axes; ++axis) {
      const int64_t span = strides[axis] * geometry_.lengths[axis];
      for (int64_t block = 0; block < std::ssize(work_); block += span) {
        if (kind_.real && kind_.inverse && axis + 1 == kind_.axes) Mirror(&work_[block], span);
        for (int64_t i = 0; i < strides[axis]; ++i)
          transforms_[axis].Apply(&work_[block + i], strides[axis]);
      }
    }
    VisitElements(output,
                  [&](auto* data) { Store(data + signal * NumElements(geometry_.output)); });
  }

 private:
  static void Mirror(Complex* row, int64_t length) {
    for (int64_t i = length / 2 + 1; i < length; ++i) row[i] = std::conj(row[length - i]);
  }

  template <typename T>
  void Load(const T* signal) {
    const Shape& used = geometry_.used;
    for (int64_t row = 0, rows = NumElements(used) / used.back(); row < rows; ++row) {
      std::copy_n(signal + RowStart(row, used, geometry_.input), used.back(),
                  &work_[row * geometry_.lengths.back()]);
    }
  }

  template <typename T>
  void Store(T* signal) const {
    const double scale = kind_.inverse ? 1 / static_cast<double>(work_.size()) : 1;
    for (size_t start = 0; start < work_.size(); start += geometry_.lengths.back()) {
      for (const Complex& value : std::span(&work_[start], geometry_.output.back())) {
        if constexpr (std::is_class_v<T>) {
          *signal++ = static_cast<T>(value * scale);
        } else {
          *signal++ = static_cast<T>(value.real() * scale);
        }
      }
    }
  }

  const Kind& kind_;
  const Geometry& geometry_;
  std::vector<Complex> work_;
  std::deque<FourierTransform> transforms_;
};

absl::Status Transform(const Kind& kind, const Node& node, KernelContext& context,
                       ThreadPool& pool) {
  const Tensor& input = context.inputs[0];
  FRIT_ASSIGN_OR_RETURN(const Geometry geometry, Measure(kind, context.inputs));
  Shape shape = input.shape();
  std::ranges::copy(geometry.output, shape.end() - kind.axes);
  Tensor& output = context.outputs[0];
  FRIT_ASSIGN_OR_RETURN(output, Tensor::Zeros(node.output_types[0], shape));
  if (input.size() == 0 || output.size() == 0) return absl::OkStatus();
  const int64_t signals = input.size() / NumElements(geometry.input);
  const int64_t tasks =
      std::min({signals, CeilDiv(output.size(), kElementsPerTask), int64_t{pool.size()}});
  pool.ParallelFor(tasks, [&](int64_t task) {
    Transformer transformer(kind, geometry);
    for (int64_t signal = signals * task / tasks; signal < signals * (task + 1) / tasks; ++signal) {
      transformer.Run(input, output, signal);
    }
  });
  return absl::OkStatus();
}

}  // namespace

void RegisterFourierOps(OpRegistry& registry) {
  const auto add = [&](const char* name, const std::string& rest, bool inverse, bool real) {
    for (const int axes : {1, 2, 3}) {
      const Kind kind = {axes, inverse, real};
      registry.Add(
          absl::StrCat(name, axes == 1 ? "" : absl::StrCat(axes, "D"), rest),
          ParallelHostKernel([kind](const Node& node, KernelContext& context, ThreadPool& pool) {
            return Transform(kind, node, context, pool);
          }));
    }
  };
  const std::string complex = "(input: Tcomplex) -> (output: Tcomplex) {Tcomplex: complex = c64}";
  const std::string types = " {Treal: f32|f64 = f32, Tcomplex: complex = c64}";
  add("FFT", complex, /*inverse=*/false, /*real=*/false);
  add("IFFT", complex, /*inverse=*/true, /*real=*/false);
  add("RFFT", "(input: Treal, fft_length: i32) -> (output: Tcomplex)" + types, /*inverse=*/false,
      /*real=*/true);
  add("IRFFT", "(input: Tcomplex, fft_length: i32) -> (output: Treal)" + types, /*inverse=*/true,
      /*real=*/true);
}

}  // namespace frit
