#include <array>
#include <vector>

#include "codegen/backends/gpu/emitters.h"
#include "codegen/backends/gpu/schedule.h"

namespace frit::gpu {
namespace {

// A block takes one tile of the last two outer loops. Its threads run along the first of those to
// bring the transposed loads into shared memory, and along the second for all the rest.
class TransposeEmitter {
 public:
  TransposeEmitter(Builder& builder, const Kernel& kernel, NodeEmitter& nodes, ThreadBlock& block)
      : builder_(builder),
        kernel_(kernel),
        nodes_(nodes),
        block_(block),
        loops_{kernel.outer_loops.end()[-2], kernel.outer_loops.back()},
        sides_{kernel.schedule.tile_rows, kernel.schedule.tile_columns},
        loads_(TransposedLoads(kernel)) {}

  void Emit() {
    BindTile();
    for (const NodeId load : loads_) {
      tiles_.push_back(block_.SharedArray(ElementOf(load), int64_t{sides_[1]} * Pitch()));
    }
    FillTiles();
    block_.Barrier();
    nodes_.Hoist();
    const std::vector<NodeId> sinks = kernel_.Sinks();
    EmitLoop(builder_,
             {block_.thread(), builder_.getInt64(Elements()), kernel_.schedule.gpu().block_threads},
             [&](llvm::Value* element) { EmitElement(Divide(element, 1), sinks); });
  }

 private:
  using Point = std::array<llvm::Value*, 2>;  // Within the tile.

  int Elements() const { return sides_[0] * sides_[1]; }
  // Odd, so that neither direction has two threads meet at one bank.
  int Pitch() const { return sides_[0] + 1; }
  llvm::Type* ElementOf(NodeId load) {
    return nodes_.elementwise().MemoryType(kernel_[load].dtype, 1);
  }

  void BindTile() {
    Values extents = nodes_.Extents(kernel_.outer_loops);
    const size_t others = extents.size() - 2;
    for (size_t i = 0; i < 2; ++i) {
      extents[others + i] =
          EmitCeilDiv(builder_, extents[others + i], builder_.getInt64(sides_[i]));
    }
    const Values position = EmitCoordinates(builder_, block_.number(), extents);
    nodes_.BindAll(std::span(kernel_.outer_loops).first(others), position);
    for (size_t i = 0; i < 2; ++i) {
      origin_[i] = builder_.CreateNSWMul(position[others + i], builder_.getInt64(sides_[i]));
    }
  }

  // Consecutive elements are neighbours along the axis `fast`.
  Point Divide(llvm::Value* element, int fast) {
    Point point{};
    point[fast] = builder_.CreateAnd(element, sides_[fast] - 1);
    point[1 - fast] = builder_.CreateLShr(element, llvm::Log2_32(sides_[fast]));
    return point;
  }

  // Past the edge, it binds the tile's first point. Returns whether the point exists.
  llvm::Value* BindPoint(const Point& point) {
    llvm::Value* exists = builder_.getTrue();
    for (size_t i = 0; i < 2; ++i) {
      llvm::Value* position = builder_.CreateNSWAdd(origin_[i], point[i]);
      llvm::Value* is_inside = builder_.CreateICmpSLT(position, nodes_.Turns(loops_[i]));
      nodes_.Bind(loops_[i], builder_.CreateSelect(is_inside, position, origin_[i]));
      exists = builder_.CreateAnd(is_inside, exists);
    }
    return exists;
  }

  llvm::Value* Place(size_t load, const Point& point) {
    llvm::Value* line = builder_.CreateNSWMul(point[1], builder_.getInt64(Pitch()));
    return builder_.CreateGEP(ElementOf(loads_[load]), tiles_[load],
                              builder_.CreateNSWAdd(line, point[0]));
  }

  // With no branch between them, a thread's loads are all in flight at once.
  void FillTiles() {
    std::vector<std::pair<llvm::Value*, llvm::Value*>> values_and_places;
    for (int first = 0; first < Elements(); first += kernel_.schedule.gpu().block_threads) {
      const NodeEmitter::Scope scope(nodes_);
      const Point point =
          Divide(builder_.CreateNSWAdd(block_.thread(), builder_.getInt64(first)), 0);
      BindPoint(point);
      for (size_t i = 0; i < loads_.size(); ++i) {
        values_and_places.emplace_back(
            nodes_.elementwise().ToMemory(nodes_.Get(loads_[i]), kernel_[loads_[i]].dtype),
            Place(i, point));
      }
    }
    for (const auto& [value, place] : values_and_places) builder_.CreateStore(value, place);
  }

  void EmitElement(const Point& point, std::span<const NodeId> sinks) {
    const NodeEmitter::Scope scope(nodes_);
    EmitIf(builder_, BindPoint(point), [&] {
      for (size_t i = 0; i < loads_.size(); ++i) {
        llvm::Value* value = builder_.CreateLoad(ElementOf(loads_[i]), Place(i, point));
        nodes_.Bind(loads_[i], nodes_.elementwise().FromMemory(value, kernel_[loads_[i]].dtype));
      }
      nodes_.EmitSinks(sinks);
    });
  }

  Builder& builder_;
  const Kernel& kernel_;
  NodeEmitter& nodes_;
  ThreadBlock& block_;
  std::array<NodeId, 2> loops_;
  std::array<int, 2> sides_;
  std::vector<NodeId> loads_;
  Values tiles_;  // By load.
  Point origin_{};
};

}  // namespace

void EmitTranspose(Builder& builder, const Kernel& kernel, NodeEmitter& nodes, ThreadBlock& block) {
  TransposeEmitter(builder, kernel, nodes, block).Emit();
}

}  // namespace frit::gpu
