#include "core/import/paddle/program_desc.h"

#include <google/protobuf/io/coded_stream.h>

#include <algorithm>
#include <utility>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/import/message_arena.h"
#include "core/import/paddle/framework.pb.h"
#include "core/import/protobuf.h"

namespace oarlock::paddle {
namespace {

namespace proto = paddle_proto;
using google::protobuf::io::CodedInputStream;

constexpr int kBlocksField = 1;     // Of ProgramDesc.
constexpr int kVariablesField = 3;  // Of BlockDesc.
constexpr int kOperatorsField = 4;

constexpr int kArrayKind = 13;
// Kinds of variable that are persistable but have no record in the weights.
constexpr int kFeedKind = 9;
constexpr int kFetchKind = 10;
constexpr int kRawKind = 17;

std::optional<TensorType> type_of(const proto::TensorDesc& desc) {
  const std::optional<DType> dtype = element_type(desc.data_type());
  if (!dtype || desc.dims_size() > kMaxRank) return std::nullopt;
  Shape shape;
  for (const int64_t dim : desc.dims()) shape.push_back(std::max(dim, kUnknownDim));
  return TensorType{*dtype, shape};
}

template <class Element, class... Fields>
void append_all(std::vector<Element>& list, const Fields&... fields) {
  (list.insert(list.end(), fields.begin(), fields.end()), ...);
}

// The name of a serialised attribute, if it comes first and is short, as Paddle writes it.
std::string_view leading_name(std::string_view bytes) {
  if (bytes.size() < 2 || bytes[0] != '\x0a' || (bytes[1] & 0x80) != 0) return {};
  return bytes.substr(2, static_cast<size_t>(bytes[1]));
}

std::vector<Slot> slots_of(const google::protobuf::RepeatedPtrField<proto::OpDesc::Slot>& descs) {
  std::vector<Slot> slots;
  for (const proto::OpDesc::Slot& desc : descs) {
    if (desc.variables_size() > 0) slots.push_back({desc.name(), {desc.variables().begin(), desc.variables().end()}});
  }
  return slots;
}

class Reader {
 public:
  explicit Reader(const Blob& blob) : blob_(blob) {}

  Program read() && {
    stream_protobuf(blob_, "Paddle graph", [&](CodedInputStream& input) {
      return for_each_message(input, [&](int field) { return field != kBlocksField || read_block(input); });
    });
    if (!blocks_.empty()) program_.operators = take_block(0);
    for (auto& [column, name] : feeds_) program_.inputs.push_back(std::move(name));
    for (auto& [column, name] : fetches_) program_.outputs.push_back(std::move(name));
    return std::move(program_);
  }

 private:
  // Later blocks are the bodies of control-flow operators. Each is taken once, so none can hold itself.
  std::vector<Operator> take_block(int64_t index) {
    const Nesting nesting;
    if (index < 0 || index >= std::ssize(blocks_)) {
      fail(ErrorCode::kInvalidModel, quote(blob_.name()), " has a body that is missing");
    }
    std::vector<Operator> operators = std::exchange(blocks_[static_cast<size_t>(index)], {});
    for (Operator& owner : operators) {
      const auto body = std::ranges::find(owner.attributes, "sub_block", &Attribute::name);
      if (body == owner.attributes.end() || body->integers.empty()) continue;
      owner.bodies.push_back(take_block(body->integers[0]));
      owner.attributes.erase(body);
    }
    return operators;
  }

  bool read_block(CodedInputStream& input) {
    blocks_.emplace_back();
    return for_each_message(input, [&](int field) {
      if (field == kVariablesField) return variable_.ParsePartialFromCodedStream(&input) && add_variable();
      if (field == kOperatorsField) return operator_.ParsePartialFromCodedStream(&input) && add_operator();
      return true;
    });
  }

  bool add_variable() {
    const auto [entry, is_new] = program_.variables.try_emplace(variable_.name());
    if (!is_new) return true;
    Variable& variable = entry->second;
    const int kind = variable_.type().kind();
    if (variable_.type().has_dense()) variable.declared = type_of(variable_.type().dense().tensor());
    if (kind == kArrayKind) {
      variable.item_type = element_type(variable_.type().array().tensor().data_type()).value_or(DType::kFloat32);
    }
    variable.levels = variable_.type().dense().lod_level();
    variable.is_weight =
        blocks_.size() == 1 && variable_.persistable() && kind != kFeedKind && kind != kFetchKind && kind != kRawKind;
    return !variable_.name().empty() && variable.levels <= kMaxLevels;
  }

  bool add_operator() {
    Operator added{operator_.type(), slots_of(operator_.inputs()), slots_of(operator_.outputs()), {}};
    for (const std::string& bytes : operator_.attributes()) {
      if (is_inert(leading_name(bytes))) continue;
      if (!attribute_.ParsePartialFromString(bytes)) return false;
      if (!is_inert(attribute_.name())) add_attribute(added);
    }
    if (added.type == "feed") return add_port(feeds_, added.outputs, added.attributes);
    if (added.type == "fetch") return add_port(fetches_, added.inputs, added.attributes);
    blocks_.back().push_back(std::move(added));
    return true;
  }

  void add_attribute(Operator& owner) const {
    const proto::Attribute& desc = attribute_;
    if (desc.variable_size() + desc.variables_size() > 0) {
      owner.inputs.push_back({desc.name(), {}});
      append_all(owner.inputs.back().variables, desc.variable(), desc.variables());
      return;
    }
    Attribute& attribute = owner.attributes.emplace_back();
    attribute.name = desc.name();
    append_all(attribute.integers, desc.i(), desc.ints(), desc.block(), desc.blocks());
    append_all(attribute.integers, desc.l(), desc.longs(), desc.b(), desc.bools());
    append_all(attribute.reals, desc.f(), desc.floats(), desc.float64(), desc.float64s());
    append_all(attribute.texts, desc.s(), desc.strings());
    for (const auto* scalars : {&desc.scalar(), &desc.scalars()}) {
      for (const proto::Scalar& scalar : *scalars) {
        if (scalar.has_r()) {
          attribute.reals.push_back(scalar.r());
        } else {
          attribute.integers.push_back(scalar.has_b() ? scalar.b() : scalar.i());
        }
      }
    }
  }

  static bool add_port(std::multimap<int64_t, std::string>& ports, const std::vector<Slot>& slots,
                       const std::vector<Attribute>& attributes) {
    const auto column = std::ranges::find(attributes, "col", &Attribute::name);
    if (slots.empty() || column == attributes.end() || column->integers.empty()) return false;
    ports.emplace(column->integers[0], slots[0].variables[0]);
    return true;
  }

  const Blob& blob_;
  Program program_;
  std::vector<std::vector<Operator>> blocks_;
  std::multimap<int64_t, std::string> feeds_;
  std::multimap<int64_t, std::string> fetches_;
  // Reused, so that their strings are allocated once.
  MessageArena arena_;
  proto::VarDesc& variable_ = arena_.make<proto::VarDesc>();
  proto::OpDesc& operator_ = arena_.make<proto::OpDesc>();
  proto::Attribute& attribute_ = arena_.make<proto::Attribute>();
};

}  // namespace

Program read_program_desc(const Blob& blob) { return Reader(blob).read(); }

std::optional<TensorType> read_tensor_desc(std::string_view bytes) {
  proto::TensorDesc desc;
  if (!desc.ParsePartialFromArray(bytes.data(), static_cast<int>(bytes.size())) || !desc.has_data_type()) {
    return std::nullopt;
  }
  return type_of(desc);
}

}  // namespace oarlock::paddle
