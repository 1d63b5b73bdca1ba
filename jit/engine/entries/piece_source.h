#pragma once

#include <string>
#include <vector>

#include "runtime/base/origin.h"
#include "runtime/tensor/tensor.h"

namespace frit {

// What a piece is made of, by which the disk cache finds its plans without lowering it.
struct PieceSource {
  // Pieces with equal texts and equal constants must lower alike. Names are best left out.
  std::string text;
  // A stored plan refers to these by position, and gets them from the piece that finds it.
  std::vector<Tensor> constants;
  std::vector<OriginRef> origins;
};

}  // namespace frit
