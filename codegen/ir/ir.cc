#include "codegen/ir/ir.h"

#include <algorithm>
#include <cstring>

namespace frit::ir {

namespace {

// An element's low bytes are its own, whatever its type.
Tensor FromElements(DType dtype, const frit::Shape& shape, std::span<const int64_t> elements) {
  Tensor tensor = Tensor::FromIntegers(dtype, shape, elements);
  const int width = ByteWidth(dtype);
  for (int i = 0; IsFloat(dtype) && i < std::ssize(elements); ++i) {
    std::memcpy(static_cast<char*>(tensor.mutable_data()) + (ptrdiff_t{i} * width), &elements[i],
                width);
  }
  return tensor;
}

}  // namespace

Tensor ScalarOfElement(DType dtype, int64_t element) {
  return FromElements(dtype, {}, {&element, 1});
}

int64_t ElementOf(const Tensor& tensor, int64_t index) {
  if (!IsFloat(tensor.dtype())) return tensor.IntegerAt(index);
  const int width = ByteWidth(tensor.dtype());
  int64_t bits = 0;
  std::memcpy(&bits, static_cast<const char*>(tensor.data()) + (index * width), width);
  return bits;
}

Extent AsElement(DType dtype, Extent integer) {
  if (dtype == DType::kInt64 ||
      (dtype == DType::kInt32 && integer >= INT32_MIN && integer <= INT32_MAX)) {
    return integer;
  }
  const auto convert = [](int64_t number, int64_t /*unused*/, int to) {
    return ElementOf(Tensor::FromIntegers(static_cast<DType>(to), {}, {&number, 1}));
  };
  return Extent::Of(convert, integer, 0, static_cast<int>(dtype));
}

const Tensor& ConstantAttrs::value() const {
  for (const Extent element : traced) element.value();
  return sample;
}

Extent ConstantAttrs::element(int64_t index) const {
  return traced.empty() ? Extent(ElementOf(sample, index)) : traced[index];
}

Tensor ConstantAttrs::In(std::span<const int64_t> values) const {
  if (traced.empty()) return sample;
  Dims elements;
  for (const Extent element : traced) elements.push_back(element.In(values));
  return FromElements(sample.dtype(), sample.shape(), elements);
}

bool ConstantAttrs::operator==(const ConstantAttrs& other) const {
  if (traced.empty() && other.traced.empty()) return sample.IsIdenticalTo(other.sample);
  if (sample.dtype() != other.sample.dtype() || sample.shape() != other.sample.shape())
    return false;
  for (int64_t i = 0; i < sample.size(); ++i) {
    if (element(i) != other.element(i)) return false;
  }
  return true;
}

const Instruction* Function::Append(Instruction&& instruction) {
  if (slabs_.empty() || slabs_.back().size() == slabs_.back().capacity()) {
    slabs_.emplace_back().reserve(std::clamp(size(), 4, 64));
  }
  Instruction& added = slabs_.back().emplace_back(std::move(instruction));
  added.id = size();
  added.depth = region_starts_.size();
  if (added.origin == nullptr) added.origin = origin_;
  instructions_.push_back(&added);
  if (added.opcode == Opcode::kParameter) parameters_.push_back(&added);
  return &added;
}

void Function::KeepOnly(const std::vector<bool>& live) {
  std::erase_if(parameters_, [&](const Instruction* parameter) { return !live[parameter->id]; });
  int kept = 0;
  for (const Instruction* instruction : instructions_) {
    // Append made them mutable; they are const only to keep others from changing them.
    auto& own = const_cast<Instruction&>(*instruction);
    if (live[own.id]) {
      own.id = kept;
      instructions_[kept++] = instruction;
    } else if (own.opcode == Opcode::kConstant) {
      own.attributes = {};  // Its tensor may be large.
    }
  }
  instructions_.resize(kept);
}

Region Function::CloseRegion() {
  Region region;
  for (const Instruction* op : std::span(instructions_).subspan(region_starts_.back())) {
    if (op->depth != region_starts_.size()) continue;
    (op->opcode == Opcode::kArgument ? region.arguments : region.instructions).push_back(op);
  }
  region_starts_.pop_back();
  return region;
}

Region Function::Body() const {
  Region body{.arguments = parameters_, .results = results_};
  for (const Instruction* op : instructions_) {
    if (op->depth == 0 && op->opcode != Opcode::kParameter) body.instructions.push_back(op);
  }
  return body;
}

bool Function::HasStatements() const {
  return std::ranges::any_of(instructions_, IsStatement, &Instruction::opcode);
}

void Function::RollBack(const Mark& mark) {
  region_starts_.resize(mark.depth);
  std::vector<bool> live(mark.size, true);
  live.resize(size(), false);
  KeepOnly(live);
}

Function Function::Clone() const {
  Function clone;
  const auto redirect = [&](auto& values) {
    for (const Instruction*& value : values) {
      if (value != nullptr) value = &clone.at(value->id);
    }
  };
  for (const Instruction* original : instructions_) {
    Instruction copy = *original;
    redirect(copy.operands);
    if (auto* owned = std::get_if<RegionAttrs>(&copy.attributes)) {
      for (auto& [arguments, instructions, results, replaced] : owned->regions) {
        for (Instructions* values : {&arguments, &instructions, &results, &replaced}) {
          redirect(*values);
        }
      }
    }
    clone.region_starts_.resize(original->depth);
    clone.Append(std::move(copy));
  }
  clone.results_ = results_;
  redirect(clone.results_);
  return clone;
}

}  // namespace frit::ir
