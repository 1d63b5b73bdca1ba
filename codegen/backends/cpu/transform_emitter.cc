#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "codegen/backends/cpu/emitters.h"
#include "codegen/backends/llvm/expr.h"
#include "codegen/kernel/stages.h"
#include "codegen/kernel/tile_transform.h"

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
        tile_(EmitStackArray(builder, vector_, transform_.side * transform_.side)) {}

  void Emit(const LoopRange& items) {
    const std::span<const NodeId> loops = transform_.tile_loops;
    const Values extents = nodes_.Extents(loops);
    nodes_.Hoist();
    Values position = EmitCoordinates(builder_, items.begin, extents);
    EmitLoop(builder_, items, position, [&](llvm::Value*) {
      const NodeId channels = kernel_.VectorLoop();
      EmitLoop(builder_, {Int(0), nodes_.Turns(channels), lanes_}, [&](llvm::Value* channel) {
        const NodeEmitter::Scope scope(nodes_);
        nodes_.BindAll(loops, position);
        nodes_.BindVector(channels, channel, lanes_);
        nodes_.PrefetchAlong(loops.back(), 1);
        const Expr squares = EmitColumns();
        nodes_.Hoist();
        if (transform_.direct < 0) {
          EmitRows();
        } else {
          EmitCheckedRows(TrustLimit(squares));
        }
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

  std::vector<Expr> RowOfResults(llvm::Value* row) {
    std::vector<Expr> taps;
    taps.reserve(transform_.taps());
    for (int column = 0; column < transform_.taps(); ++column) {
      taps.push_back(Wrap(builder_.CreateLoad(vector_, Halfway(row, Int(column)))));
    }
    return Apply(taps);
  }

  void EmitRows() {
    EmitPoints(0, [&](llvm::Value* row) {
      const std::vector<Expr> results = RowOfResults(row);
      for (int column = 0; column < transform_.side; ++column) {
        const NodeEmitter::Scope scope(nodes_);
        nodes_.Bind(transform_.point_loops[1], Int(column));
        nodes_.Bind(transform_.id, results[column].value());
        nodes_.EmitSinks(sinks_);
      }
    });
  }

  void EmitCheckedRows(Expr limit) {
    llvm::Value* columns = PointsInImage(1);
    Values is_trusted = {builder_.getTrue()};
    EmitLoop(builder_, {Int(0), PointsInImage(0)}, is_trusted, [&](llvm::Value* row) {
      const std::vector<Expr> results = RowOfResults(row);
      for (int column = 0; column < transform_.side; ++column) {
        builder_.CreateStore(results[column].value(), InTile(row, Int(column)));
        llvm::Value* is_large = AnyLane(results[column] * results[column] > limit).value();
        llvm::Value* is_outside = builder_.CreateICmpSGE(Int(column), columns);
        is_trusted[0] = builder_.CreateAnd(is_trusted[0], builder_.CreateOr(is_large, is_outside));
      }
    });
    EmitRarely(builder_, builder_.CreateNot(is_trusted[0]), [&] { EmitDirectTile(); });
    EmitPoints(0, [&](llvm::Value* row) {
      EmitPoints(1, [&](llvm::Value* column) {
        nodes_.Bind(transform_.id, builder_.CreateLoad(vector_, InTile(row, column)));
        nodes_.EmitSinks(sinks_);
      });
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

  // A filter of whole numbers sends every tile here. So enough sums run together to keep the
  // multipliers busy, and few enough to stay in registers.
  void EmitDirectTile() {
    const int side = transform_.side;
    const int rows = side % 2 == 0 ? 2 : side;
    EmitLoop(builder_, {Int(0), PointsInImage(0), rows}, [&](llvm::Value* first_row) {
      const NodeEmitter::Scope scope(nodes_);
      nodes_.PrefetchAlong(-1, 0);
      const Values places[] = {Places(0, first_row, rows), Places(1, Int(0), side)};
      Values sums(rows * side, nodes_.Identity(transform_.direct, lanes_));
      nodes_.EmitNest(kernel_.row_loops, sums, [&] {
        for (int i = 0; i < rows * side; ++i) {
          const NodeEmitter::Scope point_scope(nodes_);
          nodes_.Bind(transform_.point_loops[0], places[0][i / side]);
          nodes_.Bind(transform_.point_loops[1], places[1][i % side]);
          sums[i] = nodes_.Accumulate(transform_.direct, sums[i]);
        }
      });
      for (int i = 0; i < rows * side; ++i)
        builder_.CreateStore(sums[i], InTile(first_row, Int(i)));
    });
  }

  // Where some of the tile's points lie along an axis. Those beyond the image repeat its last.
  Values Places(int axis, llvm::Value* first, int count) {
    llvm::Value* start = builder_.CreateNSWAdd(Corner(axis), first);
    llvm::Value* last = builder_.CreateNSWSub(nodes_.Turns(transform_.point_loops[axis]), Int(1));
    Values places;
    for (int i = 0; i < count; ++i) {
      places.push_back(EmitMin(builder_, builder_.CreateNSWAdd(start, Int(i)), last));
    }
    return places;
  }

  llvm::Value* PointsInImage(int axis) {
    llvm::Value* extent = nodes_.Turns(transform_.point_loops[axis]);
    return EmitMin(builder_, Int(transform_.side), builder_.CreateNSWSub(extent, Corner(axis)));
  }

  // The tile's points along one spatial axis, as far as the image goes.
  void EmitPoints(int axis, llvm::function_ref<void(llvm::Value* within_tile)> body) {
    llvm::Value* corner = Corner(axis);
    EmitLoop(builder_, {Int(0), PointsInImage(axis)}, [&](llvm::Value* i) {
      const NodeEmitter::Scope scope(nodes_);
      nodes_.Bind(transform_.point_loops[axis], builder_.CreateNSWAdd(corner, i));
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

  llvm::Value* InTile(llvm::Value* row, llvm::Value* column) {
    llvm::Value* start = builder_.CreateNSWMul(row, Int(transform_.side));
    return builder_.CreateGEP(vector_, builder_.CreateGEP(vector_, tile_, start), column);
  }

  llvm::Value* Int(int64_t value) { return builder_.getInt64(value); }
  Expr Wrap(llvm::Value* value) const { return {builder_, nodes_.target(), value}; }

  Builder& builder_;
  const Kernel& kernel_;
  NodeEmitter& nodes_;
  TileTransform transform_;
  int lanes_;
  llvm::Type* vector_;
  std::vector<NodeId> sinks_;
  llvm::Value* halfway_;  // On the stack, as is `tile_`.
  llvm::Value* tile_;
};

}  // namespace

void EmitTransform(Builder& builder, const Kernel& kernel, NodeEmitter& nodes,
                   const LoopRange& items) {
  TransformEmitter(builder, kernel, nodes).Emit(items);
}

}  // namespace frit::cpu
