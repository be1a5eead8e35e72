/* Every function refuses bad arguments with its documented status, and its objects work afterwards. */
#include "check.h"

static const char *model_file, *plan_file;
static BamakoContext *context;
static BamakoQueue *queue, *foreign_queue;
static BamakoTensor *tensor, *foreign_tensor;
static BamakoTensorInfo four;
static float values[4] = {-1, 2, -3, 4};
static size_t size;
static void *address;

static void contexts(void) {
    BamakoContext *made = context;
    BamakoContextOptions options = {0};
    EXPECT(INVALID_ARGUMENT, bamako_context_create(&options, &made));
    SAYS("BAMAKO_INIT");
    REQUIRE(made == NULL);
    EXPECT(INVALID_ARGUMENT, bamako_context_create(NULL, NULL));
    BAMAKO_INIT(options);
    options.device = "no such device";
    EXPECT(NO_DEVICE, bamako_context_create(&options, &made));
    options.device = "\xff";
    EXPECT(INVALID_ARGUMENT, bamako_context_create(&options, &made));
    options.device = NULL, options.library = "no-such-library.so";
    EXPECT(NO_DEVICE, bamako_context_create(&options, &made));
    SAYS("no-such-library.so");

    const char *name;
    struct _cl_context *cl_context;
    EXPECT(INVALID_ARGUMENT, bamako_context_device_name(NULL, &name));
    EXPECT(INVALID_ARGUMENT, bamako_context_cl_context(NULL, &cl_context));
    EXPECT(INVALID_ARGUMENT, bamako_context_cl_device(context, NULL));
}

static void ignore_text(void *user_data, const char *text) { (void)user_data, (void)text; }

static void queues(void) {
    BamakoQueue *made;
    EXPECT(INVALID_ARGUMENT, bamako_queue_create(NULL, NULL, &made));
    BamakoQueueOptions options = {.struct_size = sizeof options, .priority = 4};
    EXPECT(INVALID_ARGUMENT, bamako_queue_create(context, &options, &made));
    options.priority = 0, options.tuning_mode = 4;
    EXPECT(INVALID_ARGUMENT, bamako_queue_create(context, &options, &made));
    options.tuning_mode = 0, options.profile_events = UINT32_MAX;
    EXPECT(INVALID_ARGUMENT, bamako_queue_create(context, &options, &made));
    options.profile_events = 0, options.tuning_file = model_file;
    EXPECT(BAD_FILE, bamako_queue_create(context, &options, &made));

    /* A program of a later release works for as long as it leaves the new options at their defaults. */
    struct {
        BamakoQueueOptions known;
        size_t later;
    } grown = {{.struct_size = sizeof grown}, 1};
    EXPECT(UNSUPPORTED, bamako_queue_create(context, &grown.known, &made));
    grown.later = 0;
    OK(bamako_queue_create(context, &grown.known, &made));
    bamako_queue_destroy(made);

    struct _cl_command_queue *foreign;
    OK(bamako_queue_cl_queue(foreign_queue, &foreign));
    EXPECT(WRONG_CONTEXT, bamako_queue_set_cl_queue(queue, foreign));
    EXPECT(INVALID_ARGUMENT, bamako_queue_set_cl_queue(queue, NULL));
    EXPECT(INVALID_ARGUMENT, bamako_queue_cl_queue(queue, NULL));
    EXPECT(INVALID_ARGUMENT, bamako_queue_priority(queue, NULL));
    EXPECT(INVALID_ARGUMENT, bamako_queue_finish(NULL));
    EXPECT(BAD_STATE, bamako_queue_profile(queue, BAMAKO_PROFILE_FORMAT_TABLE, ignore_text, NULL));
    EXPECT(INVALID_ARGUMENT, bamako_queue_profile(queue, 3, ignore_text, NULL));
    EXPECT(INVALID_ARGUMENT, bamako_queue_profile(queue, BAMAKO_PROFILE_FORMAT_TABLE, NULL, NULL));
    EXPECT(BAD_STATE, bamako_queue_clear_profile(queue));
}

