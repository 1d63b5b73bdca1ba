#include "codegen/evaluator/strided_copy.h"

#include <algorithm>
#include <cstring>

namespace frit::ir::eval {
namespace {

template <typename Word>
void CopyWords(const char* from, int64_t from_stride, char* to, int64_t to_stride, int64_t count) {
  constexpr int64_t kWidth = sizeof(Word);
  if (from_stride == 0 && to_stride == 1) {
    Word word;
    std::memcpy(&word, from, kWidth);
    for (int64_t i = 0; i < count; ++i) std::memcpy(to + i * kWidth, &word, kWidth);
    return;
  }
  for (int64_t i = 0; i < count; ++i) {
    std::memcpy(to + i * to_stride * kWidth, from + i * from_stride * kWidth, kWidth);
  }
}

void CopyRun(int width, const char* from, int64_t from_stride, char* to, int64_t to_stride,
             int64_t count) {
  if (from_stride == 1 && to_stride == 1) {
    std::memcpy(to, from, count * width);
    return;
  }
  switch (width) {
    case 1: return CopyWords<uint8_t>(from, from_stride, to, to_stride, count);
    case 2: return CopyWords<uint16_t>(from, from_stride, to, to_stride, count);
    case 4: return CopyWords<uint32_t>(from, from_stride, to, to_stride, count);
    default: return CopyWords<uint64_t>(from, from_stride, to, to_stride, count);
  }
}

}  // namespace

StridedCopy::StridedCopy(DType dtype, const frit::Shape& box, const Placement& from,
                         const Placement& to)
    : width_(ByteWidth(dtype)),
      size_(NumElements(box)),
      from_offset_(from.offset),
      to_offset_(to.offset) {
  for (size_t i = box.size(); i-- > 0;) {
    if (box[i] == 1) continue;
    Axis* inner = axes_.empty() ? nullptr : &axes_.back();
    if (inner != nullptr && from.strides[i] == inner->from_stride * inner->extent &&
        to.strides[i] == inner->to_stride * inner->extent) {
      inner->extent *= box[i];
    } else {
      axes_.push_back({box[i], from.strides[i], to.strides[i]});
    }
  }
  if (axes_.empty()) axes_.push_back({1, 1, 1});
}

void StridedCopy::Run(const void* source, void* destination, ThreadPool* pool) const {
  ForEachRange(pool, size_, 1, [&](int64_t begin, int64_t end) {
    RunRange(source, destination, 0, begin, end - begin);
  });
}

void StridedCopy::RunRange(const void* source, void* destination, int64_t destination_base,
                           int64_t begin, int64_t count) const {
  Dims position(axes_.size());
  int64_t from = from_offset_;
  int64_t to = to_offset_ - destination_base;
  const auto move = [&](size_t axis, int64_t steps) {
    position[axis] += steps;
    from += steps * axes_[axis].from_stride;
    to += steps * axes_[axis].to_stride;
  };
  for (size_t axis = 0; begin > 0; ++axis) {
    move(axis, begin % axes_[axis].extent);
    begin /= axes_[axis].extent;
  }
  const Axis& inner = axes_[0];
  while (count > 0) {
    const int64_t run = std::min(count, inner.extent - position[0]);
    CopyRun(width_, static_cast<const char*>(source) + from * width_, inner.from_stride,
            static_cast<char*>(destination) + to * width_, inner.to_stride, run);
    count -= run;
    move(0, run);
    for (size_t axis = 0; axis + 1 < axes_.size() && position[axis] == axes_[axis].extent; ++axis) {
      move(axis, -axes_[axis].extent);
      move(axis + 1, 1);
    }
  }
}

}  // namespace frit::ir::eval
