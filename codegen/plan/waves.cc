#include "codegen/plan/waves.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

namespace frit {
namespace {

// Kernels that write this much between them keep every thread busy by themselves.
constexpr int64_t kSideBySideBytes = int64_t{8} << 20;
// Saving less than this, or than a tenth, is not worth more waves.
constexpr int64_t kLeastSavedBytes = int64_t{16} << 20;

// The waves of kernels that are added in an order that their edges allow.
class Waves {
 public:
  Waves(const Precedence& order, std::span<const int> feeders)
      : order_(order), feeders_(feeders), waves_(feeders.size()) {}

  void Add(int k) {
    waves_[k] = floor_;
    for (const int before : order_.predecessors[k]) {
      waves_[k] = std::max(waves_[k], waves_[before] + (before == feeders_[k] ? 0 : 1));
    }
    for (int link = feeders_[k]; link >= 0; link = feeders_[link]) waves_[link] = waves_[k];
    count_ = std::max(count_, waves_[k] + 1);
  }

  // What is added from now on runs after all that came before.
  void AddBarrier() { floor_ = count_; }

  int64_t PeakBytes(std::span<const Temporary> temporaries) const {
    std::vector<int64_t> bytes(count_ + 1);
    const auto wave_of = [&](int k) { return waves_[k]; };
    for (const auto& [size, users] : temporaries) {
      const auto [first, last] = std::ranges::minmax(users, {}, wave_of);
      bytes[waves_[first]] += size;
      bytes[waves_[last] + 1] -= size;
    }
    std::partial_sum(bytes.begin(), bytes.end(), bytes.begin());
    return std::ranges::max(bytes);
  }

  // Chains that move on may have left a wave empty.
  std::vector<int> Numbers() && {
    std::vector<int> used(count_ + 1);
    for (const int wave : waves_) used[wave + 1] = 1;
    std::partial_sum(used.begin(), used.end(), used.begin());
    for (int& wave : waves_) wave = used[wave];
    return std::move(waves_);
  }

 private:
  const Precedence& order_;
  std::span<const int> feeders_;
  std::vector<int> waves_;
  int floor_ = 0;
  int count_ = 0;
};

// Follows each value to its readers before it starts on another, and of those takes first the one
// that adds the least memory.
Waves InTurn(const Precedence& order, std::span<const int> feeders,
             std::span<const Temporary> temporaries) {
  const int count = static_cast<int>(feeders.size());
  std::vector<std::vector<size_t>> used_by(count);
  std::vector<size_t> users_left;
  for (const Temporary& temporary : temporaries) {
    for (const int k : temporary.users) used_by[k].push_back(users_left.size());
    users_left.push_back(temporary.users.size());
  }
  const auto bytes_where = [&](int k, const auto& test) {
    int64_t bytes = 0;
    for (const size_t t : used_by[k]) bytes += test(t) ? temporaries[t].bytes : 0;
    return bytes;
  };
  const auto is_new = [&](size_t t) { return users_left[t] == temporaries[t].users.size(); };
  const auto is_last = [&](size_t t) { return users_left[t] == 1; };
  const auto growth = [&](int k) { return bytes_where(k, is_new) - bytes_where(k, is_last); };

  std::vector<std::vector<int>> successors(count);
  std::vector<int> waiting(count);
  std::vector<int> ready;
  for (int k = count - 1; k >= 0; --k) {
    for (const int before : order.predecessors[k]) {
      successors[before].push_back(k);
      ++waiting[k];
    }
    if (waiting[k] == 0) ready.push_back(k);
  }

  Waves waves(order, feeders);
  for (int64_t written = 0; !ready.empty();) {
    const int k = ready.back();
    ready.pop_back();
    const int64_t bytes = bytes_where(k, is_new);
    written += bytes;
    if (bytes > 0 && written > kSideBySideBytes) {
      waves.AddBarrier();
      written = bytes;
    }
    waves.Add(k);
    for (const size_t t : used_by[k]) --users_left[t];
    const auto old = std::ssize(ready);
    for (const int next : successors[k]) {
      if (--waiting[next] == 0) ready.push_back(next);
    }
    std::ranges::sort(ready.begin() + old, ready.end(), std::greater(),
                      [&](int next) { return std::pair(growth(next), next); });
  }
  return waves;
}

}  // namespace

Precedence Precedence::Of(const ContractibleDag& dag) {
  Precedence precedence{.sorted = dag.TopologicalOrder()};
  for (int k = 0; k < std::ssize(precedence.sorted); ++k) {
    precedence.predecessors.emplace_back(dag.Predecessors(k).begin(), dag.Predecessors(k).end());
  }
  return precedence;
}

std::vector<int> AssignWaves(const Precedence& order, std::span<const int> feeders,
                             std::span<const Temporary> temporaries) {
  Waves earliest(order, feeders);
  for (const int k : order.sorted) earliest.Add(k);
  const int64_t peak = earliest.PeakBytes(temporaries);
  if (peak > kLeastSavedBytes) {
    Waves in_turn = InTurn(order, feeders, temporaries);
    if (peak - in_turn.PeakBytes(temporaries) > std::max(kLeastSavedBytes, peak / 10)) {
      return std::move(in_turn).Numbers();
    }
  }
  return std::move(earliest).Numbers();
}

}  // namespace frit
