// The fuzzers' seeds, and what they have found. A file's name says whether its parser takes it.
#include <filesystem>
#include <fstream>
#include <sstream>

#include "tenon/tests/fuzz/targets.h"
#include "tenon/tests/support/testing.h"

namespace tenon::test {
namespace {

TEST(Corpus, EachInputIsTakenOrRefusedAsItsNameSays) {
  for (const auto& [name, target] : FuzzTargets()) {
    int inputs = 0;
    for (const auto& file : std::filesystem::directory_iterator("tests/fuzz/corpus/" + name)) {
      const std::string bytes = (std::stringstream() << std::ifstream(file.path()).rdbuf()).str();
      EXPECT_EQ(target(bytes), file.path().filename().string().starts_with("taken")) << file;
      ++inputs;
    }
    EXPECT_GE(inputs, 2) << name;
  }
}

}  // namespace
}  // namespace tenon::test
