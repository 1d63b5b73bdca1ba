#pragma once

#include <functional>
#include <string>

namespace frit {

// Receives one stage of a compilation under a file name, such as "3_simplify.ir". Empty when
// nobody asked for dumps.
using DumpSink = std::function<void(const std::string& name, const std::string& text)>;

}  // namespace frit
