#include "codegen/backends/emit/shuffled_access.h"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "llvm/Analysis/VectorUtils.h"

namespace frit {
namespace {

using Picks = llvm::SmallVector<int, 64>;

// In elements from the lowest.
int PlaceOf(const ShuffledAccess& access, int lane) {
  return std::abs(access.stride) * (access.stride > 0 ? lane : access.lanes - 1 - lane);
}

// The lanes at their places in memory, with zeros between them.
llvm::Value* Spread(Builder& builder, const ShuffledAccess& access, llvm::Value* vector) {
  Picks picks(static_cast<size_t>(access.lanes) * std::abs(access.stride), access.lanes);
  for (int lane = 0; lane < access.lanes; ++lane) picks[PlaceOf(access, lane)] = lane;
  return builder.CreateShuffleVector(vector, llvm::Constant::getNullValue(vector->getType()),
                                     picks);
}

llvm::Value* SpreadMask(Builder& builder, const ShuffledAccess& access) {
  llvm::Value* all = builder.CreateVectorSplat(access.lanes, builder.getTrue());
  return Spread(builder, access, access.mask != nullptr ? access.mask : all);
}

llvm::Align AlignmentOf(llvm::Type* element) {
  return llvm::Align(element->getScalarSizeInBits() / 8);
}

}  // namespace

bool ShuffledAccess::Pays(int lanes, int stride, bool needs_mask, const Target& target) {
  return stride != 0 && target.kind == DeviceKind::kCpu && lanes >= 2 * std::abs(stride) &&
         std::has_single_bit<unsigned>(lanes) && (!needs_mask || target.HasMaskedMoves());
}

llvm::Value* ShuffledAccess::Lowest(Builder& builder, llvm::Value* first) const {
  return builder.CreateGEP(element, first, builder.getInt64(-PlaceOf(*this, 0)));
}

llvm::Value* ShuffledAccess::Load(Builder& builder, llvm::Value* lowest) const {
  const int vectors = std::abs(stride);
  Picks picks;
  for (int lane = 0; lane < lanes; ++lane) picks.push_back(PlaceOf(*this, lane));
  if (mask != nullptr) {
    auto* type = llvm::FixedVectorType::get(element, lanes * vectors);
    return builder.CreateShuffleVector(
        builder.CreateMaskedLoad(type, lowest, AlignmentOf(element), SpreadMask(builder, *this),
                                 llvm::Constant::getNullValue(type)),
        picks);
  }
  // The last vector ends with the last lane, so that nothing beyond that is read.
  const int overlap = vectors - 1;
  Values parts;
  for (int i = 0; i < vectors; ++i) {
    const int start = (i * lanes) - (i + 1 == vectors ? overlap : 0);
    parts.push_back(builder.CreateAlignedLoad(llvm::FixedVectorType::get(element, lanes),
                                              builder.CreateConstGEP1_32(element, lowest, start),
                                              AlignmentOf(element)));
  }
  for (int& pick : picks) pick += pick >= overlap * lanes ? overlap : 0;
  return builder.CreateShuffleVector(
      vectors == 1 ? parts[0] : llvm::concatenateVectors(builder, parts), picks);
}

void ShuffledAccess::Store(Builder& builder, llvm::Value* value, llvm::Value* lowest) const {
  llvm::Value* spread = Spread(builder, *this, value);
  if (mask == nullptr && stride == -1) {
    builder.CreateAlignedStore(spread, lowest, AlignmentOf(element));
  } else {
    builder.CreateMaskedStore(spread, lowest, AlignmentOf(element), SpreadMask(builder, *this));
  }
}

std::vector<NodeId> FindInterleavedStores(const Kernel& kernel, const KernelNode& store,
                                          NodeId loop) {
  if (store.kind != KernelNode::Kind::kStore) return {};
  const int stride = kernel.ShortStride(store, loop);
  if (stride < 2) return {};
  const KernelNode& index = kernel[store.operands[0]];
  std::vector<NodeId> stores(stride, -1);
  for (NodeId id = 0; id < kernel.size(); ++id) {
    const KernelNode& other = kernel[id];
    if (other.kind != store.kind || other.buffer != store.buffer) continue;
    const KernelNode& place = kernel[other.operands[0]];
    const int64_t offset = place.number.value;
    if (other.guard() >= 0 || place.operands != index.operands || place.factors != index.factors ||
        !place.number.IsFixed() || offset < 0 || offset >= stride || stores[offset] >= 0) {
      return {};
    }
    stores[offset] = id;
  }
  if (std::ranges::count(stores, -1) > 0) return {};
  return stores;
}

void StoreInterleaved(Builder& builder, const Values& parts, llvm::Value* address,
                      llvm::Value* mask) {
  const unsigned lanes = llvm::cast<llvm::FixedVectorType>(parts[0]->getType())->getNumElements();
  llvm::Value* all = builder.CreateShuffleVector(llvm::concatenateVectors(builder, parts),
                                                 llvm::createInterleaveMask(lanes, parts.size()));
  const llvm::Align alignment = AlignmentOf(all->getType());
  if (mask == nullptr) {
    builder.CreateAlignedStore(all, address, alignment);
  } else {
    builder.CreateMaskedStore(
        all, address, alignment,
        builder.CreateShuffleVector(mask, llvm::createReplicatedMask(parts.size(), lanes)));
  }
}

}  // namespace frit
