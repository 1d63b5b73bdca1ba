#include "jit/aot/runtime_text.h"

#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "jit/engine/entries/key.h"

namespace frit::aot {
namespace {

// Does for one header what the preprocessor does for Frit's own includes.
void Expand(const std::string& path, const std::string& edition, std::set<std::string>& seen,
            std::string& text) {
  if (!seen.insert(path).second) return;
  for (absl::string_view line : absl::StrSplit(RuntimeHeaders().at(path), '\n')) {
    if (absl::ConsumePrefix(&line, "#include \"")) {
      Expand(std::string(absl::StripSuffix(line, "\"")), edition, seen, text);
    } else if (absl::ConsumePrefix(&line, "namespace frit")) {
      absl::StrAppend(&text, "namespace frit::inline ", edition, line, "\n");
    } else if (line != "#pragma once") {
      absl::StrAppend(&text, line, "\n");
    }
  }
}

}  // namespace

std::string RuntimeEdition() {
  std::string all;
  for (const auto& [path, text] : RuntimeHeaders()) all += text;
  return absl::StrCat("aot_", Digest({all}).substr(0, 8));
}

RuntimeText JoinRuntime() {
  const std::string edition = RuntimeEdition();
  std::set<std::string> seen;
  RuntimeText text;
  Expand("jit/aot/runtime/compiled.h", edition, seen, text.runtime);
  Expand("jit/aot/runtime/harness.h", edition, seen, text.harness);
  return text;
}

}  // namespace frit::aot
