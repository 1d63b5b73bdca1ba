#pragma once

#include <google/protobuf/descriptor.h>

#include "absl/status/status.h"
#include "runtime/formats/graph_def.h"

namespace frit {

// Two bytes of a message can take a hundred once parsed. So this first counts the nodes, the other
// parts and the nesting, allocating nothing, and fails if they are beyond CurrentLimits(). Damage
// is left for the parser to report.
absl::Status CheckMessageLimits(absl::string_view bytes, Encoding encoding,
                                const google::protobuf::Descriptor& type);

}  // namespace frit
