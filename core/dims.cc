#include "tenon/core/dims.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace tenon {

std::string ToString(IntSpan dims) { return absl::StrCat("[", absl::StrJoin(dims, ", "), "]"); }

}  // namespace tenon
