#pragma once

#include "codegen/kernel/kernel.h"

namespace frit::cpu {

// Where a kernel only copies, and always a few neighbours together, such as the parts of a complex
// number or the four bytes of a pixel, makes those one wider integer. Its lanes can then run along
// a long loop. The kernel's numbers must all be known.
void WidenCopies(Kernel& kernel);

}  // namespace frit::cpu
