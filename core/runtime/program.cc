#include "core/runtime/program.h"

#include "core/base/error.h"
#include "core/graph/graph.h"

namespace oarlock {

void check_output_buffer(const std::string& name, const Tensor& buffer, DType dtype, const Shape& shape) {
  if (!buffer.is_list() && buffer.dtype() == dtype && buffer.shape() == shape) return;
  fail(ErrorCode::kInvalidArgument, "output ", quote(name), " is ", TensorType{dtype, shape},
       ", but the tensor supplied for it is ", TensorType::of(buffer));
}

}  // namespace oarlock