static void tensors(void) {
    BamakoTensor *made;
    BamakoTensorInfo bad[] = {row(0, 4), row(99, 4), four, four, four, four, image(SIZE_MAX, SIZE_MAX, 2, 2)};
    bad[2].rank = 9, bad[3].layout = 2, bad[4].scale = -1, bad[5].strides[0] = PTRDIFF_MIN;
    for (size_t i = 0; i < COUNT(bad); i++) EXPECT(INVALID_ARGUMENT, bamako_tensor_create(queue, &bad[i], &made));
    EXPECT(INVALID_ARGUMENT, bamako_tensor_create(queue, NULL, &made));
    BamakoTensorInfo five = row(BAMAKO_DATA_TYPE_F32, 5);
    EXPECT(INVALID_ARGUMENT, bamako_tensor_view(tensor, &five, &made));
    EXPECT(INVALID_ARGUMENT, bamako_tensor_info(tensor, NULL));
    EXPECT(INVALID_ARGUMENT, bamako_tensor_bytes(NULL, &size));
    EXPECT(INVALID_ARGUMENT, bamako_tensor_cl_mem(tensor, NULL));
    EXPECT(INVALID_ARGUMENT, bamako_tensor_write(tensor, values, sizeof values - 1));
    EXPECT(INVALID_ARGUMENT, bamako_tensor_write(tensor, NULL, sizeof values));
    EXPECT(INVALID_ARGUMENT, bamako_tensor_read(tensor, values, SIZE_MAX));

    EXPECT(BAD_STATE, bamako_tensor_unmap(tensor));
    EXPECT(INVALID_ARGUMENT, bamako_tensor_map(tensor, NULL));
    OK(bamako_tensor_map(tensor, &address));
    EXPECT(BAD_STATE, bamako_tensor_map(tensor, &address));
    EXPECT(BAD_STATE, bamako_tensor_write(tensor, values, sizeof values));
    OK(bamako_tensor_unmap(tensor));
    OK(bamako_tensor_write(tensor, values, sizeof values));
}

static void count_release(void *count, void *pages) { ++*(int *)count, (void)pages; }

static void imports(void) {
    BamakoTensor *made;
    int releases = 0;
    void *page = new_pages(4096);
    BamakoTensorInfo too_long = row(BAMAKO_DATA_TYPE_U8, 4097);
    EXPECT(INVALID_ARGUMENT, bamako_tensor_import_host(queue, &too_long, page, 4096, count_release, &releases, &made));
    EXPECT(INVALID_ARGUMENT, bamako_tensor_import_host(queue, &four, NULL, 4096, count_release, &releases, &made));
    EXPECT(INVALID_ARGUMENT, bamako_tensor_import_host(NULL, &four, page, 4096, count_release, &releases, &made));
    REQUIRE(releases == 3);
    free(page);
    EXPECT(INVALID_ARGUMENT, bamako_tensor_import_dma_buf(queue, &four, -1, 4096, false, &made));
    EXPECT(INVALID_ARGUMENT, bamako_tensor_import_hardware_buffer(queue, &four, NULL, 4096, &made));
    struct _cl_mem *foreign;
    OK(bamako_tensor_cl_mem(foreign_tensor, &foreign));
    EXPECT(WRONG_CONTEXT, bamako_tensor_import_cl_mem(queue, &four, foreign, &made));
    EXPECT(INVALID_ARGUMENT, bamako_tensor_import_cl_mem(queue, &four, NULL, &made));
}

