#include <algorithm>
#include <cfenv>
#include <numeric>
#include <random>
#include <utility>

#include "tests/driver_double/fault.h"
#include "tests/driver_double/program.h"
#include "tests/driver_double/tallies.h"

namespace frit::driver_double {
namespace {

using cuda::Result;

// A warp that takes this many branches within one block is taken never to finish.
constexpr int64_t kBranchLimit = 50'000'000;

// The lanes of a warp that are at one instruction.
struct Group {
  int position;
  LaneMask lanes;
  bool is_waiting = false;
};

// Runs a warp's threads. Of those that can go on, it takes the ones furthest behind, so that
// diverged lanes come together again.
class WarpRunner {
 public:
  WarpRunner(const Program& program, Warp warp) : program_(program), warp_(std::move(warp)) {}

  Warp& warp() { return warp_; }

  void Start(LaneMask lanes) {
    live_ = lanes;
    groups_ = {{0, lanes}};
    branches_ = 0;
    for (auto& copies : warp_.async_copies) copies.clear();
  }

  // Gives the barrier that all live threads have reached, or null once they have all exited.
  const Instruction* RunToBarrier() {
    while (true) {
      const auto next = std::ranges::find(groups_, false, &Group::is_waiting);
      if (next == groups_.end()) break;
      const Group group = *next;
      groups_.erase(next);
      Run(group);
    }
    tallies.instructions += std::exchange(executed_, 0);
    if (groups_.empty()) return nullptr;
    current_ = &program_.instructions[groups_[0].position];
    warp_.current_lane = std::countr_zero(groups_[0].lanes);
    if (groups_.size() > 1 || current_->flow != Instruction::kBarrier) {
      Fail(Result::kLaunchFailed, "deadlock: the threads of a warp wait in different places");
    }
    return current_;
  }

  void PassBarrier() {
    for (Group& group : groups_) group = {group.position + 1, group.lanes};
  }

  LaneMask live() const { return live_; }
  LaneMask LanesWhere(Slot predicate) {
    LaneMask mask = 0;
    for (int lane = 0; lane < kWarpSize; ++lane) mask |= (warp_[predicate][lane] & 1) << lane;
    return mask & live_;
  }

  std::string Location() const {
    return "thread " + std::to_string(warp_.thread(warp_.current_lane)) + ", line " +
           std::to_string(current_->source->line) + ", " + current_->source->opcode;
  }

 private:
  // Keeps the groups in order of position.
  void Place(Group group) {
    if (group.lanes == 0) return;
    const auto at = std::ranges::lower_bound(groups_, group.position, {}, &Group::position);
    if (at != groups_.end() && at->position == group.position) {
      *at = {group.position, at->lanes | group.lanes};
    } else {
      groups_.insert(at, group);
    }
  }

  bool AllMembersHaveArrived(Slot members, LaneMask arrived, LaneMask active) {
    LaneMask needed = 0;
    warp_.ForEach(active, [&](int lane) {
      const auto named = static_cast<LaneMask>(warp_[members][lane]);
      if ((named >> lane & 1) == 0)
        Fail(Result::kLaunchFailed, "the lane is not in its own member mask");
      needed |= named;
    });
    return (needed & live_ & ~arrived) == 0;
  }

  // Until the group branches, waits or catches up with another.
  void Run(Group group) {
    const auto ahead = std::ranges::upper_bound(groups_, group.position, {}, &Group::position);
    const int meeting = ahead == groups_.end() ? -1 : ahead->position;
    for (; group.position != meeting; ++group.position) {
      const Instruction& instruction = *(current_ = &program_.instructions[group.position]);
      LaneMask active = group.lanes;
      if (instruction.guard) {
        const LaneMask set = LanesWhere(*instruction.guard);
        active &= instruction.guard_is_negated ? ~set : set;
      }
      ++executed_;
      if (active == 0) continue;
      if (instruction.flow != Instruction::kNext) return Leave(group, active);
      if (instruction.members &&
          !AllMembersHaveArrived(*instruction.members, group.lanes, active)) {
        group.is_waiting = true;
        break;
      }
      instruction.action(warp_, active);
    }
    Place(group);
  }

  void Leave(Group group, LaneMask active) {
    Place({group.position + 1, group.lanes & ~active});
    if (current_->flow == Instruction::kBranch) {
      if (++branches_ > kBranchLimit) Fail(Result::kLaunchFailed, "the kernel does not finish");
      Place({current_->target, active});
    } else if (current_->flow == Instruction::kBarrier) {
      Place({group.position, active, true});
    } else {
      live_ &= ~active;
      for (Group& other : groups_) other.is_waiting = false;
    }
  }

