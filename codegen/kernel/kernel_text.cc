#include <array>
#include <span>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "codegen/kernel/kernel.h"

namespace frit {
namespace {

using Kind = KernelNode::Kind;

void AppendNumber(std::string* out, const Number& number) {
  if (number.IsFixed()) {
    absl::StrAppend(out, number.value.value());
  } else {
    absl::StrAppend(out, "$", number.parameter);
  }
}

std::string NodeList(std::span<const NodeId> ids) {
  return absl::StrJoin(ids, ", ",
                       [](std::string* out, NodeId id) { absl::StrAppend(out, "%", id); });
}

void AppendNode(std::string* out, const KernelNode& node) {
  static constexpr std::array kKindNames = {"loop",      "constant", "index", "",
                                            "load",      "reduce",   "scan",  "place",
                                            "transform", "store",    "check"};
  absl::StrAppend(out, kKindNames[static_cast<int>(node.kind)]);
  switch (node.kind) {
    case Kind::kIndex:
    case Kind::kLoop:
    case Kind::kConstant:
      out->push_back(' ');
      AppendNumber(out, node.number);
      for (size_t i = 0; i < node.operands.size(); ++i) {
        absl::StrAppend(out, " + %", node.operands[i], " * ");
        AppendNumber(out, node.factors[i]);
      }
      return;
    case Kind::kReduce:
    case Kind::kScan: absl::StrAppend(out, " ", ir::OpcodeName(node.opcode)); break;
    case Kind::kElementwise: absl::StrAppend(out, ir::OpcodeName(node.opcode)); break;
    case Kind::kLoad:
    case Kind::kStore: absl::StrAppend(out, node.aligned ? " aligned @" : " @", node.buffer); break;
    case Kind::kPlace: break;
    case Kind::kTransform:
    case Kind::kCheck:
      out->push_back(' ');
      AppendNumber(out, node.number);
      break;
  }
  absl::StrAppend(out, " ", NodeList(node.operands));
}

const char* StyleName(const Schedule& schedule) {
  static constexpr std::array kNames = {"map",   "rows",    "product",   "tiles", "window",
                                        "slide", "buckets", "attention", "sort"};
  return kNames[static_cast<int>(schedule.style)];
}

void AppendSchedule(std::string* out, const Schedule& schedule) {
  absl::StrAppend(out, "  schedule ", StyleName(schedule));
  const auto append = [&](const char* name, int value) {
    if (value != 0) absl::StrAppend(out, " ", name, "=", value);
  };
  append("lanes", schedule.lanes);
  std::visit([&](const auto& own) { own.Fields(append); }, schedule.device);
  append("batch_loops", schedule.batch_loops);
  append("tile_rows", schedule.tile_rows);
  append("tile_columns", schedule.tile_columns);
  append("tile_depth", schedule.tile_depth);
  append("transposed", schedule.transposed ? 1 : 0);

  append("saved_turns", schedule.saved_turns);
  absl::StrAppend(out, " blocks=[", absl::StrJoin(schedule.blocks, ",", AppendNumber), "]\n");
}

}  // namespace

std::string KernelText(const Kernel& kernel) {
  if (!kernel.members.empty()) {
    std::string text = "any of these:\n";
    AppendSchedule(&text, kernel.schedule);
    for (const Kernel& member : kernel.members) text += KernelText(member);
    return text;
  }
  std::string text = "kernel(";
  for (size_t i = 0; i < kernel.buffers.size(); ++i) {
    const KernelBuffer& buffer = kernel.buffers[i];
    absl::StrAppend(&text, i == 0 ? "@" : ", @", i, ": ", buffer.written ? "out " : "",
                    ShortDTypeName(buffer.dtype));
  }
  absl::StrAppend(&text, ") outer=[", NodeList(kernel.outer_loops), "] rows=[",
                  NodeList(kernel.row_loops), "] {\n");
  AppendSchedule(&text, kernel.schedule);
  for (NodeId id = 0; id < kernel.size(); ++id) {
    const KernelNode& node = kernel[id];
    text += "  ";
    if (!node.IsSink()) absl::StrAppend(&text, "%", id, ": ", ShortDTypeName(node.dtype), " = ");
    AppendNode(&text, node);
    text += "\n";
  }
  return text + "}\n";
}

std::string KernelName(const Kernel& kernel) {
  const auto hash = static_cast<uint32_t>(std::hash<std::string>()(KernelText(kernel)));
  return absl::StrCat(kernel.members.empty() ? StyleName(kernel.schedule) : "batch", "_",
                      absl::Hex(hash, absl::kZeroPad8));
}

}  // namespace frit
