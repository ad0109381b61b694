#include "core/graph/ops/lists.h"

#include "core/graph/ops/rules.h"

namespace oarlock::op {
namespace {

const TensorType& list_input(const Inference& inference) {
  const TensorType& type = inference.any_input(0);
  inference.require(type.is_list, "input 0 must be a list, not a tensor");
  return type;
}

void require_position(const Inference& inference, size_t index) {
  index_input(inference, index, "position");
  require_scalar(inference, index, "position");
}

}  // namespace

void ListInsert::infer(Inference& inference) const {
  const TensorType& list = list_input(inference);
  const TensorType added{list.dtype, typed_input(inference, 1, list.dtype).shape, true};
  if (inference.has_input(2)) require_position(inference, 2);
  const bool is_first = inference.value(0) != nullptr && inference.value(0)->items().empty();
  inference.set_output(0, is_first ? added : either(list, added));
}

void ListScatter::infer(Inference& inference) const {
  index_count(inference, 1, "positions");
  const TensorType added{inference.any_input(2).dtype, inference.any_input(2).shape, true};
  const bool has_list = inference.any_input(0).is_list;
  if (!has_list) require_position(inference, 0);
  inference.set_output(0, has_list ? either(inference.any_input(0), added) : added);
}

void ListErase::infer(Inference& inference) const {
  require_position(inference, 1);
  inference.set_output(0, list_input(inference));
}

void ListAt::infer(Inference& inference) const {
  require_position(inference, 1);
  const TensorType& list = list_input(inference);
  inference.set_output(0, {list.dtype, list.shape});
}

void ListLength::infer(Inference& inference) const {
  list_input(inference);
  inference.set_output(0, {DType::kInt64, Shape()});
}

void ListConcat::infer(Inference& inference) const {
  const TensorType& list = list_input(inference);
  std::optional<Shape> shape = list.shape;
  if (shape && stack) shape->insert(normalize_axis(axis, shape->rank() + 1), 1);
  if (shape) (*shape)[normalize_axis(axis, shape->rank())] = kUnknownDim;
  inference.set_output(0, {list.dtype, shape});
}

void ListSplit::infer(Inference& inference) const {
  const TensorType& x = inference.input(0);
  if (inference.has_input(1)) index_count(inference, 1, "sizes");
  std::optional<Shape> shape = x.shape;
  if (shape) {
    const int along = normalize_axis(axis, shape->rank());
    (*shape)[along] = kUnknownDim;
    if (!inference.has_input(1)) shape->erase(along);
  }
  inference.set_output(0, {x.dtype, shape, true});
}

}  // namespace oarlock::op
