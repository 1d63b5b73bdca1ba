#include "jit/check/launch_checker.h"

#include <algorithm>
#include <random>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "jit/check/comparison.h"
#include "jit/engine/plans.h"
#include "jit/profile/json_text.h"
#include "runtime/base/status.h"
#include "runtime/device/device.h"
#include "runtime/exec/executor.h"
#include "runtime/resources/variable.h"

namespace frit {
namespace {

using Tensors = std::vector<Tensor>;

constexpr int kNoiseTrials = 3;
constexpr double kNoiseMargin = 8;

// A copy, since holding the variable's own buffer would stop a launch from updating it in place.
absl::StatusOr<Tensor> Snapshot(const Variable& variable) {
  if (!variable.IsInitialized()) return Tensor();
  FRIT_ASSIGN_OR_RETURN(const Tensor value, variable.Read());
  return CloneOnItsDevice(value);
}

absl::StatusOr<CapturedLaunch> Capture(const Cluster& cluster, std::span<const Tensor> inputs) {
  CapturedLaunch captured{.num_constants = cluster.num_constants};
  std::vector<RefPtr<Variable>> seen(cluster.num_constants + cluster.num_arguments);
  for (const Tensor& input : inputs.first(seen.size())) {
    FRIT_ASSIGN_OR_RETURN(const Tensor value, TransferToHost(input));
    FRIT_ASSIGN_OR_RETURN(captured.values.emplace_back(), CloneOnItsDevice(value));
  }
  for (const Tensor& handle : inputs.subspan(seen.size())) {
    FRIT_ASSIGN_OR_RETURN(const RefPtr<Variable> variable, VariableFromHandle(handle));
    FRIT_ASSIGN_OR_RETURN(captured.values.emplace_back(), Snapshot(*variable));
    const auto first =
        std::ranges::find(seen, variable.get(), &RefPtr<Variable>::get) - seen.begin();
    captured.variables.push_back({variable->name(), variable->dtype(), static_cast<int>(first)});
    seen.push_back(variable);
  }
  return captured;
}

// The results, and then the value of each variable that the cluster writes.
absl::StatusOr<Tensors> Outcome(const Cluster& cluster, std::span<const Tensor> results,
                                std::span<const Tensor> handles) {
  Tensors outcome;
  for (const Tensor& result : results) {
    FRIT_ASSIGN_OR_RETURN(outcome.emplace_back(), TransferToHost(result));
  }
  for (size_t i = 0; i < handles.size(); ++i) {
    if (!cluster.writes_resource[i]) continue;
    FRIT_ASSIGN_OR_RETURN(const RefPtr<Variable> variable, VariableFromHandle(handles[i]));
    FRIT_ASSIGN_OR_RETURN(outcome.emplace_back(), Snapshot(*variable));
  }
  return outcome;
}

// A cluster's body, run on variables of its own.
class Reference {
 public:
  Reference(const LaunchSite& site, const CapturedLaunch& captured, size_t results,
            const RunContext* run)
      : site_(site), captured_(captured), results_(results) {
    if (run != nullptr) run_ = {.cancellation = run->cancellation, .depth = run->depth};
  }

  // With `random`, the inputs are perturbed first.
  absl::StatusOr<Tensors> Run(std::mt19937* random = nullptr) const {
    Tensors inputs = captured_.values;
    for (size_t i = captured_.num_constants; random != nullptr && i < inputs.size(); ++i) {
      FRIT_ASSIGN_OR_RETURN(inputs[i], Perturb(inputs[i], *random));
    }
    int input = captured_.first_variable();
    for (const auto& [name, dtype, first_alias] : captured_.variables) {
      const auto variable = MakeRef<Variable>(name, dtype);
      if (inputs[input].valid()) FRIT_RETURN_IF_ERROR(variable->Assign(inputs[input]));
      inputs[input] = first_alias == input ? AnonymousHandle(name, variable) : inputs[first_alias];
      ++input;
    }
    const Tensors handles(inputs.begin() + captured_.first_variable(), inputs.end());

    KernelEnvironment uncompiled = site_.environment;
    uncompiled.optimize_body = nullptr;
    FRIT_ASSIGN_OR_RETURN(const auto executor,
                          Executor::Create(site_.cluster.body.Clone(), uncompiled));
    Tensors results(results_);
    FRIT_RETURN_IF_ERROR(executor->Run(inputs, results, &run_));
    return Outcome(site_.cluster, results, handles);
  }

