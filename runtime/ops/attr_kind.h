#pragma once

#include <cstddef>
#include <iterator>
#include <type_traits>
#include <variant>

#include "absl/strings/string_view.h"
#include "runtime/base/check.h"
#include "runtime/graph/attr.h"

namespace frit {

// An attribute's kind is the index of its alternative in AttrValue: first these, and then a list
// of each.
inline constexpr absl::string_view kScalarAttrKindNames[] = {"bool", "int",   "float",  "string",
                                                             "type", "shape", "tensor", "func"};
inline constexpr size_t kScalarAttrKinds = std::size(kScalarAttrKindNames);

template <typename T, size_t kKind = 0>
constexpr size_t AttrKindOf() {
  if constexpr (std::is_same_v<T, std::variant_alternative_t<kKind, AttrValue::variant>>) {
    return kKind;
  } else {
    return AttrKindOf<T, kKind + 1>();
  }
}
template <typename T>
inline constexpr size_t kAttrKind = AttrKindOf<T>();

static_assert(kAttrKind<std::vector<bool>> == kScalarAttrKinds);

template <size_t kKind = 0>
AttrValue EmptyAttrOfKind(size_t kind) {
  if constexpr (kKind == 2 * kScalarAttrKinds) {
    FRIT_UNREACHABLE();
  } else {
    return kind == kKind ? AttrValue(std::in_place_index<kKind>) : EmptyAttrOfKind<kKind + 1>(kind);
  }
}

}  // namespace frit
