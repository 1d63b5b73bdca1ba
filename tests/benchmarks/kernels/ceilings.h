#pragma once

#include <cstdint>

namespace frit {

// What the hardware can do on all the CPUs that this process may use. Each call measures afresh,
// for a few milliseconds, so that a caller can take turns with it on a machine whose speed drifts.

// Float32 operations a second, from multiply-adds on the widest registers.
double MeasureFlopRate();

// The seconds needed to read so many bytes while writing so many others, again and again. They
// come from whichever level of cache holds that much.
double MeasureStreamSeconds(int64_t bytes_read, int64_t bytes_written);

}  // namespace frit
