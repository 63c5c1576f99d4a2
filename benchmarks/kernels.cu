// The kernels of the launch cases. Only their signatures matter to the timings.

// The GPU tests define this, to count the launches that really ran.
#ifndef ON_ENTRY
#define ON_ENTRY
#endif

// These declare many parameters of one type, each with a name of its own.
#define TIMES_4(T, p) T p##0, T p##1, T p##2, T p##3
#define TIMES_16(T, p) TIMES_4(T, p##0), TIMES_4(T, p##1), TIMES_4(T, p##2), TIMES_4(T, p##3)
#define TIMES_64(T, p) TIMES_16(T, p##0), TIMES_16(T, p##1), TIMES_16(T, p##2), TIMES_16(T, p##3)
#define TIMES_256(T, p) TIMES_64(T, p##0), TIMES_64(T, p##1), TIMES_64(T, p##2), TIMES_64(T, p##3)
#define TIMES_512(T, p) TIMES_256(T, p##0), TIMES_256(T, p##1)

struct Block {
  unsigned char bytes[2048];
};

extern "C" {

__global__ void take_nothing() { ON_ENTRY; }

__global__ void store_float(float* output) {
  ON_ENTRY;
  *output = 1.0f;
}

// 512 parameters of 8 bytes fill the 4,096 bytes that every device allows: add none.
__global__ void take_16_pointers(TIMES_16(int*, p)) { ON_ENTRY; }
__global__ void take_256_pointers(TIMES_256(int*, p)) { ON_ENTRY; }
__global__ void take_512_pointers(TIMES_512(int*, p)) { ON_ENTRY; }
__global__ void take_512_bools(TIMES_512(bool, p)) { ON_ENTRY; }
__global__ void take_512_ints(TIMES_512(int, p)) { ON_ENTRY; }
__global__ void take_512_doubles(TIMES_512(double, p)) { ON_ENTRY; }
__global__ void take_512_bytes(TIMES_512(signed char, p)) { ON_ENTRY; }
__global__ void take_512_longlongs(TIMES_512(long long, p)) { ON_ENTRY; }
__global__ void take_2048_bytes(Block block) { ON_ENTRY; }

__global__ void take_1_mixed(int a) { ON_ENTRY; }
__global__ void take_4_mixed(int a, float* b, float c, double d) { ON_ENTRY; }
__global__ void take_8_mixed(int a, float* b, float c, double d, int* e, long long f, unsigned g,
                             short h) {
  ON_ENTRY;
}
}
