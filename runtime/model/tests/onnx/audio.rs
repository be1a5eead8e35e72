//! Fourier transforms, windows and mel filters.

use bamako_model::{Graph, Layout, MelFilters, MelScale};

use crate::{
    assert_close, check, on_host,
    writer::{Attribute::*, *},
};

#[test]
fn a_one_sided_transform_and_its_inverse_give_the_signal_back() {
    let file = File::new(20)
        .input("x", F32, &[1, 3, 1])
        .longs("length", &[], &[4])
        .node("spectrum = DFT x length", &[("onesided", Int(1))])
        .node("back = DFT spectrum", &[("onesided", Int(1)), ("inverse", Int(1))]);
    let model = file.output("spectrum").output("back").import().unwrap();
    check(&model, &[&[1.0, 2.0, 4.0]], &[&[7.0, 0.0, -3.0, -2.0, 3.0, 0.0], &[1.0, 2.0, 4.0, 0.0]]);
}

#[test]
fn frames_overlap_and_are_windowed() {
    let file = File::new(17)
        .input("x", F32, &[1, 7, 1])
        .longs("hop", &[], &[2])
        .longs("size", &[], &[4])
        .node("window = HannWindow size", &[])
        .node("y = STFT x hop window", &[]);
    // The window is (0, 0.5, 1, 0.5), and the last sample starts no whole frame.
    let spectra = [[6.0, 0.0, -3.0, 1.0, 0.0, 0.0], [11.0, 0.0, -5.0, 2.0, -1.0, 0.0]];
    check(&file.output("y").import().unwrap(), &[&[1.0, 2.0, 3.0, 4.0, 5.0, 8.0, 9.0]], &[spectra.as_flattened()]);
}

#[test]
fn windows_are_periodic_or_symmetric() {
    let window = |opset, operator: &str, periodic| {
        let file = File::new(opset).longs("size", &[], &[3]);
        let file = file.node(&format!("y = {operator} size"), &[("periodic", Int(periodic))]);
        on_host(&file.output("y").import().unwrap(), &[]).remove(0)
    };
    assert_close(&window(17, "HannWindow", 0), &[0.0, 1.0, 0.0], 1e-6);
    assert_close(&window(17, "BlackmanWindow", 1), &[0.0, 0.63, 0.63], 1e-6);
    assert_close(&window(17, "HammingWindow", 0), &[4.0 / 46.0, 1.0, 4.0 / 46.0], 1e-6);
    assert_close(&window(29, "HammingWindow", 0), &[0.08, 1.0, 0.08], 1e-6);
}

#[test]
fn onnxs_mel_filters_have_their_corners_at_whole_frequencies() {
    let file = |high| {
        let sizes = File::new(17).longs("bands", &[], &[2]).longs("length", &[], &[16]).longs("rate", &[], &[8000]);
        let edges = sizes.floats("low", &[], &[0.0]).floats("high", &[], &[high]);
        edges.node("y = MelWeightMatrix bands length rate low high", &[]).output("y")
    };
    // The corners are at 0, 427, 1114 and 2220 Hz, which fall to the frequencies 0, 0, 2 and 4.
    let mut expected = [[0.0; 2]; 9];
    expected[..4].copy_from_slice(&[[1.0, 0.0], [0.5, 0.5], [0.0, 1.0], [0.0, 0.5]]);
    assert_close(&on_host(&file(4000.0).import().unwrap(), &[])[0], expected.as_flattened(), 1e-6);
    assert!(file(9000.0).refusal().contains("half the sample rate"));
}

#[test]
fn settings_that_leave_no_transform_are_refused() {
    let signal = || File::new(17).input("x", F32, &[1, 4, 1]).longs("none", &[], &[0]).longs("five", &[], &[5]);
    for (node, cause) in [
        ("y = DFT x none", "length must be positive"),
        ("y = STFT x none", "hop between frames"),
        ("y = STFT x five _ five", "at least one frame"),
    ] {
        let refusal = signal().node(node, &[]).output("y").refusal();
        assert!(refusal.contains(cause), "{refusal}");
    }
    assert!(signal().node("y = DFT x", &[("axis", Int(2))]).output("y").refusal().contains("last axis"));
}

/// The expected values are those of `mel_filter_bank` in Hugging Face's `transformers`.
#[test]
fn the_builders_mel_filters_are_whispers() {
    let matrix = |filters: MelFilters| {
        let mut graph = Graph::new(Layout::Nchw);
        let matrix = graph.mel_matrix(&filters)?;
        Ok::<Vec<_>, bamako_model::Error>(graph.known(matrix).unwrap().map(|weight| weight.float()).collect())
    };
    let whisper = matrix(MelFilters::new(80, 400, 16_000.0)).unwrap();
    let picked = [(1, 0), (1, 1), (43, 40), (199, 79)].map(|(frequency, band)| whisper[frequency * 80 + band]);
    assert_close(&picked, &[0.024_862_594, 0.001_990_822, 0.014_735_566, 0.000_448_759], 1e-7);

    let mut plain = MelFilters::new(3, 16, 8000.0);
    (plain.range, plain.scale, plain.normalized) = ([300.0, 3400.0], MelScale::Htk, false);
    assert_close(
        &matrix(plain).unwrap()[3..12],
        &[0.47285, 0.0, 0.0, 0.53972, 0.46028, 0.0, 0.0, 0.79549, 0.20451],
        1e-5,
    );
    plain.range = [300.0, 300.0];
    assert!(matrix(plain).is_err());
}
