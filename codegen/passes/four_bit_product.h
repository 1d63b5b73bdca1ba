#pragma once

#include "codegen/composites/factors.h"

// A few rows times weights of four bits, with a bfloat16 step for each 32 terms of a column. Eight
// terms share a word, and are unpacked in registers.
namespace frit::ir {

// Whether it is a product of matrices, however their axes are cut, with whole blocks and few rows.
bool SuitsFourBits(const Instruction& product, int side);

int64_t FourBitBytes(int64_t weights);

Value FourBitProduct(const Factor& inputs, const Factor& weights, const Shape& result);

}  // namespace frit::ir
