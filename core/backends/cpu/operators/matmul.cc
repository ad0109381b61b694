#include <vector>

#include "core/backends/cpu/kernels/elementwise.h"
#include "core/backends/cpu/kernels/unpacked.h"
#include "core/backends/cpu/matrix.h"
#include "core/backends/cpu/operators/operators.h"
#include "core/backends/cpu/operators/product.h"
#include "core/backends/cpu/steps.h"
#include "core/backends/cpu/strided_loop.h"
#include "core/base/error.h"

namespace oarlock::cpu {
namespace {

// A dense layer: one constant matrix on the right.
class Dense : public ProductKernel {
 public:
  Dense(const op::MatMul& matmul, const ConstantWeights& constants, size_t depth)
      : ProductKernel(matmul.activation, true), matrix_({depth, constants.weights.size() / depth, depth}, 1) {
    matrix_.pack(0, constants.as_matrix(matmul.transpose_b), constants.bias_from(0));
  }

 private:
  std::unique_ptr<Step> plan_product(const ProductRequest& request) const override {
    return plan_pointwise(request, matrix_, 1);
  }

  PackedMatrices matrix_;
};

class NarrowDense : public ProductKernel {
 public:
  NarrowDense(const op::MatMul& matmul, const ConstantWeights& constants, size_t depth, const Narrowing& narrowing)
      : ProductKernel(matmul.activation, true),
        matrix_(narrowing, constants.as_matrix(matmul.transpose_b), depth, constants.weights.size() / depth,
                constants.bias_from(0)) {}

  std::string_view backend() const override { return backend_of(matrix_.precision()); }

 private:
  std::unique_ptr<Step> plan_product(const ProductRequest& request) const override {
    return plan_pointwise(request, matrix_);
  }

  NarrowMatrix matrix_;
};

// A product of one row, which reads the matrix once.
void multiply_unpacked(const MatrixSource& source, const MatrixLayout& layout, const float* bias,
                       const Product& product) {
  const OutRows output = product.output;
  const size_t columns = layout.columns();
  source.is_transposed
      ? unpacked_kernels().dot_rows(source.rows, product.left.rows.data, output.data, columns, layout.depth())
      : unpacked_kernels().sum_rows(source.rows, product.left.rows.data, output.data, layout.depth(), columns);
  const ElementwiseKernels& kernels = elementwise_kernels();
  for (const float* addend : {bias, product.addend.data}) {
    if (addend != nullptr) kernels.binary(op::BinaryKind::kAdd, {output}, {{addend, 0}}, output, 1, columns);
  }
  if (!product.activation.is_identity()) kernels.unary(product.activation, output, output, 1, columns);
}

// Any other product. Each right-hand matrix is packed as it is reached, unless it meets only one row.
class BatchedMatMul : public ProductKernel {
 public:
  explicit BatchedMatMul(const op::MatMul& matmul) : ProductKernel(matmul.activation, false), matmul_(matmul) {}

 private:
  std::unique_ptr<Step> plan_product(const ProductRequest& request) const override {
    const Shape& output = request.output_shape;
    const int rank = output.rank();
    const size_t rows = size_at(output, rank - 2);
    const size_t columns = size_at(output, rank - 1);
    const size_t depth = size_at(request.data_shape, request.data_shape.rank() - (matmul_.transpose_a ? 2 : 1));
    const MatrixLayout layout(depth, columns, matmul_.transpose_a ? 1 : depth);
    std::vector<int32_t> depth_offsets;
    if (matmul_.transpose_a) {
      if (depth * rows > INT32_MAX) fail(ErrorCode::kUnsupported, "its transposed matrix exceeds 2^31 elements");
      for (size_t k = 0; k < depth; ++k) depth_offsets.push_back(static_cast<int32_t>(k * rows));
    }

    // The walk's rows are the output's. A last axis of two columns keeps them from becoming its columns.
    Shape walked = output;
    walked.back() = 2;
    const auto strides_of = [&](const Shape& shape, size_t row_stride) {
      Dims strides = broadcast_strides(shape, output);
      strides[rank - 2] = static_cast<int64_t>(row_stride);
      strides.back() = -1;  // Never merged.
      return strides;
    };
    const StridedLoop<3> walk(walked, {strides_of(request.data_shape, matmul_.transpose_a ? 1 : depth),
                                       strides_of(request.weight_shape, 0), strides_of(output, columns)});
    const auto size = static_cast<double>(output.count());
    const bool packs = rows > 1 || (walk.row_stride(1) == 0 && walk.total_rows() > 1);
    const Loop loop{.items = walk.total_rows(),
                    .flops = 2 * size * static_cast<double>(depth),
                    .moved = size + static_cast<double>(request.weight_shape.count()),
                    .scratch_bytes = packs ? round_up(layout.floats() * sizeof(float), kAlignment) : 0};
    const size_t source_stride = size_at(request.weight_shape, request.weight_shape.rank() - 1);
    return make_loop_step(
        loop, request.threads,
        [=, transpose_b = matmul_.transpose_b](const StepContext& context, Range range, std::byte* scratch) {
          constexpr size_t kLeastToCheck = 1 << 18;  // Multiplications.
          float* packed = floats_at(scratch, 0);
          const float* packed_source = nullptr;
          const auto multiply = [&](const StridedLoop<3>::Offsets& offsets, size_t count) {
            if (count * layout.floats() > kLeastToCheck && context.workers.cancelled()) return;
            const MatrixSource source{{context.data(request.weights) + offsets[1], source_stride}, transpose_b};
            const InRows left{context.data(request.data) + offsets[0], static_cast<size_t>(walk.row_stride(0))};
            const auto like_output = [&](ValueId value) {
              return OutRows{context.data(value), columns}.from(0, static_cast<size_t>(offsets[2]));
            };
            const Product product{{left, nullptr, depth_offsets.empty() ? nullptr : depth_offsets.data()},
                                  count,
                                  like_output(request.output),
                                  like_output(request.residual),
                                  request.activation};
            if (!packs) return multiply_unpacked(source, layout, context.data(request.bias), product);
            if (source.rows.data != packed_source) layout.pack(source, context.data(request.bias), packed);
            packed_source = source.rows.data;
            layout.multiply(packed, packed + layout.floats(), product);
          };
          walk.for_each(range, [&](StridedLoop<3>::Offsets offsets, size_t count) {
            if (walk.row_stride(1) == 0) return multiply(offsets, count);
            // With one row to a matrix, the walk's rows each have their own right-hand matrix.
            for (; count > 0; --count) {
              multiply(offsets, 1);
              for (size_t tensor = 0; tensor < offsets.size(); ++tensor) offsets[tensor] += walk.row_stride(tensor);
            }
          });
        });
  }

  op::MatMul matmul_;
};

}  // namespace

std::unique_ptr<Kernel> make_matmul(const Node& node, const Graph& graph, const Narrowing& narrowing) {
  if (!is_float32(node, graph)) return nullptr;
  const op::MatMul& matmul = *node.op.as<op::MatMul>();
  const std::optional<ConstantWeights> constants = ConstantWeights::of(node, graph);
  if (!constants || constants->weights.rank() != 2 || matmul.transpose_a)
    return std::make_unique<BatchedMatMul>(matmul);
  const size_t depth = size_at(constants->weights.shape(), matmul.transpose_b ? 1 : 0);
  const Narrowing fitted = narrowing.fitted_to(1, depth, constants->weights.size() / depth);
  if (fitted.is_narrow()) return std::make_unique<NarrowDense>(matmul, *constants, depth, fitted);
  return std::make_unique<Dense>(matmul, *constants, depth);
}

}  // namespace oarlock::cpu
