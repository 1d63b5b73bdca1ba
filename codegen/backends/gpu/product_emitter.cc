#include <algorithm>
#include <array>

#include "codegen/backends/gpu/emitters.h"
#include "codegen/backends/gpu/tile_loader.h"

namespace frit::gpu {
namespace {

// A block's threads form a square.
constexpr int kThreadsPerSide = 16;
constexpr int kMaxRun = 4;

// A block takes one square tile of the result, and each thread a few runs of its rows by a few runs
// of its columns, in registers. Runs are one vector long and a thread's runs lie far apart, so that
// a warp's reads of shared memory never collide.
class ProductEmitter {
 public:
  explicit ProductEmitter(const ProductTile& tile)
      : tile_(tile),
        builder_(tile.builder),
        schedule_(tile.kernel.schedule),
        nodes_(tile.nodes),
        block_(tile.block),
        dtype_(tile.kernel[tile.product.sum].dtype),
        run_(std::min(kMaxRun, tile.side / kThreadsPerSide)),
        runs_(tile.side / kThreadsPerSide / run_) {}

  void Emit() {
    const auto [down, across] = block_.DivideThread(kThreadsPerSide);
    row_ = builder_.CreateNSWMul(down, builder_.getInt64(run_));
    column_ = builder_.CreateNSWMul(across, builder_.getInt64(run_));

    TileLoader lhs(tile_, tile_.product.lhs);
    TileLoader rhs(tile_, tile_.product.rhs);
    Values sums = EmitDepthLoop(lhs, rhs);
    EmitEpilogue(builder_.CreateNSWAdd(tile_.first_row, row_),
                 builder_.CreateNSWAdd(tile_.first_column, column_), sums);
  }

 private:
  llvm::Value* RunStart(llvm::Value* first, int run) {
    return builder_.CreateNSWAdd(first, builder_.getInt64(int64_t{run} * run_ * kThreadsPerSide));
  }

  // Returns a vector for each of the thread's rows and each run of its columns.
  Values EmitDepthLoop(TileLoader& lhs, TileLoader& rhs) {
    const size_t sum_count = size_t{1} * run_ * runs_ * runs_;
    // The sums, and then what each operand has fetched.
    Values state(sum_count,
                 llvm::Constant::getNullValue(nodes_.elementwise().RegisterType(dtype_, run_)));
    state.append(lhs.Fetch());
    const size_t rhs_start = state.size();
    state.append(rhs.Fetch());

    EmitSlabLoop(tile_, lhs.factor(), rhs.factor(), state, [&] {
      lhs.Publish(std::span(state).subspan(sum_count));
      rhs.Publish(std::span(state).subspan(rhs_start));
      block_.Barrier();
      state.truncate(sum_count);
      state.append(lhs.Fetch());
      state.append(rhs.Fetch());
      for (int k = 0; k < schedule_.tile_depth; ++k) MultiplyAdd(lhs, rhs, k, state);
      block_.Barrier();
    });
    state.truncate(sum_count);
    return state;
  }

  void MultiplyAdd(TileLoader& lhs, TileLoader& rhs, int k, Values& sums) {
    Values columns;
    for (int run = 0; run < runs_; ++run)
      columns.push_back(rhs.Read(RunStart(column_, run), k, run_));
    llvm::Value** sum = sums.begin();
    for (int run = 0; run < runs_; ++run) {
      llvm::Value* rows = lhs.Read(RunStart(row_, run), k, run_);
      for (int i = 0; i < run_; ++i) {
        llvm::Value* row = builder_.CreateVectorSplat(run_, builder_.CreateExtractElement(rows, i));
        for (llvm::Value* column : columns) {
          *sum = nodes_.elementwise().Emit(ir::Opcode::kFma, dtype_, dtype_,
                                           std::array{row, column, *sum});
          ++sum;
        }
      }
    }
  }

  // Registers cannot be indexed, so each turn takes the first row of sums and moves the rest up.
  // That keeps to one copy of the epilogue's code.
  void EmitEpilogue(llvm::Value* first_row, llvm::Value* first_column, Values& sums) {
    const LoopRange range{builder_.getInt64(0), builder_.getInt64(int64_t{run_} * runs_)};
    EmitLoop(builder_, range, sums, [&](llvm::Value* i) {
      llvm::Value* run = builder_.CreateAnd(i, -int64_t{run_});
      llvm::Value* row =
          builder_.CreateNSWAdd(builder_.CreateNSWAdd(first_row, builder_.CreateAnd(i, run_ - 1)),
                                builder_.CreateNSWMul(run, builder_.getInt64(kThreadsPerSide)));
      tile_.EmitForRow(row, [&] {
        for (int j = 0; j < runs_; ++j) EmitRun(RunStart(first_column, j), sums[j]);
      });
      std::rotate(sums.begin(), sums.begin() + runs_, sums.end());
    });
  }

  void EmitRun(llvm::Value* first, llvm::Value* sum) {
    for (int lane = 0; lane < run_; lane += schedule_.lanes) {
      llvm::Value* column = builder_.CreateNSWAdd(first, builder_.getInt64(lane));
      EmitIf(builder_, builder_.CreateICmpSLT(column, tile_.columns), [&] {
        const NodeEmitter::Scope scope(nodes_);
        nodes_.BindVector(tile_.loops.columns[0], column, schedule_.lanes);
        tile_.EmitEpilogue(schedule_.lanes == 1 ? builder_.CreateExtractElement(sum, lane) : sum);
      });
    }
  }

  const ProductTile& tile_;
  Builder& builder_;
  const Schedule& schedule_;
  NodeEmitter& nodes_;
  ThreadBlock& block_;
  DType dtype_;
  int run_;
  int runs_;  // In each direction.
  // Where this thread's first runs start, within the tile.
  llvm::Value* row_ = nullptr;
  llvm::Value* column_ = nullptr;
};

}  // namespace

void EmitProduct(Builder& builder, const Kernel& kernel, NodeEmitter& nodes, ThreadBlock& block) {
  const ProductTile tile(builder, kernel, nodes, block);
  if (kernel.schedule.gpu().tensor_cores) return EmitTensorCoreProduct(tile);
  ProductEmitter(tile).Emit();
}

}  // namespace frit::gpu
