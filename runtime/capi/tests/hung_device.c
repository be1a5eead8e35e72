/* Every wait ends on a device that finishes no launch. It needs the fake driver. */
#include "check.h"

int main(int count, char **arguments) {
    BamakoContextOptions options = {.struct_size = sizeof options, .timeout_ms = 20};
    BamakoContext *context;
    BamakoQueue *queue;
    BamakoNetwork *network;
    BamakoJob *job;
    bool done = true;
    REQUIRE(count == 4);
    OK(bamako_context_create(&options, &context));
    OK(bamako_queue_create(context, NULL, &queue));
    OK(bamako_network_load_file(queue, arguments[2], NULL, &network));
    OK(bamako_job_create(queue, &job));
    OK(bamako_network_submit(network, job));
    EXPECT(TIMEOUT, bamako_job_wait(job, BAMAKO_JOB_POINT_DONE, 1));
    EXPECT(TIMEOUT, bamako_job_wait(job, BAMAKO_JOB_POINT_DONE, -1));
    EXPECT(TIMEOUT, bamako_queue_finish(queue));
    OK(bamako_job_poll(job, BAMAKO_JOB_POINT_DONE, &done));
    REQUIRE(!done);
    bamako_job_destroy(job), bamako_network_destroy(network);
    bamako_queue_destroy(queue), bamako_context_destroy(context);
    return 0;
}
