#include "tenon/plugin/internal/declaration_text.h"

#include "tenon/core/internal/op_entry.h"
#include "tenon/tests/support/testing.h"

namespace tenon::test {
namespace {

absl::Status Parse(std::string_view text) {
  return internal::ParseDeclaration(text, SourceLocation::Here()).status();
}

absl::Status InferNothing(InferContext& /*ctx*/) { return absl::OkStatus(); }

TEST(DeclarationText, ReadsWhatEachOpPrints) {
  for (const Op* op : Ops()) {
    const std::string text = "again_" + op->Signature();
    OpDeclaration again = Must(internal::ParseDeclaration(text, SourceLocation::Here()));
    ASSERT_OK(DeclareOp(again.Infer(InferNothing)));
    EXPECT_EQ(Must(FindOp(internal::DeclarationAccess::Name(again)))->Signature(), text);
  }
}

TEST(DeclarationText, NamesAFault) {
  EXPECT_TRUE(Refused(Parse(""), "must end in -> and the outputs"));
  EXPECT_TRUE(Refused(Parse("f(x -> y"), "must have the form name(arguments)"));
  EXPECT_TRUE(Refused(Parse("f(x) -> y,"), "each output must have a name"));
  EXPECT_TRUE(Refused(Parse("f(x = 1) -> y"), "x has a default"));
  EXPECT_TRUE(Refused(Parse("f(n: int = 0.5) -> y"), "the default of n is 0.5, but must be"));
  EXPECT_TRUE(Refused(Parse("f(n: int list = [1, a]) -> y"), "the default of n is [1, a]"));
  EXPECT_TRUE(Refused(Parse("f(s: string = ') -> y"), "the default of s is '"));
  EXPECT_TRUE(Refused(internal::ParseSignature("tensor -> int").status(), "an output is 'int'"));
  EXPECT_TRUE(Refused(internal::ParseSignature("Window -> tensor").status(), "'Window' must be"));
}

}  // namespace
}  // namespace tenon::test
