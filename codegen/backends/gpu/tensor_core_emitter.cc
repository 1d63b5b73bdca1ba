// Products on tensor cores: of 16-bit floats, or of f32 rounded to TF32.

#include <llvm/IR/PatternMatch.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "absl/strings/str_cat.h"
#include "codegen/backends/gpu/matrix_instructions.h"
#include "codegen/backends/gpu/product_tile.h"
#include "codegen/backends/gpu/schedule.h"

namespace frit::gpu {
namespace {

// One mma multiplies 16 rows by 8 columns over a depth of two chunks. Factors are read 16 points
// at a time.
constexpr int kFragment = 16;
constexpr int kChunksPerBankCycle = 8;

// The four warps form a square. This is where one starts within the tile.
llvm::Value* WarpStart(const ProductTile& tile, bool of_rows) {
  return tile.block.ThreadBits(of_rows ? 6 : 5, 1, tile.side / 2);
}

// One factor's slabs. They keep the order that it has in memory, since ldmatrix transposes 16-bit
// elements for nothing. Each line's chunks are permuted, so that eight lines at one column fill all
// the banks.
class Slabs {
 public:
  Slabs(const ProductTile& tile, NodeId load)
      : tile_(tile),
        builder_(tile.builder),
        is_lhs_(load == tile.product.lhs),
        element_bytes_(ByteWidth(tile.kernel[load].dtype)),
        chunk_(kChunkBytes / element_bytes_),
        factor_(tile, load, chunk_, tile.kernel.schedule.tile_depth),
        line_(factor_.along_depth() ? tile.kernel.schedule.tile_depth : tile.side) {}

  // The depth of one mma.
  int step() const { return 2 * chunk_; }

  FactorShares& factor() { return factor_; }

  // Starts to bring in the next slab. `slab` is an i32 address in shared memory. Single 16-bit
  // elements cannot go there by themselves, so those are returned, for Publish.
  Values Request(llvm::Value* slab) {
    Values loaded;
    for (const FactorShares::Share& share : factor_.shares()) {
      if (factor_.lanes() == 1 && !is_wide()) {
        loaded.push_back(factor_.Load(share));
        continue;
      }
      const auto [address, exists] = factor_.Locate(share);
      EmitAsynchronousCopy(builder_, Place(slab, share.point, share.depth), address, exists,
                           factor_.lanes() * element_bytes_);
    }
    factor_.NextSlab();
    return loaded;
  }

  void Publish(llvm::Value* slab, const Values& loaded) const {
    for (size_t i = 0; i < loaded.size(); ++i) {
      const FactorShares::Share& share = factor_.shares()[i];
      EmitPtx(builder_, "st.shared.b16 [$0], $1;", "r,h",
              {Place(slab, share.point, share.depth), loaded[i]});
    }
  }

  // Four registers for each 16 of the warp's points, at one step of depths from `depth` on. Those
  // of the rows are one operand of mma, and those of the columns are two.
  Values Read(llvm::Value* slab, int depth) const {
    Values registers;
    for (int point = 0; point < tile_.side / 2; point += kFragment) {
      registers.append(is_wide() && !factor_.along_depth() ? ReadWords(slab, point, depth)
                                                           : ReadMatrices(slab, point, depth));
    }
    return registers;
  }

  // Apart from Read, so that it does not wait for the registers until they are needed.
  Values Round(Values registers) const {
    if (!is_wide()) return registers;
    for (llvm::Value*& bits : registers) bits = EmitToTf32(builder_, bits);
    return registers;
  }

 private:
  bool is_wide() const { return element_bytes_ == 4; }

  llvm::Value* Plus(llvm::Value* value, int offset) const {
    return builder_.CreateAdd(value, builder_.getInt64(offset));
  }

