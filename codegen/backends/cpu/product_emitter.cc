#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/InlineAsm.h>

#include <algorithm>
#include <array>
#include <string>

#include "codegen/backends/cpu/emitters.h"
#include "codegen/backends/cpu/multiply_add.h"
#include "codegen/backends/cpu/packing.h"
#include "codegen/backends/cpu/product_schedule.h"
#include "codegen/backends/cpu/tuning.h"
#include "codegen/kernel/product.h"
#include "codegen/kernel/stages.h"
#include "runtime/program/runner.h"

namespace frit::cpu {
namespace {

constexpr size_t kMaxPrefetchedStreams = 6;

// The epilogue's plain accesses that move on with both the row and the column.
std::vector<NodeId> FindStreams(const Kernel& kernel, const ProductLoops& loops) {
  std::vector<NodeId> streams;
  if (loops.rows.empty()) return streams;
  for (NodeId id = 0; id < kernel.size() && streams.size() < kMaxPrefetchedStreams; ++id) {
    const KernelNode& node = kernel[id];
    if (!node.IsAccess() || node.guard() >= 0 || !kernel.HasUnitStride(node, loops.columns[0]))
      continue;
    // A tile's own stores drain behind the next tile's arithmetic.
    if (node.IsSink() && kernel.schedule.cpu().finishes_tiles) continue;
    const KernelNode& index = kernel[node.operands[0]];
    if ((index.loops & kernel.RowLoopSet()) == 0 &&
        (index.loops & LoopBit(loops.rows.back())) != 0 && kernel.IsAffine(node)) {
      streams.push_back(id);
    }
  }
  return streams;
}

// A tile of sums stays in registers over the whole depth. Each step loads one row of the panel,
// and broadcasts one element from each of the tile's rows. Rows have an address each, so a
// convolution needs no im2col buffer: a padded tap points at zeros.
//
// The tiles of one strip share their rows, and leave their sums on the stack. The epilogue then
// runs along those rows, in the order of memory and with every register free. Only a light one
// takes the sums of each tile from their registers.
class ProductEmitter {
 public:
  ProductEmitter(Builder& builder, const Kernel& kernel, NodeEmitter& nodes)
      : builder_(builder),
        kernel_(kernel),
        schedule_(kernel.schedule),
        nodes_(nodes),
        product_(*FindProduct(kernel)),
        dtype_(kernel[product_.sum].dtype),
        element_(nodes.elementwise().RegisterType(dtype_, 1)),
        multiplier_(builder, nodes.target(), kernel[product_.lhs].dtype, kernel[product_.rhs].dtype,
                    dtype_),
        terms_(TermsPerStep(kernel, product_)),
        lanes_(NativeLanes(nodes.target(), ByteWidth(dtype_))),
        vector_(nodes.elementwise().RegisterType(dtype_, lanes_)),
        vectors_(VectorsPerRow(nodes.target(), dtype_, schedule_)),
        sum_vectors_(static_cast<int>(CeilDiv(schedule_.tile_columns, lanes_))),
        short_rows_(ShortTileRows(nodes.target(), dtype_, schedule_)),
        loops_(kernel),
        streams_(FindStreams(kernel, loops_)),
        column_loop_(kernel.outer_loops.back()),
        row_extents_(nodes.Extents(loops_.rows)),
        strip_(EmitStackArray(builder, element_,
                              (schedule_.tile_rows * kStripPitch) + schedule_.tile_columns)) {
    // A panel that starts early may start before its block.
    strip_ = builder.CreateConstGEP1_32(element_, strip_, schedule_.tile_columns);
    if (schedule_.cpu().packs)
      packed_ = EmitStackArray(builder, builder.getInt8Ty(), kMaxPackedBytes);
    nodes.set_zero_bytes(kZeroBytes);
  }

