#include <algorithm>
#include <array>
#include <cmath>

#include "codegen/backends/gpu/attention_tiles.h"
#include "codegen/backends/gpu/branches.h"

namespace frit::gpu {
namespace {

using ir::Opcode;

// A block takes a tile of queries through all the keys, a tile at a time. In a softmax, each query
// has a running maximum of its logits. When that rises, the sums so far shrink to match, so one
// pass is enough. The next tile is on its way meanwhile, and one that a mask hides from all the
// queries is skipped.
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
    const int step = KeysPerTile(kernel_, attention_);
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
        if (attention_.HasValues())
          return tiles_.AddWeightedValues(weights, std::span(state).subspan(kSums));
        for (size_t i = 0; i < weights.size(); ++i) AddToTotal(i, weights[i], state);
      });
    });
    EmitEpilogue(state);
  }

 private:
  // What a lane carries: for each of its two queries the maximum and its share of the total, and
  // then its sums. With no values, the total is of the weights.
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

  // Binds what a lane's element `i` is of, with its `scores` or else zeros, and returns whether
  // there is such a key.
  llvm::Value* BindScore(size_t i, llvm::Value* first_key, std::span<const Values> scores = {}) {
    llvm::Value* key = builder_.CreateNSWAdd(first_key, builder_.getInt64((i / 4 * 8) + (i % 2)));
    llvm::Value* exists = builder_.CreateICmpSLT(key, keys_);
    key = builder_.CreateSelect(exists, key, builder_.getInt64(0));
    nodes_.BindAll(kernel_.row_loops,
                   EmitCoordinates(builder_, key, nodes_.Extents(kernel_.row_loops)));
    nodes_.BindAll(loops_.rows, coordinates_[QueryOf(i)]);
    for (size_t k = 0; k < attention_.scores.size(); ++k)
      nodes_.Bind(attention_.scores[k].sum, scores.empty() ? Float(0) : scores[k][i]);
    return exists;
  }

  // Whether the weight of a key that the mask hides is exactly zero.
  llvm::Value* Vanishes(const AttentionMask& mask, size_t i, llvm::Value* first_key,
                        const Values& state) {
    constexpr double kUnderflow = -128;
    const NodeEmitter::Scope scope(nodes_);
    BindScore(i, first_key);
    nodes_.Bind(mask.condition, builder_.getInt1(mask.hides));
    if (!attention_.softmax) {
      const DType dtype = kernel_[attention_.weight].dtype;
      llvm::Value* weight = nodes_.Get(attention_.weight);
      return nodes_.elementwise().Emit(
          Opcode::kEq, DType::kBool, dtype,
          std::array<llvm::Value*, 2>{weight, llvm::Constant::getNullValue(weight->getType())});
    }
    llvm::Value* fill = nodes_.Get(attention_.softmax->logit);
    return builder_.CreateOr(
        builder_.CreateFCmpOEQ(fill, Float(-INFINITY)),
        builder_.CreateFCmpOLT(Compute(Opcode::kSub, {fill, state[kLargest + QueryOf(i)]}),
                               Float(kUnderflow)));
  }

  // Whether the lane's weights for this tile are all exactly zero, whatever the scores. An infinite
  // value would still make NaN of the sums, as it does where nothing is skipped.
  llvm::Value* ChangesNothing(const AttentionMask& mask, llvm::Value* first_key,
                              const Values& state) {
    const auto is_hidden = [&](size_t i) {
      const NodeEmitter::Scope scope(nodes_);
      llvm::Value* exists = BindScore(i, first_key);
      llvm::Value* hides =
          builder_.CreateICmpEQ(nodes_.Get(mask.condition), builder_.getInt1(mask.hides));
      return builder_.CreateOr(builder_.CreateNot(exists), hides);
    };
    // One score settles it for most of the tiles that count.
    Values answer = {is_hidden(0)};
    EmitUpdateIf(builder_, answer[0], answer, [&] {
      answer[0] = tiles_.AreOwnValuesFinite();
      for (int i = 0; i < KeysPerTile(kernel_, attention_) / 2; ++i) {
        answer[0] = builder_.CreateAnd(answer[0], is_hidden(i));
        // A softmax's hidden logits are alike for all of a query's keys.
        if (!attention_.softmax || i == 0 || i == 2)
          answer[0] = builder_.CreateAnd(answer[0], Vanishes(mask, i, first_key, state));
      }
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

  void AddToTotal(size_t i, llvm::Value* term, Values& state) {
    state[kTotal + QueryOf(i)] = Compute(Opcode::kAdd, {state[kTotal + QueryOf(i)], term});
  }

  // The weights of one tile of keys; of a softmax, as if their total were one.
  Values Weigh(llvm::Value* first_key, Values& state) {
    std::vector<Values> scores;
    scores.reserve(attention_.scores.size());
    for (size_t k = 0; k < attention_.scores.size(); ++k) scores.push_back(tiles_.Scores(k));
    const std::optional<Attention::Softmax>& softmax = attention_.softmax;
    Values logits;
    for (size_t i = 0; softmax && i < scores[0].size(); ++i) {
      const NodeEmitter::Scope scope(nodes_);
      llvm::Value* exists = BindScore(i, first_key, scores);
      logits.push_back(builder_.CreateSelect(exists, nodes_.Get(softmax->logit), Float(-INFINITY)));
    }
    const auto shifts = softmax ? Rescale(logits, state) : std::array<llvm::Value*, 2>();
    Values weights;
    for (size_t i = 0; i < scores[0].size(); ++i) {
      const NodeEmitter::Scope scope(nodes_);
      llvm::Value* exists = BindScore(i, first_key, scores);
      if (softmax) {
        nodes_.Bind(softmax->logit, logits[i]);
        nodes_.Bind(softmax->largest, shifts[QueryOf(i)]);
        nodes_.Bind(softmax->total, Float(1));
        AddToTotal(i, nodes_.Get(softmax->exponential), state);
      }
      llvm::Value* weight = nodes_.Get(attention_.weight);
      weights.push_back(
          builder_.CreateSelect(exists, weight, llvm::Constant::getNullValue(weight->getType())));
    }
    return weights;
  }

  void EmitEpilogue(Values& state) {
    for (size_t query = 0; query < 2; ++query) {
      llvm::Value*& total = state[kTotal + query];
      total = CombineInQuartet(Opcode::kAdd, total);
      // With no logit above minus infinity, each exponential was really NaN.
      if (attention_.softmax)
        total = builder_.CreateSelect(builder_.CreateFCmpOEQ(total, Float(0)), Float(NAN), total);
    }
    std::vector<NodeId> of_queries;
    std::vector<NodeId> of_columns;
    for (const NodeId sink : kernel_.Sinks()) {
      const LoopSet varies = kernel_[kernel_[sink].operands[0]].loops;
      const bool has_columns = attention_.HasValues() && (varies & LoopBit(loops_.columns[0])) != 0;
      (has_columns ? of_columns : of_queries).push_back(sink);
    }
    if (!of_queries.empty()) EmitTotals(of_queries, state);
    if (!of_columns.empty()) EmitSums(of_columns, state);
  }

  void EmitTotals(std::span<const NodeId> sinks, const Values& state) {
    llvm::Value* is_first = builder_.CreateIsNull(block_.ThreadBits(0, 2));
    for (size_t query = 0; query < 2; ++query) {
      EmitIf(builder_, builder_.CreateAnd(is_first, has_query_[query]), [&] {
        const NodeEmitter::Scope scope(nodes_);
        nodes_.BindAll(loops_.rows, coordinates_[query]);
        nodes_.Bind(loops_.columns[0], builder_.getInt64(0));
        const auto& softmax = attention_.softmax;
        if (softmax) nodes_.Bind(softmax->largest, state[kLargest + query]);
        nodes_.Bind(softmax ? softmax->total : attention_.sum, state[kTotal + query]);
        nodes_.EmitSinks(sinks);
      });
    }
  }

  // Registers cannot be indexed, so each turn takes the first eight columns and moves the rest up.
  void EmitSums(std::span<const NodeId> sinks, const Values& state) {
    Values sums(state.begin() + kSums, state.end());
    const LoopRange range{block_.ThreadBits(0, 2, 2), nodes_.Turns(loops_.columns[0]), 8, true};
    EmitLoop(builder_, range, sums, [&](llvm::Value* column) {
      for (size_t query = 0; query < 2; ++query) {
        EmitIf(builder_, has_query_[query], [&] {
          const NodeEmitter::Scope scope(nodes_);
          BindPair(query, column, std::span(sums).subspan(2 * query), state);
          nodes_.EmitSinks(sinks);
        });
      }
      std::rotate(sums.begin(), sums.begin() + 4, sums.end());
    });
  }

  void BindPair(size_t query, llvm::Value* column, std::span<llvm::Value* const> sums,
                const Values& state) {
    nodes_.BindAll(loops_.rows, coordinates_[query]);
    nodes_.BindVector(loops_.columns[0], column, 2);
    llvm::Value* pair =
        builder_.CreateInsertElement(builder_.CreateVectorSplat(2, sums[0]), sums[1], 1);
    if (const auto& softmax = attention_.softmax) {
      llvm::Value* total = builder_.CreateVectorSplat(2, state[kTotal + query]);
      nodes_.Bind(softmax->largest, builder_.CreateVectorSplat(2, state[kLargest + query]));
      nodes_.Bind(softmax->total, total);
      pair = softmax->is_normalized
                 ? Compute(Opcode::kDiv, {pair, total})
                 : builder_.CreateSelect(builder_.CreateFCmpUNO(total, total), total, pair);
    }
    nodes_.Bind(attention_.sum, pair);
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
