/* Exactly 1,000 launches of a short kernel with conflicts. */
#include "example.cuh"

__global__ void every_fourth_word()
{
    __shared__ volatile int words[4 * 256];
    for (int round = 0; round < 100; round++)
        words[4 * threadIdx.x] = words[4 * threadIdx.x] + 1;
}

int main()
{
    for (int i = 0; i < 1000; i++)
        every_fourth_word<<<132, 256>>>();
    CHECK(cudaDeviceSynchronize());
    return 0;
}
