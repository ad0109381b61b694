#include "core/import/caffe/call.h"

#include <algorithm>

namespace oarlock::caffe {
namespace {

// Old files give every blob four axes, so shapes are compared from their ends. Resolves the unknown axes of `wanted`.
bool fit(const Shape& stored, Shape& wanted) {
  for (int back = 1; back <= std::max(stored.rank(), wanted.rank()); ++back) {
    const int64_t size = back <= stored.rank() ? stored[stored.rank() - back] : 1;
    int64_t one = 1;
    int64_t& expected = back <= wanted.rank() ? wanted[wanted.rank() - back] : one;
    if (expected == kUnknownDim) expected = size;
    if (expected != size) return false;
  }
  return true;
}

}  // namespace

Term Call::bottom(size_t index) const {
  if (index >= bottoms_.size()) fail(ErrorCode::kInvalidModel, "it needs at least ", index + 1, " bottoms");
  return bottoms_[index];
}

Term Call::weight(const Shape& shape) {
  if (blobs_.empty()) misfit("the file has no weights for it");
  if (used_ == blobs_.size()) misfit(concat("it needs more blobs than the file's ", used_));
  const Tensor& blob = blobs_[used_];
  Shape resolved = shape;
  if (!fit(blob.shape(), resolved)) misfit(concat("blob ", used_, " must be ", shape, ", but is ", blob.shape()));
  ++used_;
  return region_.constant(blob.reshaped(resolved));
}

void Call::finish() const {
  if (used_ < blobs_.size()) misfit(concat("it takes ", used_, " blobs, but the file has ", blobs_.size()));
}

void Call::misfit(const std::string& difference) const {
  is_misfit_ = true;
  source_.misfit(layer.name(), difference);
}

Term replace_axes(Term x, int first, int last, Term middle) {
  // Zeros copy the leading axes, which keeps the shape a constant in the common case.
  const Term leading = x.ints(Dims::filled(first, 0).span());
  return x.reshape(x.has_rank(last) ? x.ints({leading, middle}) : x.ints({leading, middle, x.sizes(last)}), true);
}

}  // namespace oarlock::caffe
