use bamako::kernels::{Binary, Conv3d, MaxPoolIndices, Pool3d, Pooling, Sweep3d};
use bamako_core::{DataType, Layout};

use super::{Case, Input, Size, real_elements, tensor};

/// Each axis moves in its own way.
fn uneven() -> Sweep3d {
    let mut sweep = Sweep3d::default();
    (sweep.stride, sweep.dilation, sweep.before, sweep.after) = ([2, 1, 3], [1, 2, 1], [1, 0, 2], [0, 2, 1]);
    sweep
}

fn channels_first(input: Input) -> Input {
    input.viewed(|info| Ok(info.with_layout(Layout::Nchw)))
}

pub(super) fn cases(size: Size) -> Vec<Case> {
    let floats = |shape: &[usize]| tensor(shape, DataType::F32);
    let [depth, height, width] = size.pick([5, 6, 7], [2, 3, 2]);
    let (mut grouped, mut depthwise) = (Conv3d::new(uneven()), Conv3d::new(Sweep3d::default()));
    let mut transposed = Conv3d::transposed(uneven());
    (grouped.groups, depthwise.groups, transposed.transposed) = (2, 3, Some([1, 0, 2]));
    let volume = floats(&[3, depth, height, width, 2]);
    let mut cases = vec![
        Case::new("conv3d", Conv3d::new(uneven()), [volume, floats(&[5, 2, 2, 3, 2]).constant(), floats(&[5])])
            .then(Binary::Add, floats(&[5])),
        Case::new(
            "conv3d in groups",
            grouped,
            [tensor(&[1, depth, height, width, 4], DataType::F16), floats(&[8, 1, 2, 2, 2])],
        ),
        Case::new("transposed conv3d", transposed, [volume, floats(&[3, 3, 2, 2, 2]), floats(&[3]).constant()])
            .scattered(),
        Case::new("correlation", depthwise, [channels_first(floats(&[1, 3, height, width])), floats(&[3, 1, 2, 2])]),
    ];
    for element in real_elements() {
        let (volume, name) = (tensor(&[3, depth, height, width, 2], element), element.data_type());
        for pooling in [Pooling::Max, Pooling::Average, Pooling::L2] {
            let mut pool = Pool3d::new(pooling, [2, 2, 3], uneven());
            (pool.ceil, pool.count_padding) = (true, name == DataType::F32);
            if pooling != Pooling::L2 || name == DataType::F32 {
                cases.push(Case::new(format!("{pooling:?} pool3d {name}"), pool, [volume]));
            }
        }
    }
    let indices = MaxPoolIndices::new(Pool3d::new(Pooling::Max, [2, 2, 2], uneven()));
    let mut by_columns = MaxPoolIndices::new(Pool3d::new(Pooling::Max, [1, 2, 2], Sweep3d::default()));
    by_columns.column_major = true;
    // Few values make many ties.
    let ties = channels_first(tensor(&[2, 3, height, width], DataType::U8).within(0.0, 2.0));
    cases.extend([
        Case::new("max pool indices", indices, [volume.wild()]),
        Case::new("indices of ties", by_columns, [ties]),
    ]);
    cases
}
