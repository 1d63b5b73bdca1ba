#include "jit/api/inspection.h"

#include <cmath>
#include <map>
#include <string>

#include "jit/api/boundary.h"
#include "jit/api/handles.h"
#include "jit/check/narrowing.h"
#include "jit/explain/explanation.h"
#include "jit/explain/json.h"
#include "jit/session/calibration.h"
#include "jit/session/input_file.h"
#include "jit/session/sample_inputs.h"

namespace frit::api {
namespace {

absl::Status GiveText(std::string text, FritTensor** result) {
  return GiveTensor(Tensor::Scalar(std::move(text)), result);
}

absl::Status NoSuchFormat(const char* subject, FritFormat format) {
  return InvalidArgument(subject, " has no format numbered ", format);
}

absl::StatusOr<std::map<std::string, Shape>> ReadShapes(const FritTensorMap* given) {
  std::map<std::string, Shape> shapes;
  for (size_t i = 0; i < frit_tensor_map_size(given); ++i) {
    const char* name = frit_tensor_map_name(given, i);
    const Tensor& extents = frit_tensor_map_tensor(given, i)->value;
    if (extents.dtype() != DType::kInt64 || extents.rank() != 1 ||
        !CheckedNumElements(extents.ToDims())) {
      return InvalidArgument("the shape of '", name,
                             "' must be an int64 vector of sizes that a tensor can have");
    }
    shapes[name] = extents.ToDims();
  }
  return shapes;
}

}  // namespace
}  // namespace frit::api

using namespace frit;
using namespace frit::api;

FritError* frit_profile_create(FritProfile** profile) {
  return Guard(__func__, {profile}, [&] {
    *profile = new FritProfile;
    return absl::OkStatus();
  });
}

void frit_profile_free(FritProfile* profile) { delete profile; }

FritError* frit_profile_report(const FritProfile* profile, int64_t steps, FritFormat format,
                               FritTensor** text) {
  return Guard(__func__, {profile, text}, [&] {
    const ProfileData data = profile->profile.Snapshot(steps);
    switch (format) {
      case FRIT_FORMAT_TEXT: return GiveText(ProfileText(data), text);
      case FRIT_FORMAT_JSON: return GiveText(ProfileJson(data), text);
      case FRIT_FORMAT_TRACE: return GiveText(TraceJson(data), text);
      default: return NoSuchFormat("a profile", format);
    }
  });
}

FritError* frit_call_explain(const FritCall* call, const FritProfile* profile, FritFormat format,
                             FritTensor** text) {
  return Guard(__func__, {call, text}, [&] {
    const Session& session = *call->session;
    FRIT_ASSIGN_OR_RETURN(Explanation explanation,
                          Explain(session.flags().model_name, call->call->graph(),
                                  call->call->report(), *session.environment().registry));
    if (profile != nullptr) AddKernels(profile->profile.Snapshot(0), explanation);
    switch (format) {
      case FRIT_FORMAT_TEXT: return GiveText(ExplanationText(explanation), text);
      case FRIT_FORMAT_JSON: return GiveText(ExplanationJson(explanation), text);
      case FRIT_FORMAT_HTML: return GiveText(ExplanationHtml({&explanation, 1}), text);
      default: return NoSuchFormat("an explanation", format);
    }
  });
}

FritError* frit_checker_create(double tolerance, FritChecker** checker) {
  return Guard(__func__, {checker}, [&] {
    if (tolerance < 0 || !std::isfinite(tolerance)) {
      return InvalidArgument("the tolerance must not be ", tolerance);
    }
    *checker =
        new FritChecker{LaunchChecker(tolerance > 0 ? std::optional(tolerance) : std::nullopt)};
    return absl::OkStatus();
  });
}

void frit_checker_free(FritChecker* checker) { delete checker; }

int32_t frit_checker_differs(const FritChecker* checker) {
  return checker != nullptr && checker->checker.result().difference.has_value();
}

FritError* frit_checker_narrow(FritChecker* checker, const FritSession* session,
                               const char* prefix) {
  return Guard(__func__, {checker, session}, [&] {
    return NarrowDifference(checker->checker, {session->session->flags()},
                            prefix != nullptr ? prefix : "");
  });
}

FritError* frit_checker_report(const FritChecker* checker, FritFormat format, FritTensor** text) {
  return Guard(__func__, {checker, text}, [&] {
    switch (format) {
      case FRIT_FORMAT_TEXT: return GiveText(CheckText(checker->checker.result()), text);
      case FRIT_FORMAT_JSON: return GiveText(CheckJson(checker->checker.result()), text);
      default: return NoSuchFormat("a check", format);
    }
  });
}

FritError* frit_session_survey(FritSession* session, int32_t is_on) {
  return Guard(__func__, {session}, [&] {
    session->session->survey().set_on(is_on != 0);
    return absl::OkStatus();
  });
}

FritError* frit_session_surveyed_ranges(FritSession* session, FritTensor** text) {
  return Guard(__func__, {session, text}, [&] {
    return GiveText(SurveyedRanges(session->session->model(), session->session->survey()), text);
  });
}

FritError* frit_session_surveyed_layers(FritSession* session, FritTensor** text) {
  return Guard(__func__, {session, text},
               [&] { return GiveText(SurveyedLayersJson(session->session->survey()), text); });
}

FritError* frit_session_sample_inputs(const FritSession* session, const FritCallSpec* spec,
                                      const FritTensorMap* shapes, uint64_t seed,
                                      FritTensorMap** inputs) {
  return Guard(__func__, {session, inputs}, [&] {
    FRIT_ASSIGN_OR_RETURN(const CallSpec wanted, ReadCallSpec(spec));
    FRIT_ASSIGN_OR_RETURN(const auto sizes, ReadShapes(shapes));
    const ScopedLimits limits(session->session->flags().limits);
    return GiveTensorMap(SampleInputs(session->session->model(), wanted, sizes, seed), inputs);
  });
}

FritError* frit_session_read_inputs(const FritSession* session, const FritCallSpec* spec,
                                    const char* path, FritTensorMap** inputs) {
  return Guard(__func__, {session, path, inputs}, [&] {
    FRIT_ASSIGN_OR_RETURN(CallSpec wanted, ReadCallSpec(spec));
    return GiveTensorMap(ReadInputFile(*session->session, std::move(wanted), path), inputs);
  });
}