  // Each eight lanes name the lines of one quarter.
  Values ReadMatrices(llvm::Value* slab, int point, int depth) const {
    ThreadBlock& block = tile_.block;
    llvm::Value* lane_point =
        builder_.CreateAdd(WarpStart(tile_, is_lhs_), block.ThreadBits(is_lhs_ ? 3 : 4, 1, 8));
    llvm::Value* lane_depth = block.ThreadBits(is_lhs_ ? 4 : 3, 1, chunk_);
    llvm::Value*& line = factor_.along_depth() ? lane_point : lane_depth;
    line = builder_.CreateAdd(line, block.ThreadBits(0, 3));
    return EmitLoadMatrices(builder_, Place(slab, Plus(lane_point, point), Plus(lane_depth, depth)),
                            !factor_.along_depth());
  }

  // The same registers, where ldmatrix would have to transpose 32-bit elements.
  Values ReadWords(llvm::Value* slab, int point, int depth) const {
    llvm::Value* lane_point =
        builder_.CreateAdd(WarpStart(tile_, is_lhs_), tile_.block.ThreadBits(2, 3));
    llvm::Value* lane_depth = tile_.block.ThreadBits(0, 2);
    Values words;
    for (int quarter = 0; quarter < 4; ++quarter) {
      const int down = is_lhs_ ? quarter % 2 : quarter / 2;
      const int deeper = is_lhs_ ? quarter / 2 : quarter % 2;
      llvm::Value* place = Place(slab, Plus(lane_point, point + (8 * down)),
                                 Plus(lane_depth, depth + (chunk_ * deeper)));
      words.push_back(builder_.CreateLoad(
          builder_.getInt32Ty(), builder_.CreateIntToPtr(place, builder_.getPtrTy(kSharedSpace))));
    }
    return words;
  }

  llvm::Value* Place(llvm::Value* slab, llvm::Value* point, llvm::Value* depth) const {
    llvm::Value* line = factor_.along_depth() ? point : depth;
    llvm::Value* column = factor_.along_depth() ? depth : point;
    // Words are read from four lines at once, two chunks of each.
    const bool reads_words = is_wide() && !factor_.along_depth();
    const int cycle_lines = kChunksPerBankCycle / (reads_words ? 2 : 1);
    // A constant that moves by whole cycles of the permutation can be the instruction's offset.
    using namespace llvm::PatternMatch;
    uint64_t skipped_lines = 0;
    llvm::Value* first_line = nullptr;
    if (match(line, m_Add(m_Value(first_line), m_ConstantInt(skipped_lines))) &&
        skipped_lines % cycle_lines == 0) {
      line = first_line;
    } else {
      skipped_lines = 0;
    }
    const int chunks = std::min(line_ / chunk_, kChunksPerBankCycle);
    llvm::Value* turn =
        reads_words
            ? builder_.CreateShl(line, 1)
            : builder_.CreateLShr(line, std::countr_zero<unsigned>(kChunksPerBankCycle / chunks));
    llvm::Value* twist =
        builder_.CreateMul(builder_.CreateAnd(turn, chunks - 1), builder_.getInt64(chunk_));
    llvm::Value* element = builder_.CreateAdd(builder_.CreateMul(line, builder_.getInt64(line_)),
                                              builder_.CreateXor(column, twist));
    llvm::Value* offset = builder_.CreateTrunc(
        builder_.CreateMul(element, builder_.getInt64(element_bytes_)), builder_.getInt32Ty());
    return builder_.CreateAdd(builder_.CreateAdd(slab, offset),
                              builder_.getInt32(skipped_lines * line_ * element_bytes_));
  }

  const ProductTile& tile_;
  Builder& builder_;
  bool is_lhs_;
  int element_bytes_;
  int chunk_;  // In elements.
  FactorShares factor_;
  int line_;  // In elements.
};

class TensorCoreEmitter {
 public:
  explicit TensorCoreEmitter(const ProductTile& tile)
      : tile_(tile),
        builder_(tile.builder),
        schedule_(tile.kernel.schedule),
        lhs_(tile, tile.product.lhs),
        rhs_(tile, tile.product.rhs),
        stages_(schedule_.gpu().stages),
        warp_side_(tile.side / 2),
        slab_bytes_(tile.side * schedule_.tile_depth *
                    ByteWidth(tile.kernel[tile.product.lhs].dtype)),
        shared_(tile.block.SharedArray(builder_.getInt8Ty(), int64_t{2} * stages_ * slab_bytes_)) {}

