#pragma once

#include <span>
#include <string>
#include <variant>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "codegen/ir/dims.h"
#include "codegen/ir/opcode.h"
#include "runtime/base/origin.h"
#include "runtime/program/command.h"
#include "runtime/tensor/tensor.h"

// Frit's IR: pure functions of dense arrays whose shapes are all known, with loops and conditionals
// as regions. It knows nothing of any framework.
namespace frit::ir {

struct Type {
  DType dtype = DType::kInvalid;  // Bool, an integer or a float; invalid if there is no value.
  Shape shape;

  int rank() const { return static_cast<int>(shape.size()); }
  Extent size() const { return NumElements(shape); }
  Extent byte_size() const { return size() * ByteWidth(dtype); }
  // Of any list. Its rows' type is for the statements that use it to say.
  static Type List() { return {DType::kVariant}; }
  bool IsList() const { return dtype == DType::kVariant; }

  std::string ToString() const {
    return IsList() ? "list" : ShortDTypeName(dtype) + DimsToString(shape);
  }
  bool operator==(const Type&) const = default;
};

struct ParameterAttrs {
  // Whether the argument is expected to be the same buffer, unchanged, run after run, so that work
  // that depends on nothing else is worth doing once.
  bool stable = false;
  bool operator==(const ParameterAttrs&) const = default;
};

struct ConstantAttrs {
  Tensor sample;
  // Empty unless some element is traced: then each integer, or the bits of each float.
  std::vector<Extent> traced;

  // Pins the elements.
  const Tensor& value() const;
  Extent element(int64_t index) const;  // As in `traced`.
  // For the member of its family whose formulas have these values.
  Tensor In(std::span<const int64_t> values) const;
  bool operator==(const ConstantAttrs& other) const;
};

// Between an element as ConstantAttrs has it, and a scalar.
Tensor ScalarOfElement(DType dtype, int64_t element);
int64_t ElementOf(const Tensor& tensor, int64_t index = 0);
// An integer, converted to an element of that type.
Extent AsElement(DType dtype, Extent integer);

// For iota, concat and arg_sort.
struct AxisAttrs {
  int axis = 0;
  bool operator==(const AxisAttrs&) const = default;
};

// For broadcast and transpose.
struct AxesAttrs {
  Dims axes;
  bool operator==(const AxesAttrs&) const = default;
};

// Result element i is operand element `starts + i * strides`. A negative stride reverses.
struct SliceAttrs {
  Extents starts;
  Extents strides;
  bool operator==(const SliceAttrs&) const = default;
};

// Result element i is the operand's element at the row-major position `sum(i * strides)`.
struct RestrideAttrs {
  Extents strides;
  bool operator==(const RestrideAttrs&) const = default;
};

// How many fill elements go before, after and between the operand's. None is negative.
struct PadAttrs {
  Extents low;
  Extents high;
  Extents interior;
  bool operator==(const PadAttrs&) const = default;
};

// The result's shape is operand[:axis] + indices[batch_axes:] + operand[axis + 1:]. The first
// `batch_axes` axes, at most `axis`, are common to both.
struct GatherAttrs {
  int axis = 0;
  int batch_axes = 0;
  bool operator==(const GatherAttrs&) const = default;
};

// For reduce and scan. `combine` is add, mul, min, max, and or or; an empty reduction gives its
// identity.
struct ReduceAttrs {
  Opcode combine = Opcode::kAdd;
  Dims axes;
  bool operator==(const ReduceAttrs&) const = default;
};

struct ScatterAttrs {
  // A binary elementwise opcode, applied to (row, update); or copy, which replaces the row.
  Opcode combine = Opcode::kCopy;
  // A promise that the updates of each row are neighbours, so that rows can be updated side by
  // side.
  bool is_grouped = false;
  bool operator==(const ScatterAttrs&) const = default;
};

// Output o reads inputs `o * strides + k * dilations - low`, for k below `sizes`.
struct Window {
  Extents sizes;
  Extents strides;
  Extents dilations;
  Extents low;
  Extents high;
  bool operator==(const Window&) const = default;
};

struct ReduceWindowAttrs {
  Opcode combine = Opcode::kAdd;
  Window window;  // Over every axis.
  bool operator==(const ReduceWindowAttrs&) const = default;
};

// Labels each operand axis, as einsum does. A label below the result's rank is that axis of the
// result. The higher ones, numbered on without a gap, are in both operands and summed over. No
// operand repeats a label. A matrix product is lhs=[0,2] rhs=[2,1].
struct DotAttrs {
  Dims lhs;
  Dims rhs;
  bool operator==(const DotAttrs&) const = default;
};

// A depthwise convolution has as many groups as input channels.
struct ConvAttrs {
  Window window;  // Over the spatial axes.
  int64_t groups = 1;
  bool operator==(const ConvAttrs&) const = default;
};

struct CheckAttrs {
  absl::StatusCode code = absl::StatusCode::kInvalidArgument;
  // "{index}" stands for the first false element's coordinates, as "1,2"; "{N}" for the element
  // there of operand N, which has the condition's shape or is a scalar; "{N:K}" for the first K
  // elements of operand N, of any shape; "{{" for a brace.
  std::string message;
  bool is_assumption = false;  // See Assume in builder.h.
  bool operator==(const CheckAttrs&) const = default;
};

using RowType = BasicRowType<Extent>;
using ListRules = BasicListRules<Extent>;

struct Instruction;
using Instructions = std::vector<const Instruction*>;

// The body of a loop, or one way of a branch. It may use any value from before its statement, but
// its own values leave it only as results.
struct Region {
  Instructions arguments;
  Instructions instructions;  // In order, without the arguments or those of regions inside it.
  Instructions results;
  // Of a branch's region, either empty or for each result: null, or an older value whose memory it
  // would best take. A loop's results always replace its arguments.
  Instructions replaced;
  bool operator==(const Region&) const = default;
};

// For while and branch.
struct RegionAttrs {
  std::vector<Region> regions;
  bool operator==(const RegionAttrs&) const = default;
};

using Attributes =
    std::variant<std::monostate, ParameterAttrs, ConstantAttrs, AxisAttrs, AxesAttrs, SliceAttrs,
                 RestrideAttrs, PadAttrs, GatherAttrs, ReduceAttrs, ScatterAttrs, ReduceWindowAttrs,
                 DotAttrs, ConvAttrs, CheckAttrs, RegionAttrs, ListRules>;

using Operands = absl::InlinedVector<const Instruction*, 3>;

// Immutable once it is in a function.
struct Instruction {
  int id = 0;  // The position in Function::instructions().
  Opcode opcode = Opcode::kParameter;
  uint16_t depth = 0;  // How many regions it is in.
  Type type;
  Operands operands;
  Attributes attributes;
  // What the front end made it from, for errors and profiles. May be null.
  OriginRef origin;

