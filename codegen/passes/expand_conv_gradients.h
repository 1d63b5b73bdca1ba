#pragma once

#include "codegen/ir/ir.h"

namespace frit::ir {

// Writes the gradients of convolutions as conv, dot and movement, so that a back end needs no
// kernels for them.
//
// conv_input_grad is a convolution of the gradient with the reversed filter. With a stride, each
// phase of the input (its position modulo the stride) sees only some of the taps, so it gets a
// smaller convolution of its own and the phases are interleaved: no inserted zeros are multiplied.
//
// conv_filter_grad is one dot of the gradient with a view of the input's patches, or for a
// depthwise convolution a product and a reduce.
//
// Run Simplify afterwards, and the passes on reductions after that. Returns whether `function`
// changed.
bool ExpandConvGradients(Function& function);

// Whether a group of a convolution, with so many inputs and outputs, is best taken as depthwise: a
// vector of outputs then loads one input of each group, and repeats it.
bool RepeatsInRegisters(Extent channels, Extent features);

}  // namespace frit::ir
