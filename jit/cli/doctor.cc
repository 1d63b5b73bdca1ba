#include "jit/cli/doctor.h"

#include <dlfcn.h>

#include <cstdlib>
#include <fstream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "jit/cli/child_runner.h"

namespace frit::cli {

extern const char* const kProbeScript;

namespace {

// One line of the answer.
struct Finding {
  const char* status;  // "ok", "absent", "warning" or "problem". Only the last fails the command.
  std::string detail;
  std::string remedy;
  Json facts = Json::object();
};

struct Framework {
  const char* module;
  const char* title;
};

std::filesystem::path LibraryPath() {
  Dl_info library = {};
  dladdr(frit_version(), &library);  // The text lies in it.
  return std::filesystem::weakly_canonical(library.dli_fname);
}

Finding ExamineFlags() {
  try {
    Json flags = Describe(FRIT_SUBJECT_FLAGS);
    const bool is_empty = flags["words"].empty();
    flags.erase("words");  // They may hold a password.
    if (flags["auto_jit"]) return {"ok", "FRIT_FLAGS switches Frit on", "", flags};
    return {"warning",
            is_empty ? "FRIT_FLAGS is not set, so TensorFlow and JAX run without Frit"
                     : "FRIT_FLAGS lacks --auto_jit=on, so TensorFlow and JAX run without Frit",
            is_empty ? "export FRIT_FLAGS=--auto_jit=on" : "add --auto_jit=on to it", flags};
  } catch (const Error& error) {
    unsetenv("FRIT_FLAGS");
    return {"problem", error.what(), "correct FRIT_FLAGS. The other checks were made without it"};
  }
}

Finding ExamineCpu() {
  const Json cpu = Describe(FRIT_SUBJECT_CPU);
  return {"ok",
          absl::StrFormat("%s, %d-bit vectors, %d threads", cpu["name"].get<std::string>(),
                          cpu["vector_bits"].get<int>(), cpu["threads"].get<int>()),
          "", cpu};
}

Finding ExamineGpu() {
  const bool is_wanted = Describe(FRIT_SUBJECT_FLAGS)["device"] == "gpu";
  try {
    const Json gpu = Describe(FRIT_SUBJECT_GPU);
    return {"ok",
            absl::StrFormat("%s, %s, CUDA %s%s", gpu["name"].get<std::string>(),
                            gpu["arch"].get<std::string>(), gpu["cuda"].get<std::string>(),
                            is_wanted ? "" : "; used only with --device=gpu"),
            "", gpu};
  } catch (const Error& error) {
    if (!is_wanted)
      return {"absent",
              "none is usable, and only --device=gpu needs one",
              "",
              {{"error", error.what()}}};
    return {"problem", error.what(), "install NVIDIA's driver, or drop --device=gpu"};
  }
}

Finding ExamineCache() {
  try {
    const Json cache = Describe(FRIT_SUBJECT_CACHE);
    const std::string directory = cache["directory"];
    if (directory.empty()) return {"absent", "off, so each process compiles anew", "", cache};
    return {"ok", directory + (cache["read_only"] ? ", read-only" : ""), "", cache};
  } catch (const Error& error) {
    return {"warning", absl::StrCat(error.what(), ", so each process compiles anew"),
            "correct that, or name a directory that only you can write with --cache_dir"};
  }
}

// What Frit itself printed. If the program died, its last words too.
std::string Complaints(const std::string& log, bool has_died) {
  std::vector<std::string> lines;
  std::string last;
  std::ifstream file(log);
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with("frit: ")) {
      lines.push_back(line.substr(line.find(": ", 6) + 2));
    } else if (!line.empty()) {
      last = line;
    }
  }
  if (has_died && !last.empty()) lines.push_back(last);
  return absl::StrJoin(lines, "; ");
}

std::string HowToLoad(const Framework& framework, const std::filesystem::path& package,
                      const std::string& python) {
  const bool is_tensorflow = std::string_view(framework.module) == "tensorflow";
  const std::filesystem::path root = (package.empty() ? LibraryPath() : package).parent_path();
  const std::filesystem::path plugin = is_tensorflow
                                           ? root / "tensorflow-plugins/libfrit_tensorflow.so"
                                           : root / "jax_plugins/frit/libfrit_jax.so";
  const std::string setting = is_tensorflow
                                  ? "set TF_PLUGGABLE_DEVICE_LIBRARY_PATH=" + plugin.string()
                                  : "add " + root.string() + " to PYTHONPATH";
  std::string install = absl::StrCat("install Frit's wheel with '", python, " -m pip install'");
  if (!std::filesystem::exists(plugin)) return install;
  if (package.empty()) return absl::StrCat(install, ", or ", setting);
  return is_tensorflow ? "put 'import frit' at the top of the script, or " + setting : setting;
}

