#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "codegen/ir/builder.h"
#include "tests/support/codegen/executables.h"

namespace frit {

// A function under construction, with what is needed to run and to rate it.
struct WorkloadBuilder {
  struct Range {
    double low = -1;
    double high = 1;
  };

  ir::Value Input(const Shape& shape, Range range, DType dtype = DType::kFloat32,
                  bool stable = false);
  ir::Value Weight(const Shape& shape, Range range, DType dtype = DType::kFloat32) {
    return Input(shape, range, dtype, /*stable=*/true);
  }
  void Output(ir::Value value) { function.AddResult(value.get()); }
  void Update(ir::Value variable, ir::Value value);

  // An extent along which the work only repeats.
  int64_t Repeats(int64_t usual) const {
    return is_small ? std::max<int64_t>(usual / 64, 1) : usual;
  }

  bool is_small = false;
  ir::Function function;
  std::vector<Range> ranges;  // Of each parameter's values.
  std::vector<ir::Module::Update> updates;
  double flops = 0;  // Zero for a workload that memory should bound.
};

struct Workload {
  std::string name;
  std::function<void(WorkloadBuilder&)> build;
};

// peers.py has the same workloads, under the same names.
std::vector<Workload> GpuWorkloads();

}  // namespace frit
