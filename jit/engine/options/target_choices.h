#pragma once

#include "codegen/target/target.h"
#include "jit/engine/options/flags.h"

namespace frit {

// The machine, with what the flags let a plan for it do.
inline Target WithChoices(Target machine, const Flags& flags) {
  const bool is_gpu = machine.kind == DeviceKind::kGpu;
  machine.allows_winograd = flags.winograd;
  machine.allows_tf32 = is_gpu && flags.tf32;
  // A last bit that differs can round a byte the other way, which is no longer a last bit.
  machine.sums_portably = !is_gpu && flags.quantization.mode != Quantization::Mode::kOff;
  return machine;
}

}  // namespace frit
