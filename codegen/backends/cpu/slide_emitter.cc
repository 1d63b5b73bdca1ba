#include <algorithm>
#include <array>
#include <vector>

#include "codegen/backends/cpu/channel_vectors.h"
#include "codegen/backends/cpu/emitters.h"
#include "codegen/backends/cpu/slide_schedule.h"
#include "codegen/backends/cpu/window_schedule.h"
#include "codegen/kernel/stages.h"

namespace frit::cpu {
namespace {

// The conditions that all hold where `guard` does.
std::vector<NodeId> ConditionsOf(const Kernel& kernel, NodeId guard) {
  if (guard < 0) return {};
  const KernelNode& node = kernel[guard];
  if (node.kind != KernelNode::Kind::kElementwise || node.opcode != ir::Opcode::kAnd)
    return {guard};
  std::vector<NodeId> all = ConditionsOf(kernel, node.operands[0]);
  std::ranges::copy(ConditionsOf(kernel, node.operands[1]), std::back_inserter(all));
  return all;
}

// Each line of the window has a pointer into the image, which for a line of padding stays on zeros.
// A turn takes in the columns that complete one pixel.
class SlideEmitter {
 public:
  SlideEmitter(Builder& builder, const Kernel& kernel, NodeEmitter& nodes)
      : builder_(builder),
        kernel_(kernel),
        schedule_(kernel.schedule),
        nodes_(nodes),
        window_(*FindWindowSum(kernel)),
        channels_(builder, kernel, window_, nodes),
        is_gradient_(schedule_.transposed),
        lines_(schedule_.tile_rows),
        taps_(schedule_.tile_depth),
        step_(schedule_.tile_columns),
        in_flight_(PixelsInFlight(schedule_)),
        loops_(kernel, is_gradient_, lines_ > 1),
        dtype_(kernel[window_.sum].dtype),
        vector_(nodes.elementwise().RegisterType(dtype_, schedule_.lanes)),
        zero_(llvm::Constant::getNullValue(vector_)) {
    const LoopSet along = LoopBit(loops_.pixel) | LoopBit(loops_.tap);
    for (const NodeId id : ConditionsOf(kernel, kernel[window_.image].guard()))
      ((kernel[id].loops & along) == 0 ? line_conditions_ : column_conditions_).push_back(id);
  }

  void Emit(const LoopRange& items) {
    Values extents = nodes_.Extents(loops_.images);
    for (const SlideBlock which : {kItemRows, kItemPixels, kItemChannels})
      extents.push_back(EmitCeilDiv(builder_, TurnsOf(which), Block(which)));
    nodes_.Hoist();
    Values position = EmitCoordinates(builder_, items.begin, extents);
    EmitLoop(builder_, items, position, [&](llvm::Value*) {
      const NodeEmitter::Scope scope(nodes_);
      nodes_.BindAll(loops_.images, position);
      const auto part = [&](SlideBlock which) {
        llvm::Value* begin =
            builder_.CreateNSWMul(position[loops_.images.size() + which], Block(which));
        llvm::Value* end = builder_.CreateNSWAdd(begin, Block(which));
        return LoopRange{begin, EmitMin(builder_, end, TurnsOf(which))};
      };
      const LoopRange rows = part(kItemRows);
      const LoopRange pixels = part(kItemPixels);
      const LoopRange channels = part(kItemChannels);
      channels_.ForEach(channels.begin, channels.end,
                        [&] { is_gradient_ ? EmitGradient() : EmitForward(rows, pixels); });
      EmitIncrement(builder_, position, extents);
    });
  }

 private:
  // What a loop over the pixels carries.
  struct Registers {
    Values window;    // By line and then tap.
    Values pixels;    // For the one that the turn completes, and those after it.
    Values pointers;  // By line.
  };

  llvm::Value* Block(SlideBlock which) { return nodes_.NumberValue(schedule_.blocks[which]); }
  llvm::Value* TurnsOf(SlideBlock which) {
    const NodeId loop = loops_.CutBy(which);
    return loop < 0 ? Int(1) : nodes_.Turns(loop);
  }

  void EmitForward(const LoopRange& rows, const LoopRange& pixels) {
    Registers registers;
    for (int i = 0; i < lines_ * taps_; ++i) {
      const NodeEmitter::Scope scope(nodes_);
      BindWindow(Int(i / taps_), Int(i % taps_));
      registers.window.push_back(nodes_.GetWide(window_.filter));
    }
    nodes_.Hoist();
    EmitLoop(builder_, rows, [&](llvm::Value* row) {
      const NodeEmitter::Scope row_scope(nodes_);
      if (loops_.row >= 0) nodes_.Bind(loops_.row, row);
      registers.pixels.assign(in_flight_, zero_);
      StartRow(registers, pixels.begin);
      EmitTurns(registers, pixels, [&](llvm::Value* pixel) {
        TakeColumns(registers, pixel, taps_ - step_, taps_, in_flight_);
        const NodeEmitter::Scope scope(nodes_);
        nodes_.Bind(loops_.pixel, pixel);
        EmitEpilogue(registers.pixels[0]);
        Advance(registers);
      });
    });
  }

