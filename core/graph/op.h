// An operator is a plain struct of typed attributes, with a name and a shape rule:
//
//   struct Softmax {
//     static constexpr std::string_view kName = "Softmax";
//     int64_t axis = -1;
//     void infer(Inference& inference) const;
//   };
//
// Op holds any of them, so adding one touches no central list.
#pragma once

#include <memory>
#include <string_view>
#include <utility>

namespace oarlock {

class Inference;

// What all operators of one struct share. Its address identifies the operator.
struct OpKind {
  std::string_view name;
  void (*infer)(const void* attributes, Inference& inference);
  bool is_view;  // `static constexpr bool kIsView = true`: the output is input 0 under another shape.
  bool is_pure;  // `static constexpr bool kIsImpure = true` keeps an operator from being computed ahead of a run.
  // `static constexpr bool kIsPerImage = true`: it works on each image alone; any weights and bias are as in Conv.
  bool is_per_image;
};

template <class T>
inline constexpr OpKind kOpKind = {
    T::kName,
    [](const void* attributes, Inference& inference) { static_cast<const T*>(attributes)->infer(inference); },
    requires { T::kIsView; },
    !requires { T::kIsImpure; },
    requires { T::kIsPerImage; },
};

class Op {
 public:
  template <class T>
    requires requires { T::kName; }
  Op(T attributes) : kind_(&kOpKind<T>), attributes_(std::make_shared<const T>(std::move(attributes))) {}

  const OpKind& kind() const { return *kind_; }
  std::string_view name() const { return kind_->name; }
  void infer(Inference& inference) const { kind_->infer(attributes_.get(), inference); }

  template <class T>
  bool is() const {
    return kind_ == &kOpKind<T>;
  }
  // Null if this is another operator.
  template <class T>
  const T* as() const {
    return is<T>() ? static_cast<const T*>(attributes_.get()) : nullptr;
  }

 private:
  const OpKind* kind_;
  std::shared_ptr<const void> attributes_;
};

}  // namespace oarlock
