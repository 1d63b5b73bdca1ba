#pragma once

// The headers in runtime/, as runtime/embed.cmake joins them.
namespace frit::aot {

extern const char* const kRuntimeEdition;  // An identifier that changes with either text.
extern const char* const kRuntimeText;
extern const char* const kHarnessText;

}  // namespace frit::aot
