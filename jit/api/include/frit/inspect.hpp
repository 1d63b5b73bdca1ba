// Seeing what the JIT did: a header over <frit/inspect.h>, which gives the details.
//
//   frit::Profile profile;
//   call.Run(inputs, {.profile = profile.handle()});
//   std::cout << frit::Explain(call, frit::Format::kText, &profile);
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "frit/frit.hpp"
#include "frit/inspect.h"

namespace frit {
inline namespace v1 {

enum class Format : FritFormat {
  kText = FRIT_FORMAT_TEXT,
  kJson = FRIT_FORMAT_JSON,
  kHtml = FRIT_FORMAT_HTML,
  kTrace = FRIT_FORMAT_TRACE,
};

namespace detail {

// Calls a C function whose last parameters are a format and the text to give back.
template <typename Function, typename... Arguments>
std::string TextOf(Function function, Format format, Arguments... arguments) {
  const Tensor text =
      Tensor::Adopt(Make<FritTensor>(function, arguments..., static_cast<FritFormat>(format)));
  return std::string(text.string(0));
}

}  // namespace detail

// The time of each node and kernel, over the runs that are given it. Copies stand for the same one.
class Profile {
 public:
  Profile() : handle_(detail::Make<FritProfile>(frit_profile_create), frit_profile_free) {}

  std::string Report(Format format = Format::kText, int64_t steps = 0) const {
    return detail::TextOf(frit_profile_report, format, handle(), steps);
  }
  FritProfile* handle() const { return handle_.get(); }

 private:
  std::shared_ptr<FritProfile> handle_;
};

inline std::string Explain(const Call& call, Format format = Format::kText,
                           const Profile* profile = nullptr) {
  return detail::TextOf(frit_call_explain, format, call.handle(),
                        profile ? profile->handle() : nullptr);
}

// Compares each launch of the runs that are given it with an uncompiled run.
class Checker {
 public:
  explicit Checker(double tolerance = 0)
      : handle_(detail::Make<FritChecker>(frit_checker_create, tolerance), frit_checker_free) {}

  bool differs() const { return frit_checker_differs(handle()) != 0; }
  // With an empty `prefix`, writes nothing.
  void Narrow(const Session& session, const std::string& prefix = "") const {
    detail::Check(frit_checker_narrow(handle(), session.handle(), prefix.c_str()));
  }
  std::string Report(Format format = Format::kText) const {
    return detail::TextOf(frit_checker_report, format, handle());
  }
  FritChecker* handle() const { return handle_.get(); }

 private:
  std::shared_ptr<FritChecker> handle_;
};

// While it lives, the session's launches have their products watched.
class Survey {
 public:
  explicit Survey(Session session) : session_(std::move(session)) {
    detail::Check(frit_session_survey(session_.handle(), 1));
  }
  ~Survey() { frit_error_free(frit_session_survey(session_.handle(), 0)); }
  Survey(const Survey&) = delete;
  Survey& operator=(const Survey&) = delete;

  std::string Ranges() const { return Text(frit_session_surveyed_ranges); }
  std::string Layers() const { return Text(frit_session_surveyed_layers); }

 private:
  std::string Text(FritError* (*function)(FritSession*, FritTensor**)) const {
    return std::string(
        Tensor::Adopt(detail::Make<FritTensor>(function, session_.handle())).string(0));
  }

  Session session_;
};

inline Tensors SampleInputs(const Session& session, const CallSpec& spec = {},
                            const std::map<std::string, Shape>& shapes = {}, uint64_t seed = 0) {
  Tensors vectors;
  for (const auto& [name, shape] : shapes) vectors[name] = Tensor::Of({std::ssize(shape)}, shape);
  return detail::FromC(detail::Make<FritTensorMap>(frit_session_sample_inputs, session.handle(),
                                                   detail::CallSpecView(spec).get(),
                                                   detail::ToC(vectors).get(), seed));
}

inline Tensors ReadInputs(const Session& session, const std::string& path,
                          const CallSpec& spec = {}) {
  return detail::FromC(detail::Make<FritTensorMap>(frit_session_read_inputs, session.handle(),
                                                   detail::CallSpecView(spec).get(), path.c_str()));
}

}  // namespace v1
}  // namespace frit