Finding ExamineFramework(const Framework& framework, const std::string& python) {
  const ChildRunner runner;
  const std::vector<std::string> probe = {python, "-c", kProbeScript, framework.module,
                                          runner.PathOf("facts.json")};
  const std::string log = runner.PathOf("log");
  const Outcome run = runner.RunOn(probe, {"--compile=strict", "--cache_dir="}, log);
  Json facts = runner.ReadJson("facts.json").value_or(Json::object());
  const auto fact = [&](const char* name) { return facts.value(name, std::string()); };
  const std::string said = Complaints(log, !run.failure.empty());
  const std::string suffix = said.empty() ? "" : ": " + said;

  if (!run.failure.empty() || facts.empty() || facts.contains("error")) {
    const std::string cause = facts.contains("error") ? fact("error")
                              : run.failure.empty()   ? python + " is no Python"
                                                      : absl::StrCat(python, " ", run.failure);
    std::filesystem::remove(runner.PathOf("facts.json"));
    const bool works_without = runner.RunOff(probe, log).failure.empty() &&
                               runner.ReadJson("facts.json").value_or(Json()).contains("is_right");
    return {"problem", absl::StrCat("a small program failed: ", cause, suffix),
            works_without ? "it runs without Frit, so correct what this names, or else report it"
                          : absl::StrCat("it fails without Frit too, so repair ", framework.title,
                                         ", or name another Python with --python"),
            facts};
  }
  if (fact("path").empty()) return {"absent", "not installed for " + python};

  const std::string release = absl::StrCat(fact("version"), " in ", fact("path"));
  facts["launches"] = run.report.value_or(Json::object()).value("launches", 0);
  if (fact("plugin").empty()) {
    return {"problem", absl::StrCat(release, " did not load Frit's plugin", suffix),
            HowToLoad(framework, fact("package"), python), facts};
  }
  const std::string loaded = absl::StrCat(release, " loaded ", fact("plugin"));
  if (facts["launches"] == 0) {
    const std::string platform = facts.value("platform", "cpu");
    return {"problem", absl::StrCat(loaded, ", but launched nothing", suffix),
            !said.empty()
                ? absl::StrCat("remove the cause that this names, or try another release of ",
                               framework.title)
            : platform != "cpu" && platform != "frit"
                ? "JAX runs on its " + platform + "; set JAX_PLATFORMS to cpu or frit"
                : "drop the flags that keep ops out of clusters; --report gives the reasons",
            facts};
  }
  if (!facts["is_right"]) {
    return {"problem", loaded + ", and a launch gave a wrong result",
            "leave Frit off, and report this with the output of 'frit doctor --json'", facts};
  }
  if (said.empty()) return {"ok", loaded + ", and launched a cluster", "", facts};
  return {"warning", absl::StrCat(loaded, ", and launched a cluster", suffix),
          "heed that, or check your own results with Frit on and off", facts};
}

void Examine(const CommandLine& line, Report& report) {
  const auto add = [&](const char* subject, Finding finding) {
    report.Line("%-8s %-11s %s", finding.status, subject, finding.detail);
    report.found_problems |= std::string_view(finding.status) == "problem";
    finding.facts.update({{"status", finding.status}, {"detail", finding.detail}});
    if (!finding.remedy.empty()) {
      report.Line("%20s remedy: %s", "", finding.remedy);
      finding.facts["remedy"] = finding.remedy;
    }
    report.json[subject] = std::move(finding.facts);
  };
  const std::string library = LibraryPath();
  add("frit", {"ok",
               absl::StrCat(frit_version(), " in ", library),
               "",
               {{"version", frit_version()}, {"path", library}}});
  add("flags", ExamineFlags());
  add("cpu", ExamineCpu());
  add("gpu", ExamineGpu());
  add("cache", ExamineCache());
  const std::string python = line.Has("python") ? line.Text("python") : "python3";
  for (const Framework& framework :
       {Framework{"tensorflow", "TensorFlow"}, Framework{"jax", "JAX"}}) {
    try {
      add(framework.module, ExamineFramework(framework, python));
    } catch (const Error& error) {
      if (error.code() != FRIT_NOT_FOUND || line.Has("python")) throw;
      add(framework.module, {"absent", error.what()});
    }
  }
  report.json["ok"] = !report.found_problems;
}

}  // namespace

Command DoctorCommand() {
  return {.name = "doctor",
          .usage = "[--python PROGRAM]",
          .summary = "Say whether TensorFlow and JAX will load Frit, and if not, what to do",
          .options = {{"python", "PROGRAM",
                       "The Python to examine (default: the one that Frit is installed for, or "
                       "else python3)"}},
          .run = Examine};
}

}  // namespace frit::cli