  void Emit() {
    Values sums = EmitDepthLoop();
    // The slabs' memory is used again.
    EmitPtx(builder_, "cp.async.wait_all;");
    tile_.block.Barrier();
    EmitEpilogue(sums);
  }

 private:
  llvm::Value* After(llvm::Value* address, int bytes) {
    return builder_.CreateAdd(address, builder_.getInt32(bytes));
  }

  // What each factor has in registers.
  using Pair = std::pair<Values, Values>;

  // A stage holds a slab of each factor.
  Pair Request(llvm::Value* stage) {
    Pair loaded{lhs_.Request(stage), rhs_.Request(After(stage, slab_bytes_))};
    EmitPtx(builder_, "cp.async.commit_group;");
    return loaded;
  }

  void Publish(llvm::Value* stage, const Pair& loaded) {
    lhs_.Publish(stage, loaded.first);
    rhs_.Publish(After(stage, slab_bytes_), loaded.second);
  }

  Pair Read(llvm::Value* stage, int depth) {
    return {lhs_.Read(stage, depth), rhs_.Read(After(stage, slab_bytes_), depth)};
  }

  // Past this, the oldest stage has arrived, and everybody has finished reading the one before.
  void AwaitStage() {
    EmitPtx(builder_, absl::StrCat("cp.async.wait_group ", stages_ - 2, ";"));
    tile_.block.Barrier();
  }

  // Returns four sums for each 16 by 8 part of the warp's square, row by row. All stages but one
  // are on their way from memory, and each step's fragments are read during the step before.
  Values EmitDepthLoop() {
    // The stages, in the order in which they will be read, then the sums, and the first fragments.
    Values state;
    for (int i = 0; i < stages_; ++i) {
      state.push_back(
          After(builder_.CreatePtrToInt(shared_, builder_.getInt32Ty()), 2 * i * slab_bytes_));
      if (i < stages_ - 1) Publish(state.back(), Request(state.back()));
    }
    state.append(warp_side_ * warp_side_ / kWarpSize,
                 llvm::Constant::getNullValue(builder_.getFloatTy()));
    const size_t sums_end = state.size();
    const auto keep = [&](const Pair& fragments) {
      state.truncate(sums_end);
      state.append(fragments.first);
      state.append(fragments.second);
    };
    AwaitStage();
    keep(Read(state[0], 0));

    EmitSlabLoop(tile_, lhs_.factor(), rhs_.factor(), state, [&] {
      llvm::Value** const middle = state.end() - (state.size() - sums_end) / 2;
      Pair fragments{Values(state.begin() + sums_end, middle), Values(middle, state.end())};
      Pair loaded;
      for (int k = lhs_.step(); k <= schedule_.tile_depth; k += lhs_.step()) {
        const bool is_last = k == schedule_.tile_depth;
        if (is_last) AwaitStage();
        Pair next = is_last ? Read(state[1], 0) : Read(state[0], k);
        if (k == lhs_.step()) loaded = Request(state[stages_ - 1]);
        MultiplyAdd(lhs_.Round(fragments.first), rhs_.Round(fragments.second),
                    std::span(state).subspan(stages_));
        fragments = std::move(next);
      }
      Publish(state[stages_ - 1], loaded);
      keep(fragments);
      std::rotate(state.begin(), state.begin() + 1, state.begin() + stages_);
    });
    return {state.begin() + stages_, state.begin() + sums_end};
  }

  void MultiplyAdd(const Values& rows, const Values& columns, std::span<llvm::Value*> sums) {
    for (size_t i = 0; i < rows.size(); i += 4) {
      for (size_t j = 0; j < columns.size(); j += 2) {
        EmitMatrixProduct(builder_, tile_.kernel[tile_.product.lhs].dtype,
                          std::span(rows).subspan(i), std::span(columns).subspan(j), sums);
        sums = sums.subspan(4);
      }
    }
  }

