// TensorFlow 2's TensorList, and TensorFlow 1's TensorArray, whose contents travel as its `flow` value.
#include "core/graph/ops/lists.h"

#include "core/import/tensorflow/call.h"
#include "core/import/tensorflow/recurrent.h"

namespace oarlock::tensorflow {
namespace {

Term length_of(Term list) { return list.apply(op::ListLength{}); }

// `count` items of zeros. Each is empty along the axes that `shape` leaves unknown.
Term blank_list(Term count, DType dtype, Term shape) {
  const bool is_ranked = shape && shape.has_rank(1);
  return count.scalar(0, dtype)
      .expand(count.ints({count, is_ranked ? larger(shape, 0) : count.ints({0})}))
      .apply(op::ListSplit{});
}

// A list forgets its items' rank when they differ, as blank ones do, but the graph often states it.
Term with_rank(Term x, Term item_shape, int more_axes) {
  if (x.type().shape || !item_shape || !item_shape.has_rank(1) || item_shape.static_count() == kUnknownDim) return x;
  return x.reshape(Dims::filled(static_length(item_shape) + more_axes, 0));
}

Term stated_shape(Call& call, Term anchor) {
  const proto::Value& value = call.attribute("element_shape");
  const std::optional<Shape> shape = value.has_shape() ? to_shape(value.shape()) : std::nullopt;
  return shape ? anchor.ints(shape->span()) : Term();
}

// Puts `items`, which is one tensor or a list, into the list that is input `index`.
Term put(Call& call, size_t index, Term positions, Term items) {
  const std::string_view maker = call.producer(index).op;
  const Term list = call.input(index);
  const bool is_new = maker == "TensorArrayV3" || maker == "TensorListReserve";
  return (is_new ? length_of(list) : list).apply(op::ListScatter{}, {positions, items});
}

Term gather_items(Term list, Term positions) { return stack_items(list).gather(positions); }

Term make_array(Call& call) {
  call.ignore({"clear_after_read", "dynamic_size", "identical_element_shapes", "tensor_array_name"});
  const Term size = call.input(0);
  // The handle is never read.
  return call.set_outputs({size, blank_list(size, call.dtype("dtype"), stated_shape(call, size))});
}

Term read_array(Call& call) {
  call.ignore({"dtype"});
  return call.input(2).apply(op::ListAt{}, {call.input(1)});
}

Term gather_array(Call& call) {
  call.ignore({"dtype"});
  return with_rank(gather_items(call.input(2), call.input(1)), stated_shape(call, call.input(1)), 1);
}

Term concatenate_array(Call& call) {
  call.ignore({"dtype", "element_shape_except0"});
  return call.input(1).apply(op::ListConcat{});
}

Term split_into_array(Call& call) {
  const Term lengths = call.input(2);
  return put(call, 3, count_to(lengths.count()), call.input(1).apply(op::ListSplit{}, {lengths}));
}

// For the operators on lists, whose attributes only repeat types.
template <Term (*kConvert)(Call&)>
Term on_list(Call& call) {
  call.ignore({"element_dtype", "element_shape", "num_elements", "resize_if_index_out_of_bounds"});
  return kConvert(call);
}

Term reserve(Call& call) { return blank_list(call.input(1), call.dtype("element_dtype"), call.input(0)); }
Term empty_list(Call& call) { return blank_list(call.input(1).scalar(0), call.dtype("element_dtype"), call.input(0)); }
Term from_tensor(Call& call) { return call.input(0).apply(op::ListSplit{}); }
Term get_item(Call& call) { return with_rank(call.input(0).apply(op::ListAt{}, {call.input(1)}), call.input(2), 0); }
Term set_item(Call& call) { return put(call, 0, call.input(1), call.input(2)); }
Term push_back(Call& call) { return call.input(0).apply(op::ListInsert{}, {call.input(1)}); }
Term stack_list(Call& call) { return with_rank(stack_items(call.input(0)), call.input(1), 1); }
Term gather_list(Call& call) { return with_rank(gather_items(call.input(0), call.input(1)), call.input(2), 1); }
Term concatenate_list(Call& call) { return call.input(0).apply(op::ListConcat{}); }
Term scatter_into_list(Call& call) { return put(call, 0, call.input(2), call.input(1).apply(op::ListSplit{})); }

Term pop_back(Call& call) {
  const Term list = call.input(0);
  const Term last = list.ints({-1});
  return call.set_outputs(
      {list.apply(op::ListErase{}, {last}), with_rank(list.apply(op::ListAt{}, {last}), call.input(1), 0)});
}

constexpr Conversion kConversions[] = {
    {"EmptyTensorList", on_list<empty_list>},
    {"TensorArrayConcatV3", concatenate_array, "value lengths"},
    {"TensorArrayGatherV3", gather_array},
    {"TensorArrayReadV3", read_array},
    {"TensorArrayScatterV3",
     [](Call& call) { return put(call, 3, call.input(1), call.input(2).apply(op::ListSplit{})); }},
    {"TensorArraySizeV3", [](Call& call) { return length_of(call.input(1)).cast(DType::kInt32); }},
    {"TensorArraySplitV3", split_into_array},
    {"TensorArrayV3", make_array, "handle flow"},
    {"TensorArrayWriteV3", [](Call& call) { return put(call, 3, call.input(1), call.input(2)); }},
    {"TensorListConcatV2", on_list<concatenate_list>, "tensor lengths"},
    {"TensorListFromTensor", on_list<from_tensor>},
    {"TensorListGather", on_list<gather_list>},
    {"TensorListGetItem", on_list<get_item>},
    {"TensorListLength", [](Call& call) { return length_of(call.input(0)).cast(DType::kInt32); }},
    {"TensorListPopBack", on_list<pop_back>, "output_handle tensor"},
    {"TensorListPushBack", on_list<push_back>},
    {"TensorListReserve", on_list<reserve>},
    {"TensorListScatterIntoExistingList", on_list<scatter_into_list>},
    {"TensorListSetItem", on_list<set_item>},
    {"TensorListStack", on_list<stack_list>},
};

}  // namespace

std::span<const Conversion> list_conversions() { return kConversions; }

}  // namespace oarlock::tensorflow
