#include "codegen/backends/emit/node_emitter.h"

#include <llvm/IR/Module.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>

#include "codegen/backends/emit/shuffled_access.h"
#include "codegen/backends/llvm/math_functions.h"
#include "codegen/ir/builder.h"

namespace frit {
namespace {

using Kind = KernelNode::Kind;

// 0, 1, 2 and so on.
llvm::Constant* Ramp(llvm::Type* element, int lanes) {
  llvm::SmallVector<llvm::Constant*, 32> steps;
  for (int lane = 0; lane < lanes; ++lane) steps.push_back(llvm::ConstantInt::get(element, lane));
  return llvm::ConstantVector::get(steps);
}

// log1p(exp(-|x|)), which needs no reduction of its range.
bool IsTailOfSoftplus(const Kernel& kernel, const KernelNode& last) {
  using enum ir::Opcode;
  const KernelNode* node = &last;
  for (const ir::Opcode opcode : {kLog1p, kExp, kNeg, kAbs}) {
    if (node->kind != Kind::kElementwise || node->opcode != opcode) return false;
    node = &kernel[node->operands[0]];
  }
  return ByteWidth(last.dtype) >= 4;
}

int LanesOf(const llvm::Value* value) {
  const auto* type = llvm::dyn_cast<llvm::FixedVectorType>(value->getType());
  return type == nullptr ? 1 : static_cast<int>(type->getNumElements());
}

}  // namespace

NodeEmitter::NodeEmitter(Builder& builder, const Kernel& kernel, const Target& target,
                         KernelArguments arguments)
    : builder_(builder),
      kernel_(kernel),
      target_(target),
      elementwise_(builder, target),
      arguments_(std::move(arguments)),
      depth_(kernel.size()) {
  state_.values.resize(kernel.size());
  int depth = 0;
  for (const NodeId loop : kernel.outer_loops) depth_[loop] = ++depth;
  for (const NodeId loop : kernel.row_loops) depth_[loop] = ++depth;
  for (NodeId id = 0; id < kernel.size(); ++id) {
    for (const NodeId operand : kernel[id].operands)
      depth_[id] = std::max(depth_[id], depth_[operand]);
  }
}

llvm::Value* NodeEmitter::NumberValue(const Number& number) const {
  return number.IsFixed() ? builder_.getInt64(number.value)
                          : arguments_.parameters[number.parameter];
}

Values NodeEmitter::Extents(std::span<const NodeId> loops) const {
  Values extents;
  for (const NodeId loop : loops) extents.push_back(Turns(loop));
  return extents;
}

void NodeEmitter::BindVector(NodeId loop, llvm::Value* first, int lanes, llvm::Value* mask) {
  Bind(loop, first);
  state_.vector_loop = lanes > 1 ? loop : -1;
  state_.lanes = lanes;
  state_.mask = mask;
}

llvm::Value* NodeEmitter::MaskBelow(llvm::Value* first, llvm::Value* end, int lanes) {
  llvm::Value* left = EmitMin(builder_, builder_.CreateSub(end, first), builder_.getInt64(lanes));
  return builder_.CreateICmpSLT(
      Ramp(builder_.getInt32Ty(), lanes),
      builder_.CreateVectorSplat(lanes, builder_.CreateTrunc(left, builder_.getInt32Ty())));
}

bool NodeEmitter::Varies(NodeId id) const {
  return state_.vector_loop >= 0 && (kernel_[id].loops & LoopBit(state_.vector_loop)) != 0;
}

void NodeEmitter::EmitNest(std::span<const NodeId> loops, Values& state,
                           llvm::function_ref<void()> body) {
  if (loops.empty()) {
    body();
    return;
  }
  EmitLoop(builder_, {builder_.getInt64(0), Turns(loops[0])}, state, [&](llvm::Value* i) {
    const Scope scope(*this);
    Bind(loops[0], i);
    EmitNest(loops.subspan(1), state, body);
  });
}

void NodeEmitter::Hoist() {
  std::vector<bool> ready(kernel_.size());
  LoopSet bound = 0;
  for (NodeId id = 0; id < kernel_.size(); ++id) {
    const KernelNode& node = kernel_[id];
    if (state_.values[id] != nullptr) {
      ready[id] = true;
      if (node.kind == Kind::kLoop) bound |= LoopBit(id);
      continue;
    }
    if (node.IsSink() || node.kind == Kind::kReduce || (node.loops & ~bound) != 0) continue;
    ready[id] = std::ranges::all_of(node.operands, [&](NodeId operand) { return ready[operand]; });
    // Most indices are only ever addresses.
    if (ready[id] && node.kind != Kind::kIndex) Get(id);
  }
}

llvm::Value* NodeEmitter::Get(NodeId id) {
  if (state_.values[id] == nullptr) {
    state_.values[id] =
        kernel_[id].kind == Kind::kLoad ? EmitLoad(id) : Emit(kernel_[id], Varies(id));
  }
  return state_.values[id];
}

llvm::Value* NodeEmitter::GetWide(NodeId id) {
  llvm::Value* value = Get(id);
  return LanesOf(value) == state_.lanes ? value : builder_.CreateVectorSplat(state_.lanes, value);
}

llvm::Value* NodeEmitter::Emit(const KernelNode& node, bool varies) {
  if (node.kind == Kind::kConstant) return FromBits(NumberValue(node.number), node.dtype);
  if (node.kind == Kind::kIndex) return EmitIndex(node, varies);
  FRIT_CHECK(node.kind == Kind::kElementwise);
  Values operands;
  for (const NodeId operand : node.operands)
    operands.push_back(varies ? GetWide(operand) : Get(operand));
  if (IsTailOfSoftplus(kernel_, node))
    return math::Log1pOfFraction({builder_, target_, operands[0]}).value();
  return elementwise_.Emit(node.opcode, node.dtype, kernel_[node.operands.back()].dtype, operands);
}

llvm::Value* NodeEmitter::FromBits(llvm::Value* bits, DType dtype) {
  llvm::Type* type = elementwise_.RegisterType(dtype, 1);
  return builder_.CreateBitCast(
      builder_.CreateTrunc(bits, builder_.getIntNTy(type->getScalarSizeInBits())), type);
}

// The vector loop counts as its first lane.
llvm::Value* NodeEmitter::Term(const KernelNode& index, size_t i, llvm::Type* type) {
  llvm::Value* value = Get(index.operands[i]);
  value = builder_.CreateZExtOrTrunc(value, value->getType()->getWithNewType(type));
  if (index.factors[i].Is(1)) return value;
  llvm::Value* factor = builder_.CreateTrunc(NumberValue(index.factors[i]), type);
  if (LanesOf(value) > 1) factor = builder_.CreateVectorSplat(LanesOf(value), factor);
  return builder_.CreateMul(value, factor);
}

llvm::Value* NodeEmitter::EmitIndex(const KernelNode& index, bool varies) {
  llvm::Type* type = elementwise_.RegisterType(index.dtype, 1);
  llvm::Value* uniform = builder_.CreateTrunc(NumberValue(index.number), type);
  Values per_lane;
  for (size_t i = 0; i < index.operands.size(); ++i) {
    llvm::Value* term = Term(index, i, type);
    if (LanesOf(term) > 1) {
      per_lane.push_back(term);
      continue;
    }
    uniform = builder_.CreateAdd(uniform, term);
    if (index.operands[i] != state_.vector_loop) continue;
    llvm::Value* factor = builder_.CreateTrunc(NumberValue(index.factors[i]), type);
    per_lane.push_back(builder_.CreateMul(Ramp(type, state_.lanes),
                                          builder_.CreateVectorSplat(state_.lanes, factor)));
  }
  if (!varies) return uniform;
  llvm::Value* sum = builder_.CreateVectorSplat(state_.lanes, uniform);
  for (llvm::Value* term : per_lane) sum = builder_.CreateAdd(sum, term);
  return sum;
}

// Steps the pointer by the outermost terms first, so that each step can leave the loops within.
// Terms that differ from lane to lane are left out.
llvm::Value* NodeEmitter::UnguardedAddress(const KernelNode& access) {
  const KernelNode& index = kernel_[access.operands[0]];
  llvm::SmallVector<size_t, 6> order(index.operands.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t i) { return std::pair(depth_[index.operands[i]], i); });

