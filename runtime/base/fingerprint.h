#pragma once

#include <cstdint>
#include <string_view>

namespace frit {

// FarmHash's Fingerprint64, which TensorFlow's hash buckets and rewritten graphs both depend on.
// It is written out here because few distributions package the library.
uint64_t Fingerprint64(std::string_view bytes);

}  // namespace frit
