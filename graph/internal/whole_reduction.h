// A chain that feeds a reduction of all its elements, or a histogram, is recorded again as rows. A
// row group then runs it, and a last call joins the rows' results. A sum's rows are its own chunks,
// so its order stays the same.
#pragma once

#include "tenon/graph/internal/tracer.h"

namespace tenon::internal {

absl::Status SplitWholeReductions(Tracer& tracer);

}  // namespace tenon::internal
