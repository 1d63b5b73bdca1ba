#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "codegen/cpu/emitters.h"
#include "codegen/kernel/stages.h"
#include "codegen/kernel/tile_transform.h"
#include "codegen/llvm/expr.h"

namespace frit::cpu {
namespace {

using math::Expr;

// A result this much smaller than the values that cancelled to give it has lost half its digits.
constexpr double kLeastTrustedRatio = 0x1p-12;

struct WeightedValue {
  float weight;
  Expr value;
};

// Neighbours of equal weight are added first, since another row of the matrix will want that sum.
Expr WeightedSum(const std::vector<WeightedValue>& given) {
  std::vector<WeightedValue> terms;
  for (size_t i = 0; i < given.size(); ++i) {
    WeightedValue term = given[i];
    if (term.weight == 0) continue;
    if (i % 2 == 1 && i + 1 < given.size() &&
        std::abs(term.weight) == std::abs(given[i + 1].weight)) {
      const WeightedValue& next = given[++i];
      term.value = term.weight == next.weight ? term.value + next.value : term.value - next.value;
    }
    terms.insert(term.weight == 1 ? terms.begin() : terms.end(), term);
  }
  Expr sum = terms[0].weight == 1 ? terms[0].value : terms[0].value * terms[0].weight;
  for (const auto& [weight, value] : std::span(terms).subspan(1)) {
    sum = weight == 1 ? sum + value : (weight == -1 ? sum - value : Fma(value, weight, sum));
  }
  return sum;
}

// For each tile and each vector of channels: the matrix down the columns, by way of the stack,
// and then along the rows.
class TransformEmitter {
 public:
  TransformEmitter(Builder& builder, const Kernel& kernel, NodeEmitter& nodes)
      : builder_(builder),
        kernel_(kernel),
        nodes_(nodes),
        transform_(kernel),
        lanes_(kernel.schedule.lanes),
        vector_(nodes.elementwise().RegisterType(DType::kFloat32, lanes_)),
        sinks_(Stages(kernel, 0, 0).final_sinks),
        halfway_(EmitStackArray(builder, vector_, transform_.side * transform_.taps())),
        row_(EmitStackArray(builder, vector_, transform_.side)) {}

  void Emit(const LoopRange& items) {
    const std::span<const NodeId> loops = transform_.tile_loops;
    const Values extents = nodes_.Extents(loops);
    nodes_.Hoist();
    Values position = EmitCoordinates(builder_, items.begin, extents);
    EmitLoop(builder_, items, position, [&](llvm::Value*) {
      const NodeId channels = kernel_.VectorLoop();
      EmitLoop(builder_, {Int(0), nodes_.Extent(channels), lanes_}, [&](llvm::Value* channel) {
        const NodeEmitter::Scope scope(nodes_);
        nodes_.BindAll(loops, position);
        nodes_.BindVector(channels, channel, lanes_);
        nodes_.PrefetchAlong(loops.back(), 1);
        EmitRows(EmitColumns());
      });
      EmitIncrement(builder_, position, extents);
    });
  }

 private:
  // Gives the sum of the squares of the taps.
  Expr EmitColumns() {
    Values squares = {llvm::Constant::getNullValue(vector_)};
    EmitLoop(builder_, {Int(0), Int(transform_.taps())}, squares, [&](llvm::Value* column) {
      const NodeEmitter::Scope scope(nodes_);
      nodes_.Bind(transform_.tap_loops[1], column);
      std::vector<Expr> taps;
      taps.reserve(transform_.taps());
      for (int row = 0; row < transform_.taps(); ++row) {
        const NodeEmitter::Scope tap_scope(nodes_);
        nodes_.Bind(transform_.tap_loops[0], Int(row));
        taps.push_back(Wrap(nodes_.GetWide(transform_.tap)));
      }
      Expr column_squares = taps[0] * taps[0];
      for (const Expr& tap : std::span(taps).subspan(1)) {
        column_squares = Fma(tap, tap, column_squares);
      }
      squares[0] = (Wrap(squares[0]) + column_squares).value();
      const std::vector<Expr> results = Apply(taps);
      for (int row = 0; row < transform_.side; ++row) {
        builder_.CreateStore(results[row].value(), Halfway(Int(row), column));
      }
    });
    return Wrap(squares[0]);
  }

  void EmitRows(Expr squares) {
    const Expr limit = TrustLimit(squares);
    nodes_.Hoist();
    EmitPoints(0, [&](llvm::Value* row) {
      std::vector<Expr> taps;
      taps.reserve(transform_.taps());
      for (int column = 0; column < transform_.taps(); ++column) {
        taps.push_back(Wrap(builder_.CreateLoad(vector_, Halfway(row, Int(column)))));
      }
      const std::vector<Expr> results = Apply(taps);
      for (int column = 0; column < transform_.side; ++column) {
        if (transform_.direct >= 0) {
          builder_.CreateStore(results[column].value(), InRow(Int(column)));
          continue;
        }
        const NodeEmitter::Scope scope(nodes_);
        nodes_.Bind(transform_.point_loops[1], Int(column));
        nodes_.Bind(transform_.id, results[column].value());
        nodes_.EmitSinks(sinks_);
      }
      if (transform_.direct < 0) return;
      EmitPoints(1, [&](llvm::Value* column) { EmitCheckedPoint(InRow(column), limit); });
    });
  }