static void operators(void) {
    BamakoOperator relu = named("relu"), unknown = named("frobnicate"), nameless = named(NULL), sum = named("reduce_sum");
    BamakoOperand input = {.info = four}, short_data = {four, values, 15}, constant = {four, values, sizeof values};
    BamakoTensorInfo output = {0}, five = row(BAMAKO_DATA_TYPE_F32, 5);
    EXPECT(NOT_FOUND, bamako_operator_infer(&unknown, &input, 1, &output));
    SAYS("frobnicate");
    EXPECT(INVALID_ARGUMENT, bamako_operator_infer(&nameless, &input, 1, &output));
    EXPECT(INVALID_ARGUMENT, bamako_operator_infer(NULL, &input, 1, &output));
    EXPECT(INVALID_ARGUMENT, bamako_operator_infer(&relu, NULL, 1, &output));
    EXPECT(INVALID_ARGUMENT, bamako_operator_infer(&relu, NULL, 0, &output));
    EXPECT(INVALID_ARGUMENT, bamako_operator_infer(&relu, &short_data, 1, &output));
    BamakoOperator pad = named("pad"), misspelt = named("a_b_s");
    EXPECT(INVALID_ARGUMENT, bamako_operator_infer(&pad, &input, 1, &output));
    EXPECT(NOT_FOUND, bamako_operator_infer(&misspelt, &input, 1, &output));
    sum.axes = 1 << 6;
    EXPECT(INVALID_ARGUMENT, bamako_operator_infer(&sum, &input, 1, &output));
    EXPECT(INVALID_ARGUMENT, bamako_operator_validate(context, &relu, &input, 1, &five));
    float result[4];
    EXPECT(INVALID_ARGUMENT, bamako_operator_run_on_host(&relu, &input, 1, &four, result, sizeof result));
    EXPECT(INVALID_ARGUMENT, bamako_operator_run_on_host(&relu, &constant, 1, &four, result, 15));
    EXPECT(INVALID_ARGUMENT, bamako_operator_run_on_host(&relu, &constant, 1, &four, values, sizeof values));

    BamakoFunction *function;
    BamakoTensor *missing = NULL;
    EXPECT(INVALID_ARGUMENT, bamako_function_create(queue, &relu, &input, 1, &five, &function));
    OK(bamako_function_create(queue, &relu, &input, 1, &four, &function));
    EXPECT(INVALID_ARGUMENT, bamako_function_run(function, NULL, 0, tensor));
    EXPECT(INVALID_ARGUMENT, bamako_function_run(function, &missing, 1, tensor));
    EXPECT(INVALID_ARGUMENT, bamako_function_run(function, &tensor, 1, NULL));
    EXPECT(WRONG_CONTEXT, bamako_function_run(function, &foreign_tensor, 1, tensor));
    EXPECT(NOT_FOUND, bamako_function_set_crop(function, CROP, NULL));
    OK(bamako_tensor_map(tensor, &address));
    EXPECT(BAD_STATE, bamako_function_run(function, &tensor, 1, tensor));
    OK(bamako_tensor_unmap(tensor));
    OK(bamako_function_run(function, &tensor, 1, tensor));
    OK(bamako_tensor_read(tensor, result, sizeof result));
    SAME(result, ((float[]){0, 2, 0, 4}));
    bamako_function_destroy(function);
}

static void models(void) {
    BamakoModel *model;
    EXPECT(IO, bamako_model_open("no such file.onnx", NULL, &model));
    SAYS("no such file.onnx");
    EXPECT(INVALID_ARGUMENT, bamako_model_open(NULL, NULL, &model));
    EXPECT(BAD_FILE, bamako_model_parse("not a model", 11, NULL, &model));
    EXPECT(INVALID_ARGUMENT, bamako_model_parse(NULL, 11, NULL, &model));

    model = open_edges(model_file);
    const char *note;
    EXPECT(INVALID_ARGUMENT, bamako_model_note_count(model, NULL));
    EXPECT(NOT_FOUND, bamako_model_note(model, 0, &note));
    BamakoFrame frame = grey_frames(), bad[] = {frame, frame, frame, frame};
    bad[0].format = 0, bad[1].rotation = 45, bad[2].pitches[0] = 3, bad[3].width = 0;
    for (size_t i = 0; i < COUNT(bad); i++) EXPECT(INVALID_ARGUMENT, bamako_model_read_frames(model, 0, &bad[i]));
    EXPECT(INVALID_ARGUMENT, bamako_model_read_frames(model, 0, NULL));
    EXPECT(NOT_FOUND, bamako_model_read_frames(model, 1, &frame));
    EXPECT(INVALID_ARGUMENT, bamako_model_read_crops(model, 0, &frame, 77, 2));
    EXPECT(NOT_FOUND, bamako_model_read_crops(model, 1, &frame, BAMAKO_REGIONS_BOXES, 2));
    EXPECT(INVALID_ARGUMENT, bamako_model_find_boxes(NULL, NULL));
    OK(bamako_model_read_frames(model, 0, &frame));

    BamakoNetwork *network;
    BamakoCompileOptions options = {.struct_size = sizeof options, .precision = 2};
    EXPECT(INVALID_ARGUMENT, bamako_model_compile(model, queue, &options, &network));
    EXPECT(INVALID_ARGUMENT, bamako_model_compile(NULL, queue, NULL, &network));
    options.precision = 0, options.memory_budget = 1;
    EXPECT(OUT_OF_MEMORY, bamako_model_compile(model, queue, &options, &network));
    OK(bamako_model_compile(model, queue, NULL, &network));
    require_edges(network);
    bamako_network_destroy(network);
    bamako_model_destroy(model);
}

