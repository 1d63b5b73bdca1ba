#pragma once

#include <cstddef>
#include <deque>
#include <string>
#include <utility>
#include <vector>

namespace frit::plugin {

// Strings as a C API takes them.
class StringList {
 public:
  StringList() = default;
  StringList(StringList&&) noexcept = default;

  void Add(std::string text) { pointers_.push_back(texts_.emplace_back(std::move(text)).c_str()); }
  const char** data() { return pointers_.data(); }
  size_t size() const { return pointers_.size(); }

 private:
  std::deque<std::string> texts_;  // Which never move.
  std::vector<const char*> pointers_;
};

}  // namespace frit::plugin
