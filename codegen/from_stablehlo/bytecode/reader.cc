// MLIR's bytecode, version 6, which StableHLO has written since 0.15.

#include <array>

#include "absl/strings/match.h"
#include "codegen/from_stablehlo/bytecode/artifact.h"
#include "runtime/base/limits.h"

namespace frit::stablehlo {
namespace {

constexpr absl::string_view kMagic = "ML\xefR";
constexpr uint64_t kBytecodeVersion = 6;

enum SectionId : uint8_t {
  kStrings = 0,
  kDialects = 1,
  kEntries = 2,
  kEntrySizes = 3,
  kOps = 4,
  kProperties = 8,
  kSectionCount,
};

// What follows an op's name and location.
enum OpPart : uint8_t {
  kHasDictionary = 0x01,
  kHasResults = 0x02,
  kHasOperands = 0x04,
  kHasSuccessors = 0x08,
  kHasRegions = 0x10,
  kHasUseLists = 0x20,
  kHasProperties = 0x40,
};

void SkipUseLists(Cursor& in, size_t values) {
  for (size_t left = values > 1 ? in.Count() : 1; left > 0; --left) {
    if (values > 1) in.Number();
    for (uint64_t uses = in.NumberAndFlag().number; uses > 0; --uses) in.Number();
  }
}

class Reader {
 public:
  explicit Reader(Artifact& artifact) : artifact_(artifact), tables_(artifact.tables) {}

  void Read() {
    Cursor in(artifact_.bytes);
    Require(IsBytecode(artifact_.bytes), "it does not start as MLIR's bytecode does");
    in.Bytes(kMagic.size());
    if (const uint64_t version = in.Number(); version != kBytecodeVersion) {
      Decline("its bytecode has version ", version, ", and Frit reads ", kBytecodeVersion);
    }
    while (in.Byte() != 0) continue;  // Who wrote it.

    std::array<Cursor, kSectionCount> sections;
    while (!in.empty()) {
      const auto [id, section] = ReadSection(in);
      At(sections, id, "kind of section") = section;
    }
    ReadStrings(sections[kStrings]);
    ReadDialects(sections[kDialects]);
    ReadEntries(sections[kEntrySizes], sections[kEntries]);
    if (Cursor& properties = sections[kProperties]; !properties.empty()) {
      properties_.resize(properties.Count());
      for (absl::string_view& one : properties_) one = properties.Blob();
    }

    Scope scope;
    const Body top = ReadBlock(sections[kOps], scope, 0, 0);
    Require(top.ops.size() == 1 && top.ops[0].name == "module", "it is not one module");
    if (Cursor names(top.ops[0].properties); !names.empty()) {
      const auto [name, has_name] = names.NumberAndFlag();
      if (has_name) artifact_.name = std::string(Attribute(tables_, name).String());
    }
  }

 private:
  // The values that an op can name, by the file's numbers. One that is not defined yet is -1.
  using Scope = std::vector<int>;

  struct OpName {
    Dialect dialect;
    absl::string_view name;
  };

  std::pair<uint8_t, Cursor> ReadSection(Cursor& in) const {
    constexpr uint8_t kIsAligned = 0x80;
    const uint8_t id = in.Byte();
    const uint64_t size = in.Number();
    if ((id & kIsAligned) != 0) {
      const uint64_t alignment = in.Number();
      Require(std::has_single_bit(alignment), "a section is aligned to ", alignment, " bytes");
      in.Bytes((artifact_.bytes.data() - in.rest().data()) & (alignment - 1));
    }
    return {id & ~kIsAligned, Cursor(in.Bytes(size))};
  }

  void ReadStrings(Cursor in) {
    std::vector<uint64_t> sizes(in.Count());
    for (size_t i = sizes.size(); i > 0; --i) sizes[i - 1] = in.Number();
    for (const uint64_t size : sizes) tables_.strings.push_back(in.Bytes(size).substr(0, size - 1));
  }

  void ReadDialects(Cursor in) {
    dialects_.resize(in.Count());
    for (Dialect& dialect : dialects_) {
      const auto [string, has_version] = in.NumberAndFlag();
      const absl::string_view name = At(tables_.strings, string, "string");
      if (name == "builtin") dialect = Dialect::kBuiltin;
      if (name == "vhlo") dialect = Dialect::kVhlo;
      if (name == "stablehlo") {
        Decline(
            "it is not a portable artifact, as jax.export or serialize_portable_artifact gives");
      }
      if (has_version) ReadSection(in);
    }
    in.Count();
    while (!in.empty()) {
      const Dialect dialect = At(dialects_, in.Number(), "dialect");
      for (size_t left = in.Count(); left > 0; --left) {
        op_names_.push_back({dialect, At(tables_.strings, in.NumberAndFlag().number, "string")});
      }
    }
  }

  void ReadEntries(Cursor sizes, Cursor bytes) {
    const size_t attributes = sizes.Count();
    sizes.Count();
    while (!sizes.empty()) {
      const Dialect dialect = At(dialects_, sizes.Number(), "dialect");
      for (size_t left = sizes.Count(); left > 0; --left) {
        const auto [size, is_binary] = sizes.NumberAndFlag();
        (tables_.attributes.size() < attributes ? tables_.attributes : tables_.types)
            .push_back({is_binary ? dialect : Dialect::kOther, bytes.Bytes(size)});
      }
    }
  }