static void plans(void) {
    static char plan[1 << 17];
    size_t bytes = read_file(plan_file, plan, sizeof plan);
    BamakoNetwork *network;
    const void *value;
    EXPECT(NOT_FOUND, bamako_plan_metadata(plan, bytes, "nothing", &value, &size));
    EXPECT(INVALID_ARGUMENT, bamako_plan_metadata(plan, bytes, NULL, &value, &size));
    EXPECT(BAD_FILE, bamako_network_load(queue, plan, bytes - 1, NULL, &network));
    EXPECT(INVALID_ARGUMENT, bamako_network_load(queue, NULL, bytes, NULL, &network));
    BamakoLoadOptions strict = {.struct_size = sizeof strict, .strict = true};
    EXPECT(UNSUPPORTED, bamako_network_load(queue, plan, bytes, &strict, &network));
    plan[bytes / 2] ^= 1;
    EXPECT(BAD_FILE, bamako_network_load(queue, plan, bytes, NULL, &network));
    EXPECT(BAD_FILE, bamako_network_load_file(queue, model_file, NULL, &network));
    EXPECT(IO, bamako_network_load_file(queue, "no such file.plan", NULL, &network));
}

static void networks(const BamakoNetwork *network) {
    BamakoPort port;
    BamakoFraming framing;
    EXPECT(INVALID_ARGUMENT, bamako_network_input_count(network, NULL));
    EXPECT(INVALID_ARGUMENT, bamako_network_output_count(NULL, &size));
    EXPECT(NOT_FOUND, bamako_network_input(network, 1, &port));
    EXPECT(NOT_FOUND, bamako_network_output(network, SIZE_MAX, &port));
    EXPECT(NOT_FOUND, bamako_network_find_input(network, "edges", &size));
    SAYS("image");
    EXPECT(INVALID_ARGUMENT, bamako_network_find_output(network, NULL, &size));
    EXPECT(INVALID_ARGUMENT, bamako_network_write_input(network, 0, FRAME, sizeof FRAME - 1));
    EXPECT(NOT_FOUND, bamako_network_write_input(network, 1, FRAME, sizeof FRAME));
    EXPECT(INVALID_ARGUMENT, bamako_network_read_output(network, 0, values, 4));
    EXPECT(INVALID_ARGUMENT, bamako_network_bind_input(network, 0, tensor));
    EXPECT(NOT_FOUND, bamako_network_bounded_axes(network, 1, &(uint32_t){0}));
    EXPECT(NOT_FOUND, bamako_network_output_shape(network, 1, &(BamakoTensorInfo){0}));
    EXPECT(INVALID_ARGUMENT, bamako_network_overflowed(network, NULL));
    EXPECT(INVALID_ARGUMENT, bamako_network_dimension_count(NULL, &size));
    EXPECT(NOT_FOUND, bamako_network_dimension(network, 0, &(BamakoBoundedDimension){0}));
    EXPECT(NOT_FOUND, bamako_network_set_dimension(network, "batch", 1));
    EXPECT(INVALID_ARGUMENT, bamako_network_set_input_shape(network, 0, &(size_t){1}, 1));
    EXPECT(NOT_FOUND, bamako_network_input_shape(network, 1, &(BamakoTensorInfo){0}));
    EXPECT(INVALID_ARGUMENT, bamako_network_state_count(network, NULL));
    EXPECT(NOT_FOUND, bamako_network_state(network, 0, &port));
    EXPECT(NOT_FOUND, bamako_network_find_state(network, "image", &size));
    EXPECT(NOT_FOUND, bamako_network_state_shape(network, 0, &(BamakoTensorInfo){0}));
    EXPECT(NOT_FOUND, bamako_network_read_state(network, 0, values, sizeof values));
    EXPECT(NOT_FOUND, bamako_network_write_state(network, 0, values, sizeof values));
    EXPECT(INVALID_ARGUMENT, bamako_network_reset_state(NULL));
    EXPECT(INVALID_ARGUMENT, bamako_stream_create(network, NULL));
    EXPECT(INVALID_ARGUMENT, bamako_network_swap_stream(network, NULL));
    EXPECT(NOT_FOUND, bamako_network_bind_output(network, 1, NULL));
    EXPECT(INVALID_ARGUMENT, bamako_network_set_crop(network, 0, (BamakoRect){3, 0, 2, 2}));
    EXPECT(INVALID_ARGUMENT, bamako_network_set_frame(network, 0, NULL));
    /* This plan is of format 1, whose frames have one size. */
    EXPECT(NOT_FOUND, bamako_network_set_frame(network, 0, &(BamakoFrameGeometry){.width = 2, .height = 2}));
    EXPECT(NOT_FOUND, bamako_network_framing(network, 1, &framing));
    EXPECT(INVALID_ARGUMENT, bamako_network_run(NULL));
    EXPECT(INVALID_ARGUMENT, bamako_network_set_seed(NULL, 1));
    require_edges(network);
}