  // A lane's sums are scattered pairs, so each strip of 16 rows goes through shared memory and
  // comes back as whole vectors. Registers cannot be indexed, so each turn moves the next strip up.
  void EmitEpilogue(Values& sums) {
    const int lanes = schedule_.lanes;
    const int across = warp_side_ / lanes;
    const int across_bits = std::countr_zero<unsigned>(across);
    llvm::Value* lane_row = tile_.block.ThreadBits(across_bits, 5 - across_bits, 1);
    llvm::Value* lane_column = tile_.block.ThreadBits(0, across_bits, lanes);
    llvm::Value* column = builder_.CreateNSWAdd(
        builder_.CreateNSWAdd(tile_.first_column, WarpStart(tile_, false)), lane_column);
    llvm::Value* has_column = builder_.CreateICmpSLT(column, tile_.columns);
    llvm::Value* first_row = builder_.CreateNSWAdd(tile_.first_row, WarpStart(tile_, true));
    tile_.nodes.BindVector(tile_.loops.columns[0],
                           builder_.CreateSelect(has_column, column, builder_.getInt64(0)), lanes);
    tile_.nodes.Hoist();

    const size_t strip_sums = kFragment * warp_side_ / kWarpSize;
    const LoopRange strips{builder_.getInt64(0), builder_.getInt64(warp_side_), kFragment};
    EmitLoop(builder_, strips, sums, [&](llvm::Value* strip) {
      StoreStrip(std::span(sums).first(strip_sums));
      SynchronizeWarp();
      const LoopRange turns{builder_.getInt64(0), builder_.getInt64(kFragment), kWarpSize / across};
      EmitLoop(builder_, turns, [&](llvm::Value* turn) {
        llvm::Value* row = builder_.CreateNSWAdd(turn, lane_row);
        llvm::Value* sum = builder_.CreateAlignedLoad(
            tile_.nodes.elementwise().RegisterType(DType::kFloat32, lanes),
            StripPlace(row, lane_column), llvm::Align(std::min(16, 4 * lanes)));
        row = builder_.CreateNSWAdd(builder_.CreateNSWAdd(first_row, strip), row);
        tile_.EmitForRow(builder_.CreateSelect(has_column, row, tile_.rows),
                         [&] { tile_.EmitEpilogue(sum); });
      });
      SynchronizeWarp();
      if (sums.size() > strip_sums) std::copy(sums.begin() + strip_sums, sums.end(), sums.begin());
    });
  }

  void StoreStrip(std::span<llvm::Value* const> sums) {
    llvm::Value* first =
        StripPlace(tile_.block.ThreadBits(2, 3, 1), tile_.block.ThreadBits(0, 2, 2));
    for (size_t i = 0; i < sums.size(); i += 2) {
      llvm::Value* pair =
          builder_.CreateInsertElement(builder_.CreateVectorSplat(2, sums[i]), sums[i + 1], 1);
      const size_t offset = (i / 2 % 2 * 8 * StripPitch()) + (i / 4 * 8);
      builder_.CreateAlignedStore(
          pair, builder_.CreateConstGEP1_64(builder_.getFloatTy(), first, offset), llvm::Align(8));
    }
  }

  // Padded, so that four rows of pairs fill the banks.
  int StripPitch() const { return warp_side_ + 8; }

  llvm::Value* StripPlace(llvm::Value* row, llvm::Value* column) {
    row = builder_.CreateNSWAdd(tile_.block.ThreadBits(5, 2, kFragment), row);
    return builder_.CreateGEP(
        builder_.getFloatTy(), shared_,
        builder_.CreateNSWAdd(builder_.CreateNSWMul(row, builder_.getInt64(StripPitch())), column));
  }

  void SynchronizeWarp() { EmitPtx(builder_, "bar.warp.sync -1;", "~{memory}"); }

  const ProductTile& tile_;
  Builder& builder_;
  const Schedule& schedule_;
  Slabs lhs_;
  Slabs rhs_;
  int stages_;
  int warp_side_;
  int slab_bytes_;
  llvm::Value* shared_;
};

}  // namespace

void EmitTensorCoreProduct(const ProductTile& tile) { TensorCoreEmitter(tile).Emit(); }

}  // namespace frit::gpu
