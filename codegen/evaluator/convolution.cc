#include <algorithm>
#include <vector>

#include "codegen/evaluator/kernels.h"
#include "codegen/evaluator/matrix_product.h"

// A convolution is a matrix product of patches and the filter. A patch is a row that holds the
// input under each tap of the window, for one output pixel and one group. Padding is read as zeros.
namespace frit::ir::eval {
namespace {

constexpr int64_t kPadding = -1;
constexpr int64_t kTileRows = 128;

// The sizes of a forward convolution. Pixels and rows count through the whole batch.
struct Geometry {
  Geometry(const frit::Shape& input, const frit::Shape& filter, const frit::Shape& output,
           const ConvAttrs& conv)
      : input_shape(input),
        output_shape(output),
        window(conv.window),
        groups(conv.groups),
        taps(NumElements(window.sizes)),
        channels(input.back()),
        features(filter.back()),
        group_channels(channels / groups),
        group_features(features / groups),
        rows(NumElements(output) / features) {}

  // The input pixel under each of `count` rows' taps in [first_tap, first_tap + tap_count).
  std::vector<int64_t> Sources(int64_t first_row, int64_t count, int64_t first_tap,
                               int64_t tap_count) const {
    std::vector<int64_t> sources;
    sources.reserve(count * tap_count);
    for (int64_t row = first_row; row < first_row + count; ++row) {
      for (int64_t tap = first_tap; tap < first_tap + tap_count; ++tap) {
        sources.push_back(Source(row, tap));
      }
    }
    return sources;
  }

  int64_t Source(int64_t row, int64_t tap) const {
    int64_t pixel = 0;
    int64_t stride = 1;
    for (size_t axis = window.sizes.size(); axis-- > 0;) {
      const int64_t position = row % output_shape[axis + 1] * window.strides[axis] +
                               tap % window.sizes[axis] * window.dilations[axis] - window.low[axis];
      if (position < 0 || position >= input_shape[axis + 1]) return kPadding;
      pixel += position * stride;
      stride *= input_shape[axis + 1];
      row /= output_shape[axis + 1];
      tap /= window.sizes[axis];
    }
    return pixel + row * stride;
  }

  // With one channel in each group, the matrix products would be too thin to pay.
  bool IsDepthwise() const { return group_channels == 1 && groups > 1; }

  const frit::Shape input_shape;
  const frit::Shape output_shape;
  const Window& window;
  int64_t groups;
  int64_t taps;
  int64_t channels;
  int64_t features;
  int64_t group_channels;
  int64_t group_features;
  int64_t rows;
};

// Calls `visit(channel, feature)` for each feature of a depthwise convolution.
template <typename Visitor>
void ForEachFeature(const Geometry& g, const Visitor& visit) {
  if (g.group_features == 1) {
    for (int64_t channel = 0; channel < g.channels; ++channel) visit(channel, channel);
  } else {
    for (int64_t feature = 0; feature < g.features; ++feature)
      visit(feature / g.group_features, feature);
  }
}

template <typename T>
class Convolver {
 public:
  Convolver(const Geometry& geometry, ThreadPool* pool)
      : g_(geometry), pool_(pool), zeros_(geometry.channels) {}

  // Each of these adds to its last argument.
  void Forward(const T* input, const T* filter, T* output) const {
    ForEachRange(pool_, CeilDiv(g_.rows, kTileRows), kTileRows * RowCost(),
                 [&](int64_t begin, int64_t end) {
                   for (int64_t row = begin * kTileRows; row < end * kTileRows; row += kTileRows) {
                     const int64_t count = std::min(kTileRows, g_.rows - row);
                     ForwardTile(g_.Sources(row, count, 0, g_.taps), input, filter,
                                 output + row * g_.features);
                   }
                 });
  }

  // Images are independent, but the rows of one add to the same pixels.
  void InputGradient(const T* gradient, const T* filter, T* result) const {
    const int64_t image_rows = g_.rows / g_.input_shape[0];
    ForEachRange(pool_, g_.input_shape[0], image_rows * RowCost(), [&](int64_t begin, int64_t end) {
      for (int64_t row = begin * image_rows; row < end * image_rows; row += kTileRows) {
        const int64_t count = std::min(kTileRows, end * image_rows - row);
        InputGradientTile(g_.Sources(row, count, 0, g_.taps), gradient + row * g_.features, filter,
                          result);
      }
    });
  }

  void FilterGradient(const T* input, const T* gradient, T* result) const {
    ForEachRange(pool_, g_.taps, g_.rows * RowCost() / g_.taps, [&](int64_t begin, int64_t end) {
      for (int64_t tap = begin; tap < end; ++tap) {
        for (int64_t row = 0; row < g_.rows; row += kTileRows) {
          FilterGradientTile(g_.Sources(row, std::min(kTileRows, g_.rows - row), tap, 1), input,
                             gradient + row * g_.features,
                             result + tap * g_.group_channels * g_.features);
        }
      }
    });
  }

 private:
  using Sources = std::vector<int64_t>;

  int64_t RowCost() const { return g_.taps * g_.group_channels * g_.features; }

  const T* Pixel(const T* input, int64_t source) const {
    return source == kPadding ? zeros_.data() : input + source * g_.channels;
  }

  static Tensor Scratch(int64_t size) { return Allocate({kDTypeOf<T>, {size}}); }

