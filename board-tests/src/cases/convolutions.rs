use bamako::kernels::{Binary, Conv2d, Depthwise, FullyConnected, MatMul, Separable, Sweep, TransposedConv2d};
use bamako_core::{Border, DataType, Element, Features};

use super::{Case, Input, Size, quantized, real_elements, tensor};

const UNEVEN: Sweep = Sweep::new(1, 0).with_stride([2, 1]).with_dilation([1, 2]).with_padding(Border {
    top: 1,
    bottom: 0,
    left: 2,
    right: 3,
});

/// An image and the constants for a filter of this shape: per channel for `I8`, and per tensor for `U8`.
pub(super) fn operands(image: &[usize], filter: &[usize], element: Element) -> Vec<Input> {
    let (outputs, depth) = (filter[0], filter[1..].iter().product::<usize>().max(1));
    // Keeps most results inside the output's range.
    let scale = 0.01 / (depth as f32).sqrt();
    let constants = match element.data_type() {
        DataType::I8 => vec![
            tensor(filter, DataType::I8),
            tensor(&[outputs], DataType::I32),
            tensor(&[outputs], DataType::F32).within(scale / 4.0, scale),
        ],
        DataType::U8 => vec![tensor(filter, quantized(DataType::U8, scale, 133)), tensor(&[outputs], DataType::I32)],
        _ => vec![tensor(filter, DataType::F32), tensor(&[outputs], DataType::F32)],
    };
    [tensor(image, element)].into_iter().chain(constants.into_iter().map(Input::constant)).collect()
}

/// Every tile in every arithmetic, with a partial tile on both axes.
pub(super) fn tiles(size: Size) -> Vec<Case> {
    let case = |element: Element| {
        // Three steps leave one over after an unrolled pair, and five start a second run of halves.
        let depth = if element.data_type() == DataType::F16 { 40 } else { 48 / element.data_type().size() };
        let after = Sweep::default().with_padding(Border { right: 1, ..Border::default() });
        let (sweep, image, filter) =
            size.pick((UNEVEN, [3, 3, 9, 80], [20, 2, 2, 80]), (after, [1, 1, 5, depth], [5, 1, 2, depth]));
        Case::new(element.data_type().name(), Conv2d::new(sweep), operands(&image, &filter, element)).in_every_variant()
    };
    let mut cases = Vec::from(real_elements().map(case));
    if size == Size::Tiny {
        // Channels that fill no word are read one at a time, with no dot product.
        for element in real_elements().into_iter().filter(|element| element.data_type().size() == 1) {
            let (name, inputs) =
                (format!("single {}", element.data_type()), operands(&[1, 1, 5, 5], &[5, 1, 1, 5], element));
            cases.push(Case::new(name, Conv2d::new(Sweep::default()), inputs).in_every_variant());
        }
    }
    cases
}

/// Each variant is another program to build. Where a type differs only in arithmetic that [`tiles`] checks in every
/// variant, its other tiles are left to the simulator.
fn in_every_variant_if(case: Case, condition: bool) -> Case {
    if condition { case.in_every_variant() } else { case }
}

/// Every tile of the kernel for 1x1 layers, whose last tile moves back over its neighbour.
pub(super) fn products(size: Size) -> Vec<Case> {
    let mut cases = Vec::new();
    for element in real_elements() {
        let case = |name: &str, image: [usize; 4], outputs| {
            let inputs = operands(&image, &[outputs, 1, 1, image[3]], element);
            Case::new(format!("{name} {}", element.data_type()), Conv2d::new(Sweep::default()), inputs)
        };
        // Nine steps of halves start a second run of them.
        let depth = if element.data_type() == DataType::F16 { 72 } else { 48 / element.data_type().size() };
        let tiles = case("tiles", size.pick([3, 3, 5, 144], [1, 1, 9, depth]), size.pick(20, 5));
        cases.push(in_every_variant_if(tiles, size == Size::Tiny || element.data_type().is_float()));
        cases.push(case("fewer pixels than a tile", [1, 1, 3, 16], 24));
    }
    cases
}

