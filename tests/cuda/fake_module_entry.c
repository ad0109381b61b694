// The file that the library opens in place of the CUDA module. fake_module.cc supplies the table.
static const void* table;

void set_table(const void* given) { table = given; }
const void* oarlock_cuda_module(void) { return table; }