  void EmitGradient() {
    Registers registers{.window = Values(static_cast<size_t>(lines_) * taps_, zero_)};
    nodes_.EmitNest(loops_.summed, registers.window, [&] {
      const auto factor_at = [&](llvm::Value* pixel) {
        const NodeEmitter::Scope scope(nodes_);
        nodes_.Bind(loops_.pixel, pixel);
        return nodes_.GetWide(window_.filter);
      };
      const int ahead = in_flight_ - 1;
      registers.pixels.assign(in_flight_, zero_);
      for (int i = 0; i < ahead; ++i) registers.pixels[i] = factor_at(Int(i));
      StartRow(registers, Int(0));
      llvm::Value* end = builder_.CreateNSWSub(nodes_.Turns(loops_.pixel), Int(ahead));
      EmitTurns(registers, {Int(0), end, 1, true}, [&](llvm::Value* pixel) {
        registers.pixels.back() = factor_at(builder_.CreateNSWAdd(pixel, Int(ahead)));
        TakeColumns(registers, pixel, taps_ - step_, taps_, in_flight_);
        Advance(registers);
      });
      // A zero for a pixel past the end would turn an infinite input into NaN.
      for (int i = 0; i < ahead; ++i) {
        TakeColumns(registers, builder_.CreateNSWAdd(end, Int(i)), taps_ - step_, taps_, ahead - i);
        Advance(registers);
      }
    });

    llvm::Value* sums = EmitStackArray(builder_, vector_, std::ssize(registers.window));
    for (int i = 0; i < std::ssize(registers.window); ++i)
      builder_.CreateStore(registers.window[i], builder_.CreateConstGEP1_32(vector_, sums, i));
    EmitLoop(builder_, {Int(0), Int(lines_)}, [&](llvm::Value* line) {
      llvm::Value* first = builder_.CreateGEP(vector_, sums, builder_.CreateMul(line, Int(taps_)));
      EmitLoop(builder_, {Int(0), Int(taps_)}, [&](llvm::Value* tap) {
        const NodeEmitter::Scope scope(nodes_);
        BindWindow(line, tap);
        EmitEpilogue(builder_.CreateLoad(vector_, builder_.CreateGEP(vector_, first, tap)));
      });
    });
  }

  void EmitEpilogue(llvm::Value* sum) {
    nodes_.Bind(window_.sum, sum);
    nodes_.EmitSinks(Stages(kernel_, 0, 0).final_sinks);
  }

  // Takes in the columns before the first turn's.
  void StartRow(Registers& registers, llvm::Value* pixel) {
    const KernelNode& image = kernel_[window_.image];
    llvm::Value* stride = builder_.CreateNSWMul(
        nodes_.NumberValue(*kernel_.StrideAlong(image.operands[0], loops_.tap)),
        Int(ByteWidth(dtype_)));
    strides_.clear();
    registers.pointers.clear();
    for (int line = 0; line < lines_; ++line) {
      const NodeEmitter::Scope scope(nodes_);
      BindWindow(Int(line), Int(0));
      nodes_.Bind(loops_.pixel, pixel);
      llvm::Value* is_inside = AllHold(line_conditions_);
      llvm::Value* address = nodes_.UnguardedAddress(image);  // Which leaves out a group's term.
      if (channels_.HasGroups()) address = channels_.InPixel(address);
      registers.pointers.push_back(nodes_.OrZeros(is_inside, address));
      strides_.push_back(builder_.CreateSelect(is_inside, stride, Int(0)));
    }
    TakeColumns(registers, pixel, 0, taps_ - step_, in_flight_);
  }

  void EmitTurns(Registers& registers, const LoopRange& pixels,
                 llvm::function_ref<void(llvm::Value* pixel)> turn) {
    std::vector<Values*> parts = {&registers.pixels, &registers.pointers};
    if (is_gradient_) parts.push_back(&registers.window);
    Values state;
    const auto gather = [&] {
      state.clear();
      for (const Values* part : parts) state.append(*part);
    };
    const auto scatter = [&] {
      const auto* next = state.begin();
      for (Values* part : parts) {
        for (llvm::Value*& value : *part) value = *next++;
      }
    };
    gather();
    EmitLoop(builder_, pixels, state, [&](llvm::Value* pixel) {
      scatter();
      if (schedule_.cpu().streams) PrefetchNextRow(pixel);
      turn(pixel);
      gather();
    });
    scatter();
  }

