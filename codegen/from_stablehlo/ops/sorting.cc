// `sort`, whose region must compare keys that it computes from each side alone.

#include <ranges>

#include "codegen/from_stablehlo/ops/families.h"
#include "codegen/from_stablehlo/ops/numbers.h"
#include "codegen/from_stablehlo/ops/regions.h"

namespace frit::stablehlo {
namespace {

struct SortKey {
  int value;  // In the region.
  Comparison comparison;
};

class Comparator {
 public:
  explicit Comparator(const OpContext& op) : op_(op), region_(op.region(0)) {
    Require(region_.arguments.size() == 2 * op.arrays().size(), "its region takes other values");
    for (size_t i = 0; i < op.arrays().size(); ++i) {
      const auto letter = static_cast<char>('a' + (i % 26));
      left_ += {i < 26 ? letter : '?', '?'};
      right_ += {'?', i < 26 ? letter : '?'};
    }
  }

  // The most significant first. Later keys come as in `a0 < b0 or (a0 == b0 and a1 < b1)`.
  std::vector<SortKey> Keys() const {
    std::vector<SortKey> keys;
    for (int value = At(region_.ops.back().operands, 0, "result");;) {
      const Operation* either = BinaryOp(value, "or_v1");
      const Operation* order = ProducerOf(region_, either == nullptr ? value : either->operands[0]);
      const auto [comparison, key] = KeyOf(order);
      Expect(comparison.direction == Direction::kLt || comparison.direction == Direction::kGt);
      keys.push_back({order->operands[0], comparison});
      if (either == nullptr) return keys;

      const Operation* both = BinaryOp(either->operands[1], "and_v1");
      Expect(both != nullptr);
      const auto [tie, tied_key] = KeyOf(ProducerOf(region_, both->operands[0]));
      Expect(tie.direction == Direction::kEq && tie.is_total == comparison.is_total &&
             tied_key == key);
      value = both->operands[1];
    }
  }

 private:
  static void Expect(bool condition) {
    if (!condition) Decline("its region does not compare keys in turn");
  }

  const Operation* BinaryOp(int value, absl::string_view name) const {
    const Operation* op = ProducerOf(region_, value);
    return op != nullptr && op->name == name && op->operands.size() == 2 ? op : nullptr;
  }

  std::pair<Comparison, std::string> KeyOf(const Operation* compare) const {
    const std::optional<Comparison> comparison = ComparisonOf(op_, compare);
    Expect(comparison.has_value());
    const std::optional<std::string> key = Spell(op_, region_, compare->operands[0], left_);
    Expect(key && key == Spell(op_, region_, compare->operands[1], right_));
    return {*comparison, *key};
  }

  const OpContext& op_;
  const Body& region_;
  std::string left_;  // Letters for the arguments of one side.
  std::string right_;
};

// x's elements along `axis`, in that order.
Value Permute(Value x, Value order, int axis) {
  const int last = x.rank() - 1;
  return MoveAxis(Gather(MoveAxis(x, axis, last), MoveAxis(order, axis, last), last, last), last,
                  axis);
}

Arrays LowerSort(OpContext& op) {
  const Value first = op.array(0).real;
  const int64_t dimension = op.attr("dimension").Integer();
  Require(dimension >= -first.rank() && dimension < first.rank(), "it has no axis ", dimension);
  const auto axis = static_cast<int>(dimension < 0 ? dimension + first.rank() : dimension);
  for (const Array& array : op.arrays())
    Require(array.shape() == first.shape(), "its operands have different shapes");
  if (first.size() == 0) return op.arrays();
  const std::vector<SortKey> keys = Comparator(op).Keys();
  if (op.lowering().options().has_alternative && !op.attr("is_stable").Bool() &&
      keys.size() < op.arrays().size()) {
    Decline("it is not stable, and XLA has its own order for ties");
  }
  Arrays pairs;
  for (const Array& array : op.arrays()) pairs.insert(pairs.end(), {array, array});
  op.Map(0, pairs);

  // Each sort is stable, so the last one decides most.
  Value order;
  for (const auto& [value, comparison] : std::views::reverse(keys)) {
    Value key = BroadcastTo(op.ValueOf(value).real, first.shape());
    if (comparison.is_total || !IsFloat(key.dtype())) key = TotalOrderKeys(key);
    if (comparison.direction == Direction::kGt) key = IsFloat(key.dtype()) ? -key : Not(key);
    order =
        order ? Permute(order, ArgSort(Permute(key, order, axis), axis), axis) : ArgSort(key, axis);
  }
  return EachOf(op.arrays(), [&](Value x) { return Permute(x, order, axis); });
}

}  // namespace

void AddSorting(OpTable& table) { table.Add("sort_v1 dimension is_stable", LowerSort); }

}  // namespace frit::stablehlo