  llvm::Type* element = elementwise_.MemoryType(access.dtype, 1);
  llvm::Value* address = arguments_.buffers[access.buffer];

  for (const size_t i : order) {
    if (index.operands[i] != state_.vector_loop && Varies(index.operands[i])) continue;
    address = builder_.CreateGEP(element, address, Term(index, i, builder_.getInt64Ty()));
  }
  // Last, so that neighbouring accesses share the rest.
  if (!index.number.Is(0)) {
    address = builder_.CreateGEP(element, address, NumberValue(index.number));
  }
  return address;
}

llvm::Value* NodeEmitter::OrZeros(llvm::Value* guard, llvm::Value* address) {
  if (zeros_ == nullptr) {
    auto* type = llvm::ArrayType::get(builder_.getInt8Ty(), zero_bytes_);
    // Not constant, so that it takes no room in the object file.
    auto* zeros = new llvm::GlobalVariable(
        *builder_.GetInsertBlock()->getModule(), type, false, llvm::GlobalValue::InternalLinkage,
        llvm::Constant::getNullValue(type), "zeros", nullptr, llvm::GlobalValue::NotThreadLocal,
        address->getType()->getPointerAddressSpace());
    zeros->setAlignment(llvm::Align(kBufferAlignment));
    zeros_ = zeros;
  }
  return builder_.CreateSelect(guard, address, zeros_);
}

