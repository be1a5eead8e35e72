/* Lengths that the data decides. The folder holds `range.onnx`, which counts from 1 up to its input. */
#include "check.h"

int main(int count, char **arguments) {
    REQUIRE(count == 4);
    char path[4096];
    snprintf(path, sizeof path, "%s/range.onnx", arguments[3]);
    BamakoImportOptions options = {.struct_size = sizeof options, .max_length = 4};
    BamakoModel *model;
    BamakoContext *context;
    BamakoQueue *queue;
    BamakoNetwork *network;
    BamakoJob *job;
    OK(bamako_model_open(path, &options, &model));
    OK(bamako_context_create(NULL, &context));
    OK(bamako_queue_create(context, NULL, &queue));
    OK(bamako_model_compile(model, queue, NULL, &network));
    OK(bamako_job_create(queue, &job));

    BamakoPort port;
    uint32_t axes;
    OK(bamako_network_output(network, 0, &port));
    OK(bamako_network_bounded_axes(network, 0, &axes));
    REQUIRE(port.info.shape[0] == 4 && axes == 1);

    const float near = 3, far = 6, expected[4] = {1, 2, 0, 0};
    float values[4] = {0};
    BamakoTensorInfo info;
    bool overflowed;
    OK(bamako_network_write_input(network, 0, &near, sizeof near));
    OK(bamako_network_run(network));
    OK(bamako_network_output_shape(network, 0, &info));
    OK(bamako_network_read_output(network, 0, values, sizeof values));
    OK(bamako_network_overflowed(network, &overflowed));
    REQUIRE(info.rank == 1 && info.shape[0] == 2 && !overflowed);
    SAME(values, expected);

    OK(bamako_network_submit(network, job));
    OK(bamako_network_write_input(network, 0, &far, sizeof far));
    EXPECT(INVALID_ARGUMENT, bamako_network_run(network));
    SAYS("above its bound of 4");
    OK(bamako_job_output_shape(job, 0, &info));
    REQUIRE(info.shape[0] == 2);
    OK(bamako_network_submit(network, job));
    EXPECT(INVALID_ARGUMENT, bamako_job_wait(job, BAMAKO_JOB_POINT_DONE, -1));

    bamako_job_destroy(job), bamako_network_destroy(network), bamako_model_destroy(model);
    bamako_queue_destroy(queue), bamako_context_destroy(context);
    return 0;
}
