#include "paddle/arguments.h"

#include "capi/legacy/handles.h"

using namespace oarlock;
using namespace oarlock::capi;
using namespace oarlock::capi::legacy;

namespace {

Slot& slot(paddle_arguments args, uint64_t index) {
  std::vector<Slot>& slots = ArgumentsHandle::of(args, "args");
  if (index >= slots.size())
    fail(ErrorCode::kInvalidArgument, "a list of ", slots.size(), " slots has no slot ", index);
  return slots[static_cast<size_t>(index)];
}

std::shared_ptr<IntVector>& sequence_starts(paddle_arguments args, uint64_t index, uint32_t level) {
  auto& levels = slot(args, index).sequence_starts;
  if (level >= levels.size()) fail(ErrorCode::kInvalidArgument, "nestedLevel must be 0 or 1, not ", level);
  return levels[level];
}

// Both look at the handle first, because a NULL is reported before an index out of range.
template <class Kind, class Field>
paddle_error share_into_slot(void* handle, const char* name, const Field& field) {
  return guard_legacy([&] {
    const auto& content = filled<Kind>(handle, name);
    field() = content;
  });
}

template <class Kind, class Field>
paddle_error share_from_slot(void* handle, const char* name, const Field& field) {
  return guard_legacy([&] {
    auto& content = Kind::of(handle, name);
    content = field();
  });
}

}  // namespace

paddle_arguments paddle_arguments_create_none(void) {
  return create_handle([] { return ArgumentsHandle::make(); });
}

paddle_error paddle_arguments_destroy(paddle_arguments args) {
  return guard_legacy([&] { ArgumentsHandle::destroy(args, "args"); });
}

paddle_error paddle_arguments_get_size(paddle_arguments args, uint64_t* size) {
  return guard_legacy([&] { *not_null(size, "size") = ArgumentsHandle::of(args, "args").size(); });
}

paddle_error paddle_arguments_resize(paddle_arguments args, uint64_t size) {
  return guard_legacy([&] { ArgumentsHandle::of(args, "args").resize(addressable(size)); });
}

paddle_error paddle_arguments_set_value(paddle_arguments args, uint64_t ID, paddle_matrix mat) {
  return share_into_slot<MatrixHandle>(mat, "mat", [&]() -> auto& { return slot(args, ID).value; });
}

paddle_error paddle_arguments_get_value(paddle_arguments args, uint64_t ID, paddle_matrix mat) {
  return share_from_slot<MatrixHandle>(mat, "mat", [&] { return slot(args, ID).value; });
}

paddle_error paddle_arguments_get_prob(paddle_arguments args, uint64_t ID, paddle_matrix mat) {
  return share_from_slot<MatrixHandle>(mat, "mat", [&] { return slot(args, ID).prob; });
}

paddle_error paddle_arguments_set_ids(paddle_arguments args, uint64_t ID, paddle_ivector ids) {
  return share_into_slot<VectorHandle>(ids, "ids", [&]() -> auto& { return slot(args, ID).ids; });
}

paddle_error paddle_arguments_get_ids(paddle_arguments args, uint64_t ID, paddle_ivector ids) {
  return share_from_slot<VectorHandle>(ids, "ids", [&] { return slot(args, ID).ids; });
}

paddle_error paddle_arguments_set_frame_shape(paddle_arguments args, uint64_t ID, uint64_t frameHeight,
                                              uint64_t frameWidth) {
  return guard_legacy([&] {
    Slot& target = slot(args, ID);
    const int64_t height = read_extent(frameHeight, "frameHeight");
    target.frame_width = read_extent(frameWidth, "frameWidth");
    target.frame_height = height;
  });
}

paddle_error paddle_arguments_set_sequence_start_pos(paddle_arguments args, uint64_t ID, uint32_t nestedLevel,
                                                     paddle_ivector seqPos) {
  return share_into_slot<VectorHandle>(seqPos, "seqPos",
                                       [&]() -> auto& { return sequence_starts(args, ID, nestedLevel); });
}

paddle_error paddle_arguments_get_sequence_start_pos(paddle_arguments args, uint64_t ID, uint32_t nestedLevel,
                                                     paddle_ivector seqPos) {
  return share_from_slot<VectorHandle>(seqPos, "seqPos", [&] { return sequence_starts(args, ID, nestedLevel); });
}
