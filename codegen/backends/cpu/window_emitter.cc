#include <algorithm>
#include <array>

#include "codegen/backends/cpu/channel_vectors.h"
#include "codegen/backends/cpu/emitters.h"
#include "codegen/backends/cpu/tuning.h"
#include "codegen/backends/cpu/window_schedule.h"
#include "codegen/kernel/stages.h"

namespace frit::cpu {
namespace {

// Each tile first lists the address of every pixel that it reads, with padding pointing at zeros.
// The loop over the channels then has no tests, and loads each of those pixels once.
class WindowEmitter {
 public:
  WindowEmitter(Builder& builder, const Kernel& kernel, NodeEmitter& nodes)
      : builder_(builder),
        kernel_(kernel),
        schedule_(kernel.schedule),
        nodes_(nodes),
        window_(*FindWindowSum(kernel)),
        channels_(builder, kernel, window_, nodes),
        dtype_(kernel[window_.sum].dtype),
        vector_(nodes.elementwise().RegisterType(dtype_, schedule_.lanes)),
        channel_loop_(kernel.outer_loops.back()),
        pixel_loop_(kernel.outer_loops.end()[-2]),
        tap_loop_(kernel.row_loops.back()),
        line_loops_(kernel.row_loops.begin(), kernel.row_loops.end() - 1),
        addresses_(EmitStackArray(builder, builder.getPtrTy(), kMaxWindowAddresses)),
        sums_(EmitStackArray(builder, vector_, schedule_.tile_rows)) {
    nodes.set_zero_bytes(kZeroBytes);
  }

  void Emit(const LoopRange& items) {
    const auto loops = std::span(kernel_.outer_loops).first(kernel_.outer_loops.size() - 2);
    llvm::Value* pixels = nodes_.Turns(pixel_loop_);
    Values extents = nodes_.Extents(loops);
    extents.push_back(EmitCeilDiv(builder_, pixels, Int(schedule_.tile_rows)));
    nodes_.Hoist();
    Values position = EmitCoordinates(builder_, items.begin, extents);
    EmitLoop(builder_, items, position, [&](llvm::Value*) {
      const NodeEmitter::Scope scope(nodes_);
      nodes_.BindAll(loops, position);
      llvm::Value* first = builder_.CreateNSWMul(position.back(), Int(schedule_.tile_rows));
      llvm::Value* count =
          EmitMin(builder_, builder_.CreateNSWSub(pixels, first), Int(schedule_.tile_rows));
      ListAddresses(first, count);
      channels_.ForEach(Int(0), nodes_.Turns(channel_loop_), [&] {
        EmitSums();
        EmitEpilogue(first, count);
      });
      EmitIncrement(builder_, position, extents);
    });
  }

 private:
  struct Run {
    llvm::Value* first_tap;
    int taps;
    llvm::Value* addresses;  // Its place in the list.
  };

  void ForEachRun(Values& state, llvm::function_ref<void(const Run&)> body) {
    const int depth = schedule_.tile_depth;
    const int last_taps = schedule_.cpu().last_taps;
    const auto run = [&](llvm::Value* first_tap, int taps) {
      llvm::Value* addresses = state.back();
      body({first_tap, taps, addresses});
      state.back() = AddressAt(addresses, WindowSpan(schedule_, taps));
    };
    state.push_back(addresses_);
    nodes_.EmitNest(line_loops_, state, [&] {
      if (!schedule_.cpu().repeats_taps) return run(Int(0), depth);
      llvm::Value* end = builder_.CreateNSWSub(nodes_.Turns(tap_loop_), Int(last_taps));
      EmitLoop(builder_, {Int(0), end, depth}, state, [&](llvm::Value* tap) { run(tap, depth); });
      if (last_taps > 0) run(end, last_taps);
    });
    state.pop_back();
  }

  // The pixels that read one input of a run, in order, each with its tap.
  std::vector<std::pair<int, int>> ReadersOf(const Run& run, int place) const {
    const int tap_step = schedule_.cpu().tap_step;
    std::vector<std::pair<int, int>> readers;
    for (int pixel = 0; pixel < schedule_.tile_rows; ++pixel) {
      const int rest = place - (pixel * schedule_.tile_columns);
      if (rest >= 0 && rest % tap_step == 0 && rest / tap_step < run.taps)
        readers.emplace_back(pixel, rest / tap_step);
    }
    return readers;
  }

