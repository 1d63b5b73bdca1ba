#pragma once

namespace frit {
class OpRegistry;
}

namespace frit::ops {

// XlaCallModule, which holds a program that JAX exported.
void AddStablehloCalls(OpRegistry& registry);

}  // namespace frit::ops
