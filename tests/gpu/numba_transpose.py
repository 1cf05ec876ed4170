"""A Numba kernel that transposes through a tile of shared memory, with conflicts."""

import numpy
from numba import cuda, float32

SIZE = 256
numpy.row_stack = numpy.vstack  # Numba needs this name, which the newest NumPy lacks


@cuda.jit(lineinfo=True)
def transpose(target, source):
    tile = cuda.shared.array((32, 32), float32)
    x, y = cuda.threadIdx.x, cuda.threadIdx.y
    left, top = 32 * cuda.blockIdx.x, 32 * cuda.blockIdx.y
    tile[y, x] = source[top + y, left + x]
    cuda.syncthreads()
    target[left + y, top + x] = tile[x, y]


matrix = numpy.arange(SIZE * SIZE, dtype=numpy.float32).reshape(SIZE, SIZE)
result = cuda.device_array_like(matrix)
transpose[(SIZE // 32, SIZE // 32), (32, 32)](result, cuda.to_device(matrix))
assert (result.copy_to_host() == matrix.T).all()
