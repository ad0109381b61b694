// Finds faces with YuNet, prints them, and draws their boxes:  faces YUNET.onnx PICTURE.png RESULT.png
#include <png.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <paddle/oarlock.hpp>

namespace {

const float kLeastScore = 0.6f;
const float kMostOverlap = 0.3f;

struct Picture {
  png_image png;
  int width, height;
  std::vector<uint8_t> rgb;
};

struct Face {
  float left, top, right, bottom, score;
};

Picture read(const char* path) {
  Picture picture = {};
  png_image& png = picture.png;
  png.version = PNG_IMAGE_VERSION;
  if (!png_image_begin_read_from_file(&png, path)) throw std::runtime_error(path + std::string(": ") + png.message);
  png.format = PNG_FORMAT_RGB;
  picture.width = static_cast<int>(png.width);
  picture.height = static_cast<int>(png.height);
  picture.rgb.resize(PNG_IMAGE_SIZE(png));
  if (!png_image_finish_read(&png, nullptr, picture.rgb.data(), 0, nullptr)) throw std::runtime_error(png.message);
  return picture;
}

// The network gives a score and a box for each cell of three grids.
std::vector<Face> candidates(const oarlock::Model& model, const Picture& picture) {
  oarlock::Shape shape = model.inputs().at(0).shape;
  if (shape.at(2) < 0) shape[2] = (picture.height + 31) / 32 * 32;
  if (shape.at(3) < 0) shape[3] = (picture.width + 31) / 32 * 32;
  oarlock::Tensor batch(PADDLE_DTYPE_FLOAT32, {1, 3, shape[2], shape[3]});
  oarlock::ImageOptions options;
  options.fit = PADDLE_FIT_PAD_TOP_LEFT;
  options.channel_order = PADDLE_CHANNEL_ORDER_BGR;
  const oarlock::Image image(PADDLE_PIXEL_FORMAT_RGB, picture.rgb.data(), picture.width, picture.height);
  const oarlock::ImageMapping back = oarlock::image_to_tensor(image, batch, options);

  const std::vector<oarlock::Tensor> outputs = model.run({batch});

  std::vector<Face> faces;
  for (const int stride : {8, 16, 32}) {
    const auto output = [&](const char* name) {
      return outputs[model.output_index(name + std::to_string(stride))].data<float>();
    };
    const float *classes = output("cls_"), *objects = output("obj_"), *box = output("bbox_");
    for (int row = 0; row < shape[2] / stride; ++row) {
      for (int column = 0; column < shape[3] / stride; ++column, box += 4) {
        const float score = std::sqrt(*classes++ * *objects++);
        if (score < kLeastScore) continue;
        const float x = (column + box[0]) * stride * back.scale_x + back.offset_x;
        const float y = (row + box[1]) * stride * back.scale_y + back.offset_y;
        const float width = std::exp(box[2]) * stride * back.scale_x, height = std::exp(box[3]) * stride * back.scale_y;
        faces.push_back({x - width / 2, y - height / 2, x + width / 2, y + height / 2, score});
      }
    }
  }
  return faces;
}

float area(const Face& face) { return std::max(face.right - face.left, 0.0f) * std::max(face.bottom - face.top, 0.0f); }

// Of boxes that overlap, keeps the one with the best score.
std::vector<Face> distinct(std::vector<Face> faces) {
  std::sort(faces.begin(), faces.end(), [](const Face& a, const Face& b) { return a.score > b.score; });
  std::vector<Face> kept;
  for (const Face& a : faces) {
    const auto overlaps = [&](const Face& b) {
      const float shared = area({std::max(a.left, b.left), std::max(a.top, b.top), std::min(a.right, b.right),
                                 std::min(a.bottom, b.bottom), 0});
      return shared > kMostOverlap * (area(a) + area(b) - shared);
    };
    if (std::none_of(kept.begin(), kept.end(), overlaps)) kept.push_back(a);
  }
  return kept;
}

void draw(const Face& face, Picture& picture) {
  const auto inside = [](float value, int size) {
    return static_cast<int>(std::min(std::max(value, 0.0f), size - 1.0f));
  };
  const int left = inside(face.left, picture.width), right = inside(face.right, picture.width);
  const int top = inside(face.top, picture.height), bottom = inside(face.bottom, picture.height);
  const uint8_t green[] = {0, 255, 0};
  for (int y = top; y <= bottom; ++y) {
    for (int x = left; x <= right; ++x) {
      if (std::min({x - left, right - x, y - top, bottom - y}) >= 2) continue;
      std::copy_n(green, 3, &picture.rgb[3 * (static_cast<size_t>(y) * picture.width + x)]);
    }
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4) throw std::runtime_error("give the paths of YUNET.onnx, PICTURE.png and RESULT.png");
  const oarlock::Model model(argv[1]);
  Picture picture = read(argv[2]);
  for (const Face& face : distinct(candidates(model, picture))) {
    std::printf("face %.1f %.1f %.1f %.1f score %.3f\n", face.left, face.top, face.right, face.bottom, face.score);
    draw(face, picture);
  }
  if (!png_image_write_to_file(&picture.png, argv[3], 0, picture.rgb.data(), 0, nullptr)) {
    throw std::runtime_error(argv[3] + std::string(": ") + picture.png.message);
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "faces: %s\n", error.what());
  return 1;
}
