/* Models, plans, frames, jobs, tuning, the profile and threads. */
#include "check.h"

#include <poll.h>
#include <pthread.h>

static const char *model_file, *plan_file, *folder;
static BamakoContext *context;
static int logged[3];

static void count_message(void *counts, BamakoLogLevel level, const char *message) {
    REQUIRE(*message != '\0');
    ((int *)counts)[level]++;
}

static void keep_text(void *kept, const char *text) { snprintf(kept, 4096, "%s", text); }

static void ports(const BamakoNetwork *network) {
    size_t inputs, outputs, index = 9;
    BamakoPort port;
    OK(bamako_network_input_count(network, &inputs));
    OK(bamako_network_output_count(network, &outputs));
    OK(bamako_network_find_input(network, "image", &index));
    OK(bamako_network_input(network, index, &port));
    REQUIRE(inputs == 1 && outputs == 1 && port.bytes == sizeof FRAME && port.info.data_type == BAMAKO_DATA_TYPE_U8);
    OK(bamako_network_find_output(network, "edges", &index));
    OK(bamako_network_output(network, index, &port));
    REQUIRE(strcmp(port.name, "edges") == 0 && port.info.rank == 4 && port.info.shape[3] == 2 && port.info.scale == 0);
}

static void a_model_is_tuned_and_profiled(void) {
    char file[4096], text[4096];
    snprintf(file, sizeof file, "%s/edges.tuning", folder);
    BamakoQueueOptions options = {.struct_size = sizeof options, .tuning_mode = BAMAKO_TUNING_MODE_RAPID};
    options.tuning_file = file, options.profile_events = 64;
    BamakoQueue *queue;
    OK(bamako_queue_create(context, &options, &queue));

    BamakoModel *model = open_edges(model_file);
    BamakoFrame frame = grey_frames();
    BamakoCompileOptions compile = {.struct_size = sizeof compile, .name = "a \"finder\""};
    BamakoNetwork *network;
    int before = logged[BAMAKO_LOG_LEVEL_INFO];
    OK(bamako_model_read_frames(model, 0, &frame));
    OK(bamako_model_compile(model, queue, &compile, &network));
    bamako_model_destroy(model);
    REQUIRE(logged[BAMAKO_LOG_LEVEL_INFO] > before && read_file(file, text, sizeof text) > 0);

    OK(bamako_queue_clear_profile(queue));
    ports(network), require_edges(network);
    OK(bamako_queue_profile(queue, BAMAKO_PROFILE_FORMAT_CHROME_TRACE, keep_text, text));
    REQUIRE(strstr(text, "traceEvents") && strstr(text, "a \\\"finder\\\""));
    OK(bamako_queue_profile(queue, BAMAKO_PROFILE_FORMAT_JSON, keep_text, text));
    REQUIRE(text[0] == '{' && strstr(text, "gradient"));
    OK(bamako_queue_profile(queue, BAMAKO_PROFILE_FORMAT_TABLE, keep_text, text));
    REQUIRE(strstr(text, "gradient"));
    bamako_network_destroy(network), bamako_queue_destroy(queue);
}

static void a_tuning_file_that_matches_nothing_gives_a_warning(void) {
    char file[4096];
    snprintf(file, sizeof file, "%s/another.tuning", folder);
    FILE *another = fopen(file, "w");
    REQUIRE(another && fputs("bamako tuning 1\n[Mali-G52 | arm | 2 cores]\n", another) >= 0 && fclose(another) == 0);
    BamakoQueueOptions options = {.struct_size = sizeof options, .tuning_file = file};
    BamakoQueue *queue;
    BamakoNetwork *network;
    BamakoModel *model = open_edges(model_file);
    int before = logged[BAMAKO_LOG_LEVEL_WARNING];
    OK(bamako_queue_create(context, &options, &queue));
    OK(bamako_model_compile(model, queue, NULL, &network));
    REQUIRE(logged[BAMAKO_LOG_LEVEL_WARNING] == before + 1);
    bamako_model_destroy(model), bamako_network_destroy(network), bamako_queue_destroy(queue);
}

