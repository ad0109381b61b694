// The native half of oarlock.Ocr.
#pragma once

#include <paddle/ocr.h>

#include <array>

#include "bindings/python/src/model.h"

namespace oarlock::python {

class Ocr {
 public:
  // The views are of bytes objects, which cannot change and end with a NUL. `sizes` and `rules` hold the integer and
  // the float fields of paddle_ocr_options, in order.
  Ocr(std::array<std::optional<std::string_view>, 4> sources, bool is_in_memory, const std::string& device,
      const std::string& precision, std::array<int32_t, 5> sizes, std::array<float, 4> rules) {
    const paddle_ocr_options options = {sizeof options, sizes[0], c_str(device), c_str(precision), sizes[1], sizes[2],
                                        rules[0],       rules[1], rules[2],      rules[3],         sizes[3], sizes[4]};
    std::array<paddle_named_buffer, 4> buffers = {};
    for (size_t i = 0; i < sources.size(); ++i) {
      const std::string_view source = sources[i].value_or(std::string_view());
      if (!is_in_memory) c_str(std::string(source));
      buffers[i] = {source.size(), nullptr, source.data()};
    }
    const auto buffer = [&](size_t i) { return sources[i] ? &buffers[i] : nullptr; };
    const auto path = [&](size_t i) { return static_cast<const char*>(buffers[i].data); };
    paddle_ocr* ocr = nullptr;
    check_without_gil([&] {
      return is_in_memory ? paddle_ocr_load_from_memory(buffer(0), buffer(1), buffer(2), buffer(3), &options, &ocr)
                          : paddle_ocr_load(path(0), path(1), path(2), path(3), &options, &ocr);
    });
    ocr_.reset(ocr, paddle_ocr_destroy);
  }

  py::list read(const py::array& pixels, int32_t format, py::handle cancel, py::handle timeout) const {
    const std::shared_ptr<paddle_ocr> ocr = handle();
    const paddle_image image = image_of(pixels, format);
    paddle_run_options options = {sizeof options};
    set_stop_conditions(options, cancel, timeout);
    paddle_ocr_lines* lines = nullptr;
    check_without_gil([&] { return paddle_ocr_read(ocr.get(), &image, &options, &lines); });
    const std::unique_ptr<paddle_ocr_lines, decltype(&paddle_ocr_lines_destroy)> owner(lines, paddle_ocr_lines_destroy);
    py::list rows;
    for (uint32_t i = 0; i < paddle_ocr_lines_count(lines); ++i) {
      const int32_t* box = paddle_ocr_lines_box(lines, i);
      const auto corner = [box](size_t k) { return py::make_tuple(box[2 * k], box[2 * k + 1]); };
      rows.append(py::make_tuple(to_str(paddle_ocr_lines_text(lines, i)), paddle_ocr_lines_score(lines, i),
                                 py::make_tuple(corner(0), corner(1), corner(2), corner(3)),
                                 paddle_ocr_lines_box_score(lines, i), paddle_ocr_lines_angle(lines, i)));
    }
    return rows;
  }

  void trim() const { paddle_ocr_trim(handle().get()); }
  void close() { ocr_.reset(); }

 private:
  std::shared_ptr<paddle_ocr> handle() const {
    if (!ocr_) raise(PADDLE_CODE_INVALID_ARGUMENT, "the OCR pipeline is closed");
    return ocr_;
  }

  std::shared_ptr<paddle_ocr> ocr_;
};

inline void define_ocr(py::module_& module) {
  py::class_<Ocr>(module, "Ocr")
      .def(py::init<std::array<std::optional<std::string_view>, 4>, bool, const std::string&, const std::string&,
                    std::array<int32_t, 5>, std::array<float, 4>>())
      .def("read", &Ocr::read)
      .def("trim", &Ocr::trim)
      .def("close", &Ocr::close);
}

}  // namespace oarlock::python
