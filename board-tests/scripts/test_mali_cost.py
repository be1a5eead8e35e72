"""The cost model on kernels that are small enough to count by eye. It needs the `mali` and `python` lab tools."""

import struct
import unittest

from mali import MaliError, valhall
from mali.compiler import Compiler
from mali.cost import CORES, model_steps
from mali.plan import Buffer, Kernel, Launch, Local, Step
from mali.warps import GUESSED_TRIPS

SOURCE = """
#define KERNEL(name) kernel void name(global const float *in, global float *out, int n, local float *shared)
#define X (int)get_global_id(0)
KERNEL(strided) { out[X] = in[X * n]; }
KERNEL(wide) { ((global float4 *)out)[X] = ((global const float4 *)in)[X / n]; }
KERNEL(guarded) { if (get_global_id(2) < n) out[X] = 0; }
KERNEL(uneven) {
    float sum = 0;
    int i = 0, trips = X % n;
    for (; i < trips; ++i) sum = fma(sum, sum, in[i]);
    out[i * 16] = sum;
}
KERNEL(table) { out[X] = ((global const uchar *)in)[((global const uchar *)out)[X]]; }
KERNEL(either) { if (in[X] > 0) out[X] = 1; else ((global float4 *)out)[X] = 0; }
KERNEL(search) { int i = 0; while (in[i] > 0) ++i; out[0] = i; }
KERNEL(exchange) {
    shared[get_local_id(0)] = in[X];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[X] = shared[get_local_size(0) - 1 - get_local_id(0)];
}
"""


def model(name, n=1, items=(16, 1, 1), group=(16, 1, 1), first=(0, 0, 0), traffic=0):
    arguments = (Buffer(), Buffer(), struct.pack("<i", n), Local(0, 4))
    launch = Launch(Kernel(SOURCE, "", name), arguments, first, items, group)
    return model_steps([Step("", "", traffic, launch)], Compiler("g610"))[0]


def loads(cost):
    """The clocks of one core under each rule."""
    return cost.load_lines * CORES, cost.load_bytes * CORES


class CostModel(unittest.TestCase):
    def test_lanes_that_share_a_line_merge(self):
        for stride, lines in [(0, 1), (1, 1), (4, 4), (100, 16)]:
            self.assertEqual(loads(model("strided", stride)), (lines + 1, lines + 1))

    def test_a_global_offset_moves_the_addresses(self):
        self.assertEqual(loads(model("strided", first=(8, 0, 0))), (2 + 2, 2 + 2))

    def test_the_bytes_rule_charges_for_width(self):
        self.assertEqual(loads(model("wide", 16)), (1 + 4, 4 + 4))

    def test_idle_lanes_are_paid_for(self):
        full, half = (model("strided", items=(64, 1, 1), group=(width, 1, 1)) for width in (16, 8))
        self.assertEqual(half.arithmetic, 2 * full.arithmetic)

    def test_a_sample_meets_its_share_of_idle_warps(self):
        lines, _ = loads(model("guarded", 3, items=(16, 1000, 4), group=(16, 1, 4)))
        self.assertAlmostEqual(lines / 3000, 1, delta=0.02)

    def test_a_warp_loops_until_its_last_lane_ends_and_each_lane_keeps_its_count(self):
        cost = model("uneven", 6)
        self.assertEqual(loads(cost)[0], 5 + 6)
        self.assertEqual(cost.fma - model("uneven", 2).fma, 4)

    def test_a_byte_stays_inside_its_table(self):
        self.assertEqual(loads(model("table"))[0], 1 + 4 + 1)

    def test_a_branch_on_data_runs_both_sides(self):
        self.assertEqual(loads(model("either"))[0], 1 + 1 + 4)

    def test_a_loop_that_only_data_ends_is_marked(self):
        cost = model("search")
        self.assertTrue(cost.guessed_a_loop)
        self.assertAlmostEqual(loads(cost)[0], GUESSED_TRIPS + 1, delta=1)

    def test_local_memory_and_barriers_are_loads_and_stores(self):
        self.assertEqual(loads(model("exchange"))[0], 5)

    def test_traffic_is_capped_by_the_addresses(self):
        self.assertEqual([model("strided", traffic=traffic).dram for traffic in (100, 1000)], [100 / 25, 128 / 25])

    def test_an_unknown_instruction_is_an_error(self):
        with self.assertRaisesRegex(MaliError, "TEX_FETCH"):
            valhall.read_blocks("\nblock0 {\n    r0 = TEX_FETCH r1\n}\n")


if __name__ == "__main__":
    unittest.main()