  // A result whose square exceeds this in any lane is good. None does if a tap is not finite, and
  // all do if the taps are all zero.
  Expr TrustLimit(Expr squares) {
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    const Expr limit = squares * (kLeastTrustedRatio * kLeastTrustedRatio);
    const auto choose = [&](Expr lanes, Expr if_any, Expr if_none) {
      return Wrap(builder_.CreateSelect(AnyLane(lanes).value(), if_any.value(), if_none.value()));
    };
    return choose(~(squares < kInfinity), math::Term(kInfinity).Like(limit),
                  choose(limit > 0, limit, math::Term(-1).Like(limit)));
  }

  void EmitCheckedPoint(llvm::Value* place, Expr limit) {
    const Expr fast = Wrap(builder_.CreateLoad(vector_, place));
    EmitRarely(builder_, builder_.CreateNot(AnyLane(fast * fast > limit).value()), [&] {
      const NodeEmitter::Scope scope(nodes_);
      nodes_.PrefetchAlong(-1, 0);
      Values sum = {nodes_.Identity(transform_.direct, lanes_)};
      nodes_.EmitNest(kernel_.row_loops, sum,
                      [&] { sum[0] = nodes_.Accumulate(transform_.direct, sum[0]); });
      builder_.CreateStore(sum[0], place);
    });
    nodes_.Bind(transform_.id, builder_.CreateLoad(vector_, place));
    nodes_.EmitSinks(sinks_);
  }

  // The tile's points along one spatial axis, as far as the image goes.
  void EmitPoints(int axis, llvm::function_ref<void(llvm::Value* within_tile)> body) {
    const NodeId loop = transform_.point_loops[axis];
    llvm::Value* corner = Corner(axis);
    llvm::Value* count =
        EmitMin(builder_, Int(transform_.side), builder_.CreateNSWSub(nodes_.Extent(loop), corner));
    EmitLoop(builder_, {Int(0), count}, [&](llvm::Value* i) {
      const NodeEmitter::Scope scope(nodes_);
      nodes_.Bind(loop, builder_.CreateNSWAdd(corner, i));
      body(i);
    });
  }

  // Rows that differ only in the signs of their odd columns share their work.
  std::vector<Expr> Apply(const std::vector<Expr>& taps) const {
    const auto terms = [&](int row, float even, float odd) {
      std::vector<WeightedValue> weighted;
      weighted.reserve(taps.size());
      for (int tap = 0; tap < std::ssize(taps); ++tap) {
        weighted.push_back({Weight(row, tap) * (tap % 2 == 0 ? even : odd), taps[tap]});
      }
      return weighted;
    };
    std::vector<Expr> results;
    for (int row = 0; row < transform_.side; ++row) {
      const auto next_is = [&](float even, float odd) {
        return row + 1 < transform_.side &&
               std::ranges::equal(terms(row, even, odd), terms(row + 1, 1, 1), {},
                                  &WeightedValue::weight, &WeightedValue::weight);
      };
      if (!next_is(1, -1) && !next_is(-1, 1)) {
        results.push_back(WeightedSum(terms(row, 1, 1)));
        continue;
      }
      const Expr even = WeightedSum(terms(row, 1, 0));
      const Expr odd = WeightedSum(terms(row, 0, 1));
      results.push_back(even + odd);
      results.push_back(next_is(1, -1) ? even - odd : odd - even);
      ++row;
    }
    return results;
  }

  float Weight(int row, int tap) const {
    const NodeId constant = transform_.matrix[(row * transform_.taps()) + tap];
    return std::bit_cast<float>(static_cast<uint32_t>(kernel_[constant].number.value));
  }

  llvm::Value* Corner(int axis) {
    if (transform_.direct < 0) return Int(0);
    return builder_.CreateNSWMul(nodes_.Get(transform_.tile_loops[axis + 1]), Int(transform_.side));
  }

  llvm::Value* Halfway(llvm::Value* row, llvm::Value* column) {
    llvm::Value* start = builder_.CreateNSWMul(row, Int(transform_.taps()));
    return builder_.CreateGEP(vector_, builder_.CreateGEP(vector_, halfway_, start), column);
  }

  llvm::Value* InRow(llvm::Value* column) { return builder_.CreateGEP(vector_, row_, column); }
  llvm::Value* Int(int64_t value) { return builder_.getInt64(value); }
  Expr Wrap(llvm::Value* value) const { return {builder_, nodes_.target(), value}; }

  Builder& builder_;
  const Kernel& kernel_;
  NodeEmitter& nodes_;
  TileTransform transform_;
  int lanes_;
  llvm::Type* vector_;
  std::vector<NodeId> sinks_;
  llvm::Value* halfway_;  // On the stack, as is `row_`.
  llvm::Value* row_;
};

}  // namespace

void EmitTransform(Builder& builder, const Kernel& kernel, NodeEmitter& nodes,
                   const LoopRange& items) {
  TransformEmitter(builder, kernel, nodes).Emit(items);
}

}  // namespace frit::cpu
