// Each feeds any bytes to one parser, and gives whether it took them. It throws if what it took is
// unsound. `./tenon fuzz` runs them under libFuzzer, and corpus_test on the inputs that are kept.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace tenon::test {

using FuzzTarget = bool (*)(std::string_view bytes);

// By the name of each one's folder in corpus/.
const std::map<std::string, FuzzTarget>& FuzzTargets();

}  // namespace tenon::test
