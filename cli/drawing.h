// Graphs, drawn side by side.
#pragma once

#include <string>
#include <vector>

namespace oarlock::cli {

struct Box {
  std::string op;
  std::string name;
  std::string shape;
  bool is_port = false;
  std::vector<size_t> sources = {};  // Earlier boxes.
};

struct Drawing {
  std::string title;
  std::vector<Box> boxes;
};

// One box a line, with the edges in lanes to their left. That stays legible for a graph of any size.
std::string to_svg(const std::vector<Drawing>& drawings);
// For Graphviz to lay out.
std::string to_dot(const std::vector<Drawing>& drawings);

}  // namespace oarlock::cli