llvm::Value* NodeEmitter::Address(NodeId access) {
  const NodeId guard = kernel_[access].guard();
  llvm::Value* address = UnguardedAddress(kernel_[access]);
  return guard < 0 || Varies(guard) ? address : OrZeros(Get(guard), address);
}

llvm::Value* NodeEmitter::LaneMask(const KernelNode& access) {
  if (access.guard() < 0 || !Varies(access.guard())) return state_.mask;
  llvm::Value* guard = Get(access.guard());
  return state_.mask == nullptr ? guard : builder_.CreateAnd(guard, state_.mask);
}

bool NodeEmitter::IsContiguous(const KernelNode& access) const {
  // A GPU has no unaligned vectors.
  return kernel_.HasUnitStride(access, state_.vector_loop) &&
         (access.aligned || target_.kind == DeviceKind::kCpu);
}

llvm::Align NodeEmitter::Alignment(const KernelNode& access) const {
  return llvm::Align(access.aligned ? std::min(16, ByteWidth(access.dtype) * state_.lanes)
                                    : ByteWidth(access.dtype));
}

void NodeEmitter::PrefetchAhead(const KernelNode& access) {
  if (state_.prefetch_loop < 0) return;
  const Number* stride = kernel_.StrideAlong(access.operands[0], state_.prefetch_loop);
  if (stride == nullptr || stride->IsFixed()) return;
  llvm::Value* ahead = builder_.CreateGEP(
      elementwise_.MemoryType(access.dtype, 1), UnguardedAddress(access),
      builder_.CreateMul(NumberValue(*stride), builder_.getInt64(state_.prefetch_turns)));
  for (int byte = 0; byte < state_.lanes * ByteWidth(access.dtype); byte += kCacheLineBytes) {
    EmitPrefetch(builder_, builder_.CreatePtrAdd(ahead, builder_.getInt64(byte)),
                 CacheLevel::kSecond);
  }
}

Values NodeEmitter::LaneAddresses(const KernelNode& access) {
  const KernelNode& index = kernel_[access.operands[0]];
  llvm::Type* element = elementwise_.MemoryType(access.dtype, 1);
  Values addresses(state_.lanes, UnguardedAddress(access));
  for (size_t i = 0; i < index.operands.size(); ++i) {
    if (!Varies(index.operands[i])) continue;
    llvm::Value* factor = NumberValue(index.factors[i]);
    for (int lane = 0; lane < state_.lanes; ++lane) {
      llvm::Value* position = builder_.getInt64(lane);
      if (index.operands[i] != state_.vector_loop) {
        position = builder_.CreateZExt(builder_.CreateExtractElement(Get(index.operands[i]), lane),
                                       builder_.getInt64Ty());
      }
      addresses[lane] =
          builder_.CreateGEP(element, addresses[lane], builder_.CreateMul(position, factor));
    }
  }
  return addresses;
}

// Far into its padding, a load's address may be on a page that is not mapped. A CPU then takes a
// hundred times as long to find that no lane reads it.
llvm::Value* NodeEmitter::UnlessAllMasked(const KernelNode& load, llvm::Value* address) {
  if (load.guard() < 0 || !Varies(load.guard()) || target_.kind != DeviceKind::kCpu ||
      !kernel_.schedule.cpu().strays)
    return address;
  return OrZeros(builder_.CreateOrReduce(Get(load.guard())), address);
}

// Where the CPU has no such instruction, LLVM tests and loads lane by lane. Few vectors meet any
// padding, so the others get a plain load.
llvm::Value* NodeEmitter::EmitMaskedLoad(NodeId id, llvm::Value* mask) {
  const KernelNode& load = kernel_[id];
  llvm::Type* type = elementwise_.MemoryType(load.dtype, state_.lanes);
  llvm::Value* address = UnlessAllMasked(load, Address(id));
  const auto masked = [&] {
    return builder_.CreateMaskedLoad(type, address, Alignment(load), mask,
                                     llvm::Constant::getNullValue(type));
  };
  if (target_.kind != DeviceKind::kCpu || state_.mask != nullptr ||
      target_.HasMaskedLoads(ByteWidth(load.dtype)))
    return masked();
  llvm::Value* slot = EmitStackArray(builder_, type, 1);
  const auto keep = [&](llvm::Value* value) { builder_.CreateStore(value, slot); };
  EmitIf(
      builder_, builder_.CreateAndReduce(mask),
      [&] { keep(builder_.CreateAlignedLoad(type, address, Alignment(load))); },
      [&] { keep(masked()); });
  return builder_.CreateLoad(type, slot);
}

