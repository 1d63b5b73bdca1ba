#pragma once

#include <ostream>
#include <string>
#include <vector>

#include "runtime/tensor/tensor.h"
#include "tests/support/codegen/recorded_cases.h"

namespace frit {

class TestSession;

// A graph, and what uncompiled TensorFlow made of several runs of it in one session.
//
// In its file, `|` starts a line of the graph, `file` gives one for the directory `scratch`, and
// `run` starts a run, with its `feed`, `fetch`, `target` and `error`. `one_launch` demands that the
// last run leave no op outside one launch.
struct RecordedGraph {
  struct Run {
    NamedTensors feeds;
    std::vector<std::string> fetches;
    std::vector<std::string> targets;
    RecordedCase outcome;  // Its outputs are the fetches' values.
  };

  std::string name;            // "table_graph".
  std::string text;            // In the notation of graph_text.h.
  NamedTensors files;          // Strings, to be written in the directory that is fed as "scratch".
  bool is_one_launch = false;  // The last run, when compiled.
  std::vector<Run> runs;

  friend std::ostream& operator<<(std::ostream& out, const RecordedGraph& graph) {
    return out << graph.name;
  }
};

// Throws on a malformed file.
const std::vector<RecordedGraph>& RecordedGraphs();

struct LastRun {
  int64_t launches = 0;
  std::vector<std::string> unclustered_ops;  // Only if it should be one launch.
};

// Repeats the runs in a new session of the graph, and fails the test where they disagree.
LastRun ReplayRecording(const RecordedGraph& recorded, TestSession& session);

}  // namespace frit
