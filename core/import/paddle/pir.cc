#include "core/import/paddle/pir.h"

#include <algorithm>
#include <limits>
#include <unordered_map>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/import/paddle/json.h"

namespace oarlock::paddle {
namespace {

using Names = std::vector<std::string>;
using Operators = std::vector<Operator>;

struct ElementType {
  std::string_view kind;
  std::string_view name;
  int64_t code;
};

constexpr ElementType kElementTypes[] = {
    {"0.t_bool", "bool", 0},   {"0.t_i16", "int16", 1},      {"0.t_i32", "int32", 2},   {"0.t_i64", "int64", 3},
    {"0.t_f16", "float16", 4}, {"0.t_f32", "float32", 5},    {"0.t_f64", "float64", 6}, {"0.t_ui8", "uint8", 20},
    {"0.t_i8", "int8", 21},    {"0.t_bf16", "bfloat16", 22},
};

int64_t type_code(std::string_view text) {
  for (const auto& [kind, name, code] : kElementTypes) {
    if (text == kind || text == name) return code;
  }
  constexpr int64_t kComplex = 23;  // Stands for all that we lack.
  return text.starts_with("Undefined") ? -1 : kComplex;
}

std::string kind_of(const Json& value) { return value.at("#").string(); }

std::string_view take_word(std::string_view& words) {
  const std::string_view word = words.substr(0, words.find(' '));
  words.remove_prefix(std::min(word.size() + 1, words.size()));
  return word;
}

void add_values(Attribute& attribute, const Json& value) {
  if (value.is_object()) {
    const std::string kind = kind_of(value);
    if (const Json& special = value["VD"]; !special.is_null()) {
      using Limits = std::numeric_limits<double>;
      const std::string name = special.string();
      attribute.reals.push_back(name == "NaN" ? Limits::quiet_NaN() : Limits::infinity() * (name == "INF" ? 1 : -1));
    } else if (kind == "1.a_dtype") {
      attribute.integers.push_back(type_code(value.at("D").string()));
    } else {
      add_values(attribute, kind == "1.a_scalar" ? value.at("D").at(1) : value["D"]);
    }
  } else if (value.is_list()) {
    for (const Json& item : value.items()) add_values(attribute, item);
  } else if (value.is_string()) {
    attribute.texts.push_back(value.string());
  } else if (value.is_integer()) {
    attribute.integers.push_back(value.integer());
  } else {
    attribute.reals.push_back(value.real());
  }
}

const Json& attribute_of(const Json& source, std::string_view name) {
  for (const Json& attribute : source["A"].items()) {
    if (attribute.at("N").string() == name) return attribute.at("AT").at("D");
  }
  fail(ErrorCode::kInvalidModel, "the operator ", quote(kind_of(source)), " lacks its attribute ", name);
}

std::vector<Attribute> attributes_of(const Json& source, std::string_view renamed) {
  std::vector<Attribute> attributes;
  for (const Json& attribute : source["A"].items()) {
    std::string name = attribute.at("N").string();
    if (is_inert(name)) continue;
    for (std::string_view words = renamed; !words.empty();) {
      const std::string_view word = take_word(words);
      if (word.substr(0, word.find('=')) != name) continue;
      name = word.substr(name.size() + 1);
      break;
    }
    if (name.empty()) continue;
    attributes.push_back({std::move(name), {}, {}, {}});
    add_values(attributes.back(), attribute.at("AT"));
  }
  return attributes;
}

void assign(Operators& block, const Names& from, const Names& to) {
  if (from.size() != to.size()) fail(ErrorCode::kInvalidModel, from.size(), " values are given to ", to.size());
  for (size_t i = 0; i < to.size(); ++i) block.push_back({"assign", {{"X", {from[i]}}}, {{"Out", {to[i]}}}, {}});
}

const Json& block_of(const Json& owner, size_t region) { return owner.at("regions").at(region).at("blocks").at(0); }

// Each value becomes a variable named "%id", and a vector of values becomes several.
class Reader {
 public:
  Program read(const Json& document) && {
    if (document.at("base_code").at("magic").string() != "pir") fail(ErrorCode::kInvalidModel, "its magic is not pir");
    read_block(block_of(document.at("program"), 0), program_.operators);
    for (auto& [column, name] : fetches_) program_.outputs.push_back(std::move(name));
    return std::move(program_);
  }

