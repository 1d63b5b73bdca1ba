#pragma once

#include <span>
#include <vector>

#include "codegen/backends/gpu/attention.h"
#include "codegen/backends/gpu/emitters.h"

namespace frit::gpu {

// A block's queries, keys and values in shared memory, and the products that a warp takes of
// them. Results are laid out as EmitMatrixProduct's sums are, whether or not they come from it: the
// warp has 16 queries, and each lane four values for every eight keys or columns.
class AttentionTiles {
 public:
  // The batch loops must be bound.
  AttentionTiles(Builder& builder, const Kernel& kernel, const Attention& attention,
                 NodeEmitter& nodes, ThreadBlock& block);

  // The whole block takes part in these. They only start to load: AwaitLoads and a barrier must
  // follow. What lies past an edge is zero. There are two buffers for keys and values, so that one
  // is filled while the other is read, and `first` says which.
  void LoadQueries(llvm::Value* first);
  void LoadKeysAndValues(llvm::Value* first);
  void AwaitLoads();

  // Chooses the keys and values that the functions below read.
  void Use(llvm::Value* first);
  // Of those that this thread has loaded, so it needs no barrier.
  llvm::Value* AreOwnValuesFinite();
  Values Scores(size_t product);
  // `weights` are in the values' type.
  void AddWeightedValues(const Values& weights, std::span<llvm::Value*> sums);

 private:
  // Lines are padded by a chunk, so that eight of them at one column fill all the banks.
  struct Tile {
    NodeId load;
    int lines;
    int width;
    llvm::Value* memory;
  };

  // Of one of the attention's scores.
  struct Factors {
    Tile queries;
    Tile all_keys;
    Tile keys;  // Those in use.
  };

  Tile MakeTile(NodeId load, int lines, int width, int buffers);
  Tile BufferFor(Tile both, llvm::Value* first);
  int LanesOf(const Tile& tile) const { return kernel_[tile.load].aligned ? chunk_ : 1; }
  // Visits the vectors that this thread loads. See EmitLoop for `state`.
  void ForEachShare(const Tile& tile, std::span<const NodeId> line_loops, Values& state,
                    llvm::function_ref<void(llvm::Value* line, llvm::Value* column)> visit);
  llvm::Value* Place(const Tile& tile, llvm::Value* line, llvm::Value* column, int line_offset = 0,
                     int column_offset = 0);
  void Load(const Tile& tile, std::span<const NodeId> line_loops, llvm::Value* first,
            NodeId across);
  Values ReadMatrices(llvm::Value* place, bool transposes);
  llvm::Value* ReadFloats(llvm::Value* place, int count);
  llvm::Value* MultiplyAdd(llvm::Value* a, llvm::Value* b, llvm::Value* sum);

  void ScoreOnTensorCores(const Factors& factors, Values& scores);
  void ScoreInRegisters(const Factors& factors, Values& scores);
  void WeighInTf32(const Values& weights, std::span<llvm::Value*> sums);
  void WeighOnTensorCores(const Values& weights, std::span<llvm::Value*> sums);
  void WeighInRegisters(const Values& weights, std::span<llvm::Value*> sums);

  Builder& builder_;
  const Kernel& kernel_;
  const Attention& attention_;
  NodeEmitter& nodes_;
  ThreadBlock& block_;
  DType dtype_;
  int chunk_;  // The elements in 16 bytes.
  std::vector<Factors> factors_;
  Tile all_values_{};
  Tile values_{};
};

}  // namespace frit::gpu