  void ForwardTile(const Sources& sources, const T* input, const T* filter, T* output) const {
    const int64_t count = std::ssize(sources);
    if (g_.IsDepthwise()) {
      for (int64_t i = 0; i < count; ++i) {
        const T* x = Pixel(input, sources[i]);
        const T* w = filter + i % g_.taps * g_.features;
        T* y = output + i / g_.taps * g_.features;
        ForEachFeature(g_, [=](int64_t c, int64_t f) { y[f] += x[c] * w[f]; });
      }
      return;
    }
    const int64_t width = g_.group_channels;
    Tensor scratch = Scratch(count * width);
    T* patches = scratch.mutable_elements<T>().data();
    const MatrixProduct product{
        .m = count / g_.taps, .n = g_.group_features, .k = g_.taps * width, .accumulate = true};
    for (int64_t group = 0; group < g_.groups; ++group) {
      for (int64_t i = 0; i < count; ++i) {
        std::copy_n(Pixel(input, sources[i]) + group * width, width, patches + i * width);
      }
      const int64_t feature = group * g_.group_features;
      product.Run<T>({patches, product.k}, {filter + feature, g_.features},
                     {output + feature, g_.features});
    }
  }

  void InputGradientTile(const Sources& sources, const T* gradient, const T* filter,
                         T* result) const {
    const int64_t count = std::ssize(sources);
    if (g_.IsDepthwise()) {
      for (int64_t i = 0; i < count; ++i) {
        if (sources[i] == kPadding) continue;
        const T* dy = gradient + i / g_.taps * g_.features;
        const T* w = filter + i % g_.taps * g_.features;
        T* dx = result + sources[i] * g_.channels;
        ForEachFeature(g_, [=](int64_t c, int64_t f) { dx[c] += dy[f] * w[f]; });
      }
      return;
    }
    const int64_t width = g_.group_channels;
    Tensor scratch = Scratch(count * width);
    T* patches = scratch.mutable_elements<T>().data();
    const MatrixProduct product{
        .m = count / g_.taps, .n = g_.taps * width, .k = g_.group_features, .transpose_rhs = true};
    for (int64_t group = 0; group < g_.groups; ++group) {
      const int64_t feature = group * g_.group_features;
      product.Run<T>({gradient + feature, g_.features}, {filter + feature, g_.features},
                     {patches, product.n});
      for (int64_t i = 0; i < count; ++i) {
        if (sources[i] == kPadding) continue;
        T* dx = result + sources[i] * g_.channels + group * width;
        for (int64_t c = 0; c < width; ++c) dx[c] += patches[i * width + c];
      }
    }
  }

  // For one tap, so there is one source for each row.
  void FilterGradientTile(const Sources& sources, const T* input, const T* gradient,
                          T* result) const {
    const int64_t count = std::ssize(sources);
    if (g_.IsDepthwise()) {
      // A sum for each tile keeps the chain of roundings short.
      std::vector<T> sums(g_.features);
      for (int64_t i = 0; i < count; ++i) {
        const T* x = Pixel(input, sources[i]);
        const T* dy = gradient + i * g_.features;
        ForEachFeature(g_,
                       [x, dy, dw = sums.data()](int64_t c, int64_t f) { dw[f] += x[c] * dy[f]; });
      }
      for (int64_t f = 0; f < g_.features; ++f) result[f] += sums[f];
      return;
    }
    Tensor scratch = Scratch(g_.channels * count);
    T* columns = scratch.mutable_elements<T>().data();
    for (int64_t i = 0; i < count; ++i) {
      const T* x = Pixel(input, sources[i]);
      for (int64_t c = 0; c < g_.channels; ++c) columns[c * count + i] = x[c];
    }
    const MatrixProduct product{
        .m = g_.group_channels, .n = g_.group_features, .k = count, .accumulate = true};
    for (int64_t group = 0; group < g_.groups; ++group) {
      const int64_t feature = group * g_.group_features;
      product.Run<T>({columns + group * g_.group_channels * count, count},
                     {gradient + feature, g_.features}, {result + feature, g_.features});
    }
  }

  const Geometry& g_;
  ThreadPool* pool_;
  std::vector<T> zeros_;
};

Geometry GeometryOf(const Instruction& op) {
  const frit::Shape& a = op.operand(0).type.shape;
  const frit::Shape& b = op.operand(1).type.shape;
  const auto& conv = op.attrs<ConvAttrs>();
  if (op.opcode == Opcode::kConv) return {a, b, op.type.shape, conv};
  if (op.opcode == Opcode::kConvInputGrad) return {op.type.shape, b, a, conv};
  return {a, op.type.shape, b, conv};
}

}  // namespace

Tensor EvaluateConvolution(const Instruction& op, const Tensor& a, const Tensor& b,
                           ThreadPool* pool) {
  const Geometry geometry = GeometryOf(op);
  Tensor result = Filled(Tensor::FromIntegers(a.dtype(), {}, Dims{0}), op.type.shape, pool);
  VisitProductType(a.dtype(), [&]<typename T>(std::type_identity<T>) {
    const auto method = op.opcode == Opcode::kConv            ? &Convolver<T>::Forward
                        : op.opcode == Opcode::kConvInputGrad ? &Convolver<T>::InputGradient
                                                              : &Convolver<T>::FilterGradient;
    (Convolver<T>(geometry, pool).*method)(a.elements<T>().data(), b.elements<T>().data(),
                                           result.mutable_elements<T>().data());
  });
  return result;
}

}  // namespace frit::ir::eval
