#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "runtime/tensor/tensor.h"

namespace frit {

struct AttrValue;
using AttrMap = std::map<std::string, AttrValue, std::less<>>;

// A library function, with values for the placeholders among its attributes.
struct FunctionRef {
  std::string name;
  std::shared_ptr<const AttrMap> attrs;  // May be null.
};

// In a function's body: the caller's attribute of this name.
struct AttrPlaceholder {
  std::string name;
};

// A value that Frit cannot represent, such as an 8-bit float type, kept in its wire form so that it
// is written back unchanged.
struct OpaqueAttr {
  std::string bytes;
  std::string description;  // For messages: "the type float8_e5m2".
};

// The wire format does not say what an empty list is a list of. Readers give an empty
// std::vector<int64_t>, and the op's definition corrects that (OpDef::Complete).
struct AttrValue
    : std::variant<bool, int64_t, float, std::string, DType, PartialShape, Tensor, FunctionRef,
                   std::vector<bool>, std::vector<int64_t>, std::vector<float>,
                   std::vector<std::string>, std::vector<DType>, std::vector<PartialShape>,
                   std::vector<Tensor>, std::vector<FunctionRef>, AttrPlaceholder, OpaqueAttr> {
  using variant::variant;
};

}  // namespace frit
