#include <algorithm>
#include <array>
#include <cmath>

#include "codegen/backends/gpu/attention_tiles.h"
#include "codegen/backends/gpu/branches.h"

namespace frit::gpu {
namespace {

using ir::Opcode;

// A block takes a tile of queries through all the keys, a tile at a time. Each query has a running
// maximum of its logits. When that rises, the sums so far shrink to match, so one pass is enough.
// The next tile is on its way meanwhile, and one that a mask hides from all the queries is skipped.
class AttentionEmitter {
 public:
  AttentionEmitter(Builder& builder, const Kernel& kernel, NodeEmitter& nodes, ThreadBlock& block)
      : builder_(builder),
        kernel_(kernel),
        nodes_(nodes),
        block_(block),
        attention_(*FindAttention(kernel)),
        mask_(FindMask(kernel, attention_)),
        loops_(kernel),
        tiles_(builder, kernel, attention_, nodes, block),
        keys_(EmitProductOf(builder, nodes.Extents(kernel.row_loops))) {}

  void Emit() {
    tiles_.LoadQueries(BindQueries());
    Values state(kSums + (kernel_.schedule.tile_columns / 2), Float(0));
    state[kLargest] = state[kLargest + 1] = Float(-INFINITY);
    tiles_.LoadKeysAndValues(builder_.getInt64(0));
    const int step = KeysPerTile(kernel_.schedule);
    EmitLoop(builder_, {builder_.getInt64(0), keys_, step}, state, [&](llvm::Value* first) {
      llvm::Value* own = builder_.CreateNSWAdd(first, block_.ThreadBits(0, 2, 2));
      tiles_.Use(first);
      tiles_.AwaitLoads();
      // Past the barrier this tile has arrived, and everybody has finished with the other buffer.
      llvm::Value* skips = builder_.getFalse();
      if (mask_) {
        skips = block_.BarrierAnd(ChangesNothing(*mask_, own, state));
      } else {
        block_.Barrier();
      }
      llvm::Value* next = builder_.CreateNSWAdd(first, builder_.getInt64(step));
      EmitIf(builder_, builder_.CreateICmpSLT(next, keys_),
             [&] { tiles_.LoadKeysAndValues(next); });
      EmitUpdateIf(builder_, builder_.CreateNot(skips), state, [&] {
        const Values weights = Weigh(own, state);
        tiles_.AddWeightedValues(weights, std::span(state).subspan(kSums));
      });
    });
    EmitEpilogue(state);
  }

 private:
  // What a lane carries: for each of its two queries the maximum and its share of the total, and
  // then its sums.
  static constexpr int kLargest = 0;
  static constexpr int kTotal = 2;
  static constexpr int kSums = 4;

  // Of a lane's scores or sums.
  static size_t QueryOf(size_t i) { return i / 2 % 2; }

  llvm::Value* Float(double value) { return llvm::ConstantFP::get(builder_.getFloatTy(), value); }

  llvm::Value* Compute(Opcode opcode, const Values& operands) {
    return nodes_.elementwise().Emit(opcode, DType::kFloat32, DType::kFloat32, operands);
  }

  // Over the four lanes that share a query.
  llvm::Value* CombineInQuartet(Opcode opcode, llvm::Value* value) {
    for (const int distance : {1, 2})
      value = Compute(opcode, {value, block_.ExchangeInWarp(value, distance)});
    return value;
  }

  // Returns the block's first query.
  llvm::Value* BindQueries() {
    const Values row_extents = nodes_.Extents(loops_.rows);
    llvm::Value* queries = EmitProductOf(builder_, row_extents);
    llvm::Value* height = builder_.getInt64(kernel_.schedule.tile_rows);
    Values extents = nodes_.Extents(loops_.batches);
    extents.push_back(EmitCeilDiv(builder_, queries, height));
    const Values position = EmitCoordinates(builder_, block_.number(), extents);
    nodes_.BindAll(loops_.batches, position);
    nodes_.Hoist();
    // Under a causal mask the last queries have most to do, so they start first.
    llvm::Value* first = builder_.CreateNSWMul(
        builder_.CreateAdd(extents.back(), builder_.CreateNot(position.back())), height);
    llvm::Value* own = builder_.CreateNSWAdd(
        first, builder_.CreateNSWAdd(block_.ThreadBits(5, 2, 16), block_.ThreadBits(2, 3)));
    for (size_t i = 0; i < 2; ++i) {
      llvm::Value* query = builder_.CreateNSWAdd(own, builder_.getInt64(8 * i));
      has_query_[i] = builder_.CreateICmpSLT(query, queries);
      coordinates_[i] = EmitCoordinates(
          builder_, builder_.CreateSelect(has_query_[i], query, first), row_extents);
    }
    return first;
  }