  // For each tensor of the outcome, how far rounding the inputs moves it.
  std::vector<double> Noise(const Tensors& outcome) const {
    std::vector<double> noise(outcome.size());
    std::mt19937 random(0);
    for (int trial = 0; trial < kNoiseTrials; ++trial) {
      const absl::StatusOr<Tensors> other = Run(&random);
      for (size_t i = 0; other.ok() && i < noise.size(); ++i) {
        noise[i] = std::max(noise[i], Distance(outcome[i], (*other)[i]));
      }
    }
    return noise;
  }

 private:
  const LaunchSite& site_;
  const CapturedLaunch& captured_;
  const size_t results_;
  RunContext run_;
};

// One tensor of an outcome.
struct Subject {
  std::string label;
  const Node* node = nullptr;  // What gives it.
  Tensor before;               // For a variable.
};

bool ReadsInput(const Node& node, int input) {
  return std::ranges::any_of(node.inputs, [&](Output source) {
    while (source.node->op == "Identity") source = source.node->inputs[0];
    return source.node->op == kArgOp && source.node->attr<int64_t>("index") == input;
  });
}

std::vector<Subject> ListSubjects(const Cluster& cluster, const CapturedLaunch& captured) {
  const std::vector<Node*>& nodes = cluster.body.nodes();
  std::vector<Subject> subjects(std::ranges::count(nodes, kRetvalOp, &Node::op));
  for (const Node* node : nodes) {
    if (node->op != kRetvalOp) continue;
    const Output& result = node->inputs[0];
    subjects[node->attr<int64_t>("index")] = {"result '" + result.ToString() + "'", result.node};
  }
  for (int i = 0; i < cluster.num_resources(); ++i) {
    if (!cluster.writes_resource[i]) continue;
    const int input = captured.first_variable() + i;
    Subject& subject = subjects.emplace_back(
        Subject{"variable '" + captured.variables[i].name + "'", nullptr, captured.values[input]});
    // The last writer, or failing that the last op of any kind that takes it.
    for (const Node* node : nodes) {
      const bool has_writer = subject.node != nullptr && subject.node->output_types.empty();
      if (ReadsInput(*node, input) && (node->output_types.empty() || !has_writer))
        subject.node = node;
    }
  }
  return subjects;
}

// Rounding in the narrowest type reaches the results of every other.
double ToleranceFor(const Graph& body, DType dtype) {
  double tolerance = DefaultTolerance(dtype);
  for (const Node* node : body.nodes()) {
    for (const DType type : node->output_types)
      tolerance = std::max(tolerance, DefaultTolerance(type));
  }
  return tolerance;
}

// A variable is judged by its change, which may be far smaller than it is.
double ScaleOf(const Tensor& value, const Subject& subject) {
  if (DefaultTolerance(value.dtype()) == 0) return 0;
  const bool was_updated = subject.before.valid() && subject.before.shape() == value.shape();
  return was_updated ? Distance(subject.before, value) : Magnitude(value);
}

void AppendShellWord(std::string* text, const std::string& word) {
  const bool is_plain = std::ranges::all_of(word, [](char c) {
    return absl::ascii_isalnum(c) ||
           absl::string_view("+-./:=_").find(c) != absl::string_view::npos;
  });
  *text += is_plain ? word : "'" + absl::StrReplaceAll(word, {{"'", "'\\''"}}) + "'";
}

}  // namespace

absl::Status LaunchChecker::Supervise(const LaunchSite& site, KernelContext& context,
                                      absl::FunctionRef<absl::Status()> launch) {
  const std::scoped_lock lock(mutex_);
  if (result_.difference) return launch();
  absl::StatusOr<CapturedLaunch> captured = Capture(site.cluster, context.inputs);
  if (IsCircumstantial(captured.status())) return captured.status();
  // With a bad handle, the launch runs uncompiled anyway.
  if (!captured.ok()) return launch();

  const Tensors handles(context.inputs.begin() + captured->first_variable(), context.inputs.end());
  // So does one that fails.
  FRIT_RETURN_IF_ERROR(launch());
  if (result_.difference) return absl::OkStatus();
  FRIT_ASSIGN_OR_RETURN(const Tensors compiled, Outcome(site.cluster, context.outputs, handles));
  FRIT_RETURN_IF_ERROR(Judge(site, *captured, compiled, context.run));
  if (result_.difference) {
    launch_that_differed_ = *std::move(captured);
    launch_that_differed_.body = site.cluster.body.Clone();
  }
  return absl::OkStatus();
}

absl::Status LaunchChecker::Judge(const LaunchSite& site, const CapturedLaunch& captured,
                                  const Tensors& compiled, const RunContext* run) {
  ++result_.launches;
  const size_t results = compiled.size() - std::ranges::count(site.cluster.writes_resource, true);
  const Reference reference(site, captured, results, run);
  const absl::StatusOr<Tensors> uncompiled = reference.Run();
  if (IsCircumstantial(uncompiled.status())) return uncompiled.status();
  if (!uncompiled.ok()) {
    result_.difference = {
        site.name, "outcome",
        absl::StrCat("it fails only uncompiled: ", uncompiled.status().message())};
    return absl::OkStatus();
  }

  const std::vector<Subject> subjects = ListSubjects(site.cluster, captured);
  std::vector<double> noise;
  for (size_t i = 0; i < subjects.size(); ++i) {
    ++result_.tensors;
    const Tensor& wanted = (*uncompiled)[i];
    const double allowed = tolerance_.value_or(ToleranceFor(site.cluster.body, wanted.dtype())) *
                           ScaleOf(wanted, subjects[i]);
    std::optional<std::string> detail = Compare(compiled[i], wanted, allowed);
    if (detail && !tolerance_) {
      if (noise.empty()) noise = reference.Noise(*uncompiled);
      detail = Compare(compiled[i], wanted, allowed + (kNoiseMargin * noise[i]));
      result_.tensors_within_noise += detail ? 0 : 1;
    }
    if (!detail) continue;
    const Node* node = subjects[i].node;
    result_.difference = {site.name, subjects[i].label, *detail, node != nullptr ? node->name : "",
                          node != nullptr ? node->op : ""};
    break;
  }
  return absl::OkStatus();
}

std::string CheckText(const CheckResult& result) {
  if (!result.difference) {
    if (result.launches == 0) return "nothing was compiled, so nothing was compared\n";
    std::string text = absl::StrFormat("compiled and uncompiled agree: %d launches, %d tensors\n",
                                       result.launches, result.tensors);
    if (result.tensors_within_noise > 0) {
      absl::StrAppend(&text, result.tensors_within_noise,
                      " of them only as closely as rounding the inputs would leave them\n");
    }
    return text;
  }
  const Difference& found = *result.difference;
  std::string text =
      absl::StrCat("'", found.cluster, "' differs from its uncompiled run\n  in its ", found.tensor,
                   ": ", found.detail, "\n");
  if (!found.node.empty()) {
    absl::StrAppend(&text, "the first node that differs is '", found.node, "' (", found.op, ")\n");
  }
  if (!found.reproducer.empty()) {
    absl::StrAppend(&text, "a graph of ", found.reproducer_nodes, " nodes shows it again:\n  frit ",
                    absl::StrJoin(found.reproducer, " ", AppendShellWord), "\n");
  }
  return text;
}

std::string CheckJson(const CheckResult& result) {
  Json json = {{"ok", !result.difference},
               {"launches_checked", result.launches},
               {"tensors_checked", result.tensors},
               {"tensors_within_noise", result.tensors_within_noise}};
  if (!result.difference) return Dump(json);
  const Difference& found = *result.difference;
  Json& difference = json["difference"] = {{"cluster", found.cluster},
                                           {"tensor", found.tensor},
                                           {"detail", found.detail},
                                           {"node", found.node},
                                           {"op", found.op}};
  if (!found.reproducer.empty()) {
    difference["reproducer"] = {{"nodes", found.reproducer_nodes}, {"command", found.reproducer}};
  }
  return Dump(json);
}

}  // namespace frit
