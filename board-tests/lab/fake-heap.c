// Preloaded, it makes any file a dma-buf heap whose buffers are plain memory files.
#define _GNU_SOURCE
#include <linux/dma-buf.h>
#include <linux/dma-heap.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

int ioctl(int file, unsigned long request, void *argument) {
    if (request == DMA_HEAP_IOCTL_ALLOC) {
        struct dma_heap_allocation_data *allocation = argument;
        allocation->fd = memfd_create("dma-buf", MFD_CLOEXEC);
        return ftruncate(allocation->fd, allocation->len);
    }
    return request == DMA_BUF_IOCTL_SYNC ? 0 : syscall(SYS_ioctl, file, request, argument);
}
