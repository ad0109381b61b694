#include "core/backends/cpu/kernels/gemm.h"

#include "core/backends/cpu/kernels/elementwise.h"
#include "core/backends/cpu/kernels/gemm_tiles.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::cpu::OARLOCK_ISA {
namespace {

struct Float32 : FloatSums {
  static HWY_INLINE Vec multiply_add(Vec left, Vec right, Vec sum) { return hn::MulAdd(left, right, sum); }
};

template <size_t kVectors, size_t kFold>
void multiply_panel(const PanelProduct& product) {
  if constexpr (kVectors <= kMaxVectors && (kFold == 1 || kCanFold)) multiply_rows<Float32, kVectors, kFold>(product);
}

void multiply(const PanelProduct& product) {
  static constexpr PanelMultiply kByFoldAndVectors[4][4] = {
      {multiply_panel<1, 1>, multiply_panel<2, 1>, multiply_panel<3, 1>, multiply_panel<4, 1>},
      {multiply_panel<1, 2>, multiply_panel<2, 2>, multiply_panel<3, 2>},
      {multiply_panel<1, 4>, multiply_panel<2, 4>},
      {multiply_panel<1, kLanes>, multiply_panel<2, kLanes>},
  };
  const PanelShape& shape = product.shape;
  kByFoldAndVectors[std::min(shape.fold / 2, 3U)][shape.vectors - 1](product);
  if (!runs_in_registers(product.activation)) {
    kElementwise.unary(product.activation, product.output, product.output, product.rows, shape.columns);
  }
}

template <size_t kFold>
void scale_steps(size_t vectors, const float* panel, const float* factors, size_t depth, float* scaled) {
  if constexpr (kFold == 1 || kCanFold) {
    for (size_t k = 0; k < depth; k += kFold) {
      const Vec factor = repeat<kFold>(factors + k);
      for (size_t v = 0; v < vectors; ++v, panel += kLanes, scaled += kLanes)
        store(hn::Mul(load(panel), factor), scaled);
    }
  }
}

void scale_panel(const PanelShape& shape, const float* panel, const float* factors, size_t depth, float* scaled) {
  if (shape.fold == 1) return scale_steps<1>(shape.vectors, panel, factors, depth, scaled);
  if (shape.fold == 2) return scale_steps<2>(shape.vectors, panel, factors, depth, scaled);
  if (shape.fold == 4) return scale_steps<4>(shape.vectors, panel, factors, depth, scaled);
  scale_steps<kLanes>(shape.vectors, panel, factors, depth, scaled);
}

}  // namespace

const GemmKernels kGemm = {kLanes, kMaxVectors, kCanFold, multiply, scale_panel};

}  // namespace oarlock::cpu::OARLOCK_ISA
HWY_AFTER_NAMESPACE();