static void jobs_keep_their_frames_and_crops(const BamakoQueue *queue, BamakoNetwork *network) {
    BamakoPort input, output;
    BamakoTensor *frame, *result;
    BamakoJob *first, *second;
    BamakoFraming framing;
    OK(bamako_network_input(network, 0, &input));
    OK(bamako_network_output(network, 0, &output));
    OK(bamako_tensor_create(queue, &input.info, &frame));
    OK(bamako_tensor_create(queue, &output.info, &result));
    OK(bamako_tensor_write(frame, FRAME, sizeof FRAME));
    OK(bamako_job_create(queue, &first));
    OK(bamako_job_create(queue, &second));

    OK(bamako_network_bind_input(network, 0, frame));
    OK(bamako_network_set_crop(network, 0, CROP));
    OK(bamako_network_framing(network, 0, &framing));
    REQUIRE(framing.crop.x == 2 && framing.to_frame[0][0] == 1 && framing.to_frame[0][2] == 2);
    OK(bamako_network_submit(network, first));
    OK(bamako_network_set_crop(network, 0, (BamakoRect){0, 0, 2, 2}));
    OK(bamako_network_bind_output(network, 0, result));
    OK(bamako_network_submit(network, second));
    bamako_tensor_destroy(frame), bamako_network_destroy(network);

    struct pollfd watched = {.events = POLLIN};
    bool done = false;
    float edges[4];
    OK(bamako_job_wait(first, BAMAKO_JOB_POINT_INPUTS_RELEASED, 60000));
    OK(bamako_job_descriptor(second, BAMAKO_JOB_POINT_DONE, &watched.fd));
    REQUIRE(poll(&watched, 1, 60000) == 1 && close(watched.fd) == 0);
    OK(bamako_job_wait(second, BAMAKO_JOB_POINT_DONE, -1));
    OK(bamako_job_poll(second, BAMAKO_JOB_POINT_DONE, &done));
    REQUIRE(done);
    OK(bamako_job_read_output(first, 0, edges, sizeof edges));
    SAME(edges, EDGES);
    OK(bamako_tensor_read(result, edges, sizeof edges));
    SAME(edges, ((float[]){27, 27, 27, 27}));
    bamako_job_destroy(first), bamako_job_destroy(second), bamako_tensor_destroy(result);
}

static void *run_often(void *network) {
    for (int run = 0; run < 50; run++) require_edges(network);
    return NULL;
}

static void a_plan_runs_from_several_threads(void) {
    static char plan[1 << 17];
    BamakoQueue *queue;
    BamakoNetwork *network;
    OK(bamako_queue_create(context, NULL, &queue));
    OK(bamako_network_load(queue, plan, read_file(plan_file, plan, sizeof plan), NULL, &network));
    memset(plan, 0, sizeof plan);
    ports(network);
    pthread_t threads[4];
    for (size_t i = 0; i < COUNT(threads); i++) REQUIRE(pthread_create(&threads[i], NULL, run_often, network) == 0);
    for (size_t i = 0; i < COUNT(threads); i++) REQUIRE(pthread_join(threads[i], NULL) == 0);
    jobs_keep_their_frames_and_crops(queue, network);
    bamako_queue_destroy(queue);
}

static void a_plan_carries_metadata(void) {
    char plan[4096];
    const void *value;
    size_t bytes = read_file("core/tests/fixtures/format-1.plan", plan, sizeof plan);
    OK(bamako_plan_metadata(plan, bytes, "\xc3\xa9tiquettes", &value, &bytes));
    REQUIRE(bytes == 7 && memcmp(value, "cat\ndog", bytes) == 0);
}

int main(int count, char **arguments) {
    REQUIRE(count == 4 && bamako_version()[0] != '\0');
    model_file = arguments[1], plan_file = arguments[2], folder = arguments[3];
    BamakoContextOptions options = {.struct_size = sizeof options, .log = count_message, .user_data = logged};
    OK(bamako_context_create(&options, &context));
    a_model_is_tuned_and_profiled();
    a_tuning_file_that_matches_nothing_gives_a_warning();
    a_plan_runs_from_several_threads();
    a_plan_carries_metadata();
    REQUIRE(logged[BAMAKO_LOG_LEVEL_ERROR] == 0);
    EXPECT(INVALID_ARGUMENT, bamako_context_device_name(context, NULL));
    REQUIRE(logged[BAMAKO_LOG_LEVEL_ERROR] == 1);
    bamako_context_destroy(context);
    return 0;
}