 private:
  void declare(const std::string& name, const Json& type) {
    Variable& variable = program_.variables[name];
    const std::string kind = kind_of(type);
    const bool is_array = kind == "1.t_dense_tensor_array";
    if (!is_array && kind != "0.t_dtensor") return;
    const std::optional<DType> dtype = element_type(type_code(kind_of(type.at("D").at(0))));
    const std::vector<Json>& dims = type.at("D").at(1).items();
    if (is_array) variable.item_type = dtype.value_or(DType::kFloat32);
    if (is_array || !dtype || dims.size() > kMaxRank) return;
    Shape shape;
    for (const Json& dim : dims) shape.push_back(std::max(dim.integer(), kUnknownDim));
    variable.declared = TensorType{*dtype, shape};
  }

  Names define(const Json& result, std::string name = {}, std::string_view key = "%") {
    const int64_t id = result.at(key).integer();
    if (name.empty()) name = concat("%", id);
    const Json& type = result.at("TT");
    Names names;
    if (kind_of(type) == "0.t_vec") {
      for (const Json& item : type["D"].items()) declare(names.emplace_back(concat(name, ".", names.size())), item);
    } else {
      declare(names.emplace_back(std::move(name)), type);
    }
    return values_[id] = names;
  }

  Names define_all(const Json& results, std::string_view key = "%") {
    Names names;
    for (const Json& result : results.items()) std::ranges::copy(define(result, {}, key), std::back_inserter(names));
    return names;
  }

  Names operand(const Json& reference) const {
    const int64_t id = reference.at("%").integer();
    if (id == 0) return {};
    const auto found = values_.find(id);
    if (found == values_.end()) fail(ErrorCode::kInvalidModel, "the value ", id, " is used before it is defined");
    if (found->second.size() > 1) count_nodes(found->second.size());  // Vectors of vectors double and redouble.
    return found->second;
  }

  Names operands(const Json& source) const {
    Names names;
    for (const Json& reference : source["I"].items()) std::ranges::copy(operand(reference), std::back_inserter(names));
    return names;
  }

  // Returns what the block yields.
  Names read_block(const Json& source, Operators& block) {
    const Nesting nesting;
    for (const Json& one : source.at("ops").items()) {
      const std::string kind = kind_of(one);
      if (kind == "2.yield") return operands(one);
      if (kind == "1.while") {
        read_loop(one, block);
      } else if (kind == "1.if") {
        read_branch(one, block);
      } else if (!read_naming(kind, one, block)) {
        read_operator(kind, one, block);
      }
    }
    return {};
  }

  // The operators that only name or group values.
  bool read_naming(const std::string& kind, const Json& source, Operators& block) {
    if (kind == "p") {
      const std::string name = source.at("A").at(3).string();
      define(source.at("O"), name);
      // The first flag is `persistable`. A recurrent layer's dropout state lacks it, and has no record in the weights.
      program_.variables[name].is_weight = source["OA"].is_null() || source["OA"].at(0).integer() != 0;
    } else if (kind == "1.data" || kind == "1.feed") {
      define(source.at("O").at(0), program_.inputs.emplace_back(attribute_of(source, "name").string()));
    } else if (kind == "1.fetch") {
      const std::string name = attribute_of(source, "name").string();
      assign(block, operands(source), define(source.at("O").at(0), name));
      fetches_.emplace(attribute_of(source, "col").integer(), name);
    } else if (kind == "0.combine") {
      values_[source.at("O").at(0).at("%").integer()] = operands(source);
    } else if (kind == "0.split" || kind == "0.slice") {
      const Names parts = operands(source);
      int64_t index = kind == "0.slice" ? attribute_of(source, "index").integer() : 0;
      for (const Json& result : source.at("O").items()) {
        if (index < 0 || index >= std::ssize(parts)) fail(ErrorCode::kInvalidModel, "a vector of values is too short");
        values_[result.at("%").integer()] = {parts[static_cast<size_t>(index++)]};
      }
    } else {
      return false;
    }
    return true;
  }

