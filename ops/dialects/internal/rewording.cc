#include "tenon/ops/dialects/internal/rewording.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "tenon/core/op.h"

namespace tenon::internal {
namespace {

// A run of the characters that names are made of, or else one character.
std::string_view FirstWord(std::string_view text) {
  size_t size = 0;
  while (size < text.size() && (absl::ascii_isalnum(text[size]) || text[size] == '_')) ++size;
  return text.substr(0, std::max<size_t>(size, 1));
}

}  // namespace

absl::Status Reworded(const absl::Status& status, absl::Span<const Renaming> renamings) {
  std::string_view rest = status.message();
  const size_t colon = rest.find(": ");
  if (!absl::IsInvalidArgument(status) || colon == std::string_view::npos ||
      !FindOp(rest.substr(0, colon)).ok()) {
    return status;
  }
  rest.remove_prefix(colon + 2);
  std::string message;
  while (!rest.empty()) {
    const std::string_view word = FirstWord(rest);
    const Renaming* found = std::ranges::find(renamings, word, &Renaming::tenon_name);
    message += found != renamings.end() ? std::string_view(found->host_name) : word;
    rest.remove_prefix(word.size());
  }
  return absl::InvalidArgumentError(message);
}

}  // namespace tenon::internal
