#include "codegen/backends/cpu/packing.h"

#include "codegen/backends/cpu/tuning.h"

namespace frit::cpu {
namespace {

// A strided panel is as good as a packed one if few tiles read it, if it is short, or if the
// rows of the operand are.
constexpr int64_t kMaxRowsUnpacked = 48;
constexpr int64_t kMaxRowsIfCached = 256;
constexpr int64_t kMaxDepthUnpacked = 256;
constexpr int64_t kMaxPanelsUnpacked = 4;
// More rows come in several groups, each of which would pack every block again.
constexpr int64_t kMaxRowsOnTheWay = 512;

// Whether L2 can hold a strided panel. A stride that a power of two divides uses few of its sets.
bool StaysInCache(const StridedProduct& product, int width, const Target& target) {
  constexpr int64_t kPageBytes = 4096;
  const int bytes = ByteWidth(product.dtype);
  return product.depth * Greatest(Gcd(product.stride * bytes, kPageBytes), 2 * width * bytes) <=
         target.l2_bytes;
}

}  // namespace

Packing ChoosePacking(const StridedProduct& product, const Target& target) {
  const auto& [dtype, rows, columns, depth, stride] = product;
  const int width = PanelColumns(target, dtype, columns);
  if (rows <= kMaxRowsUnpacked || depth <= kMaxDepthUnpacked ||
      stride <= kMaxPanelsUnpacked * width ||
      (rows <= kMaxRowsIfCached && StaysInCache(product, width, target))) {
    return Packing::kNone;
  }
  const Extent bytes_per_column = depth * ByteWidth(dtype);
  const bool fits = bytes_per_column * 2 * NativeLanes(target, ByteWidth(dtype)) <= kMaxPackedBytes;
  return rows <= kMaxRowsOnTheWay && fits && bytes_per_column * columns > target.l2_bytes
             ? Packing::kOnTheWay
             : Packing::kFirst;
}

}  // namespace frit::cpu