  void ListAddresses(llvm::Value* first, llvm::Value* count) {
    llvm::Value* last = builder_.CreateNSWSub(count, Int(1));
    Values no_state;
    ForEachRun(no_state, [&](const Run& run) {
      for (int place = 0; place < WindowSpan(schedule_, run.taps); ++place) {
        const auto readers = ReadersOf(run, place);
        if (readers.empty()) continue;
        // If the first is past the end, so are the others.
        const auto [pixel, tap] = readers[0];
        const NodeEmitter::Scope scope(nodes_);
        nodes_.Bind(pixel_loop_, builder_.CreateNSWAdd(first, EmitMin(builder_, Int(pixel), last)));
        nodes_.Bind(tap_loop_, builder_.CreateNSWAdd(run.first_tap, Int(tap)));
        nodes_.Bind(channel_loop_, Int(0));
        builder_.CreateStore(nodes_.Address(window_.image), AddressAt(run.addresses, place));
      }
    });
  }

  void EmitSums() {
    Values sums(schedule_.tile_rows, llvm::Constant::getNullValue(vector_));
    ForEachRun(sums, [&](const Run& run) {
      Values weights;
      for (int tap = 0; tap < run.taps; ++tap) {
        const NodeEmitter::Scope scope(nodes_);
        nodes_.Bind(tap_loop_, builder_.CreateNSWAdd(run.first_tap, Int(tap)));
        weights.push_back(nodes_.GetWide(window_.filter));
      }
      for (int place = 0; place < WindowSpan(schedule_, run.taps); ++place) {
        const auto readers = ReadersOf(run, place);
        if (readers.empty()) continue;
        llvm::Value* start =
            builder_.CreateLoad(builder_.getPtrTy(), AddressAt(run.addresses, place));
        llvm::Value* input = channels_.Load(channels_.InPixel(start));
        for (const auto& [pixel, tap] : readers) {
          sums[pixel] = nodes_.elementwise().Emit(ir::Opcode::kFma, dtype_, dtype_,
                                                  std::array{input, weights[tap], sums[pixel]});
        }
      }
    });
    for (int pixel = 0; pixel < schedule_.tile_rows; ++pixel) {
      builder_.CreateStore(sums[pixel], builder_.CreateConstGEP1_32(vector_, sums_, pixel));
    }
  }

  void EmitEpilogue(llvm::Value* first, llvm::Value* count) {
    nodes_.Hoist();
    nodes_.PrefetchAlong(pixel_loop_, schedule_.tile_rows);
    EmitLoop(builder_, {Int(0), count}, [&](llvm::Value* i) {
      const NodeEmitter::Scope scope(nodes_);
      nodes_.Bind(pixel_loop_, builder_.CreateNSWAdd(first, i));
      nodes_.Bind(window_.sum, builder_.CreateLoad(vector_, builder_.CreateGEP(vector_, sums_, i)));
      nodes_.EmitSinks(Stages(kernel_, 0, 0).final_sinks);
    });
  }

  llvm::Value* AddressAt(llvm::Value* addresses, int place) {
    return builder_.CreateConstGEP1_32(builder_.getPtrTy(), addresses, place);
  }
  llvm::Value* Int(int64_t value) { return builder_.getInt64(value); }

  Builder& builder_;
  const Kernel& kernel_;
  const Schedule& schedule_;
  NodeEmitter& nodes_;
  WindowSum window_;
  ChannelVectors channels_;
  DType dtype_;
  llvm::Type* vector_;
  NodeId channel_loop_;
  NodeId pixel_loop_;
  NodeId tap_loop_;
  std::span<const NodeId> line_loops_;  // Over the rows of the window.
  llvm::Value* addresses_;              // On the stack, as are the sums.
  llvm::Value* sums_;
};

}  // namespace

void EmitWindow(Builder& builder, const Kernel& kernel, NodeEmitter& nodes,
                const LoopRange& items) {
  WindowEmitter(builder, kernel, nodes).Emit(items);
}

}  // namespace frit::cpu
