use bamako::kernels::{Attention, Binary, Rotary};
use bamako_core::DataType::{self, Bool, F16, F32};

use super::{Case, Input, Size, tensor};

/// `[batch, heads, positions, depth]` with the heads of a position side by side, as a projection leaves them.
fn heads([batch, heads, positions, depth]: [usize; 4], data_type: DataType) -> Input {
    tensor(&[batch, positions, heads, depth], data_type).viewed(|info| info.permuted(&[0, 2, 1, 3]))
}

pub(super) fn cases(size: Size) -> Vec<Case> {
    let (queries, keys, depth) = size.pick((37, 301, 24), (5, 9, 8));
    let grouped = |queries, data_type| {
        [[3, 4, queries, depth], [3, 2, keys, depth], [3, 2, keys, depth]].map(|shape| heads(shape, data_type))
    };
    let odd = |queries, keys, data_type| {
        [[1, 2, queries, 7], [1, 1, keys, 7], [1, 2, keys, 13]].map(|shape| tensor(&shape, data_type).within(-3.0, 3.0))
    };
    let with = |attention: Attention, change: fn(&mut Attention)| {
        let mut changed = attention;
        change(&mut changed);
        changed
    };
    let mut turning = Attention::causal(0.4);
    turning.rotary = Some(Rotary::halves(depth));
    let turned = |queries| {
        let table = tensor(&[queries, depth], F32);
        grouped(queries, F32).into_iter().chain([tensor(&[3, 1, 1, keys], Bool), table, table])
    };
    let masked = |tensors: [Input; 3], mask| tensors.into_iter().chain([mask]);
    let finite =
        with(Attention::new(0.4), |it| (it.hides_where, it.hidden_score, it.adds_hidden_score) = (true, -2.0, true));
    let rotary =
        |name, rotary, x, entries| Case::new(name, rotary, [x, tensor(&[5, entries], F32), tensor(&[5, entries], F16)]);
    vec![
        Case::new("grouped heads", Attention::new(0.3), masked(grouped(queries, F32), tensor(&[queries, keys], F32)))
            .then(Binary::Mul, tensor(&[depth], F32))
            .in_every_variant(),
        Case::new("halves", Attention::causal(0.3), grouped(2, F16)).in_every_variant(),
        Case::new("turned prompt", turning, turned(queries)),
        Case::new("turned token", turning, turned(1)),
        Case::new("softcap", with(Attention::causal(2.0), |it| it.softcap = Some(5.0)), odd(6, 11, F32)).scattered(),
        Case::new("finite mask", finite, masked(odd(1, keys, F32), tensor(&[keys], Bool))),
        Case::new("blind queries", Attention::causal(0.3), odd(7, 3, F32)),
        Case::new("blind as NaN", with(Attention::causal(0.3), |it| it.zeroes_blind_queries = false), odd(7, 3, F32)),
        Case::new("no keys", Attention::new(0.3), odd(3, 0, F32)),
        rotary("rotary halves", Rotary::halves(8), heads([3, 2, 5, 12], F32), 4),
        rotary("rotary neighbours", Rotary::neighbours(8), heads([1, 2, 5, 8], F16), 4),
        rotary("rotary with odd sizes", Rotary::neighbours(6), tensor(&[2, 5, 7], F32), 6).scattered(),
    ]
}
