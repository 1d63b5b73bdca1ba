#pragma once

#include "codegen/composites/factors.h"

// A few rows times weights of four bits, with a step for each block of a column's terms. Eight
// terms share a word, and are unpacked in registers.
namespace frit::ir {

// Whether it is a product of matrices, however their axes are cut, with whole blocks and few rows.
bool SuitsFourBits(const Instruction& product, int side);

int64_t FourBitBytes(int64_t weights);

// Rounds the weights, to a bfloat16 step for each 32.
Value FourBitProduct(const Factor& inputs, const Factor& weights, const Shape& result);

// Weights that are `(codes - zeros) * steps`. Each has their shape, and `zeros` may be absent.
struct FourBitWeights {
  Value codes;
  Value zeros;
  Value steps;
};

// Assumes that the codes lie from -8 to 7, and that each `block` of terms, which is a multiple of
// 32, has one zero and one finite step.
Value FourBitProduct(const Factor& inputs, const Factor& weights, const FourBitWeights& parts,
                     Extent block, const Shape& result);

}  // namespace frit::ir