  void Emit(const LoopRange& items, llvm::Value* lookahead) {
    if (schedule_.transposed) return EmitAllBatches(items);
    const NextWeights next = ReadLookahead(lookahead);
    llvm::Value* group = Block(kGroupStrips);
    Values extents = nodes_.Extents(loops_.batches);
    extents.push_back(EmitCeilDiv(builder_, Block(kStrips), group));
    extents.push_back(EmitCeilDiv(builder_, nodes_.Turns(column_loop_), Block(kBlockColumns)));

    const LoopRange runs{builder_.CreateUDiv(items.begin, group),
                         EmitCeilDiv(builder_, items.end, group)};
    Values position = EmitCoordinates(builder_, runs.begin, extents);
    EmitLoop(builder_, runs, position, [&](llvm::Value* run) {
      const NodeEmitter::Scope scope(nodes_);
      nodes_.BindAll(loops_.batches, position);
      llvm::Value* first_item = Times(run, group);
      llvm::Value* first_strip = Times(position[loops_.batches.size()], group);
      llvm::Value* begin = EmitMax(builder_, Minus(items.begin, first_item), Int(0));
      llvm::Value* end = EmitMin(builder_, EmitMin(builder_, group, Minus(items.end, first_item)),
                                 Minus(Block(kStrips), first_strip));
      llvm::Value* column = Times(position.back(), Block(kBlockColumns));
      EmitRun(first_strip, {begin, end, 1, true}, column,
              ChoosePrefetchers(column, first_item, next));
      EmitIncrement(builder_, position, extents);
    });
  }

 private:
  struct Strip {
    std::vector<Values> rows;  // The coordinates of each.
    llvm::Value* row_count;
    LoopRange columns;
    Values prefetchers;
    Values prefetch_steps;
  };
  // See PrefetcherPart.
  struct Prefetcher {
    llvm::Value* start;
    llvm::Value* share;
    llvm::Value* step;
  };
  // The runner's Lookahead, at no more than a line for each turn of each prefetcher.
  struct NextWeights {
    llvm::Value* first_item;
    Prefetcher of_first_item;
  };

  struct TileKind {
    int height;
    bool packs = false;
  };
  struct Tile {
    std::span<const Values> rows;
    llvm::Value* column;
    llvm::Value* packed;  // Its panel on the stack, if the kernel packs.
    std::span<llvm::Value* const> prefetch_steps;
    bool packs;  // Whether it is to fill that.
  };

  void EmitAllBatches(const LoopRange& strips) {
    Values no_state;
    nodes_.EmitNest(loops_.batches, no_state, [&] {
      llvm::Value* blocks = EmitCeilDiv(builder_, nodes_.Turns(column_loop_), Block(kBlockColumns));
      EmitLoop(builder_, {Int(0), blocks}, [&](llvm::Value* block) {
        EmitRun(Int(0), strips, Times(block, Block(kBlockColumns)), {});
      });
    });
  }

  // Consecutive strips of one group, over one block of columns.
  void EmitRun(llvm::Value* first_strip, const LoopRange& strips, llvm::Value* column,
               std::span<const Prefetcher> prefetchers) {
    llvm::Value* end_column =
        EmitMin(builder_, Plus(column, Block(kBlockColumns)), nodes_.Turns(column_loop_));
    const LoopRange columns{column, end_column, schedule_.tile_columns};
    llvm::Value* rows = EmitProductOf(builder_, row_extents_);

    Values next_row =
        EmitCoordinates(builder_, FirstRow(Plus(first_strip, strips.begin)), row_extents_);
    EmitLoop(builder_, strips, next_row, [&](llvm::Value* turn) {
      llvm::Value* number = Plus(first_strip, turn);
      llvm::Value* is_tall = short_rows_ == 0 ? builder_.getTrue()
                                              : builder_.CreateICmpSLT(number, Block(kTallStrips));
      llvm::Value* count =
          EmitMin(builder_, Minus(rows, FirstRow(number)),
                  builder_.CreateSelect(is_tall, Int(schedule_.tile_rows), Int(short_rows_)));
      Strip strip{TakeRows(next_row, count, is_tall), count, columns};
      for (const Prefetcher& prefetcher : prefetchers) {
        strip.prefetchers.push_back(
            builder_.CreatePtrAdd(prefetcher.start, builder_.CreateMul(turn, prefetcher.share)));
        strip.prefetch_steps.push_back(prefetcher.step);
      }
      const auto emit_tiles = [&] {
        if (short_rows_ == 0) return EmitTiles(strip, {schedule_.tile_rows});
        EmitIf(
            builder_, is_tall, [&] { EmitTiles(strip, {schedule_.tile_rows}); },
            [&] { EmitTiles(strip, {short_rows_}); });
      };
      if (packed_ == nullptr) {
        emit_tiles();
      } else {
        EmitIf(
            builder_, builder_.CreateICmpEQ(turn, strips.begin),
            [&] { EmitTiles(strip, {schedule_.tile_rows, /*packs=*/true}); }, emit_tiles);
      }
      if (!schedule_.cpu().finishes_tiles) EmitEpilogue(strip);
    });
  }

