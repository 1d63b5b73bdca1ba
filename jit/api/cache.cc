#include "frit/cache.h"

#include <string>
#include <utility>

#include "jit/api/boundary.h"
#include "jit/cache_tools/request.h"

struct FritCacheAnswer {
  frit::CacheAnswer answer;
};

namespace frit::api {
namespace {

absl::StatusOr<CacheRequest> ReadRequest(const FritCacheRequest* given) {
  FRIT_ASSIGN_OR_RETURN(const FritCacheRequest request, ReadStruct(given));
  FRIT_ASSIGN_OR_RETURN(const auto words, ReadStrings("flags", request.flags, request.flag_count));
  FRIT_ASSIGN_OR_RETURN(Flags flags, ResolveFlags(words));
  const auto text = [](const char* value) { return std::string(value != nullptr ? value : ""); };
  return CacheRequest{.command = text(request.command),
                      .flags = std::move(flags),
                      .operand = text(request.operand),
                      .filter = {.kind = text(request.kind),
                                 .target = text(request.target),
                                 .model = text(request.model),
                                 .op = text(request.op),
                                 .compiler = text(request.compiler),
                                 .other_compilers = request.other_compilers != 0,
                                 .unused_seconds = request.unused_seconds},
                      .sort = text(request.sort),
                      .reverse = request.reverse != 0,
                      .limit = request.limit,
                      .trim = request.trim != 0,
                      .remove_damaged = request.remove_damaged != 0,
                      .remote = request.remote != 0,
                      .dry_run = request.dry_run != 0,
                      .json = request.json != 0};
}

}  // namespace
}  // namespace frit::api

using namespace frit;
using namespace frit::api;

FritError* frit_cache_run(const FritCacheRequest* request, FritCacheAnswer** answer) {
  return Guard(__func__, {request, answer}, [&] {
    FRIT_ASSIGN_OR_RETURN(const CacheRequest read, ReadRequest(request));
    FRIT_ASSIGN_OR_RETURN(CacheAnswer result, RunCacheRequest(read));
    *answer = new FritCacheAnswer{std::move(result)};
    return absl::OkStatus();
  });
}

const char* frit_cache_answer_text(const FritCacheAnswer* answer) {
  return answer != nullptr ? answer->answer.text.c_str() : "";
}

size_t frit_cache_answer_problem_count(const FritCacheAnswer* answer) {
  return answer != nullptr ? answer->answer.problems : 0;
}

void frit_cache_answer_free(FritCacheAnswer* answer) { delete answer; }
