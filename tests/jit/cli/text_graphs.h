#pragma once

#include <string>
#include <vector>

// Pieces of GraphDefs in text, for tests that have only the program.

namespace frit::pbtxt {

inline std::string Attr(const std::string& key, const std::string& value) {
  return " attr { key: '" + key + "' value { " + value + " } }";
}

inline std::string Node(const std::string& name, const std::string& op,
                        const std::vector<std::string>& inputs = {}, const std::string& attrs = "",
                        const std::string& field = "node") {
  std::string text = field + " {\n  name: '" + name + "'\n  op: '" + op + "'\n";
  for (const std::string& input : inputs) text += "  input: '" + input + "'\n";
  return text + attrs + "\n}\n";
}

inline std::string Type(const std::string& key, const std::string& type = "FLOAT") {
  return Attr(key, "type: DT_" + type);
}

inline std::string Input(const std::string& name, const std::string& type = "FLOAT") {
  return Node(name, "Placeholder", {}, Type("dtype", type));
}

inline std::string Const(const std::string& name, const std::string& type,
                         const std::vector<long>& shape, const std::string& values) {
  std::string dims;
  for (const long extent : shape) dims += " dim { size: " + std::to_string(extent) + " }";
  return Node(name, "Const", {},
              Type("dtype", type) + Attr("value", "tensor { dtype: DT_" + type + " tensor_shape {" +
                                                      dims + " } " + values + " }"));
}

inline std::string Strings(const std::string& name, const std::string& text,
                           const std::vector<long>& shape = {}) {
  return Const(name, "STRING", shape, "string_val: '" + text + "'");
}

// The variable `v`, which `init` sets to 7, `restore` reads from the checkpoint `file`, and `save`
// writes there.
inline std::string VariableWithSaver(const std::string& prefix) {
  const std::string types = Attr("dtypes", "list { type: DT_FLOAT }");
  return Node("v", "VariableV2", {}, Type("dtype") + Attr("shape", "shape {}")) +
         Const("seven", "FLOAT", {}, "float_val: 7") +
         Node("init", "Assign", {"v", "seven"}, Type("T")) + Strings("file", prefix) +
         Strings("keys", "v", {1}) + Strings("slices", "", {1}) +
         Node("read", "RestoreV2", {"file", "keys", "slices"}, types) +
         Node("restore", "Assign", {"v", "read"}, Type("T")) +
         Node("save", "SaveV2", {"file", "keys", "slices", "v"}, types);
}

}  // namespace frit::pbtxt