  llvm::Value* FirstRow(llvm::Value* strip) {
    if (short_rows_ == 0) return Times(strip, Int(schedule_.tile_rows));
    llvm::Value* tall = EmitMin(builder_, strip, Block(kTallStrips));
    return Plus(Times(strip, Int(short_rows_)),
                Times(tall, Int(schedule_.tile_rows - short_rows_)));
  }

  // Rows past the end repeat the first, and are not stored.
  std::vector<Values> TakeRows(Values& next_row, llvm::Value* count, llvm::Value* is_tall) {
    const auto choose = [&](llvm::Value* condition, Values if_true, const Values& if_false) {
      for (size_t i = 0; i < if_true.size(); ++i) {
        if_true[i] = builder_.CreateSelect(condition, if_true[i], if_false[i]);
      }
      return if_true;
    };
    std::vector<Values> rows = {next_row};
    Values after_short;
    for (int i = 1; i <= schedule_.tile_rows; ++i) {
      EmitIncrement(builder_, next_row, row_extents_);
      if (i == short_rows_) after_short = next_row;
      if (i == schedule_.tile_rows) break;
      rows.push_back(choose(builder_.CreateICmpSLT(Int(i), count), next_row, rows[0]));
    }
    if (short_rows_ > 0) next_row = choose(is_tall, next_row, after_short);
    return rows;
  }

  NextWeights ReadLookahead(llvm::Value* lookahead) {
    const auto field = [&](llvm::Type* type, int64_t offset) {
      return builder_.CreateLoad(type, builder_.CreatePtrAdd(lookahead, Int(offset)));
    };
    llvm::Value* turns = Times(Block(kStripTurns), Int(2));
    llvm::Value* bytes = field(builder_.getInt64Ty(), offsetof(Lookahead, bytes_per_item));
    llvm::Value* share = EmitMin(builder_, bytes, Times(turns, Int(kCacheLineBytes)));
    return {field(builder_.getInt64Ty(), offsetof(Lookahead, first_item)),
            {field(builder_.getPtrTy(), offsetof(Lookahead, address)), share,
             EmitCeilDiv(builder_, share, turns)}};
  }

  // For the run that starts at that item. One row is as fast as memory without help.
  std::vector<Prefetcher> ChoosePrefetchers(llvm::Value* column, llvm::Value* first_item,
                                            const NextWeights& next) {
    if (schedule_.tile_rows == 1) return {};
    const NodeEmitter::Scope scope(nodes_);
    for (const NodeId loop : kernel_.row_loops) nodes_.Bind(loop, Int(0));
    for (const NodeId loop : loops_.rows) nodes_.Bind(loop, Int(0));
    nodes_.Bind(column_loop_, column);
    llvm::Value* right = nodes_.Address(product_.rhs);
    const std::array operands = {
        right, builder_.CreateSelect(builder_.CreateIsNull(Block(kSecondIsLeft)), right,
                                     nodes_.Address(product_.lhs))};
    llvm::Value* is_last =
        builder_.CreateICmpSGT(Plus(first_item, Block(kGroupStrips)), next.first_item);
    const auto [start, share, step] = next.of_first_item;
    llvm::Value* offset =
        builder_.CreateMul(builder_.CreateSub(first_item, next.first_item), share);
    std::vector<Prefetcher> prefetchers;
    for (int i = 0; i < std::ssize(operands); ++i) {
      const auto own = [&](PrefetcherPart part) {
        return nodes_.NumberValue(
            schedule_.blocks[int{kPrefetchers} + (i * kPrefetcherParts) + part]);
      };
      prefetchers.push_back(
          {builder_.CreateSelect(is_last, builder_.CreatePtrAdd(start, offset),
                                 builder_.CreatePtrAdd(operands[i], own(kPrefetchStart))),
           builder_.CreateSelect(is_last, share, own(kPrefetchShare)),
           builder_.CreateSelect(is_last, step, own(kPrefetchStep))});
      offset = builder_.CreateAdd(offset, builder_.CreateLShr(share, 1));
    }
    return prefetchers;
  }