  int Define(Scope& scope, size_t& next, uint64_t type) {
    value_types_.push_back(type);
    return At(scope, next++, "room for value") = static_cast<int>(value_types_.size()) - 1;
  }

  // Its values take the numbers from `next` on.
  Body ReadBlock(Cursor& in, Scope& scope, size_t next, int depth) {
    Body body;
    const auto [count, has_arguments] = in.NumberAndFlag();
    if (has_arguments) {
      body.arguments.resize(in.Count());
      for (int& argument : body.arguments) {
        const auto [type, has_location] = in.NumberAndFlag();
        if (has_location) in.Number();
        argument = Define(scope, next, type);
      }
      if (in.Byte() != 0) SkipUseLists(in, body.arguments.size());
    }
    for (uint64_t i = 0; i < count; ++i) {
      Operation op = ReadOp(in, scope, next, depth);
      if (depth == 1) {
        AddFunction(std::move(op));
      } else {
        body.ops.push_back(std::move(op));
      }
    }
    Require(depth <= 1 || !body.ops.empty(), "a region has no ops");
    return body;
  }

  // A module also holds such things as a mesh of devices.
  void AddFunction(Operation op) {
    constexpr int kNameProperty = 3;
    Require(op.results.empty(), "the module has a value outside its functions");
    Definition function{std::move(op), std::exchange(value_types_, {})};
    if (function.op.name != "func_v1" || function.op.regions.size() != 1) return;
    const absl::string_view name = artifact_.PropertyOf(function.op, kNameProperty).String();
    artifact_.functions.insert_or_assign(name, std::move(function));
  }

  Operation ReadOp(Cursor& in, Scope& scope, size_t& next, int depth) {
    if (++op_count_ > CurrentLimits().nodes) {
      RequireWithin(OverLimit(&Limits::nodes, "it has too many ops"));
    }
    const auto [dialect, name] = At(op_names_, in.Number(), "op name");
    const uint8_t parts = in.Byte();
    Operation op{.dialect = dialect, .name = name, .location = in.Number()};
    if ((parts & kHasDictionary) != 0) in.Number();
    if ((parts & kHasProperties) != 0) op.properties = At(properties_, in.Number(), "properties");
    std::vector<uint64_t> types((parts & kHasResults) != 0 ? in.Count() : 0);
    for (uint64_t& type : types) type = in.Number();
    op.operands.resize((parts & kHasOperands) != 0 ? in.Count() : 0);
    for (int& operand : op.operands) {
      operand = At(scope, in.Number(), "value");
      Require(operand >= 0, name, " uses a value before it is defined");
    }
    if ((parts & kHasSuccessors) != 0) Decline(name, " jumps to another block");
    if ((parts & kHasUseLists) != 0) SkipUseLists(in, types.size());
    if ((parts & kHasRegions) != 0) ReadRegions(in, scope, depth + 1, op);
    for (const uint64_t type : types) op.results.push_back(Define(scope, next, type));
    return op;
  }

  void ReadRegions(Cursor& outer, Scope& outer_scope, int depth, Operation& op) {
    if (depth > CurrentLimits().nesting) {
      RequireWithin(OverLimit(&Limits::nesting, "its regions are nested too deeply"));
    }
    const auto [count, is_isolated] = outer.NumberAndFlag();
    Require(is_isolated || depth > 2, "a function uses values from outside it");
    Cursor section = is_isolated ? ReadSection(outer).second : Cursor();
    Cursor& in = is_isolated ? section : outer;
    Scope own_scope;
    Scope& scope = is_isolated ? own_scope : outer_scope;
    for (uint64_t i = 0; i < count; ++i) {
      const uint64_t blocks = in.Number();
      if (blocks == 0 && depth == 2) continue;  // A function that is only declared.
      if (blocks != 1) Decline(op.name, " has a region of ", blocks, " blocks");
      const size_t first = scope.size();
      const size_t values = in.Count();
      value_count_ += values;
      Require(value_count_ <= artifact_.bytes.size(), "it counts more values than it can hold");
      scope.resize(first + values, -1);
      op.regions.push_back(ReadBlock(in, scope, first, depth));
      scope.resize(first);
    }
  }

  Artifact& artifact_;
  Tables& tables_;
  std::vector<Dialect> dialects_;
  std::vector<OpName> op_names_;
  std::vector<absl::string_view> properties_;
  std::vector<uint64_t> value_types_;  // Of the function that is being read.
  int64_t op_count_ = 0;
  size_t value_count_ = 0;
};

}  // namespace

bool IsBytecode(absl::string_view bytes) { return absl::StartsWith(bytes, kMagic); }

absl::StatusOr<std::unique_ptr<const Artifact>> ReadArtifact(std::string bytes) {
  auto artifact = std::make_unique<Artifact>(Artifact{.bytes = std::move(bytes), .name = "module"});
  try {
    Reader(*artifact).Read();
  } catch (const ir::TypeError& error) {
    return absl::Status(error.code(),
                        absl::StrCat("cannot read the StableHLO module: ", error.what()));
  }
  return artifact;
}

}  // namespace frit::stablehlo
