#include "jit/session/session.h"

#include "cluster/cluster_graph.h"
#include "codegen/from_tensorflow/ops/lowered_ops.h"
#include "jit/engine/reporting/dump.h"
#include "jit/explain/exit_report.h"
#include "jit/launch/cluster_adapter.h"
#include "jit/placement/transfers.h"
#include "jit/session/builtin_ops.h"
#include "jit/session/calibration.h"
#include "runtime/base/status.h"

namespace frit {
namespace {

Flags WithOwnFiles(Flags flags, const Model& model) {
  std::vector<FileGrant>& files =
      flags.limits.files ? *flags.limits.files : flags.limits.files.emplace();
  files.insert(files.end(), model.files.begin(), model.files.end());
  return flags;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Session>> Session::Create(Model model,
                                                         const SessionOptions& options) {
  FRIT_RETURN_IF_ERROR(CheckCalibration(model, options.flags));
  StartDiagnostics(options.flags);
  FRIT_ASSIGN_OR_RETURN(std::shared_ptr<Engine> engine,
                        Engine::Create(WithOwnFiles(options.flags, model), options.create_backend));
  std::unique_ptr<Session> session(new Session(std::move(model), std::move(engine)));
  FRIT_RETURN_IF_ERROR(session->SetUp(options));
  for (const SetupStep& step : session->model_.setup) {
    FRIT_RETURN_IF_ERROR(Annotate(session->RunOnce(step.feeds, step.target), step.description));
  }
  return session;
}

Session::Session(Model model, std::shared_ptr<Engine> engine)
    : model_(std::move(model)), engine_(std::move(engine)), registry_(BuiltinOps()) {}

absl::Status Session::SetUp(const SessionOptions& options) {
  FRIT_ASSIGN_OR_RETURN(devices_, LaunchDevices::Create(*engine_, registry_));
  if (options.add_ops) FRIT_RETURN_IF_ERROR(options.add_ops(registry_));

  environment_.registry = &registry_;
  environment_.resources = &resources_;
  environment_.host = &engine_->host();
  environment_.library = model_.graph.library;
  environment_.optimize_body = [this](Graph& body) { return Cluster(body, "body").status(); };
  return absl::OkStatus();
}

absl::StatusOr<const Call*> Session::Prepare(const CallSpec& spec) {
  if (const Call* call = FindCall(spec)) return call;
  const std::scoped_lock preparing(preparing_);
  if (const Call* call = FindCall(spec)) return call;
  FRIT_ASSIGN_OR_RETURN(std::unique_ptr<Call> call, MakeCall(spec));
  const std::scoped_lock lock(calls_mutex_);
  return calls_.emplace(spec, std::move(call)).first->second.get();
}

const Call* Session::FindCall(const CallSpec& spec) const {
  const std::shared_lock lock(calls_mutex_);
  const auto found = calls_.find(spec);
  return found == calls_.end() ? nullptr : found->second.get();
}

absl::StatusOr<std::unique_ptr<Call>> Session::MakeCall(const CallSpec& spec) {
  const ScopedLimits limits(flags().limits);
  FRIT_ASSIGN_OR_RETURN(BoundCall bound, BindCall(model_, spec));
  FRIT_ASSIGN_OR_RETURN(Subgraph subgraph, Extract(bound));
  if (spec.takes_device_tensors) OpenBoundaryToDevice(subgraph.graph);
  FRIT_ASSIGN_OR_RETURN(ClusterReport report, Cluster(subgraph.graph, "graph"));
  return Call::Create(std::move(bound), std::move(subgraph), std::move(report), environment_);
}

absl::StatusOr<Subgraph> Session::Extract(const BoundCall& call) const {
  absl::StatusOr<Subgraph> subgraph = ExtractSubgraph(model_.graph, call.request, registry_);
  if (!absl::IsInvalidArgument(subgraph.status())) return subgraph;
  return InvalidArgument(subgraph.status().message(), call.unfed_note);
}

absl::StatusOr<ClusterReport> Session::Cluster(Graph& graph, absl::string_view dump_subject) {
  const DumpSink dump = OpenDump(flags().dump_dir, dump_subject);
  DumpGraph(dump, "before_clustering.pbtxt", graph);
  FRIT_RETURN_IF_ERROR(PrepareForCompilation(graph, registry_));
  FRIT_ASSIGN_OR_RETURN(ClusterReport report,
                        ClusterGraph(graph, registry_, OptionsFor(flags().clustering)));
  ReportGraph(graph, report, registry_);
  FRIT_RETURN_IF_ERROR(devices_->Place(graph));
  DumpGraph(dump, "after_clustering.pbtxt", graph);
  CountClusters(report, engine_->stats());
  return report;
}

absl::Status Session::RunOnce(const NamedTensors& feeds, const std::string& target,
                              const FileGrant& grant) {
  Limits widened = flags().limits;
  widened.files->push_back(grant);
  const ScopedLimits limits(widened);
  BoundCall bound;
  bound.request.is_upkeep = true;
  std::vector<const Tensor*> inputs;
  for (const auto& [name, value] : feeds) {
    bound.request.feeds.push_back({name, value.dtype()});
    bound.input_names.push_back(name);
    inputs.push_back(&value);
  }
  bound.request.targets.emplace_back(SplitTensorName(target).first);
  FRIT_ASSIGN_OR_RETURN(Subgraph subgraph, Extract(bound));

  KernelEnvironment uncompiled = environment_;
  uncompiled.optimize_body = nullptr;
  FRIT_ASSIGN_OR_RETURN(const std::unique_ptr<Call> call,
                        Call::Create(std::move(bound), std::move(subgraph), {}, uncompiled));
  return call->Run(inputs, {});
}

}  // namespace frit
