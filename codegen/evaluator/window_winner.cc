#include <algorithm>
#include <vector>

#include "codegen/evaluator/convert.h"
#include "codegen/evaluator/kernels.h"

namespace frit::ir::eval {
namespace {

// The last axes, which the window leaves alone, are taken as one run.
template <typename T>
class Tournament {
 public:
  Tournament(const Instruction& op, const Tensor& x)
      : op_(op), window_(op.attrs<ReduceWindowAttrs>().window), x_(x), axes_(x.rank()) {
    while (axes_ > 0 && window_.sizes[axes_ - 1] == 1 && window_.strides[axes_ - 1] == 1 &&
           op.type.shape[axes_ - 1] == x.dim(axes_ - 1)) {
      run_ *= x.dim(--axes_);
    }
  }

  Tensor Play(ThreadPool* pool) const {
    Tensor result = Allocate(op_.type);
    const std::span<int32_t> winners = result.mutable_elements<int32_t>();
    const int64_t cost = std::min<int64_t>(NumElements(window_.sizes) * run_, x_.size() + 1);
    ForEachRange(pool, result.size() / run_, cost, [&](int64_t begin, int64_t end) {
      Round round{.starts = std::vector<int64_t>(axes_), .best = std::vector<T>(run_)};
      for (int64_t position = begin; position < end; ++position) {
        for (int64_t axis = axes_ - 1, rest = position; axis >= 0; rest /= op_.type.shape[axis--])
          round.starts[axis] =
              rest % op_.type.shape[axis] * window_.strides[axis] - window_.low[axis];
        round.winners = winners.subspan(position * run_, run_);
        std::ranges::fill(round.winners, -1);
        VisitTaps(round, 0, 0, 0);
      }
    });
    return result;
  }

 private:
  struct Round {
    std::vector<int64_t> starts;
    std::vector<T> best;
    std::span<int32_t> winners;
  };

  // Those inside the array, in order. The axes before `axis` have led to that `place` and `tap`.
  void VisitTaps(Round& round, int axis, int64_t place, int64_t tap) const {
    if (axis == axes_) return Challenge(round, x_.elements<T>().subspan(place * run_, run_), tap);
    const int64_t start = round.starts[axis];
    const int64_t size = window_.sizes[axis];
    const int64_t dilation = window_.dilations[axis];
    for (int64_t i = start >= 0 ? 0 : CeilDiv(-start, dilation);
         i < size && start + (i * dilation) < x_.dim(axis); ++i) {
      VisitTaps(round, axis + 1, (place * x_.dim(axis)) + start + (i * dilation), (tap * size) + i);
    }
  }

  void Challenge(Round& round, std::span<const T> rivals, int64_t tap) const {
    const bool is_strict = op_.attrs<ReduceWindowAttrs>().combine == Opcode::kLt;
    for (int64_t i = 0; i < run_; ++i) {
      const bool wins = round.winners[i] < 0 ||
                        (is_strict ? round.best[i] < rivals[i] : !(rivals[i] <= round.best[i]));
      round.best[i] = wins ? rivals[i] : round.best[i];
      round.winners[i] = wins ? static_cast<int32_t>(tap) : round.winners[i];
    }
  }

  const Instruction& op_;
  const Window& window_;
  Tensor x_;
  int axes_;
  int64_t run_ = 1;
};

}  // namespace

Tensor EvaluateWindowWinner(const Instruction& op, const Tensor& input, ThreadPool* pool) {
  const DType dtype = input.dtype();
  if (dtype == DType::kFloat64) return Tournament<double>(op, input).Play(pool);
  if (dtype == DType::kUInt64) return Tournament<uint64_t>(op, input).Play(pool);
  if (IsFloat(dtype))
    return Tournament<float>(op, Converted(input, DType::kFloat32, pool)).Play(pool);
  return Tournament<int64_t>(op, Converted(input, DType::kInt64, pool)).Play(pool);
}

}  // namespace frit::ir::eval
