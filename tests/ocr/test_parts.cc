// The parts that index memory by what a picture, a map or a file holds, on seeded random cases.
#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <numbers>
#include <random>

#include "companions/ocr/config.h"
#include "companions/ocr/error.h"
#include "companions/ocr/picture.h"
#include "companions/ocr/regions.h"
#include "companions/ocr/resize.h"
#include "companions/ocr/unicode.h"

namespace oarlock::ocr {
namespace {

int pick(std::mt19937& random, int count) { return static_cast<int>(random() % static_cast<unsigned>(count)); }

double keys_cubic(double offset) {
  const double t = std::abs(offset);
  return t < 1 ? (1.25 * t - 2.25) * t * t + 1 : t < 2 ? -0.75 * (((t - 5) * t + 8) * t - 4) : 0;
}

double sample_plainly(const Pixels& pixels, Point at, int channel) {
  double sum = 0;
  for (int y = static_cast<int>(at.y) - 2; y < at.y + 2; ++y) {
    for (int x = static_cast<int>(at.x) - 2; x < at.x + 2; ++x) {
      const uint8_t* pixel = pixels.at(std::clamp(x, 0, pixels.width - 1), std::clamp(y, 0, pixels.height - 1));
      sum += keys_cubic(x - at.x) * keys_cubic(y - at.y) * pixel[channel];
    }
  }
  return std::clamp(sum, 0.0, 255.0);
}

TEST_CASE("no rectangle at another angle is smaller than the smallest") {
  std::mt19937 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    std::vector<Point> points(static_cast<size_t>(1 + pick(random, 12)));
    for (Point& point : points) point = {1.0 * pick(random, 30), 1.0 * pick(random, 9)};
    const Box box = smallest_rectangle(points);
    double least = HUGE_VAL, most_outside = 0;
    for (int degrees = 0; degrees < 90; ++degrees) {
      const Point along = {std::cos(degrees * std::numbers::pi / 180), std::sin(degrees * std::numbers::pi / 180)};
      const auto [left, right] = std::ranges::minmax(points, {}, [&](Point at) { return dot(at, along); });
      const auto [top, bottom] = std::ranges::minmax(points, {}, [&](Point at) { return cross(at, along); });
      least = std::min(least, dot(right - left, along) * cross(bottom - top, along));
    }
    for (const Point point : points) {
      for (size_t i = 0; i < 4; ++i)
        most_outside = std::max(most_outside, cross(point - box[i], box[(i + 1) % 4] - box[i]));
    }
    CHECK(most_outside < 1e-9);
    CHECK(distance(box[0], box[1]) * distance(box[1], box[2]) < least + 1e-9);
  }
}

TEST_CASE("a slanted crop is bicubic, and any four corners stay within the picture") {
  std::mt19937 random(2);
  for (const auto& [format, bytes] :
       {std::pair{PADDLE_PIXEL_FORMAT_GRAY, 1}, {PADDLE_PIXEL_FORMAT_BGR, 3}, {PADDLE_PIXEL_FORMAT_RGBA, 4}}) {
    std::vector<uint8_t> stored(static_cast<size_t>(23 * 17 * bytes));
    for (uint8_t& byte : stored) byte = static_cast<uint8_t>(random());
    const paddle_image image = {sizeof image, format, stored.data(), 23, 17};
    const Picture picture(&image);

    const Box box = {{{0, 4}, {19, 0}, {22, 12}, {3, 16}}};
    const Picture kept = picture.crop(box);
    REQUIRE(kept.size() == Size{19, 12});
    const auto* got = kept.pixels().top_row;
    double worst = 0;
    for (int i = 0; i < 19 * 12 * bytes; ++i) {
      const int x = i / bytes % 19, y = i / bytes / 19;
      const Point at = box[0] + (box[1] - box[0]) * (x / 19.0) + (box[3] - box[0]) * (y / 12.0);
      worst = std::max(worst, std::abs(got[i] - sample_plainly({stored.data(), ptrdiff_t{23} * bytes, 23, 17, bytes},
                                                               at, i % bytes)));
    }
    CHECK(worst < 0.501);

    for (int trial = 0; trial < 300; ++trial) {
      Box any;
      for (Point& corner : any) corner = {22.0 * pick(random, 3) / 2, 16.0 * pick(random, 3) / 2};
      const Size size = crop_size(any);
      if (size.width == 0 || size.height == 0) continue;
      CHECK(picture.crop(any).turned(1).turned(2).size() == Size{size.height, size.width});
    }
  }
}

TEST_CASE("resizing is within one grey level of the engine's, and writes nothing beside its rows") {
  std::mt19937 random(6);
  for (int trial = 0; trial < 200; ++trial) {
    const paddle_pixel_format format = pick(random, 5);
    const Size from = {1 + pick(random, 40), 1 + pick(random, 20)}, to = {1 + pick(random, 40), 1 + pick(random, 20)};
    constexpr int kBytes[] = {3, 3, 4, 4, 1};
    std::vector<uint8_t> stored(static_cast<size_t>(from.width * from.height * kBytes[format]));
    for (uint8_t& byte : stored) byte = static_cast<uint8_t>(random());
    const paddle_image image = {sizeof image, format, stored.data(), from.width, from.height};

    const auto width = static_cast<size_t>(to.width), rows = 3 * static_cast<size_t>(to.height);
    std::vector<float> expected(rows * width), got(rows * (width + 1), -7);
    const Tensor tensor = Tensor::wrap(expected, {1, 3, to.height, to.width});
    throw_if_failed(paddle_image_to_tensor(&image, nullptr, tensor.get(), 0, nullptr));

    resize(Picture(&image), {false, {0, 0, 0}, {1, 1, 1}}, {got.data(), to, width + 1});
    float worst = 0;
    for (size_t i = 0; i < got.size(); ++i) {
      const size_t row = i / (width + 1), x = i % (width + 1);
      worst = std::max(worst, std::abs(got[i] - (x == width ? -7 : expected[row * width + x])));
    }
    CHECK(worst < 1);
  }
}

TEST_CASE("blobs join at corners and through later rows") {
  constexpr size_t kSide = 64;
  std::vector<float> map(kSide * kSide);
  const auto paint = [&](size_t left, size_t top, size_t width, size_t height) {
    for (size_t y = top; y < top + height; ++y) std::fill_n(&map[y * kSide + left], width, 1.0f);
  };
  const auto count = [&] { return find_regions({map.data(), kSide, kSide}, {0.3f, 0.1f, 1.5f}, kSide, kSide).size(); };
  paint(5, 5, 10, 10);
  paint(25, 5, 10, 10);
  paint(54, 54, 10, 10);
  paint(0, 40, 30, 3);  // Too thin.
  CHECK(count() == 3);
  paint(15, 15, 10, 5);
  CHECK(count() == 2);
}

TEST_CASE("the boxes of a noisy map lie in the picture") {
  std::mt19937 random(3);
  size_t boxes = 0;
  for (int trial = 0; trial < 100; ++trial) {
    const size_t width = 1 + random() % 90, height = 1 + random() % 50;
    std::vector<float> map(width * height);
    for (float& value : map) value = pick(random, 500) == 0 ? NAN : static_cast<float>(pick(random, 100)) / 100;
    for (const Region& region : find_regions({map.data(), width, height}, {0.6f, 0.1f, 2}, 77, 41)) {
      CHECK(std::ranges::all_of(region.box, [](Point at) { return at.x >= 0 && at.x < 77 && at.y >= 0 && at.y < 41; }));
      ++boxes;
    }
  }
  CHECK(boxes > 100);
}

TEST_CASE("the largest of any number of values is found") {
  std::mt19937 random(4);
  for (size_t count = 1; count < 200; ++count) {
    std::vector<float> values(count);
    for (float& value : values) value = static_cast<float>(pick(random, 50) - 60);
    CHECK(values.data() + index_of_largest(values.data(), count) == &*std::ranges::max_element(values));
  }
}

TEST_CASE("any jumble of YAML's punctuation is read or refused") {
  constexpr std::string_view kSigns = "ab:-#&*!'\"\\[]{}, \n\tuxU1";
  std::mt19937 random(5);
  int refused = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    std::vector<char> text(static_cast<size_t>(pick(random, 16)));
    for (char& c : text) c = kSigns[random() % kSigns.size()];
    try {
      const Config config({text.data(), text.size()}, "jumble");
      CHECK(config.values("character_dict").empty());
    } catch (const Error&) {
      ++refused;
    }
  }
  CHECK((refused > 100 && refused < 2000));
}

TEST_CASE("only well-formed UTF-8 is a character") {
  CHECK(to_utf8(0xE9) + to_utf8(0x4E2D) + to_utf8(0x1F600) == "\xC3\xA9\xE4\xB8\xAD\xF0\x9F\x98\x80");
  CHECK(first_character("\xF0\x9F\x98\x80").code == 0x1F600);
  for (const char* wrong : {"\x80", "\xC0\xAF", "\xE4\xB8", "\xED\xA0\x80", "\xF4\x90\x80\x80", "\xFF"}) {
    CHECK(first_character(wrong).code == 0);
  }
}

}  // namespace
}  // namespace oarlock::ocr
