#include <algorithm>
#include <array>

#include "codegen/gpu/emitters.h"
#include "codegen/gpu/tile_loader.h"
#include "codegen/kernel/product.h"
#include "codegen/kernel/stages.h"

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
  ProductEmitter(Builder& builder, const Kernel& kernel, NodeEmitter& nodes, ThreadBlock& block)
      : builder_(builder),
        kernel_(kernel),
        schedule_(kernel.schedule),
        nodes_(nodes),
        block_(block),
        product_(*FindProduct(kernel)),
        dtype_(kernel[product_.sum].dtype),
        loops_(kernel),
        side_(schedule_.tile_rows),
        run_(std::min(kMaxRun, side_ / kThreadsPerSide)),
        runs_(side_ / kThreadsPerSide / run_),
        rows_(EmitProductOf(builder, nodes.Extents(loops_.rows))),
        columns_(nodes.Extent(loops_.columns[0])) {}

  void Emit() {
    llvm::Value* side = builder_.getInt64(side_);
    Values extents = nodes_.Extents(loops_.batches);
    extents.push_back(EmitCeilDiv(builder_, rows_, side));
    extents.push_back(EmitCeilDiv(builder_, columns_, side));
    const Values position = EmitCoordinates(builder_, block_.number(), extents);
    nodes_.BindAll(loops_.batches, position);
    llvm::Value* first_row = builder_.CreateNSWMul(position[loops_.batches.size()], side);
    llvm::Value* first_column = builder_.CreateNSWMul(position.back(), side);
    const auto [down, across] = block_.DivideThread(kThreadsPerSide);
    row_ = builder_.CreateNSWMul(down, builder_.getInt64(run_));
    column_ = builder_.CreateNSWMul(across, builder_.getInt64(run_));

    TileLoader lhs(builder_, kernel_, nodes_, block_, product_.lhs, loops_.rows, first_row, side_);
    TileLoader rhs(builder_, kernel_, nodes_, block_, product_.rhs, loops_.columns, first_column,
                   side_);
    Values sums = EmitDepthLoop(lhs, rhs);
    EmitEpilogue(builder_.CreateNSWAdd(first_row, row_),
                 builder_.CreateNSWAdd(first_column, column_), sums);
  }

 private:
  llvm::Value* RunStart(llvm::Value* first, int run) {
    return builder_.CreateNSWAdd(first, builder_.getInt64(int64_t{run} * run_ * kThreadsPerSide));
  }

  // Returns a vector for each of the thread's rows and each run of its columns.
  Values EmitDepthLoop(TileLoader& lhs, TileLoader& rhs) {
    llvm::Value* zero = builder_.getInt64(0);
    const size_t sum_count = size_t{1} * run_ * runs_ * runs_;
    // The sums, and then what each operand has fetched.
    Values state(sum_count,
                 llvm::Constant::getNullValue(nodes_.elementwise().RegisterType(dtype_, run_)));
    state.append(lhs.Fetch(zero));
    const size_t rhs_start = state.size();
    state.append(rhs.Fetch(zero));

    const LoopRange range{zero, EmitProductOf(builder_, nodes_.Extents(kernel_.row_loops)),
                          schedule_.tile_depth};
    EmitLoop(builder_, range, state, [&](llvm::Value* depth) {
      lhs.Publish(std::span(state).subspan(sum_count));
      rhs.Publish(std::span(state).subspan(rhs_start));
      block_.Barrier();
      llvm::Value* next = builder_.CreateNSWAdd(depth, builder_.getInt64(schedule_.tile_depth));
      state.truncate(sum_count);
      state.append(lhs.Fetch(next));
      state.append(rhs.Fetch(next));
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
    const std::vector<NodeId> sinks = Stages(kernel_, 0, 0).final_sinks;
    const LoopRange range{builder_.getInt64(0), builder_.getInt64(int64_t{run_} * runs_)};
    EmitLoop(builder_, range, sums, [&](llvm::Value* i) {
      llvm::Value* run = builder_.CreateAnd(i, -int64_t{run_});
      llvm::Value* row =
          builder_.CreateNSWAdd(builder_.CreateNSWAdd(first_row, builder_.CreateAnd(i, run_ - 1)),
                                builder_.CreateNSWMul(run, builder_.getInt64(kThreadsPerSide)));
      EmitIf(builder_, builder_.CreateICmpSLT(row, rows_), [&] {
        const NodeEmitter::Scope scope(nodes_);
        nodes_.BindAll(loops_.rows, EmitCoordinates(builder_, row, nodes_.Extents(loops_.rows)));
        for (int j = 0; j < runs_; ++j) EmitRun(RunStart(first_column, j), sums[j], sinks);
      });
      std::rotate(sums.begin(), sums.begin() + runs_, sums.end());
    });
  }

  void EmitRun(llvm::Value* first, llvm::Value* sum, std::span<const NodeId> sinks) {
    for (int lane = 0; lane < run_; lane += schedule_.lanes) {
      llvm::Value* column = builder_.CreateNSWAdd(first, builder_.getInt64(lane));
      EmitIf(builder_, builder_.CreateICmpSLT(column, columns_), [&] {
        const NodeEmitter::Scope scope(nodes_);
        nodes_.BindVector(loops_.columns[0], column, schedule_.lanes);
        nodes_.Bind(product_.sum,
                    schedule_.lanes == 1 ? builder_.CreateExtractElement(sum, lane) : sum);
        nodes_.EmitSinks(sinks);
      });
    }
  }

  Builder& builder_;
  const Kernel& kernel_;
  const Schedule& schedule_;
  NodeEmitter& nodes_;
  ThreadBlock& block_;
  Product product_;
  DType dtype_;
  ProductLoops loops_;
  int side_;
  int run_;
  int runs_;  // In each direction.
  llvm::Value* rows_;
  llvm::Value* columns_;
  // Where this thread's first runs start, within the tile.
  llvm::Value* row_ = nullptr;
  llvm::Value* column_ = nullptr;
};

}  // namespace

void EmitProduct(Builder& builder, const Kernel& kernel, NodeEmitter& nodes, ThreadBlock& block) {
  ProductEmitter(builder, kernel, nodes, block).Emit();
}

}  // namespace frit::gpu
