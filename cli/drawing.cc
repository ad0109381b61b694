#include "cli/drawing.h"

#include <algorithm>
#include <set>

#include "cli/text.h"

namespace oarlock::cli {
namespace {

using std::to_string;

// In pixels.
constexpr size_t kLine = 20, kLane = 12, kLetter = 8, kMargin = 24;

// The end of a long name says most.
std::string shortened(const std::string& name) {
  constexpr size_t kMostBytes = 80;
  if (name.size() <= kMostBytes) return printable(name);
  size_t start = name.size() - kMostBytes;
  while (start < name.size() && (name[start] & 0xC0) == 0x80) ++start;
  return "..." + printable(name.substr(start));
}

// Graphviz reads XML's entities in a label, and has escapes of its own.
std::string escaped(std::string_view text, bool is_dot = false) {
  std::string result;
  for (const char letter : text) {
    if (letter == '&' || letter == '<' || letter == '>' || letter == '"') {
      result += "&#" + to_string(letter) + ";";
    } else {
      result.append(letter == '\\' && is_dot ? 2 : 1, letter);
    }
  }
  return result;
}

// A box holds its lane down to its last reader.
std::vector<size_t> lanes_of(const std::vector<Box>& boxes) {
  std::vector<size_t> last_reader(boxes.size());
  for (size_t i = 0; i < boxes.size(); ++i) {
    for (const size_t source : boxes[i].sources) last_reader[source] = i;
  }
  std::vector<size_t> lanes;
  std::set<size_t> free;
  size_t count = 0;
  for (size_t i = 0; i < boxes.size(); ++i) {
    for (const size_t source : boxes[i].sources) {
      if (last_reader[source] == i) free.insert(lanes[source]);
    }
    if (free.empty()) free.insert(count++);
    lanes.push_back(*free.begin());
    if (last_reader[i] > i) free.erase(free.begin());
  }
  return lanes;
}

// Returns its right edge.
size_t add_panel(std::string& svg, const Drawing& drawing, size_t left) {
  const std::vector<Box>& boxes = drawing.boxes;
  const std::vector<size_t> lanes = lanes_of(boxes);
  const auto x = [&](size_t box) { return to_string(left + kLane * lanes[box]); };
  const auto y = [](size_t box) { return kMargin + kLine * (box + 2); };
  const auto add_text = [&](const char* style, size_t at_x, size_t at_y, const std::string& text) {
    svg += "<text class=\"" + std::string(style) + "\" x=\"" + to_string(at_x) + "\" y=\"" + to_string(at_y + 4) +
           "\">" + escaped(text) + "</text>\n";
  };
  size_t op_left = left, op_width = 0, shape_width = 0, name_width = 0;
  svg += "<g>\n";
  add_text("op", left, kMargin, drawing.title);
  for (size_t i = 0; i < boxes.size(); ++i) {
    op_left = std::max(op_left, left + kLane * (lanes[i] + 1));
    op_width = std::max(op_width, kLetter * (boxes[i].op.size() + 2));
    shape_width = std::max(shape_width, kLetter * (boxes[i].shape.size() + 2));
    name_width = std::max(name_width, kLetter * width_of(shortened(boxes[i].name)));
    for (const size_t source : boxes[i].sources) {
      svg += "<path d=\"M" + x(source) + " " + to_string(y(source)) + "V" + to_string(y(i) - kLine / 2) + "L" + x(i) +
             " " + to_string(y(i)) + "\"/>\n";
    }
  }
  for (size_t i = 0; i < boxes.size(); ++i) {
    svg += "<circle cx=\"" + x(i) + "\" cy=\"" + to_string(y(i)) + "\" r=\"4\" fill=\"" +
           (boxes[i].is_port ? "#d95f02" : "#1f6fb2") + "\"/>\n";
    add_text("op", op_left, y(i), boxes[i].op);
    add_text("shape", op_left + op_width, y(i), boxes[i].shape);
    add_text("name", op_left + op_width + shape_width, y(i), shortened(boxes[i].name));
  }
  svg += "</g>\n";
  return op_left + op_width + shape_width + name_width;
}

}  // namespace

std::string to_svg(const std::vector<Drawing>& drawings) {
  std::string panels;
  size_t width = kMargin;
  size_t lines = 0;
  for (const Drawing& drawing : drawings) {
    width = add_panel(panels, drawing, width) + 2 * kMargin;
    lines = std::max(lines, drawing.boxes.size() + 2);
  }
  return R"(<svg xmlns="http://www.w3.org/2000/svg" font-family="monospace" font-size="13" width=")" +
         to_string(width) + "\" height=\"" + to_string(2 * kMargin + kLine * lines) + R"(">
<style>path { fill: none; stroke: #8aa; stroke-width: 1.5 } .op { font-weight: bold } .name { fill: #666 }</style>
<rect width="100%" height="100%" fill="white"/>
)" + panels +
         "</svg>\n";
}

std::string to_dot(const std::vector<Drawing>& drawings) {
  std::string dot = "digraph model {\n  node [shape=box, fontname=Helvetica];\n";
  for (size_t panel = 0; panel < drawings.size(); ++panel) {
    const auto id = [&](size_t box) { return "n" + to_string(panel) + "_" + to_string(box); };
    dot += "  subgraph cluster_" + to_string(panel) + " {\n    label=\"" + drawings[panel].title + "\";\n";
    for (size_t i = 0; i < drawings[panel].boxes.size(); ++i) {
      const Box& box = drawings[panel].boxes[i];
      dot += "    " + id(i) + " [label=\"" + box.op + "\\n" + escaped(shortened(box.name), true) + "\\n" + box.shape +
             (box.is_port ? "\", shape=ellipse];\n" : "\"];\n");
      for (const size_t source : box.sources) dot += "    " + id(source) + " -> " + id(i) + ";\n";
    }
    dot += "  }\n";
  }
  return dot + "}\n";
}

}  // namespace oarlock::cli
