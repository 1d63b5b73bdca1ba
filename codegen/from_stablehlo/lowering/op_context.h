#pragma once

#include <string>
#include <vector>

#include "codegen/from_stablehlo/lowering/lowering.h"

namespace frit::stablehlo {

// All that an op's lowering sees. Whatever it asks for that the op lacks throws TypeError.
class OpContext {
 public:
  OpContext(Lowering& lowering, Frame& frame, const Operation& op, const OpRule& rule,
            Arrays inputs);

  Arrays Lower();

  Lowering& lowering() const { return lowering_; }
  Function& function() const { return lowering_.function(); }

  const Arrays& arrays() const { return inputs_; }
  const Array& array(size_t i) const { return At(inputs_, i, "operand"); }
  // One that is not complex.
  Value input(size_t i) const;
  std::vector<Value> inputs(size_t first = 0) const;

  std::span<const ArrayType> result_types() const { return result_types_; }
  const ArrayType& result_type() const { return At(result_types_, 0, "result"); }

  Attribute attr(absl::string_view name) const;
  bool HasAttr(absl::string_view name) const;
  // Each of these is less than `rank`, and none repeats.
  int Axis(absl::string_view name, int rank) const;
  Dims Axes(absl::string_view name, int rank) const;
  // One for each of `count` axes, and none less than `least`.
  Dims PerAxis(absl::string_view name, size_t count, int64_t least) const;

  size_t region_count() const { return op_.regions.size(); }
  const Body& region(size_t i) const { return At(op_.regions, i, "region"); }
  Arrays Run(size_t region, const Arrays& arguments) const;
  // Applies a region of scalars to the elements of two lists of arrays, in the shape that all
  // broadcast to.
  Arrays Map(size_t region, const Arrays& first, const Arrays& second = {}) const;
  // What a value of a region was when that last ran.
  const Array& ValueOf(int value) const { return frame_.values[value]; }
  // Equal for values of one type.
  uint64_t TypeNumber(int value) const { return frame_.definition.value_types[value]; }

  // For a formula that is right, but slower than XLA's code once it has much to do.
  void DeclineIfLarge(int64_t work, const char* what) const;

 private:
  Lowering& lowering_;
  Frame& frame_;
  const Operation& op_;
  const OpRule& rule_;
  Arrays inputs_;
  std::vector<ArrayType> result_types_;
};

// The axes below `rank` that are in none of the lists.
Dims OtherAxes(int rank, std::initializer_list<Dims> lists);
// values[positions[0]], values[positions[1]], ...
Extents Picked(const Extents& values, const Dims& positions);
// Transposes so that the axes' labels ascend.
Value SortAxes(Value x, const Dims& labels);
// As Pad, where a negative amount crops.
Value PadOrCrop(Value x, Term fill, const Dims& low, const Dims& high, const Dims& interior = {});

}  // namespace frit::stablehlo