static void jobs(const BamakoNetwork *network) {
    BamakoJob *job;
    bool passed;
    int descriptor;
    float edges[4];
    EXPECT(INVALID_ARGUMENT, bamako_job_create(NULL, &job));
    OK(bamako_job_create(queue, &job));
    EXPECT(BAD_STATE, bamako_job_poll(job, BAMAKO_JOB_POINT_DONE, &passed));
    EXPECT(BAD_STATE, bamako_job_wait(job, BAMAKO_JOB_POINT_DONE, 0));
    EXPECT(BAD_STATE, bamako_job_output_shape(job, 0, &(BamakoTensorInfo){0}));
    EXPECT(BAD_STATE, bamako_job_overflowed(job, &passed));
    EXPECT(BAD_STATE, bamako_job_descriptor(job, BAMAKO_JOB_POINT_DONE, &descriptor));
    EXPECT(BAD_STATE, bamako_job_read_output(job, 0, edges, sizeof edges));
    EXPECT(INVALID_ARGUMENT, bamako_network_submit(network, NULL));
    OK(bamako_network_submit(network, job));
    EXPECT(INVALID_ARGUMENT, bamako_job_wait(job, 2, -1));
    EXPECT(NOT_FOUND, bamako_job_read_output(job, 1, edges, sizeof edges));
    EXPECT(INVALID_ARGUMENT, bamako_job_read_output(job, 0, edges, 1));
    OK(bamako_job_read_output(job, 0, edges, sizeof edges));
    SAME(edges, EDGES);
    bamako_job_destroy(job);
}

int main(int count, char **arguments) {
    REQUIRE(count == 4 && *bamako_last_error() == '\0');
    model_file = arguments[1], plan_file = arguments[2], four = row(BAMAKO_DATA_TYPE_F32, 4);
    BamakoContext *foreign;
    BamakoNetwork *network;
    OK(bamako_context_create(NULL, &context));
    OK(bamako_context_create(NULL, &foreign));
    OK(bamako_queue_create(context, NULL, &queue));
    OK(bamako_queue_create(foreign, NULL, &foreign_queue));
    OK(bamako_tensor_create(queue, &four, &tensor));
    OK(bamako_tensor_create(foreign_queue, &four, &foreign_tensor));

    contexts(), queues(), tensors(), imports(), operators(), models(), plans();
    OK(bamako_network_load_file(queue, plan_file, NULL, &network));
    networks(network), jobs(network);

    bamako_context_destroy(NULL), bamako_queue_destroy(NULL), bamako_tensor_destroy(NULL), bamako_job_destroy(NULL);
    bamako_function_destroy(NULL), bamako_model_destroy(NULL), bamako_network_destroy(NULL);
    /* Parents go first, and a tensor while it is mapped. */
    OK(bamako_tensor_map(tensor, &address));
    bamako_context_destroy(context), bamako_queue_destroy(queue), bamako_tensor_destroy(tensor);
    bamako_context_destroy(foreign), bamako_queue_destroy(foreign_queue), bamako_tensor_destroy(foreign_tensor);
    require_edges(network);
    bamako_network_destroy(network);
    return 0;
}
