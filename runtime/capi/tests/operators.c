/* Each operator's name and settings give the values worked out here, on the host and on the device. */
#include "check.h"

static BamakoContext *context;
static BamakoQueue *queue;
static const float PIXELS[4] = {-1, 2, 3, 4}, WEIGHTS[4] = {1, 10, 100, 1000};

static void require_close(const char *name, const float *found, const float *wanted, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (!(found[i] - wanted[i] < 2e-3 && wanted[i] - found[i] < 2e-3)) {
            fprintf(stderr, "%s: value %zu is %g, and not %g\n", name, i, found[i], wanted[i]);
            exit(1);
        }
    }
}

/* The first input is a tensor, and any others are constants. */
static void compute(BamakoOperator op, BamakoOperand *inputs, size_t count, BamakoTensorInfo output, void *results[2],
                    size_t bytes) {
    BamakoFunction *function;
    BamakoTensor *input, *result;
    op.struct_size = sizeof op;
    OK(bamako_operator_infer(&op, inputs, count, &output));
    OK(bamako_operator_run_on_host(&op, inputs, count, &output, results[0], bytes));
    OK(bamako_tensor_create(queue, &inputs[0].info, &input));
    OK(bamako_tensor_write(input, inputs[0].data, inputs[0].bytes));
    inputs[0].data = NULL, inputs[0].bytes = 0;
    OK(bamako_operator_validate(context, &op, inputs, count, &output));
    OK(bamako_function_create(queue, &op, inputs, count, &output, &function));
    OK(bamako_tensor_create(queue, &output, &result));
    OK(bamako_function_run(function, &input, 1, result));
    bamako_function_destroy(function), bamako_tensor_destroy(input);
    OK(bamako_tensor_read(result, results[1], bytes));
    bamako_tensor_destroy(result);
}

/* On a 2x2 image of PIXELS, with WEIGHTS in the shape of the second input. */
static const struct {
    BamakoOperator op;
    size_t second[4], count;
    float wanted[9];
} CASES[] = {
    {{.name = "clamp", .alpha = 0, .beta = 3}, {0}, 4, {0, 2, 3, 3}},
    {{.name = "leaky_relu", .alpha = 0.5}, {0}, 4, {-0.5, 2, 3, 4}},
    {{.name = "linear", .alpha = 2, .beta = 1}, {0}, 4, {-1, 5, 7, 9}},
    {{.name = "sigmoid"}, {0}, 4, {0.269f, 0.881f, 0.953f, 0.982f}},
    {{.name = "squared_difference"}, {1, 2, 2, 1}, 4, {4, 64, 9409, 992016}},
    {{.name = "conv2d", .padding = {0, 0, 1, 0}}, {1, 2, 2, 1}, 2, {2990, 4319}},
    {{.name = "depthwise"}, {1, 2, 2, 1}, 1, {4319}},
    {{.name = "max_pool", .size = {1, 2}}, {0}, 2, {2, 4}},
    {{.name = "average_pool", .size = {2, 1}}, {0}, 2, {1, 3}},
    {{.name = "resize_bilinear", .size = {1, 1}}, {0}, 1, {2}},
    {{.name = "softmax", .axis = 2}, {0}, 4, {0.047f, 0.953f, 0.269f, 0.731f}},
    {{.name = "normalize", .axes = 1 << 2}, {0}, 4, {-1, 1, -1, 1}},
    {{.name = "reduce_sum", .axes = 1 << 1}, {0}, 2, {2, 6}},
    {{.name = "fft", .axis = 2}, {0}, 8, {1, 0, -3, 0, 7, 0, -1, 0}},
    {{.name = "ifft", .axis = 1}, {0}, 8, {1, 0, 3, 0, -2, 0, -1, 0}},
    {{.name = "rfft", .axis = 2, .count = 3}, {0}, 8, {1, 0, -2, -1.732f, 7, 0, 1, -3.464f}},
    {{.name = "irfft", .axis = 2}, {0}, 4, {0.5, -1.5, 3.5, -0.5}},
    {{.name = "stft", .size = {1}, .stride = {2}}, {0}, 4, {-1, 0, 3, 0}},
    {{.name = "concat", .axis = 1}, {1, 2, 2, 1}, 8, {-1, 2, 3, 4, 1, 10, 100, 1000}},
    {{.name = "pad", .alpha = 7, .padding = {1, 0, 0, 1}}, {0}, 9, {7, 7, 7, -1, 2, 7, 3, 4, 7}},
    {{.name = "replicate_border", .padding = {1, 0, 0, 0}}, {0}, 4, {3, 4, 3, 4}},
};