/// Every tile of the kernel for a first layer, and each number of channels that it takes.
pub(super) fn shallow(size: Size) -> Vec<Case> {
    let mut cases = Vec::new();
    for element in real_elements() {
        let (image, filter) = size.pick(([3, 5, 19, 3], [20, 2, 5, 3]), ([1, 2, 7, 3], [5, 2, 3, 3]));
        let sweep = UNEVEN.with_stride([1, 2]).with_dilation([2, 1]);
        let tiles = Case::new(
            format!("first layer {}", element.data_type()),
            Conv2d::new(sweep),
            operands(&image, &filter, element),
        );
        cases.push(in_every_variant_if(tiles, size == Size::Tiny || element.data_type() == DataType::F32));
    }
    let mut narrowing = Conv2d::new(Sweep::new(1, 1));
    narrowing.output = Some(DataType::F16.into());
    for depth in 1..=4 {
        let mut inputs =
            operands(&size.pick([1, 7, 9, depth], [1, 2, 3, depth]), &[8, 3, 3, depth], DataType::F32.into());
        (inputs[0], inputs[1]) = (inputs[0].planar(), inputs[1].planar());
        let planes = Case::new(format!("{depth} planes of floats to halves"), narrowing, inputs);
        cases.push(in_every_variant_if(planes, size == Size::Tiny && depth == 3));
    }
    cases
}

/// Every size of Winograd's tile, with partial tiles on both axes.
pub(super) fn winograd(size: Size) -> Vec<Case> {
    let mut cases = Vec::new();
    for data_type in [DataType::F32, DataType::F16] {
        let case = |name: &str, sweep, image: [usize; 4], outputs| {
            let inputs = operands(&image, &[outputs, 3, 3, image[3]], data_type.into());
            let case = Case::new(format!("{name} {data_type}"), Conv2d::new(sweep), inputs);
            case.in_variants_with(Features::WINOGRAD_ROWS | Features::WINOGRAD_2 | Features::WINOGRAD_4)
        };
        let ([batch, height, width], outputs) = size.pick(([3, 7, 9], 22), ([1, 1, 5], 5));
        let padded = case("residual", Sweep::new(1, 1), [batch, height, width, size.pick(72, 8)], outputs);
        cases.push(padded.then(Binary::Add, tensor(&[batch, height, width, outputs], data_type)));
        if size == Size::Usual {
            let uneven = Sweep::default().with_padding(Border { top: 2, bottom: 0, left: 0, right: 1 });
            cases.push(case("one tile", uneven, [1, 2, 3, 8], 8).scattered());
        }
    }
    cases
}

/// Every way to read channels, and each kind of layer.
pub(super) fn shapes(size: Size) -> Vec<Case> {
    let mut cases = Vec::new();
    for element in real_elements() {
        let mut add =
            |name: &str, case: Case| cases.push(Case { name: format!("{name} {}", element.data_type()), ..case });
        let conv = |op: Conv2d, image: &[usize], filter: &[usize]| Case::new("", op, operands(image, filter, element));
        let mut planar = operands(&size.pick([3, 9, 7, 3], [2, 2, 3, 3]), &[5, 3, 3, 3], element);
        (planar[0], planar[1]) = (planar[0].planar(), planar[1].planar());
        add("three planes", Case::new("", Conv2d::new(Sweep::new(2, 1)), planar).scattered());
        let height = size.pick(5, 1);
        let pointwise = conv(Conv2d::new(Sweep::default()), &[3, height, 3, 12], &[8, 1, 1, 12]);
        add("pointwise with a residual", pointwise.then(Binary::Add, tensor(&[3, height, 3, 8], element)));

        let mut grouped = Conv2d::new(Sweep::new(1, 1));
        grouped.groups = 3;
        add("ragged groups", conv(grouped, &size.pick([1, 4, 5, 24], [1, 1, 3, 24]), &[15, 3, 3, 8]));
        let mut transposed = TransposedConv2d::new(UNEVEN.with_stride([2, 3]));
        (transposed.groups, transposed.extra) = (2, [1, 0]);
        let image = size.pick([3, 3, 6, 16], [1, 1, 2, 16]);
        add("transposed", Case::new("", transposed, operands(&image, &[8, 3, 4, 8], element)));

        let mut dense = FullyConnected::default();
        dense.round_once = element.data_type() == DataType::I8;
        let [outputs, depth] = size.pick([129, 272], [33, 80]);
        add("one row", Case::new("", dense, operands(&[1, depth], &[outputs, depth], element)));
        add("rows with gaps", {
            let mut inputs = operands(&[3, 5, 7], &[size.pick(127, 5), 6], element);
            inputs[0] = inputs[0].viewed(|info| info.narrowed(2, 1..7)?.narrowed(1, 0..4));
            Case::new("", dense, inputs)
        });
    }
    let product = |name: &str, a: Input, b: Input| Case::new(name, MatMul::new(), [a, b]);
    let floats = |shape: &[usize]| tensor(shape, DataType::F32);
    cases.extend([
        Case::new("no depth", FullyConnected::default(), operands(&[3, 0], &[5, 0], DataType::F32.into())),
        product("vectors along columns", floats(&[3, 1, 5, 8]), floats(&[2, 8, 12])).then(Binary::Mul, floats(&[12])),
        product("vectors along depth", floats(&[3, 5, 8]), floats(&[3, 7, 8]).viewed(|info| info.permuted(&[0, 2, 1]))),
        product("halves", tensor(&[3, 5, 7], DataType::F16), floats(&[7, 4])).scattered(),
        product("integers", tensor(&[3, 5, 7], DataType::I32).wild(), tensor(&[7, 3], DataType::I32)),
    ]);
    cases
}

