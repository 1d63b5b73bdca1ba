#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "jit/session/call_spec.h"

namespace frit {

// The inputs that `spec` needs and does not feed: its signature's, by key, and other placeholders,
// by name.
absl::StatusOr<std::map<std::string, SignatureTensor>> NeededInputs(const Model& model,
                                                                    const CallSpec& spec);

// Seeded values for those. Reals lie in [0, 1), and integers are 0 or 1, which most ops accept.
// `shapes` are by the same names. Sizes that neither they nor the model give are 1.
absl::StatusOr<NamedTensors> SampleInputs(const Model& model, const CallSpec& spec,
                                          const std::map<std::string, Shape>& shapes,
                                          uint64_t seed);

}  // namespace frit
