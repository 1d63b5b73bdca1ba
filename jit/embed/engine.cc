#include "jit/embed/engine.h"

#include <utility>

#include "jit/diagnostics/dump.h"
#include "jit/diagnostics/exit_report.h"
#include "jit/placement/launch_devices.h"
#include "jit/session/builtin_ops.h"
#include "runtime/base/status.h"

namespace frit {

absl::StatusOr<std::shared_ptr<Engine>> Engine::Create(const Flags& flags) {
  FRIT_RETURN_IF_ERROR(CheckOpNames(flags.clustering));
  if (!flags.dump_dir.empty()) FRIT_RETURN_IF_ERROR(CreateDumpRoot(flags.dump_dir));
  StartDiagnostics(flags);
  return std::make_shared<Engine>(flags);
}

absl::StatusOr<ClusterCompiler*> Engine::compiler() {
  const std::scoped_lock lock(mutex_);
  if (compiler_ == nullptr) {
    FRIT_ASSIGN_OR_RETURN(std::unique_ptr<Backend> backend, CreateBackend(flags_, host_));
    compiler_ = std::make_unique<ClusterCompiler>(std::move(backend), flags_, stats_);
  }
  return compiler_.get();
}

const OpRegistry& EmbeddedOps() {
  static const OpRegistry* const kOps = [] {
    auto* ops = new OpRegistry(BuiltinOps());
    AddLaunchOp(*ops);
    return ops;
  }();
  return *kOps;
}

}  // namespace frit