static void float_operators(void) {
    for (size_t i = 0; i < COUNT(CASES); i++) {
        const size_t *shape = CASES[i].second;
        BamakoOperand inputs[] = {{image(1, 2, 2, 1), PIXELS, sizeof PIXELS},
                                  {image(shape[0], shape[1], shape[2], shape[3]), WEIGHTS, sizeof WEIGHTS}};
        float host[9], device[9];
        compute(CASES[i].op, inputs, shape[0] ? 2 : 1, (BamakoTensorInfo){0}, (void *[]){host, device},
                CASES[i].count * sizeof(float));
        require_close(CASES[i].op.name, host, CASES[i].wanted, CASES[i].count);
        require_close(CASES[i].op.name, device, CASES[i].wanted, CASES[i].count);
    }
}

/* The second input is a box around the whole image, or the place of an update. */
static void boxes_and_indices(void) {
    const float corners[] = {0, 0, 2, 2}, shares[] = {0, 0, 1, 1}, update = 10;
    const int32_t first = 0, place[] = {0, 1, 0, 0};
    const BamakoOperand pixels = {image(1, 2, 2, 1), PIXELS, sizeof PIXELS};
    const BamakoOperand number = {row(BAMAKO_DATA_TYPE_I32, 1), &first, sizeof first};
    const BamakoTensorInfo box = {.data_type = BAMAKO_DATA_TYPE_F32, .rank = 2, .shape = {1, 4}};
    const BamakoTensorInfo tuple = {.data_type = BAMAKO_DATA_TYPE_I32, .rank = 2, .shape = {1, 4}};
    struct {
        BamakoOperator op;
        BamakoOperand inputs[3];
        size_t count;
        float wanted[4];
    } cases[] = {
        {{.name = "roi_align", .size = {1, 1}}, {pixels, {box, corners, sizeof corners}, number}, 1, {2}},
        {{.name = "roi_pool", .size = {1, 1}}, {pixels, {box, corners, sizeof corners}, number}, 1, {4}},
        {{.name = "crop_and_resize", .size = {1, 3}}, {pixels, {box, shares, sizeof shares}, number}, 3, {1, 2, 3}},
        {{.name = "scatter_nd_add"},
         {pixels, {tuple, place, sizeof place}, {row(BAMAKO_DATA_TYPE_F32, 1), &update, sizeof update}},
         4,
         {-1, 2, 13, 4}},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        float host[4], device[4];
        compute(cases[i].op, cases[i].inputs, 3, (BamakoTensorInfo){0}, (void *[]){host, device},
                cases[i].count * sizeof(float));
        require_close(cases[i].op.name, host, cases[i].wanted, cases[i].count);
        require_close(cases[i].op.name, device, cases[i].wanted, cases[i].count);
    }
}

static void quantizing(void) {
    BamakoOperand input = {image(1, 2, 2, 1), PIXELS, sizeof PIXELS};
    BamakoTensorInfo output = {.data_type = BAMAKO_DATA_TYPE_I8, .scale = 0.5, .zero_point = -3};
    int8_t host[4], device[4], wanted[] = {-5, 1, 3, 5};
    compute(named("convert"), &input, 1, output, (void *[]){host, device}, sizeof host);
    SAME(host, wanted), SAME(device, wanted);
}

static void the_input_stage(void) {
    BamakoFrame frame = grey_frames();
    frame.rotation = 180;
    for (int channel = 0; channel < 3; channel++) frame.mean[channel] = 1, frame.scale[channel] = 2;
    BamakoOperator op = {.name = "input_stage", .frame = &frame};
    BamakoOperand input = {row(BAMAKO_DATA_TYPE_U8, sizeof FRAME), FRAME, sizeof FRAME};
    float host[8], device[8], wanted[] = {-2, -2, 16, 16, -2, 0, 16, 16};
    compute(op, &input, 1, image(1, 2, 4, 1), (void *[]){host, device}, sizeof host);
    require_close(op.name, host, wanted, 8), require_close(op.name, device, wanted, 8);
}

int main(void) {
    OK(bamako_context_create(NULL, &context));
    OK(bamako_queue_create(context, NULL, &queue));
    float_operators(), boxes_and_indices(), quantizing(), the_input_stage();
    OK(bamako_queue_finish(queue));
    bamako_queue_destroy(queue), bamako_context_destroy(context);
    return 0;
}