  // Binds what a lane's score `i` is of, and returns whether there is such a key.
  llvm::Value* BindScore(size_t i, llvm::Value* score, llvm::Value* first_key) {
    llvm::Value* key = builder_.CreateNSWAdd(first_key, builder_.getInt64((i / 4 * 8) + (i % 2)));
    llvm::Value* exists = builder_.CreateICmpSLT(key, keys_);
    key = builder_.CreateSelect(exists, key, builder_.getInt64(0));
    nodes_.BindAll(kernel_.row_loops,
                   EmitCoordinates(builder_, key, nodes_.Extents(kernel_.row_loops)));
    nodes_.BindAll(loops_.rows, coordinates_[QueryOf(i)]);
    nodes_.Bind(attention_.score, score);
    return exists;
  }

  // Whether the lane's weights for this tile are all exactly zero, whatever the scores. An infinite
  // value would still make NaN of the sums, as it does where nothing is skipped.
  llvm::Value* ChangesNothing(const AttentionMask& mask, llvm::Value* first_key,
                              const Values& state) {
    constexpr double kUnderflow = -128;
    const auto is_hidden = [&](size_t i) {
      const NodeEmitter::Scope scope(nodes_);
      llvm::Value* exists = BindScore(i, Float(0), first_key);
      llvm::Value* hides =
          builder_.CreateICmpEQ(nodes_.Get(mask.condition), builder_.getInt1(mask.hides));
      return builder_.CreateOr(builder_.CreateNot(exists), hides);
    };
    const auto vanishes = [&](size_t query) {
      const NodeEmitter::Scope scope(nodes_);
      BindScore(2 * query, Float(0), first_key);
      nodes_.Bind(mask.condition, builder_.getInt1(mask.hides));
      llvm::Value* fill = nodes_.Get(attention_.logit);
      return builder_.CreateOr(
          builder_.CreateFCmpOEQ(fill, Float(-INFINITY)),
          builder_.CreateFCmpOLT(Compute(Opcode::kSub, {fill, state[kLargest + query]}),
                                 Float(kUnderflow)));
    };
    // One score settles it for most of the tiles that count.
    Values answer = {is_hidden(0)};
    EmitUpdateIf(builder_, answer[0], answer, [&] {
      answer[0] = builder_.CreateAnd({tiles_.AreOwnValuesFinite(), vanishes(0), vanishes(1)});
      for (int i = 1; i < KeysPerTile(kernel_.schedule) / 2; ++i)
        answer[0] = builder_.CreateAnd(answer[0], is_hidden(i));
    });
    return answer[0];
  }

  // Raises the maxima to cover `logits`, and returns what to subtract from each query's.
  std::array<llvm::Value*, 2> Rescale(const Values& logits, Values& state) {
    std::array largest = {state[kLargest], state[kLargest + 1]};
    for (size_t i = 0; i < logits.size(); ++i)
      largest[QueryOf(i)] = Compute(Opcode::kMax, {largest[QueryOf(i)], logits[i]});
    std::array<llvm::Value*, 2> shifts{};
    std::array<llvm::Value*, 2> factors{};
    for (size_t query = 0; query < 2; ++query) {
      llvm::Value* raised = CombineInQuartet(Opcode::kMax, largest[query]);
      // While every logit is minus infinity the weights must be zero, and not NaN.
      shifts[query] =
          builder_.CreateSelect(builder_.CreateFCmpOEQ(raised, Float(-INFINITY)), Float(0), raised);
      factors[query] =
          Compute(Opcode::kExp, {Compute(Opcode::kSub, {state[kLargest + query], shifts[query]})});
      state[kLargest + query] = raised;
      state[kTotal + query] = Compute(Opcode::kMul, {state[kTotal + query], factors[query]});
    }
    for (size_t i = kSums; i < state.size(); ++i)
      state[i] = Compute(Opcode::kMul, {state[i], factors[QueryOf(i)]});
    return shifts;
  }

