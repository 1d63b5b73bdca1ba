#include "runtime/checkpoints/tensor_slice.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "runtime/base/status.h"

namespace frit {
namespace {

bool ParseRange(absl::string_view text, TensorSlice& slice) {
  int64_t& start = slice.starts.emplace_back(0);
  int64_t& length = slice.lengths.emplace_back(TensorSlice::kWholeAxis);
  const std::pair<absl::string_view, absl::string_view> parts =
      absl::StrSplit(text, absl::MaxSplits(',', 1));
  return text == "-" || (absl::SimpleAtoi(parts.first, &start) &&
                         absl::SimpleAtoi(parts.second, &length) && length >= 0);
}

// Big-endian in as few bytes as hold seven bits each, with that many leading bits flipped, so that
// keys sort as the numbers do.
void AppendOrderedInteger(std::string& key, int64_t value) {
  int bytes = 1;
  while (bytes < 9 && (value < 0 ? ~value : value) >> (7 * bytes - 1) != 0) ++bytes;
  const __int128 code = value ^ ((((__int128{1} << bytes) - 1)) << (7 * bytes));
  for (int i = bytes - 1; i >= 0; --i) key.push_back(static_cast<char>(code >> (8 * i)));
}

// Where an element of the full tensor, given by its index within `box`, lies in `holder`.
int64_t OffsetIn(const TensorSlice& holder, const Dims& strides, const TensorSlice& box,
                 int64_t element) {
  int64_t offset = 0;
  for (size_t axis = strides.size(); axis-- > 0; element /= box.lengths[axis]) {
    offset +=
        (box.starts[axis] + element % box.lengths[axis] - holder.starts[axis]) * strides[axis];
  }
  return offset;
}

}  // namespace

TensorSlice TensorSlice::Whole(const Shape& shape) {
  return {shape, Dims(shape.size(), 0), Dims(shape.size(), kWholeAxis)};
}

Shape TensorSlice::shape() const {
  Shape extents = lengths;
  for (size_t axis = 0; axis < extents.size(); ++axis) {
    if (extents[axis] == kWholeAxis) extents[axis] = full_shape[axis];
  }
  return extents;
}

bool TensorSlice::IsInBounds() const {
  if (!CheckedNumElements(full_shape) || starts.size() != full_shape.size()) return false;
  const Shape extents = shape();
  for (size_t axis = 0; axis < extents.size(); ++axis) {
    if (starts[axis] < 0 || extents[axis] < 0 || extents[axis] > full_shape[axis] - starts[axis])
      return false;
  }
  return true;
}

absl::StatusOr<TensorSlice> ParseTensorSlice(absl::string_view text) {
  const std::vector<absl::string_view> words = absl::StrSplit(text, ' ');
  TensorSlice slice;
  bool valid = true;
  for (size_t i = 0; i + 1 < words.size(); ++i) {
    valid = valid && absl::SimpleAtoi(words[i], &slice.full_shape.emplace_back());
  }
  for (const absl::string_view range : absl::StrSplit(words.back(), ':', absl::SkipEmpty())) {
    valid = valid && ParseRange(range, slice);
  }
  if (valid && slice.IsInBounds()) return slice;
  return InvalidArgument("'", text,
                         "' is not a shape followed by a slice of it, such as '4 6 0,2:-'");
}

std::string SliceKey(absl::string_view name, const TensorSlice& slice) {
  std::string key(1, '\0');
  for (const char letter : name) {
    key.push_back(letter);
    if (letter == '\0' || letter == '\xff') key.push_back(static_cast<char>(~letter));
  }
  key.append({'\0', '\1'});
  // The rank's length in bytes, then the rank. TensorFlow has no rank above 254.
  key.push_back(slice.starts.empty() ? '\0' : '\1');
  if (!slice.starts.empty()) key.push_back(static_cast<char>(slice.starts.size()));
  for (size_t axis = 0; axis < slice.starts.size(); ++axis) {
    AppendOrderedInteger(key, slice.starts[axis]);
    AppendOrderedInteger(key, slice.lengths[axis]);
  }
  return key;
}

TensorSlice Intersect(const TensorSlice& a, const TensorSlice& b) {
  const Shape a_shape = a.shape();
  const Shape b_shape = b.shape();
  TensorSlice common = a;
  for (size_t axis = 0; axis < a_shape.size(); ++axis) {
    const int64_t end = std::min(a.starts[axis] + a_shape[axis], b.starts[axis] + b_shape[axis]);
    common.starts[axis] = std::max(a.starts[axis], b.starts[axis]);
    common.lengths[axis] = std::max<int64_t>(end - common.starts[axis], 0);
  }
  return common;
}

void CopyIntersection(const Tensor& source, const TensorSlice& source_slice, Tensor& destination,
                      const TensorSlice& destination_slice) {
  const TensorSlice common = Intersect(source_slice, destination_slice);
  const Dims source_strides = RowMajorStrides(source.shape());
  const Dims destination_strides = RowMajorStrides(destination.shape());
  const int64_t row = common.lengths.empty() ? 1 : common.lengths.back();
  const int64_t width = ByteWidth(source.dtype());
  for (int64_t first = 0, count = NumElements(common.lengths); first < count; first += row) {
    const int64_t from = OffsetIn(source_slice, source_strides, common, first);
    const int64_t to = OffsetIn(destination_slice, destination_strides, common, first);
    if (source.dtype() == DType::kString) {
      std::copy_n(&source.elements<std::string>()[from], row,
                  &destination.mutable_elements<std::string>()[to]);
    } else {
      std::memcpy(static_cast<char*>(destination.mutable_data()) + to * width,
                  static_cast<const char*>(source.data()) + from * width, row * width);
    }
  }
}

}  // namespace frit
