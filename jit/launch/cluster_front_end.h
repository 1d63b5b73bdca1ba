#pragma once

#include <string>
#include <vector>

#include "cluster/launch_node.h"
#include "jit/engine/front_end.h"

namespace frit {

// `cluster` must outlive the result. `inputs` names what its launch node reads, and may be empty.
FrontEnd FrontEndOf(std::string name, const Cluster& cluster, std::vector<std::string> inputs = {});

}  // namespace frit
