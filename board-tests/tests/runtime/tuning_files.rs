//! What a tuning file covers, and when it is written.

use bamako::{DeviceInfo, Error, Tuner, Tuning, TuningMode};
use bamako_board_tests::{Fake, fake::Device, networks::Chain};
use bamako_model::{Graph, Options, Precision};

use crate::context;

/// It has few work-groups to try.
fn small_mali() -> Fake {
    Fake::dry(Device { max_work_group_size: 1, extensions: String::new(), ..Device::g610() })
}

/// A depthwise and a pointwise layer, which the tuner also tries as one.
fn pair() -> Chain {
    Chain::new(4, 4).and_then(|chain| chain.depthwise(1)?.conv(8, 1, 1)).unwrap()
}

fn coverage(graph: &Graph, target: &str, options: &Options) -> (usize, usize) {
    let coverage = graph.tuning_coverage(&DeviceInfo::for_target(target).unwrap(), options).unwrap();
    (coverage.tuned, coverage.layers)
}

#[test]
fn the_layers_that_find_an_entry_are_counted() {
    let (fake, graph, mut options) = (small_mali(), pair().finish().unwrap(), Options::default());
    graph.tune(&mut Tuner::new(&context(&fake), TuningMode::Rapid), &mut options).unwrap();
    assert_eq!([coverage(&graph, "g610", &options), coverage(&graph, "g52", &options)], [(2, 2), (0, 2)]);
    assert_eq!(coverage(&pair().conv(3, 1, 1).unwrap().finish().unwrap(), "g610", &options), (2, 3));
    options.precision = Precision::F16;
    assert_eq!(coverage(&graph, "g610", &options), (0, 2));
}

#[test]
fn each_layer_is_saved_as_it_finishes_and_a_joined_one_once_it_is_decided() {
    let (fake, folder) = (small_mali(), tempfile::tempdir().unwrap());
    let (file, mut options, mut saved) = (folder.path().join("board.tuning"), Options::default(), Vec::new());
    let mut tuner = Tuner::new(&context(&fake), TuningMode::Normal)
        .save_to(&file)
        .progress(|_| saved.push(Tuning::load_or_default(&file).unwrap().len()));
    pair().finish().unwrap().tune(&mut tuner, &mut options).unwrap();
    drop(tuner);
    saved.dedup();
    assert_eq!((saved, options.tuning.len()), (vec![0, 1, 2], 3));
    assert_eq!(Tuning::load(&file), Ok(options.tuning));
}

#[test]
fn a_file_that_cannot_be_written_ends_the_search_and_loses_no_result() {
    let (fake, folder, mut options) = (small_mali(), tempfile::tempdir().unwrap(), Options::default());
    let mut tuner = Tuner::new(&context(&fake), TuningMode::Rapid).save_to(folder.path().join("missing/board.tuning"));
    let failure = pair().finish().unwrap().tune(&mut tuner, &mut options).unwrap_err();
    assert!(matches!(failure, bamako_model::Error::Runtime(Error::Io { .. })), "{failure}");
    assert_eq!(options.tuning.len(), 1);
}