  int WaysFor(int height) const { return height == schedule_.tile_rows ? schedule_.cpu().ways : 1; }

  void EmitTiles(const Strip& strip, TileKind kind) {
    const auto rows = std::span(strip.rows).first(kind.height);
    Values prefetchers = strip.prefetchers;
    EmitLoop(builder_, strip.columns, prefetchers, [&](llvm::Value* column) {
      llvm::Value* packed = packed_ == nullptr
                                ? nullptr
                                : builder_.CreateGEP(element_, packed_,
                                                     Times(Minus(column, strip.columns.begin),
                                                           nodes_.Turns(kernel_.row_loops[0])));
      if (schedule_.cpu().overlaps_panels) {
        column = EmitMax(builder_, Int(0),
                         EmitMin(builder_, column,
                                 Minus(nodes_.Turns(column_loop_), Int(schedule_.tile_columns))));
      }
      const Values sums =
          EmitSums({rows, column, packed, strip.prefetch_steps, kind.packs}, prefetchers);
      if (schedule_.cpu().finishes_tiles) return FinishTile(strip, column, sums);
      for (int i = 0; i < std::ssize(sums); ++i) {
        builder_.CreateAlignedStore(
            sums[i],
            VectorAt(element_, SumsAt(strip, Int(i / sum_vectors_), column), i % sum_vectors_),
            ElementAlignment());
      }
    });
  }

  Values EmitSums(const Tile& tile, Values& prefetchers) {
    const std::span<const Values> rows = tile.rows;
    const size_t sums = rows.size() * vectors_;
    const int ways = WaysFor(static_cast<int>(rows.size()));
    const NodeEmitter::Scope scope(nodes_);
    nodes_.Bind(column_loop_, tile.column);
    PrefetchEpilogue(rows);
    Values state(sums * ways, llvm::Constant::getNullValue(vector_));
    state.append(prefetchers);
    if (terms_ > 1) nodes_.Bind(kernel_.row_loops.back(), Int(0));
    nodes_.EmitNest({kernel_.row_loops.begin(),
                     std::ranges::find(kernel_.row_loops, DepthLoop(kernel_, product_))},
                    state, [&] { EmitInnerLoops(tile, state); });
    prefetchers.assign(state.end() - prefetchers.size(), state.end());
    for (size_t i = sums; i < sums * ways; ++i)
      state[i % sums] = nodes_.Combine(product_.sum, state[i % sums], state[i]);
    state.resize(sums);
    return schedule_.cpu().sums_pairs ? AddPairs(state) : state;
  }

  // Gives each row's columns one lane each.
  Values AddPairs(const Values& sums) {
    Values added;
    for (size_t row = 0; row < sums.size(); row += vectors_) {
      for (int v = 0; v < vectors_; v += 2) {
        const auto lanes = [&](int first) {
          return builder_.CreateShuffleVector(sums[row + v],
                                              sums[row + std::min(v + 1, vectors_ - 1)],
                                              llvm::createStrideMask(first, 2, lanes_));
        };
        llvm::Value* evens = lanes(0);
        added.push_back(nodes_.Combine(product_.sum, evens, lanes(1)));
      }
    }
    return added;
  }

