#include "codegen/backends/gpu/attention_tiles.h"

#include <algorithm>
#include <array>

#include "codegen/backends/gpu/matrix_instructions.h"
#include "codegen/backends/gpu/schedule.h"

namespace frit::gpu {

AttentionTiles::AttentionTiles(Builder& builder, const Kernel& kernel, const Attention& attention,
                               NodeEmitter& nodes, ThreadBlock& block)
    : builder_(builder),
      kernel_(kernel),
      attention_(attention),
      nodes_(nodes),
      block_(block),
      dtype_(kernel[attention.scores[0].query].dtype),
      chunk_(kChunkBytes / ByteWidth(dtype_)) {
  const Schedule& schedule = kernel.schedule;
  const int keys = KeysPerTile(kernel, attention);
  for (const Attention::Score& score : attention.scores) {
    factors_.push_back({MakeTile(score.query, schedule.tile_rows, schedule.tile_depth, 1),
                        MakeTile(score.key, keys, schedule.tile_depth, 2)});
  }
  if (attention.HasValues())
    all_values_ = MakeTile(attention.value, keys, schedule.tile_columns, 2);
}

AttentionTiles::Tile AttentionTiles::MakeTile(NodeId load, int lines, int width, int buffers) {
  return {load, lines, width,
          block_.SharedArray(nodes_.elementwise().MemoryType(dtype_, 1),
                             int64_t{buffers} * lines * (width + chunk_))};
}

// A tile has a power of two of keys.
AttentionTiles::Tile AttentionTiles::BufferFor(Tile both, llvm::Value* first) {
  both.memory = Place(both, builder_.CreateAnd(first, both.lines), builder_.getInt64(0));
  return both;
}

void AttentionTiles::Use(llvm::Value* first) {
  for (Factors& factors : factors_) factors.keys = BufferFor(factors.all_keys, first);
  if (attention_.HasValues()) values_ = BufferFor(all_values_, first);
}

// The offsets come last, so that they can be the instruction's own.
llvm::Value* AttentionTiles::Place(const Tile& tile, llvm::Value* line, llvm::Value* column,
                                   int line_offset, int column_offset) {
  const int64_t pitch = tile.width + chunk_;
  llvm::Type* element = nodes_.elementwise().MemoryType(dtype_, 1);
  llvm::Value* position =
      builder_.CreateNSWAdd(builder_.CreateNSWMul(line, builder_.getInt64(pitch)), column);
  return builder_.CreateConstGEP1_64(element, builder_.CreateGEP(element, tile.memory, position),
                                     (line_offset * pitch) + column_offset);
}

void AttentionTiles::ForEachShare(const Tile& tile, std::span<const NodeId> line_loops,
                                  Values& state,
                                  llvm::function_ref<void(llvm::Value*, llvm::Value*)> visit) {
  const bool runs_down = kernel_.HasUnitStride(kernel_[tile.load], line_loops.back());
  const int vectors = tile.width / LanesOf(tile);
  const LoopRange range{block_.thread(), builder_.getInt64(int64_t{tile.lines} * vectors),
                        kernel_.schedule.gpu().block_threads, true};
  EmitLoop(builder_, range, state, [&](llvm::Value* position) {
    llvm::Value* fast_extent = builder_.getInt64(runs_down ? tile.lines : vectors);
    const Values point = EmitCoordinates(builder_, position, std::array{fast_extent, fast_extent});
    visit(point[runs_down ? 1 : 0],
          builder_.CreateNSWMul(point[runs_down ? 0 : 1], builder_.getInt64(LanesOf(tile))));
  });
}

void AttentionTiles::Load(const Tile& tile, std::span<const NodeId> line_loops, llvm::Value* first,
                          NodeId across) {
  const int lanes = LanesOf(tile);
  const Values extents = nodes_.Extents(line_loops);
  Values no_state;
  ForEachShare(tile, line_loops, no_state, [&](llvm::Value* line, llvm::Value* column) {
    const NodeEmitter::Scope scope(nodes_);
    llvm::Value* source_line = builder_.CreateNSWAdd(first, line);
    llvm::Value* exists =
        builder_.CreateAnd(builder_.CreateICmpSLT(source_line, EmitProductOf(builder_, extents)),
                           builder_.CreateICmpSLT(column, nodes_.Turns(across)));
    // An address may depend on other loads, which must stay in bounds too.
    llvm::Value* zero = builder_.getInt64(0);
    nodes_.BindAll(
        line_loops,
        EmitCoordinates(builder_, builder_.CreateSelect(exists, source_line, zero), extents));
    nodes_.BindVector(across, builder_.CreateSelect(exists, column, zero), lanes);
    llvm::Value* address = nodes_.Address(tile.load);
    if (const int bytes = lanes * ByteWidth(dtype_); bytes >= 4) {
      EmitAsynchronousCopy(
          builder_, builder_.CreatePtrToInt(Place(tile, line, column), builder_.getInt32Ty()),
          address, exists, bytes);
      return;
    }
    llvm::Type* element = nodes_.elementwise().MemoryType(dtype_, 1);
    builder_.CreateStore(builder_.CreateLoad(element, nodes_.OrZeros(exists, address)),
                         Place(tile, line, column));
  });
}

void AttentionTiles::LoadQueries(llvm::Value* first) {
  for (const Factors& factors : factors_)
    Load(factors.queries, ProductLoops(kernel_).rows, first, attention_.depth);
}

void AttentionTiles::LoadKeysAndValues(llvm::Value* first) {
  for (const Factors& factors : factors_)
    Load(BufferFor(factors.all_keys, first), kernel_.row_loops, first, attention_.depth);
  if (attention_.HasValues())
    Load(BufferFor(all_values_, first), kernel_.row_loops, first, kernel_.outer_loops.back());
}

void AttentionTiles::AwaitLoads() { EmitPtx(builder_, "cp.async.wait_all;", "~{memory}"); }

// Adding one to an exponent of all ones carries into the sign.
llvm::Value* AttentionTiles::AreOwnValuesFinite() {
  if (!attention_.HasValues()) return builder_.getTrue();
  const uint32_t signs = dtype_ == DType::kFloat32 ? 0x80000000 : 0x80008000;
  const uint32_t units = dtype_ == DType::kFloat32
                             ? 0x00800000
                             : (dtype_ == DType::kFloat16 ? 0x04000400 : 0x00800080);
  const int bytes = LanesOf(values_) * ByteWidth(dtype_);
  auto* type = llvm::FixedVectorType::get(builder_.getIntNTy(8 * std::min(bytes, 4)),
                                          std::max(bytes / 4, 1));
  Values carries = {builder_.getInt32(0)};
  ForEachShare(values_, kernel_.row_loops, carries, [&](llvm::Value* line, llvm::Value* column) {
    llvm::Value* words =
        builder_.CreateAlignedLoad(type, Place(values_, line, column), llvm::Align(bytes));
    for (unsigned i = 0; i < type->getNumElements(); ++i) {
      llvm::Value* word =
          builder_.CreateZExt(builder_.CreateExtractElement(words, i), builder_.getInt32Ty());
      carries[0] = builder_.CreateOr(
          carries[0],
          builder_.CreateAdd(builder_.CreateAnd(word, signs - units), builder_.getInt32(units)));
    }
  });
  return builder_.CreateIsNull(builder_.CreateAnd(carries[0], signs));
}

Values AttentionTiles::ReadMatrices(llvm::Value* place, bool transposes) {
  Values words =
      EmitLoadMatrices(builder_, builder_.CreatePtrToInt(place, builder_.getInt32Ty()), transposes);
  for (llvm::Value*& word : words)
    word = dtype_ == DType::kFloat32 ? EmitToTf32(builder_, word) : word;
  return words;
}

llvm::Value* AttentionTiles::ReadFloats(llvm::Value* place, int count) {
  return builder_.CreateAlignedLoad(nodes_.elementwise().RegisterType(dtype_, count), place,
                                    llvm::Align(sizeof(float) * count));
}

llvm::Value* AttentionTiles::MultiplyAdd(llvm::Value* a, llvm::Value* b, llvm::Value* sum) {
  return nodes_.elementwise().Emit(ir::Opcode::kFma, dtype_, dtype_, std::array{a, b, sum});
}

Values AttentionTiles::Scores(size_t product) {
  const Factors& factors = factors_[product];
  Values scores(factors.keys.lines / 2, llvm::Constant::getNullValue(builder_.getFloatTy()));
  kernel_.schedule.gpu().tensor_cores ? ScoreOnTensorCores(factors, scores)
                                      : ScoreInRegisters(factors, scores);
  return scores;
}

void AttentionTiles::AddWeightedValues(const Values& weights, std::span<llvm::Value*> sums) {
  if (!kernel_.schedule.gpu().tensor_cores) return WeighInRegisters(weights, sums);
  dtype_ == DType::kFloat32 ? WeighInTf32(weights, sums) : WeighOnTensorCores(weights, sums);
}

void AttentionTiles::ScoreOnTensorCores(const Factors& factors, Values& scores) {
  llvm::Value* query = builder_.CreateNSWAdd(block_.ThreadBits(5, 2, 16), block_.ThreadBits(0, 4));
  llvm::Value* key = builder_.CreateNSWAdd(block_.ThreadBits(4, 1, 8), block_.ThreadBits(0, 3));
  for (int depth = 0; depth < factors.queries.width; depth += 2 * chunk_) {
    const Values rows = ReadMatrices(
        Place(factors.queries, query, block_.ThreadBits(4, 1, chunk_), 0, depth), false);
    for (int first = 0; first < factors.keys.lines; first += 16) {
      const Values columns = ReadMatrices(
          Place(factors.keys, key, block_.ThreadBits(3, 1, chunk_), first, depth), false);
      for (size_t half = 0; half < 2; ++half) {
        EmitMatrixProduct(builder_, dtype_, rows, std::span(columns).subspan(2 * half),
                          std::span(scores).subspan((first / 2) + (4 * half)));
      }
    }
  }
}

// The scores of 16 keys are just what a lane needs of the left factor.
void AttentionTiles::WeighOnTensorCores(const Values& weights, std::span<llvm::Value*> sums) {
  for (int first = 0; first < values_.lines; first += 16) {
    Values rows;
    for (int i = first / 2; i < (first / 2) + 8; i += 2) {
      llvm::Value* pair = builder_.CreateInsertElement(builder_.CreateVectorSplat(2, weights[i]),
                                                       weights[i + 1], 1);
      rows.push_back(builder_.CreateBitCast(pair, builder_.getInt32Ty()));
    }
    for (int column = 0; column < values_.width; column += 16) {
      const Values columns = ReadMatrices(
          Place(values_, block_.ThreadBits(0, 4), block_.ThreadBits(4, 1, 8), first, column), true);
      for (size_t half = 0; half < 2; ++half) {
        EmitMatrixProduct(builder_, dtype_, rows, std::span(columns).subspan(2 * half),
                          sums.subspan((column / 2) + (4 * half)));
      }
    }
  }
}

// The instruction wants a lane's two keys four apart. It has neighbours, so it reads their values.
void AttentionTiles::WeighInTf32(const Values& weights, std::span<llvm::Value*> sums) {
  const auto rounded = [&](llvm::Value* number) {
    return EmitToTf32(builder_, builder_.CreateBitCast(number, builder_.getInt32Ty()));
  };
  for (int first = 0; first < values_.lines; first += 8) {
    Values rows;
    for (const int i : {0, 2, 1, 3}) rows.push_back(rounded(weights[(first / 2) + i]));
    for (int column = 0; column < values_.width; column += 8) {
      Values columns;
      for (const int key : {first, first + 1}) {
        columns.push_back(rounded(ReadFloats(
            Place(values_, block_.ThreadBits(0, 2, 2), block_.ThreadBits(2, 3), key, column), 1)));
      }
      EmitMatrixProduct(builder_, dtype_, rows, columns, sums.subspan(column / 2));
    }
  }
}

void AttentionTiles::ScoreInRegisters(const Factors& factors, Values& scores) {
  llvm::Value* query = builder_.CreateNSWAdd(block_.ThreadBits(5, 2, 16), block_.ThreadBits(2, 3));
  const LoopRange range{builder_.getInt64(0), builder_.getInt64(factors.queries.width), chunk_};
  EmitLoop(builder_, range, scores, [&](llvm::Value* depth) {
    const std::array rows = {ReadFloats(Place(factors.queries, query, depth), chunk_),
                             ReadFloats(Place(factors.queries, query, depth, 8), chunk_)};
    for (int i = 0; i < factors.keys.lines / 4; ++i) {
      llvm::Value* key = ReadFloats(
          Place(factors.keys, block_.ThreadBits(0, 2, 2), depth, (i / 2 * 8) + (i % 2)), chunk_);
      for (int row = 0; row < 2; ++row) {
        llvm::Value*& score = scores[(i / 2 * 4) + (2 * row) + (i % 2)];
        for (int k = 0; k < chunk_; ++k) {
          score = MultiplyAdd(builder_.CreateExtractElement(rows[row], k),
                              builder_.CreateExtractElement(key, k), score);
        }
      }
    }
  });
}

// Four lanes hold a query's weights between them. Each takes its own first, and then each other's.
void AttentionTiles::WeighInRegisters(const Values& weights, std::span<llvm::Value*> sums) {
  llvm::Value* column = block_.ThreadBits(0, 2, 2);
  for (int distance = 0; distance < 4; ++distance) {
    llvm::Value* key = builder_.CreateXor(column, uint64_t{2} * distance);
    for (int i = 0; i < values_.lines / 4; ++i) {
      std::array rows = {weights[(i / 2 * 4) + (i % 2)], weights[(i / 2 * 4) + (i % 2) + 2]};
      for (llvm::Value*& weight : rows)
        weight = distance == 0 ? weight : block_.ExchangeInWarp(weight, distance);
      for (int run = 0; run < values_.width / 8; ++run) {
        llvm::Value* pair =
            ReadFloats(Place(values_, key, column, (i / 2 * 8) + (i % 2), 8 * run), 2);
        for (int j = 0; j < 4; ++j) {
          llvm::Value*& sum = sums[(4 * run) + j];
          sum = MultiplyAdd(rows[j / 2], builder_.CreateExtractElement(pair, j % 2), sum);
        }
      }
    }
  }
}

}  // namespace frit::gpu
