#include "codegen/backends/gpu/tile_loader.h"

#include <algorithm>

#include "codegen/backends/gpu/schedule.h"

namespace frit::gpu {
namespace {

// Only a sector's worth of threads go down a column of the slab, and its rows are padded by one
// vector, so that their stores spread over the banks.
constexpr int kDepthRun = 8;

}  // namespace

TileLoader::TileLoader(const ProductTile& tile, NodeId load)
    : builder_(tile.builder),
      factor_(tile, load, kFmaLoadLanes, kDepthRun),
      element_(tile.nodes.elementwise().RegisterType(tile.kernel[load].dtype, 1)),
      pitch_(tile.side + kFmaLoadLanes),
      slab_(tile.block.SharedArray(element_, int64_t{pitch_} * tile.kernel.schedule.tile_depth)) {}

Values TileLoader::Fetch() {
  Values fetched;
  for (const FactorShares::Share& share : factor_.shares()) fetched.push_back(factor_.Load(share));
  factor_.NextSlab();
  return fetched;
}

void TileLoader::Publish(std::span<llvm::Value* const> fetched) {
  const int lanes = factor_.lanes();
  for (size_t i = 0; i < factor_.shares().size(); ++i) {
    llvm::Value* place = Place(factor_.shares()[i].point, factor_.shares()[i].depth);
    if (!factor_.along_depth() || lanes == 1) {
      builder_.CreateAlignedStore(fetched[i], place, Alignment(lanes));
      continue;
    }
    for (int lane = 0; lane < lanes; ++lane) {
      builder_.CreateStore(builder_.CreateExtractElement(fetched[i], lane),
                           builder_.CreateConstGEP1_32(element_, place, lane * pitch_));
    }
  }
}

llvm::Value* TileLoader::Read(llvm::Value* point, int depth, int lanes) {
  return builder_.CreateAlignedLoad(llvm::FixedVectorType::get(element_, lanes),
                                    Place(point, builder_.getInt64(depth)), Alignment(lanes));
}

llvm::Value* TileLoader::Place(llvm::Value* point, llvm::Value* depth) {
  return builder_.CreateGEP(element_, builder_.CreateGEP(element_, slab_, point),
                            builder_.CreateNSWMul(depth, builder_.getInt64(pitch_)));
}

llvm::Align TileLoader::Alignment(int lanes) const {
  return llvm::Align(std::min<int>(16, lanes * element_->getScalarSizeInBits() / 8));
}

}  // namespace frit::gpu
