#include "jit/cli/quantization_page.h"

#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"

namespace frit::cli {
namespace {

constexpr char kPage[] = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<title>Quantising %1$s</title>
<style>
  :root { color-scheme: light dark; font: 15px system-ui; }
  th, td { padding: 2px 12px 2px 0; text-align: left; }
</style>
<h1>Quantising %1$s</h1>
<pre>%2$s</pre>
<table>
<tr><th colspan="2">Error added</th><th>Bytes</th><th>In float</th><th>Node</th></tr>
%3$s</table>
</html>
)";

std::string AsHtml(const std::string& text) {
  return absl::StrReplaceAll(text, {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}});
}

}  // namespace

std::string QuantizationPage(const std::string& model, const Report& report) {
  const Json& layers = report.json["layers"];
  const auto error_of = [](const Json& layer) { return layer["error"].get<double>(); };
  std::string rows;
  for (const Json& layer : layers) {
    absl::StrAppendFormat(&rows,
                          "<tr><td>%.2g</td><td><meter max=\"%g\" "
                          "value=\"%g\"></meter></td><td>%s</td><td>%s</td><td>%s</td></tr>\n",
                          error_of(layer), error_of(layers[0]), error_of(layer),
                          layer["bytes"].dump(), layer["float_bytes"].dump(),
                          AsHtml(layer["node"]));
  }
  return absl::StrFormat(kPage, AsHtml(model), AsHtml(report.text), rows);
}

}  // namespace frit::cli
