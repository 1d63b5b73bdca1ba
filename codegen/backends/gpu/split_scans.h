#pragma once

#include "codegen/ir/ir.h"

namespace frit::gpu {

// Cuts a long scan with few columns into runs, since one thread takes each column of a scan:
//
//   scan(x)  =>  scan(runs of x) + the scan of the earlier runs' totals
//
// The totals are cut again if they are many. Only the order of the terms changes, so products of
// floats are left alone: a run's could overflow where no prefix does. Returns whether `function`
// changed.
bool SplitScans(ir::Function& function);

}  // namespace frit::gpu