  void FinishTile(const Strip& strip, llvm::Value* column, const Values& sums) {
    const std::vector<NodeId> sinks = Stages(kernel_, 0, 0).final_sinks;
    Values firsts;
    Values masks(sum_vectors_);
    for (int v = 0; v < sum_vectors_; ++v) {
      firsts.push_back(Plus(column, Int(int64_t{v} * lanes_)));
      if (schedule_.cpu().tail_lanes > 0)
        masks[v] = nodes_.MaskBelow(firsts[v], strip.columns.end, lanes_);
    }
    for (int i = 0; i < std::ssize(sums) / sum_vectors_; ++i) {
      EmitIf(builder_,
             i == 0 ? builder_.getTrue() : builder_.CreateICmpSLT(Int(i), strip.row_count), [&] {
               const NodeEmitter::Scope row_scope(nodes_);
               nodes_.BindAll(loops_.rows, strip.rows[i]);
               nodes_.Hoist();
               for (int v = 0; v < sum_vectors_; ++v) {
                 const NodeEmitter::Scope scope(nodes_);
                 nodes_.BindVector(column_loop_, firsts[v], lanes_, masks[v]);
                 nodes_.Bind(product_.sum, sums[(i * sum_vectors_) + v]);
                 nodes_.EmitSinks(sinks);
               }
             });
    }
  }

  // A strip's rows lie too far apart in memory for the hardware to foresee.
  void PrefetchEpilogue(std::span<const Values> rows) {
    for (const Values& row : rows) {
      const NodeEmitter::Scope scope(nodes_);
      nodes_.BindAll(loops_.rows, row);
      for (const NodeId id : streams_) {
        const int bytes = schedule_.tile_columns * ByteWidth(kernel_[id].dtype);
        llvm::Value* first = nodes_.Address(id);
        for (int byte = 0; byte < bytes; byte += kCacheLineBytes)
          EmitPrefetch(builder_, builder_.CreatePtrAdd(first, Int(byte)), CacheLevel::kFirst);
      }
    }
  }

  // `state` holds the sums, and then the prefetchers.
  void EmitInnerLoops(const Tile& tile, Values& state) {
    const std::span<const Values> rows = tile.rows;
    const NodeId loop = DepthLoop(kernel_, product_);
    const size_t sums = rows.size() * vectors_;
    const int ways = WaysFor(static_cast<int>(rows.size()));
    const NodeEmitter::Scope scope(nodes_);
    nodes_.Bind(loop, Int(0));
    Values lhs;
    for (const Values& row : rows) {
      const NodeEmitter::Scope row_scope(nodes_);
      nodes_.BindAll(loops_.rows, row);
      lhs.push_back(nodes_.Address(product_.lhs));
    }
    // All rows share one offset, so that each step advances it and the panel's pointer alone.
    const size_t carried = state.size();
    const bool reads_stack = tile.packed != nullptr && !tile.packs;
    state.append({Int(0), reads_stack ? tile.packed : nodes_.Address(product_.rhs)});
    if (tile.packs) state.push_back(tile.packed);
    const auto stride = [&](NodeId load) {
      return nodes_.NumberValue(*kernel_.StrideAlong(kernel_[load].operands[0], loop));
    };
    const auto emit_steps = [&](int count) {
      llvm::Value*& along = state[carried];
      llvm::Value*& panel = state[carried + 1];
      for (int step = 0; step < count; ++step) {
        if (step > 0 && ways == 1) Settle(std::span(state).first(sums));
        const Values weights = LoadWeights(panel, reads_stack);
        if (tile.packs) StoreWeights(weights, state.back());
        EmitStep(lhs, along, weights, std::span(state).subspan(step % ways * sums));
        along = Plus(along, stride(product_.lhs));
        panel = builder_.CreateGEP(TypeOf(product_.rhs), panel,
                                   terms_ == 1 && !reads_stack
                                       ? stride(product_.rhs)
                                       : Int(int64_t{schedule_.tile_columns} * terms_));
      }
    };
    llvm::Value* depth = nodes_.Turns(loop);
    // Short tiles, and those that pack, are too few to be worth the code.
    const int unroll = std::ssize(rows) == schedule_.tile_rows && !tile.packs ? kDepthUnroll : 1;
    llvm::Value* whole = builder_.CreateAnd(depth, -unroll);
    const auto prefetchers = std::span(state).first(carried).subspan(sums * ways);
    EmitLoop(builder_, {Int(0), whole, unroll, unroll > 1}, state, [&](llvm::Value*) {
      for (int i = 0; i < std::ssize(prefetchers); ++i) {
        EmitPrefetch(builder_, prefetchers[i], CacheLevel::kSecond);
        llvm::Value* step = builder_.CreateUDiv(tile.prefetch_steps[i], Int(kDepthUnroll / unroll));
        prefetchers[i] = builder_.CreatePtrAdd(prefetchers[i], step);
      }
      emit_steps(unroll);
    });
    if (unroll > 1) {
      EmitLoop(builder_, {whole, depth, 1, true}, state, [&](llvm::Value*) { emit_steps(1); });
    }
    state.resize(carried);
  }

