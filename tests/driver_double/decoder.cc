#include "tests/driver_double/decoder.h"

#include <algorithm>

namespace frit::driver_double {
namespace {

constexpr uint64_t kPoisonedRegister = ~uint64_t{0};

bool IsDynamic(const Variable& variable) { return variable.bytes == 0; }

uint64_t RoundUp(uint64_t size, uint64_t alignment) {
  return (size + alignment - 1) / alignment * alignment;
}

}  // namespace

Program Decode(const PtxModule& module, const Entry& entry,
               const std::map<std::string, uint64_t>& globals) {
  return Decoder(module, entry, globals).Run();
}

Decoder::Decoder(const PtxModule& module, const Entry& entry,
                 std::map<std::string, uint64_t> globals)
    : entry_(entry), addresses_(std::move(globals)) {
  program_.entry = &entry;
  program_.initial_slots.resize(kSpecialSlotCount);
  Slot slot = kThreadIndex;
  for (const std::string name : {"%tid", "%ntid", "%ctaid", "%nctaid"}) {
    for (const char* axis : {".x", ".y", ".z"}) registers_[name + axis] = slot++;
  }
  registers_["%laneid"] = kLaneIndex;
  registers_["_"] = kDiscarded;
  PlaceVariables(module);
}

void Decoder::PlaceVariables(const PtxModule& module) {
  std::vector<Variable> variables = entry_.variables;
  variables.insert(variables.end(), module.variables.begin(), module.variables.end());
  std::vector<Variable> dynamic;
  std::ranges::copy_if(variables, std::back_inserter(dynamic), IsDynamic);
  std::erase_if(variables, IsDynamic);
  variables.insert(variables.end(), dynamic.begin(), dynamic.end());
  for (const Variable& variable : variables) {
    if (variable.space == Space::kGlobal) continue;
    uint64_t& size = variable.space == Space::kShared  ? program_.shared_bytes
                     : variable.space == Space::kLocal ? program_.local_bytes
                                                       : program_.parameter_bytes;
    size = RoundUp(size, variable.alignment);
    addresses_[variable.name] = size;
    size += variable.bytes;
  }
}

Program Decoder::Run() && {
  for (const Statement& statement : entry_.statements) {
    statement_ = &statement;
    try {
      DecodeStatement();
    } catch (const Fault& fault) {
      RefusePtx("line ", statement.line, ", ", statement.opcode, ": ", fault.message);
    }
  }
  program_.instructions.push_back({.flow = Instruction::kExit});
  return std::move(program_);
}

void Decoder::DecodeStatement() {
  const std::string_view opcode = statement_->opcode;
  name_ = opcode.substr(0, opcode.find('.'));
  modifiers_.clear();
  for (size_t dot = name_.size(); dot < opcode.size(); dot += modifiers_.back().size() + 1) {
    modifiers_.push_back(opcode.substr(dot + 1, opcode.find('.', dot + 1) - dot - 1));
  }
  program_.instructions.push_back(
      {.guard_is_negated = statement_->guard_is_negated, .source = statement_});
  if (!statement_->guard.empty()) instruction().guard = SlotOf({.name = statement_->guard});

  if (!DecodeControl()) {
    for (const auto family : {DecodeMemory, DecodeCollective, DecodeMovement, DecodeConversion,
                              DecodeFloat, DecodeInteger}) {
      instruction().action = family(*this);
      if (instruction().action) break;
    }
    if (!instruction().action) RefusePtx("unknown instruction");
  }
  if (!modifiers_.empty()) RefusePtx("unknown modifier .", modifiers_.front());
}

bool Decoder::DecodeControl() {
  Instruction& decoded = instruction();
  if (name_ == "ret" || name_ == "exit") {
    decoded.flow = Instruction::kExit;
  } else if (name_ == "trap") {
    decoded.action = [](Warp&, LaneMask) {
      Fail(cuda::Result::kLaunchFailed, "the kernel trapped");
    };
  } else if (name_ == "bra") {
    Take("uni");
    const auto label = entry_.labels.find(operand(0).name);
    if (label == entry_.labels.end()) RefusePtx("unknown label ", operand(0).name);
    decoded.flow = Instruction::kBranch;
    decoded.target = label->second;
  } else {
    return false;
  }
  return true;
}

bool Decoder::Take(std::string_view modifier) {
  const auto found = std::ranges::find(modifiers_, modifier);
  if (found == modifiers_.end()) return false;
  modifiers_.erase(found);
  return true;
}

std::optional<int> Decoder::TakeOneOf(std::initializer_list<std::string_view> choices) {
  for (const std::string_view& choice : choices) {
    if (Take(choice)) return static_cast<int>(&choice - choices.begin());
  }
  return std::nullopt;
}

int Decoder::Choose(std::initializer_list<std::string_view> choices) {
  const std::optional<int> choice = TakeOneOf(choices);
  if (!choice) RefusePtx("expected a modifier such as .", *choices.begin());
  return *choice;
}

std::optional<Type> Decoder::PeekType() const {
  for (const std::string_view modifier : modifiers_) {
    if (const std::optional<Type> type = Type::Parse(modifier)) return type;
  }
  return std::nullopt;
}

Type Decoder::TakeType() {
  for (const std::string_view modifier : modifiers_) {
    if (const std::optional<Type> type = Type::Parse(modifier); type && Take(modifier))
      return *type;
  }
  RefusePtx("expected a type");
}

Space Decoder::TakeSpace() {
  for (const std::string_view modifier : modifiers_) {
    if (const std::optional<Space> space = ParseSpace(modifier); space && Take(modifier))
      return *space;
  }
  return Space::kGeneric;
}

void Decoder::ExpectOperands(int count) const {
  if (operand_count() != count) RefusePtx("expected ", count, " operands");
}

const Operand& Decoder::operand(int i) const {
  if (i >= operand_count()) RefusePtx("too few operands");
  return statement_->operands[i];
}

std::vector<Slot> Decoder::SlotsAt(int i) {
  std::vector<Slot> slots;
  for (const Operand& element : operand(i).list) slots.push_back(SlotOf(element));
  if (slots.empty()) slots.push_back(SlotAt(i));
  return slots;
}

Address Decoder::AddressAt(int i) {
  const Operand& address = operand(i);
  return {SlotOf({.name = address.name}), address.number,
          ~uint64_t{0} >> (64 - RegisterBits(address.name).value_or(64))};
}

void Decoder::NoteAccess(Space space, int bytes) {
  if (space != Space::kShared && space != Space::kGeneric) return;
  program_.shared_granule = std::min(program_.shared_granule, bytes);
}

std::optional<int> Decoder::RegisterBits(const std::string& name) const {
  for (const std::string& key : {name, name.substr(0, name.find_last_not_of("0123456789") + 1)}) {
    const auto found = entry_.register_bits.find(key);
    if (found != entry_.register_bits.end()) return found->second;
  }
  return std::nullopt;
}

Slot Decoder::SlotOf(const Operand& operand) {
  if (!operand.list.empty()) RefusePtx("unexpected list of operands");
  if (operand.name.empty()) return Constant(operand.number);
  if (const auto variable = addresses_.find(operand.name); variable != addresses_.end()) {
    return Constant(variable->second + operand.number);
  }
  if (operand.number != 0) RefusePtx("unexpected offset from ", operand.name);
  if (const auto known = registers_.find(operand.name); known != registers_.end())
    return known->second;
  if (!RegisterBits(operand.name)) RefusePtx("unknown name ", operand.name);
  return registers_[operand.name] = NewSlot(kPoisonedRegister);
}

Slot Decoder::Constant(uint64_t value) {
  const auto [entry, is_new] = constants_.try_emplace(value);
  if (is_new) entry->second = NewSlot(value);
  return entry->second;
}

Slot Decoder::NewSlot(uint64_t initial) {
  program_.initial_slots.push_back(initial);
  return static_cast<Slot>(program_.initial_slots.size()) - 1;
}

}  // namespace frit::driver_double
