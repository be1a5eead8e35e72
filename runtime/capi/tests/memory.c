/* Mapping, views, imports, an allocator, and OpenCL's own handles. */
#include "check.h"

static const float VALUES[4] = {-1, 2, -3, 4}, RECTIFIED[4] = {0, 2, 0, 4};
static int pages_lent;

static void *lend(void *count, size_t bytes) { return ++*(int *)count, new_pages((bytes + 65535) / 65536 * 65536); }

static void take_back(void *count, void *pages) { --*(int *)count, free(pages); }

/* Fills four floats through a mapping, rectifies them in place, and looks at them through `seen`. */
static void rectify(const BamakoQueue *queue, BamakoTensor *tensor, const BamakoTensor *seen) {
    BamakoOperator relu = named("relu");
    BamakoOperand input = {0};
    BamakoFunction *function;
    void *address;
    float result[4];
    OK(bamako_tensor_info(tensor, &input.info));
    OK(bamako_function_create(queue, &relu, &input, 1, &input.info, &function));
    OK(bamako_tensor_map(tensor, &address));
    memcpy(address, VALUES, sizeof VALUES);
    OK(bamako_tensor_unmap(tensor));
    OK(bamako_function_run(function, &tensor, 1, tensor));
    OK(bamako_queue_finish(queue));
    OK(bamako_tensor_read(seen, result, sizeof result));
    SAME(result, RECTIFIED);
    bamako_function_destroy(function);
}

int main(void) {
    BamakoContext *context, *guest;
    BamakoQueue *queue, *guest_queue;
    BamakoTensor *tensor, *other;
    BamakoTensorInfo four = row(BAMAKO_DATA_TYPE_F32, 4), odd = row(BAMAKO_DATA_TYPE_F32, 2);
    OK(bamako_context_create(NULL, &context));
    OK(bamako_queue_create(context, NULL, &queue));

    size_t bytes;
    float pair[2];
    odd.strides[0] = 2, odd.offset = 1;
    OK(bamako_tensor_create(queue, &four, &tensor));
    OK(bamako_tensor_bytes(tensor, &bytes));
    rectify(queue, tensor, tensor);
    OK(bamako_tensor_view(tensor, &odd, &other));
    OK(bamako_tensor_read(other, pair, sizeof pair));
    REQUIRE(bytes == sizeof VALUES && pair[0] == 2 && pair[1] == 4);
    bamako_tensor_destroy(other);

    OK(bamako_tensor_import_host(queue, &four, lend(&pages_lent, 4096), 4096, take_back, &pages_lent, &other));
    rectify(queue, other, other);
    REQUIRE(pages_lent == 1);
    bamako_tensor_destroy(other);
    REQUIRE(pages_lent == 0);

    /* A second context stands for an application that brings its own context, queue, buffer and allocator. */
    BamakoContextOptions options = {.struct_size = sizeof options, .allocate = lend, .release = take_back};
    options.user_data = &pages_lent;
    struct _cl_device_id *device, *guest_device;
    struct _cl_command_queue *cl_queue, *guest_cl_queue;
    struct _cl_mem *cl_mem;
    OK(bamako_context_cl_context(context, &options.cl_context));
    OK(bamako_context_create(&options, &guest));
    OK(bamako_context_cl_device(context, &device));
    OK(bamako_context_cl_device(guest, &guest_device));
    OK(bamako_queue_create(guest, NULL, &guest_queue));
    OK(bamako_queue_cl_queue(queue, &cl_queue));
    OK(bamako_queue_set_cl_queue(guest_queue, cl_queue));
    OK(bamako_queue_cl_queue(guest_queue, &guest_cl_queue));
    REQUIRE(device == guest_device && cl_queue == guest_cl_queue);
    OK(bamako_tensor_cl_mem(tensor, &cl_mem));
    OK(bamako_tensor_import_cl_mem(guest_queue, &four, cl_mem, &other));
    OK(bamako_tensor_write(tensor, VALUES, sizeof VALUES));
    rectify(guest_queue, other, tensor);
    bamako_tensor_destroy(other), bamako_tensor_destroy(tensor);
    bamako_queue_destroy(queue), bamako_context_destroy(context);

    OK(bamako_tensor_create(guest_queue, &four, &tensor));
    REQUIRE(pages_lent == 1);
    rectify(guest_queue, tensor, tensor);
    bamako_context_destroy(guest), bamako_queue_destroy(guest_queue), bamako_tensor_destroy(tensor);
    REQUIRE(pages_lent == 0);
    return 0;
}