  // Emits no instruction, but the sums must be complete here and no load may move above it. Left to
  // itself, LLVM loads ahead into registers that it does not have.
  void Settle(std::span<llvm::Value*> sums) {
    const std::string output = nodes_.target().IsX86() ? "=v," : "=w,";
    std::string outputs;
    std::string inputs;
    for (size_t i = 0; i < sums.size(); ++i) {
      outputs += output;
      inputs += std::to_string(i) + ",";
    }
    const std::vector<llvm::Type*> types(sums.size(), vector_);
    llvm::Type* result =
        sums.size() == 1 ? vector_ : llvm::StructType::get(builder_.getContext(), types);
    auto* barrier = llvm::InlineAsm::get(llvm::FunctionType::get(result, types, false), "",
                                         outputs + inputs + "~{memory}", /*hasSideEffects=*/true);
    llvm::Value* settled = builder_.CreateCall(barrier, {sums.data(), sums.size()});
    for (unsigned i = 0; i < sums.size(); ++i) {
      sums[i] = sums.size() == 1 ? settled : builder_.CreateExtractValue(settled, i);
    }
  }

  // One row of a panel.
  Values LoadWeights(llvm::Value* panel, bool is_on_stack) {
    Values weights;
    for (int v = 0; v < vectors_; ++v) {
      weights.push_back(multiplier_.LoadRight(
          is_on_stack ? builder_.CreateConstGEP1_32(vector_, panel, v)
                      : VectorAt(TypeOf(product_.rhs), panel,
                                 v * TermsPerLane(kernel_[product_.lhs].dtype))));
    }
    return weights;
  }

  void StoreWeights(const Values& weights, llvm::Value*& packed) {
    for (llvm::Value* vector : weights) {
      builder_.CreateStore(vector, packed);
      packed = builder_.CreateConstGEP1_32(vector_, packed, 1);
    }
  }

  void EmitStep(const Values& lhs, llvm::Value* along, const Values& weights,
                std::span<llvm::Value*> sums) {
    for (size_t i = 0; i < lhs.size(); ++i) {
      llvm::Value* address = builder_.CreateGEP(TypeOf(product_.lhs), lhs[i], along);
      llvm::Value* input = schedule_.cpu().sums_pairs ? multiplier_.LoadLeftPair(address)
                                                      : multiplier_.LoadLeft(address);
      for (int v = 0; v < vectors_; ++v) {
        llvm::Value*& sum = sums[(i * vectors_) + v];
        sum = multiplier_.MultiplyAdd(input, weights[v], sum);
      }
    }
  }