  const Program& program_;
  Warp warp_;
  LaneMask live_ = 0;
  std::vector<Group> groups_;
  int64_t branches_ = 0;
  uint64_t executed_ = 0;
  const Instruction* current_ = nullptr;
};

uint64_t Volume(const std::array<uint32_t, 3>& extents) {
  return uint64_t{extents[0]} * extents[1] * extents[2];
}

void SetCoordinates(Warp& warp, int lane, Slot first, uint64_t index,
                    const std::array<uint32_t, 3>& extents) {
  for (int axis = 0; axis < 3; ++axis) {
    warp[first + axis][lane] = index % extents[axis];
    warp[first + 3 + axis][lane] = extents[axis];
    index /= extents[axis];
  }
}

class GridRunner {
 public:
  GridRunner(const Program& program, Launch launch, GlobalMemory& memory, uint64_t seed)
      : program_(program),
        launch_(std::move(launch)),
        thread_count_(static_cast<int>(Volume(launch_.threads))),
        shared_(program.shared_bytes + launch_.dynamic_shared_bytes, program.shared_granule, 32),
        random_(seed) {
    for (int index = 0; index * kWarpSize < thread_count_; ++index) {
      Warp warp{memory, shared_, launch_.parameters, index};
      warp.slots.reserve(program.initial_slots.size());
      for (const uint64_t value : program.initial_slots) warp.slots.emplace_back().fill(value);
      warp.local.assign(program.local_bytes * kWarpSize, kPoison);
      for (int lane = 0; lane < kWarpSize; ++lane) {
        warp[kLaneIndex][lane] = lane;
        SetCoordinates(warp, lane, kThreadIndex, warp.thread(lane), launch_.threads);
      }
      runners_.emplace_back(program, std::move(warp));
    }
  }

  void Run() {
    // A stride that is coprime to the count visits every block once.
    const uint64_t count = Volume(launch_.blocks);
    uint64_t stride = random_() % count;
    while (std::gcd(stride, count) != 1) ++stride;
    uint64_t block = random_() % count;
    for (uint64_t i = 0; i < count; ++i, block = (block + stride) % count) RunBlock(block);
  }

 private:
  void RunBlock(uint64_t block) {
    shared_.StartBlock();
    std::vector<WarpRunner*> running;
    for (WarpRunner& runner : runners_) {
      const int lanes = std::min(kWarpSize, thread_count_ - runner.warp().thread(0));
      for (int lane = 0; lane < lanes; ++lane) {
        SetCoordinates(runner.warp(), lane, kBlockIndex, block, launch_.blocks);
      }
      runner.Start(~LaneMask{0} >> (kWarpSize - lanes));
      running.push_back(&runner);
    }
    while (!running.empty()) {
      std::ranges::shuffle(running, random_);
      std::vector<const Instruction*> barriers;
      std::erase_if(running, [&](WarpRunner* runner) {
        const Instruction* barrier = RunToBarrier(*runner, block);
        if (barrier != nullptr) barriers.push_back(barrier);
        return barrier == nullptr;
      });
      ReleaseBarrier(running, barriers);
    }
  }

  const Instruction* RunToBarrier(WarpRunner& runner, uint64_t block) {
    try {
      return runner.RunToBarrier();
    } catch (const Fault& fault) {
      Fail(fault.result, program_.entry->name, ", block ", block, ", ", runner.Location(), ": ",
           fault.message);
    }
  }

  void ReleaseBarrier(const std::vector<WarpRunner*>& waiting,
                      const std::vector<const Instruction*>& barriers) {
    int votes = 0;
    int voters = 0;
    for (size_t i = 0; i < waiting.size(); ++i) {
      votes += std::popcount(waiting[i]->LanesWhere(barriers[i]->vote));
      voters += std::popcount(waiting[i]->live());
    }
    for (size_t i = 0; i < waiting.size(); ++i) {
      if (barriers[i]->tally)
        waiting[i]->warp()[barriers[i]->outcome].fill(barriers[i]->tally(votes, voters));
      waiting[i]->PassBarrier();
    }
    shared_.SynchronizeBlock();
  }

  const Program& program_;
  Launch launch_;
  int thread_count_;
  SharedMemory shared_;
  std::mt19937_64 random_;
  std::vector<WarpRunner> runners_;
};

// The caller's thread may be flushing denormals, which a GPU does only where it is told to.
class ScopedIeeeMode {
 public:
  ScopedIeeeMode() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~ScopedIeeeMode() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_{};
};

}  // namespace

void RunGrid(const Program& program, Launch launch, GlobalMemory& memory, uint64_t seed) {
  const ScopedIeeeMode mode;
  GridRunner(program, std::move(launch), memory, seed).Run();
}

}  // namespace frit::driver_double
