/* A network in an allocator's memory, where only kernels may touch an import, and it must be whole cache lines. */
#include "check.h"

static void *lend(void *unused, size_t bytes) { return (void)unused, new_pages((bytes + 65535) / 65536 * 65536); }

static void take_back(void *unused, void *pages) { (void)unused, free(pages); }

int main(int count, char **arguments) {
    BamakoContextOptions options = {.struct_size = sizeof options, .allocate = lend, .release = take_back};
    BamakoContext *context;
    BamakoQueue *queue;
    BamakoNetwork *network;
    BamakoJob *job;
    float of_run[4], of_job[4];
    REQUIRE(count == 4);
    OK(bamako_context_create(&options, &context));
    OK(bamako_queue_create(context, NULL, &queue));
    OK(bamako_network_load_file(queue, arguments[2], NULL, &network));
    OK(bamako_network_set_crop(network, 0, CROP));
    OK(bamako_network_write_input(network, 0, FRAME, sizeof FRAME));
    OK(bamako_job_create(queue, &job));
    OK(bamako_network_submit(network, job));
    OK(bamako_job_read_output(job, 0, of_job, sizeof of_job));
    SAME(of_job, EDGES);
    OK(bamako_network_run(network));
    OK(bamako_network_read_output(network, 0, of_run, sizeof of_run));
    SAME(of_run, EDGES);
    bamako_job_destroy(job), bamako_network_destroy(network);
    bamako_queue_destroy(queue), bamako_context_destroy(context);
    return 0;
}
