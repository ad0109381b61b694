#include "cli/numpy_files.h"

#include <zlib.h>

#include <algorithm>
#include <charconv>
#include <cstring>

namespace oarlock::cli {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
// In the order of paddle_dtype. Numpy has no bfloat16, and saves it as two raw bytes.
constexpr std::string_view kTypeCodes[] = {"f4", "f8", "f2", "V2", "i1", "i2", "i4",
                                           "i8", "u1", "u2", "u4", "u8", "b1"};

[[noreturn]] void fail_damaged() { throw Failure("the .npy file is truncated or damaged"); }

// What follows `key` in the header, which is a Python dict.
std::string_view field(std::string_view header, std::string_view key) {
  const size_t colon = header.find(':', header.find(key));
  const size_t start = colon == header.npos ? colon : header.find_first_not_of(' ', colon + 1);
  if (start == header.npos) fail_damaged();
  return header.substr(start);
}

Shape parse_shape(std::string_view tuple) {
  if (!tuple.starts_with('(') || tuple.find(')') == tuple.npos) fail_damaged();
  Shape shape;
  for (size_t at = 1; tuple[at = tuple.find_first_not_of(", L", at)] != ')';) {
    const auto [end, error] = std::from_chars(&tuple[at], tuple.data() + tuple.size(), shape.emplace_back());
    if (error != std::errc() || shape.back() < 0) fail_damaged();
    at = static_cast<size_t>(end - tuple.data());
  }
  return shape;
}

void copy_from_fortran_order(const char* source, const Tensor& tensor) {
  const Shape shape = tensor.shape();
  const size_t width = paddle_dtype_size(tensor.dtype());
  for (size_t i = 0; i < tensor.size(); ++i) {
    size_t rest = i;
    size_t position = 0;
    for (const int64_t axis : shape) {
      position = position * static_cast<size_t>(axis) + rest % static_cast<size_t>(axis);
      rest /= static_cast<size_t>(axis);
    }
    std::memcpy(&tensor.bytes()[position * width], source + i * width, width);
  }
}

void append_number(std::string& out, uint64_t value, int bytes) {
  if (bytes < 8 && value >> (8 * bytes) != 0) throw Failure("the outputs are too large for an .npz file");
  for (int i = 0; i < bytes; ++i) out += static_cast<char>(value >> (8 * i));
}

std::string npy_header(const Tensor& tensor) {
  std::string header = "{'descr': '<";
  header += kTypeCodes[tensor.dtype()];
  header += "', 'fortran_order': False, 'shape': (";
  for (const int64_t axis : tensor.shape()) header += std::to_string(axis) + ", ";
  header += ")}";
  header.append(63 - (kMagic.size() + 4 + header.size()) % 64, ' ') += '\n';

  std::string file(kMagic);
  append_number(file, 1, 2);  // Version 1.0.
  append_number(file, header.size(), 2);
  return file.append(header);
}

uLong crc_of(std::string_view bytes, uLong before) {
  // zlib starts again if it is given no pointer.
  return bytes.empty() ? before : crc32_z(before, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

}  // namespace

bool is_npy(std::string_view file) { return file.starts_with(kMagic); }

Tensor decode_npy(std::string_view file) {
  if (file.size() < 12) fail_damaged();
  const size_t header_start = file[6] == 1 ? 10 : 12;
  size_t header_size = 0;
  for (size_t i = header_start; i > 8; --i) header_size = header_size << 8 | static_cast<uint8_t>(file[i - 1]);
  if (header_size > file.size() - header_start) fail_damaged();
  const std::string_view header = file.substr(header_start, header_size);
  const std::string_view data = file.substr(header_start + header_size);

  const std::string_view descr = field(header, "'descr'");  // Such as '<f4'.
  const auto* code =
      descr.size() < 5 || descr[4] != '\'' ? std::end(kTypeCodes) : std::ranges::find(kTypeCodes, descr.substr(2, 2));
  if (code == std::end(kTypeCodes)) throw Failure("the array does not hold real numbers or booleans");
  const auto dtype = static_cast<paddle_dtype>(code - kTypeCodes);
  const size_t width = paddle_dtype_size(dtype);
  const Shape shape = parse_shape(field(header, "'shape'"));
  double needed = static_cast<double>(width);  // Checked before so much is allocated.
  for (const int64_t axis : shape) needed *= static_cast<double>(axis);
  if (needed > static_cast<double>(data.size())) fail_damaged();

  const Tensor tensor(dtype, shape);
  const std::span<std::byte> bytes = tensor.bytes();
  if (field(header, "'fortran_order'").starts_with("True")) {
    copy_from_fortran_order(data.data(), tensor);
  } else {
    std::memcpy(bytes.data(), data.data(), bytes.size());
  }
  if (descr[1] == '>') {
    for (size_t at = 0; at < bytes.size(); at += width) std::ranges::reverse(bytes.subspan(at, width));
  }
  return tensor;
}

// A zip archive with no compression.
std::string encode_npz(const std::vector<NamedTensor>& tensors) {
  constexpr size_t kRoomForHeaders = 512;
  size_t size = 0;
  for (const auto& [name, tensor] : tensors) size += tensor.bytes().size() + 2 * name.size() + kRoomForHeaders;
  std::string archive;
  archive.reserve(size);
  std::string directory;
  for (const auto& [name, tensor] : tensors) {
    const std::string member = name + ".npy";
    const std::string header = npy_header(tensor);
    const std::string_view data(tensor.data<char>(), tensor.bytes().size());
    std::string fields;                    // What the member's header and its directory entry share.
    append_number(fields, 20, 2);          // The zip version that is needed.
    append_number(fields, 1 << 11, 2);     // The name is UTF-8.
    append_number(fields, 0, 2);           // Stored.
    append_number(fields, 0x00210000, 4);  // 1980-01-01.
    append_number(fields, crc_of(data, crc_of(header, 0)), 4);
    append_number(fields, header.size() + data.size(), 4);
    append_number(fields, header.size() + data.size(), 4);
    append_number(fields, member.size(), 2);
    append_number(fields, 0, 2);  // No extra field.

    directory += "PK\1\2";
    append_number(directory, 20, 2);
    directory.append(fields).append(10, '\0');  // No comment, disk number or attributes.
    append_number(directory, archive.size(), 4);
    directory += member;
    archive.append("PK\3\4").append(fields).append(member).append(header).append(data);
  }
  const size_t directory_start = archive.size();
  archive.append(directory).append("PK\5\6").append(4, '\0');
  append_number(archive, tensors.size(), 2);
  append_number(archive, tensors.size(), 2);
  append_number(archive, directory.size(), 4);
  append_number(archive, directory_start, 4);
  append_number(archive, 0, 2);  // No comment.
  return archive;
}

}  // namespace oarlock::cli
