#include "jit/api/boundary.h"
#include "jit/api/handles.h"
#include "jit/session/builtin_ops.h"

namespace frit::api {
namespace {

struct ListedOp {
  const OpDef* def;
  std::string types;
};

const std::vector<ListedOp>& ListedOps() {
  static const auto* const kOps = [] {
    auto* ops = new std::vector<ListedOp>;
    for (const auto& [name, def] : BuiltinOps().ops()) {
      ops->push_back({&def, DescribeAllowedTypes(def)});
    }
    return ops;
  }();
  return *kOps;
}

}  // namespace
}  // namespace frit::api

using namespace frit;
using namespace frit::api;

size_t frit_counter_count(void) { return kCounterCount; }

const char* frit_counter_name(size_t counter) {
  return counter < kCounterCount ? CounterName(Counter(counter)) : nullptr;
}

double frit_counter_value(const FritSession* session, size_t counter) {
  const Stats& stats = session != nullptr ? session->session->stats() : Stats::Process();
  return counter < kCounterCount ? stats.Get(Counter(counter)) : 0;
}

size_t frit_flag_count(void) { return FlagDefs().size(); }

FritError* frit_flag_info(size_t flag, FritFlagInfo* info) {
  return Guard(__func__, {info}, [&] {
    FRIT_RETURN_IF_ERROR(CheckIndex("flag", flag, FlagDefs().size()));
    const FlagDef& def = FlagDefs()[flag];
    return WriteStruct({.name = def.name, .value = def.value, .help = def.help}, info);
  });
}

FritError* frit_flags_check(const char* const* flags, size_t flag_count) {
  return Guard(__func__, {}, [&] {
    FRIT_ASSIGN_OR_RETURN(const auto words, ReadStrings("flags", flags, flag_count));
    return ResolveFlags(words).status();
  });
}

size_t frit_op_count(void) {
  return CatchExceptions([] { return absl::StatusOr<size_t>(ListedOps().size()); }).value_or(0);
}

FritError* frit_op_info(size_t op, FritOpInfo* info) {
  return Guard(__func__, {info}, [&] {
    FRIT_RETURN_IF_ERROR(CheckIndex("op", op, ListedOps().size()));
    const auto& [def, types] = ListedOps()[op];
    return WriteStruct({.name = def->name.c_str(),
                        .compiled = def->lowering != nullptr,
                        .stateful = def->is_stateful,
                        .types = types.c_str()},
                       info);
  });
}
