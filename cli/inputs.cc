#include "cli/inputs.h"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <random>

#include "cli/files.h"
#include "cli/numpy_files.h"
#include "cli/pictures.h"

namespace oarlock::cli {
namespace {

// Gives each NAME=VALUE to its input, and each bare VALUE to the first input that is still without one.
std::vector<std::string> assign(const Model& model, const std::vector<std::string>& arguments) {
  std::vector<std::string> values(model.inputs().size());
  std::vector<std::string> unnamed;
  for (const std::string& argument : arguments) {
    const size_t equals = argument.find('=');
    if (equals == argument.npos || file_exists(argument)) {
      unnamed.push_back(argument);
      continue;
    }
    const std::string name = argument.substr(0, equals);
    std::string& value = values[model.input_index(name)];
    if (!value.empty()) throw Failure("input '" + name + "' is given twice");
    value = argument.substr(equals + 1);
  }
  for (const std::string& argument : unnamed) {
    const auto free = std::ranges::find(values, "");
    if (free == values.end()) throw Failure("the model has no input left for '" + argument + "'");
    *free = argument;
  }
  return values;
}

Shape parse_shape(const std::string& text) {
  Shape shape;
  const char* end = text.data() + text.size();
  for (const char* next = text.data();; ++next) {
    const auto parsed = std::from_chars(next, end, shape.emplace_back());
    next = parsed.ptr;
    if (parsed.ec != std::errc() || shape.back() < 0 || (next != end && *next != ',' && *next != 'x')) {
      throw Failure("'" + text + "' is not a shape such as 1,3,224,224");
    }
    if (next == end) return shape;
  }
}

// The conversions that the Python package makes too. The library refuses any other type by name.
Tensor convert(const Tensor& tensor, paddle_dtype dtype) {
  const paddle_dtype given = tensor.dtype();
  const auto is_integer = [](paddle_dtype type) { return type >= PADDLE_DTYPE_INT8 && type <= PADDLE_DTYPE_UINT64; };
  const auto is_signed = [](paddle_dtype type) { return type <= PADDLE_DTYPE_INT64; };
  const size_t width = paddle_dtype_size(dtype);
  const bool narrows_float = given == PADDLE_DTYPE_FLOAT64 && dtype == PADDLE_DTYPE_FLOAT32;
  const bool widens = is_integer(given) && is_integer(dtype) && paddle_dtype_size(given) < width &&
                      (is_signed(dtype) || !is_signed(given));
  if (!narrows_float && !widens) return tensor;
  const Tensor converted(dtype, tensor.shape());
  for (size_t i = 0; i < tensor.size(); ++i) {
    if (narrows_float) {
      converted.data<float>()[i] = static_cast<float>(tensor.value(i));
    } else {
      const auto value = static_cast<int64_t>(tensor.value(i));
      std::memcpy(&converted.bytes()[i * width], &value, width);  // Every target is little-endian.
    }
  }
  return converted;
}

void set_channels(float (&channels)[3], const std::vector<float>& values, float fallback) {
  if (values.size() == 2 || values.size() > 3) throw Failure("--mean and --std take one number or three");
  for (size_t c = 0; c < 3; ++c) channels[c] = values.empty() ? fallback : values[c % values.size()];
}

// Free axes take the picture's own size.
Tensor from_picture(const Picture& picture, const Port& port, const InputOptions& options) {
  Shape shape = port.shape.value_or(Shape(4, -1));
  if (shape.size() != 4) {
    throw Failure("a picture needs an input with four axes, but '" + port.name + "' is " + to_text(shape));
  }
  const auto is_depth = [](int64_t axis) { return axis == 1 || axis == 3; };
  const bool is_nhwc = is_depth(shape[1]) == is_depth(shape[3]) ? options.prefers_nhwc : is_depth(shape[3]);
  const Shape own = is_nhwc ? Shape{1, picture.height, picture.width, 3} : Shape{1, 3, picture.height, picture.width};
  for (size_t axis = 0; axis < 4; ++axis) shape[axis] = shape[axis] < 0 ? own[axis] : shape[axis];

  paddle_image_options settings = {
      .struct_size = sizeof settings,
      .fit = options.fit,
      .filter = options.filter,
      .layout = is_nhwc ? PADDLE_LAYOUT_NHWC : PADDLE_LAYOUT_NCHW,
      .channel_order = options.is_bgr ? PADDLE_CHANNEL_ORDER_BGR : PADDLE_CHANNEL_ORDER_RGB};
  set_channels(settings.mean, options.mean, 0);
  set_channels(settings.scale, options.deviation, port.dtype == PADDLE_DTYPE_UINT8 ? 1 : 255);
  for (float& scale : settings.scale) {
    if (scale == 0) throw Failure("--std cannot be 0");
    scale = 1 / scale;
  }
  const paddle_image image = picture.image();
  const Tensor batch(port.dtype, shape);
  for (uint32_t slot = 0; slot < shape[0]; ++slot)
    throw_if_failed(paddle_image_to_tensor(&image, &settings, batch.get(), slot, nullptr));
  return batch;
}

Tensor from_file(const std::string& path, const Port& port, bool has_shape_option, const InputOptions& options) {
  const std::string file = read_file(path);
  try {
    if (const std::optional<Picture> picture = decode_picture(file)) return from_picture(*picture, port, options);
    if (!is_npy(file)) throw Failure("it is not an .npy, PNG or JPEG file");
    const Tensor array = decode_npy(file);
    if (has_shape_option && array.shape() != port.shape) {
      throw Failure("its shape is " + to_text(array.shape()) + ", but --shape says " + to_text(*port.shape));
    }
    return convert(array, port.dtype);
  } catch (const Error& failure) {
    throw Failure("'" + path + "': " + failure.what());
  }
}

// A free first axis is 1. Nothing if another is free.
std::optional<Shape> usual_shape(const Port& port) {
  Shape shape = port.shape.value_or(Shape{-1, -1});
  if (!shape.empty() && shape[0] < 0) shape[0] = 1;
  return std::ranges::count(shape, -1) > 0 || port.is_list ? std::nullopt : std::optional(shape);
}

// Floats are uniform in [0, 1). Integers are 1, which suits an id, a mask and a divisor alike.
Tensor make_up(const Port& port) {
  const std::optional<Shape> shape = usual_shape(port);
  if (port.is_list) throw Failure("input '" + port.name + "' is a list, which only the library's callers can supply");
  if (!shape) {
    throw Failure("input '" + port.name + "' has free axes" + (port.shape ? " " + to_text(*port.shape) : "") +
                  "; give it a file, or --shape " + port.name + "=AXIS,AXIS...");
  }
  const Tensor tensor(port.dtype, *shape);
  const size_t width = paddle_dtype_size(port.dtype);
  std::minstd_rand random;
  for (size_t i = 0; i < tensor.size(); ++i) {
    const auto bits = static_cast<uint16_t>(random());
    if (port.dtype == PADDLE_DTYPE_FLOAT32) {
      tensor.data<float>()[i] = bits / 65536.0f;
    } else if (port.dtype == PADDLE_DTYPE_FLOAT64) {
      tensor.data<double>()[i] = bits / 65536.0;
    } else if (port.dtype == PADDLE_DTYPE_FLOAT16) {
      tensor.data<uint16_t>()[i] = static_cast<uint16_t>(0x3800 | (bits & 0x3FF));  // From 0.5.
    } else if (port.dtype == PADDLE_DTYPE_BFLOAT16) {
      tensor.data<uint16_t>()[i] = static_cast<uint16_t>(0x3F00 | (bits & 0x7F));
    } else {
      tensor.bytes()[i * width] = std::byte{1};
    }
  }
  return tensor;
}

std::vector<Port> with_shapes(std::vector<Port> ports, const std::vector<std::string>& shapes) {
  for (size_t i = 0; i < ports.size(); ++i) {
    if (!shapes[i].empty()) ports[i].shape = parse_shape(shapes[i]);
  }
  return ports;
}

}  // namespace

Inputs::Inputs(const Model& model, InputOptions options, MissingInputs missing)
    : options_(std::move(options)),
      shapes_(assign(model, options_.shapes)),
      ports_(with_shapes(model.inputs(), shapes_)),
      tensors_(ports_.size()) {
  options_.prefers_nhwc = std::string_view(model.format()).starts_with("TensorFlow");
  if (ports_.size() == 1 && options_.files.size() > 1) {
    for (const std::string& argument : options_.files) {
      const std::string path = assign(model, {argument})[0];
      const std::vector<std::string> found = is_folder(path) ? pictures_in(path) : std::vector{path};
      files_.insert(files_.end(), found.begin(), found.end());
    }
    return;
  }
  const std::vector<std::string> paths = assign(model, options_.files);
  for (size_t i = 0; i < paths.size(); ++i) {
    if (paths[i].empty()) {
      if (missing == MissingInputs::kRefuse)
        throw Failure("input '" + ports_[i].name + "' needs an .npy, PNG or JPEG file");
      tensors_[i] = make_up(ports_[i]);
      has_made_up_ = true;
    } else if (is_folder(paths[i])) {
      if (!files_.empty()) throw Failure("only one input can be a folder, and '" + paths[i] + "' is a second");
      files_ = pictures_in(paths[i]);
      varied_ = i;
    } else {
      tensors_[i] = read(i, paths[i]);
    }
  }
}

Tensor Inputs::read(size_t input, const std::string& file) const {
  return from_file(file, ports_[input], !shapes_[input].empty(), options_);
}

std::vector<Tensor> Inputs::with(const std::string& file) const {
  std::vector<Tensor> tensors = tensors_;
  tensors[varied_] = read(varied_, file);
  return tensors;
}

const std::vector<Tensor>& Inputs::only() const {
  if (files_.empty()) return tensors_;
  throw Failure("this command takes one file for input '" + ports_[varied_].name + "', such as '" + files_[0] + "'");
}

std::vector<Tensor> shaped_inputs(const Model& model, const InputOptions& options) {
  std::vector<Tensor> inputs;
  for (const Port& port : with_shapes(model.inputs(), assign(model, options.shapes))) {
    const std::optional<Shape> shape = usual_shape(port);
    if (!shape) return {};
    inputs.emplace_back(port.dtype, *shape);
  }
  return inputs;
}

}  // namespace oarlock::cli
