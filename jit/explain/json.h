#pragma once

#include <span>
#include <string>

// The diagnostics in the forms that programs read. docs/reference/diagnostics.md lists the keys.

namespace frit {

class Stats;
struct Explanation;
struct ProfileData;

std::string ExplanationJson(const Explanation& explanation);
// The counters, and beside them "graphs".
std::string ReportJson(const Stats& stats, std::span<const Explanation> graphs);
// One page that needs no other file.
std::string ExplanationHtml(std::span<const Explanation> graphs);

std::string ProfileJson(const ProfileData& profile);
// In Chrome's trace event format, which Perfetto opens.
std::string TraceJson(const ProfileData& profile);

}  // namespace frit
