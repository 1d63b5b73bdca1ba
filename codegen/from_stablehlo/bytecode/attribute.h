#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "codegen/from_stablehlo/bytecode/cursor.h"
#include "runtime/tensor/tensor.h"

// A module's types and attributes. Each is decoded when it is asked for, so those of other dialects
// and later versions do no harm. Everything here throws TypeError.
namespace frit::stablehlo {

struct ArrayType {
  DType dtype = DType::kInvalid;
  Shape shape;

  int rank() const { return static_cast<int>(shape.size()); }
  int64_t byte_size() const { return NumElements(shape) * ByteWidth(dtype); }
  std::string ToString() const { return ShortDTypeName(dtype) + DimsToString(shape); }
  bool operator==(const ArrayType&) const = default;
};

enum class Dialect : uint8_t { kOther, kBuiltin, kVhlo };

// They point into the module's bytes.
struct Tables {
  struct Entry {
    Dialect dialect = Dialect::kOther;
    absl::string_view bytes;
  };

  // Declines tokens, tuples, open extents and the element types that Frit lacks.
  ArrayType TypeAt(uint64_t index) const;

  std::vector<absl::string_view> strings;
  std::vector<Entry> attributes;
  std::vector<Entry> types;
};

class Attribute {
 public:
  Attribute(const Tables& tables, uint64_t index) : tables_(&tables), index_(index) {}

  uint64_t index() const { return index_; }

  bool Bool() const;
  int64_t Integer() const;
  // The position of a comparison's direction, say, among those that there are.
  uint64_t Choice() const;
  absl::string_view String() const;
  std::vector<Attribute> List() const;
  // In a dictionary.
  std::optional<Attribute> Find(absl::string_view key) const;
  // Whether it stands for a type that was not given.
  bool IsNoType() const;
  // Of one that stands for a type of real numbers.
  DType ScalarType() const;

  struct Elements {
    ArrayType type;
    Tensor value;  // A scalar if all are equal.
  };
  Elements Array() const;
  // Those of a short array, in row-major order.
  Dims Integers() const;

  // What a location calls its op: "jit(f)/dot_general". Empty if it does not say.
  absl::string_view LocationName() const;

 private:
  // After its code.
  Cursor Open(uint64_t code, const char* what) const;

  const Tables* tables_;
  uint64_t index_;
};

}  // namespace frit::stablehlo