llvm::Value* NodeEmitter::EmitLoad(NodeId id) {
  const KernelNode& load = kernel_[id];
  llvm::Type* element = elementwise_.MemoryType(load.dtype, 1);
  if (!Varies(id))
    return elementwise_.FromMemory(builder_.CreateLoad(element, Address(id)), load.dtype);

  llvm::Type* type = elementwise_.MemoryType(load.dtype, state_.lanes);
  llvm::Value* mask = LaneMask(load);
  llvm::Value* value = llvm::Constant::getNullValue(type);
  if (IsContiguous(load)) {
    PrefetchAhead(load);
    value = mask == nullptr ? builder_.CreateAlignedLoad(type, Address(id), Alignment(load))
                            : EmitMaskedLoad(id, mask);
    return elementwise_.FromMemory(value, load.dtype);
  }
  if (const int stride = kernel_.ShortStride(load, state_.vector_loop);
      ShuffledAccess::Pays(state_.lanes, stride, mask != nullptr, target_)) {
    const ShuffledAccess access{element, state_.lanes, stride, mask};
    llvm::Value* lowest = access.Lowest(builder_, UnguardedAddress(load));
    if (load.guard() >= 0 && !Varies(load.guard())) lowest = OrZeros(Get(load.guard()), lowest);
    return elementwise_.FromMemory(access.Load(builder_, UnlessAllMasked(load, lowest)),
                                   load.dtype);
  }
  const Values addresses = LaneAddresses(load);
  for (int lane = 0; lane < state_.lanes; ++lane) {
    llvm::Value* address = addresses[lane];
    if (mask != nullptr) address = OrZeros(builder_.CreateExtractElement(mask, lane), address);
    if (load.guard() >= 0 && !Varies(load.guard())) address = OrZeros(Get(load.guard()), address);
    value = builder_.CreateInsertElement(value, builder_.CreateLoad(element, address), lane);
  }
  return elementwise_.FromMemory(value, load.dtype);
}

void NodeEmitter::EmitStore(const KernelNode& store) {
  llvm::Value* value = elementwise_.ToMemory(GetWide(store.operands[1]), store.dtype);
  if (state_.lanes == 1) {
    builder_.CreateStore(value, UnguardedAddress(store));
    return;
  }
  llvm::Value* mask = LaneMask(store);
  if (IsContiguous(store)) {
    PrefetchAhead(store);
    if (mask == nullptr) {
      builder_.CreateAlignedStore(value, UnguardedAddress(store), Alignment(store));
    } else {
      builder_.CreateMaskedStore(value, UnguardedAddress(store), Alignment(store), mask);
    }
    return;
  }
  if (const int stride = kernel_.ShortStride(store, state_.vector_loop);
      ShuffledAccess::Pays(state_.lanes, stride, mask != nullptr || stride != -1, target_)) {
    const ShuffledAccess access{value->getType()->getScalarType(), state_.lanes, stride, mask};
    return access.Store(builder_, value, access.Lowest(builder_, UnguardedAddress(store)));
  }
  const Values addresses = LaneAddresses(store);
  for (int lane = 0; lane < state_.lanes; ++lane) {
    const auto write = [&] {
      builder_.CreateStore(builder_.CreateExtractElement(value, lane), addresses[lane]);
    };
    if (mask == nullptr) {
      write();
    } else {
      EmitIf(builder_, builder_.CreateExtractElement(mask, lane), write);
    }
  }
}

void NodeEmitter::EmitInterleavedStores(std::span<const NodeId> stores) {
  const KernelNode& first = kernel_[stores[0]];
  Values parts;
  for (const NodeId store : stores)
    parts.push_back(elementwise_.ToMemory(GetWide(kernel_[store].operands[1]), first.dtype));
  StoreInterleaved(builder_, parts, UnguardedAddress(first), state_.mask);
}