  // The weights of one tile of keys, as if their total were one.
  Values Weigh(llvm::Value* first_key, Values& state) {
    const Values scores = tiles_.Scores();
    Values logits;
    for (size_t i = 0; i < scores.size(); ++i) {
      const NodeEmitter::Scope scope(nodes_);
      llvm::Value* exists = BindScore(i, scores[i], first_key);
      logits.push_back(
          builder_.CreateSelect(exists, nodes_.Get(attention_.logit), Float(-INFINITY)));
    }
    const std::array<llvm::Value*, 2> shifts = Rescale(logits, state);
    Values weights;
    for (size_t i = 0; i < scores.size(); ++i) {
      const NodeEmitter::Scope scope(nodes_);
      llvm::Value* exists = BindScore(i, scores[i], first_key);
      nodes_.Bind(attention_.logit, logits[i]);
      nodes_.Bind(attention_.largest, shifts[QueryOf(i)]);
      nodes_.Bind(attention_.total, Float(1));
      llvm::Value*& total = state[kTotal + QueryOf(i)];
      total = Compute(Opcode::kAdd, {total, nodes_.Get(attention_.exponential)});
      llvm::Value* weight = nodes_.Get(attention_.weight);
      weights.push_back(
          builder_.CreateSelect(exists, weight, llvm::Constant::getNullValue(weight->getType())));
    }
    return weights;
  }

  // Registers cannot be indexed, so each turn takes the first eight columns and moves the rest up.
  void EmitEpilogue(Values& state) {
    for (size_t query = 0; query < 2; ++query) {
      llvm::Value* total = CombineInQuartet(Opcode::kAdd, state[kTotal + query]);
      // With no logit above minus infinity, each exponential was really NaN.
      state[kTotal + query] =
          builder_.CreateSelect(builder_.CreateFCmpOEQ(total, Float(0)), Float(NAN), total);
    }
    Values sums(state.begin() + kSums, state.end());
    const LoopRange range{block_.ThreadBits(0, 2, 2), nodes_.Turns(loops_.columns[0]), 8, true};
    EmitLoop(builder_, range, sums, [&](llvm::Value* column) {
      for (size_t query = 0; query < 2; ++query) {
        EmitIf(builder_, has_query_[query],
               [&] { EmitPair(query, column, std::span(sums).subspan(2 * query), state); });
      }
      std::rotate(sums.begin(), sums.begin() + 4, sums.end());
    });
  }

  void EmitPair(size_t query, llvm::Value* column, std::span<llvm::Value* const> sums,
                const Values& state) {
    const NodeEmitter::Scope scope(nodes_);
    nodes_.BindAll(loops_.rows, coordinates_[query]);
    nodes_.BindVector(loops_.columns[0], column, 2);
    llvm::Value* pair =
        builder_.CreateInsertElement(builder_.CreateVectorSplat(2, sums[0]), sums[1], 1);
    llvm::Value* total = builder_.CreateVectorSplat(2, state[kTotal + query]);
    nodes_.Bind(attention_.largest, builder_.CreateVectorSplat(2, state[kLargest + query]));
    nodes_.Bind(attention_.total, total);
    nodes_.Bind(attention_.sum,
                attention_.is_normalized
                    ? Compute(Opcode::kDiv, {pair, total})
                    : builder_.CreateSelect(builder_.CreateFCmpUNO(total, total), total, pair));
    nodes_.EmitSinks(kernel_.Sinks());
  }

  Builder& builder_;
  const Kernel& kernel_;
  NodeEmitter& nodes_;
  ThreadBlock& block_;
  Attention attention_;
  std::optional<AttentionMask> mask_;
  ProductLoops loops_;
  AttentionTiles tiles_;
  llvm::Value* keys_;
  // Of the lane's two queries. One past the end repeats the block's first.
  std::array<llvm::Value*, 2> has_query_{};
  std::array<Values, 2> coordinates_;
};

}  // namespace

void EmitAttention(Builder& builder, const Kernel& kernel, NodeEmitter& nodes, ThreadBlock& block) {
  AttentionEmitter(builder, kernel, nodes, block).Emit();
}

}  // namespace frit::gpu
