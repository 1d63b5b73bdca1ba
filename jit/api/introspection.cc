#include "jit/api/boundary.h"
#include "jit/api/handles.h"
#include "jit/session/builtin_ops.h"

using namespace frit;
using namespace frit::api;

size_t frit_call_cluster_count(const FritCall* call) {
  return call ? call->call->report().clusters.size() : 0;
}

FritError* frit_call_cluster(const FritCall* call, size_t cluster, FritClusterInfo* info) {
  return Guard(__func__, {call, info}, [&] {
    FRIT_RETURN_IF_ERROR(CheckIndex("cluster", cluster, frit_call_cluster_count(call)));
    const ClusterSummary& summary = call->call->report().clusters[cluster];
    return WriteStruct({.name = summary.name.c_str(),
                        .node_count = summary.nodes.size(),
                        .constant_count = static_cast<size_t>(summary.constants),
                        .argument_count = static_cast<size_t>(summary.arguments),
                        .variable_count = static_cast<size_t>(summary.resources),
                        .result_count = static_cast<size_t>(summary.results)},
                       info);
  });
}

const char* frit_call_cluster_node(const FritCall* call, size_t cluster, size_t node) {
  if (cluster >= frit_call_cluster_count(call)) return nullptr;
  const std::vector<std::string>& nodes = call->call->report().clusters[cluster].nodes;
  return node < nodes.size() ? nodes[node].c_str() : nullptr;
}

size_t frit_call_refusal_count(const FritCall* call) {
  return call ? call->call->report().refusals.size() : 0;
}

FritError* frit_call_refusal(const FritCall* call, size_t refusal, FritRefusalInfo* info) {
  return Guard(__func__, {call, info}, [&] {
    FRIT_RETURN_IF_ERROR(CheckIndex("refusal", refusal, frit_call_refusal_count(call)));
    const Refusal& found = call->call->report().refusals[refusal];
    return WriteStruct(
        {.node = found.node.c_str(), .op = found.op.c_str(), .reason = found.reason.c_str()}, info);
  });
}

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
  return Guard(__func__, {}, [&] { return ReadFlagsOverEnvironment(flags, flag_count).status(); });
}

size_t frit_op_count(void) {
  return CatchExceptions([] { return absl::StatusOr<size_t>(ListedOps().size()); }).value_or(0);
}

FritError* frit_op_info(size_t op, FritOpInfo* info) {
  return Guard(__func__, {info}, [&] {
    FRIT_RETURN_IF_ERROR(CheckIndex("op", op, ListedOps().size()));
    const ListedOp& listed = ListedOps()[op];
    return WriteStruct({.name = listed.name.c_str(),
                        .compiled = listed.compiled,
                        .stateful = listed.stateful,
                        .types = listed.types.c_str()},
                       info);
  });
}
