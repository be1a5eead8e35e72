// Preloaded, it makes any file a V4L2 capture device, which plays the NV12 frames of the file $FAKE_CAMERA_FRAMES.
//
// It is multi-planar unless $FAKE_CAMERA_SINGLE is set. Like a real driver, it pads its rows, refuses the other API and
// a buffer that is queued twice, and now and then marks a frame as damaged. A buffer is overwritten once it is queued.
#define _GNU_SOURCE
#include <errno.h>
#include <linux/videodev2.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { BUFFERS = 4, PAGE = 4096 };

static unsigned width = 64, height = 64, pitch = 64, pixel_format = V4L2_PIX_FMT_NV12M, bytes, sequence;
static struct {
    int descriptor;
    unsigned char *pixels;
    bool is_queued;
} buffers[BUFFERS];
static unsigned queue[BUFFERS], queued;
static FILE *frames;

static bool is_single(void) { return getenv("FAKE_CAMERA_SINGLE"); }

static bool is_ours(unsigned type) {
    return type == (is_single() ? V4L2_BUF_TYPE_VIDEO_CAPTURE : V4L2_BUF_TYPE_VIDEO_CAPTURE_MPLANE);
}

// The size and the pixel format lie at the same place in both APIs.
static bool describe(struct v4l2_format *format) {
    memset(&format->fmt, 0, sizeof format->fmt);
    format->fmt.pix.width = width, format->fmt.pix.height = height, format->fmt.pix.pixelformat = pixel_format;
    if (is_single()) {
        format->fmt.pix.bytesperline = pitch, format->fmt.pix.sizeimage = bytes;
    } else {
        format->fmt.pix_mp.num_planes = 1;
        format->fmt.pix_mp.plane_fmt[0] = (struct v4l2_plane_pix_format){.sizeimage = bytes, .bytesperline = pitch};
    }
    return is_ours(format->type);
}

static bool set_format(struct v4l2_format *format) {
    width = format->fmt.pix.width, height = format->fmt.pix.height, pixel_format = format->fmt.pix.pixelformat;
    pitch = (width / 64 + 1) * 64, bytes = (pitch * height * 3 / 2 / PAGE + 1) * PAGE;
    return pixel_format == V4L2_PIX_FMT_NV12 && describe(format);
}

static bool allocate(struct v4l2_requestbuffers *request) {
    request->count = BUFFERS;
    for (int i = 0; i < BUFFERS; i++) {
        buffers[i].descriptor = memfd_create("frame", MFD_CLOEXEC);
        if (ftruncate(buffers[i].descriptor, bytes)) return false;
        buffers[i].pixels = mmap(NULL, bytes, PROT_WRITE, MAP_SHARED, buffers[i].descriptor, 0);
    }
    return is_ours(request->type) && request->memory == V4L2_MEMORY_MMAP;
}

static bool query(struct v4l2_buffer *buffer) {
    if (!is_ours(buffer->type) || buffer->index >= BUFFERS) return false;
    buffer->memory = V4L2_MEMORY_MMAP;
    if (is_single()) {
        buffer->length = bytes;
    } else {
        if (!buffer->m.planes || buffer->length < 1) return false;
        buffer->length = 1, buffer->m.planes[0] = (struct v4l2_plane){.length = bytes};
    }
    return true;
}

static bool enqueue(struct v4l2_buffer *buffer) {
    if (buffer->memory != V4L2_MEMORY_MMAP || !query(buffer) || buffers[buffer->index].is_queued) return false;
    memset(buffers[buffer->index].pixels, 0, bytes);
    buffers[buffer->index].is_queued = true, queue[queued++] = buffer->index;
    return true;
}

static bool dequeue(struct v4l2_buffer *buffer) {
    if (!frames || !queued) return false;
    buffer->index = queue[0], buffers[queue[0]].is_queued = false;
    memmove(queue, queue + 1, --queued * sizeof *queue);
    buffer->flags = sequence++ % 3 == 1 ? V4L2_BUF_FLAG_ERROR : 0;
    for (unsigned row = 0; !buffer->flags && row < height * 3 / 2; row++) {
        if (fread(buffers[buffer->index].pixels + row * pitch, width, 1, frames) != 1) return false;
    }
    return query(buffer);
}

static bool export(struct v4l2_exportbuffer *request) {
    if (!is_ours(request->type) || request->index >= BUFFERS || request->plane != 0) return false;
    return (request->fd = dup(buffers[request->index].descriptor)) >= 0;
}

static bool identify(struct v4l2_capability *device) {
    const unsigned offered = V4L2_CAP_STREAMING | (is_single() ? V4L2_CAP_VIDEO_CAPTURE : V4L2_CAP_VIDEO_CAPTURE_MPLANE);
    *device = (struct v4l2_capability){.driver = "fake", .capabilities = offered | V4L2_CAP_DEVICE_CAPS};
    return (device->device_caps = offered);
}

int ioctl(int file, unsigned long request, void *argument) {
    bool is_done;
    switch ((unsigned)request) {
    case VIDIOC_QUERYCAP: is_done = identify(argument); break;
    case VIDIOC_G_FMT: is_done = describe(argument); break;
    case VIDIOC_S_FMT: is_done = set_format(argument); break;
    case VIDIOC_REQBUFS: is_done = allocate(argument); break;
    case VIDIOC_QUERYBUF: is_done = query(argument); break;
    case VIDIOC_EXPBUF: is_done = export(argument); break;
    case VIDIOC_QBUF: is_done = enqueue(argument); break;
    case VIDIOC_DQBUF: is_done = dequeue(argument); break;
    case VIDIOC_STREAMON: is_done = is_ours(*(unsigned *)argument) && (frames = fopen(getenv("FAKE_CAMERA_FRAMES"), "r")); break;
    default: return syscall(SYS_ioctl, file, request, argument);
    }
    errno = is_done ? errno : EINVAL;
    return is_done ? 0 : -1;
}
