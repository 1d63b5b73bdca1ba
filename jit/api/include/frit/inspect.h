/* Seeing what the JIT did: explanations, profiles, checks, and inputs to try a model with. The
 * conventions are those of frit.h. Each text comes as a new tensor that holds one string. */
#ifndef FRIT_INSPECT_H_
#define FRIT_INSPECT_H_

#include "frit/frit.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef int32_t FritFormat;
enum {
  FRIT_FORMAT_TEXT = 0, /* For people. Its wording may change. */
  FRIT_FORMAT_JSON = 1,
  FRIT_FORMAT_HTML = 2, /* Of explanations only: a page that needs no other file. */
  FRIT_FORMAT_TRACE = 3 /* Of profiles only: Chrome's trace event format. */
};

/* ---- Profiles ---- */

/* A profile adds up the time of each node and kernel over the runs whose FritRunOptions name it.
 * Their launches run one kernel at a time. Thread-safe. */
FRIT_API FritError* frit_profile_create(FritProfile** profile);
FRIT_API void frit_profile_free(FritProfile* profile);
/* Amounts are divided by `steps`, or if that is zero by the number of runs. */
FRIT_API FritError* frit_profile_report(const FritProfile* profile, int64_t steps,
                                        FritFormat format, FritTensor** text);

/* ---- Explanations ---- */

/* Each cluster's ops, inputs and variables, and why each other node stayed out. With a `profile`
 * of the call's runs, which may be NULL, also each cluster's kernels and their times. */
FRIT_API FritError* frit_call_explain(const FritCall* call, const FritProfile* profile,
                                      FritFormat format, FritTensor** text);

/* ---- Checks ---- */

/* In the runs whose FritRunOptions name a checker, each launch is repeated uncompiled on copies of
 * its inputs and variables, until one differs. Runs may share it, but the functions below need it
 * to themselves. `tolerance` is relative to a tensor's largest element. Zero chooses it by type,
 * and allows for how much a cluster amplifies rounding. */
FRIT_API FritError* frit_checker_create(double tolerance, FritChecker** checker);
FRIT_API void frit_checker_free(FritChecker* checker);
FRIT_API int32_t frit_checker_differs(const FritChecker* checker);
/* If a launch of `session` differed, finds its first node that does. Unless `prefix` is NULL,
 * writes a small graph that shows the difference to PREFIX.pb, and its inputs to PREFIX.npz. */
FRIT_API FritError* frit_checker_narrow(FritChecker* checker, const FritSession* session,
                                        const char* prefix);
FRIT_API FritError* frit_checker_report(const FritChecker* checker, FritFormat format,
                                        FritTensor** text);

/* ---- Quantisation ---- */

/* While a session is surveyed, each launch is first run on the evaluator, to watch its products. */
FRIT_API FritError* frit_session_survey(FritSession* session, int32_t is_on);
/* The text of a file for --calibration. */
FRIT_API FritError* frit_session_surveyed_ranges(FritSession* session, FritTensor** text);
/* As JSON, the size and the error of each product by weights under --quantize, the worst first. */
FRIT_API FritError* frit_session_surveyed_layers(FritSession* session, FritTensor** text);

/* ---- Inputs ---- */

/* Seeded values for the inputs that `spec` needs and does not feed, by signature key or else by the
 * placeholder's name. Reals lie in [0, 1), and integers are 0 or 1. `shapes`, which may be NULL,
 * has an int64 vector for any of those names. Sizes that neither it nor the model gives are 1. */
FRIT_API FritError* frit_session_sample_inputs(const FritSession* session, const FritCallSpec* spec,
                                               const FritTensorMap* shapes, uint64_t seed,
                                               FritTensorMap** inputs);

/* The arrays of an .npz or .npy file, made fit to feed. One that has no name is for the only input
 * that `spec` needs, or else the one named like the file. Reals are rounded to their input's width,
 * integers are converted if they fit, and int64 may stand for reals. */
FRIT_API FritError* frit_session_read_inputs(const FritSession* session, const FritCallSpec* spec,
                                             const char* path, FritTensorMap** inputs);

#ifdef __cplusplus
}
#endif

#endif /* FRIT_INSPECT_H_ */