  void EmitEpilogue(const Strip& strip) {
    const std::vector<NodeId> sinks = Stages(kernel_, 0, 0).final_sinks;
    const int lanes = schedule_.lanes;
    const bool has_tail = schedule_.cpu().tail_lanes > 0;
    llvm::Value* end = strip.columns.end;
    llvm::Value* whole_end = has_tail ? builder_.CreateAnd(end, -int64_t{lanes}) : end;

    Values row = strip.rows[0];
    EmitLoop(builder_, {Int(0), strip.row_count}, row, [&](llvm::Value* i) {
      const NodeEmitter::Scope row_scope(nodes_);
      nodes_.BindAll(loops_.rows, row);
      nodes_.Hoist();
      const auto emit_vector = [&](llvm::Value* column, llvm::Value* mask) {
        const NodeEmitter::Scope scope(nodes_);
        nodes_.BindVector(column_loop_, column, lanes, mask);
        nodes_.Bind(product_.sum,
                    builder_.CreateAlignedLoad(nodes_.elementwise().RegisterType(dtype_, lanes),
                                               SumsAt(strip, i, column), ElementAlignment()));
        nodes_.EmitSinks(sinks);
      };
      EmitLoop(builder_, {strip.columns.begin, whole_end, lanes, has_tail},
               [&](llvm::Value* column) { emit_vector(column, nullptr); });
      if (has_tail) {
        EmitIf(builder_, builder_.CreateICmpSLT(whole_end, end),
               [&] { emit_vector(whole_end, nodes_.MaskBelow(whole_end, end, lanes)); });
      }
      EmitIncrement(builder_, row, row_extents_);
    });
  }

  llvm::Value* Block(ProductBlock which) { return nodes_.NumberValue(schedule_.blocks[which]); }
  llvm::Value* Int(int64_t value) { return builder_.getInt64(value); }
  llvm::Value* Plus(llvm::Value* a, llvm::Value* b) { return builder_.CreateNSWAdd(a, b); }
  llvm::Value* Minus(llvm::Value* a, llvm::Value* b) { return builder_.CreateNSWSub(a, b); }
  llvm::Value* Times(llvm::Value* a, llvm::Value* b) { return builder_.CreateNSWMul(a, b); }

  llvm::Value* SumsAt(const Strip& strip, llvm::Value* row, llvm::Value* column) {
    llvm::Value* top = builder_.CreateGEP(element_, strip_, Minus(column, strip.columns.begin));
    return builder_.CreateGEP(element_, top, Times(row, Int(kStripPitch)));
  }

  llvm::Value* VectorAt(llvm::Type* element, llvm::Value* address, int vector) {
    if (schedule_.cpu().overlaps_panels && vector > 0) {
      return builder_.CreateGEP(element, address,
                                EmitMin(builder_, Int(int64_t{vector} * lanes_),
                                        Minus(nodes_.Turns(column_loop_), Int(lanes_))));
    }
    return builder_.CreateConstGEP1_32(element, address, vector * lanes_);
  }

  llvm::Type* TypeOf(NodeId load) {
    return nodes_.elementwise().MemoryType(kernel_[load].dtype, 1);
  }

  llvm::Align ElementAlignment() const { return llvm::Align(ByteWidth(dtype_)); }

  Builder& builder_;
  const Kernel& kernel_;
  const Schedule& schedule_;
  NodeEmitter& nodes_;
  Product product_;
  DType dtype_;
  llvm::Type* element_;
  MultiplyAddEmitter multiplier_;
  int terms_;  // That a lane sums at each step.
  int lanes_;  // Of one register. The epilogue has the schedule's.
  llvm::Type* vector_;
  int vectors_;      // In each row of the tile.
  int sum_vectors_;  // The same, once pairs are added up.
  int short_rows_;   // 0 if all tiles are tall.
  ProductLoops loops_;
  std::vector<NodeId> streams_;
  NodeId column_loop_;
  Values row_extents_;
  llvm::Value* strip_;             // On the stack.
  llvm::Value* packed_ = nullptr;  // Likewise, if it packs.
};

}  // namespace

void EmitProduct(Builder& builder, const Kernel& kernel, NodeEmitter& nodes, const LoopRange& items,
                 llvm::Value* lookahead) {
  ProductEmitter(builder, kernel, nodes).Emit(items, lookahead);
}

}  // namespace frit::cpu
