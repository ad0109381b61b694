// Prints the text of a Windows bitmap. It needs only Oarlock and the C library, on Win32 as anywhere else.
//
//   read_text PICTURE.bmp DETECTION ORIENTATION RECOGNITION [DICTIONARY]
#include <paddle/ocr.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef _WIN32
#include <windows.h>
#endif

enum { kHeaderBytes = 54, kLongestSide = 20000, kMostArguments = 6 };

static int32_t number_at(const unsigned char* bytes) {
  return (int32_t)(bytes[0] | bytes[1] << 8 | bytes[2] << 16 | (uint32_t)bytes[3] << 24);
}

// Describes an uncompressed bitmap of 24 or 32 bits. Returns its rows, for the caller to free, or NULL.
static unsigned char* read_bitmap(FILE* file, paddle_image* image) {
  unsigned char header[kHeaderBytes];
  if (!file || fread(header, sizeof header, 1, file) != 1 || header[0] != 'B' || header[1] != 'M') return NULL;
  const int32_t width = number_at(header + 18), height = number_at(header + 22), bits = header[28];
  if (width < 1 || width > kLongestSide || height == 0 || height < -kLongestSide || height > kLongestSide) return NULL;
  if ((bits != 24 && bits != 32) || number_at(header + 30) != 0) return NULL;

  const int32_t stride = (width * bits + 31) / 32 * 4;
  const size_t size = (size_t)stride * (size_t)abs(height);
  unsigned char* rows = malloc(size);
  if (!rows || fseek(file, number_at(header + 10), SEEK_SET) != 0 || fread(rows, size, 1, file) != 1) {
    free(rows);
    return NULL;
  }
  image->format = bits == 24 ? PADDLE_PIXEL_FORMAT_BGR : PADDLE_PIXEL_FORMAT_BGRA;
  image->width = width;
  image->height = abs(height);
  // A positive height means that the bottom row comes first.
  image->pixels = height > 0 ? rows + size - stride : rows;
  image->stride = height > 0 ? -stride : stride;
  return rows;
}

// `paths` holds the three models and the dictionary, in UTF-8.
static int print_text(FILE* file, const char* const* paths) {
  paddle_image image = {sizeof image};
  unsigned char* rows = read_bitmap(file, &image);
  if (file) fclose(file);
  if (!rows) {
    fputs("cannot read the picture as an uncompressed bitmap of 24 or 32 bits\n", stderr);
    return 1;
  }

  paddle_ocr* ocr = NULL;
  paddle_ocr_lines* lines = NULL;
  paddle_status* status = paddle_ocr_load(paths[0], paths[1], paths[2], paths[3], NULL, &ocr);
  if (!status) status = paddle_ocr_read(ocr, &image, NULL, &lines);
  if (status) fprintf(stderr, "%s\n", paddle_status_message(status));
  for (uint32_t i = 0; i < paddle_ocr_lines_count(lines); ++i) {
    const int32_t* box = paddle_ocr_lines_box(lines, i);
    printf("(%d, %d)\t%.2f\t%s\n", (int)box[0], (int)box[1], paddle_ocr_lines_score(lines, i),
           paddle_ocr_lines_text(lines, i));
  }

  const int failed = status != NULL;
  paddle_status_destroy(status);
  paddle_ocr_lines_destroy(lines);
  paddle_ocr_destroy(ocr);
  free(rows);
  return failed;
}

static int usage(void) {
  fputs("usage: read_text PICTURE.bmp DETECTION ORIENTATION RECOGNITION [DICTIONARY]\n", stderr);
  return 2;
}

#ifdef _WIN32
// Oarlock takes and gives UTF-8, whatever the code page.
int wmain(int argc, wchar_t** argv) {
  static char utf8[kMostArguments][4096];
  const char* paths[kMostArguments] = {NULL};
  if (argc < kMostArguments - 1 || argc > kMostArguments) return usage();
  for (int i = 2; i < argc; ++i) {
    if (!WideCharToMultiByte(CP_UTF8, 0, argv[i], -1, utf8[i], sizeof utf8[i], NULL, NULL)) return usage();
    paths[i] = utf8[i];
  }
  SetConsoleOutputCP(CP_UTF8);
  return print_text(_wfopen(argv[1], L"rb"), paths + 2);
}
#else
int main(int argc, char** argv) {
  if (argc < kMostArguments - 1 || argc > kMostArguments) return usage();
  return print_text(fopen(argv[1], "rb"), (const char* const*)argv + 2);  // argv ends with NULL.
}
#endif