void NodeEmitter::EmitCheck(const KernelNode& check) {
  llvm::Value* failed = builder_.CreateNot(GetWide(check.operands[0]));
  if (state_.mask != nullptr) failed = builder_.CreateAnd(failed, state_.mask);
  if (state_.lanes > 1) failed = builder_.CreateOrReduce(failed);
  EmitIf(builder_, failed, [&] {
    builder_.CreateAtomicRMW(llvm::AtomicRMWInst::UMin, arguments_.error_word,
                             builder_.CreateTrunc(NumberValue(check.number), builder_.getInt32Ty()),
                             llvm::Align(4), llvm::AtomicOrdering::Monotonic);
  });
}

void NodeEmitter::EmitSinks(std::span<const NodeId> sinks) {
  for (const NodeId sink : sinks) {
    std::span<const NodeId> values = kernel_[sink].operands;
    if (kernel_[sink].IsAccess()) {
      for (const NodeId term : kernel_[values[0]].operands) Get(term);
      values = values.subspan(1);
    }
    for (const NodeId value : values) Get(value);
  }
  const bool may_interleave = target_.kind == DeviceKind::kCpu && state_.lanes > 1 &&
                              (state_.mask == nullptr || target_.HasMaskedMoves());
  for (const NodeId sink : sinks) {
    const KernelNode& node = kernel_[sink];
    const std::vector<NodeId> interleaved =
        may_interleave ? FindInterleavedStores(kernel_, node, state_.vector_loop)
                       : std::vector<NodeId>();
    if (!interleaved.empty()) {
      if (sink == interleaved[0]) EmitInterleavedStores(interleaved);
    } else if (node.kind == Kind::kCheck) {
      EmitCheck(node);
    } else if (node.guard() >= 0 && !Varies(node.guard())) {
      EmitIf(builder_, Get(node.guard()), [&] { EmitStore(node); });
    } else {
      EmitStore(node);
    }
  }
}

llvm::Value* NodeEmitter::Identity(NodeId reduction, int lanes) {
  const KernelNode& node = kernel_[reduction];
  int64_t bits = 0;
  std::memcpy(&bits, ir::IdentityOf(node.opcode, node.dtype).data(), ByteWidth(node.dtype));
  llvm::Value* identity = FromBits(builder_.getInt64(bits), node.dtype);
  return lanes == 1 ? identity : builder_.CreateVectorSplat(lanes, identity);
}

llvm::Value* NodeEmitter::Combine(NodeId reduction, llvm::Value* a, llvm::Value* b) {
  const KernelNode& node = kernel_[reduction];
  return elementwise_.Emit(node.opcode, node.dtype, node.dtype, std::array{a, b});
}

llvm::Value* NodeEmitter::Accumulate(NodeId reduction, llvm::Value* accumulator) {
  const KernelNode& node = kernel_[reduction];
  const KernelNode& term = kernel_[node.operands[0]];
  const bool sums_products = node.opcode == ir::Opcode::kAdd && IsFloat(node.dtype) &&
                             term.kind == Kind::kElementwise && term.opcode == ir::Opcode::kMul &&
                             !IsKnown(node.operands[0]);
  llvm::Value* next = sums_products
                          ? elementwise_.Emit(ir::Opcode::kFma, node.dtype, node.dtype,
                                              std::array{GetWide(term.operands[0]),
                                                         GetWide(term.operands[1]), accumulator})
                          : Combine(reduction, accumulator, GetWide(node.operands[0]));
  const bool has_dead_lanes = state_.mask != nullptr && !Varies(reduction);
  return has_dead_lanes ? builder_.CreateSelect(state_.mask, next, accumulator) : next;
}

void NodeEmitter::AccumulateAll(std::span<const NodeId> reductions, std::span<const NodeId> scans,
                                std::span<llvm::Value*> accumulators) {
  for (size_t i = 0; i < scans.size(); ++i) {
    llvm::Value*& running = accumulators[reductions.size() + i];
    running = Accumulate(scans[i], running);
    Bind(scans[i], running);
  }
  for (size_t i = 0; i < reductions.size(); ++i)
    accumulators[i] = Accumulate(reductions[i], accumulators[i]);
}

llvm::Value* NodeEmitter::CombineLanes(NodeId reduction, llvm::Value* vector) {
  const int lanes = LanesOf(vector);
  if (lanes == 1) return vector;
  const auto part = [&](int first, int count) {
    if (count == 1) return builder_.CreateExtractElement(vector, first);
    llvm::SmallVector<int, 32> picks(count);
    std::iota(picks.begin(), picks.end(), first);
    return builder_.CreateShuffleVector(vector, picks);
  };
  const int half = lanes / 2;
  llvm::Value* low = part(0, half);
  llvm::Value* result = CombineLanes(reduction, Combine(reduction, low, part(half, half)));
  return lanes % 2 == 0 ? result : Combine(reduction, result, part(lanes - 1, 1));
}

}  // namespace frit