  void PrefetchNextRow(llvm::Value* pixel) {
    const NodeId row = loops_.Row();
    llvm::Value* next_row = builder_.CreateNSWAdd(nodes_.Get(row), Int(1));
    const auto prefetch = [&](const KernelNode& access, int line, int tap) {
      if (!kernel_.HasUnitStride(access, loops_.channel) || !kernel_.IsAffine(access)) return;
      const NodeEmitter::Scope scope(nodes_);
      BindWindow(Int(line), Int(tap));
      nodes_.BindAll(std::array{row, loops_.pixel}, std::array{next_row, pixel});
      llvm::Value* first = nodes_.UnguardedAddress(access);
      for (int byte = 0; byte < schedule_.lanes * ByteWidth(access.dtype); byte += kCacheLineBytes)
        EmitPrefetch(builder_, builder_.CreatePtrAdd(first, Int(byte)), CacheLevel::kSecond);
    };
    // As many lines are new as columns, in a window that strides alike both ways.
    for (int line = std::max(lines_ - step_, 0); line < lines_; ++line) {
      for (int tap = taps_ - step_; tap < taps_; ++tap) prefetch(kernel_[window_.image], line, tap);
    }
    for (NodeId id = 0; id < kernel_.size(); ++id) {
      const KernelNode& node = kernel_[id];
      if (id != window_.image && node.IsAccess() && (node.loops & LoopBit(loops_.pixel)) != 0)
        prefetch(node, 0, 0);
    }
  }

  // Those under the pixel's taps from `begin` to `end` - 1, for so many pixels from this one on.
  void TakeColumns(Registers& registers, llvm::Value* pixel, int begin, int end, int readers) {
    for (int tap = begin; tap < end; ++tap) {
      for (int line = 0; line < lines_; ++line) {
        const NodeEmitter::Scope scope(nodes_);
        BindWindow(Int(line), Int(tap));
        nodes_.Bind(loops_.pixel, pixel);
        llvm::Value*& pointer = registers.pointers[line];
        llvm::Value* input = channels_.Load(nodes_.OrZeros(AllHold(column_conditions_), pointer));
        pointer = builder_.CreatePtrAdd(pointer, strides_[line]);
        for (int reader = 0; reader < readers && reader * step_ <= tap; ++reader) {
          llvm::Value*& of_window = registers.window[(line * taps_) + tap - (reader * step_)];
          llvm::Value*& of_pixel = registers.pixels[reader];
          llvm::Value*& sum = is_gradient_ ? of_window : of_pixel;
          sum = nodes_.elementwise().Emit(
              ir::Opcode::kFma, dtype_, dtype_,
              std::array{input, is_gradient_ ? of_pixel : of_window, sum});
        }
      }
    }
  }

  void Advance(Registers& registers) const {
    registers.pixels.erase(registers.pixels.begin());
    registers.pixels.push_back(zero_);
  }

  llvm::Value* AllHold(std::span<const NodeId> conditions) {
    llvm::Value* all = builder_.getTrue();
    for (const NodeId id : conditions) all = builder_.CreateAnd(nodes_.Get(id), all);
    return all;
  }

  void BindWindow(llvm::Value* line, llvm::Value* tap) {
    if (loops_.line >= 0) nodes_.Bind(loops_.line, line);
    nodes_.Bind(loops_.tap, tap);
  }

  llvm::Value* Int(int64_t value) { return builder_.getInt64(value); }

  Builder& builder_;
  const Kernel& kernel_;
  const Schedule& schedule_;
  NodeEmitter& nodes_;
  WindowSum window_;
  ChannelVectors channels_;
  bool is_gradient_;
  int lines_;
  int taps_;
  int step_;
  int in_flight_;
  SlideLoops loops_;
  DType dtype_;
  llvm::Type* vector_;
  llvm::Value* zero_;
  // The image's guard, in the parts that hold for a whole line and the rest.
  std::vector<NodeId> line_conditions_;
  std::vector<NodeId> column_conditions_;
  Values strides_;  // Of the current row's pointers, in bytes.
};

}  // namespace

void EmitSlide(Builder& builder, const Kernel& kernel, NodeEmitter& nodes, const LoopRange& items) {
  SlideEmitter(builder, kernel, nodes).Emit(items);
}

}  // namespace frit::cpu