/// Products of every M, N and K that straddle a vector, with constant and with run-time weights.
pub fn small_products() -> Vec<Case> {
    const SIZES: [usize; 7] = [1, 2, 3, 4, 5, 7, 17];
    let sizes = SIZES.iter().flat_map(|&m| SIZES.iter().flat_map(move |&n| SIZES.map(|k| (m, n, k))));
    let both = |(m, n, k): (usize, usize, usize)| {
        let run_time = [tensor(&[m, k], DataType::F32), tensor(&[k, n], DataType::F32)];
        let packed = operands(&[m, k], &[n, k], DataType::F32.into());
        [
            Case::new(format!("{m}x{n}x{k}"), FullyConnected::default(), packed),
            Case::new(format!("{m}x{n}x{k} at run time"), MatMul::new(), run_time),
        ]
    };
    sizes.flat_map(both).collect()
}

pub(super) fn depthwise(size: Size) -> Vec<Case> {
    let mut cases = Vec::new();
    for element in real_elements() {
        let case = |name: &str, sweep, image: &[usize], filter: &[usize]| {
            Case::new(
                format!("{name} {}", element.data_type()),
                Depthwise::new(sweep),
                operands(image, filter, element),
            )
        };
        let image = size.pick([3, 5, 9, 12], [1, 1, 5, 8]);
        cases.push(case("3x3", Sweep::new(1, 1), &image, &[image[3], 3, 3, 1]).in_every_variant());
        cases.push(
            case("dilated with a multiplier", UNEVEN, &size.pick([3, 6, 7, 3], [2, 2, 2, 3]), &[9, 2, 3, 1])
                .scattered(),
        );
        cases.push(separable(size.pick([3, 5, 9, 24], [1, 1, 5, 8]), size.pick(20, 5), element).in_every_variant());
        if element.data_type() != DataType::U8 {
            let image = size.pick([1, 7, 19, 8], [1, 2, 5, 4]);
            cases.push(case("5x5 with stride 2", Sweep::new(2, 2), &image, &[image[3], 5, 5, 1]).in_every_variant());
        } else {
            cases.push(case("17x17", Sweep::new(1, 1), &size.pick([1, 16, 17, 4], [1, 15, 15, 4]), &[4, 17, 17, 1]));
        }
    }
    cases
}

fn separable(image: [usize; 4], outputs: usize, element: Element) -> Case {
    let mut both = operands(&image, &[image[3], 3, 3, 1], element);
    let bounds = if element.data_type().is_float() { [0.0, 1.5] } else { [10.0, f32::INFINITY] };
    let joined = Separable::new(Depthwise::new(Sweep::new(2, 1)), both.len(), bounds, Conv2d::new(Sweep::default()));
    both.extend(operands(&[], &[outputs, 1, 1, image[3]], element).into_iter().skip(1));
    Case::new(format!("separable {}", element.data_type()), joined, both)
}

/// Layers of a real network's sizes. They are not run: they show which variants a device is offered.
pub fn large_layers() -> Vec<Case> {
    let mut cases = Vec::new();
    for element in real_elements() {
        for [side, channels] in [[224, 3], [112, 32], [14, 128], [1, 256]] {
            let (image, sweep) = ([1, side, side, channels], Sweep::new(1, 1));
            let inputs = |depth| operands(&image, &[channels, 3, 3, depth], element);
            cases.push(Case::new("", Conv2d::new(sweep), inputs(channels)));
            let pointwise = operands(&image, &[channels, 1, 1, channels], element);
            cases.push(Case::new("", Conv2d::new(Sweep::default()), pointwise));
            cases.push(Case::new("", TransposedConv2d::new(sweep), inputs(channels)));
            cases.push(Case::new("", Depthwise::new(sweep), inputs(1)));
        }
        cases.push(separable([1, 112, 112, 32], 64, element));
    }
    cases
}
