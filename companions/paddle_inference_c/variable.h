#pragma once

#include <memory>
#include <string>
#include <vector>

#include "paddle/oarlock.hpp"

namespace oarlock::inference {

// An input or output of a predictor. As in Paddle, its shape, its type and its memory each change without the others.
class Variable {
 public:
  explicit Variable(const TensorInfo& declared) : name_(declared.name), dtype_(declared.dtype) {}

  const std::string& name() const { return name_; }
  paddle_dtype dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  size_t count() const { return count_; }

  // If one of these fails, the variable has no elements, so no run uses stale ones.
  void reshape(const int32_t* axes, size_t rank);
  void* write(paddle_dtype dtype);
  void clear();

  void* read(paddle_dtype dtype) const;
  // Keeps the elements where they are from now on, because the caller has their address.
  void pin() { is_pinned_ = true; }

  // The elements as an input of the `declared` type. It lasts until the variable changes.
  Tensor as_input(paddle_dtype declared) const;
  void take_output(Tensor result);

  // The offsets of sequences, as int64 vectors.
  std::vector<Tensor> lod;

 private:
  uint64_t bytes() const { return uint64_t{count_} * paddle_dtype_size(dtype_); }

  std::string name_;
  paddle_dtype dtype_;
  Shape shape_ = {0};
  size_t count_ = 0;
  bool has_shape_ = false;
  Tensor memory_;
  uint64_t capacity_ = 0;  // In bytes, as is the next.
  uint64_t filled_ = 0;
  bool is_pinned_ = false;
};

}  // namespace oarlock::inference

struct PD_Tensor {
  std::shared_ptr<oarlock::inference::Variable> variable;
};