  // Fluid's loop has no arguments: its body overwrites variables, the condition among them.
  void read_loop(const Json& source, Operators& block) {
    Names state = define_all(block_of(source, 0)["args"], "#");
    const Names arguments = state;
    state.insert(state.begin(), concat("%condition", loops_++));
    assign(block, operands(source), state);
    Operators body;
    const Names next = read_block(block_of(source, 0), body);
    Names held = state;
    for (std::string& name : held) name += ".next";
    assign(body, next, held);
    assign(body, held, state);
    block.push_back({"while", {{"Condition", {state[0]}}}, {{"Out", state}}, {}});
    block.back().bodies.push_back(std::move(body));
    assign(block, arguments, define_all(source["O"]));
  }

  void read_branch(const Json& source, Operators& block) {
    Operator branch{"conditional_block", {}, {}, {{"is_scalar_condition", {1}, {}, {}}}};
    const Names results = define_all(source["O"]);
    if (const Names condition = operands(source); !condition.empty()) branch.inputs.push_back({"Cond", condition});
    if (!results.empty()) branch.outputs.push_back({"Out", results});
    for (const Json& region : source.at("regions").items()) {
      Operators& body = branch.bodies.emplace_back();
      if (region["blocks"].items().empty()) continue;
      const Names yielded = read_block(region["blocks"].at(0), body);
      assign(body, yielded, results);
    }
    block.push_back(std::move(branch));
  }

  void read_operator(std::string_view kind, const Json& source, Operators& block) {
    const bool is_in_place = kind.ends_with('_');
    if (kind.starts_with("1.")) kind = kind.substr(2, kind.size() - (is_in_place ? 3 : 2));
    PirOperator spelling = find_pir_operator(kind);
    Operator added{std::string(spelling.type), {}, {}, attributes_of(source, spelling.renamed)};
    Names changed;
    for (const Json& reference : source["I"].items()) {
      const std::string_view slot = take_word(spelling.inputs);
      const Names names = operand(reference);
      if (changed.empty() || slot == "_") changed = names;
      if (!names.empty() && slot != "_") added.inputs.push_back({std::string(slot.empty() ? "Other" : slot), names});
    }
    for (const Json& result : source["O"].items()) {
      const std::string_view slot = take_word(spelling.outputs);
      const Names names = define(result);
      if (!names.empty()) added.outputs.push_back({std::string(slot.empty() ? "Other" : slot), names});
    }
    const Names result = added.outputs.empty() ? Names() : added.outputs[0].variables;
    if (kind == "array_write" && added.inputs.size() > 1) type_array(added);
    block.push_back(std::move(added));
    // These change only their statistics in place.
    if (kind.ends_with("batch_norm") || kind == "rnn") return;
    if (!(is_in_place || kind == "array_pop") || changed.size() != 1 || result.empty()) return;
    const std::string original = original_of(changed[0]);
    originals_[result[0]] = original;
    assign(block, result, {original});
  }

  std::string original_of(const std::string& name) const {
    const auto found = originals_.find(name);
    return found == originals_.end() ? name : found->second;
  }

  // An array is created with no element type, and takes that of what is written to it.
  void type_array(const Operator& write) {
    if (const std::optional<TensorType> item = program_.variables[write.inputs[1].variables[0]].declared) {
      program_.variables[original_of(write.inputs[0].variables[0])].item_type = item->dtype;
    }
  }

  Program program_;
  std::unordered_map<int64_t, Names> values_;
  std::unordered_map<std::string, std::string> originals_;  // What each result of an in-place operator overwrote.
  std::multimap<int64_t, std::string> fetches_;
  size_t loops_ = 0;
};

}  // namespace

Program read_pir(const Blob& blob) {
  if (blob.size() > std::numeric_limits<int32_t>::max()) {
    fail(ErrorCode::kUnsupported, quote(blob.name()), " is a graph of more than 2 GB");
  }
  const std::string text = blob.head(static_cast<size_t>(blob.size()));
  try {
    return Reader().read(Json::parse(text));
  } catch (const Error& error) {
    fail(error.code(), quote(blob.name()), " is not a valid Paddle 3 graph: ", error.what());
  }
}

}  // namespace oarlock::paddle