  const Instruction& operand(int i) const { return *operands[i]; }
  template <typename T>
  const T& attrs() const {
    return std::get<T>(attributes);
  }
  std::span<const Region> regions() const {
    const auto* owned = std::get_if<RegionAttrs>(&attributes);
    return owned == nullptr ? std::span<const Region>() : owned->regions;
  }
};

// Instructions come after their operands. Checks take effect in their order. Passes build a new
// function from the old one (see rewrite.h), so there are no use lists to keep right.
//
// The instructions of regions are in the same sequence, just before their statement. So ids stay
// dense, and one inside a loop simply refers to those outside.
class Function {
 public:
  Function() = default;
  Function(Function&&) = default;
  Function& operator=(Function&&) = default;

  // Appends, without checking types: builder.h does that. Sets the id, the depth, and the
  // origin if it is null.
  const Instruction* Append(Instruction&& instruction);
  void AddResult(const Instruction* result) { results_.push_back(result); }
  // The origin of the instructions appended from now on.
  void SetOrigin(OriginRef origin) { origin_ = std::move(origin); }
  // Drops the instructions whose id is not in `live`, and renumbers the rest.
  void KeepOnly(const std::vector<bool>& live);

  // What is appended between these two is a region. Its caller sets the results.
  void OpenRegion() { region_starts_.push_back(size()); }
  Region CloseRegion();
  // What is in no region, with the parameters as its arguments.
  Region Body() const;
  bool HasStatements() const;

  // For a front end that tries one way and then another.
  struct Mark {
    int size;
    size_t depth;
  };
  Mark mark() const { return {size(), region_starts_.size()}; }
  // Drops all that came after.
  void RollBack(const Mark& mark);

  Function Clone() const;

  int size() const { return static_cast<int>(instructions_.size()); }
  const Instruction& at(int id) const { return *instructions_[id]; }
  const std::vector<const Instruction*>& instructions() const { return instructions_; }
  const std::vector<const Instruction*>& parameters() const { return parameters_; }
  const std::vector<const Instruction*>& results() const { return results_; }

 private:
  // Planning makes thousands of instructions, so they are allocated many at a time. A slab never
  // grows, and so never moves them.
  std::vector<std::vector<Instruction>> slabs_;
  std::vector<const Instruction*> instructions_;
  std::vector<const Instruction*> parameters_;
  std::vector<const Instruction*> results_;
  std::vector<int> region_starts_;  // Of those that are open.
  OriginRef origin_;
};

// What a front end gives to Compile.
struct Module {
  // A result that may overwrite a parameter of its type: a variable's new and old values.
  struct Update {
    int result;
    int parameter;
  };

  Function function;
  std::vector<Update> updates;
};

}  // namespace frit::ir
